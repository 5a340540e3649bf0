//! An installed module has retyped a resource, and this root does not import it.

use regraft_sdk::{
    Address, DeclaredResource, DirectoryKind, Edit, Finding, Inventory, Outcome, Patch, Route,
    Safety, Severity,
};

use crate::Base;
use crate::refactoring::{Key, Listed, Target, Tree};
use crate::release::Step;
use crate::successors::are_successive;

pub const ID: &str = "terraform/missing-import";

pub fn check(tree: &Tree, base: &Base, outcome: &mut Outcome) {
    let directory = tree.directory;
    if directory.kind() != DirectoryKind::Root || !directory.calls_installed_module() {
        return;
    }
    let (now, before) = (tree.inventory(), base.inventory());
    let mut seen = Vec::new();
    for old in now
        .removals
        .iter()
        .filter(|removed| removed.destroy == Some(false))
        .map(|removed| &removed.from)
    {
        let call = now
            .calls
            .iter()
            .find(|call| call.installed && call.address.covers(old));
        let new = now
            .resources
            .iter()
            .find(|DeclaredResource { address: new, .. }| {
                new.same_module(old)
                    && new.resource_name() == old.resource_name()
                    && are_successive(old.resource_type(), new.resource_type())
            });
        let missing = new.filter(|new| {
            call.is_some() && !seen.contains(&&new.address) && !is_imported(tree, now, old, new)
        });
        let Some((call, new)) = call.zip(missing.map(|new| &new.address)) else {
            continue;
        };
        seen.push(new);
        let patch = Patch::new(vec![Edit::carry(old, new, Route::Import(None))]);
        let (severity, evidence, patch) = match directory.in_state(old) {
            Some(false) => continue,
            Some(true) => (
                Severity::Error,
                "the state holds the old address",
                patch.safety(Safety::State),
            ),
            None if before.is_some_and(|before| Step::of(before, now, old) == Step::Up) => (
                Severity::Error,
                "this change raises the module's version",
                patch.safety(Safety::State),
            ),
            None => {
                let note = format!(
                    "The import of `{new}` is needed only if `{old}` is in the state, and fails where the object does not exist. `--state` can tell."
                );
                (
                    Severity::Note,
                    "a state that holds the old address needs one",
                    patch.note(note),
                )
            }
        };
        let message = format!(
            "The installed module retypes `{old}` to `{}`. An import is missing, and {evidence}",
            new.resource_type()
        );
        outcome.findings.push(
            Finding::new(ID, severity, call.location.clone(), message, patch.into())
                .about(old.to_string()),
        );
    }
}

/// Whether imports lead to every instance of it that the state may hold at the old address.
fn is_imported(tree: &Tree, now: &Inventory, old: &Address, new: &DeclaredResource) -> bool {
    let above = now
        .calls
        .iter()
        .filter(|call| call.address.covers(&new.address))
        .map(|call| call.expansion);
    let mut every = Target::of(&new.address);
    every
        .0
        .iter_mut()
        .zip(above.chain([new.expansion]))
        .for_each(|(step, expansion)| step.key = Key::any_of(expansion));
    let absent = |it: &Target| {
        tree.directory
            .in_state(&it.address().with_type(old.resource_type()))
            == Some(false)
    };
    now.imports
        .iter()
        .any(|import| import.to.covers(&new.address))
        && Listed::of(tree).left_out(tree, &every).iter().all(absent)
}
