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
    /// Lists the top-level blocks of these kinds. With a provider (`namespace/name`), only its blocks.
    pub fn find(&self, kinds: &[&str], provider: Option<&str>) -> Vec<Block> {
        let kinds: Vec<String> = kinds.iter().map(ToString::to_string).collect();
        let blocks = self.blocks(&kinds, provider).into_iter();
        blocks.filter_map(Block::from_flat).collect()
    }

    /// Lists the blocks of override files that change one which [`find`](Self::find) gives.
    pub fn find_overrides(&self) -> Vec<Block> {
        self.overrides()
            .into_iter()
            .filter_map(Block::from_flat)
            .collect()
    }
}

impl Block {
    /// Children come after their parents, so from the end each node is complete when it is reached.
    fn from_flat(flat: FlatBlock) -> Option<Self> {
        let mut children_of: Vec<Vec<Block>> = vec![Vec::new(); flat.nodes.len()];
        for (index, node) in flat.nodes.into_iter().enumerate().rev() {
            let mut children = std::mem::take(&mut children_of[index]);
            children.reverse();
            let block = Self {
                path: flat.path.clone(),
                kind: node.kind,
                labels: node.labels,
                span: node.span,
                header: node.header,
                attributes: node.attributes,
                children,
            };

            match node.parent {
                Some(parent) => children_of[parent as usize].push(block),
                None => return Some(block),
            }
        }
        None
    }

    /// Returns the label at `index`, or the empty text.
    pub fn label(&self, index: usize) -> &str {
        self.labels.get(index).map_or("", |label| &label.text)
    }

    /// Returns `type.name`, `data.type.name` or `module.name`.
    pub fn address(&self) -> String {
        if self.kind == "module" {
            return format!("module.{}", self.label(0));
        }
        let prefix = if self.kind == "data" { "data." } else { "" };
        format!("{prefix}{}.{}", self.label(0), self.label(1))
    }

    /// Returns a place in this block's file.
    pub fn at(&self, span: Span) -> Location {
        let path = self.path.clone();
        Location { path, span }
    }

    pub fn attribute(&self, name: &str) -> Option<&Attribute> {
        self.attributes
            .iter()
            .find(|attribute| attribute.name == name)
    }

    /// Finds the first plain block of a kind.
    pub fn child(&self, kind: &str) -> Option<&Block> {
        self.children.iter().find(|child| child.kind == kind)
    }

    /// Lists the plain and `dynamic` blocks of a kind.
    pub fn written(&self, kind: &str) -> impl Iterator<Item = &Block> {
        self.children.iter().filter(move |child| child.gives(kind))
    }

    /// Returns the block that holds the arguments: the `content` of a `dynamic` one, and else this.
    pub fn content(&self) -> &Block {
        match self.child("content") {
            Some(content) if self.kind == "dynamic" => content,
            _ => self,
        }
    }

    /// Lists the bodies at a dotted path of block kinds, through `dynamic` blocks too.
    pub fn nested(&self, path: &str) -> Vec<&Block> {
        let mut found = vec![self];
        for kind in path.split('.') {
            let children = found.into_iter().flat_map(|block| block.written(kind));
            found = children.map(Block::content).collect();
        }
        found
    }

    fn gives(&self, kind: &str) -> bool {
        self.kind == kind || (self.kind == "dynamic" && self.label(0) == kind)
    }
}
