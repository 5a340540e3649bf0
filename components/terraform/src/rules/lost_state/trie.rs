//! A trie that maps addresses to values, with one level per address segment. Instance keys are
//! ignored.
//!
//! `Revision` uses it to look up an address and all of its enclosing module calls in one walk. For
//! example, walking `module.a.aws_vpc.b` visits `module.a` and then the resource.

use std::collections::BTreeMap;

use regraft_sdk::address::AddressPattern;

/// The index of the node for the root module.
const ROOT: usize = 0;

pub(super) struct AddressTrie<T> {
    /// All nodes, stored in a flat list because dropping a deeply nested tree would overflow the
    /// stack.
    nodes: Vec<Node<T>>,
}

#[derive(Default)]
struct Node<T> {
    value: T,
    /// The index of each child, by the name of its segment.
    children: BTreeMap<String, usize>,
}

impl<T: Default> AddressTrie<T> {
    pub fn new() -> Self {
        Self {
            nodes: vec![Node::default()],
        }
    }

    /// Returns a mutable reference to the value of `address`. Inserts default values for the
    /// address and its enclosing module calls if they are missing.
    pub fn entry(&mut self, address: &AddressPattern) -> &mut T {
        let mut current = ROOT;
        for segment in &address.segments {
            current = match self.nodes[current].children.get(&segment.name) {
                Some(&child) => child,
                None => self.add_child(current, &segment.name),
            };
        }
        &mut self.nodes[current].value
    }

    /// Iterates over the value at each segment of `address`, stopping at the first segment that is
    /// not in the trie.
    pub fn values_along_path(&self, address: &AddressPattern) -> impl Iterator<Item = &T> {
        let mut current = &self.nodes[ROOT];
        address.segments.iter().map_while(move |segment| {
            current = &self.nodes[*current.children.get(&segment.name)?];
            Some(&current.value)
        })
    }

    pub fn get(&self, address: &AddressPattern) -> Option<&T> {
        self.values_along_path(address)
            // The walk stops early if a segment is missing, so take the value by position, not the
            // last one. The empty address has no value.
            .nth(address.len().checked_sub(1)?)
    }

    fn add_child(&mut self, parent: usize, name: &str) -> usize {
        let child = self.nodes.len();
        self.nodes.push(Node::default());
        self.nodes[parent].children.insert(name.to_owned(), child);
        child
    }
}

#[cfg(test)]
mod tests {
    use regraft_sdk::address::{Key, Segment};

    use super::*;

    /// Builds an address from its segments, with spaces between them.
    fn address(segments: &str) -> AddressPattern {
        let names = segments.split(' ').map(str::to_owned);
        let segments = names.map(Segment::keyless).collect();
        AddressPattern { segments }
    }

    fn values_along(trie: &AddressTrie<i32>, source: &str) -> Vec<i32> {
        trie.values_along_path(&address(source)).copied().collect()
    }

    #[test]
    fn a_walk_ignores_keys_and_ends_at_the_first_unknown_segment() {
        let mut trie = AddressTrie::new();
        *trie.entry(&address("module.a module.b t.r")) = 3;
        *trie.entry(&address("module.a")) = 1;

        let keyed = address("module.a module.b t.r").with_all_keys(&Key::Number(0));
        assert!(trie.values_along_path(&keyed).eq(&[1, 0, 3]));
        assert_eq!(values_along(&trie, "module.a module.other module.b"), [1]);
        assert_eq!(trie.get(&address("module.a module.b t.r")), Some(&3));
        assert_eq!(trie.get(&address("module.a t.r")), None);
        assert_eq!(trie.get(&AddressPattern::default()), None);
    }
}
