//! The expression tree. Nodes are shared, so a copy is cheap.

use std::sync::Arc;

use hcl::expr::{BinaryOperator, UnaryOperator};

use super::Span;

#[derive(Clone, Debug)]
pub struct Expr {
    kind: Arc<Kind>,
    /// Takes in any parentheses or `"${ }"` around it, which have no node of their own.
    pub span: Span,
    size: u32,
    height: u32,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    Null,
    Bool(bool),
    Number(hcl::Number),
    String(String),
    /// Parts that are turned to strings and joined.
    Template(Vec<Expr>),
    /// A value that is not known. It holds any expressions inside.
    Opaque(Vec<Expr>),
    Tuple(Vec<Expr>),
    Object(Vec<(Expr, Expr)>),
    Name(String, NameSpan),
    Traversal(Expr, Vec<Step>),
    Call {
        name: String,
        args: Vec<Expr>,
        expand: bool,
    },
    Unary(UnaryOperator, Expr),
    Binary(BinaryOperator, Expr, Expr),
    Conditional(Expr, Expr, Expr),
    For(Box<For>),
}

/// Where a name is written. It takes no part in comparisons.
#[derive(Clone, Copy, Debug, Default)]
pub struct NameSpan(pub Span);

impl PartialEq for NameSpan {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct For {
    pub key_name: Option<String>,
    pub value_name: String,
    pub collection: Expr,
    /// Present if the result is an object.
    pub key: Option<Expr>,
    pub value: Expr,
    pub condition: Option<Expr>,
    pub grouping: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    Attr(String, NameSpan),
    Index(Expr),
    /// `[*]`: every later step applies to each element.
    Splat,
}

impl Step {
    pub fn attr(name: &str) -> Self {
        Self::Attr(name.to_owned(), NameSpan::default())
    }

    pub fn name(&self) -> Option<&str> {
        match self {
            Self::Attr(name, _) => Some(name),
            _ => None,
        }
    }

    /// The attribute name or constant index, as the engine would spell an object key.
    pub fn key(&self) -> Option<String> {
        match self {
            Self::Attr(name, _) => Some(name.clone()),
            Self::Index(index) => index.scalar_text(),
            Self::Splat => None,
        }
    }
}

impl PartialEq for Expr {
    fn eq(&self, other: &Self) -> bool {
        self.size == other.size && self.kind == other.kind
    }
}

impl From<Kind> for Expr {
    fn from(kind: Kind) -> Self {
        let (mut size, mut below) = (1u32, 0);
        kind.each_child(&mut |child| {
            (size, below) = (size.saturating_add(child.size), child.height.max(below))
        });
        let own = if let Kind::Traversal(_, steps) = &kind {
            steps.len().try_into().unwrap_or(u32::MAX)
        } else {
            1
        };
        Self {
            kind: Arc::new(kind),
            span: Span::default(),
            size,
            height: below.saturating_add(own),
        }
    }
}

impl Expr {
    pub fn null() -> Self {
        Kind::Null.into()
    }

    pub fn string(text: impl Into<String>) -> Self {
        Kind::String(text.into()).into()
    }

    pub fn number(value: i64) -> Self {
        Kind::Number(value.into()).into()
    }

    pub fn name(name: &str) -> Self {
        Kind::Name(name.to_owned(), NameSpan::default()).into()
    }

    /// `root.member`, such as `each.key`.
    pub fn member(root: &str, member: &str) -> Self {
        Kind::Traversal(Self::name(root), vec![Step::attr(member)]).into()
    }

    pub fn call(name: &str, args: Vec<Expr>) -> Self {
        Kind::Call {
            name: name.to_owned(),
            args,
            expand: false,
        }
        .into()
    }

    pub fn at(mut self, span: Span) -> Self {
        self.span = span;
        self
    }

    pub fn kind(&self) -> &Kind {
        &self.kind
    }

    /// The number of nodes that printing it would visit.
    pub fn size(&self) -> u32 {
        self.size
    }

