//! HCL expressions, as a tree.
//!
//! The host parses and evaluates expressions, and returns each as a flat list of nodes that this
//! module turns into an [`Expr`]. Evaluation is partial: a result may still contain parts that are
//! not statically known. A module can be called with different arguments, so one expression can
//! have several values.

use crate::bindings::regraft::rule::host::parse_expression;
use crate::bindings::regraft::rule::syntax::ExpressionNode;
use crate::{Address, Attribute, Binding, Block, Directory, ExpressionKind, Span};

/// A node of an expression. `expression-kind` in the WIT interface documents each kind's children.
#[derive(Clone, Debug)]
pub struct Expr {
    pub kind: ExpressionKind,
    pub span: Span,
    pub children: Vec<Expr>,
}

/// An expression with its source text. Spans in the tree are relative to that text.
#[derive(Clone, Debug)]
pub struct ParsedExpr {
    pub source: String,
    pub tree: Expr,
    /// Whether the expression can be used as an operand without parentheses.
    pub is_term: bool,
    /// The span of each `for` expression, and the names that it binds.
    pub bindings: Vec<(Span, Binding)>,
    /// The spans of the names that no enclosing `for` expression binds.
    free_names: Vec<Span>,
}

impl Directory {
    /// Returns an argument's expression without evaluating it.
    pub fn written(&self, block: &Block, attribute: &Attribute) -> Option<Expr> {
        Expr::from_flat(self.expression(&block.at(attribute.value_span))?)
    }

    /// Returns a whole file as an object, even if only Terraform 0.11 can read it. A block's key is
    /// a sequence of its kind and its labels.
    pub fn tree(&self, path: &str) -> Option<Expr> {
        Expr::from_flat(self.outline(path)?)
    }

    /// Evaluates each of `sources` in the scope of the block at `within`.
    pub fn values_at(&self, within: &Address, sources: &[String]) -> Vec<Expr> {
        self.evaluate(within, sources)
            .into_iter()
            .filter_map(Expr::from_flat)
            .collect()
    }

    /// Evaluates HCL source, once for each distinct way that a root module reaches this directory.
    pub fn values_of(&self, source: &str) -> Vec<Expr> {
        self.resolve(source)
            .into_iter()
            .filter_map(Expr::from_flat)
            .collect()
    }

    /// Evaluates an argument, once for each distinct way that a root module reaches it. An omitted
    /// argument evaluates to null.
    pub fn values(&self, block: &Block, name: &str) -> Vec<Expr> {
        match block.attribute(name) {
            Some(attribute) => self.values_of(&attribute.source),
            None => vec![Expr::leaf(ExpressionKind::Null, block.header)],
        }
    }
}

impl ParsedExpr {
    /// Parses `source`. Returns `None` unless it is exactly one expression.
    pub fn parse(source: &str) -> Option<Self> {
        let parsed = parse_expression(source)?;
        let span_of = |node: u32| parsed.nodes[node as usize].span;
        let free_names = parsed.free_names.iter().copied().map(span_of).collect();
        let bindings = parsed
            .bindings
            .iter()
            .map(|candidate| (span_of(candidate.node), candidate.clone()))
            .collect();

        Some(Self {
            source: source.to_owned(),
            tree: Expr::from_flat(parsed.nodes)?,
            is_term: parsed.is_term,
            bindings,
            free_names,
        })
    }

    /// Parses like [`parse`](Self::parse), but treats invalid text as an unknown value.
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

    /// Returns the source text of a node of this expression.
    pub fn source_of(&self, node: &Expr) -> &str {
        self.source.get(node.span.range()).unwrap_or_default()
    }

    /// Returns the source text for use as an operand: `a + b` becomes `(a + b)`, and `a.b` is
    /// unchanged.
    pub fn operand(&self) -> String {
        if self.is_term {
            return self.source.clone();
        }
        format!("({})", self.source)
    }

    /// Returns whether `node` is the identifier `name`, and no enclosing `for` shadows it.
    pub fn is_free(&self, node: &Expr, name: &str) -> bool {
        let is_name = matches!(&node.kind, ExpressionKind::Name(candidate) if candidate == name);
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

    /// Builds the tree from the host's flat list of nodes.
    ///
    /// Children are listed after their parents, so iterating in reverse completes each node's
    /// children before the node itself.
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

    /// Returns whether the expression is null or an empty collection.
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

    /// Returns the value of a boolean literal. Accepts `"true"` and `"false"` too, as Terraform
    /// does.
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

    /// Returns this node and all its descendants, parents first.
    pub fn descendants(&self) -> Vec<&Self> {
        let mut nodes = Vec::new();
        let mut stack = vec![self];
        while let Some(node) = stack.pop() {
            stack.extend(node.children.iter().rev());
            nodes.push(node);
        }
        nodes
    }
}
