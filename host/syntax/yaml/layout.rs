//! Locates the nodes, lines and comments of a YAML document for the editor.
//!
//! An *entry* is a value together with what introduces it: `key: value` in a mapping, or `- value`
//! in a sequence. Methods identify an entry by the index of its value.

use std::ops::Range;

use super::print::Style;
use super::scan::{Indicator, find_comments, find_indicator};
use super::tree::Tree;
use super::{NodeKind, ROOT, YamlStep};

/// The indent for new blocks in a document that has no nested mapping to follow.
const DEFAULT_INDENT: usize = 2;

/// One parsed document, whose text has `\n` line breaks and ends with one.
pub(super) struct Layout<'t> {
    pub text: &'t str,
    pub tree: Tree,
    /// Each node's position among its parent's children.
    positions: Vec<usize>,
    comments: Vec<Range<usize>>,
}

/// The result of following a path as far as it exists in the document.
pub(super) struct WalkResult {
    /// The last node on the path that exists.
    pub node: usize,
    /// The number of steps that lead to it.
    pub depth: usize,
}

impl<'t> Layout<'t> {
    /// Parses a text that must contain exactly one document.
    pub fn new(text: &'t str) -> Result<Self, String> {
        let mut documents = super::parse(text)?;
        if documents.len() != 1 {
            return Err("it is not one document".to_owned());
        }
        let tree = Tree::new(documents.remove(0));

        let mut positions = vec![0; tree.nodes.len()];
        for siblings in &tree.children {
            for (position, &child) in siblings.iter().enumerate() {
                positions[child] = position;
            }
        }

        Ok(Self {
            text,
            comments: find_comments(text, &tree.nodes),
            tree,
            positions,
        })
    }

    /// Follows `path` from the top of the document, for as long as its steps exist.
    pub fn walk(&self, path: &[YamlStep]) -> WalkResult {
        let mut node = ROOT;
        for (depth, step) in path.iter().enumerate() {
            node = self.tree.resolve(node);
            let child = match (&self.tree.nodes[node].kind, step) {
                (NodeKind::Mapping, YamlStep::Key(key)) => self.tree.find_value(node, key),
                (NodeKind::Sequence, YamlStep::Index(index)) => {
                    self.tree.children[node].get(*index).copied()
                }
                // A scalar, a key into a sequence, or an index into a mapping.
                _ => None,
            };
            let Some(child) = child else {
                return WalkResult { node, depth };
            };
            node = child;
        }

        WalkResult {
            node,
            depth: path.len(),
        }
    }

    /// Returns the sibling `distance` positions from `node`. In a mapping, keys are siblings too.
    pub fn sibling(&self, node: usize, distance: isize) -> Option<usize> {
        let parent = self.tree.nodes[node].parent?;
        let position = self.positions[node].checked_add_signed(distance)?;
        self.tree.children[parent].get(position).copied()
    }

    /// Returns the key of a value, or `None` if the value is not in a mapping.
    pub fn key_of(&self, value: usize) -> Option<usize> {
        let parent = self.tree.nodes[value].parent?;
        if self.tree.nodes[parent].kind != NodeKind::Mapping {
            return None;
        }
        // A mapping's children alternate between keys and values, so the key comes just before.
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
        std::iter::successors(self.tree.nodes[node].parent, |&inner| {
            self.tree.nodes[inner].parent
        })
    }

    /// Returns whether a node is inside `[ ]` or `{ }`, at any depth.
    pub fn in_brackets(&self, node: usize) -> bool {
        // A collection is `bare` if it is written without brackets.
        self.ancestors(node)
            .any(|outer| !self.tree.nodes[outer].bare)
    }

    /// Returns the offset just past the `:` or `-` that introduces a value.
    pub fn after_indicator(&self, value: usize) -> usize {
        let node = &self.tree.nodes[value];
        let Some(parent) = node.parent else {
            return node.span.start;
        };

        // Search from the end of the value's key or of the previous item. A first item has neither,
        // so search from the indicator of its sequence.
        let from = match self.sibling(value, -1) {
            Some(previous) => self.tree.nodes[previous].span.end,
            None => self.after_indicator(parent),
        };
        match find_indicator(self.text, from, self.indicator_of(value)) {
            Some(offset) => offset + 1,
            None => node.span.start,
        }
    }

    /// Returns the offset of an entry's key or dash, or of the item itself in a `[ ]` sequence.
    pub fn entry_start(&self, value: usize) -> usize {
        match self.key_of(value) {
            Some(key) => self.tree.nodes[key].span.start,
            None if self.in_brackets(value) => self.tree.nodes[value].span.start,
            // Step back onto the `-` of a block sequence's item.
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
            // `start - 1` is the line break that ends the line above.
            let line_above = self.line_start(start - 1);
            if !self.starts_comment_line(line_above + column) {
                break;
            }
            start = line_above;
        }
        start
    }

    /// Returns the end of an entry's lines, with the comments that are indented under it.
    ///
    /// For the entry `a`, this is the start of the `# About b.` line:
    ///
    /// ```yaml
    /// a: 1
    ///   # About a.
    /// # About b.
    /// b: 2
    /// ```
    pub fn entry_lines_end(&self, value: usize) -> usize {
        let column = self.entry_column(value);
        let mut end = self.line_end(self.tree.nodes[value].span.end);

        let mut offset = end;
        for line in self.text[end..].split_inclusive('\n') {
            offset += line.len();
            let content = line.trim_start();
            // A blank line belongs to the entry only if an indented comment follows it.
            if content.is_empty() {
                continue;
            }
            // Stop at code, or at a comment that is indented no further than the entry.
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
        // The comments are stored in the order of the text.
        let search_result = self
            .comments
            .binary_search_by_key(&offset, |comment| comment.start);
        search_result.is_ok() && self.starts_line(offset)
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
        let mapping_indent = self
            .first_indent(&NodeKind::Mapping)
            .unwrap_or(DEFAULT_INDENT);
        // A nested mapping must be indented, whereas dashes may stand in their key's column.
        let mapping_indent = mapping_indent.max(1);
        Style {
            mapping_indent,
            sequence_indent: self
                .first_indent(&NodeKind::Sequence)
                .unwrap_or(mapping_indent),
        }
    }

    /// Finds the first block collection of this `kind` under a key, and returns its indentation
    /// relative to that key.
    fn first_indent(&self, kind: &NodeKind) -> Option<usize> {
        for (index, node) in self.tree.nodes.iter().enumerate() {
            let is_block = node.kind == *kind && node.bare && !self.in_brackets(index);
            if is_block && self.key_of(index).is_some() {
                // Measure at the last child, which is always a value. A mapping's first is a key.
                let last_child = *self.tree.children[index].last()?;
                let inner_column = self.entry_column(last_child);
                return inner_column.checked_sub(self.entry_column(index));
            }
        }
        None
    }
}
