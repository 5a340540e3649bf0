//! Expressions as a tree.

use crate::bindings::regraft::rule::host::parse_expression;
use crate::bindings::regraft::rule::syntax::ExpressionNode;
use crate::{Address, Attribute, Binding, Block, Directory, ExpressionKind, Span};

/// The world's `expression-kind` says what the children of each kind are.
#[derive(Clone, Debug)]
pub struct Expr {
    pub kind: ExpressionKind,
    pub span: Span,
    pub children: Vec<Expr>,
}

/// An expression with its text. The spans in its tree count from the start of that.
#[derive(Clone, Debug)]
pub struct ParsedExpr {
    pub source: String,
    pub tree: Expr,
    /// Whether it can be an operand without parentheses.
    pub is_term: bool,
    /// The span of each `for` expression, and the names that it binds.
    pub bindings: Vec<(Span, Binding)>,
    /// Where the names stand that no `for` in it binds.
    free_names: Vec<Span>,
}

impl Directory {
    /// Returns an argument as it is written.
    pub fn written(&self, block: &Block, attribute: &Attribute) -> Option<Expr> {
        Expr::from_flat(self.expression(&block.at(attribute.value_span))?)
    }

    /// Returns a whole file as an object, even if only Terraform 0.11 can read it. A block's key is
    /// a sequence of its kind and its labels.
    pub fn tree(&self, path: &str) -> Option<Expr> {
        Expr::from_flat(self.outline(path)?)
    }

    /// Works out each expression inside the block at an address.
    pub fn values_at(&self, within: &Address, sources: &[String]) -> Vec<Expr> {
        let values = self.evaluate(within, sources).into_iter();
        values.filter_map(Expr::from_flat).collect()
    }

    /// Works out some HCL, once for each distinct way that a root reaches this directory.
    pub fn values_of(&self, source: &str) -> Vec<Expr> {
        let values = self.resolve(source).into_iter();
        values.filter_map(Expr::from_flat).collect()
    }

    /// Works out an argument, once for each distinct way that a root reaches it. An omitted one is
    /// null.
    pub fn values(&self, block: &Block, name: &str) -> Vec<Expr> {
        match block.attribute(name) {
            Some(attribute) => self.values_of(&attribute.source),
            None => vec![Expr::leaf(ExpressionKind::Null, block.header)],
        }
    }
}

impl ParsedExpr {
    /// Returns `None` unless the text is one expression.
    pub fn parse(source: &str) -> Option<Self> {
        let parsed = parse_expression(source)?;
        let span_of = |node: u32| parsed.nodes[node as usize].span;
        let free_names = parsed.free_names.iter().copied().map(span_of).collect();
        let bindings = parsed
            .bindings
            .iter()
            .map(|own| (span_of(own.node), own.clone()))
            .collect();

        Some(Self {
            source: source.to_owned(),
            tree: Expr::from_flat(parsed.nodes)?,
            is_term: parsed.is_term,
            bindings,
            free_names,
        })
    }

    /// Like [`parse`](Self::parse), but takes any other text for an unknown value.
    pub fn or_unknown(source: &str) -> Self {
        Self::parse(source).unwrap_or_else(|| Self {
            source: source.to_owned(),
            tree: Expr::leaf(
                ExpressionKind::Unknown,
                Span {
                    start: 0,
                    end: source.len() as u32,
                },
            ),
            is_term: false,
            bindings: Vec::new(),
            free_names: Vec::new(),
        })
    }

    /// Returns the text of one of its nodes.
    pub fn source_of(&self, node: &Expr) -> &str {
        self.source.get(node.span.range()).unwrap_or_default()
    }

    /// Returns its text as an operand: in parentheses, unless it is one term.
    pub fn operand(&self) -> String {
        if self.is_term {
            return self.source.clone();
        }
        format!("({})", self.source)
    }

    /// Tells whether a node is this name, in a place where no `for` has bound the name anew.
    pub fn is_free(&self, node: &Expr, name: &str) -> bool {
        let is_name = matches!(&node.kind, ExpressionKind::Name(own) if own == name);
        is_name && self.free_names.contains(&node.span)
    }
}

impl Expr {
    fn leaf(kind: ExpressionKind, span: Span) -> Self {
        let children = Vec::new();
        Self {
            kind,
            span,
            children,
        }
    }

    /// Children come after their parents, so from the end each node is complete when it is reached.
    fn from_flat(nodes: Vec<ExpressionNode>) -> Option<Self> {
        let mut children_of: Vec<Vec<Expr>> = vec![Vec::new(); nodes.len()];
        for (index, node) in nodes.into_iter().enumerate().rev() {
            let mut expr = Self::leaf(node.kind, node.span);
            expr.children = std::mem::take(&mut children_of[index]);
            expr.children.reverse();

            match node.parent {
                Some(parent) => children_of[parent as usize].push(expr),
                None => return Some(expr),
            }
        }
        None
    }

    pub fn is_null(&self) -> bool {
        matches!(self.kind, ExpressionKind::Null)
    }

    /// Tells whether it is null, or a collection with nothing in it.
    pub fn is_empty(&self) -> bool {
        match self.kind {
            ExpressionKind::Null => true,
            ExpressionKind::Object | ExpressionKind::Sequence => self.children.is_empty(),
            _ => false,
        }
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

    /// Returns a bare name in a form that can be compared with one in another value. For an unknown
    /// key such as `key#3`, that is without its number.
    pub fn comparable_name(&self) -> Option<&str> {
        match &self.kind {
            ExpressionKind::Name(name) => name.split('#').next(),
            _ => None,
        }
    }

    pub fn calls(&self, function: &str) -> bool {
        matches!(&self.kind, ExpressionKind::Call(name) if name == function)
    }

    /// Lists the keys and values, if this is an object.
    pub fn entries(&self) -> Option<impl Iterator<Item = (&Expr, &Expr)>> {
        if self.kind != ExpressionKind::Object {
            return None;
        }
        Some(
            self.children
                .chunks_exact(2)
                .map(|pair| (&pair[0], &pair[1])),
        )
    }

    /// Lists the names of a traversal such as `a[0].b`, without its indexes.
    pub fn names(&self) -> Vec<&str> {
        match (&self.kind, self.children.first()) {
            (ExpressionKind::Name(name), _) => vec![name],
            (ExpressionKind::Member(name), Some(operand)) => [operand.names(), vec![name]].concat(),
            (ExpressionKind::Index | ExpressionKind::Splat, Some(operand)) => operand.names(),
            _ => Vec::new(),
        }
    }

    /// Lists itself and all that it holds, parents first.
    pub fn descendants(&self) -> Vec<&Self> {
        let mut all = Vec::new();
        let mut waiting = vec![self];
        while let Some(node) = waiting.pop() {
            waiting.extend(node.children.iter().rev());
            all.push(node);
        }
        all
    }
}
