//! Finds the instances that are lost though their block stays in the code: the block changes
//! between `count`, `for_each` and neither, or two instances meet at one address.

use std::collections::{HashMap, HashSet};

use regraft_sdk::address::{AddressPattern, Key, Move, MoveChain};
use regraft_sdk::{Expansion, Finding, Fix, Location, Severity};

use super::ID;
use super::comparison::Comparison;
use super::moves::{self, Relocation};
use super::revision::ManagedBlock;
use crate::support::tree::{KeyMismatch, Resolution};

struct InstanceChecker<'c> {
    comparison: &'c Comparison<'c>,
    /// The blocks that have a finding. A call that changed is reported once, and not for each
    /// resource in it.
    reported: HashSet<String>,
    /// For each address that a move leads to, the last instance that arrived there.
    arrivals: HashMap<AddressPattern, AddressPattern>,
}

/// Checks each instance of the blocks in `kept`, which still have a declaration to go to.
pub(super) fn check(comparison: &Comparison, kept: &[&ManagedBlock], findings: &mut Vec<Finding>) {
    let Comparison { base, head, .. } = comparison;
    let mut checker = InstanceChecker {
        comparison,
        reported: HashSet::new(),
        arrivals: HashMap::new(),
    };

    for old in kept {
        // A block that keeps its address and its kinds of keys loses nothing by this change. If a
        // `moved` block starts from it all the same, other rules report that.
        if head.every_instance(&old.address) == old.address && head.declares(&old.address) {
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
    /// Checks one way that the head's `moved` blocks take an instance of `old`.
    fn check_chain(
        &mut self,
        old: &ManagedBlock,
        instance: &AddressPattern,
        chain: &MoveChain,
    ) -> Option<Finding> {
        if chain.is_remainder || self.comparison.head.find_removal(&chain.end).is_some() {
            return None;
        }
        if let Some(finding) = self.check_has_place(old, chain) {
            return Some(finding);
        }

        let finding = self.check_collision(instance, chain)?;
        self.reported.insert(old.name.clone()).then_some(finding)
    }

    /// Reports a chain that ends where the head has no instance.
    fn check_has_place(&mut self, old: &ManagedBlock, chain: &MoveChain) -> Option<Finding> {
        if self.comparison.has_place(chain) {
            return None;
        }

        match self.comparison.head.tree.resolve(&chain.end) {
            Resolution::Undeclared { .. } if chain.end.is_exact() => {
                if !self.reported.insert(old.name.clone()) {
                    return None;
                }
                Some(left_behind(old, &chain.end, old.file_start()))
            }
            // A key that a `moved` block spells out is checked with that block.
            Resolution::WrongKeyKind(mismatch) if mismatch.index >= chain.written_keys => {
                self.report_wrong_key(old, chain, &mismatch)
            }
            _ => None,
        }
    }

    /// Reports a block whose expansion no longer takes the keys that its instances have.
    fn report_wrong_key(
        &mut self,
        old: &ManagedBlock,
        chain: &MoveChain,
        mismatch: &KeyMismatch,
    ) -> Option<Finding> {
        let changed = chain.end.through(mismatch.index);
        if !self.reported.insert(changed.keyless()) {
            return None;
        }
        let location = mismatch.block.location.clone();
        let expansion = mismatch.block.expansion;

        // When a resource loses its `count`, the engine keeps `[0]` and destroys the others.
        if self.comparison.allows_implied_move(chain, mismatch)
            && matches!(chain.end.key(), Key::Number(_))
            && expansion == Expansion::Single
        {
            return Some(left_behind(old, &chain.end, location));
        }

        // The changed block may have been at another depth in the base, so count from the end.
        let segments_inside = chain.end.len() - changed.len();
        let in_base = old
            .address
            .prefix(old.address.len().checked_sub(segments_inside)?);
        let in_head = self.comparison.head.every_instance(&changed);
        let relocation = Relocation {
            old: &in_base,
            end: &in_head.with_key(in_base.key().clone()),
            new: &in_head,
            is_written_alike: false,
        };

        let message = changed_expansion_message(&changed, in_base.key(), expansion);
        let fix = moves::build_fix(self.comparison, &relocation);
        Some(Finding::new(ID, Severity::Error, location, message, fix).about(in_base.keyless()))
    }

    /// Reports a move to an address that another object has. The engine does not move an object
    /// onto another. It leaves it where it is, and so destroys it.
    fn check_collision(&mut self, instance: &AddressPattern, chain: &MoveChain) -> Option<Finding> {
        let last_move = chain.moves.last()?;
        if !self.exists_in_base(instance) || !instance.is_exact() {
            return None;
        }

        let to = &chain.end;
        let occupant = match self.arrivals.insert(to.clone(), instance.clone()) {
            Some(first_to_arrive) => first_to_arrive,
            None if self.exists_in_base(to) && self.stays_in_place(to) => to.clone(),
            None => return None,
        };
        Some(collision(instance, to, &occupant, last_move))
    }

    fn exists_in_base(&self, instance: &AddressPattern) -> bool {
        let resolution = self.comparison.base.tree.resolve(instance);
        matches!(resolution, Resolution::Exists)
    }

    fn stays_in_place(&self, instance: &AddressPattern) -> bool {
        let chains = self.comparison.head.tree.follow_moves(instance);
        chains.iter().all(|chain| chain.moves.is_empty())
    }
}

fn left_behind(old: &ManagedBlock, instance: &AddressPattern, location: Location) -> Finding {
    let message = format!("`{instance}` has no place in the code any more, and will be destroyed");
    let advice = "If the object must stay, add a `moved` block for this instance.";
    let fix = Fix::Manual(advice.to_owned());
    Finding::new(ID, Severity::Warning, location, message, fix).about(&old.name)
}

fn changed_expansion_message(instance: &AddressPattern, old_key: &Key, new: Expansion) -> String {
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

fn collision(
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
