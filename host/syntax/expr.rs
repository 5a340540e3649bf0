//! The syntax tree for HCL expressions.
//!
//! All HCL parsers produce [`Expr`] nodes, and [`print`](super::print) turns them back into text.
//! Nodes are immutable and reference-counted, so cloning an expression is cheap.

use std::sync::Arc;

use hcl::expr::{BinaryOperator, UnaryOperator};

use super::Span;

/// An expression and its source span. Spans are ignored when expressions are compared.
#[derive(Clone, Debug)]
pub struct Expr {
    kind: Arc<ExprKind>,
    /// The source span, including any surrounding parentheses or `"${ }"`, which have no node.
    pub span: Span,
    size: u32,
    height: u32,
}

/// The type of an expression node, with its direct children.
#[derive(Clone, Debug, PartialEq)]
pub enum ExprKind {
    Null,
    Bool(bool),
    Number(hcl::Number),
    String(String),
    /// Parts that are converted to strings and joined, as in `"a-${b}"`.
    Template(Vec<Expr>),
    /// A value that is not known, with any expressions that are written inside it.
    Opaque(Vec<Expr>),
    Tuple(Vec<Expr>),
    /// Keys and their values, in the order in which they are written.
    Object(Vec<(Expr, Expr)>),
    /// A bare name, such as the `var` of `var.region`.
    Name(String, NameSpan),
    /// A value and the steps into it, as in `a.b[0]`.
    Traversal(Expr, Vec<TraversalStep>),
    Call {
        name: String,
        args: Vec<Expr>,
        /// Whether `...` follows the last argument.
        expand: bool,
    },
    Unary(UnaryOperator, Expr),
    Binary(BinaryOperator, Expr, Expr),
    /// The condition, the result if it is true, and the result if it is false.
    Conditional(Expr, Expr, Expr),
    For(Box<For>),
}

/// The source span of a name. All values compare equal, so that spans do not affect equality.
#[derive(Clone, Copy, Debug, Default)]
pub struct NameSpan(pub Span);

impl PartialEq for NameSpan {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

/// `{ for key_name, value_name in collection : key => value if condition }`, or its tuple form.
#[derive(Clone, Debug, PartialEq)]
pub struct For {
    pub key_name: Option<String>,
    pub value_name: String,
    pub collection: Expr,
    /// Present if the result is an object.
    pub key: Option<Expr>,
    pub value: Expr,
    pub condition: Option<Expr>,
    /// Whether `...` follows the value, which groups the values that have the same key.
    pub grouping: bool,
}

/// One step of a traversal.
#[derive(Clone, Debug, PartialEq)]
pub enum TraversalStep {
    /// `.name`
    Attr(String, NameSpan),
    /// `[key]`
    Index(Expr),
    /// `[*]`, after which every step applies to each element.
    Splat,
}

impl PartialEq for Expr {
    fn eq(&self, other: &Self) -> bool {
        // Compare sizes first, which rejects most unequal trees without traversing them.
        self.size == other.size && self.kind == other.kind
    }
}

impl From<ExprKind> for Expr {
    /// Creates an expression with an empty span, and computes its size and height.
    fn from(kind: ExprKind) -> Self {
        let mut size: u32 = 1;
        let mut highest_child = 0;
        kind.for_each_child(&mut |child| {
            size = size.saturating_add(child.size);
            highest_child = child.height.max(highest_child);
        });

        let own_height = match &kind {
            ExprKind::Traversal(_, steps) => steps.len().try_into().unwrap_or(u32::MAX),
            _ => 1,
        };

        Self {
            kind: Arc::new(kind),
            span: Span::default(),
            size,
            height: highest_child.saturating_add(own_height),
        }
    }
}

impl Expr {
    pub fn null() -> Self {
        ExprKind::Null.into()
    }

    pub fn string(text: impl Into<String>) -> Self {
        ExprKind::String(text.into()).into()
    }

    pub fn number(value: i64) -> Self {
        ExprKind::Number(value.into()).into()
    }

    pub fn name(name: &str) -> Self {
        ExprKind::Name(name.to_owned(), NameSpan::default()).into()
    }

    /// Creates `root.member`, such as `each.key`.
    pub fn member(root: &str, member: &str) -> Self {
        ExprKind::Traversal(Self::name(root), vec![TraversalStep::attr(member)]).into()
    }

    pub fn call(name: &str, args: Vec<Expr>) -> Self {
        Self::from(ExprKind::Call {
            name: name.to_owned(),
            args,
            expand: false,
        })
    }

    /// Creates a template, or one string if all the parts are strings.
    pub(super) fn from_template_parts(parts: Vec<Expr>) -> Self {
        let joined_text: Option<String> = parts.iter().map(Self::as_str).collect();
        match joined_text {
            Some(text) => Self::string(text),
            None => ExprKind::Template(parts).into(),
        }
    }

    /// Returns the same expression with another span.
    pub fn with_span(mut self, span: Span) -> Self {
        self.span = span;
        self
    }

    pub fn kind(&self) -> &ExprKind {
        &self.kind
    }

    /// Returns the number of nodes in the tree. A shared node counts once for each use.
    pub fn size(&self) -> u32 {
        self.size
    }

    /// Returns the number of levels in the tree. Each step of a traversal counts as a level.
    pub fn height(&self) -> u32 {
        self.height
    }

