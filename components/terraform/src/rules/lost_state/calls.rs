//! Finds the module calls that were renamed, or moved into another module, between the base (the
//! code before the change) and the head (the code after it).
//!
//! This is the first step of `lost-state`. One `moved` block migrates everything in such a module,
//! so its resources are not reported individually:
//!
//! ```hcl
//! moved {
//!   from = module.network
//!   to   = module.vpc
//! }
//! ```

use std::collections::HashSet;

use regraft_sdk::address::AddressPattern;
use regraft_sdk::{Finding, Severity};

use super::comparison::{Departure, Rename, RevisionComparison};
use super::matching::{Match, match_calls};
use super::revision::{ManagedBlock, Revision};
use super::{ID, carry, departures};

/// The renamed module calls, indexed so that later steps can skip the blocks inside them.
#[derive(Default)]
pub(super) struct RenamedCalls<'a> {
    pub renames: Vec<Rename<'a>>,
    old_names: HashSet<&'a str>,
    new_names: HashSet<&'a str>,
}

/// The calls that only one of the two revisions has.
struct ChangedCalls<'a> {
    departed: Vec<Departure<'a>>,
    added: Vec<&'a ManagedBlock>,
}

/// Reports the deleted module calls whose code could not be read, and returns the renamed calls.
///
/// The caller reports the renamed calls later, with [`report_rename`].
pub(super) fn check<'a>(
    comparison: &RevisionComparison<'a>,
    findings: &mut Vec<Finding>,
) -> RenamedCalls<'a> {
    let ChangedCalls { departed, added } = find_changed_calls(comparison);
    let matches = match_calls(comparison, &departed, &added);

    let mut renamed_calls = RenamedCalls::default();
    for (departure, call_match) in departed.iter().zip(matches) {
        // Outer calls come first. A call inside a renamed one moves along with it.
        if renamed_calls.contains_base_block(departure.old) {
            continue;
        }
        if let Match::One(new) = call_match
            // A `removed` block shows that the old call was dropped on purpose, not renamed.
            && comparison.head.find_removal(&departure.end).is_none()
        {
            renamed_calls.add(Rename::new(departure, new));
            continue;
        }
        // Skip a module whose code could be read. Its resources are reported individually.
        if !departure.old.is_opaque {
            continue;
        }

        let finding = match call_match {
            Match::Several(candidates) => {
                departures::report_ambiguous(comparison, departure, &candidates)
            }
            Match::One(_) | Match::None => {
                departures::report_deletion(comparison, departure, &departed)
            }
        };
        if let Some(finding) = finding {
            findings.push(finding.about(&departure.old.name));
        }
    }
    renamed_calls
}

/// Reports a renamed call, with the fix that moves it.
pub(super) fn report_rename(comparison: &RevisionComparison, rename: &Rename) -> Finding {
    let Rename { old, end, new } = rename;
    let message = format!(
        "`{end}` became `{}` with nothing to carry its state, so all that it holds would be \
         destroyed",
        new.name
    );
    let fix = carry::build_fix(comparison, rename);
    Finding::new(ID, Severity::Error, new.location.clone(), message, fix).about(&old.name)
}

impl<'a> RenamedCalls<'a> {
    /// Returns whether a block of the base is a renamed call, or is inside one.
    pub fn contains_base_block(&self, block: &ManagedBlock) -> bool {
        is_inside_any_call(block, &self.old_names)
    }

    /// Returns whether a block of the head is a renamed call, or is inside one.
    pub fn contains_head_block(&self, block: &ManagedBlock) -> bool {
        is_inside_any_call(block, &self.new_names)
    }

    fn add(&mut self, rename: Rename<'a>) {
        self.old_names.insert(&rename.old.name);
        self.new_names.insert(&rename.new.name);
        self.renames.push(rename);
    }
}

fn is_inside_any_call(block: &ManagedBlock, calls: &HashSet<&str>) -> bool {
    if calls.is_empty() {
        return false;
    }
    block
        .address
        .keyless_prefixes()
        .any(|prefix| calls.contains(prefix.as_str()))
}

/// Finds the module calls that were deleted and those that were added.
///
/// Omits a call if the head already moves, removes or imports something inside it, since each of
/// its resources is then checked individually.
fn find_changed_calls<'a>(comparison: &RevisionComparison<'a>) -> ChangedCalls<'a> {
    let head = comparison.head;
    let emptied_calls = find_calls_being_emptied(head);
    let mut destination_names = find_calls_being_filled(head);

    let mut departed = Vec::new();
    for old in &comparison.base.calls {
        let chains = head.tree.follow_moves(&old.address);
        for chain in &chains {
            destination_names.insert(chain.end.keyless());
        }

        // Several chains mean that the call's instances move to different addresses.
        let [chain] = &chains[..] else { continue };
        if !head.may_declare(&chain.end) && !emptied_calls.contains(&chain.end.keyless()) {
            let end = chain.end.clone();
            departed.push(Departure { old, end });
        }
    }

    let added = head
        .calls
        .iter()
        .filter(|new| !destination_names.contains(&new.name) && !head.is_import_target(new))
        .collect();
    ChangedCalls { departed, added }
}

/// Returns the module calls that contain the `from` of a `moved` or `removed` block.
fn find_calls_being_emptied(head: &Revision) -> HashSet<String> {
    let moved = head.inventory.moves.iter().map(|block| &block.from);
    let removed = head.inventory.removals.iter().map(|block| &block.from);

    let mut calls = HashSet::new();
    for from in moved.chain(removed) {
        let module = AddressPattern::from_address(from).parent();
        calls.extend(module.keyless_prefixes());
    }
    calls
}

/// Returns the module calls that a `moved` block in the root module moves an object into.
fn find_calls_being_filled(head: &Revision) -> HashSet<String> {
    let mut calls = HashSet::new();
    for moved in &head.tree.blocks().moves {
        // Skip a move that stays inside one call, such as `module.a.t.x` to `module.a.t.y`.
        if moved.from.segments.first() != moved.to.segments.first() {
            calls.extend(moved.to.parent().keyless_prefixes());
        }
    }
    calls
}
