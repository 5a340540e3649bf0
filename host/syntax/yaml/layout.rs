//! Finds the nodes of one document by path, and their places in its text.
//!
//! An *entry* is a value together with what introduces it: `key: value` in a mapping, or `- value`
//! in a sequence. Methods name an entry by the index of its value.

use std::collections::HashSet;
use std::ops::Range;

use super::print::Style;
use super::scan::{Indicator, find_comments, find_indicator};
use super::{Kind, Node, ROOT, Step};

/// The key that brings the entries of other mappings into this one.
const MERGE_KEY: &str = "<<";

/// The indent for new blocks in a document that has no nested mapping to follow.
const DEFAULT_INDENT: usize = 2;

/// One parsed document, whose text has `\n` line breaks and ends with one.
pub(super) struct Layout<'t> {
    pub text: &'t str,
    pub nodes: Vec<Node>,
    /// The indexes of each node's children.
    pub children: Vec<Vec<usize>>,
    /// Each node's position among its parent's children.
    positions: Vec<usize>,
    comments: Vec<Range<usize>>,
}

/// A key of a mapping, and the node of its value.
#[derive(Clone, Copy)]
pub(super) struct MappingEntry<'l> {
    pub key: &'l str,
    pub value: usize,
}

/// How far a path leads into a document.
pub(super) struct Reached {
    /// The last node on the path that exists.
    pub node: usize,
    /// The number of steps that lead to it.
    pub depth: usize,
}

impl<'t> Layout<'t> {
    /// Parses a text that must hold exactly one document.
    pub fn new(text: &'t str) -> Result<Self, String> {
        let mut documents = super::parse(text)?;
        if documents.len() != 1 {
            return Err("it is not one document".to_owned());
        }
        let nodes = documents.remove(0);

        let children = super::children(&nodes);
        let mut positions = vec![0; nodes.len()];
        for siblings in &children {
            for (position, &child) in siblings.iter().enumerate() {
                positions[child] = position;
            }
        }

        Ok(Self {
            text,
            comments: find_comments(text, &nodes),
            nodes,
            children,
            positions,
        })
    }

    /// Returns the anchored node if `node` is an alias, and otherwise `node` itself.
    pub fn resolve(&self, node: usize) -> usize {
        match self.nodes[node].kind {
            Kind::Alias(anchored) => anchored,
            _ => node,
        }
    }

    /// Follows `path` from the top of the document, for as long as its steps exist.
    pub fn walk(&self, path: &[Step]) -> Reached {
        let mut node = ROOT;
        for (depth, step) in path.iter().enumerate() {
            node = self.resolve(node);
            let child = match (&self.nodes[node].kind, step) {
                (Kind::Mapping, Step::Key(key)) => self.find_value(node, key),
                (Kind::Sequence, Step::Index(index)) => self.children[node].get(*index).copied(),
                _ => None,
            };
            let Some(child) = child else {
                return Reached { node, depth };
            };
            node = child;
        }

        Reached {
            node,
            depth: path.len(),
        }
    }

    /// Returns a mapping's entries. Of two equal keys the last counts, and `<<` adds missing ones.
    pub fn entries(&self, mapping: usize) -> Vec<MappingEntry<'_>> {
        let mut seen = HashSet::new();
        let mut entries = Vec::new();
        for entry in self.written_entries(mapping).rev() {
            if entry.key != MERGE_KEY && seen.insert(entry.key) {
                entries.push(entry);
            }
        }
        entries.reverse();

