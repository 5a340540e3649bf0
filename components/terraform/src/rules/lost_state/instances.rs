//! Finds instances that would be destroyed even though their block is still declared. This is the
//! third step of `lost-state`, which compares the base (before the change) with the head (after
//! it).
//!
//! An instance is lost if its block switches between `count`, `for_each` and neither, or if two
//! instances are moved to the same address.
//!
//! ```hcl
//! count    = 1             # base: aws_instance.web[0]
//! for_each = toset(["a"])  # head: aws_instance.web["a"], so [0] is destroyed
//! ```

use std::collections::{HashMap, HashSet};

use regraft_sdk::address::{AddressPattern, Key, Move, MoveChain};
use regraft_sdk::{Expansion, Finding, Fix, Location, Severity};

use super::ID;
use super::comparison::RevisionComparison;
use super::moves::{self, Relocation};
use super::revision::ManagedBlock;
use crate::support::tree::{KeyMismatch, Resolution};

struct InstanceChecker<'c> {
    comparison: &'c RevisionComparison<'c>,
    /// The names of the blocks that already have a finding. Ensures that a changed module call is
    /// reported once, rather than for each resource in it.
    reported_names: HashSet<String>,
    /// Maps each move destination to the last instance that was moved there.
    arrivals: HashMap<AddressPattern, AddressPattern>,
}

/// Checks each instance of the blocks in `kept`, which are still declared in the head.
pub(super) fn check(
    comparison: &RevisionComparison,
    kept: &[&ManagedBlock],
    findings: &mut Vec<Finding>,
) {
    let RevisionComparison { base, head, .. } = comparison;
    let mut checker = InstanceChecker {
        comparison,
        reported_names: HashSet::new(),
        arrivals: HashMap::new(),
    };

    for old in kept {
        // Skip a block whose address and kinds of keys are unchanged. If a `moved` block has it as
        // its `from` anyway, other rules report that.
        if head.wildcard_address(&old.address) == old.address && head.declares(&old.address) {
            continue;
        }
        for instance in base.tree.instances(&old.address) {
            for chain in head.tree.follow_moves(&instance) {
                if let Some(finding) = checker.check_chain(old, &instance, &chain) {
                    findings.push(finding);
                }
            }
        }
    }
}

