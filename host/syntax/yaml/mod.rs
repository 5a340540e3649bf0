//! Parses YAML and edits it by key path, preserving comments and formatting.
//!
//! A document is a flat list of [`Node`]s with byte spans, which a [`Cursor`] navigates by key.
//! Each edit is applied twice: to the document as data ([`value`]), and to its text ([`passes`] and
//! [`splice`]). The new text is accepted only if it parses to the new data.

mod cursor;
mod edit;
mod json;
mod layout;
mod parse;
mod passes;
mod print;
mod scan;
mod splice;
#[cfg(test)]
mod tests;
mod tree;
mod value;

pub use cursor::{Cursor, Document, MappingEntry, SourceEntry};
pub use edit::{YamlChange, YamlEdit, YamlStep, edit};
pub use json::is_json;
pub use parse::parse;

use super::Span;

/// The index of a document's top node.
const ROOT: usize = 0;

/// The type of a YAML node.
#[derive(Debug, PartialEq)]
pub enum NodeKind {
    /// A mapping, whose children alternate between keys and values.
    Mapping,
    Sequence,
    Scalar(String),
    /// An alias such as `*base`, with the index of the anchored node.
    Alias(usize),
}

/// One node of a document. Nodes name each other by their index in the document's list.
#[derive(Debug)]
pub struct Node {
    pub parent: Option<usize>,
    pub kind: NodeKind,
    pub span: Span,
    /// Whether this is a scalar with no quotes, or a collection with no brackets.
    pub bare: bool,
}

/// Returns the indexes of each node's children.
pub fn children(nodes: &[Node]) -> Vec<Vec<usize>> {
    let mut children = vec![Vec::new(); nodes.len()];
    for (index, node) in nodes.iter().enumerate() {
        if let Some(parent) = node.parent {
            children[parent].push(index);
        }
    }
    children
}

/// Returns the comments of a file, in order, or `None` if it does not parse.
pub fn comments(text: &str) -> Option<Vec<Span>> {
    let nodes: Vec<Node> = parse(text).ok()?.into_iter().flatten().collect();

    let mut comments = Vec::new();
    for range in scan::find_comments(text, &nodes) {
        comments.push(Span::new(range.start, range.end));
    }
    Some(comments)
}
