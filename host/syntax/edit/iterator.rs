//! Rewrites the contents of a `dynamic` block for use in a `for` expression.
//!
//! This is needed when a `dynamic` block becomes an argument, or a value is moved out of one. The
//! block's iterator is an object with `key` and `value` attributes, whereas `for` binds two
//! separate variables. So `disk.value` becomes `disk`, and `disk.key` becomes `disk_key`.

use super::{EditError, EditResult, parse_value};
use crate::syntax::members::{DynamicLoop, MemberBody};
use crate::syntax::traversal::step_spans;
use crate::syntax::{Expr, ExprKind, TraversalStep};

/// Builds a `for` expression, without its brackets, that evaluates `item` for each element of a
/// `dynamic` block's collection.
///
/// For the iterator `disk` and `for_each = var.disks`:
///
/// ```text
/// disk.value.size    ->    for disk in var.disks : disk.size
/// disk.key           ->    for disk_key, disk in var.disks : disk_key
/// ```
///
/// Fails if `item` uses the iterator other than through `.key` or `.value`, or if the name of the
/// key variable is needed but already in use.
pub(super) fn print_for_clause(
    text: &str,
    repetition: DynamicLoop,
    item: &str,
) -> EditResult<String> {
    let name = repetition.iterator;
    let key_name = key_name(name);
    let misfit = || {
        EditError::misfit(format!(
            "The iterator `{name}` is used whole, or `{key_name}` is taken."
        ))
    };

    let expr = parse_value(item).ok_or_else(misfit)?;
    let mut uses = Vec::new();
    find_uses(&expr, name, &mut uses);
    // Replace from right to left, so that the remaining spans stay valid.
    uses.sort_by_key(|reference| std::cmp::Reverse(reference.span.start));

    let mut new_item = item.to_owned();
    let mut loop_variables = name.to_owned();
    for reference in uses {
        // A bare `disk` is the whole iterator object, which `for` has no variable for.
        let ExprKind::Traversal(operand, steps) = reference.kind() else {
            return Err(misfit());
        };
        let start = operand.span;
        // The span of the `.value` in `disk.value.size`. Later steps stay as they are.
        let first_step = step_spans(item, start.end, &steps[..1])[0];
        let new_name = match steps[0].key().as_deref() {
            Some("value") => name,
            Some("key") if !is_name_taken(&expr, &key_name) => {
                loop_variables = format!("{key_name}, {name}");
                &key_name
            }
            _ => return Err(misfit()),
        };
        new_item.replace_range(start.start..first_step.end, new_name);
    }

    let collection = &text[repetition.collection.span.range()];
    // `terraform fmt` formats `in (` like a function call, without the space.
    let space = if collection.starts_with('(') { "" } else { " " };
    Ok(format!(
        "for {loop_variables} in{space}{collection} : {new_item}"
    ))
}

/// Rewrites `name.value` to `name` and `name.key` to `name_key` in a syntax tree.
///
/// [`print_for_clause`] does the same to source text, and the editor's check compares the two
/// results.
pub(super) fn rewrite_iterator_references(expr: &Expr, name: &str) -> Expr {
    // A `for` that rebinds the name shadows the iterator everywhere but in its collection.
    if let ExprKind::For(for_expr) = expr.kind()
        && for_expr.names().any(|bound| bound == name)
    {
        let mut for_expr = (**for_expr).clone();
        for_expr.collection = rewrite_iterator_references(&for_expr.collection, name);
        return ExprKind::from(for_expr).into();
    }

    let rewritten: Expr = expr
        .kind()
        .map(&mut |child| rewrite_iterator_references(child, name))
        .into();
    let Some((first, [step, rest @ ..])) = rewritten.as_reference() else {
        return rewritten;
    };
    match step.key().as_deref() {
        Some("value") if first == name => reference(name, rest),
        Some("key") if first == name => reference(&key_name(name), rest),
        _ => rewritten,
    }
}

/// Returns whether any value in `body`, or in a nested block, refers to the iterator `name`.
pub(super) fn is_used(body: &MemberBody, name: &str) -> bool {
    for member in &body.members {
        let collection = member.repetition().map(|dynamic| dynamic.collection);
        let mut uses = Vec::new();
        if let Some(expr) = member.value().or(collection) {
            find_uses(expr, name, &mut uses);
        }
        // A block has exactly one body. For a `dynamic` block, that is its `content`.
        let is_used_inside = member.is_block() && is_used(&member.bodies[0], name);
        if !uses.is_empty() || is_used_inside {
            return true;
        }
    }
    false
}

/// Collects the references that start with `name`, except where an inner `for` shadows it.
fn find_uses<'e>(expr: &'e Expr, name: &str, uses: &mut Vec<&'e Expr>) {
    if let ExprKind::For(for_expr) = expr.kind()
        && for_expr.names().any(|bound| bound == name)
    {
        find_uses(&for_expr.collection, name, uses);
        return;
    }

    let Some((first, steps)) = expr.as_reference() else {
        expr.kind()
            .for_each_child(&mut |child| find_uses(child, name, uses));
        return;
    };
    if first == name {
        uses.push(expr);
    }
    // An index may use the iterator too, as in `var.sizes[disk.key]`.
    for step in steps {
        if let TraversalStep::Index(key) = step {
            find_uses(key, name, uses);
        }
    }
}

/// Returns whether `expr` refers to `name`, or contains a `for` that binds it.
fn is_name_taken(expr: &Expr, name: &str) -> bool {
    let mut binds_name = |part: &Expr| match part.kind() {
        ExprKind::For(for_expr) => for_expr.names().any(|bound| bound == name),
        _ => false,
    };
    expr.mentions(name) || expr.any(&mut binds_name)
}

fn reference(name: &str, steps: &[TraversalStep]) -> Expr {
    if steps.is_empty() {
        return Expr::name(name);
    }
    ExprKind::Traversal(Expr::name(name), steps.to_vec()).into()
}

fn key_name(iterator: &str) -> String {
    format!("{iterator}_key")
}
