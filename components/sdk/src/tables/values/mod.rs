//! What the code shows of a value: whether it may be null or empty, what it holds, where it is made.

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

/// Whether something holds. Of several that must all hold, the least counts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Truth {
    No,
    Unknown,
    /// For some callers.
    Partly,
    Yes,
}

impl From<bool> for Truth {
    fn from(holds: bool) -> Self {
        if holds { Self::Yes } else { Self::No }
    }
}

/// Returns what a literal says, without its quotes.
pub fn literal(value: &ParsedExpr) -> Option<&str> {
    match &value.tree.kind {
        ExpressionKind::Text(text) => Some(text),
        ExpressionKind::Null => Some("null"),
        ExpressionKind::Boolean(true) => Some("true"),
        ExpressionKind::Boolean(false) => Some("false"),
        // As it is written, since the tree may have rounded it.
        _ if value.source.parse::<f64>().is_ok() && value.tree.names().is_empty() => {
            Some(&value.source)
        }
        _ => None,
    }
}

/// Returns the declaration, if a value is just one of the directory's variables.
pub fn variable_of<'c>(context: &'c Context, value: &Expr) -> Option<&'c Block> {
    let (ExpressionKind::Member(name), [operand]) = (&value.kind, &value.children[..]) else {
        return None;
    };
    if operand.kind != ExpressionKind::Name("var".to_owned()) {
        return None;
    }
    context.variable(name)
}

/// Tells whether a block's `count` or `for_each` gives nothing for every caller.
pub fn has_no_instance(context: &Context, block: &Block) -> bool {
    let Some(repetition) = block.attribute("count").or(block.attribute("for_each")) else {
        return false;
    };
    holds_for_every_caller(context, &repetition.source, |value| {
        value.is_empty() || value.kind == ExpressionKind::Number(0.0)
    })
}

/// Tells whether the list or the blocks at a path have exactly one item for every caller.
pub fn has_one_item(context: &Context, body: &HclBody, path: &str) -> bool {
    let [member] = body.members_at(&names(path))[..] else {
        return false;
    };
    if member.is_block() {
        return !member.is_dynamic();
    }

    let written = ParsedExpr::or_unknown(&member.source).tree;
    if written.kind == ExpressionKind::Sequence {
        return written.children.len() == 1;
    }
    holds_for_every_caller(context, &member.source, |value| {
        value.kind == ExpressionKind::Sequence && value.children.len() == 1
    })
}

fn holds_for_every_caller(context: &Context, source: &str, test: fn(&Expr) -> bool) -> bool {
    let values = context.directory.values_of(source);
    !values.is_empty() && values.iter().all(test)
}
