//! From what the rules returned to the report's findings and patches.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use base64::prelude::{BASE64_STANDARD, Engine};
use rayon::prelude::*;
use sha2::{Digest, Sha256};

use super::majors::UncheckedMajors;
use super::mentions::Mentions;
use super::merged::Merged;
use super::{Analysis, local_state, options, promises, silence};
use crate::model::{Address, Model, Place};
use crate::patch::{self, Details, FileChanges, Proposal, Refusal};
use crate::report::{self, FixStatus, Report, Safety, Severity, Silenced, Silencer};
use crate::rules::wit::catalog::Risk;
use crate::rules::wit::results::{self, Edit, Fix};
use crate::rules::{Run, UNJUDGED_CHANGE};

/// How the id ends of each rule whose patch raises a constraint to the version of `--to`.
const OLD_CONSTRAINT: &str = "/old-constraint";

/// A finding that is selected.
pub struct Found {
    pub directory: String,
    pub component: usize,
    pub finding: results::Finding,
    pub fingerprint: String,
    pub blocked: Option<Refusal>,
    pub details: Details,
    pub silenced: Option<Silencer>,
}

/// All that one check has found.
pub struct Gathered<'a> {
    pub directories: Vec<String>,
    pub found: Vec<Found>,
    pub silenced: Vec<Found>,
    pub merged: Option<Merged<'a>>,
    pub majors: &'a UncheckedMajors,
}

/// The severity of each finding of a base, by its fingerprint and by whether it was silenced.
pub struct Newness<'a>(HashMap<(&'a str, bool), Severity>);

impl<'a> Newness<'a> {
    pub fn since(in_base: &'a [Found]) -> Self {
        Self(
            in_base
                .iter()
                .map(|it| {
                    (
                        (it.fingerprint.as_str(), it.silenced.is_some()),
                        it.severity(),
                    )
                })
                .collect(),
        )
    }

    /// Of a silenced finding: whether it is this change that silences it.
    pub fn is_new(&self, found: &Found) -> bool {
        let before = self
            .0
            .get(&(found.fingerprint.as_str(), found.silenced.is_some()));
        before.is_none_or(|before| *before < found.severity())
    }
}

impl Found {
    pub fn severity(&self) -> Severity {
        match self.finding.severity {
            results::Severity::Note => Severity::Note,
            results::Severity::Warning => Severity::Warning,
            results::Severity::Error => Severity::Error,
        }
    }

    fn retyped(&self) -> impl Iterator<Item = &str> {
        let edits = if let Fix::Patch(patch) = &self.finding.fix {
            &patch.edits[..]
        } else {
            &[]
        };
        edits.iter().filter_map(|edit| {
            if let Edit::Retype(retype) = edit {
                Some(retype.resource.as_str())
            } else {
                None
            }
        })
    }
}

impl Analysis {
    /// `known_as` is the directory's path in the checkout, which differs in a base that it was moved from.
    pub(super) fn found_in(&self, run: &Run, directory: &str, known_as: &str) -> Vec<Found> {
        let results = run.results(directory);
        let unjudged = self.unjudged(run, directory);
        let own = self.catalog().component_of(UNJUDGED_CHANGE);
        let all = results
            .findings
            .iter()
            .map(|(component, finding)| (*component, finding));
        let all = all.chain(unjudged.iter().filter_map(|finding| Some((own?, finding))));
        let mut findings: Vec<_> = all
            .filter(|(_, finding)| self.options.selects(&finding.rule))
            .collect();
        if run.view.model.facts.base_is_implied {
            findings.retain(|(_, finding)| {
                !local_state::is_carried_already(&run.view.model, directory, finding)
            });
        }
        findings.sort_by_key(|(_, finding)| {
            (
                &finding.location.path,
                finding.location.span.start,
                &finding.rule,
            )
        });
        let mut repeats: HashMap<String, usize> = HashMap::new();
        let found = findings.into_iter().filter_map(|(component, finding)| {
            let Place { path, span } = Place::from(&finding.location);
            let subject = finding.address.clone().unwrap_or_else(|| {
                format!(
                    "{}\0{}",
                    crate::workspace::path::name(&path),
                    finding.message
                )
            });
            let identity = format!("{}\0{known_as}\0{subject}", finding.rule);
            let repeat = *repeats
                .entry(identity.clone())
                .and_modify(|count| *count += 1)
                .or_default();
            // An empty span points at no block, so the comment above a file's first one does not count for it.
            let file = run.view.model.tree.get(&path).filter(|_| span.end > 0);
            let ignored = file
                .map(|file| silence::ignored_ids(file, span.start))
                .unwrap_or_default();
            let silenced = ignored
                .iter()
                .any(|id| crate::workspace::path::is_within(&finding.rule, id));
            // A finding about no resource stays in sight, unless it would bring a patch along.
            let taken = match &finding.address {
                Some(address) => self.options.takes(&run.view.model, directory, address),
                None => self.config.address.is_empty() || !matches!(finding.fix, Fix::Patch(_)),
            };
            // To exclude one file does not make the rest of its directory known.
            let excluded = self.options.excludes(if finding.rule == UNJUDGED_CHANGE {
                directory
            } else {
                &path
            });
            let moved_away = excluded && self.was_not_excluded(run, directory);
            (taken && (!excluded || moved_away)).then(|| Found {
                directory: known_as.to_owned(),
                component,
                finding: finding.clone(),
                fingerprint: digest(&format!("{identity}\0{repeat}"), 16),
                blocked: ignored.iter().find_map(|id| self.misspelt(id)),
                details: Details::default(),
                silenced: silenced
                    .then_some(Silencer::Comment)
                    .or(moved_away.then_some(Silencer::Move)),
            })
        });
        found.collect()
    }

