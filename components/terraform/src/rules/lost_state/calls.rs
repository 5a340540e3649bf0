//! Finds the module calls that were renamed, or moved into another module. One `moved` block for
//! such a call carries all that it holds.

use std::collections::HashSet;

use regraft_sdk::address::AddressPattern;
use regraft_sdk::{Finding, Severity};

use super::comparison::{Comparison, Departure, Rename};
use super::matching::{Match, match_calls};
use super::revision::{ManagedBlock, Revision};
use super::{ID, carry, departures};

/// The calls that were renamed. What they hold needs no findings of its own.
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

/// Reports the calls that left the code with their contents unread, and returns the renamed calls.
/// Those are reported later, with [`report_rename`].
pub(super) fn check<'a>(
    comparison: &Comparison<'a>,
    findings: &mut Vec<Finding>,
) -> RenamedCalls<'a> {
    let ChangedCalls { departed, added } = find_changed_calls(comparison);
    let matches = match_calls(comparison, &departed, &added);

    let mut renamed = RenamedCalls::default();
    for (departure, found) in departed.iter().zip(matches) {
        if renamed.holds_in_base(departure.old) {
            continue;
        }
        if let Match::One(new) = found
            && comparison.head.find_removal(&departure.end).is_none()
        {
            renamed.add(Rename::new(departure, new));
            continue;
        }
        // The resources of a module that could be read are reported one by one.
        if !departure.old.is_opaque {
            continue;
        }

        let finding = match found {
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
    renamed
}

/// Reports a renamed call, with the fix that moves it.
pub(super) fn report_rename(comparison: &Comparison, rename: &Rename) -> Finding {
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
    /// Returns whether a block of the base is a renamed call, or lies inside one.
    pub fn holds_in_base(&self, block: &ManagedBlock) -> bool {
        is_within(block, &self.old_names)
    }

    /// Returns whether a block of the head is a renamed call, or lies inside one.
    pub fn holds_in_head(&self, block: &ManagedBlock) -> bool {
        is_within(block, &self.new_names)
    }

    fn add(&mut self, rename: Rename<'a>) {
        self.old_names.insert(&rename.old.name);
        self.new_names.insert(&rename.new.name);
        self.renames.push(rename);
    }
}

fn is_within(block: &ManagedBlock, calls: &HashSet<&str>) -> bool {
    if calls.is_empty() {
        return false;
    }
    let mut prefixes = block.address.keyless_prefixes();
    prefixes.any(|prefix| calls.contains(prefix.as_str()))
}

/// Finds the calls that left the code and those that are new. It leaves out a call whose contents
/// the head already moves, removes or imports, since each resource there is checked on its own.
fn find_changed_calls<'a>(comparison: &Comparison<'a>) -> ChangedCalls<'a> {
    let head = comparison.head;
    let being_emptied = find_calls_being_emptied(head);
    let mut receiving_state = find_calls_being_filled(head);

    let mut departed = Vec::new();
    for old in &comparison.base.calls {
        let chains = head.tree.follow_moves(&old.address);
        for chain in &chains {
            receiving_state.insert(chain.end.keyless());
        }

        let [chain] = &chains[..] else { continue };
        if !head.may_declare(&chain.end) && !being_emptied.contains(&chain.end.keyless()) {
            let end = chain.end.clone();
            departed.push(Departure { old, end });
        }
    }

    let added = head
        .calls
        .iter()
        .filter(|new| !receiving_state.contains(&new.name) && !head.imports(new))
        .collect();
    ChangedCalls { departed, added }
}

/// Returns the calls that hold the `from` of a `moved` or a `removed` block.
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

/// Returns the calls that a `moved` block of the root moves something into from outside.
fn find_calls_being_filled(head: &Revision) -> HashSet<String> {
    let mut calls = HashSet::new();
    for moved in &head.tree.blocks().moves {
        if moved.from.segments.first() != moved.to.segments.first() {
            calls.extend(moved.to.parent().keyless_prefixes());
        }
    }
    calls
}
