//! Tells a reference that hands on all of what it names from one of which only a part is used.
//!
//! For example, `jsonencode(a.b)` hands on all of `a.b`. But `a.b.id`, `length(a.b)` and
//! `[for x in a.b : x.id]` each keep only a part.

use crate::model::{Directory, Module, Reference, call_name};
use crate::syntax::{Body, Expr, ExprKind, Span, TraversalStep};

/// The functions whose result holds none of the attributes of their argument.
const SUMMARISING_FUNCTIONS: [&str; 3] = ["can", "keys", "length"];

/// Returns whether a reference, or the code around it, keeps only a part of the value.
pub(super) fn picks_a_part(directory: &Directory, reference: &Reference) -> bool {
    let module = &directory.module;

    // The first name after a call is an output, and that after a local object is a key. Either
    // may still stand for a whole resource.
    let names_of_whole = usize::from(is_call_or_object(module, &reference.target));
    if reference.members.len() > names_of_whole {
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

/// Finds the value of the local or of the argument that a reference stands in.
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

/// Returns whether an expression holds the value at `span`, and itself keeps only a part of it.
fn narrows_value_at(expr: &Expr, span: Span) -> bool {
    match expr.kind() {
        ExprKind::Traversal(base, steps) => base.span.contains(span) && names_an_attribute(steps),
        ExprKind::Call { name, .. } => {
            expr.span.contains(span) && SUMMARISING_FUNCTIONS.contains(&name.as_str())
        }
        ExprKind::For(comprehension) => {
            comprehension.collection.span.contains(span)
                && !uses_whole(&comprehension.value, &comprehension.value_name)
        }
        _ => false,
    }
}

/// Returns whether an expression uses a name anywhere without picking an attribute of it.
fn uses_whole(expr: &Expr, symbol: &str) -> bool {
    if let Some((name, steps)) = expr.as_reference() {
        return name == symbol && !names_an_attribute(steps);
    }

    let mut is_used = false;
    expr.kind()
        .each_child(&mut |child| is_used |= uses_whole(child, symbol));
    is_used
}

fn names_an_attribute(steps: &[TraversalStep]) -> bool {
    steps.iter().any(|step| step.name().is_some())
}
