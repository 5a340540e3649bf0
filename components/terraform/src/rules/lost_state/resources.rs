//! Sorts the resources of the two revisions by what the change does to them.

use std::collections::HashSet;

use super::calls::RenamedCalls;
use super::comparison::{Comparison, Departure};
use super::revision::ManagedBlock;

/// The resources that lie in no renamed call.
#[derive(Default)]
pub(super) struct ResourceChanges<'a> {
    /// The blocks of the base that still have a declaration to go to. A call whose code could not
    /// be read counts as one such block.
    pub kept: Vec<&'a ManagedBlock>,
    /// The resources of the base that have none.
    pub departed: Vec<Departure<'a>>,
    /// The resources of the head that get no state from the base.
    pub added: Vec<&'a ManagedBlock>,
}

pub(super) fn classify<'a>(
    comparison: &Comparison<'a>,
    renamed_calls: &RenamedCalls,
) -> ResourceChanges<'a> {
    let Comparison { base, head, .. } = *comparison;

    // A stub fails the plan until the state is rewritten, so it covers its address as a move does.
    let mut stubbed = HashSet::new();
    let mut receiving_state = HashSet::new();
    for stub in &head.inventory.stubs {
        stubbed.insert(stub.from.to_string());
        receiving_state.insert(stub.to.to_string());
    }

    let mut changes = ResourceChanges::default();
    let opaque_calls = base.calls.iter().filter(|call| call.is_opaque);
    for old in base.resources.iter().chain(opaque_calls) {
        if renamed_calls.holds_in_base(old) {
            continue;
        }
        let chains = head.tree.follow_moves(&old.address);
        for chain in &chains {
            receiving_state.insert(chain.end.keyless());
        }

        let dead_end = chains
            .into_iter()
            .find(|chain| !chain.is_remainder && !head.may_declare(&chain.end));
        let Some(chain) = dead_end else {
            changes.kept.push(old);
            continue;
        };
        // A call that left the code was dealt with among the calls.
        if !old.is_opaque && !stubbed.contains(&chain.end.keyless()) {
            let end = chain.end;
            changes.departed.push(Departure { old, end });
        }
    }

    for new in &head.resources {
        if !receiving_state.contains(&new.name) && !renamed_calls.holds_in_head(new) {
            changes.added.push(new);
        }
    }
    changes
}