    /// The levels that it has, with one for each step of a traversal.
    pub fn height(&self) -> u32 {
        self.height
    }

    pub fn is_null(&self) -> bool {
        matches!(self.kind(), Kind::Null)
    }

    pub fn as_str(&self) -> Option<&str> {
        match self.kind() {
            Kind::String(text) => Some(text),
            _ => None,
        }
    }

    /// Also reads `"true"` and `"false"`, which the engines convert.
    pub fn as_bool(&self) -> Option<bool> {
        match self.kind() {
            Kind::Bool(value) => Some(*value),
            Kind::String(text) => text.parse().ok(),
            _ => None,
        }
    }

    pub fn as_integer(&self) -> Option<i64> {
        match self.kind() {
            Kind::Number(number) if !number.is_f64() => number.as_i64(),
            _ => None,
        }
    }

    /// The text that a literal string, whole number or boolean gives in a template.
    pub fn scalar_text(&self) -> Option<String> {
        match self.kind() {
            Kind::String(text) => Some(text.clone()),
            Kind::Bool(value) => Some(value.to_string()),
            _ => self.as_integer().map(|number| number.to_string()),
        }
    }

    pub fn items(&self) -> Option<&[Expr]> {
        match self.kind() {
            Kind::Tuple(items) => Some(items),
            _ => None,
        }
    }

    /// The value under `key` in an object literal. Of repeated keys the last one counts.
    pub fn field(&self, key: &str) -> Option<&Expr> {
        let Kind::Object(entries) = self.kind() else {
            return None;
        };
        entries
            .iter()
            .rev()
            .find(|(name, _)| name.as_str() == Some(key))
            .map(|(_, value)| value)
    }

    /// The arguments, if this calls `function`.
    pub fn args_of(&self, function: &str) -> Option<&[Expr]> {
        match self.kind() {
            Kind::Call {
                name,
                args,
                expand: false,
            } if name == function => Some(args),
            _ => None,
        }
    }

    /// The first name and the steps after it, if this is a name or a traversal of one.
    pub fn as_reference(&self) -> Option<(&str, &[Step])> {
        match self.kind() {
            Kind::Name(name, _) => Some((name, &[])),
            Kind::Traversal(base, steps) => match base.kind() {
                Kind::Name(name, _) => Some((name, steps)),
                _ => None,
            },
            _ => None,
        }
    }

    /// Whether it is made of literals alone.
    pub fn is_literal(&self) -> bool {
        match self.kind() {
            Kind::Null | Kind::Bool(_) | Kind::Number(_) | Kind::String(_) => true,
            Kind::Tuple(items) => items.iter().all(Self::is_literal),
            Kind::Object(entries) => entries
                .iter()
                .all(|(key, value)| key.is_literal() && value.is_literal()),
            _ => false,
        }
    }

    /// Whether `test` holds for this node or one inside it.
    pub fn any(&self, test: &mut dyn FnMut(&Expr) -> bool) -> bool {
        let mut found = test(self);
        self.kind
            .each_child(&mut |child| found = found || child.any(test));
        found
    }

    pub fn mentions(&self, symbol: &str) -> bool {
        self.any(&mut |expr| matches!(expr.kind(), Kind::Name(name, _) if name == symbol))
    }
}

impl Kind {
    pub fn each_child<'a>(&'a self, visit: &mut dyn FnMut(&'a Expr)) {
        match self {
            Self::Null | Self::Bool(_) | Self::Number(_) | Self::String(_) | Self::Name(..) => {}
            Self::Template(items)
            | Self::Opaque(items)
            | Self::Tuple(items)
            | Self::Call { args: items, .. } => {
                items.iter().for_each(visit);
            }
            Self::Object(entries) => entries
                .iter()
                .flat_map(|(key, value)| [key, value])
                .for_each(visit),
            Self::Traversal(base, steps) => {
                visit(base);
                for step in steps {
                    if let Step::Index(index) = step {
                        visit(index);
                    }
                }
            }
            Self::Unary(_, operand) => visit(operand),
            Self::Binary(_, left, right) => [left, right].into_iter().for_each(visit),
            Self::Conditional(test, yes, no) => [test, yes, no].into_iter().for_each(visit),
            Self::For(each) => [
                Some(&each.collection),
                each.key.as_ref(),
                Some(&each.value),
                each.condition.as_ref(),
            ]
            .into_iter()
            .flatten()
            .for_each(visit),
        }
    }

