//! Finds the claims in an untrusted rule's intents that regraft cannot verify.
//!
//! An *intent* is a high-level edit, such as changing a resource's type, for which the host writes
//! the code. `third_party_patch` marks a patch unsafe if it relies on such a claim.
//!
//! The engine itself checks a `moved` block. Nothing checks that an import id names the right
//! object, or that a data source of another type gives the same values.

use super::Trust;
use crate::model::{Address, ResourceStep};
use crate::rules::wit::results::{Edit, Route};
use crate::rules::{Catalog, Run};

/// Returns a warning if an intent relies on a claim that the host cannot verify.
pub(super) fn find_unproven_claim(run: &Run, edit: &Edit, directory: &str) -> Option<String> {
    match edit {
        Edit::Retype(retype) => describe_unverified_retype(
            run,
            directory,
            &retype.resource,
            &retype.new_type,
            &retype.route,
        ),
        Edit::Carry(carry) => {
            let new_type = Address::parse(&carry.to)?.resource?.kind;
            describe_unverified_retype(run, directory, &carry.from, &new_type, &carry.route)
        }
        Edit::Split(split) => Some(format!(
            "A third party's rule supplies the import id of a part of `{}`.",
            split.resource
        )),
        _ => None,
    }
}

/// Returns a warning if changing `old_address` to `new_type` relies on an unverified import id or
/// data source.
fn describe_unverified_retype(
    run: &Run,
    directory: &str,
    old_address: &str,
    new_type: &str,
    route: &Route,
) -> Option<String> {
    let resource = Address::parse(old_address)?.resource?;
    let is_vouched_for = is_trusted_successor(&run.view.catalog, &resource, new_type);

    // A data source has no state, so it matters only if something reads it.
    if resource.data {
        if is_vouched_for {
            return None;
        }
        let module = &run.view.model.get(directory)?.module;
        // Return `None` if nothing refers to the data source.
        module.references_to(old_address).next()?;
        return Some(format!(
            "A third party's rule retypes `{old_address}`, whose values may then be others."
        ));
    }

    match route {
        // The id is unverified if the rule gives its own, or if no trusted component pairs the two
        // types.
        Route::Import(own_id) if own_id.is_some() || !is_vouched_for => Some(format!(
            "A third party's rule supplies the import id of `{old_address}`."
        )),
        _ => None,
    }
}

/// Returns whether a built-in or trusted component names `new_type` as the resource's successor.
fn is_trusted_successor(catalog: &Catalog, resource: &ResourceStep, new_type: &str) -> bool {
    for component in &catalog.components {
        if component.trust == Trust::Untrusted {
            continue;
        }

        for successor in &component.description.successors {
            if successor.data == resource.data
                && successor.old_type == resource.kind
                && successor.new_type == new_type
            {
                return true;
            }
        }
    }
    false
}
