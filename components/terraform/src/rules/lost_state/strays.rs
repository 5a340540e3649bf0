//! Finds *stray* blocks: new `moved` and `removed` blocks whose `from` does not exist in the base
//! (the code before the change).
//!
//! A stray block has no effect. If the change also deletes a resource with a similar name, the
//! block's `from` is probably a misspelling of it:
//!
//! ```hcl
//! moved {
//!   from = aws_instance.wbe  # the base declares aws_instance.web
//!   to   = aws_instance.app
//! }
//! ```

use std::collections::HashSet;

use regraft_sdk::Location;
use regraft_sdk::address::AddressPattern;

use super::comparison::Departure;
use super::revision::Revision;
use crate::support::hcl::value_location;

/// A `moved` or `removed` block whose `from` does not exist in the base.
pub(super) struct StrayBlock {
    pub from: AddressPattern,
    /// The destination of a `moved` block, or `None` for a `removed` block.
    pub to: Option<AddressPattern>,
    /// The location of the value of `from`.
    pub location: Location,
}

/// Finds the stray blocks in the head's root directory.
pub(super) fn find_strays(base: &Revision, head: &Revision) -> Vec<StrayBlock> {
    let valid_sources = find_valid_sources(base, head);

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
        !valid_sources.contains(&block.from.keyless()) && !base.may_declare(&block.from)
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

/// Returns the addresses that are valid in `from` even though the base does not declare them: those
/// that the base already moved or removed, and the destinations of other moves.
fn find_valid_sources(base: &Revision, head: &Revision) -> HashSet<String> {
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

/// Returns whether two addresses are in the same module, and have the same type or the same name.
fn resembles(one: &AddressPattern, other: &AddressPattern) -> bool {
    one.keyless_parent() == other.keyless_parent()
        && (one.kind() == other.kind() || one.label() == other.label())
}

/// Returns whether `candidate` has the smallest edit distance to `stray_from` of all departed
/// blocks.
///
/// A stray block can only have been intended for one of them.
fn is_nearest(
    stray_from: &AddressPattern,
    candidate: &AddressPattern,
    all_departed: &[Departure],
) -> bool {
    let stray_from = stray_from.keyless();
    let distance = strsim::levenshtein(&stray_from, &candidate.keyless());
    all_departed
        .iter()
        .all(|other| strsim::levenshtein(&stray_from, &other.end.keyless()) >= distance)
}