    /// The same node with each child replaced, in the order of [`Kind::each_child`].
    pub fn try_map<E>(&self, map: &mut dyn FnMut(&Expr) -> Result<Expr, E>) -> Result<Self, E> {
        let mut all = |items: &[Expr]| items.iter().map(&mut *map).collect::<Result<Vec<_>, E>>();
        Ok(match self {
            Self::Null | Self::Bool(_) | Self::Number(_) | Self::String(_) | Self::Name(..) => {
                self.clone()
            }
            Self::Template(items) => Self::Template(all(items)?),
            Self::Opaque(items) => Self::Opaque(all(items)?),
            Self::Tuple(items) => Self::Tuple(all(items)?),
            Self::Call { name, args, expand } => Self::Call {
                name: name.clone(),
                args: all(args)?,
                expand: *expand,
            },
            Self::Object(entries) => Self::Object(
                entries
                    .iter()
                    .map(|(key, value)| Ok((map(key)?, map(value)?)))
                    .collect::<Result<_, E>>()?,
            ),
            Self::Traversal(base, steps) => {
                let base = map(base)?;
                let steps = steps.iter().map(|step| match step {
                    Step::Index(index) => map(index).map(Step::Index),
                    other => Ok(other.clone()),
                });
                Self::Traversal(base, steps.collect::<Result<_, E>>()?)
            }
            Self::Unary(operator, operand) => Self::Unary(*operator, map(operand)?),
            Self::Binary(operator, left, right) => Self::Binary(*operator, map(left)?, map(right)?),
            Self::Conditional(test, yes, no) => Self::Conditional(map(test)?, map(yes)?, map(no)?),
            Self::For(each) => Self::For(Box::new(For {
                key_name: each.key_name.clone(),
                value_name: each.value_name.clone(),
                collection: map(&each.collection)?,
                key: each.key.as_ref().map(&mut *map).transpose()?,
                value: map(&each.value)?,
                condition: each.condition.as_ref().map(&mut *map).transpose()?,
                grouping: each.grouping,
            })),
        })
    }

    pub fn map(&self, map: &mut dyn FnMut(&Expr) -> Expr) -> Self {
        let Ok(kind) = self.try_map::<std::convert::Infallible>(&mut |child| Ok(map(child)));
        kind
    }
}

impl For {
    /// `[for value_name in collection : value]`
    pub fn list(value_name: &str, collection: Expr, value: Expr) -> Self {
        let value_name = value_name.to_owned();
        Self {
            key_name: None,
            value_name,
            collection,
            key: None,
            value,
            condition: None,
            grouping: false,
        }
    }

    /// `{ for key_name, value_name in collection : key_name => value }`
    pub fn map(key_name: &str, value_name: &str, collection: Expr, value: Expr) -> Self {
        let key = Some(Expr::name(key_name));
        Self {
            key_name: Some(key_name.to_owned()),
            key,
            ..Self::list(value_name, collection, value)
        }
    }

    pub fn names(&self) -> impl Iterator<Item = &String> {
        self.key_name.iter().chain([&self.value_name])
    }

    /// The parts in which its names are bound.
    pub fn inner(&self) -> impl Iterator<Item = &Expr> {
        self.key.iter().chain([&self.value]).chain(&self.condition)
    }
}

impl From<For> for Kind {
    fn from(each: For) -> Self {
        Self::For(Box::new(each))
    }
}
