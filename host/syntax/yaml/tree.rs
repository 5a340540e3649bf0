//! Resolves the entries of YAML mappings, following aliases and `<<` merge keys.
//!
//! The editor and [`Cursor`](super::Cursor) share this code, so they interpret a document
//! identically. The recursion is bounded, because the parser limits the expanded size and depth of
//! aliases.

use std::collections::HashSet;

use super::{Node, NodeKind};

/// The key that brings the entries of other mappings into this one.
const MERGE_KEY: &str = "<<";

/// The nodes of one document. Methods name a node by its index.
pub(super) struct Tree {
    pub nodes: Vec<Node>,
    /// The indexes of each node's children.
    pub children: Vec<Vec<usize>>,
}

/// A key of a mapping, and the index of its value.
#[derive(Clone, Copy)]
pub(super) struct IndexedEntry<'t> {
    pub key: &'t str,
    pub value: usize,
}

impl Tree {
    pub fn new(nodes: Vec<Node>) -> Self {
        let children = super::children(&nodes);
        Self { nodes, children }
    }

    /// Returns the anchored node if `node` is an alias, and otherwise `node` itself.
    pub fn resolve(&self, node: usize) -> usize {
        match self.nodes[node].kind {
            NodeKind::Alias(anchored) => anchored,
            _ => node,
        }
    }

    /// Returns the effective entries of a mapping.
    ///
    /// The last of several equal keys wins, and `<<` only adds keys that are missing. Here `b` has
    /// the entries `y: 3` and `x: 1`:
    ///
    /// ```yaml
    /// a: &a {x: 1, y: 2}
    /// b: {<<: *a, y: 3}
    /// ```
    pub fn entries(&self, mapping: usize) -> Vec<IndexedEntry<'_>> {
        // Collect the mapping's own entries backwards, so that the last of equal keys is kept.
        let mut seen_keys = HashSet::new();
        let mut entries = Vec::new();
        for entry in self.source_entries(mapping).rev() {
            if entry.key != MERGE_KEY && seen_keys.insert(entry.key) {
                entries.push(entry);
            }
        }
        entries.reverse();

        // In `<<: [*a, *b]`, the earlier mapping wins if both have a key.
        for merge_source in self.merged_mappings(mapping) {
            for entry in self.entries(merge_source) {
                if seen_keys.insert(entry.key) {
                    entries.push(entry);
                }
            }
        }
        entries
    }

    /// Returns the entries that are written in a mapping itself, including `<<` and repeated keys.
    fn source_entries(&self, mapping: usize) -> impl DoubleEndedIterator<Item = IndexedEntry<'_>> {
        self.children[mapping]
            // A mapping's children alternate: key, value, key, value.
            .chunks_exact(2)
            .filter_map(|pair| self.read_entry(pair[0], pair[1]))
    }

    /// Pairs a key's text with its value. Returns `None` if the key is not a scalar.
    fn read_entry(&self, key: usize, value: usize) -> Option<IndexedEntry<'_>> {
        match &self.nodes[self.resolve(key)].kind {
            NodeKind::Scalar(key) => Some(IndexedEntry { key, value }),
            _ => None,
        }
    }

    /// Returns the mappings that `<<: *a` or `<<: [*a, *b]` bring into `mapping`, in order.
    fn merged_mappings(&self, mapping: usize) -> Vec<usize> {
        let mut mappings = Vec::new();
        for entry in self.source_entries(mapping) {
            if entry.key != MERGE_KEY {
                continue;
            }
            let value = self.resolve(entry.value);
            if self.nodes[value].kind == NodeKind::Sequence {
                for &item in &self.children[value] {
                    mappings.push(self.resolve(item));
                }
            } else {
                mappings.push(value);
            }
        }

        mappings.retain(|&node| self.nodes[node].kind == NodeKind::Mapping);
        mappings
    }

    /// Looks up one key as [`Self::entries`] would, but builds that list only if `<<` is used.
    pub fn find_value(&self, mapping: usize, key: &str) -> Option<usize> {
        let mut has_merge_key = false;
        for entry in self.source_entries(mapping).rev() {
            if entry.key == MERGE_KEY {
                has_merge_key = true;
            } else if entry.key == key {
                return Some(entry.value);
            }
        }
        if !has_merge_key {
            return None;
        }

        let entries = self.entries(mapping);
        let inherited_entry = entries.iter().find(|entry| entry.key == key)?;
        Some(inherited_entry.value)
    }
}
