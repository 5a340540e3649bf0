//! Turns an expression into the flat list of nodes that the world carries.
//!
//! The host keeps `a.b[0]` as one node with two steps. A rule gets a node for each step, and the
//! last step is the outermost.

use crate::rules::wit::hcl::{Binding, ScopedExpression};
use crate::rules::wit::syntax::{ExpressionKind, ExpressionNode};
use crate::syntax::traversal::{bare_span, is_term, step_spans};
use crate::syntax::{Expr, For, Kind, Span, Step};

/// Flattens an expression whose text is not at hand.
pub(super) fn flatten(expr: &Expr) -> Vec<ExpressionNode> {
    let mut flattener = Flattener::default();
    flattener.add(expr, None);
    flattener.nodes
}

/// Flattens the expression that `source` parses to, with exact spans and its scopes.
pub(super) fn flatten_with_scopes(source: &str, expr: &Expr) -> ScopedExpression {
    let mut flattener = Flattener {
        source: Some(source),
        ..Flattener::default()
    };
    flattener.add(expr, None);

    ScopedExpression {
        nodes: flattener.nodes,
        bindings: flattener.bindings,
        free_names: flattener.free_names,
        is_term: is_term(source, expr),
    }
}

#[derive(Default)]
struct Flattener<'e> {
    source: Option<&'e str>,
    nodes: Vec<ExpressionNode>,
    bindings: Vec<Binding>,
    free_names: Vec<u32>,
    /// The names that the `for` expressions around the node at hand have bound.
    bound: Vec<&'e str>,
}

impl<'e> Flattener<'e> {
    fn add(&mut self, expr: &'e Expr, parent: Option<u32>) {
        match expr.kind() {
            Kind::Traversal(operand, steps) => self.add_traversal(expr, operand, steps, parent),
            Kind::For(each) => self.add_for(expr, each, parent),
            Kind::Name(name, _) if self.source.is_some() => {
                let node = self.push(node_kind(expr), bare_span(expr), parent);
                if !self.bound.contains(&name.as_str()) {
                    self.free_names.push(node);
                }
            }
            other => {
                let node = self.push(node_kind(expr), expr.span, parent);
                other.each_child(&mut |child| self.add(child, Some(node)));
            }
        }
    }

    fn add_for(&mut self, expr: &Expr, each: &'e For, parent: Option<u32>) {
        let node = self.push(ExpressionKind::Comprehension, expr.span, parent);
        self.bindings.push(Binding {
            node,
            key_name: each.key_name.clone(),
            value_name: each.value_name.clone(),
        });
        self.add(&each.collection, Some(node));

        let outer = self.bound.len();
        self.bound.extend(each.names().map(String::as_str));
        for inner in each.inner() {
            self.add(inner, Some(node));
        }
        self.bound.truncate(outer);
    }

    fn add_traversal(
        &mut self,
        whole: &Expr,
        operand: &'e Expr,
        steps: &'e [Step],
        mut parent: Option<u32>,
    ) {
        let spans = match self.source {
            Some(source) if operand.span != Span::default() => exact_spans(source, operand, steps),
            _ => approximate_spans(whole, operand, steps),
        };

        let mut nodes = Vec::with_capacity(steps.len());
        for (step, span) in steps.iter().zip(spans).rev() {
            parent = Some(self.push(step_kind(step), span, parent));
            nodes.push(parent);
        }
        self.add(operand, parent);

        for (step, node) in steps.iter().zip(nodes.into_iter().rev()) {
            if let Step::Index(key) = step {
                self.add(key, node);
            }
        }
    }

    fn push(&mut self, kind: ExpressionKind, span: Span, parent: Option<u32>) -> u32 {
        let span = span.into();
        self.nodes.push(ExpressionNode { parent, kind, span });
        self.nodes.len() as u32 - 1
    }
}

/// Returns, for each step, the span of the traversal up to and with that step.
fn exact_spans(source: &str, operand: &Expr, steps: &[Step]) -> Vec<Span> {
    let start = operand.span;
    let spans = step_spans(source, start.end, steps).into_iter();
    spans.map(|step| Span::new(start.start, step.end)).collect()
}

/// The same without the text: each step ends where the next one seems to start.
fn approximate_spans(whole: &Expr, operand: &Expr, steps: &[Step]) -> Vec<Span> {
    let mut spans = Vec::with_capacity(steps.len());
    let mut span = whole.span;
    for step in steps.iter().rev() {
        spans.push(span);
        let step_start = match step {
            Step::Attr(_, name) => name.0.start.saturating_sub(1),
            Step::Index(key) => key.span.start.saturating_sub(1),
            Step::Splat => span.end,
        };
        span = Span::new(operand.span.start, step_start.max(operand.span.start));
    }
    spans.reverse();
    spans
}

fn step_kind(step: &Step) -> ExpressionKind {
    match step {
        Step::Attr(name, _) => ExpressionKind::Member(name.clone()),
        Step::Index(_) => ExpressionKind::Index,
        Step::Splat => ExpressionKind::Splat,
    }
}

fn node_kind(expr: &Expr) -> ExpressionKind {
    match expr.kind() {
        Kind::Null => ExpressionKind::Null,
        Kind::Bool(value) => ExpressionKind::Boolean(*value),
        Kind::Number(number) => number
            .as_f64()
            .map_or(ExpressionKind::Unknown, ExpressionKind::Number),
        Kind::String(text) => ExpressionKind::Text(text.clone()),
        Kind::Opaque(parts) if parts.is_empty() => ExpressionKind::Unknown,
        Kind::Template(_) | Kind::Opaque(_) => ExpressionKind::Template,
        Kind::Tuple(_) => ExpressionKind::Sequence,
        Kind::Object(_) => ExpressionKind::Object,
        Kind::Name(name, _) => ExpressionKind::Name(name.clone()),
        Kind::Call { name, .. } => ExpressionKind::Call(name.clone()),
        Kind::Unary(operator, _) => ExpressionKind::Operation(operator.as_str().to_owned()),
        Kind::Binary(operator, ..) => ExpressionKind::Operation(operator.as_str().to_owned()),
        Kind::Conditional(..) => ExpressionKind::Conditional,
        Kind::For(_) => ExpressionKind::Comprehension,
        // Its steps become nodes of their own.
        Kind::Traversal(..) => ExpressionKind::Unknown,
    }
}
