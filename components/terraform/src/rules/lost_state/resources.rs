//! Classifies resources as kept, departed or added, by comparing the base (the code before the
//! change) with the head (the code after it).
//!
//! This is the second step of `lost-state`. Existing `moved` blocks are applied first, so a
//! resource that is already moved correctly counts as kept.

use std::collections::HashSet;

use super::calls::RenamedCalls;
use super::comparison::{Departure, RevisionComparison};
use super::revision::ManagedBlock;

/// The classified resources, excluding those inside a renamed module call.
#[derive(Default)]
pub(super) struct ResourceChanges<'a> {
    /// The blocks of the base that are still declared in the head, possibly at a moved address. A
    /// module call whose code could not be read counts as one block.
    pub kept: Vec<&'a ManagedBlock>,
    /// The resources of the base that are no longer declared in the head.
    pub departed: Vec<Departure<'a>>,
    /// The resources of the head that get no state from the base.
    pub added: Vec<&'a ManagedBlock>,
}

/// Classifies every resource that is not inside one of `renamed_calls`.
pub(super) fn classify<'a>(
    comparison: &RevisionComparison<'a>,
    renamed_calls: &RenamedCalls,
) -> ResourceChanges<'a> {
    let RevisionComparison { base, head, .. } = *comparison;

    // Treat stubs like moves. A stub is a block that fails the plan until the state is rewritten,
    // so its object cannot be destroyed by accident.
    let mut stubbed_names = HashSet::new();
    let mut destination_names = HashSet::new();
    for stub in &head.inventory.stubs {
        stubbed_names.insert(stub.from.to_string());
        destination_names.insert(stub.to.to_string());
    }

    let mut changes = ResourceChanges::default();
    let opaque_calls = base.calls.iter().filter(|call| call.is_opaque);
    for old in base.resources.iter().chain(opaque_calls) {
        if renamed_calls.contains_base_block(old) {
            continue;
        }
        let chains = head.tree.follow_moves(&old.address);
        for chain in &chains {
            destination_names.insert(chain.end.keyless());
        }

        // Look for a chain of moves that ends at an address that the head does not declare.
        let dead_end = chains
            .into_iter()
            .find(|chain| !chain.is_remainder && !head.may_declare(&chain.end));
        let Some(chain) = dead_end else {
            changes.kept.push(old);
            continue;
        };
        // Skip deleted module calls, which `calls` has already handled.
        if !old.is_opaque && !stubbed_names.contains(&chain.end.keyless()) {
            let end = chain.end;
            changes.departed.push(Departure { old, end });
        }
    }

    for new in &head.resources {
        if !destination_names.contains(&new.name) && !renamed_calls.contains_head_block(new) {
            changes.added.push(new);
        }
    }
    changes
}
