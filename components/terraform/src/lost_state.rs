//! An address that leaves the code with nothing to cover it.

use std::collections::HashSet;

use regraft_sdk::{
    Address, DeclaredResource, Directory, DirectoryKind, Edit, Finding, Fix, Inventory, Location, Outcome, Patch,
    RemovedBlock, Route, Safety, Severity, Span, Successor,
};

use crate::twin::{self, Twin};

pub const ID: &str = "terraform/lost-state";

pub fn check(directory: &Directory, outcome: &mut Outcome) {
    // A child module is judged through the roots that call it.
    let published = directory.kind() == DirectoryKind::Published;
    if !published && directory.kind() != DirectoryKind::Root {
        return;
    }
    let Some(base) = directory.changed_from() else { return };
    let (before, mut now) = (base.inventory(), directory.inventory());
    // A stub fails the plan until the state is rewritten, so it covers its address as a move does.
    now.moves.append(&mut now.stubs);
    let declared: HashSet<String> = now.resources.iter().map(|resource| resource.address.to_string()).collect();
    let mut inherited = HashSet::new();
    let mut gone = Vec::new();
    for old in &before.resources {
        let ends = if now.moves.is_empty() { vec![old.address.clone()] } else { now.destinations(&old.address) };
        inherited.extend(ends.iter().map(Address::to_string));
        if let Some(end) = ends.into_iter().find(|end| !declared.contains(&end.to_string()) && !now.hides(end)) {
            gone.push((old, end));
        }
    }
    let added = now.resources.iter().filter(|new| !inherited.contains(&new.address.to_string())).collect();
    let change = Change { before: &before, now: &now, table: regraft_sdk::successors(), published };
    let twins = twin::pair(&gone.iter().map(|(old, _)| *old).collect::<Vec<_>>(), added, &change.table);
    for ((old, end), twin) in gone.iter().zip(twins) {
        let finding = match twin {
            Twin::One(new) => change.renamed(old, end, new),
            Twin::Several(candidates) => change.ambiguous(end, &candidates),
            Twin::None => change.deleted(old, end),
        };
        outcome.findings.extend(finding.map(|finding| finding.about(old.address.to_string())));
    }
}

struct Change<'a> {
    before: &'a Inventory,
    now: &'a Inventory,
    table: Vec<Successor>,
    published: bool,
}

impl Change<'_> {
    /// Of several blocks, one that destroys counts.
    fn removal(&self, address: &Address) -> Option<&RemovedBlock> {
        self.now
            .removals
            .iter()
            .filter(|removed| removed.from.covers(address))
            .min_by_key(|removed| removed.destroy == Some(false))
    }

    fn imported(&self, new: &DeclaredResource) -> bool {
        self.now.imports.iter().any(|import| import.to.covers(&new.address))
    }

    /// `end` is where the `moved` blocks leave the old address.
    fn renamed(&self, old: &DeclaredResource, end: &Address, new: &DeclaredResource) -> Option<Finding> {
        let to = &new.address;
        let error =
            |message: String, fix: Fix| Some(Finding::new(ID, Severity::Error, new.location.clone(), message, fix));
        let removal = self.removal(end);
        if let Some(removal) = removal.filter(|removal| removal.destroy != Some(false)) {
            let fix = Fix::Manual("Give the `removed` block `lifecycle { destroy = false }`.".to_owned());
            let finding = error(format!("`{end}` became `{to}`, and its `removed` block destroys the object"), fix);
            return finding.map(|finding| finding.related(removal.location.clone(), "this block destroys it"));
        }
        let message = match (removal.is_some(), self.imported(new)) {
            (true, true) => return None,
            // A module cannot import. Its consumers do.
            (true, false) if self.published => return None,
            (true, false) => {
                format!("`{end}` is forgotten but `{to}` is not imported, so it would be created a second time")
            }
            (false, true) => {
                format!("`{to}` is imported but `{end}` has no `removed` block, so the object would be destroyed")
            }
            (false, false) => {
                format!("`{end}` became `{to}` with nothing to carry its state, so it would be destroyed")
            }
        };
        error(message, self.carry(old, end, new, removal.is_some() || self.imported(new)))
    }

    fn carry(&self, old: &DeclaredResource, end: &Address, new: &DeclaredResource, half_a_pair: bool) -> Fix {
        let (before, after) = (end.resource_type(), new.address.resource_type());
        let succession = twin::succession(&self.table, before, after);
        if before != after && succession.is_none() {
            return Fix::Manual(format!(
                "No loaded rule knows how `{before}` becomes `{after}`. Write a `moved` block if the provider supports one, \
                 or else a `removed` block with `destroy = false` and an `import`."
            ));
        }
        let route = if before == after && !half_a_pair { Route::Moved } else { Route::Import(None) };
        if matches!(route, Route::Moved) && self.expansions(self.before, old) != self.expansions(self.now, new) {
            return Fix::Manual(
                "Its `count` or `for_each` changed too. Write one `moved` block for each instance.".to_owned(),
            );
        }
        let patch = Patch::new(vec![Edit::carry(end, &new.address, route)]);
        match old.id == new.id {
            true => patch.safety(Safety::State).into(),
            false => patch
                .note(format!(
                    "The id of `{}` is written differently now. Check that it names the same object.",
                    new.address
                ))
                .into(),
        }
    }

    /// The steps of an address that take a key, each with its distance from the resource.
    fn expansions(&self, inventory: &Inventory, resource: &DeclaredResource) -> Vec<(usize, regraft_sdk::Expansion)> {
        let depth = resource.address.modules.len() + 1;
        let calls = inventory.calls.iter().filter(|call| call.address.covers(&resource.address));
        let steps =
            calls.map(|call| (depth - call.address.modules.len(), call.expansion)).chain([(0, resource.expansion)]);
        steps.filter(|(_, expansion)| *expansion != regraft_sdk::Expansion::Single).collect()
    }

    fn ambiguous(&self, end: &Address, candidates: &[&DeclaredResource]) -> Option<Finding> {
        let forgotten = self.removal(end).is_some_and(|removal| removal.destroy == Some(false));
        if forgotten && (self.published || candidates.iter().all(|new| self.imported(new))) {
            return None;
        }
        let message = format!("`{end}` seems to be renamed, with nothing to carry its state");
        let fix = Fix::Manual(
            "More than one pairing fits. Write the `moved` block, or the `removed` and `import` pair, by hand."
                .to_owned(),
        );
        let finding = Finding::new(ID, Severity::Error, candidates.first()?.location.clone(), message, fix);
        Some(candidates.iter().fold(finding, |finding, new| {
            finding.related(new.location.clone(), format!("it may be `{}`", new.address))
        }))
    }

    fn deleted(&self, old: &DeclaredResource, end: &Address) -> Option<Finding> {
        let location = match self.removal(end) {
            Some(removal) if removal.destroy.is_some() => return None,
            Some(removal) => removal.location.clone(),
            None => Location { path: old.location.path.clone(), span: Span { start: 0, end: 0 } },
        };
        let id = old.id.as_ref().map(|id| format!(" ({id})")).unwrap_or_default();
        let fix = "If the object must stay, add a `removed` block with `destroy = false`. If it has a new address, add a `moved` block.";
        let message = format!("`{}`{id} left the code, and will be destroyed", old.address);
        Some(Finding::new(ID, Severity::Warning, location, message, Fix::Manual(fix.to_owned())))
    }
}
