//! Reads YAML documents as flat lists of nodes with byte spans, and edits them by key path.

mod edit;
mod json;
mod layout;
mod print;
mod splice;
#[cfg(test)]
mod tests;
mod value;

use std::collections::HashMap;

use saphyr_parser::{Event, Parser, ScalarStyle};

pub use edit::{Change, Edit, Step, edit};
pub use json::is_json;

use super::Span;

/// How many nodes the aliases of one file may stand for. They are never expanded before this is known.
const MOST_ALIASED_NODES: usize = 100_000;
const MOST_ALIASED_BYTES: usize = 16 << 20;
/// One instance of a component holds all the files of a repository, so a single one must not fill its memory.
const MOST_NODES: usize = 1_000_000;
const DEEPEST: usize = 200;

#[derive(Debug, PartialEq)]
pub enum Kind {
    Mapping,
    Sequence,
    Scalar(String),
    /// The index of the anchored node.
    Alias(usize),
}

#[derive(Debug)]
pub struct Node {
    pub parent: Option<usize>,
    pub kind: Kind,
    pub span: Span,
    /// A scalar with no quotes, or a collection with no brackets.
    pub bare: bool,
}

/// One list for each document, with parents before their children.
pub fn parse(text: &str) -> Result<Vec<Vec<Node>>, String> {
    let body = text.trim_start_matches('\u{feff}');
    let shift = text.len() - body.len();
    // Each document may have a byte order mark, as when files were joined. The parser takes none, and counts characters.
    let is_kept =
        |(at, character): &(usize, char)| *character != '\u{feff}' || !body[..*at].ends_with('\n');
    let kept: Option<(Vec<u32>, String)> = (!body.is_ascii()).then(|| {
        body.char_indices()
            .filter(is_kept)
            .map(|(at, it)| (at as u32, it))
            .unzip()
    });
    let (offsets, body) = kept
        .as_ref()
        .map_or((None, body), |(offsets, body)| (Some(offsets), body));
    let byte = |index: usize| match offsets {
        Some(offsets) => offsets
            .get(index)
            .map_or(text.len(), |offset| *offset as usize + shift),
        None => text.len().min(index + shift),
    };
    let mut reader = Reader {
        text,
        read_to: shift,
        ..Reader::default()
    };
    for event in Parser::new_from_str(body) {
        let (event, marks) = event.map_err(|error| error.to_string())?;
        let span = Span::new(byte(marks.start.index()), byte(marks.end.index()));
        reader
            .take(event, span)
            .map_err(|cause| format!("{cause} at line {}", marks.start.line()))?;
    }
    Ok(reader.documents)
}

/// Of a node with its aliases expanded.
#[derive(Clone, Copy, Default)]
struct Extent {
    nodes: usize,
    bytes: usize,
    height: usize,
}

impl Extent {
    fn add(&mut self, child: Self) {
        self.nodes += child.nodes;
        self.bytes += child.bytes;
        self.height = self.height.max(child.height + 1);
    }
}

#[derive(Default)]
struct Reader<'t> {
    text: &'t str,
    documents: Vec<Vec<Node>>,
    nodes: Vec<Node>,
    extents: Vec<Extent>,
    /// Each open collection, and how many children it has so far.
    open: Vec<(usize, usize)>,
    anchors: HashMap<usize, usize>,
    /// What all aliases so far stand for.
    aliased: Extent,
    count: usize,
    /// The end of the last scalar, alias or bracket.
    read_to: usize,
}

