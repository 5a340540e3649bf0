//! A tree for navigating YAML by key, and for building edits to it.
//!
//! The host parses the text and applies the edits. Lookups never fail:
//! `document.get("spec.forProvider.region")` returns a [`Yaml`] even if a key is missing, and that
//! value can still be used to set the key.

use std::collections::BTreeSet;
use std::rc::Rc;

use crate::bindings::regraft::rule::host::parse_yaml;
use crate::{Span, YamlChange, YamlEdit, YamlKind, YamlNode, YamlStep};

/// A position in a document, which may have no node. Aliases and `<<` merge keys are followed.
#[derive(Clone)]
pub struct Yaml {
    document: Rc<Document>,
    written: Option<NodeIndexes>,
    /// The path that identifies this position in an edit.
    pub path: Vec<YamlStep>,
}

/// The indexes of a node and of its key, before any alias is resolved.
#[derive(Clone, Copy)]
struct NodeIndexes {
    node: usize,
    key: Option<usize>,
}

struct Document {
    nodes: Vec<YamlNode>,
    children: Vec<Vec<usize>>,
}

/// One key of a mapping, with its value.
struct MappingEntry<'d> {
    name: &'d str,
    written: NodeIndexes,
}

impl Yaml {
    /// Parses `text` and returns the root of each document, or the reason why it is not plain YAML.
    pub fn parse(text: &str) -> Result<Vec<Self>, String> {
        let mut roots = Vec::new();
        for nodes in parse_yaml(text)? {
            if !nodes.is_empty() {
                roots.push(Self {
                    document: Rc::new(Document::new(nodes)),
                    // The host lists a document's root node first.
                    written: Some(NodeIndexes { node: 0, key: None }),
                    path: Vec::new(),
                });
            }
        }
        Ok(roots)
    }

    /// Formats text as a double-quoted scalar. The result is also a valid JSON string.
    pub fn quote(text: &str) -> String {
        let mut quoted = String::from('"');
        for character in text.chars() {
            match character {
                '"' | '\\' => quoted.extend(['\\', character]),
                _ if character.is_control() => {
                    quoted += &format!("\\u{:04x}", u32::from(character))
                }
                _ => quoted.push(character),
            }
        }
        quoted + "\""
    }

    /// Returns the same node under another path: that of a copy, for example.
    pub fn at(&self, path: &[YamlStep]) -> Self {
        Self {
            path: path.to_vec(),
            ..self.clone()
        }
    }

    /// Returns whether a node is present at this position, even if it is null.
    pub fn is_written(&self) -> bool {
        self.written.is_some()
    }

    /// Returns whether a node is present at this position and is not null.
    pub fn exists(&self) -> bool {
        match self.kind() {
            // In YAML, an unquoted `~` or `null`, or nothing after the colon, is null.
            Some(YamlKind::Scalar(text)) if self.is_bare() => {
                !["", "~", "null"].contains(&text.as_str())
            }
            kind => kind.is_some(),
        }
    }

    /// Returns whether the node has neither quotes nor brackets.
    pub fn is_bare(&self) -> bool {
        self.index()
            .is_some_and(|index| self.document.nodes[index].bare)
    }

    pub fn is_mapping(&self) -> bool {
        self.kind() == Some(&YamlKind::Mapping)
    }

    pub fn is_sequence(&self) -> bool {
        self.kind() == Some(&YamlKind::Sequence)
    }

    /// Returns a scalar's text, or an empty string for null and for any other node.
    pub fn text(&self) -> &str {
        match self.kind() {
            Some(YamlKind::Scalar(text)) if self.exists() => text,
            _ => "",
        }
    }

    pub fn span(&self) -> Option<Span> {
        Some(self.document.nodes[self.written?.node].span)
    }

    /// Returns the span of its key, if it is a mapping's value.
    pub fn key_span(&self) -> Option<Span> {
        Some(self.document.nodes[self.written?.key?].span)
    }

    /// Returns the last key of its path.
    pub fn name(&self) -> &str {
        match self.path.last() {
            Some(YamlStep::Key(key)) => key,
            _ => "",
        }
    }

    pub fn key(&self, key: &str) -> Self {
        let entry = self.entries().into_iter().find(|entry| entry.name == key);
        self.step(
            YamlStep::Key(key.to_owned()),
            entry.map(|entry| entry.written),
        )
    }

    /// Returns the place at a dotted path of keys.
    pub fn get(&self, keys: &str) -> Self {
        match keys.split_once('.') {
            Some((first, rest)) => self.key(first).get(rest),
            None => self.key(keys),
        }
    }

    pub fn item(&self, position: usize) -> Self {
        let mut written = None;
        if let Some(sequence) = self.index()
            && self.is_sequence()
            && let Some(&node) = self.document.children[sequence].get(position)
        {
            written = Some(NodeIndexes { node, key: None });
        }
        self.step(YamlStep::Index(position as u32), written)
    }

    pub fn items(&self) -> Vec<Self> {
        (0..)
            .map(|position| self.item(position))
            .take_while(Self::is_written)
            .collect()
    }

    /// Lists a mapping's values. [`name`](Self::name) gives the key of each.
    pub fn values(&self) -> Vec<Self> {
        let mut values = Vec::new();
        for MappingEntry { name, written } in self.entries() {
            values.push(self.step(YamlStep::Key(name.to_owned()), Some(written)));
        }
        values
    }

