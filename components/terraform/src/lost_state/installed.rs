//! An installed module that has another type than the state, and ships nothing to cover it, as after a consumer's revert.
//!
//! The base's release is not installed, so only the state and the base's own imports can show what it declared.

use regraft_sdk::{
    Address, DeclaredCall, Edit, Finding, Fix, Inventory, Outcome, Patch, Route, Safety, Severity,
};

use super::ID;
use crate::Base;
use crate::refactoring::Tree;
use crate::release::Step;
use crate::successors::TABLE;

pub fn check(tree: &Tree, base: &Base, outcome: &mut Outcome) {
    let directory = tree.directory;
    if !directory.calls_installed_module() {
        return;
    }
    let (now, before) = (tree.inventory(), base.inventory());
    let mut doubted: Vec<&DeclaredCall> = Vec::new();
    for new in now.resources.iter().map(|resource| &resource.address) {
        let Some(call) = now
            .calls
            .iter()
            .find(|call| call.installed && call.address.covers(new))
        else {
            continue;
        };
        let kind = new.resource_type();
        for entry in TABLE.iter().filter(|entry| {
            !entry.data
                && [&entry.old_type, &entry.new_type]
                    .iter()
                    .any(|it| *it == kind)
        }) {
            let old = new.with_type(if entry.old_type == kind {
                &entry.new_type
            } else {
                &entry.old_type
            });
            let imported_before = || {
                before.as_ref().is_some_and(|before| {
                    before.imports.iter().any(|import| import.to.covers(&old))
                })
            };
            let lowered = || {
                before
                    .as_ref()
                    .is_some_and(|before| Step::of(before, now, new) == Step::Down)
            };
            match directory.in_state(&old) {
                _ if is_covered(now, &old)
                    || before
                        .as_ref()
                        .is_some_and(|before| before.resource(&old).is_some()) => {}
                Some(held) if !held => {}
                state if state.is_some() || imported_before() => {
                    let message = format!(
                        "The installed module has `{new}` in place of `{old}`, with nothing to carry its state, so it would be destroyed"
                    );
                    let patch = Patch::new(vec![Edit::carry(&old, new, Route::Import(None))])
                        .safety(Safety::State);
                    outcome.findings.push(
                        Finding::new(
                            ID,
                            Severity::Error,
                            call.location.clone(),
                            message,
                            patch.into(),
                        )
                        .about(old.to_string()),
                    );
                }
                _ if entry.old_type == kind && lowered() && !doubted.contains(&call) => {
                    doubted.push(call)
                }
                _ => {}
            }
        }
    }
    for call in doubted {
        let message = format!(
            "This change lowers the version of `{}`. If the later release had retyped its resources, they would be destroyed",
            call.address
        );
        let fix = Fix::Manual(
            "Run regraft with `--state ROOT=FILE`, which can tell, and writes the way back."
                .to_owned(),
        );
        outcome.findings.push(
            Finding::new(ID, Severity::Warning, call.location.clone(), message, fix)
                .about(call.address.to_string()),
        );
    }
}

fn is_covered(now: &Inventory, old: &Address) -> bool {
    let mut sources = now
        .removals
        .iter()
        .map(|it| &it.from)
        .chain(now.moves.iter().map(|it| &it.from));
    now.resource(old).is_some() || sources.any(|from| from.covers(old))
}