impl Reader<'_> {
    fn take(&mut self, event: Event, mut span: Span) -> Result<(), String> {
        let mut extent = Extent {
            nodes: 1,
            bytes: 0,
            height: 1,
        };
        let (kind, anchor, bare) = match event {
            Event::MappingStart(anchor, ..) => (Kind::Mapping, anchor, true),
            Event::SequenceStart(anchor, ..) => (Kind::Sequence, anchor, true),
            Event::Scalar(value, ScalarStyle::Plain, anchor, _) if self.is_absent(&value, span) => {
                span = Span::at(self.after_indicator());
                (Kind::Scalar(String::new()), anchor, true)
            }
            Event::Scalar(value, style, anchor, _) => {
                span.end = self.scalar_end(span, style);
                extent.bytes = value.len();
                (
                    Kind::Scalar(value.into_owned()),
                    anchor,
                    style == ScalarStyle::Plain,
                )
            }
            Event::Alias(anchor) => {
                let anchored = *self
                    .anchors
                    .get(&anchor)
                    .ok_or("an alias names no anchor")?;
                if self.open.iter().any(|(open, _)| *open == anchored) {
                    return Err("an alias holds itself".to_owned());
                }
                extent = self.extents[anchored];
                self.aliased.add(extent);
                (Kind::Alias(anchored), 0, true)
            }
            Event::MappingEnd | Event::SequenceEnd => return self.close(span),
            Event::DocumentStart(true) => {
                self.read_to = span.end;
                return Ok(());
            }
            Event::DocumentEnd => {
                self.documents.push(std::mem::take(&mut self.nodes));
                self.extents.clear();
                self.anchors.clear();
                return Ok(());
            }
            _ => return Ok(()),
        };
        self.count += 1;
        if self.count > MOST_NODES {
            return Err(format!("it has more than {MOST_NODES} nodes"));
        }
        if self.aliased.bytes > MOST_ALIASED_BYTES {
            return Err(format!(
                "its aliases stand for more than {} MiB",
                MOST_ALIASED_BYTES >> 20
            ));
        }
        if self.aliased.nodes > MOST_ALIASED_NODES {
            return Err(format!(
                "its aliases stand for more than {MOST_ALIASED_NODES} nodes"
            ));
        }
        if self.open.len() + extent.height > DEEPEST {
            return Err(format!("it is nested more than {DEEPEST} deep"));
        }
        let is_collection = matches!(kind, Kind::Mapping | Kind::Sequence);
        let (index, parent) = (self.nodes.len(), self.open.last().map(|(open, _)| *open));
        if let Some((parent, children)) = self.open.last_mut() {
            // This is how `{{ .Values.name }}` reads.
            if is_collection && self.nodes[*parent].kind == Kind::Mapping && *children % 2 == 0 {
                return Err("a key is a collection, as in a template,".to_owned());
            }
            *children += 1;
        }
        self.anchors.insert(anchor, index);
        self.nodes.push(Node {
            parent,
            kind,
            span,
            bare,
        });
        self.extents.push(extent);
        match is_collection {
            true => self.open.push((index, 0)),
            false => self.finish(index),
        }
        Ok(())
    }

    fn close(&mut self, span: Span) -> Result<(), String> {
        let (closed, _) = self
            .open
            .pop()
            .ok_or("a collection ends that never began")?;
        // A block collection has no closing token, and ends with its last child.
        let in_brackets = self.text[span.start..].starts_with([']', '}']) && span.end > span.start;
        let node = &mut self.nodes[closed];
        node.bare = !in_brackets;
        node.span.end = if in_brackets {
            span.start + 1
        } else {
            self.read_to.max(node.span.start)
        };
        self.finish(closed);
        Ok(())
    }

    fn finish(&mut self, index: usize) {
        self.read_to = self.nodes[index].span.end;
        let extent = self.extents[index];
        self.nodes[index]
            .parent
            .into_iter()
            .for_each(|parent| self.extents[parent].add(extent));
    }

    /// The parser gives a value that is left out a text and a place of its own choosing.
    fn is_absent(&self, value: &str, span: Span) -> bool {
        value.is_empty() || (value == "~" && !self.text[span.range()].ends_with('~'))
    }

    fn after_indicator(&self) -> usize {
        let in_sequence = self
            .open
            .last()
            .is_some_and(|(open, _)| self.nodes[*open].kind == Kind::Sequence);
        layout::indicator(self.text, self.read_to, if in_sequence { '-' } else { ':' })
            .map_or(self.read_to, |at| at + 1)
    }

    /// The parser's span may run on over blank lines, or over a comment that follows a quote.
    fn scalar_end(&self, span: Span, style: ScalarStyle) -> usize {
        let written = &self.text[span.range()];
        let quote = match style {
            ScalarStyle::SingleQuoted => '\'',
            ScalarStyle::DoubleQuoted => '"',
            _ => return span.start + written.trim_end().len(),
        };
        let mut rest = written
            .char_indices()
            .skip_while(|(_, it)| *it != quote)
            .skip(1)
            .peekable();
        while let Some((at, character)) = rest.next() {
            let doubled = character == '\''
                && quote == '\''
                && rest.peek().is_some_and(|(_, next)| *next == '\'');
            if doubled || (character == '\\' && quote == '"') {
                rest.next();
            } else if character == quote {
                return span.start + at + 1;
            }
        }
        span.end
    }
}

/// The indexes of each node's children.
pub fn children(nodes: &[Node]) -> Vec<Vec<usize>> {
    let mut children = vec![Vec::new(); nodes.len()];
    for (index, node) in nodes.iter().enumerate() {
        node.parent
            .into_iter()
            .for_each(|parent| children[parent].push(index));
    }
    children
}
