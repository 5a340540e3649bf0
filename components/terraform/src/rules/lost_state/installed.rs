//! Finds resources in an installed (remote) module whose type differs from the type in the state,
//! with no block to migrate them. This happens when a module is downgraded to a release from before
//! a type change.
//!
//! The release that was used before the change (in the *base*) is not installed, so its code cannot
//! be compared. The old types are inferred from the state and from the base's `import` blocks.

use regraft_sdk::{
    Address, DeclaredCall, Edit, Finding, Fix, Inventory, Patch, Route, Safety, Severity,
};

use super::ID;
use crate::support::context::RuleContext;
use crate::support::release::{ReleaseChange, find_installed_call, find_release_change};
use crate::support::successors::resource_successors;

/// Whether an old address is at risk: in the state, but not declared, moved or removed by the
/// current code.
enum Exposure {
    /// The address is not in the state, or is handled elsewhere.
    None,
    /// The address is in the state, and its object would be destroyed.
    Certain,
    /// No state was passed, and the code does not show whether the address is in it.
    Unknown,
}

pub(super) fn check(context: &RuleContext, findings: &mut Vec<Finding>) {
    if !context.directory.calls_installed_module() {
        return;
    }
    let head = context.tree().inventory();

    let mut downgraded_calls: Vec<&DeclaredCall> = Vec::new();
    for resource in &head.resources {
        let new = &resource.address;
        let Some(call) = find_installed_call(head, new) else {
            continue;
        };

        // Check both directions: the state may contain the newer or the older type of each pair.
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
                Exposure::Certain => findings.push(report_type_change(call, &old, new)),
                Exposure::Unknown if has_older_type && is_module_downgraded(context, new) => {
                    if !downgraded_calls.contains(&call) {
                        downgraded_calls.push(call);
                    }
                }
                Exposure::Unknown | Exposure::None => {}
            }
        }
    }

    findings.extend(downgraded_calls.into_iter().map(report_downgrade));
}

/// Determines whether the object at `old` would be destroyed.
fn find_exposure(context: &RuleContext, old: &Address) -> Exposure {
    // Skip addresses that the base declares. The main comparison of the two revisions checks those.
    let base = context.base.inventory();
    let is_in_base = base.is_some_and(|base| base.resource(old).is_some());
    if is_in_base || is_covered(context.tree().inventory(), old) {
        return Exposure::None;
    }

    match context.directory.in_state(old) {
        Some(true) => Exposure::Certain,
        Some(false) => Exposure::None,
        // No state was passed. An address that the base imported is assumed to be in it.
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

/// Returns whether the change downgrades the installed module that contains `address`.
fn is_module_downgraded(context: &RuleContext, address: &Address) -> bool {
    find_release_change(context, address) == ReleaseChange::Lowered
}

fn report_type_change(call: &DeclaredCall, old: &Address, new: &Address) -> Finding {
    let message = format!(
        "The installed module has `{new}` in place of `{old}`, with nothing to carry its state, \
         so it would be destroyed"
    );
    let edit = Edit::carry(old, new, Route::Import(None));
    let fix = Patch::new(vec![edit]).safety(Safety::State).into();
    Finding::new(ID, Severity::Error, call.location.clone(), message, fix).about(old.to_string())
}

fn report_downgrade(call: &DeclaredCall) -> Finding {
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
