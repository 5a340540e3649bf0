//! Values by keyless address. One walk finds those of an address and of all the calls above it.

use std::collections::BTreeMap;

use crate::refactoring::Target;

/// Flat, since dropping a deep tree would overflow the stack. The first node is the root module.
pub struct Trie<T>(Vec<Node<T>>);

#[derive(Default)]
struct Node<T> {
    value: T,
    below: BTreeMap<String, usize>,
}

impl<T: Default> Trie<T> {
    pub fn new() -> Self {
        Self(vec![Node::default()])
    }

    /// The calls above it get the default value if they have none.
    pub fn entry(&mut self, target: &Target) -> &mut T {
        let mut at = 0;
        for step in &target.0 {
            at = self.0[at]
                .below
                .get(&step.name)
                .copied()
                .unwrap_or_else(|| {
                    let new = self.0.len();
                    self.0[at].below.insert(step.name.clone(), new);
                    self.0.push(Node::default());
                    new
                });
        }
        &mut self.0[at].value
    }

    /// The value at each step, until one has none.
    pub fn along(&self, target: &Target) -> impl Iterator<Item = &T> {
        target.0.iter().scan(&self.0[0], |node, step| {
            *node = &self.0[*node.below.get(&step.name)?];
            Some(&node.value)
        })
    }

    pub fn get(&self, target: &Target) -> Option<&T> {
        self.along(target).nth(target.len().checked_sub(1)?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_walk_ignores_keys_and_ends_at_the_first_unknown_step() {
        let at = |source| Target::parse(source).unwrap();
        let mut trie = Trie::new();
        *trie.entry(&at("module.a.module.b.t.r")) = 3;
        *trie.entry(&at("module.a")) = 1;
        let along = |source| trie.along(&at(source)).copied().collect::<Vec<_>>();
        assert_eq!(along("module.a[0].module.b.t.r[\"x\"]"), [1, 0, 3]);
        assert_eq!(along("module.a.module.other.module.b"), [1]);
        assert_eq!(trie.get(&at("module.a.module.b.t.r")), Some(&3));
        assert_eq!(trie.get(&at("module.a.t.r")), None);
        assert_eq!(trie.get(&Target::default()), None);
    }
}
