//! A way to walk a YAML document by its keys.

use super::version_files::span_in;
use super::{Notation, Pin, Place};
use crate::model::Engine;
use crate::syntax::yaml::{self, Kind};
use crate::workspace::File;

/// Bounds how far `<<` keys are followed.
const DEEPEST_MERGE: usize = 4;

pub struct Document<'t> {
    path: &'t str,
    text: &'t str,
    nodes: Vec<yaml::Node>,
    children: Vec<Vec<usize>>,
}

#[derive(Clone, Copy)]
pub struct Node<'d> {
    document: &'d Document<'d>,
    index: usize,
}

/// The error says why the file has none.
pub fn each_document(path: &str, file: &File, read: &mut dyn FnMut(Node)) -> Result<(), String> {
    let text = file.text()?;
    let documents = yaml::parse(text)
        .map_err(|cause| format!("it cannot be read as YAML ({cause}); mend it"))?;
    for nodes in documents.into_iter().filter(|nodes| !nodes.is_empty()) {
        let children = yaml::children(&nodes);
        read(Node {
            document: &Document {
                path,
                text,
                nodes,
                children,
            },
            index: 0,
        });
    }
    Ok(())
}

impl<'d> Node<'d> {
    fn kind(self) -> &'d Kind {
        &self.document.nodes[self.index].kind
    }

    /// With aliases followed.
    fn children(self) -> Vec<Self> {
        let follow = |index: &usize| match self.document.nodes[*index].kind {
            Kind::Alias(anchored) => Self {
                index: anchored,
                ..self
            },
            _ => Self {
                index: *index,
                ..self
            },
        };
        self.document.children[self.index]
            .iter()
            .map(follow)
            .collect()
    }

    pub fn text(self) -> Option<&'d str> {
        match self.kind() {
            Kind::Scalar(text) => Some(text),
            _ => None,
        }
    }

    pub fn items(self) -> Vec<Self> {
        if *self.kind() == Kind::Sequence {
            self.children()
        } else {
            Vec::new()
        }
    }

    pub fn entries(self) -> Vec<(&'d str, Self)> {
        let children = if *self.kind() == Kind::Mapping {
            self.children()
        } else {
            Vec::new()
        };
        children
            .chunks_exact(2)
            .filter_map(|pair| Some((pair[0].text()?, pair[1])))
            .collect()
    }

    /// The value at a dotted path of keys.
    pub fn get(self, path: &str) -> Option<Self> {
        path.split('.')
            .try_fold(self, |node, key| node.value(key, DEEPEST_MERGE))
    }

    pub fn text_at(self, path: &str) -> Option<&'d str> {
        self.get(path)?.text()
    }

    pub fn items_at(self, path: &str) -> Vec<Self> {
        self.get(path).map(Self::items).unwrap_or_default()
    }

    fn value(self, key: &str, depth: usize) -> Option<Self> {
        let entries = self.entries();
        let own = |key: &str| {
            entries
                .iter()
                .find(|(name, _)| *name == key)
                .map(|(_, value)| *value)
        };
        own(key).or_else(|| {
            let merged = own("<<").filter(|_| depth > 0)?;
            [merged]
                .into_iter()
                .chain(merged.items())
                .find_map(|other| other.value(key, depth - 1))
        })
    }

    /// A scalar's own bytes, without its quotes.
    pub fn place(self) -> Place {
        let Document {
            path, text, nodes, ..
        } = self.document;
        let span = nodes[self.index].span;
        let written = text.get(span.range()).unwrap_or_default();
        let value = self
            .text()
            .and_then(|value| written.find(value).map(|at| &written[at..at + value.len()]));
        Place {
            path: (*path).to_owned(),
            span: value
                .filter(|it| !it.is_empty())
                .map_or(span, |it| span_in(text, it)),
        }
    }

    pub fn pin(self, engine: Option<Engine>, notation: Notation) -> Pin {
        let text = self.text().filter(|text| !["~", "null"].contains(text));
        Pin::new(engine, notation, text.unwrap_or_default(), self.place())
    }
}