impl InstanceChecker<'_> {
    /// Checks one chain of `moved` blocks that applies to an instance of `old`.
    fn check_chain(
        &mut self,
        old: &ManagedBlock,
        instance: &AddressPattern,
        chain: &MoveChain,
    ) -> Option<Finding> {
        // A remainder stands for the instances that no keyed `moved` block matched, and there may
        // be none.
        if chain.is_remainder || self.comparison.head.find_removal(&chain.end).is_some() {
            return None;
        }
        if let Some(finding) = self.check_destination(old, chain) {
            return Some(finding);
        }

        let finding = self.check_collision(instance, chain)?;
        // `insert` returns false if the block already has a finding.
        self.reported_names
            .insert(old.name.clone())
            .then_some(finding)
    }

    /// Reports a chain that ends at an instance that does not exist in the head.
    fn check_destination(&mut self, old: &ManagedBlock, chain: &MoveChain) -> Option<Finding> {
        if self.comparison.destination_may_exist(chain) {
            return None;
        }

        match self.comparison.head.tree.resolve(&chain.end) {
            // Only a specific instance is reported here. With a wildcard key, it may not exist.
            Resolution::Undeclared { .. } if chain.end.is_exact() => {
                if !self.reported_names.insert(old.name.clone()) {
                    return None;
                }
                Some(report_undeclared_instance(
                    old,
                    &chain.end,
                    old.file_start(),
                ))
            }
            // Skip keys that are written literally in a `moved` block. `move-to-nowhere` checks
            // those.
            Resolution::WrongKeyKind(mismatch) if mismatch.index >= chain.written_keys => {
                self.report_wrong_key(old, chain, &mismatch)
            }
            // This includes a key that was dropped from a collection, which is an ordinary
            // deletion.
            _ => None,
        }
    }

    /// Reports a block whose `count` or `for_each` changed, so that its existing instances have the
    /// wrong kind of key.
    fn report_wrong_key(
        &mut self,
        old: &ManagedBlock,
        chain: &MoveChain,
        mismatch: &KeyMismatch,
    ) -> Option<Finding> {
        let changed_block = chain.end.through(mismatch.index);
        if !self.reported_names.insert(changed_block.keyless()) {
            return None;
        }
        let location = mismatch.block.location.clone();
        let expansion = mismatch.block.expansion;

        // When a resource loses its `count`, the engine keeps `[0]` and destroys the others.
        if self.comparison.allows_implied_move(chain, mismatch)
            && matches!(chain.end.key(), Key::Number(_))
            && expansion == Expansion::Single
        {
            return Some(report_undeclared_instance(old, &chain.end, location));
        }

        // Find the changed block's address in the base. Count segments from the end, because its
        // nesting depth may have been different there.
        let segments_inside = chain.end.len() - changed_block.len();
        let base_address = old
            .address
            .prefix(old.address.len().checked_sub(segments_inside)?);
        let head_address = self.comparison.head.wildcard_address(&changed_block);
        let relocation = Relocation {
            old: &base_address,
            end: &head_address.with_key(base_address.key().clone()),
            new: &head_address,
            is_written_alike: false,
        };

        let message = changed_expansion_message(&changed_block, base_address.key(), expansion);
        let fix = moves::build_fix(self.comparison, &relocation);
        Some(
            Finding::new(ID, Severity::Error, location, message, fix).about(base_address.keyless()),
        )
    }

    /// Reports a move to an address that another object already occupies.
    ///
    /// The engine skips such a move. The object remains at its old address, and is therefore
    /// destroyed.
    fn check_collision(&mut self, instance: &AddressPattern, chain: &MoveChain) -> Option<Finding> {
        let last_move = chain.moves.last()?;
        if !self.exists_in_base(instance) || !instance.is_exact() {
            return None;
        }

        let to = &chain.end;
        // The destination is occupied if another instance already moved there, or if it held an
        // object in the base that does not move away.
        let occupant = match self.arrivals.insert(to.clone(), instance.clone()) {
            Some(first_to_arrive) => first_to_arrive,
            None if self.exists_in_base(to) && self.is_unmoved(to) => to.clone(),
            None => return None,
        };
        Some(report_collision(instance, to, &occupant, last_move))
    }

    fn exists_in_base(&self, instance: &AddressPattern) -> bool {
        let resolution = self.comparison.base.tree.resolve(instance);
        matches!(resolution, Resolution::Exists)
    }

    /// Returns whether no `moved` block of the head applies to `instance`.
    fn is_unmoved(&self, instance: &AddressPattern) -> bool {
        let chains = self.comparison.head.tree.follow_moves(instance);
        chains.iter().all(|chain| chain.moves.is_empty())
    }
}

fn report_undeclared_instance(
    old: &ManagedBlock,
    instance: &AddressPattern,
    location: Location,
) -> Finding {
    let message = format!("`{instance}` has no place in the code any more, and will be destroyed");
    let advice = "If the object must stay, add a `moved` block for this instance.";
    let fix = Fix::Manual(advice.to_owned());
    Finding::new(ID, Severity::Warning, location, message, fix).about(&old.name)
}

fn changed_expansion_message(instance: &AddressPattern, old_key: &Key, new: Expansion) -> String {
    // `old_key` shows what the block had in the base: no key for neither, `AnyNumber` for `count`,
    // and otherwise `for_each`.
    let change = match (old_key, new) {
        (Key::None, Expansion::Count) => "gained `count`",
        (Key::None, _) => "gained `for_each`",
        (Key::AnyNumber, Expansion::Single) => "lost its `count`",
        (_, Expansion::Single) => "lost its `for_each`",
        (_, Expansion::ForEach) => "went from `count` to `for_each`",
        (_, Expansion::Count) => "went from `for_each` to `count`",
    };
    let name = instance.keyless();
    format!("`{name}` {change} with nothing to carry its state, so `{instance}` would be destroyed")
}

fn report_collision(
    instance: &AddressPattern,
    to: &AddressPattern,
    occupant: &AddressPattern,
    moved: &Move,
) -> Finding {
    let message = format!(
        "`{instance}` moves to `{to}`, where the object of `{occupant}` already is, so one of the \
         two would be destroyed"
    );
    let advice = "Move it to a free address, or first take the other object out with `removed`.";
    let fix = Fix::Manual(advice.to_owned());
    Finding::new(ID, Severity::Error, moved.location.clone(), message, fix)
        .about(instance.keyless())
}
