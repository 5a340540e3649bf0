//! Static analysis of argument values: whether one may be null or empty, what it contains, and
//! where it is defined.
//!
//! A table's entries use these results to evaluate their conditions and to choose a safe rewrite. A
//! module can have several *callers* that pass different arguments, so most checks consider the
//! value for each of them.

pub mod conditions;
pub mod encoding;
pub mod origins;
mod presence;
pub mod properties;
pub mod substitute;
pub mod transform;

pub use presence::presence;

use super::context::Context;
use super::entry::names;
use crate::{Block, Expr, ExpressionKind, HclBody, ParsedExpr};

/// The result of a static check. The variants are ordered so that `min` acts as a logical AND.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Truth {
    No,
    Unknown,
    /// True for some callers only.
    Partly,
    Yes,
}

impl From<bool> for Truth {
    fn from(is_true: bool) -> Self {
        if is_true { Self::Yes } else { Self::No }
    }
}

/// Returns the text of a literal without its quotes, or `None` for any other expression.
pub fn literal(value: &ParsedExpr) -> Option<&str> {
    match &value.tree.kind {
        ExpressionKind::Text(text) => Some(text),
        ExpressionKind::Null => Some("null"),
        ExpressionKind::Boolean(true) => Some("true"),
        ExpressionKind::Boolean(false) => Some("false"),
        // Return a number's source text, since parsing may have rounded it.
        // Also require that it is no identifier, because Rust parses `inf` and `nan` as numbers.
        _ if value.source.parse::<f64>().is_ok() && value.tree.names().is_empty() => {
            Some(&value.source)
        }
        _ => None,
    }
}

/// Returns the `variable` block that `value` refers to, if the value is exactly `var.NAME`.
pub fn variable_of<'c>(context: &'c Context, value: &Expr) -> Option<&'c Block> {
    let (ExpressionKind::Member(name), [operand]) = (&value.kind, &value.children[..]) else {
        return None;
    };
    if operand.kind != ExpressionKind::Name("var".to_owned()) {
        return None;
    }
    context.variable(name)
}

/// Returns whether a block's `count` or `for_each` yields no instances for every caller.
pub fn has_no_instance(context: &Context, block: &Block) -> bool {
    let Some(repetition) = block.attribute("count").or(block.attribute("for_each")) else {
        return false;
    };
    holds_for_every_caller(context, &repetition.source, |value| {
        value.is_empty() || value.kind == ExpressionKind::Number(0.0)
    })
}

/// Returns whether the list or the blocks at a path have exactly one item for every caller.
pub fn has_one_item(context: &Context, body: &HclBody, path: &str) -> bool {
    let [member] = body.members_at(&names(path))[..] else {
        return false;
    };
    if member.is_block() {
        return !member.is_dynamic();
    }

    let expression = ParsedExpr::or_unknown(&member.source).tree;
    if expression.kind == ExpressionKind::Sequence {
        return expression.children.len() == 1;
    }
    holds_for_every_caller(context, &member.source, |value| {
        value.kind == ExpressionKind::Sequence && value.children.len() == 1
    })
}

/// Returns whether `source` evaluates to at least one value, and all its values satisfy `test`.
fn holds_for_every_caller(context: &Context, source: &str, test: fn(&Expr) -> bool) -> bool {
    let values = context.directory.values_of(source);
    !values.is_empty() && values.iter().all(test)
}
