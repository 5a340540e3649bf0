//! Walks a YAML document by its keys. Aliases and `<<` merge keys are followed.

use super::{Notation, Pin, place_of_slice};
use crate::model::{Engine, Place};
use crate::syntax::yaml::{self, Kind};
use crate::workspace::{File, Obstacle};

/// How often one `<<` key is followed to another.
const MAX_MERGE_DEPTH: usize = 4;

/// One document of a YAML file.
pub(super) struct Document<'t> {
    path: &'t str,
    /// The text of the whole file.
    text: &'t str,
    nodes: Vec<yaml::Node>,
    /// The indexes of the children of each node.
    children: Vec<Vec<usize>>,
}

/// A scalar, a sequence or a mapping in a document.
#[derive(Clone, Copy)]
pub(super) struct Node<'d> {
    document: &'d Document<'d>,
    index: usize,
}

/// An entry of a mapping whose key is a scalar.
#[derive(Clone, Copy)]
pub(super) struct MappingEntry<'d> {
    pub key: &'d str,
    pub value: Node<'d>,
}

/// Parses the documents of a file, and leaves out the empty ones. The error says why the file
/// cannot be read, and what to do.
pub(super) fn parse_documents<'t>(
    path: &'t str,
    file: &'t File,
) -> Result<Vec<Document<'t>>, Obstacle> {
    let text = file.text().map_err(Obstacle::clone)?;
    let parsed = yaml::parse(text).map_err(|cause| {
        Obstacle::new(format!("it cannot be read as YAML ({cause})"), "mend it")
    })?;

    let mut documents = Vec::new();
    for nodes in parsed {
        if !nodes.is_empty() {
            documents.push(Document {
                path,
                text,
                children: yaml::children(&nodes),
                nodes,
            });
        }
    }
    Ok(documents)
}

impl Document<'_> {
    pub fn root(&self) -> Node<'_> {
        self.node(0)
    }

    fn node(&self, index: usize) -> Node<'_> {
        Node {
            document: self,
            index,
        }
    }
}

impl<'d> Node<'d> {
    /// Returns the text of a scalar.
    pub fn text(self) -> Option<&'d str> {
        match self.kind() {
            Kind::Scalar(text) => Some(text),
            _ => None,
        }
    }

    /// Lists the items of a sequence. Any other node has none.
    pub fn items(self) -> Vec<Self> {
        match self.kind() {
            Kind::Sequence => self.children(),
            _ => Vec::new(),
        }
    }

    /// Lists the items of a sequence, or else the node itself.
    pub fn items_or_self(self) -> Vec<Self> {
        match self.kind() {
            Kind::Sequence => self.children(),
            _ => vec![self],
        }
    }

    /// Lists the entries that are written in a mapping. Any other node has none.
    pub fn entries(self) -> Vec<MappingEntry<'d>> {
        if *self.kind() != Kind::Mapping {
            return Vec::new();
        }

        // The children of a mapping are its keys and values in turn.
        let mut entries = Vec::new();
        for pair in self.children().chunks_exact(2) {
            if let Some(key) = pair[0].text() {
                let value = pair[1];
                entries.push(MappingEntry { key, value });
            }
        }
        entries
    }

    /// Lists the values of [`Self::entries`].
    pub fn values(self) -> Vec<Self> {
        self.entries().iter().map(|entry| entry.value).collect()
    }

    /// Finds the value at a dotted path of keys.
    pub fn get(self, path: &str) -> Option<Self> {
        let mut node = self;
        for key in path.split('.') {
            node = node.find_value(key, MAX_MERGE_DEPTH)?;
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

    /// Returns where the node is written. For a scalar, that leaves out the quotes.
    pub fn place(self) -> Place {
        let document = self.document;
        let span = document.nodes[self.index].span;
        let written = document.text.get(span.range()).unwrap_or_default();

        if let Some(value) = self.text()
            && !value.is_empty()
            && let Some(start) = written.find(value)
        {
            let unquoted = &written[start..start + value.len()];
            return place_of_slice(document.path, document.text, unquoted);
        }

        Place {
            path: document.path.to_owned(),
            span,
        }
    }

    /// Reads the node as a version. Null, or a node that is no scalar, leaves the version open.
    pub fn to_pin(self, engine: Option<Engine>, notation: Notation) -> Pin {
        let text = match self.text() {
            None | Some("~" | "null") => "",
            Some(text) => text,
        };
        Pin::parse(engine, notation, text, self.place())
    }

    fn kind(self) -> &'d Kind {
        &self.document.nodes[self.index].kind
    }

    /// Lists the children, with each alias replaced by the node that it names.
    fn children(self) -> Vec<Self> {
        let document = self.document;
        let mut children = Vec::with_capacity(document.children[self.index].len());

        for &index in &document.children[self.index] {
            children.push(match document.nodes[index].kind {
                Kind::Alias(anchored) => document.node(anchored),
                _ => document.node(index),
            });
        }
        children
    }

    /// Finds the value under one key, in this mapping or in those that it merges in.
    fn find_value(self, key: &str, merges_left: usize) -> Option<Self> {
        let entries = self.entries();
        if let Some(entry) = entries.iter().find(|entry| entry.key == key) {
            return Some(entry.value);
        }

        let merges_left = merges_left.checked_sub(1)?;
        let merge = entries.iter().find(|entry| entry.key == "<<")?;
        let mut merged = merge.value.items_or_self().into_iter();
        merged.find_map(|mapping| mapping.find_value(key, merges_left))
    }
}
