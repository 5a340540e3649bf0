//! Finds resources of an installed module that have another type than the state holds, with no
//! block to carry the state. That happens when a consumer goes back to an older release.
//!
//! The release that the base used is not installed. So only the state, and the base's own imports,
//! can show which types it declared.

use regraft_sdk::{
    Address, DeclaredCall, Edit, Finding, Fix, Inventory, Patch, Route, Safety, Severity,
};

use super::ID;
use crate::support::context::Context;
use crate::support::release::{ReleaseChange, find_installed_call, find_release_change};
use crate::support::successors::resource_successors;

/// Whether the state holds an address that nothing in the head covers.
enum Exposure {
    None,
    Certain,
    /// The code does not show it, and no state was given.
    Unknown,
}

pub(super) fn check(context: &Context, findings: &mut Vec<Finding>) {
    if !context.directory.calls_installed_module() {
        return;
    }
    let head = context.tree().inventory();

    let mut lowered_calls: Vec<&DeclaredCall> = Vec::new();
    for resource in &head.resources {
        let new = &resource.address;
        let Some(call) = find_installed_call(head, new) else {
            continue;
        };

        for successor in resource_successors() {
            let has_older_type = successor.old_type == new.resource_type();
            let old = if has_older_type {
                new.with_type(&successor.new_type)
            } else if successor.new_type == new.resource_type() {
                new.with_type(&successor.old_type)
            } else {
                continue;
            };

            match find_exposure(context, &old) {
                Exposure::Certain => findings.push(retyped(call, &old, new)),
                Exposure::Unknown if has_older_type && is_lowered(context, new) => {
                    if !lowered_calls.contains(&call) {
                        lowered_calls.push(call);
                    }
                }
                Exposure::Unknown | Exposure::None => {}
            }
        }
    }

    findings.extend(lowered_calls.into_iter().map(lowered_release));
}

fn find_exposure(context: &Context, old: &Address) -> Exposure {
    // What the base declares is checked by comparing the two revisions.
    let base = context.base.inventory();
    let is_in_base = base.is_some_and(|base| base.resource(old).is_some());
    if is_in_base || is_covered(context.tree().inventory(), old) {
        return Exposure::None;
    }

    match context.directory.in_state(old) {
        Some(true) => Exposure::Certain,
        Some(false) => Exposure::None,
        None if base.is_some_and(|base| is_imported(base, old)) => Exposure::Certain,
        None => Exposure::Unknown,
    }
}

/// Returns whether the head declares, removes or moves an address.
fn is_covered(head: &Inventory, address: &Address) -> bool {
    head.resource(address).is_some()
        || head.removals.iter().any(|block| block.from.covers(address))
        || head.moves.iter().any(|block| block.from.covers(address))
}

fn is_imported(inventory: &Inventory, address: &Address) -> bool {
    inventory
        .imports
        .iter()
        .any(|block| block.to.covers(address))
}

/// Returns whether the change lowers the release of the module that holds an address.
fn is_lowered(context: &Context, address: &Address) -> bool {
    find_release_change(context, address) == ReleaseChange::Lowered
}

fn retyped(call: &DeclaredCall, old: &Address, new: &Address) -> Finding {
    let message = format!(
        "The installed module has `{new}` in place of `{old}`, with nothing to carry its state, \
         so it would be destroyed"
    );
    let edit = Edit::carry(old, new, Route::Import(None));
    let fix = Patch::new(vec![edit]).safety(Safety::State).into();
    Finding::new(ID, Severity::Error, call.location.clone(), message, fix).about(old.to_string())
}

fn lowered_release(call: &DeclaredCall) -> Finding {
    let message = format!(
        "This change lowers the version of `{}`. If the later release had retyped its resources, \
         they would be destroyed",
        call.address
    );
    let advice = "Run regraft with `--state ROOT=FILE`, which can tell, and writes the way back.";
    let fix = Fix::Manual(advice.to_owned());
    Finding::new(ID, Severity::Warning, call.location.clone(), message, fix)
        .about(call.address.to_string())
}