        for merged in self.merged_mappings(mapping) {
            for entry in self.entries(merged) {
                if seen.insert(entry.key) {
                    entries.push(entry);
                }
            }
        }
        entries
    }

    /// Returns the entries that are written in a mapping itself, including `<<` and repeated keys.
    fn written_entries(&self, mapping: usize) -> impl DoubleEndedIterator<Item = MappingEntry<'_>> {
        self.children[mapping]
            .chunks_exact(2)
            .filter_map(|pair| self.read_entry(pair[0], pair[1]))
    }

    /// Pairs a key's text with its value. Returns `None` if the key is not a scalar.
    fn read_entry(&self, key: usize, value: usize) -> Option<MappingEntry<'_>> {
        match &self.nodes[self.resolve(key)].kind {
            Kind::Scalar(key) => Some(MappingEntry { key, value }),
            _ => None,
        }
    }

    /// Returns the mappings that `<<: *a` or `<<: [*a, *b]` bring into `mapping`, in order.
    fn merged_mappings(&self, mapping: usize) -> Vec<usize> {
        let mut merged = Vec::new();
        for entry in self.written_entries(mapping) {
            if entry.key != MERGE_KEY {
                continue;
            }
            let value = self.resolve(entry.value);
            if self.nodes[value].kind == Kind::Sequence {
                for &item in &self.children[value] {
                    merged.push(self.resolve(item));
                }
            } else {
                merged.push(value);
            }
        }

        merged.retain(|&node| self.nodes[node].kind == Kind::Mapping);
        merged
    }

    /// Looks up one key as [`Layout::entries`] would, but builds that list only if `<<` is used.
    fn find_value(&self, mapping: usize, key: &str) -> Option<usize> {
        let mut has_merge_key = false;
        for entry in self.written_entries(mapping).rev() {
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
        let inherited = entries.iter().find(|entry| entry.key == key)?;
        Some(inherited.value)
    }

    /// Returns the node `distance` places from this one in their collection. Keys count too.
    pub fn sibling(&self, node: usize, distance: isize) -> Option<usize> {
        let parent = self.nodes[node].parent?;
        let position = self.positions[node].checked_add_signed(distance)?;
        self.children[parent].get(position).copied()
    }

    /// Returns the key of a value, or `None` if the value is not in a mapping.
    pub fn key_of(&self, value: usize) -> Option<usize> {
        let parent = self.nodes[value].parent?;
        if self.nodes[parent].kind != Kind::Mapping {
            return None;
        }
        self.sibling(value, -1)
    }

    /// Returns the character that introduces a value in a block.
    pub fn indicator_of(&self, value: usize) -> Indicator {
        match self.key_of(value) {
            Some(_) => Indicator::Colon,
            None => Indicator::Dash,
        }
    }

    /// Returns the collections around a node, from the innermost out.
    pub fn ancestors(&self, node: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(self.nodes[node].parent, |&inner| self.nodes[inner].parent)
    }

    /// Returns whether a node lies inside `[ ]` or `{ }`, at any depth.
    pub fn in_brackets(&self, node: usize) -> bool {
        self.ancestors(node).any(|outer| !self.nodes[outer].bare)
    }

    /// Returns the offset just past the `:` or `-` that introduces a value.
    pub fn after_indicator(&self, value: usize) -> usize {
        let node = &self.nodes[value];
        let Some(parent) = node.parent else {
            return node.span.start;
        };

        let from = match self.sibling(value, -1) {
            Some(previous) => self.nodes[previous].span.end,
            None => self.after_indicator(parent),
        };
        match find_indicator(self.text, from, self.indicator_of(value)) {
            Some(offset) => offset + 1,
            None => node.span.start,
        }
    }

    /// Returns where an entry starts: at its key, at its dash, or between brackets at its value.
    pub fn entry_start(&self, value: usize) -> usize {
        match self.key_of(value) {
            Some(key) => self.nodes[key].span.start,
            None if self.in_brackets(value) => self.nodes[value].span.start,
            None => self.after_indicator(value).saturating_sub(1),
        }
    }

    pub fn entry_column(&self, value: usize) -> usize {
        self.column(self.entry_start(value))
    }

    /// Returns the start of an entry's lines, with the comments right above it in its column.
    pub fn entry_lines_start(&self, value: usize) -> usize {
        let entry_start = self.entry_start(value);
        let column = self.column(entry_start);

        let mut start = self.line_start(entry_start);
        while start > 0 {
            let line_above = self.line_start(start - 1);
            if !self.starts_comment_line(line_above + column) {
                break;
            }
            start = line_above;
        }
        start
    }

    /// Returns the end of an entry's lines, with the comments that are indented under it.
    pub fn entry_lines_end(&self, value: usize) -> usize {
        let column = self.entry_column(value);
        let mut end = self.line_end(self.nodes[value].span.end);

        let mut offset = end;
        for line in self.text[end..].split_inclusive('\n') {
            offset += line.len();
            let content = line.trim_start();
            if content.is_empty() {
                continue;
            }
            if !content.starts_with('#') || line.len() - content.len() <= column {
                break;
            }
            end = offset;
        }
        end
    }

    pub fn line_start(&self, offset: usize) -> usize {
        match self.text[..offset].rfind('\n') {
            Some(line_break) => line_break + 1,
            None => 0,
        }
    }

    /// Returns the offset just past the line break that ends the line around `offset`.
    pub fn line_end(&self, offset: usize) -> usize {
        match self.text[offset..].find('\n') {
            Some(length) => offset + length + 1,
            None => self.text.len(),
        }
    }

    pub fn column(&self, offset: usize) -> usize {
        offset - self.line_start(offset)
    }

    /// Returns whether only white space comes before `offset` in its line.
    pub fn starts_line(&self, offset: usize) -> bool {
        self.text[self.line_start(offset)..offset].trim().is_empty()
    }

    /// Returns whether a comment that has its line to itself starts at `offset`.
    fn starts_comment_line(&self, offset: usize) -> bool {
        let found = self
            .comments
            .binary_search_by_key(&offset, |comment| comment.start);
        found.is_ok() && self.starts_line(offset)
    }

    /// Returns the text of each comment that starts in `range`.
    pub fn comments_in(&self, range: Range<usize>) -> Vec<&'t str> {
        let first = self
            .comments
            .partition_point(|comment| comment.start < range.start);

        let mut texts = Vec::new();
        for comment in &self.comments[first..] {
            if comment.start >= range.end {
                break;
            }
            texts.push(&self.text[comment.clone()]);
        }
        texts
    }

    /// Returns how the document indents its first nested mapping and its first nested sequence.
    pub fn detect_style(&self) -> Style {
        let mapping_indent = self.first_indent(&Kind::Mapping).unwrap_or(DEFAULT_INDENT);
        let mapping_indent = mapping_indent.max(1);
        Style {
            mapping_indent,
            sequence_indent: self.first_indent(&Kind::Sequence).unwrap_or(mapping_indent),
        }
    }

    /// Returns how far the first block of this kind under a key is indented from that key.
    fn first_indent(&self, kind: &Kind) -> Option<usize> {
        for (index, node) in self.nodes.iter().enumerate() {
            let is_block = node.kind == *kind && node.bare && !self.in_brackets(index);
            if is_block && self.key_of(index).is_some() {
                let last_child = *self.children[index].last()?;
                let inner_column = self.entry_column(last_child);
                return inner_column.checked_sub(self.entry_column(index));
            }
        }
        None
    }
}
