//! Converts an expression tree to the flat node list that is passed to rules.
//!
//! WIT has no recursive types, so each node refers to its parent by index.
//!
//! The host keeps `a.b[0]` as one node with two steps. A rule gets a node for each step, and the
//! last step is the outermost.

use crate::rules::wit::hcl::{Binding, ScopedExpression};
use crate::rules::wit::syntax::{ExpressionKind, ExpressionNode};
use crate::syntax::traversal::{is_safe_operand, span_without_wrappers, step_spans};
use crate::syntax::{Expr, ExprKind, For, Span, TraversalStep};

/// Flattens an expression whose source text is not available. The spans of traversal steps are
/// approximate.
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
        is_term: is_safe_operand(source, expr),
    }
}

/// A visitor that appends one node per subexpression and tracks variable scopes.
#[derive(Default)]
struct Flattener<'e> {
    source: Option<&'e str>,
    nodes: Vec<ExpressionNode>,
    bindings: Vec<Binding>,
    free_names: Vec<u32>,
    /// The names bound by the `for` expressions that enclose the current node.
    bound: Vec<&'e str>,
}

impl<'e> Flattener<'e> {
    fn add(&mut self, expr: &'e Expr, parent: Option<u32>) {
        match expr.kind() {
            ExprKind::Traversal(operand, steps) => self.add_traversal(expr, operand, steps, parent),
            ExprKind::For(each) => self.add_for(expr, each, parent),
            ExprKind::Name(name, _) if self.source.is_some() => {
                let node = self.push(node_kind(expr), span_without_wrappers(expr), parent);
                if !self.bound.contains(&name.as_str()) {
                    self.free_names.push(node);
                }
            }
            other => {
                let node = self.push(node_kind(expr), expr.span, parent);
                other.for_each_child(&mut |child| self.add(child, Some(node)));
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
        // The collection is outside the loop's scope: in `for x in x`, the second `x` is the outer
        // one.
        self.add(&each.collection, Some(node));

        let outer = self.bound.len();
        self.bound.extend(each.names().map(String::as_str));
        for inner in each.body_parts() {
            self.add(inner, Some(node));
        }
        self.bound.truncate(outer);
    }

    fn add_traversal(
        &mut self,
        whole: &Expr,
        operand: &'e Expr,
        steps: &'e [TraversalStep],
        mut parent: Option<u32>,
    ) {
        let spans = match self.source {
            Some(source) if operand.span != Span::default() => exact_spans(source, operand, steps),
            _ => approximate_spans(whole, operand, steps),
        };

        let mut nodes = Vec::with_capacity(steps.len());
        // Add the steps from the last to the first, each as the parent of the one before it: `[0]`,
        // then `.b`, then the operand `a`.
        for (step, span) in steps.iter().zip(spans).rev() {
            parent = Some(self.push(step_kind(step), span, parent));
            nodes.push(parent);
        }
        self.add(operand, parent);

        // The key of an index is that step's second child, after what it indexes.
        for (step, node) in steps.iter().zip(nodes.into_iter().rev()) {
            if let TraversalStep::Index(key) = step {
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

/// Returns the span of each prefix of a traversal: `a.b` and `a.b[0]` for `a.b[0]`.
fn exact_spans(source: &str, operand: &Expr, steps: &[TraversalStep]) -> Vec<Span> {
    let start = operand.span;
    let spans = step_spans(source, start.end, steps).into_iter();
    spans.map(|step| Span::new(start.start, step.end)).collect()
}

/// Estimates the result of [`exact_spans`] without the source text, by ending each step where the
/// next starts.
fn approximate_spans(whole: &Expr, operand: &Expr, steps: &[TraversalStep]) -> Vec<Span> {
    let mut spans = Vec::with_capacity(steps.len());
    let mut span = whole.span;
    for step in steps.iter().rev() {
        spans.push(span);
        // A step starts one byte before its name or key, at the `.` or `[`. A splat has no span.
        let step_start = match step {
            TraversalStep::Attr(_, name) => name.0.start.saturating_sub(1),
            TraversalStep::Index(key) => key.span.start.saturating_sub(1),
            TraversalStep::Splat => span.end,
        };
        span = Span::new(operand.span.start, step_start.max(operand.span.start));
    }
    spans.reverse();
    spans
}

fn step_kind(step: &TraversalStep) -> ExpressionKind {
    match step {
        TraversalStep::Attr(name, _) => ExpressionKind::Member(name.clone()),
        TraversalStep::Index(_) => ExpressionKind::Index,
        TraversalStep::Splat => ExpressionKind::Splat,
    }
}

fn node_kind(expr: &Expr) -> ExpressionKind {
    match expr.kind() {
        ExprKind::Null => ExpressionKind::Null,
        ExprKind::Bool(value) => ExpressionKind::Boolean(*value),
        ExprKind::Number(number) => number
            .as_f64()
            .map_or(ExpressionKind::Unknown, ExpressionKind::Number),
        ExprKind::String(text) => ExpressionKind::Text(text.clone()),
        // An opaque node without parts is how the host represents an unknown value.
        ExprKind::Opaque(parts) if parts.is_empty() => ExpressionKind::Unknown,
        ExprKind::Template(_) | ExprKind::Opaque(_) => ExpressionKind::Template,
        ExprKind::Tuple(_) => ExpressionKind::Sequence,
        ExprKind::Object(_) => ExpressionKind::Object,
        ExprKind::Name(name, _) => ExpressionKind::Name(name.clone()),
        ExprKind::Call { name, .. } => ExpressionKind::Call(name.clone()),
        ExprKind::Unary(operator, _) => ExpressionKind::Operation(operator.as_str().to_owned()),
        ExprKind::Binary(operator, ..) => ExpressionKind::Operation(operator.as_str().to_owned()),
        ExprKind::Conditional(..) => ExpressionKind::Conditional,
        ExprKind::For(_) => ExpressionKind::Comprehension,
        // Not reached: `add_traversal` creates a node for each step instead.
        ExprKind::Traversal(..) => ExpressionKind::Unknown,
    }
}
