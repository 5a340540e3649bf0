//! A read-only API for navigating YAML documents, such as CI workflows and manifests.
//!
//! Parse a file with [`Document::parse_all`], then look up values from [`Document::root`] with
//! dotted paths such as `jobs.build.steps`. Aliases and `<<` merge keys are resolved automatically.

use super::tree::Tree;
use super::{NodeKind, ROOT};
use crate::syntax::Span;

/// One document of a YAML file.
pub struct Document<'t> {
    /// The path of the file, for reporting locations.
    pub path: &'t str,
    /// All the text that was parsed. Spans count from its start.
    pub text: &'t str,
    tree: Tree,
}

/// Points at a scalar, a sequence or a mapping in a document.
#[derive(Clone, Copy)]
pub struct Cursor<'d> {
    pub document: &'d Document<'d>,
    /// The index of the node. Aliases are already resolved to their anchored node.
    index: usize,
}

/// An entry of a mapping whose key is a scalar.
#[derive(Clone, Copy)]
pub struct MappingEntry<'d> {
    pub key: &'d str,
    pub value: Cursor<'d>,
}

/// A mapping entry as it appears in the source. The key may be a collection, `<<` or a duplicate.
pub struct SourceEntry<'d> {
    pub key: Cursor<'d>,
    pub value: Cursor<'d>,
}

impl<'t> Document<'t> {
    /// Parses the documents of a text, skipping the empty ones.
    pub fn parse_all(path: &'t str, text: &'t str) -> Result<Vec<Self>, String> {
        let mut documents = Vec::new();
        for nodes in super::parse(text)? {
            if !nodes.is_empty() {
                let tree = Tree::new(nodes);
                documents.push(Self { path, text, tree });
            }
        }
        Ok(documents)
    }

    pub fn root(&self) -> Cursor<'_> {
        self.cursor(ROOT)
    }

    /// Lists each mapping once, at any depth, in the order of the text.
    pub fn mappings(&self) -> Vec<Cursor<'_>> {
        let mut mappings = Vec::new();
        for (index, node) in self.tree.nodes.iter().enumerate() {
            if node.kind == NodeKind::Mapping {
                mappings.push(self.cursor(index));
            }
        }
        mappings
    }

    fn cursor(&self, index: usize) -> Cursor<'_> {
        Cursor {
            document: self,
            index: self.tree.resolve(index),
        }
    }
}

impl<'d> Cursor<'d> {
    /// Returns the text of a scalar.
    pub fn text(self) -> Option<&'d str> {
        match self.kind() {
            NodeKind::Scalar(text) => Some(text),
            _ => None,
        }
    }

    /// Returns where the node is written, with any quotes.
    pub fn span(self) -> Span {
        self.document.tree.nodes[self.index].span
    }

    /// Returns the items of a sequence, or an empty list for any other node.
    pub fn items(self) -> Vec<Self> {
        match self.kind() {
            NodeKind::Sequence => self.children(),
            _ => Vec::new(),
        }
    }

    /// Lists the items of a sequence, or else the node itself.
    pub fn items_or_self(self) -> Vec<Self> {
        match self.kind() {
            NodeKind::Sequence => self.children(),
            _ => vec![self],
        }
    }

    /// Returns a mapping's entries with `<<` and duplicate keys resolved, or an empty list for any
    /// other node.
    pub fn entries(self) -> Vec<MappingEntry<'d>> {
        if *self.kind() != NodeKind::Mapping {
            return Vec::new();
        }

        let mut entries = Vec::new();
        for entry in self.document.tree.entries(self.index) {
            entries.push(MappingEntry {
                key: entry.key,
                value: self.document.cursor(entry.value),
            });
        }
        entries
    }

    /// Returns a mapping's entries as they appear in the source, or an empty list for any other
    /// node.
    pub fn source_entries(self) -> Vec<SourceEntry<'d>> {
        if *self.kind() != NodeKind::Mapping {
            return Vec::new();
        }

        let mut entries = Vec::new();
        // A mapping's children alternate: key, value, key, value.
        for pair in self.children().chunks_exact(2) {
            entries.push(SourceEntry {
                key: pair[0],
                value: pair[1],
            });
        }
        entries
    }

    /// Lists the values of [`Self::entries`].
    pub fn values(self) -> Vec<Self> {
        self.entries().iter().map(|entry| entry.value).collect()
    }

    /// Lists this node and all below it, keys included. Parents come before their children.
    pub fn descendants(self) -> Vec<Self> {
        let mut nodes = Vec::new();
        let mut pending = vec![self];
        while let Some(node) = pending.pop() {
            nodes.push(node);
            // Push in reverse, so that the first child is popped first.
            pending.extend(node.children().into_iter().rev());
        }
        nodes
    }

    /// Finds the value at a dotted path of keys.
    pub fn get(self, path: &str) -> Option<Self> {
        let document = self.document;

        let mut node = self;
        for key in path.split('.') {
            if *node.kind() != NodeKind::Mapping {
                return None;
            }
            node = document.cursor(document.tree.find_value(node.index, key)?);
        }
        Some(node)
    }

    /// Returns the text of the scalar at a dotted path.
    pub fn text_at(self, path: &str) -> Option<&'d str> {
        self.get(path)?.text()
    }

    /// Lists the items of the sequence at a dotted path.
    pub fn items_at(self, path: &str) -> Vec<Self> {
        self.get(path).map(Self::items).unwrap_or_default()
    }

    /// Lists the values of the mapping at a dotted path.
    pub fn values_at(self, path: &str) -> Vec<Self> {
        self.get(path).map(Self::values).unwrap_or_default()
    }

    fn kind(self) -> &'d NodeKind {
        &self.document.tree.nodes[self.index].kind
    }

    /// Lists the items of a sequence, or the keys and values of a mapping in turn.
    fn children(self) -> Vec<Self> {
        self.document.tree.children[self.index]
            .iter()
            .map(|&index| self.document.cursor(index))
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_are_found_through_aliases_and_merges() {
        let text = "base: &base {a: 1, b: 2}\nown: {<<: *base, b: 3, c: *base}\n";
        let documents = Document::parse_all("a.yaml", text).unwrap();
        let mapping = documents[0].root().get("own").unwrap();

        assert_eq!(mapping.text_at("a"), Some("1"));
        assert_eq!(mapping.text_at("b"), Some("3"));
        assert_eq!(mapping.text_at("c.b"), Some("2"));

        let keys: Vec<&str> = mapping.entries().iter().map(|entry| entry.key).collect();
        assert_eq!(keys, ["b", "c", "a"]);
    }
}
