//! Finds the final address of a resource or module call after all `moved` blocks are applied.
//!
//! An *inventory* is the host's list of everything declared in a root module and its children.
//! Instance keys are ignored here; rules that need them call [`follow_moves`] directly.

use std::collections::HashSet;
use std::rc::Rc;

use super::{AddressPattern, Key, Move, MoveChain, MoveIndex, follow_moves};
use crate::{Address, Inventory};

/// An index of an inventory's `moved` blocks, for looking up many addresses.
pub struct Destinations<'i> {
    inventory: &'i Inventory,
    /// The moves of all modules. One index is enough, because an inventory's addresses are all
    /// relative to the root module.
    index: Rc<MoveIndex>,
}

impl<'i> Destinations<'i> {
    pub fn new(inventory: &'i Inventory) -> Self {
        let mut seen = HashSet::new();
        let mut moves = Vec::new();
        for block in &inventory.moves {
            let from = AddressPattern::from_address(&block.from);
            let to = AddressPattern::from_address(&block.to);
            // Without their keys, a move from `a.b[0]` to `a.b[1]` goes nowhere, and the moves of
            // several instances between two resources are the same move.
            if from == to || !seen.insert((from.clone(), to.clone())) {
                continue;
            }

            // Put wildcard keys on the destination, so that a later move counts as applying to only
            // some instances. Every move from that address is then followed, not just the first.
            moves.push(Rc::new(Move {
                from,
                to: to.with_all_keys(&Key::Any),
                location: block.location.clone(),
                from_location: block.location.clone(),
                to_location: block.location.clone(),
            }));
        }

        let index = Rc::new(MoveIndex::new(&moves));
        Self { inventory, index }
    }

    /// Returns the final addresses of `address`, without instance keys.
    ///
    /// There can be several if instances are moved individually. A cycle of moves yields none.
    pub fn find(&self, address: &Address) -> Vec<Address> {
        let start = AddressPattern::from_address(address).with_all_keys(&Key::Any);

        let mut ends = Vec::new();
        for chain in follow_moves(&start, |_| vec![Rc::clone(&self.index)]) {
            let end = chain.end.to_address();
            // An address that objects move away from is final only if a resource is still declared
            // there.
            let moves_on = chain.is_remainder || is_cycle(&chain, &end);
            let is_final = !moves_on || self.inventory.resource(&end).is_some();
            if is_final && !ends.contains(&end) {
                ends.push(end);
            }
        }
        ends
    }
}

/// Returns whether a move already in `chain` applies to its `end` again, forming a cycle.
fn is_cycle(chain: &MoveChain, end: &Address) -> bool {
    chain
        .moves
        .iter()
        .any(|moved| moved.from.to_address().covers(end))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::address::Segment;
    use crate::{Location, MovedBlock};

    /// Builds an address from its segments, with spaces between them.
    fn address(segments: &str) -> Address {
        let names = segments.split(' ').map(str::to_owned);
        let segments = names.map(Segment::keyless).collect();
        AddressPattern { segments }.to_address()
    }

    fn destinations(moves: &[(&str, &str)], start: &str) -> Vec<String> {
        let mut inventory = Inventory {
            resources: Vec::new(),
            calls: Vec::new(),
            moves: Vec::new(),
            removals: Vec::new(),
            imports: Vec::new(),
            stubs: Vec::new(),
        };
        for (from, to) in moves {
            inventory.moves.push(MovedBlock {
                from: address(from),
                to: address(to),
                location: Location::new("main.tf", 0..0),
            });
        }

        let ends = inventory.destinations(&address(start));
        ends.iter().map(Address::to_string).collect()
    }

    #[test]
    fn a_moved_module_takes_what_it_holds() {
        let moves = [("module.a", "module.b module.c")];
        assert_eq!(
            destinations(&moves, "module.a module.inner t.x"),
            ["module.b.module.c.module.inner.t.x"]
        );
        assert_eq!(destinations(&moves, "module.ab t.x"), ["module.ab.t.x"]);
    }

    #[test]
    fn each_branch_is_followed_to_its_end() {
        let moves = [
            ("t.a", "t.b"),
            ("t.a", "t.c"),
            ("t.b", "t.d"),
            ("t.c", "t.c"),
        ];
        assert_eq!(destinations(&moves, "t.a"), ["t.d", "t.c"]);
    }

    #[test]
    fn a_cycle_leads_nowhere() {
        assert!(destinations(&[("t.a", "t.b"), ("t.b", "t.a")], "t.a").is_empty());
    }
}