    /// Returns this node and all its descendants, parents first.
    pub fn descendants(&self) -> Vec<Self> {
        let mut nodes = Vec::new();
        let mut stack = vec![self.clone()];
        while let Some(node) = stack.pop() {
            stack.extend(node.values().into_iter().chain(node.items()).rev());
            nodes.push(node);
        }
        nodes
    }

    /// Serializes the node on one line in flow style, such as `{"size": 1}`, for comparisons or
    /// edits.
    pub fn data(&self) -> String {
        if self.is_mapping() {
            let mut entries = Vec::new();
            for value in self.values() {
                entries.push(format!("{}: {}", Self::quote(value.name()), value.data()));
            }
            return format!("{{{}}}", entries.join(", "));
        }
        if self.is_sequence() {
            let items: Vec<String> = self.items().iter().map(Self::data).collect();
            return format!("[{}]", items.join(", "));
        }

        if !self.exists() {
            return "null".to_owned();
        }
        // Keep a bare word unquoted, since quotes would turn a number or a boolean into a string.
        if self.is_bare() && self.text().chars().all(is_word_character) {
            return self.text().to_owned();
        }
        Self::quote(self.text())
    }

    /// Returns an edit that sets this position to `value`. As in `append` and `prepend`, `value` is
    /// YAML source.
    pub fn set(&self, value: impl Into<String>) -> YamlEdit {
        self.edit(YamlChange::Set(value.into()))
    }

    pub fn set_text(&self, text: &str) -> YamlEdit {
        self.set(Self::quote(text))
    }

    pub fn append(&self, value: impl Into<String>) -> YamlEdit {
        self.edit(YamlChange::Append(value.into()))
    }

    pub fn prepend(&self, value: impl Into<String>) -> YamlEdit {
        self.edit(YamlChange::Prepend(value.into()))
    }

    pub fn remove(&self) -> YamlEdit {
        self.edit(YamlChange::Remove)
    }

    pub fn move_to(&self, target: &Self) -> YamlEdit {
        self.edit(YamlChange::MoveTo(target.path.clone()))
    }

    /// Returns an edit that replaces this sequence with its only item.
    pub fn unwrap_item(&self) -> YamlEdit {
        self.edit(YamlChange::Unwrap)
    }

    fn edit(&self, change: YamlChange) -> YamlEdit {
        let path = self.path.clone();
        YamlEdit { path, change }
    }

    /// Returns the index of the node, after resolving an alias.
    fn index(&self) -> Option<usize> {
        Some(self.document.follow_alias(self.written?.node))
    }

    fn kind(&self) -> Option<&YamlKind> {
        Some(&self.document.nodes[self.index()?].kind)
    }

    fn entries(&self) -> Vec<MappingEntry<'_>> {
        match self.index() {
            Some(index) => self.document.entries(index),
            None => Vec::new(),
        }
    }

    fn step(&self, step: YamlStep, written: Option<NodeIndexes>) -> Self {
        Self {
            document: self.document.clone(),
            written,
            path: [&self.path[..], &[step]].concat(),
        }
    }
}

impl Document {
    fn new(nodes: Vec<YamlNode>) -> Self {
        let mut children = vec![Vec::new(); nodes.len()];
        for (index, node) in nodes.iter().enumerate() {
            if let Some(parent) = node.parent {
                children[parent as usize].push(index);
            }
        }
        Self { nodes, children }
    }

    fn follow_alias(&self, index: usize) -> usize {
        match self.nodes[index].kind {
            YamlKind::Alias(anchored) => anchored as usize,
            _ => index,
        }
    }

    /// Returns the entries of a mapping. The last of two equal keys wins, and `<<` adds missing
    /// keys.
    fn entries(&self, mapping: usize) -> Vec<MappingEntry<'_>> {
        if self.nodes[mapping].kind != YamlKind::Mapping {
            return Vec::new();
        }

        let mut entries = Vec::new();
        let mut merged = Vec::new();
        let mut seen = BTreeSet::new();
        // A mapping's children alternate between keys and values. Go backwards, so that the last of
        // two equal keys is seen first.
        for &[key, node] in self.children[mapping].as_chunks().0.iter().rev() {
            match &self.nodes[self.follow_alias(key)].kind {
                YamlKind::Scalar(name) if name == "<<" => merged.push(self.follow_alias(node)),
                YamlKind::Scalar(name) if seen.insert(name.as_str()) => {
                    let written = NodeIndexes {
                        node,
                        key: Some(key),
                    };
                    entries.push(MappingEntry { name, written });
                }
                _ => {}
            }
        }
        entries.reverse();

        // Add the merged keys. With `<<: [*a, *b]`, those of `a` take precedence.
        for source in merged
            .into_iter()
            .rev()
            .flat_map(|value| self.merge_sources(value))
        {
            let inherited = self.entries(source).into_iter();
            entries.extend(inherited.filter(|entry| seen.insert(entry.name)));
        }
        entries
    }

    /// Returns the mappings that a `<<` key merges. Its value is one mapping or a sequence of them.
    fn merge_sources(&self, value: usize) -> Vec<usize> {
        if self.nodes[value].kind != YamlKind::Sequence {
            return vec![value];
        }
        self.children[value]
            .iter()
            .map(|item| self.follow_alias(*item))
            .collect()
    }
}

/// Returns whether a character can occur in a bare number or word, such as `-1.5` or `true`.
fn is_word_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || "+-._".contains(character)
}
