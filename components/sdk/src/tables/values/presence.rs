//! Whether a value that is not written out holds a member.
//!
//! No edit can follow `disk.size` into `disk = var.disk`. But the variable's type, or what the
//! callers pass, often shows whether there is a `size` at all.

use super::properties::{branches, calls_any};
use super::{Truth, variable_of};
use crate::tables::context::Context;
use crate::{Expr, ExpressionKind, ParsedExpr};

/// The functions whose result holds just the members of their arguments.
const KEEP_MEMBERS: [&str; 10] = [
    "coalesce",
    "coalescelist",
    "concat",
    "distinct",
    "flatten",
    "merge",
    "one",
    "tolist",
    "toset",
    "try",
];

/// Tells whether a value has a member at a path of names: for every caller, for some, or for none.
pub fn presence(context: &Context, source: &str, names: &[&str]) -> Truth {
    let values = context.directory.values_of(source);
    let by_value = combined(values.iter().map(|value| in_value(value, names)));
    if by_value != Truth::Unknown {
        return by_value;
    }

    let written = ParsedExpr::or_unknown(source);
    let variable = variable_of(context, &written.tree);
    match variable.and_then(|variable| variable.attribute("type")) {
        Some(constraint) => in_type(&ParsedExpr::or_unknown(&constraint.source).tree, names),
        None => Truth::Unknown,
    }
}

fn in_value(value: &Expr, names: &[&str]) -> Truth {
    let Some((first, rest)) = names.split_first() else {
        return Truth::Yes;
    };
    let in_parts = |parts: &[Expr]| combined(parts.iter().map(|part| in_value(part, names)));

    match value.kind {
        ExpressionKind::Object => match find_entry(value, first) {
            Ok(inner) => in_value(inner, rest),
            Err(truth) => truth,
        },
        _ if value.is_empty() => Truth::No,
        ExpressionKind::Sequence => in_parts(&value.children),
        ExpressionKind::Conditional => in_parts(branches(value)),
        _ if calls_any(value, &KEEP_MEMBERS) => in_parts(&value.children),
        _ => Truth::Unknown,
    }
}

/// The engine drops the keys that an `object` type lacks, and gives the value all that it has.
fn in_type(constraint: &Expr, names: &[&str]) -> Truth {
    let Some((first, rest)) = names.split_first() else {
        return Truth::Yes;
    };
    let Some(inner) = constraint.children.first() else {
        return Truth::Unknown;
    };

    if calls_any(constraint, &["list", "set", "optional"]) {
        return in_type(inner, names);
    }
    if !constraint.calls("object") {
        return Truth::Unknown;
    }
    match find_entry(inner, first) {
        Ok(member_type) => in_type(member_type, rest),
        Err(truth) => truth,
    }
}

/// Finds the value under a key. The error says whether the object surely lacks that.
fn find_entry<'e>(object: &'e Expr, name: &str) -> Result<&'e Expr, Truth> {
    let mut missing = Truth::No;
    for (key, value) in object.entries().ok_or(Truth::Unknown)? {
        match key.text() {
            Some(key) if key == name => return Ok(value),
            Some(_) => {}
            None => missing = Truth::Unknown,
        }
    }
    Err(missing)
}

/// Sums up several values, of which any may be the one that counts.
fn combined(truths: impl Iterator<Item = Truth>) -> Truth {
    let truths: Vec<Truth> = truths.collect();
    match (truths.iter().min(), truths.iter().max()) {
        (Some(least), Some(Truth::Yes)) if *least != Truth::Yes => Truth::Partly,
        (_, Some(greatest)) => *greatest,
        (_, None) => Truth::Unknown,
    }
}
