//! Parses a YAML file into a list of nodes per document, using the events of `saphyr_parser`.
//!
//! saphyr's positions are corrected to exact byte spans, which the editor relies on. The parser
//! also limits the node count, the depth and the expanded size of aliases, so that later code can
//! expand aliases safely.

use std::borrow::Cow;
use std::collections::HashMap;

use saphyr_parser::{Event, Parser, ScalarStyle};

use super::scan::{Indicator, find_indicator, quoted_length};
use super::{Node, NodeKind};
use crate::syntax::{BYTE_ORDER_MARK, Span, without_bom};

// Limits on the total expanded size of a file's aliases, checked before any alias is expanded.
const MAX_ALIASED_NODES: usize = 100_000;
const MAX_ALIASED_BYTES: usize = 16 << 20;

/// The maximum number of nodes in a file.
///
/// One WebAssembly component instance keeps all the files of a repository in memory, so no single
/// file may exhaust it.
const MAX_NODES: usize = 1_000_000;
const MAX_DEPTH: usize = 200;

/// The id that saphyr assigns to a node without an anchor.
const NO_ANCHOR: usize = 0;

/// Parses a file into one list of nodes for each document. Parents come before their children.
pub fn parse(text: &str) -> Result<Vec<Vec<Node>>, String> {
    let input = ParserInput::new(text);
    let mut builder = Builder {
        text,
        read_to: input.start,
        ..Builder::default()
    };

    for event in Parser::new_from_str(&input.text) {
        let (event, marks) = event.map_err(|error| error.to_string())?;
        let start = input.byte_offset(marks.start.index());
        let end = input.byte_offset(marks.end.index());

        if let Err(cause) = builder.handle(event, Span::new(start, end)) {
            return Err(format!("{cause} at line {}", marks.start.line()));
        }
    }
    Ok(builder.documents)
}

/// The text passed to saphyr, with a mapping from its positions to byte offsets in the file.
///
/// The two differ because saphyr counts characters, and because it rejects byte order marks, which
/// are therefore removed. In concatenated files, each document may start with one.
struct ParserInput<'t> {
    text: Cow<'t, str>,
    /// The length of the byte order marks at the start of the file.
    start: usize,
    /// Each character's offset from `start`. An ASCII text needs no such table.
    offsets: Option<Vec<u32>>,
    file_length: usize,
}

impl<'t> ParserInput<'t> {
    fn new(file: &'t str) -> Self {
        let body = without_bom(file);
        let mut input = Self {
            text: Cow::Borrowed(body),
            start: file.len() - body.len(),
            offsets: None,
            file_length: file.len(),
        };
        if body.is_ascii() {
            return input;
        }

        let mut text = String::with_capacity(body.len());
        let mut offsets = Vec::with_capacity(body.len());
        for (offset, character) in body.char_indices() {
            // A mark at the start of a line is left over from concatenating files.
            if character == BYTE_ORDER_MARK && body[..offset].ends_with('\n') {
                continue;
            }
            text.push(character);
            offsets.push(offset as u32);
        }

        input.text = Cow::Owned(text);
        input.offsets = Some(offsets);
        input
    }

    /// Returns the offset in the file of the character that saphyr calls `index`.
    fn byte_offset(&self, index: usize) -> usize {
        let Some(offsets) = &self.offsets else {
            return self.file_length.min(self.start + index);
        };
        // The end of the input is one past the last character, so it is not in the table.
        match offsets.get(index) {
            Some(&offset) => self.start + offset as usize,
            None => self.file_length,
        }
    }
}

/// How large a node would be with its aliases expanded.
#[derive(Clone, Copy, Default)]
struct ExpandedSize {
    nodes: usize,
    bytes: usize,
    height: usize,
}

impl ExpandedSize {
    /// Returns the size of one node without children, whose text has this many bytes.
    fn single(bytes: usize) -> Self {
        Self {
            nodes: 1,
            bytes,
            height: 1,
        }
    }

