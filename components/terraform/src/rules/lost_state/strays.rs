//! Finds the new `moved` and `removed` blocks whose `from` names nothing in the base.
//!
//! Such a stray block does nothing. If a resource with a similar name has just left the code, the
//! block was probably meant for it.

use std::collections::HashSet;

use regraft_sdk::Location;
use regraft_sdk::address::AddressPattern;

use super::comparison::Departure;
use super::revision::Revision;
use crate::support::hcl::value_location;

pub(super) struct StrayBlock {
    pub from: AddressPattern,
    /// The destination of a `moved` block. It is `None` for a `removed` block.
    pub to: Option<AddressPattern>,
    /// Where the value of `from` is.
    pub location: Location,
}

/// Finds the stray blocks in the head's root directory.
pub(super) fn find_strays(base: &Revision, head: &Revision) -> Vec<StrayBlock> {
    let explained = find_explained_sources(base, head);

    let mut blocks = Vec::new();
    for moved in &head.tree.blocks().moves {
        blocks.push(StrayBlock {
            from: moved.from.clone(),
            to: Some(moved.to.clone()),
            location: moved.from_location.clone(),
        });
    }
    for removal in &head.tree.blocks().removals {
        blocks.push(StrayBlock {
            from: removal.from.clone(),
            to: None,
            location: value_location(&removal.block, "from"),
        });
    }

    blocks.retain(|block| {
        !explained.contains(&block.from.keyless()) && !base.may_declare(&block.from)
    });
    blocks
}

/// Finds a stray block whose `from` may be a misspelling of the departed block's address.
pub(super) fn find_misspelling<'s>(
    strays: &'s [StrayBlock],
    departure: &Departure,
    all_departed: &[Departure],
) -> Option<&'s StrayBlock> {
    let end = &departure.end;
    strays
        .iter()
        .find(|stray| resembles(&stray.from, end) && is_nearest(&stray.from, end, all_departed))
}

/// Returns the addresses that a block may start from though the base does not declare them: those
/// that the base already moved or removed, and those that another move leads to.
fn find_explained_sources(base: &Revision, head: &Revision) -> HashSet<String> {
    let mut names = HashSet::new();
    for moved in &base.tree.blocks().moves {
        names.insert(moved.from.keyless());
    }
    for removal in &base.tree.blocks().removals {
        names.insert(removal.from.keyless());
    }
    for moved in &head.tree.blocks().moves {
        names.insert(moved.to.keyless());
    }
    names
}

/// Returns whether two addresses lie in one module, and share their type or their name.
fn resembles(one: &AddressPattern, other: &AddressPattern) -> bool {
    one.keyless_parent() == other.keyless_parent()
        && (one.kind() == other.kind() || one.label() == other.label())
}

/// Returns whether no departed block is spelt more like `written` than `candidate` is. One stray
/// block can have been meant for only one of them.
fn is_nearest(written: &AddressPattern, candidate: &AddressPattern, all: &[Departure]) -> bool {
    let written = written.keyless();
    let distance = strsim::levenshtein(&written, &candidate.keyless());
    all.iter()
        .all(|other| strsim::levenshtein(&written, &other.end.keyless()) >= distance)
}