    /// Whether the change has moved a directory here from a path that is not excluded.
    fn was_not_excluded(&self, run: &Run, directory: &str) -> bool {
        let (model, base) = (&run.view.model, run.view.base.as_deref());
        let before = model
            .get(directory)
            .zip(base)
            .and_then(|(directory, base)| model.counterpart(directory, base));
        before.is_some_and(|before| {
            before.path() != directory && !self.options.excludes(before.path())
        })
    }

    pub(super) fn report(&self, run: &Run, gathered: Gathered, proposals: &[Proposal]) -> Report {
        let Gathered {
            directories,
            found,
            silenced,
            merged,
            majors,
        } = gathered;
        let model = &*run.view.model;
        let patches: Vec<_> = proposals
            .par_iter()
            .map(|proposal| patch_of(model, proposal))
            .collect();
        let mut patch_ids = HashMap::new();
        for (proposal, patch) in proposals.iter().zip(&patches) {
            patch_ids.extend(
                proposal
                    .units
                    .iter()
                    .flat_map(|unit| &unit.findings)
                    .map(|index| (*index, &patch.id)),
            );
        }
        let in_base = self
            .base
            .as_ref()
            .map(|base| self.in_base(&self.run, base, model, &directories));
        let in_base = in_base.unwrap_or_default();
        let newness = Newness::since(&in_base);
        let mentions = Mentions::search(model, found.iter().flat_map(Found::retyped).collect());
        let finish = |(index, it): (usize, &Found)| {
            self.finding_of(
                model,
                it,
                patch_ids.get(&index).copied(),
                newness.is_new(it),
                &mentions,
            )
        };
        let findings: Vec<report::Finding> = found.par_iter().enumerate().map(finish).collect();
        let held = found
            .iter()
            .zip(&findings)
            .filter(|(found, finding)| self.holds_upgrade(found, finding, &patches));
        let held_upgrades = held.map(|(found, _)| found.fingerprint.clone()).collect();
        let rules = self
            .catalog()
            .rules()
            .filter(|rule| self.options.selects(&rule.id));
        let mut report = Report {
            version: 1,
            base: self.baseline.base.as_ref().map(|base| base.commit.clone()),
            base_is_implied: model.facts.base_is_implied,
            base_note: self.baseline.note.as_deref().map(printable),
            held_upgrades,
            findings,
            patches,
            rules: rules
                .map(|rule| report::Rule {
                    id: rule.id.clone(),
                    summary: rule.summary.clone(),
                    page: rule.page.clone(),
                })
                .collect(),
            fix_arguments: options::as_arguments(&self.config, &self.workspace),
            ..Report::default()
        };
        let by_this_change = silenced
            .iter()
            .filter(|it| self.base.is_some() && newness.is_new(it));
        report.add_silenced(by_this_change.filter_map(|it| {
            Some(Silenced::of(
                &self.finding_of(model, it, None, true, &mentions),
                it.silenced?,
            ))
        }));
        report.add_silenced(self.accepted_destroys(run, &report));
        if let Some(merged) = &merged {
            self.add_merged(merged, model, &mut report);
        }
        report.findings.sort_by(|one, other| {
            let key = |it: &report::Finding| (it.line, it.column);
            (one.risk, &one.path, key(one), &one.rule).cmp(&(
                other.risk,
                &other.path,
                key(other),
                &other.rule,
            ))
        });

        self.score(run, &directories, &in_base, &mut report);
        self.add_gaps_of_change(run, merged.as_ref(), majors, &mut report);
        promises::qualify_proposed(&mut report, run, majors);
        report
    }

