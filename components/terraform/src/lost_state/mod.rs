//! An address that leaves the code with nothing to cover it.

mod calls;
mod installed;
mod instances;
mod moves;
mod parents;
mod revision;
mod trie;
mod twin;

use std::cell::OnceCell;
use std::collections::HashSet;

use regraft_sdk::{
    DirectoryKind, Edit, Finding, Fix, Location, Outcome, Patch, Route, Safety, Severity, Span,
};

use crate::Base;
use crate::arguments::Likeness;
use crate::refactoring::{Blocks, Listed, Target, Tree};
use crate::successors::{FAMILIES, are_successive};
use moves::Journey;
use parents::{Rename, Renames};
use revision::{Item, Revision};
use twin::{Evidence, Twin};

pub const ID: &str = "terraform/lost-state";

const MOST_RELATED: usize = 10;

struct Change<'a> {
    before: &'a Revision<'a>,
    now: &'a Revision<'a>,
    published: bool,
    listed: Listed,
    /// The sources of new `moved` and `removed` blocks that name nothing in the base.
    strays: OnceCell<Vec<(Target, Option<Target>, Location)>>,
    renames: Renames,
}

pub fn check(tree: &Tree, base: &Base, outcome: &mut Outcome) {
    // A child module is judged through the roots that call it.
    let published = tree.directory.kind() == DirectoryKind::Published;
    if !published && tree.directory.kind() != DirectoryKind::Root {
        return;
    }
    installed::check(tree, base, outcome);
    let Some((base, old_inventory)) = base.directory().zip(base.inventory()) else {
        return;
    };
    let (old_tree, inventory) = (Tree::new(base), tree.inventory());
    let (before, now) = (
        Revision::new(&old_tree, old_inventory),
        Revision::new(tree, inventory),
    );
    let (listed, strays, renames) = (Listed::of(tree), OnceCell::new(), Renames::default());
    let change = Change {
        before: &before,
        now: &now,
        published,
        listed,
        strays,
        renames,
    };
    let paired = change.calls(&mut outcome.findings);
    // A stub fails the plan until the state is rewritten, so it covers its address as a move does.
    let stubs: HashSet<String> = inventory
        .stubs
        .iter()
        .map(|stub| stub.from.to_string())
        .collect();
    let mut inherited: HashSet<String> = inventory
        .stubs
        .iter()
        .map(|stub| stub.to.to_string())
        .collect();
    let (mut gone, mut survivors) = (Vec::new(), Vec::new());
    let leaves = before
        .resources
        .iter()
        .chain(before.calls.iter().filter(|call| call.is_opaque));
    for old in leaves.filter(|old| !calls::is_below(old, &paired.old)) {
        let trails = tree.trace(&old.target);
        inherited.extend(trails.iter().map(|trail| trail.at.keyless()));
        match trails
            .into_iter()
            .find(|it| !it.rest && !now.declares(&it.at) && !now.hides(&it.at))
        {
            Some(trail) if old.is_opaque || stubs.contains(&trail.at.keyless()) => {}
            Some(trail) => gone.push((old, trail.at)),
            None => survivors.push(old),
        }
    }
    outcome.findings.extend(change.instances(&survivors));
    let added: Vec<&Item> = now
        .resources
        .iter()
        .filter(|new| !inherited.contains(&new.name) && !calls::is_below(new, &paired.new))
        .collect();
    let twins = change.pair(
        &gone.iter().map(|(old, _)| *old).collect::<Vec<_>>(),
        &added,
    );
    // Whether a move is sound depends on those of the objects that it names, so all pairs are known first.
    paired
        .renamed
        .iter()
        .for_each(|call| change.renames.add(call.clone()));
    for ((old, end), twin) in gone.iter().zip(&twins) {
        if let Twin::One(new) = twin {
            change.renames.add(Rename::new(old, end, new));
        }
    }
    outcome
        .findings
        .extend(paired.renamed.iter().map(|call| change.renamed_call(call)));
    for ((old, end), twin) in gone.iter().zip(twins) {
        let finding = match twin {
            Twin::One(new) => change.renamed(old, end, new),
            Twin::Several(candidates) => change.ambiguous(end, &candidates),
            Twin::None => change.deleted(old, end, &gone),
        };
        outcome
            .findings
            .extend(finding.map(|finding| finding.about(&old.name)));
    }
}

