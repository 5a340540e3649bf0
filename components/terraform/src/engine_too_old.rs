//! A feature that the engine which runs the code does not have.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use regraft_sdk::{
    Directory, DirectoryKind, Engine, Finding, Fix, Location, Outcome, Severity, Version,
};

use crate::Base;
use crate::engine::features::{self, Feature};
use crate::engine::uses::{self, Use};
use crate::engine::{BOTH, Engines, Shortfall, short, title};
use crate::refactoring::{Move, Tree};
use crate::successors::TABLE;

pub const ID: &str = "terraform/engine-too-old";

const MOST_RELATED: usize = 10;

/// All uses of one feature that one bound keeps from working.
struct Problem<'e> {
    feature: Feature,
    shortfall: Shortfall<'e>,
    /// The first is the surest.
    uses: Vec<(Location, Option<&'static str>)>,
}

pub fn check(tree: &Tree, engines: &Engines, base: &Base, outcome: &mut Outcome) {
    let directory = tree.directory;
    unknown_engine(tree, engines, outcome);
    let mut problems = floors(directory, engines);
    if engines
        .0
        .iter()
        .flat_map(|root| &root.bounds)
        .any(|it| it.versions.below.is_some() || it.engine.is_some())
    {
        let known = RefCell::new(HashMap::new());
        let wanted = |feature: &Feature| {
            *known
                .borrow_mut()
                .entry(feature.name)
                .or_insert_with(|| engines.may_lack(feature))
        };
        problems.extend(lacking(directory, engines, uses::find(tree, base, &wanted)));
    }
    // One move or import is often several features at once. The one that needs most says it all.
    let needs = |problem: &Problem| problem.feature.since(problem.shortfall.engine);
    let is_outdone = |problem: &Problem| {
        problems.iter().any(|other| {
            (other.shortfall.bound.location == problem.shortfall.bound.location
                && other.shortfall.engine == problem.shortfall.engine)
                && other.severity() as u8 >= problem.severity() as u8
                && (other.always_fails() || !problem.always_fails())
                && problem
                    .uses
                    .iter()
                    .all(|(at, _)| other.uses.iter().any(|(it, _)| it == at))
                && needs(problem)
                    .is_some_and(|ours| needs(other).is_none_or(|theirs| theirs > ours))
        })
    };
    // A pin must rise far enough for all that those same lines need.
    let enough = |problem: &Problem| {
        let fellows = problems.iter().filter(|other| {
            other.shortfall.engine == problem.shortfall.engine
                && other
                    .uses
                    .iter()
                    .any(|(at, _)| problem.uses.iter().any(|(it, _)| it == at))
        });
        fellows
            .filter_map(needs)
            .reduce(|most, it| if it > most { it } else { most })
    };
    outcome.findings.extend(
        problems
            .iter()
            .filter(|problem| !is_outdone(problem))
            .filter_map(|problem| problem.finding(enough(problem))),
    );
}

fn lacking<'e>(
    directory: &Directory,
    engines: &'e Engines,
    mut uses: Vec<Use>,
) -> Vec<Problem<'e>> {
    let (here, files) = (directory.path(), directory.files());
    let readers = |it: &Use| match it.at.path.strip_suffix(".tf") {
        _ if *it.feature == features::TOFU_FILE => &BOTH[..],
        Some(stem)
            if files
                .iter()
                .any(|file| file.path.strip_suffix(".tofu") == Some(stem)) =>
        {
            &BOTH[..1]
        }
        None if it.at.path.contains(".tofu") => &BOTH[1..],
        _ => &BOTH[..],
    };
    uses.sort_by_cached_key(|it| {
        (
            it.feature.name,
            readers(it).len(),
            readers(it)[0] as u8,
            it.when.is_some(),
        )
    });
    let mut problems = Vec::new();
    for group in
        uses.chunk_by(|one, other| one.feature == other.feature && readers(one) == readers(other))
    {
        let feature = group[0].feature;
        for shortfall in engines
            .0
            .iter()
            .flat_map(|root| root.shortfalls(feature, readers(&group[0])))
        {
            if *feature != features::IMPORT_IN_CHILD || shortfall.bound.root != here {
                let uses = group
                    .iter()
                    .take(MOST_RELATED + 1)
                    .map(|it| (it.at.clone(), it.when))
                    .collect();
                add(
                    &mut problems,
                    Problem {
                        feature: feature.clone(),
                        shortfall,
                        uses,
                    },
                );
            }
        }
    }
    problems
}

/// A pin below one of this directory's own constraints.
fn floors<'e>(directory: &Directory, engines: &'e Engines) -> Vec<Problem<'e>> {
    let (here, files) = (directory.path(), directory.files());
    let mut problems = Vec::new();
    for root in &engines.0 {
        for constraint in root.bounds.iter().filter(|bound| !bound.pin) {
            let (Some(at), Some(floor)) = (&constraint.location, constraint.versions.lowest) else {
                continue;
            };
            // A Terragrunt file is no directory's own, so the root answers for it.
            if !(files.iter().any(|file| file.path == at.path)
                || (at.path.ends_with(".hcl") && constraint.root == here))
            {
                continue;
            }
            let feature = Feature {
                name: "This constraint",
                terraform: Some(floor),
                opentofu: Some(floor),
                ignored: None,
            };
            let readers: Vec<Engine> = BOTH
                .into_iter()
                .filter(|it| constraint.engine.is_none_or(|own| own == *it))
                .collect();
            for shortfall in root
                .shortfalls(&feature, &readers)
                .into_iter()
                .filter(|it| it.bound.pin)
            {
                add(
                    &mut problems,
                    Problem {
                        feature: feature.clone(),
                        shortfall,
                        uses: vec![(at.clone(), None)],
                    },
                );
            }
        }
    }
    problems
}