    /// Whether it is a constraint that `--to` asks to raise, and that `fix` leaves as it is.
    fn holds_upgrade(
        &self,
        found: &Found,
        finding: &report::Finding,
        patches: &[report::Patch],
    ) -> bool {
        let (component, targets) = (
            &self.catalog().components[found.component],
            &self.options.facts.targets,
        );
        let providers = component
            .interests
            .providers()
            .map(|source| crate::workspace::path::name(source));
        let is_asked_for = || {
            providers
                .chain([component.description.name.as_str()])
                .any(|name| targets.contains_key(name))
        };
        let is_unsafe = || {
            patches.iter().any(|patch| {
                finding.fix.patch.as_ref() == Some(&patch.id) && patch.safety == Safety::Unsafe
            })
        };
        finding.rule.ends_with(OLD_CONSTRAINT)
            && is_asked_for()
            && (finding.fix.status == FixStatus::Blocked || is_unsafe())
    }

    /// A comment with a slip in it was still meant to keep the block as it is. A rule of another component may just not be loaded.
    fn misspelt(&self, id: &str) -> Option<Refusal> {
        let names = || {
            self.catalog()
                .components
                .iter()
                .map(|component| component.description.name.as_str())
        };
        let known = || names().chain(self.catalog().rules().map(|rule| rule.id.as_str()));
        let ours = id.split_once('/').is_none_or(|(component, _)| {
            names().any(|name| strsim::levenshtein(name, component) <= 2)
        });
        let reason = format!(
            "Its ignore comment names `{id}`, which is no rule. {}",
            crate::workspace::nearest(id, known())
        );
        (ours && !known().any(|it| it == id)).then(|| Refusal {
            reason,
            related: Vec::new(),
        })
    }

    fn risk_of(&self, address: &str) -> Option<report::Risk> {
        let step = Address::parse(address)?.resource?;
        Some(
            match self
                .catalog()
                .successors()
                .find(|it| it.data == step.data && it.old_type == step.kind)?
                .risk
            {
                Risk::None => report::Risk::None,
                Risk::Low => report::Risk::Low,
                Risk::Medium => report::Risk::Medium,
                Risk::High => report::Risk::High,
            },
        )
    }

    /// The findings of `base` in these directories of `model`. Those of `head` stand in where the change does not reach.
    pub(super) fn in_base(
        &self,
        head: &Run,
        base: &Run,
        model: &Model,
        directories: &[String],
    ) -> Vec<Found> {
        let earlier = |path: &String| {
            model
                .get(path)
                .and_then(|it| model.counterpart(it, &base.view.model))
                .map_or(path.as_str(), |it| it.path())
                .to_owned()
        };
        let is_unchanged = head.holds_for(base);
        let found = self.each("Comparing", directories, |_, path| match earlier(path) {
            same if same == *path && is_unchanged(path) => self.found_in(head, path, path),
            earlier => self.found_in(base, &earlier, path),
        });
        found.into_iter().flatten().collect()
    }

    /// The scorecard rows that count what is found in a directory.
    pub(super) fn rows_of(&self, model: &Model, directory: &str) -> Vec<String> {
        let entry_points = model
            .get(directory)
            .into_iter()
            .flat_map(|it| model.entry_points(it))
            .map(|top| top.path());
        let rows: BTreeSet<&str> = entry_points
            .chain([directory])
            .filter(|row| self.workspace.covers(row))
            .collect();
        rows.into_iter().map(str::to_owned).collect()
    }