    pub fn is_null(&self) -> bool {
        matches!(self.kind(), ExprKind::Null)
    }

    /// Returns the text of a literal string.
    pub fn as_str(&self) -> Option<&str> {
        match self.kind() {
            ExprKind::String(text) => Some(text),
            _ => None,
        }
    }

    /// Returns a literal boolean. Also reads `"true"` and `"false"`, which the engines convert.
    pub fn as_bool(&self) -> Option<bool> {
        match self.kind() {
            ExprKind::Bool(value) => Some(*value),
            ExprKind::String(text) => text.parse().ok(),
            _ => None,
        }
    }

    /// Returns a literal whole number.
    pub fn as_integer(&self) -> Option<i64> {
        match self.kind() {
            ExprKind::Number(number) if !number.is_f64() => number.as_i64(),
            _ => None,
        }
    }

    /// Converts a literal string, integer or boolean to the text it would produce in a template.
    pub fn scalar_text(&self) -> Option<String> {
        match self.kind() {
            ExprKind::String(text) => Some(text.clone()),
            ExprKind::Bool(value) => Some(value.to_string()),
            _ => Some(self.as_integer()?.to_string()),
        }
    }

    /// Returns the items of a tuple.
    pub fn items(&self) -> Option<&[Expr]> {
        match self.kind() {
            ExprKind::Tuple(items) => Some(items),
            _ => None,
        }
    }

    /// Returns the value under `key` in an object. If the key is repeated, the last one counts.
    pub fn field(&self, key: &str) -> Option<&Expr> {
        let ExprKind::Object(entries) = self.kind() else {
            return None;
        };
        let (_, value) = entries
            .iter()
            .rfind(|(name, _)| name.as_str() == Some(key))?;
        Some(value)
    }

    /// Returns the arguments, if this is a call of `function` without `...`.
    pub fn as_call_to(&self, function: &str) -> Option<&[Expr]> {
        match self.kind() {
            ExprKind::Call { name, args, expand } if name == function && !expand => Some(args),
            _ => None,
        }
    }

    /// Returns the first name and the steps after it, if this is a name or a traversal of one.
    pub fn as_reference(&self) -> Option<(&str, &[TraversalStep])> {
        match self.kind() {
            ExprKind::Name(name, _) => Some((name, &[])),
            ExprKind::Traversal(base, steps) if let ExprKind::Name(name, _) = base.kind() => {
                Some((name, steps))
            }
            _ => None,
        }
    }

    /// Returns whether this is a literal, or a tuple or an object that contains only literals.
    pub fn is_literal(&self) -> bool {
        match self.kind() {
            ExprKind::Null | ExprKind::Bool(_) | ExprKind::Number(_) | ExprKind::String(_) => true,
            ExprKind::Tuple(items) => items.iter().all(Self::is_literal),
            ExprKind::Object(entries) => entries
                .iter()
                .all(|(key, value)| key.is_literal() && value.is_literal()),
            _ => false,
        }
    }

    /// Returns whether `test` is true for this node or any of its descendants.
    pub fn any(&self, test: &mut dyn FnMut(&Expr) -> bool) -> bool {
        let mut has_match = test(self);
        self.kind
            .for_each_child(&mut |child| has_match = has_match || child.any(test));
        has_match
    }

    /// Returns whether the bare name `symbol` occurs anywhere, even where a `for` binds it.
    pub fn mentions(&self, symbol: &str) -> bool {
        self.any(&mut |expr| matches!(expr.kind(), ExprKind::Name(name, _) if name == symbol))
    }
}

impl TraversalStep {
    /// Creates the step `.name`.
    pub fn attr(name: &str) -> Self {
        Self::Attr(name.to_owned(), NameSpan::default())
    }

    /// Returns the name in a step that is written `.name`.
    pub fn name(&self) -> Option<&str> {
        match self {
            Self::Attr(name, _) => Some(name),
            _ => None,
        }
    }

    /// Returns the attribute name or constant index as an object key: `.a` and `["a"]` are both
    /// `a`.
    pub fn key(&self) -> Option<String> {
        match self {
            Self::Attr(name, _) => Some(name.clone()),
            Self::Index(index) => index.scalar_text(),
            Self::Splat => None,
        }
    }
}

impl For {
    /// Creates `[for value_name in collection : value]`.
    pub fn list(value_name: &str, collection: Expr, value: Expr) -> Self {
        Self {
            key_name: None,
            value_name: value_name.to_owned(),
            collection,
            key: None,
            value,
            condition: None,
            grouping: false,
        }
    }

    /// Creates `{ for key_name, value_name in collection : key_name => value }`.
    pub fn map(key_name: &str, value_name: &str, collection: Expr, value: Expr) -> Self {
        Self {
            key_name: Some(key_name.to_owned()),
            key: Some(Expr::name(key_name)),
            ..Self::list(value_name, collection, value)
        }
    }

    /// Returns the one or two names that the loop binds.
    pub fn names(&self) -> impl Iterator<Item = &String> {
        self.key_name.iter().chain([&self.value_name])
    }

    /// Returns the parts in which the loop variables are in scope: the key, value and condition.
    pub fn body_parts(&self) -> impl Iterator<Item = &Expr> {
        self.key.iter().chain([&self.value]).chain(&self.condition)
    }
}

impl From<For> for ExprKind {
    fn from(for_expr: For) -> Self {
        Self::For(Box::new(for_expr))
    }
}
