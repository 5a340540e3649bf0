//! Hashes a block's contents, so that a rule can recognize a block that was only renamed.
//!
//! The hash ignores formatting, comments, `count`, `for_each` and `depends_on`. It also ignores
//! which resource or module a reference points to, since that may have been renamed too. These have
//! the same hash:
//!
//! ```hcl
//! resource "aws_subnet" "a" { vpc_id = aws_vpc.old.id }
//! resource "aws_subnet" "b" { vpc_id = aws_vpc.new.id }
//! ```

use std::hash::{DefaultHasher, Hash, Hasher};
use std::mem::discriminant;

use crate::model::split_reference;
use crate::syntax::{Attribute, Body, Expr, ExprKind, TraversalStep};

const META_ARGUMENTS: [&str; 3] = ["count", "for_each", "depends_on"];

pub(super) fn digest_of(body: &Body) -> String {
    let mut hasher = DefaultHasher::new();
    hash_body(body, &META_ARGUMENTS, &mut hasher);
    format!("{:016x}", hasher.finish())
}

fn hash_body(body: &Body, skipped: &[&str], hasher: &mut DefaultHasher) {
    let mut attributes: Vec<&Attribute> = body.attributes.iter().collect();
    attributes.retain(|attribute| !skipped.contains(&attribute.name.as_str()));
    // The order of arguments has no meaning. That of nested blocks can, so they are not sorted.
    attributes.sort_by_key(|attribute| &attribute.name);
    for attribute in attributes {
        attribute.name.hash(hasher);
        hash_expr(&attribute.value, hasher);
    }

    for block in &body.blocks {
        (&block.kind, block.label(0)).hash(hasher);
        hash_body(&block.body, &[], hasher);
        // Mark the end, so that `a { b {} }` and `a {} b {}` differ.
        "}".hash(hasher);
    }
}

fn hash_expr(expr: &Expr, hasher: &mut DefaultHasher) {
    discriminant(expr.kind()).hash(hasher);
    match expr.kind() {
        ExprKind::Traversal(operand, steps) => {
            hash_traversal(expr, operand, steps, hasher);
            return;
        }
        ExprKind::Bool(value) => value.hash(hasher),
        ExprKind::Number(number) => number.as_f64().map(f64::to_bits).hash(hasher),
        ExprKind::String(text) | ExprKind::Name(text, _) => text.hash(hasher),
        ExprKind::Call { name, expand, .. } => (name, expand).hash(hasher),
        ExprKind::Unary(operator, _) => operator.as_str().hash(hasher),
        ExprKind::Binary(operator, ..) => operator.as_str().hash(hasher),
        ExprKind::For(each) => {
            (
                &each.key_name,
                &each.value_name,
                each.key.is_some(),
                each.grouping,
            )
                .hash(hasher);
        }
        // The other kinds, such as tuples and conditionals, consist only of their children.
        _ => {}
    }

    expr.kind()
        .for_each_child(&mut |child| hash_expr(child, hasher));
    // Mark the end of the children, so that `[[a], b]` and `[[a, b]]` differ.
    hasher.write_u8(0);
}

fn hash_traversal(
    whole: &Expr,
    operand: &Expr,
    steps: &[TraversalStep],
    hasher: &mut DefaultHasher,
) {
    let steps = steps_after_address(whole).unwrap_or_else(|| {
        hash_expr(operand, hasher);
        steps
    });

    for step in steps {
        match step {
            TraversalStep::Attr(name, _) => name.hash(hasher),
            TraversalStep::Index(key) => hash_expr(key, hasher),
            TraversalStep::Splat => "*".hash(hasher),
        }
    }
    "]".hash(hasher);
}

/// Returns the steps after a resource or module address, such as `.id` in `aws_vpc.main.id`.
/// Returns `None` for other traversals.
fn steps_after_address(traversal: &Expr) -> Option<&[TraversalStep]> {
    let (first, steps) = traversal.as_reference()?;
    // A type has the form `provider_name`, unlike `var`, `local`, `each` or `path`.
    let is_resource_type = first.contains('_');
    if !is_resource_type && first != "data" && first != "module" {
        return None;
    }
    let (_, rest) = split_reference(first, steps)?;
    Some(rest)
}
