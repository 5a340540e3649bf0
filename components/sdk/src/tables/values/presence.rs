//! Determines whether a non-literal value contains a given member.
//!
//! An entry for `disk.size` cannot edit `disk = var.disk`, because the object is defined elsewhere.
//! But the variable's type, or the values that callers pass, often show whether there is a `size`
//! at all. If there is none, the entry has nothing to report.

use super::properties::{branches, calls_any};
use super::{Truth, variable_of};
use crate::tables::context::Context;
use crate::{Expr, ExpressionKind, ParsedExpr};

/// The functions whose result contains only the members of their arguments.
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

/// Returns whether a value has a member at a path of names: for every caller, for some, or for
/// none.
pub fn presence(context: &Context, source: &str, names: &[&str]) -> Truth {
    let values = context.directory.values_of(source);
    let by_value = combine_alternatives(values.iter().map(|value| presence_in_value(value, names)));
    if by_value != Truth::Unknown {
        return by_value;
    }

    let expression = ParsedExpr::or_unknown(source);
    let variable = variable_of(context, &expression.tree);
    match variable.and_then(|variable| variable.attribute("type")) {
        Some(constraint) => {
            presence_in_type(&ParsedExpr::or_unknown(&constraint.source).tree, names)
        }
        None => Truth::Unknown,
    }
}

/// Returns whether an evaluated value has a member at the path `names`.
fn presence_in_value(value: &Expr, names: &[&str]) -> Truth {
    let Some((first, rest)) = names.split_first() else {
        return Truth::Yes;
    };
    let in_parts = |parts: &[Expr]| {
        combine_alternatives(parts.iter().map(|part| presence_in_value(part, names)))
    };

    match value.kind {
        ExpressionKind::Object => match find_entry(value, first) {
            Ok(inner) => presence_in_value(inner, rest),
            Err(truth) => truth,
        },
        _ if value.is_empty() => Truth::No,
        ExpressionKind::Sequence => in_parts(&value.children),
        ExpressionKind::Conditional => in_parts(branches(value)),
        _ if calls_any(value, &KEEP_MEMBERS) => in_parts(&value.children),
        _ => Truth::Unknown,
    }
}

/// Returns whether a value with this type constraint has a member at the path `names`.
///
/// The type is decisive: Terraform drops the keys that an `object` type lacks, and the converted
/// value has every key that the type declares.
fn presence_in_type(constraint: &Expr, names: &[&str]) -> Truth {
    let Some((first, rest)) = names.split_first() else {
        return Truth::Yes;
    };
    // The type's argument: the `T` of `list(T)` or `optional(T)`, or the keys of `object({...})`.
    let Some(inner) = constraint.children.first() else {
        return Truth::Unknown;
    };

    if calls_any(constraint, &["list", "set", "optional"]) {
        return presence_in_type(inner, names);
    }
    if !constraint.calls("object") {
        return Truth::Unknown;
    }
    match find_entry(inner, first) {
        Ok(member_type) => presence_in_type(member_type, rest),
        Err(truth) => truth,
    }
}

/// Finds the value under the key `name`. The error is `No` if the object certainly lacks the key,
/// and `Unknown` if a computed key might match.
fn find_entry<'e>(object: &'e Expr, name: &str) -> Result<&'e Expr, Truth> {
    let mut result_if_missing = Truth::No;
    for (key, value) in object.entries().ok_or(Truth::Unknown)? {
        match key.text() {
            Some(key) if key == name => return Ok(value),
            Some(_) => {}
            None => result_if_missing = Truth::Unknown,
        }
    }
    Err(result_if_missing)
}

/// Combines the results for alternative values. The result is `Partly` if only some are `Yes`.
fn combine_alternatives(truths: impl Iterator<Item = Truth>) -> Truth {
    let truths: Vec<Truth> = truths.collect();
    // `Truth` is ordered `No`, `Unknown`, `Partly`, `Yes`. With no `Yes`, one `Unknown` therefore
    // outweighs any number of `No`.
    match (truths.iter().min(), truths.iter().max()) {
        (Some(least), Some(Truth::Yes)) if *least != Truth::Yes => Truth::Partly,
        (_, Some(greatest)) => *greatest,
        (_, None) => Truth::Unknown,
    }
}