/// A place in a file of the base, where lines mean nothing any more.
fn start_of(location: &Location) -> Location {
    Location {
        path: location.path.clone(),
        span: Span { start: 0, end: 0 },
    }
}

impl Change<'_> {
    fn revision(&self, is_old: bool) -> &Revision<'_> {
        if is_old { self.before } else { self.now }
    }

    fn pair<'a>(&self, gone: &[&Item], added: &[&'a Item]) -> Vec<Twin<'a, Item>> {
        let kin = |item: &Item, parts: &[&str]| {
            let kind = item.target.kind();
            Some(format!(
                "{} {}",
                FAMILIES.get(kind).unwrap_or(&kind),
                parts.join(" ")
            ))
        };
        let module = |item: &Item| item.target.parent().keyless();
        let name = |item: &Item| item.name.rsplit('.').next().unwrap_or_default().to_owned();
        let arguments = |item: &Item, is_old: bool| {
            self.revision(is_old)
                .bodies
                .arguments(&item.target)
                .fingerprint()
        };
        let always = |_: &Item, _: &Item| true;
        let alike =
            |old: &Item, new: &Item| self.likeness(&old.target, &new.target) > Likeness::Different;
        let alike_with_one_id = |old: &Item, new: &Item| old.id == new.id && alike(old, new);
        let strong = |mark, confirm| Evidence::<Item> {
            mark,
            confirm,
            is_strong: true,
        };
        let weak = |mark| Evidence::<Item> {
            mark,
            confirm: &alike_with_one_id,
            is_strong: false,
        };
        twin::pair(
            gone,
            added,
            &[
                strong(
                    &|it, _| kin(it, &[it.id.as_ref()?, &module(it), &name(it)]),
                    &always,
                ),
                strong(&|it, _| kin(it, &[it.id.as_ref()?]), &always),
                strong(&|it, _| kin(it, &[&module(it), &name(it)]), &always),
                strong(
                    &|it, is_old| kin(it, &[&name(it), &arguments(it, is_old)]),
                    &always,
                ),
                strong(&|it, is_old| kin(it, &[&arguments(it, is_old)]), &always),
                strong(&|it, _| kin(it, &[&name(it), &it.digest]), &alike),
                strong(&|it, _| kin(it, &[&it.digest]), &alike),
                strong(
                    &|it, _| Some(format!("{} {} {}", module(it), name(it), it.digest)),
                    &always,
                ),
                weak(&|it, _| kin(it, &[&name(it)])),
                weak(&|it, _| kin(it, &[&module(it)])),
                weak(&|it, _| kin(it, &[])),
            ],
        )
    }

    /// `end` is where the `moved` blocks leave the old address.
    fn renamed(&self, old: &Item, end: &Target, new: &Item) -> Option<Finding> {
        let (from, to) = (end.keyless(), &new.name);
        let error = |message: String, fix: Fix| {
            Finding::new(ID, Severity::Error, new.location.clone(), message, fix)
        };
        let removal = self.now.removal(end);
        if let Some(removal) = removal.filter(|removal| removal.destroy != Some(false)) {
            // Destroying one object and making another of its type is what such a block asks for.
            if removal.destroy == Some(true)
                && old.id.is_none()
                && end.kind() == new.target.kind()
                && !self.now.imports(new)
            {
                return None;
            }
            let fix =
                Fix::Manual("Give the `removed` block `lifecycle { destroy = false }`.".to_owned());
            let finding = error(
                format!("`{from}` became `{to}`, and its `removed` block destroys the object"),
                fix,
            );
            return Some(finding.related(removal.location.clone(), "this block destroys it"));
        }
        let message = match (removal.is_some(), self.now.imports(new)) {
            (true, true) => format!(
                "`{from}` is forgotten but `{}` is not imported, so it would be created a second time",
                self.left_out(old, new)?
            ),
            // A module cannot import. Its consumers do.
            (true, false) if self.published => return None,
            // The state never held it, so there is nothing to import.
            (true, false)
                if self.now.tree.directory.in_state(&old.target.address()) == Some(false) =>
            {
                return None;
            }
            (true, false) => {
                format!(
                    "`{from}` is forgotten but `{to}` is not imported, so it would be created a second time"
                )
            }
            (false, true) => {
                format!(
                    "`{to}` is imported but `{from}` has no `removed` block, so the object would be destroyed"
                )
            }
            (false, false) => {
                format!(
                    "`{from}` became `{to}` with nothing to carry its state, so it would be destroyed"
                )
            }
        };
        Some(error(
            message,
            self.carry(old, end, new, removal.is_some() || self.now.imports(new)),
        ))
    }

    /// An instance that the base has, and that imports of single keys miss.
    fn left_out(&self, old: &Item, new: &Item) -> Option<Target> {
        let missed = self.listed.left_out(self.now.tree, &new.target);
        let deployed = if missed.is_empty() {
            Vec::new()
        } else {
            self.before.tree.instances(&old.target, 0)
        };
        let same_keys = |one: &Target, other: &Target| {
            one.0
                .iter()
                .map(|step| &step.key)
                .eq(other.0.iter().map(|step| &step.key))
        };
        let in_state =
            |old: &Target| self.now.tree.directory.in_state(&old.address()) != Some(false);
        missed.into_iter().find(|new| {
            deployed
                .iter()
                .any(|old| same_keys(old, new) && in_state(old))
        })
    }

    fn carry(&self, old: &Item, end: &Target, new: &Item, half_a_pair: bool) -> Fix {
        let (before, after) = (end.kind(), new.target.kind());
        if before != after && !are_successive(before, after) {
            return Fix::Manual(format!(
                "No loaded rule knows how `{before}` becomes `{after}`. Write a `moved` block if the provider supports one, \
                 or else a `removed` block with `destroy = false` and an `import`."
            ));
        }
        if before == after && !half_a_pair {
            let journey = Journey {
                old: &old.target,
                end,
                new: &new.target,
                same_text: old.digest == new.digest,
            };
            return self
                .misspelt_move(end, new)
                .unwrap_or_else(|| self.moves(&journey));
        }
        let patch = Patch::new(vec![Edit::carry(
            end.keyless(),
            &new.name,
            Route::Import(None),
        )]);
        match old.id == new.id {
            true => patch.safety(Safety::State).into(),
            false => patch
                .note(format!(
                    "The id of `{}` is written differently now. Check that it names the same object.",
                    new.name
                ))
                .into(),
        }
    }

    /// Each with its destination, if it is a move, and the place of its `from`.
    fn strays(&self) -> &[(Target, Option<Target>, Location)] {
        self.strays.get_or_init(|| {
            let (old, new) = (self.before.tree.blocks(), self.now.tree.blocks());
            let ends = old
                .moves
                .iter()
                .map(|it| &it.from)
                .chain(old.removals.iter().map(|it| &it.from));
            let known: HashSet<String> = ends
                .chain(new.moves.iter().map(|it| &it.to))
                .map(Target::keyless)
                .collect();
            let moves = new
                .moves
                .iter()
                .map(|it| (&it.from, Some(it.to.clone()), &it.block));
            let all = moves.chain(new.removals.iter().map(|it| (&it.from, None, &it.block)));
            let is_stray = |from: &Target| {
                !known.contains(&from.keyless())
                    && !self.before.declares(from)
                    && !self.before.hides(from)
            };
            all.filter(|(from, ..)| is_stray(from))
                .map(|(from, to, block)| (from.clone(), to, Blocks::value(block, "from")))
                .collect()
        })
    }

    /// Corrects a new `moved` block that leads to the twin, but from an address that never existed.
    fn misspelt_move(&self, end: &Target, new: &Item) -> Option<Fix> {
        let leads_there =
            |to: &Option<Target>| to.as_ref().is_some_and(|to| to.keyless() == new.name);
        let strays = self
            .strays()
            .iter()
            .filter(|(from, to, _)| leads_there(to) && from.len() == end.len());
        let correct = |(from, _, at): &(Target, Option<Target>, Location)| {
            let mut from = from.clone();
            from.0
                .iter_mut()
                .zip(&end.0)
                .for_each(|(step, meant)| step.name.clone_from(&meant.name));
            Edit::replace(at.clone(), from.to_string())
        };
        let edits: Vec<Edit> = strays.map(correct).collect();
        let note = format!(
            "The `moved` block to `{}` starts from an address that the base does not have. It is taken for a misspelling.",
            new.name
        );
        (!edits.is_empty()).then(|| Patch::new(edits).note(note).into())
    }

    fn ambiguous(&self, end: &Target, candidates: &[&Item]) -> Option<Finding> {
        let forgotten = self
            .now
            .removal(end)
            .is_some_and(|removal| removal.destroy == Some(false));
        if forgotten && (self.published || candidates.iter().all(|new| self.now.imports(new))) {
            return None;
        }
        let message = format!(
            "`{}` seems to be renamed, with nothing to carry its state",
            end.keyless()
        );
        let fix = Fix::Manual(
            "More than one pairing fits. Write the `moved` block, or the `removed` and `import` pair, by hand."
                .to_owned(),
        );
        let finding = Finding::new(
            ID,
            Severity::Error,
            candidates.first()?.location.clone(),
            message,
            fix,
        );
        let shown = candidates.iter().take(MOST_RELATED);
        Some(shown.fold(finding, |finding, new| {
            finding.related(new.location.clone(), format!("it may be `{}`", new.name))
        }))
    }

    fn deleted(&self, old: &Item, end: &Target, gone: &[(&Item, Target)]) -> Option<Finding> {
        let location = match self.now.removal(end) {
            Some(removal) if removal.destroy.is_some() => return None,
            Some(removal) => removal.location.clone(),
            None => start_of(&old.location),
        };
        let is_like = |from: &Target| {
            let [ours, theirs] =
                [from, end].map(|it| it.keyless().rsplit('.').next().map(str::to_owned));
            from.parent().keyless() == end.parent().keyless()
                && (from.kind() == end.kind() || ours == theirs)
        };
        // One block can have meant only one of the resources that left.
        let is_nearest = |from: &Target| {
            let distance = |to: &Target| strsim::levenshtein(&from.keyless(), &to.keyless());
            gone.iter()
                .all(|(_, other)| distance(other) >= distance(end))
        };
        if let Some((from, to, at)) = self
            .strays()
            .iter()
            .find(|(from, ..)| is_like(from) && is_nearest(from))
        {
            let verb = if to.is_some() { "moved" } else { "removed" };
            let message = format!(
                "`{}` left the code and will be destroyed, while this `{verb}` block names `{from}`, which the base does not have",
                old.name
            );
            let fix = Fix::Manual(format!(
                "If the block means `{}`, correct it. If not, give that one a `removed` block of its own.",
                end.keyless()
            ));
            return Some(Finding::new(ID, Severity::Error, at.clone(), message, fix));
        }
        let id = old
            .id
            .as_ref()
            .map(|id| format!(" ({id})"))
            .unwrap_or_default();
        let fix = "If the object must stay, add a `removed` block with `destroy = false`. If it has a new address, add a `moved` block.";
        let message = format!("`{}`{id} left the code, and will be destroyed", old.name);
        Some(Finding::new(
            ID,
            Severity::Warning,
            location,
            message,
            Fix::Manual(fix.to_owned()),
        ))
    }
}
