//! Expressions as a tree.

use crate::bindings::regraft::rule::syntax::ExpressionNode;
use crate::{Address, Attribute, Block, Directory, ExpressionKind, Span};

/// The world's `expression-kind` says what the children of each kind are.
#[derive(Clone, Debug)]
pub struct Expr {
    pub kind: ExpressionKind,
    pub span: Span,
    pub children: Vec<Expr>,
}

impl Directory {
    /// An argument as it is written.
    pub fn written(&self, block: &Block, attribute: &Attribute) -> Option<Expr> {
        self.expression(&block.at(attribute.value_span))
            .and_then(Expr::from_flat)
    }

    /// A whole file as an object, even if only Terraform 0.11 can read it. A block's key is a sequence.
    pub fn tree(&self, path: &str) -> Option<Expr> {
        self.outline(path).and_then(Expr::from_flat)
    }

    /// What each expression comes to inside the block at an address.
    pub fn values_at(&self, within: &Address, sources: &[String]) -> Vec<Expr> {
        self.evaluate(within, sources)
            .into_iter()
            .filter_map(Expr::from_flat)
            .collect()
    }

    /// What HCL comes to, once for each distinct way that a root reaches this directory.
    pub fn values_of(&self, source: &str) -> Vec<Expr> {
        self.resolve(source)
            .into_iter()
            .filter_map(Expr::from_flat)
            .collect()
    }

    /// What an argument comes to, once for each distinct way that a root reaches it. An omitted one is null.
    pub fn values(&self, block: &Block, name: &str) -> Vec<Expr> {
        match block.attribute(name) {
            Some(attribute) => self.values_of(&attribute.source),
            None => vec![Expr {
                kind: ExpressionKind::Null,
                span: block.header,
                children: Vec::new(),
            }],
        }
    }
}

impl Expr {
    fn from_flat(nodes: Vec<ExpressionNode>) -> Option<Self> {
        let mut children: Vec<Vec<Expr>> = vec![Vec::new(); nodes.len()];
        for (index, node) in nodes.into_iter().enumerate().rev() {
            let mut own = std::mem::take(&mut children[index]);
            own.reverse();
            let expr = Self {
                kind: node.kind,
                span: node.span,
                children: own,
            };
            match node.parent {
                Some(parent) => children[parent as usize].push(expr),
                None => return Some(expr),
            }
        }
        None
    }

    pub fn is_null(&self) -> bool {
        matches!(self.kind, ExpressionKind::Null)
    }

    /// Null, or a collection with nothing in it.
    pub fn is_empty(&self) -> bool {
        self.is_null()
            || (matches!(self.kind, ExpressionKind::Object | ExpressionKind::Sequence)
                && self.children.is_empty())
    }

    pub fn text(&self) -> Option<&str> {
        match &self.kind {
            ExpressionKind::Text(text) => Some(text),
            _ => None,
        }
    }

    /// Also reads `"true"` and `"false"`, which the engines convert.
    pub fn boolean(&self) -> Option<bool> {
        match &self.kind {
            ExpressionKind::Boolean(value) => Some(*value),
            _ => self.text()?.parse().ok(),
        }
    }

    pub fn calls(&self, function: &str) -> bool {
        matches!(&self.kind, ExpressionKind::Call(name) if name == function)
    }

    /// The keys and values, if this is an object.
    pub fn entries(&self) -> Option<impl Iterator<Item = (&Expr, &Expr)>> {
        matches!(self.kind, ExpressionKind::Object).then(|| {
            self.children
                .chunks_exact(2)
                .map(|pair| (&pair[0], &pair[1]))
        })
    }

    /// The names of a traversal such as `a[0].b`, without its indexes.
    pub fn names(&self) -> Vec<&str> {
        match (&self.kind, self.children.first()) {
            (ExpressionKind::Name(name), _) => vec![name],
            (ExpressionKind::Member(name), Some(operand)) => [operand.names(), vec![name]].concat(),
            (ExpressionKind::Index | ExpressionKind::Splat, Some(operand)) => operand.names(),
            _ => Vec::new(),
        }
    }
}
