//! Determines whether a reference uses a whole value or only a part of it.
//!
//! `value_flow` uses this to find triggers that depend on every attribute of a resource. For
//! example, `jsonencode(a.b)` uses all of `a.b`, whereas `a.b.id`, `length(a.b)` and
//! `[for x in a.b : x.id]` each use only a part.

use crate::model::{Directory, Module, Reference, call_name};
use crate::syntax::{Body, Expr, ExprKind, Span, TraversalStep};

/// The functions whose result contains none of their argument's attribute values.
const SUMMARISING_FUNCTIONS: [&str; 3] = ["can", "keys", "length"];

/// Returns whether a reference, or the expression around it, selects only a part of the value.
pub(super) fn selects_part_of_value(directory: &Directory, reference: &Reference) -> bool {
    let module = &directory.module;

    // Allow one member name after a module call (an output) or a local object (a key), since
    // `module.m.out` or `local.map.key` may still be a whole resource.
    let allowed_members = usize::from(is_call_or_object(module, &reference.target));
    if reference.members.len() > allowed_members {
        return true;
    }

    let Some(argument) = find_enclosing_value(module, reference) else {
        return false;
    };
    argument.any(&mut |expr| narrows_value_at(expr, reference.place.span))
}

fn is_call_or_object(module: &Module, address: &str) -> bool {
    if call_name(address).is_some() {
        return true;
    }
    local_value(module, address).is_some_and(|value| matches!(value.kind(), ExprKind::Object(_)))
}

/// Returns the expression of the local at an address such as `local.name`.
fn local_value<'m>(module: &'m Module, address: &str) -> Option<&'m Expr> {
    let name = address.strip_prefix("local.")?;
    Some(&module.local(name)?.attribute.value)
}

/// Finds the value of the local or argument that contains a reference.
fn find_enclosing_value<'m>(module: &'m Module, reference: &Reference) -> Option<&'m Expr> {
    if let Some(value) = local_value(module, &reference.holder) {
        return Some(value);
    }

    module
        .declarations(&reference.holder)
        .find_map(|item| find_argument_at(&item.block.body, reference.place.span))
}

fn find_argument_at(body: &Body, span: Span) -> Option<&Expr> {
    for attribute in &body.attributes {
        if attribute.value.span.contains(span) {
            return Some(&attribute.value);
        }
    }

    body.blocks
        .iter()
        .find_map(|block| find_argument_at(&block.body, span))
}

/// Returns whether `expr` contains the value at `span` and selects only a part of it.
fn narrows_value_at(expr: &Expr, span: Span) -> bool {
    match expr.kind() {
        // An attribute of an expression that contains the value, such as `one(a.b).id`.
        ExprKind::Traversal(base, steps) => base.span.contains(span) && selects_attribute(steps),
        ExprKind::Call { name, .. } => {
            expr.span.contains(span) && SUMMARISING_FUNCTIONS.contains(&name.as_str())
        }
        // A loop over the value that uses only parts of each element: `[for x in a.b : x.id]`.
        ExprKind::For(comprehension) => {
            comprehension.collection.span.contains(span)
                && !uses_whole_value(&comprehension.value, &comprehension.value_name)
        }
        _ => false,
    }
}

/// Returns whether `expr` uses `symbol` anywhere without selecting an attribute of it.
fn uses_whole_value(expr: &Expr, symbol: &str) -> bool {
    if let Some((name, steps)) = expr.as_reference() {
        return name == symbol && !selects_attribute(steps);
    }

    let mut is_used = false;
    expr.kind()
        .for_each_child(&mut |child| is_used |= uses_whole_value(child, symbol));
    is_used
}

fn selects_attribute(steps: &[TraversalStep]) -> bool {
    // An index such as `[0]` selects a whole instance, so only a step with a name counts.
    steps.iter().any(|step| step.name().is_some())
}