/// Many roots may share one bound.
fn add<'e>(problems: &mut Vec<Problem<'e>>, new: Problem<'e>) {
    let same = |it: &&mut Problem| {
        it.shortfall.bound.location == new.shortfall.bound.location
            && (&it.feature, it.shortfall.engine, it.uses.first())
                == (&new.feature, new.shortfall.engine, new.uses.first())
    };
    match problems.iter_mut().find(same) {
        Some(known) if new.shortfall.certain && !known.shortfall.certain => *known = new,
        Some(_) => {}
        None => problems.push(new),
    }
}

impl Problem<'_> {
    fn is_ignored(&self) -> bool {
        let versions = &self.shortfall.bound.versions;
        let within = |(first, end)| versions.starts_by(first) && !versions.reaches(end);
        self.shortfall.engine == Engine::Terraform && self.feature.ignored.is_some_and(within)
    }

    fn always_fails(&self) -> bool {
        self.uses.first().is_some_and(|(_, when)| when.is_none())
    }

    fn severity(&self) -> Severity {
        if self.always_fails() && self.shortfall.certain && !self.is_ignored() {
            Severity::Error
        } else {
            Severity::Warning
        }
    }

    fn finding(&self, enough: Option<Version>) -> Option<Finding> {
        let Self {
            feature, shortfall, ..
        } = self;
        let ((at, when), others) = self.uses.split_first()?;
        let (name, engine) = (feature.name, title(shortfall.engine));
        let root = if shortfall.bound.root == "." {
            "the root"
        } else {
            &shortfall.bound.root
        };
        let (need, fix) = match feature.since(shortfall.engine) {
            Some(since) => {
                // Code that fails only for some values may be better rewritten, or never meet them.
                let step = || {
                    Fix::Manual(format!(
                        "Write it another way, or run {engine} {} or later.",
                        short(since)
                    ))
                };
                let fix = if when.is_some() {
                    step()
                } else {
                    shortfall.raise(enough.unwrap_or(since))
                };
                (
                    format!("{name} needs {engine} {} or later", short(since)),
                    fix,
                )
            }
            None => {
                let other = BOTH
                    .into_iter()
                    .find_map(|it| Some(format!("{} {}", title(it), short(feature.since(it)?))))?;
                (
                    format!("{name} is not part of {engine}"),
                    Fix::Manual(format!("Do without it, or run {other} or later.")),
                )
            }
        };
        let result = if self.is_ignored() {
            Some("that release silently ignores it")
        } else {
            *when
        };
        let message = format!(
            "{need}, and {root} {}{}",
            shortfall.held(),
            result.map(|it| format!(": {it}")).unwrap_or_default()
        );
        let mut finding = Finding::new(ID, self.severity(), at.clone(), message, fix);
        if let Some(bound) = &shortfall.bound.location {
            finding = finding.related(bound.clone(), shortfall.label());
        }
        Some(others.iter().fold(finding, |finding, (at, _)| {
            finding.related(at.clone(), "also used here")
        }))
    }
}

/// The two features that are not safe to take for granted where nothing says what runs.
fn unknown_engine(tree: &Tree, engines: &Engines, outcome: &mut Outcome) {
    let bounds = || engines.0.iter().flat_map(|root| &root.bounds);
    let open = |feature: &Feature| {
        let newest = BOTH
            .iter()
            .filter_map(|it| feature.since(*it))
            .fold(
                None,
                |most, it| if Some(it) > most { Some(it) } else { most },
            );
        !engines.may_lack(feature)
            && !bounds().any(|it| {
                (it.pin && it.certain) || newest.is_some_and(|newest| it.versions.starts_by(newest))
            })
    };
    let fix = || Fix::Manual("Pin the engine, or say what runs with `--engine`.".to_owned());
    let mut across_types = tree
        .blocks()
        .moves
        .iter()
        .filter(|moved| moved.from.kind() != moved.to.kind());
    // No engine helps where the provider is known to have no such move.
    let is_possible = |moved: &&Rc<Move>| {
        !TABLE.iter().any(|it| {
            it.old_type == moved.from.kind()
                && it.new_type == moved.to.kind()
                && it.moved_since.is_none()
        })
    };
    if let Some(moved) = across_types
        .find(is_possible)
        .filter(|_| open(&features::MOVED_ACROSS_TYPES))
    {
        let message = "A move between resource types needs Terraform 1.8 or OpenTofu 1.10, and which engine runs this is \
                       unknown. An older one passes `validate` and fails every plan";
        outcome.findings.push(Finding::new(
            ID,
            Severity::Note,
            moved.location(),
            message,
            fix(),
        ));
    }
    let import = tree
        .blocks()
        .all
        .iter()
        .find(|block| block.kind == "import");
    if let Some(block) = import.filter(|_| {
        tree.directory.kind() == DirectoryKind::Child && open(&features::IMPORT_IN_CHILD)
    }) {
        let message = "An import in a child module needs Terraform 1.16, and which engine runs this is unknown. \
                       Older releases and OpenTofu reject or ignore it";
        let fix = Fix::Manual("Move the import to the root, or pin the engine.".to_owned());
        outcome.findings.push(Finding::new(
            ID,
            Severity::Warning,
            block.at(block.header),
            message,
            fix,
        ));
    }
}
