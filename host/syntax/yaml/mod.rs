//! Reads YAML documents as flat lists of nodes with byte spans, and edits them by key path.
//!
//! An edit is made twice: to the document as data ([`value`]), and to its text ([`passes`] and
//! [`splice`]). The new text is accepted only if it reads as the new data.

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
mod value;

pub use edit::{Change, Edit, Step, edit};
pub use json::is_json;
pub use parse::parse;

use super::Span;

/// The index of a document's top node.
const ROOT: usize = 0;

/// What a node is.
#[derive(Debug, PartialEq)]
pub enum Kind {
    /// Its children are its keys and values, in turn.
    Mapping,
    Sequence,
    Scalar(String),
    /// Holds the index of the anchored node.
    Alias(usize),
}

/// One node of a document. Nodes name each other by their index in the document's list.
#[derive(Debug)]
pub struct Node {
    pub parent: Option<usize>,
    pub kind: Kind,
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
