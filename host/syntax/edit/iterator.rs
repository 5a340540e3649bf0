//! Turns what a `dynamic` block repeats into what a `for` expression does.
//!
//! The block's iterator is an object, and the expression binds two names: `disk.value` becomes
//! `disk`, and `disk.key` becomes `disk_key`.

use super::{EditError, EditResult, parse_value};
use crate::syntax::members::{MemberBody, Repetition};
use crate::syntax::traversal::step_spans;
use crate::syntax::{Expr, ExprKind, TraversalStep};

/// Writes the inside of a `for` that gives `item` for each element: `for disk in var.disks : item`.
pub(super) fn for_clause(text: &str, repetition: Repetition, item: &str) -> EditResult<String> {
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
    uses.sort_by_key(|used| std::cmp::Reverse(used.span.start));

    let mut new_item = item.to_owned();
    let mut names = name.to_owned();
    for used in uses {
        let ExprKind::Traversal(operand, steps) = used.kind() else {
            return Err(misfit());
        };
        let start = operand.span;
        let first_step = step_spans(item, start.end, &steps[..1])[0];
        let new_name = match steps[0].key().as_deref() {
            Some("value") => name,
            Some("key") if !is_taken(&expr, &key_name) => {
                names = format!("{key_name}, {name}");
                &key_name
            }
            _ => return Err(misfit()),
        };
        new_item.replace_range(start.start..first_step.end, new_name);
    }

    let collection = &text[repetition.collection.span.range()];
    // `terraform fmt` takes `in (` for a call.
    let space = if collection.starts_with('(') { "" } else { " " };
    Ok(format!("for {names} in{space}{collection} : {new_item}"))
}

/// Makes the same change to a tree. The editor's check compares the two.
pub(super) fn in_terms_of_for(expr: &Expr, name: &str) -> Expr {
    if let ExprKind::For(each) = expr.kind()
        && each.names().any(|bound| bound == name)
    {
        let mut each = (**each).clone();
        each.collection = in_terms_of_for(&each.collection, name);
        return ExprKind::from(each).into();
    }

    let inner: Expr = expr
        .kind()
        .map(&mut |child| in_terms_of_for(child, name))
        .into();
    let Some((first, [step, rest @ ..])) = inner.as_reference() else {
        return inner;
    };
    match step.key().as_deref() {
        Some("value") if first == name => reference(name, rest),
        Some("key") if first == name => reference(&key_name(name), rest),
        _ => inner,
    }
}

/// Tells whether any value in a body names the iterator.
pub(super) fn is_used(body: &MemberBody, name: &str) -> bool {
    for member in &body.members {
        let collection = member.repetition().map(|inner| inner.collection);
        let mut uses = Vec::new();
        if let Some(expr) = member.value().or(collection) {
            find_uses(expr, name, &mut uses);
        }
        let is_used_inside = member.is_block() && is_used(&member.bodies[0], name);
        if !uses.is_empty() || is_used_inside {
            return true;
        }
    }
    false
}

/// Collects the references that start with `name`, except where a `for` binds that anew.
fn find_uses<'e>(expr: &'e Expr, name: &str, uses: &mut Vec<&'e Expr>) {
    if let ExprKind::For(each) = expr.kind()
        && each.names().any(|bound| bound == name)
    {
        find_uses(&each.collection, name, uses);
        return;
    }

    let Some((first, steps)) = expr.as_reference() else {
        expr.kind()
            .each_child(&mut |child| find_uses(child, name, uses));
        return;
    };
    if first == name {
        uses.push(expr);
    }
    for step in steps {
        if let TraversalStep::Index(key) = step {
            find_uses(key, name, uses);
        }
    }
}

/// Tells whether an expression reads a name, or has a `for` that binds it.
fn is_taken(expr: &Expr, name: &str) -> bool {
    let mut binds_name = |part: &Expr| match part.kind() {
        ExprKind::For(each) => each.names().any(|bound| bound == name),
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
