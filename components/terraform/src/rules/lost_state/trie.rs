//! A map from addresses to values, which ignores keys. One walk finds the value of an address and
//! the values of all the calls that hold it.

use std::collections::BTreeMap;

use regraft_sdk::address::AddressPattern;

/// The index of the node for the root module.
const ROOT: usize = 0;

pub(super) struct AddressTrie<T> {
    /// All nodes in one list, since dropping a deeply nested tree would overflow the stack.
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

    /// Returns the value of an address. The address and the calls that hold it get the default
    /// value if they have none yet.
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

    /// Returns the value at each segment of an address, up to the first that has none.
    pub fn along(&self, address: &AddressPattern) -> impl Iterator<Item = &T> {
        let mut current = &self.nodes[ROOT];
        address.segments.iter().map_while(move |segment| {
            current = &self.nodes[*current.children.get(&segment.name)?];
            Some(&current.value)
        })
    }

    pub fn get(&self, address: &AddressPattern) -> Option<&T> {
        self.along(address).nth(address.len().checked_sub(1)?)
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
        trie.along(&address(source)).copied().collect()
    }

    #[test]
    fn a_walk_ignores_keys_and_ends_at_the_first_unknown_segment() {
        let mut trie = AddressTrie::new();
        *trie.entry(&address("module.a module.b t.r")) = 3;
        *trie.entry(&address("module.a")) = 1;

        let keyed = address("module.a module.b t.r").with_all_keys(&Key::Number(0));
        assert!(trie.along(&keyed).eq(&[1, 0, 3]));
        assert_eq!(values_along(&trie, "module.a module.other module.b"), [1]);
        assert_eq!(trie.get(&address("module.a module.b t.r")), Some(&3));
        assert_eq!(trie.get(&address("module.a t.r")), None);
        assert_eq!(trie.get(&AddressPattern::default()), None);
    }
}
