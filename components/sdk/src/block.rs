//! Blocks as a tree.

use crate::bindings::regraft::rule::syntax::FlatBlock;
use crate::{Attribute, Directory, Label, Location, Span};

#[derive(Clone, Debug)]
pub struct Block {
    pub path: String,
    pub kind: String,
    pub labels: Vec<Label>,
    pub span: Span,
    /// The kind and the labels.
    pub header: Span,
    pub attributes: Vec<Attribute>,
    pub children: Vec<Block>,
}

impl Directory {
    /// Top-level blocks of these kinds. With a provider (`namespace/name`), only that provider's.
    pub fn find(&self, kinds: &[&str], provider: Option<&str>) -> Vec<Block> {
        let kinds: Vec<String> = kinds.iter().map(|kind| (*kind).to_owned()).collect();
        self.blocks(&kinds, provider)
            .into_iter()
            .filter_map(Block::from_flat)
            .collect()
    }
}

impl Block {
    fn from_flat(flat: FlatBlock) -> Option<Self> {
        let mut children: Vec<Vec<Block>> = vec![Vec::new(); flat.nodes.len()];
        for (index, node) in flat.nodes.into_iter().enumerate().rev() {
            let mut own = std::mem::take(&mut children[index]);
            own.reverse();
            let (kind, labels, attributes) = (node.kind, node.labels, node.attributes);
            let block = Self {
                path: flat.path.clone(),
                kind,
                labels,
                span: node.span,
                header: node.header,
                attributes,
                children: own,
            };
            match node.parent {
                Some(parent) => children[parent as usize].push(block),
                None => return Some(block),
            }
        }
        None
    }

    /// The label at `index`, or nothing.
    pub fn label(&self, index: usize) -> &str {
        self.labels.get(index).map_or("", |label| &label.text)
    }

    /// `type.name` or `data.type.name`.
    pub fn address(&self) -> String {
        format!(
            "{}{}.{}",
            if self.kind == "data" { "data." } else { "" },
            self.label(0),
            self.label(1)
        )
    }

    /// A place in this block's file.
    pub fn at(&self, span: Span) -> Location {
        Location {
            path: self.path.clone(),
            span,
        }
    }

    pub fn attribute(&self, name: &str) -> Option<&Attribute> {
        self.attributes
            .iter()
            .find(|attribute| attribute.name == name)
    }

    /// The first plain block of a kind.
    pub fn child(&self, kind: &str) -> Option<&Block> {
        self.children.iter().find(|child| child.kind == kind)
    }

    /// Plain and `dynamic` blocks of a kind.
    pub fn written(&self, kind: &str) -> impl Iterator<Item = &Block> {
        self.children.iter().filter(move |child| {
            child.kind == kind || (child.kind == "dynamic" && child.label(0) == kind)
        })
    }

    /// The block that holds the arguments: the `content` of a `dynamic` block, and else this one.
    pub fn content(&self) -> &Block {
        self.child("content")
            .filter(|_| self.kind == "dynamic")
            .unwrap_or(self)
    }

    /// The bodies at a dotted path of block kinds, through `dynamic` blocks too.
    pub fn nested(&self, path: &str) -> Vec<&Block> {
        let mut found = vec![self];
        for kind in path.split('.') {
            found = found
                .iter()
                .flat_map(|block| block.children.iter())
                .filter(|child| {
                    child.kind == kind || (child.kind == "dynamic" && child.label(0) == kind)
                })
                .map(Block::content)
                .collect();
        }
        found
    }
}