    pub(super) fn finding_of(
        &self,
        model: &Model,
        found: &Found,
        patch: Option<&String>,
        new: bool,
        mentions: &Mentions,
    ) -> report::Finding {
        let position = |path: &str, offset: usize| {
            model
                .tree
                .get(path)
                .map_or((1, 1), |file| file.position(offset))
        };
        let (status, reason) = match (&found.finding.fix, &found.blocked) {
            (Fix::Manual(step), _) => (FixStatus::Manual, Some(step)),
            (Fix::Blocked(reason), _) | (_, Some(Refusal { reason, .. })) => {
                (FixStatus::Blocked, Some(reason))
            }
            (Fix::Patch(_), None) => (FixStatus::Available, None),
        };
        let own = found
            .finding
            .related
            .iter()
            .map(|it| (Place::from(&it.location), it.message.clone()));
        let from_patch = found
            .blocked
            .as_ref()
            .map_or(&found.details.related, |blocked| &blocked.related);
        let mentioned = model
            .get(&found.directory)
            .into_iter()
            .flat_map(|directory| {
                found
                    .retyped()
                    .flat_map(move |address| mentions.of(model, directory, address))
            });
        let mentioned = mentioned.map(|place| {
            (
                place.clone(),
                "mentions the old address, and is not edited".to_owned(),
            )
        });
        let mut seen = BTreeSet::new();
        let related = own.chain(from_patch.iter().cloned()).chain(mentioned);
        let related = related
            .map(|(place, message)| (model.visible(place), message))
            .map(|(place, message)| report::Related {
                line: position(&place.path, place.span.start).0,
                path: place.path,
                message: printable(&message),
            });
        let Place { path, span } = model.visible(Place::from(&found.finding.location));
        let ((line, column), (end_line, end_column)) = (
            position(&path, span.start),
            position(&path, span.end.max(span.start)),
        );
        report::Finding {
            rule: found.finding.rule.clone(),
            severity: found.severity(),
            message: printable(&found.finding.message),
            path,
            line,
            column,
            end_line,
            end_column,
            address: found.finding.address.as_deref().map(printable),
            risk: found
                .retyped()
                .filter_map(|address| self.risk_of(address))
                .max(),
            fingerprint: found.fingerprint.clone(),
            new,
            related: related.filter(|it| seen.insert(it.clone())).collect(),
            fix: report::Fix {
                status,
                reason: reason.map(|it| printable(it)),
                patch: patch.cloned(),
            },
            imports: found.details.imports.clone(),
            rows: self.rows_of(model, &found.directory),
        }
    }
}

fn patch_of(model: &Model, proposal: &Proposal) -> report::Patch {
    // The guard has rendered these units already, so they do not collide.
    let change = FileChanges::new(
        &model.tree,
        patch::render(model, &proposal.units.iter().collect::<Vec<_>>()).unwrap_or_default(),
    );
    let mut plans: BTreeMap<&String, report::Plan> = BTreeMap::new();
    for (root, plan) in proposal.units.iter().flat_map(|unit| &unit.plans) {
        plans
            .entry(root)
            .or_insert_with(|| report::Plan {
                root: root.clone(),
                ..Default::default()
            })
            .add(plan);
    }
    let mut seen = BTreeSet::new();
    let suffix = if proposal.safety == Safety::Unsafe {
        "-unsafe"
    } else {
        ""
    };
    report::Patch {
        id: format!(
            "{}-{}{suffix}",
            proposal.rule.replace('/', "-"),
            digest(&proposal.group, 4)
        ),
        rule: proposal.rule.clone(),
        safety: proposal.safety,
        roots: plans.keys().map(|root| (*root).clone()).collect(),
        units: plans
            .keys()
            .filter_map(|root| model.get(root))
            .flat_map(|root| root.units.clone())
            .collect(),
        files: change.files.keys().cloned().collect(),
        diff: change.diff(),
        diff_base64: change
            .undecodable_diff()
            .map(|diff| BASE64_STANDARD.encode(diff)),
        plans: plans.into_values().collect(),
        notes: proposal
            .units
            .iter()
            .flat_map(|unit| &unit.notes)
            .filter(|note| seen.insert(*note))
            .map(|note| printable(note))
            .collect(),
    }
}

fn digest(text: &str, bytes: usize) -> String {
    Sha256::digest(text)[..bytes]
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect()
}

/// Text from a rule or the repository must not drive a terminal.
pub(super) fn printable(text: &str) -> String {
    text.replace(
        |character: char| character.is_control() && character != '\n',
        "\u{fffd}",
    )
}