    fn add_child(&mut self, child: Self) {
        self.nodes += child.nodes;
        self.bytes += child.bytes;
        self.height = self.height.max(child.height + 1);
    }
}

/// A mapping or a sequence whose end has not been read yet.
struct OpenCollection {
    node: usize,
    child_count: usize,
}

#[derive(Default)]
struct Builder<'t> {
    text: &'t str,
    /// The documents that have ended.
    documents: Vec<Vec<Node>>,
    /// The nodes of the current document.
    nodes: Vec<Node>,
    /// The expanded size of each node in `nodes`.
    sizes: Vec<ExpandedSize>,
    /// The collections around the next node, the outermost first.
    open: Vec<OpenCollection>,
    /// The node that each of saphyr's anchor ids names.
    anchors: HashMap<usize, usize>,
    /// The combined expanded size of all aliases read so far.
    total_alias_size: ExpandedSize,
    /// The number of nodes in the file so far.
    node_count: usize,
    /// The end of the last scalar, alias or bracket.
    read_to: usize,
}

impl Builder<'_> {
    fn handle(&mut self, event: Event, span: Span) -> Result<(), String> {
        match event {
            Event::MappingStart(anchor, ..) => {
                self.open_collection(NodeKind::Mapping, anchor, span)?
            }
            Event::SequenceStart(anchor, ..) => {
                self.open_collection(NodeKind::Sequence, anchor, span)?
            }
            Event::MappingEnd | Event::SequenceEnd => self.close_collection(span)?,
            Event::Scalar(value, style, anchor, _) => {
                self.add_scalar(value.into_owned(), style, anchor, span)?;
            }
            Event::Alias(anchor) => self.add_alias(anchor, span)?,
            // This document starts with `---`.
            Event::DocumentStart(true) => self.read_to = span.end,
            Event::DocumentEnd => {
                self.documents.push(std::mem::take(&mut self.nodes));
                self.sizes.clear();
                self.anchors.clear();
            }
            _ => {}
        }
        Ok(())
    }

    fn open_collection(&mut self, kind: NodeKind, anchor: usize, span: Span) -> Result<(), String> {
        let node = self.add_node(kind, span, anchor, ExpandedSize::single(0))?;
        self.open.push(OpenCollection {
            node,
            child_count: 0,
        });
        Ok(())
    }

    fn close_collection(&mut self, span: Span) -> Result<(), String> {
        let Some(closed) = self.open.pop() else {
            return Err("a collection ends that never began".to_owned());
        };

        let node = &mut self.nodes[closed.node];
        // A block collection's end event is empty, so a bracket at its position is not its own.
        let has_bracket = self.text[span.start..].starts_with([']', '}']) && span.end > span.start;
        if has_bracket {
            node.bare = false;
            node.span.end = span.start + 1;
        } else {
            // A block collection has no closing token, and ends with its last child.
            node.span.end = self.read_to.max(node.span.start);
        }

        self.finish_node(closed.node);
        Ok(())
    }

    fn add_scalar(
        &mut self,
        mut value: String,
        style: ScalarStyle,
        anchor: usize,
        mut span: Span,
    ) -> Result<(), String> {
        let is_plain = style == ScalarStyle::Plain;
        if is_plain && self.is_omitted(&value, span) {
            value.clear();
            span = Span::empty_at(self.omitted_value_offset());
        } else {
            span.end = self.scalar_end(span, style);
        }

        let size = ExpandedSize::single(value.len());
        let node = self.add_node(NodeKind::Scalar(value), span, anchor, size)?;
        self.nodes[node].bare = is_plain;
        self.finish_node(node);
        Ok(())
    }

    fn add_alias(&mut self, anchor: usize, span: Span) -> Result<(), String> {
        let Some(&anchored) = self.anchors.get(&anchor) else {
            return Err("an alias names no anchor".to_owned());
        };
        // The alias is inside its anchored node, as in `&a [*a]`, and would expand forever.
        if self.open.iter().any(|open| open.node == anchored) {
            return Err("an alias holds itself".to_owned());
        }

        let size = self.sizes[anchored];
        self.total_alias_size.add_child(size);
        let node = self.add_node(NodeKind::Alias(anchored), span, NO_ANCHOR, size)?;
        self.finish_node(node);
        Ok(())
    }

    /// Adds a bare node to the innermost open collection, and returns its index.
    fn add_node(
        &mut self,
        kind: NodeKind,
        span: Span,
        anchor: usize,
        size: ExpandedSize,
    ) -> Result<usize, String> {
        self.node_count += 1;
        self.check_limits(size)?;

        let mut parent = None;
        if let Some(open) = self.open.last_mut() {
            // Reject a collection used as a key, which is how a template like `{{ .Values.name }}`
            // parses.
            // Keys and values alternate, so a key comes after an even number of children.
            let is_key =
                self.nodes[open.node].kind == NodeKind::Mapping && open.child_count % 2 == 0;
            if is_key && matches!(kind, NodeKind::Mapping | NodeKind::Sequence) {
                // `parse` completes this: "a key is a collection, as in a template, at line 3".
                return Err("a key is a collection, as in a template,".to_owned());
            }
            open.child_count += 1;
            parent = Some(open.node);
        }

        let index = self.nodes.len();
        // Nodes without an anchor all overwrite the entry `NO_ANCHOR`, which no alias names.
        self.anchors.insert(anchor, index);
        self.sizes.push(size);
        self.nodes.push(Node {
            parent,
            kind,
            span,
            bare: true,
        });
        Ok(index)
    }

    /// Checks that the file stays within the limits with one more node of this size.
    fn check_limits(&self, size: ExpandedSize) -> Result<(), String> {
        if self.node_count > MAX_NODES {
            return Err(format!("it has more than {MAX_NODES} nodes"));
        }
        if self.total_alias_size.bytes > MAX_ALIASED_BYTES {
            let mebibytes = MAX_ALIASED_BYTES >> 20;
            return Err(format!("its aliases stand for more than {mebibytes} MiB"));
        }
        if self.total_alias_size.nodes > MAX_ALIASED_NODES {
            return Err(format!(
                "its aliases stand for more than {MAX_ALIASED_NODES} nodes"
            ));
        }
        // An alias counts with the height of the node that it stands for.
        if self.open.len() + size.height > MAX_DEPTH {
            return Err(format!("it is nested more than {MAX_DEPTH} deep"));
        }
        Ok(())
    }

    /// Moves past a node whose end is now known, and adds its size to its parent's.
    fn finish_node(&mut self, index: usize) {
        let node = &self.nodes[index];
        self.read_to = node.span.end;

        if let Some(parent) = node.parent {
            let size = self.sizes[index];
            self.sizes[parent].add_child(size);
        }
    }

    /// Returns whether a value is omitted, as in `key:`. saphyr reports a synthetic scalar for it.
    fn is_omitted(&self, value: &str, span: Span) -> bool {
        // The synthetic scalar is empty or `~`. A `~` that was really written is in the source.
        value.is_empty() || (value == "~" && !self.text[span.range()].ends_with('~'))
    }

    /// Returns the offset of an omitted value, which is just past its `:` or `-`.
    fn omitted_value_offset(&self) -> usize {
        let indicator = match self.open.last() {
            Some(open) if self.nodes[open.node].kind == NodeKind::Sequence => Indicator::Dash,
            _ => Indicator::Colon,
        };
        match find_indicator(self.text, self.read_to, indicator) {
            Some(offset) => offset + 1,
            None => self.read_to,
        }
    }

    /// Returns where a scalar really ends.
    ///
    /// saphyr's span may run on over blank lines, or over a comment that follows a quote.
    fn scalar_end(&self, span: Span, style: ScalarStyle) -> usize {
        let source_text = &self.text[span.range()];
        let length = match style {
            ScalarStyle::SingleQuoted => quoted_length(source_text, b'\''),
            ScalarStyle::DoubleQuoted => quoted_length(source_text, b'"'),
            _ => source_text.trim_end().len(),
        };
        span.start + length
    }
}
