//! The blocks of a Terraform module, as a tree.
//!
//! The host passes each block as a flat list of nodes, because WIT has no recursive types. Rules
//! call [`Directory::find`], which rebuilds the nesting.

use crate::bindings::regraft::rule::syntax::FlatBlock;
use crate::{Attribute, Directory, Label, Location, Span};

/// A top-level or nested block, with its arguments and child blocks.
#[derive(Clone, Debug)]
pub struct Block {
    pub path: String,
    pub kind: String,
    pub labels: Vec<Label>,
    pub span: Span,
    /// The span of the kind and the labels, such as `resource "aws_instance" "web"`.
    pub header: Span,
    pub attributes: Vec<Attribute>,
    pub children: Vec<Block>,
}

impl Directory {
    /// Returns the top-level blocks of the given kinds. If `provider` (`namespace/name`) is set,
    /// returns only that provider's blocks.
    pub fn find(&self, kinds: &[&str], provider: Option<&str>) -> Vec<Block> {
        let kinds: Vec<String> = kinds.iter().map(ToString::to_string).collect();
        self.blocks(&kinds, provider)
            .into_iter()
            .filter_map(Block::from_flat)
            .collect()
    }

    /// Returns the blocks in override files that modify a block returned by [`find`](Self::find).
    pub fn find_overrides(&self) -> Vec<Block> {
        self.overrides()
            .into_iter()
            .filter_map(Block::from_flat)
            .collect()
    }
}

impl Block {
    /// Builds the tree from the host's flat list of nodes.
    ///
    /// Children are listed after their parents, so iterating in reverse completes each node's
    /// children before the node itself.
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

    /// Returns the type of a `resource` or `data` block, such as `aws_instance`.
    pub fn resource_type(&self) -> &str {
        self.label(0)
    }

    /// Returns the block's name: the `web` of `resource "aws_instance" "web"` or `module "web"`.
    pub fn name(&self) -> &str {
        match self.kind.as_str() {
            "resource" | "data" | "ephemeral" => self.label(1),
            _ => self.label(0),
        }
    }

    /// Returns whether this is a `data` block.
    pub fn is_data_source(&self) -> bool {
        self.kind == "data"
    }

    /// Returns `type.name`, `data.type.name` or `module.name`.
    pub fn address(&self) -> String {
        if self.kind == "module" {
            return format!("module.{}", self.name());
        }
        let prefix = if self.is_data_source() { "data." } else { "" };
        format!("{prefix}{}.{}", self.resource_type(), self.label(1))
    }

    /// Returns the location of `span` in this block's file.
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
        self.children
            .iter()
            .filter(move |child| child.produces_kind(kind))
    }

    /// Returns the block that contains the arguments: the `content` of a `dynamic` block, or
    /// otherwise this block.
    pub fn content(&self) -> &Block {
        match self.child("content") {
            Some(content) if self.kind == "dynamic" => content,
            _ => self,
        }
    }

    /// Lists the bodies at a dotted path of block kinds, through `dynamic` blocks too.
    pub fn nested(&self, path: &str) -> Vec<&Block> {
        let mut bodies = vec![self];
        for kind in path.split('.') {
            bodies = bodies
                .into_iter()
                .flat_map(|block| block.written(kind))
                .map(Block::content)
                .collect();
        }
        bodies
    }

    /// Returns whether this is a `kind` block or a `dynamic "kind"` block.
    fn produces_kind(&self, kind: &str) -> bool {
        self.kind == kind || (self.kind == "dynamic" && self.label(0) == kind)
    }
}
