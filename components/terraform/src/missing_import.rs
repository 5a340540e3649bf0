//! An installed module has retyped a resource, and this root does not import it.

use regraft_sdk::{
    Address, Directory, DirectoryKind, Edit, Finding, Inventory, Outcome, Patch, Route, Safety, Severity,
};

use crate::lost_state::are_successive;

pub const ID: &str = "terraform/missing-import";

pub fn check(directory: &Directory, outcome: &mut Outcome) {
    if directory.kind() != DirectoryKind::Root || !directory.calls_installed_module() {
        return;
    }
    let (now, table) = (directory.inventory(), regraft_sdk::successors());
    let before = directory.changed_from().map(|base| base.inventory());
    let mut seen = Vec::new();
    for old in now.removals.iter().filter(|removed| removed.destroy == Some(false)).map(|removed| &removed.from) {
        let call = now.calls.iter().find(|call| call.installed && call.address.covers(old));
        let new = now.resources.iter().map(|resource| &resource.address).find(|new| {
            new.same_module(old)
                && new.resource_name() == old.resource_name()
                && are_successive(&table, old.resource_type(), new.resource_type())
        });
        let Some((call, new)) = call
            .zip(new)
            .filter(|(_, new)| !seen.contains(new) && !now.imports.iter().any(|import| import.to.covers(new)))
        else {
            continue;
        };
        seen.push(new);
        let patch = Patch::new(vec![Edit::carry(old, new, Route::Import(None))]);
        let (severity, evidence, patch) = match directory.in_state(old) {
            Some(false) => continue,
            Some(true) => (Severity::Error, "the state holds the old address", patch.safety(Safety::State)),
            None if before.as_ref().is_some_and(|before| is_raised(before, &now, old)) => {
                (Severity::Error, "this change raises the module's version", patch.safety(Safety::State))
            }
            None => {
                let note = format!(
                    "The import of `{new}` is needed only if `{old}` is in the state, and fails where the object does not exist. `--state` can tell."
                );
                (Severity::Note, "a state that holds the old address needs one", patch.note(note))
            }
        };
        let message = format!(
            "The installed module retypes `{old}` to `{}`. There is no import, and {evidence}",
            new.resource_type()
        );
        outcome
            .findings
            .push(Finding::new(ID, severity, call.location.clone(), message, patch.into()).about(old.to_string()));
    }
}

/// Whether a call above the address asks for another release than in the base, and not for an earlier one.
fn is_raised(before: &Inventory, now: &Inventory, address: &Address) -> bool {
    let numbers = |release: &str| -> Vec<u64> {
        let version = release.rsplit([' ', '=']).next().filter(|it| it.contains('.')).unwrap_or_default();
        version.split(|it: char| !it.is_ascii_digit()).filter_map(|it| it.parse().ok()).collect()
    };
    now.calls.iter().filter(|call| call.installed && call.address.covers(address)).any(|call| {
        let earlier = before.calls.iter().find(|earlier| {
            earlier.address == call.address || now.destinations(&earlier.address).contains(&call.address)
        });
        earlier.is_some_and(|earlier| {
            earlier.release != call.release
                && (numbers(&call.release).is_empty() || numbers(&call.release) >= numbers(&earlier.release))
        })
    })
}
