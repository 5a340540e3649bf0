//! Evaluates an entry's `when`, `requires` and `safe_when` conditions against a block.
//!
//! An argument's value may depend on variables, and so differ between the callers of a module. The
//! result is therefore a [`Truth`], which can also be unknown, or true for only some callers.

use super::origins::{Scope, Selector, origins, visit_entry_points};
use super::properties::{Chance, emptiness, nullness};
use super::{Truth, holds_for_every_caller, literal};
use crate::tables::context::Context;
use crate::tables::draft::ParsedBlock;
use crate::tables::entry::{Condition, Entry, Test, names};
use crate::{Expr, ExpressionKind, HclBody, HclMember, ParsedExpr};

/// The placeholder compared in place of a block, or of an unknown value that is certainly set.
const SET_PLACEHOLDER: &str = "<set>";

/// Returns whether all `conditions` are true in one body of a block.
pub fn evaluate_all(
    context: &Context,
    conditions: &[Condition],
    block: &ParsedBlock,
    body: &HclBody,
) -> Truth {
    let truths = conditions
        .iter()
        .map(|condition| evaluate(context, condition, block, body));
    // `Truth` is ordered from `No` to `Yes`, so the minimum is the logical AND.
    truths.min().unwrap_or(Truth::Yes)
}

/// Returns whether an entry's `when` is true in all, some or none of the bodies that set its path.
///
/// The result is true if no body sets the path, since the provider may compute the value.
pub fn evaluate_where_path_is_set(context: &Context, entry: &Entry, block: &ParsedBlock) -> Truth {
    let mut truths = Vec::new();
    for body in block.body.bodies_at(&names(entry.parent())) {
        if !body.named(entry.name()).is_empty() {
            truths.push(evaluate_all(context, &entry.when, block, body));
        }
    }

    match truths.first() {
        None => Truth::Yes,
        Some(first) if truths.iter().all(|truth| truth == first) => *first,
        Some(_) => Truth::Partly,
    }
}

/// Evaluates one condition in a body.
pub fn evaluate(
    context: &Context,
    condition: &Condition,
    block: &ParsedBlock,
    body: &HclBody,
) -> Truth {
    let path = names(&condition.path);
    let members = body.members_at(&path);
    let opaque = body.opaque_members_along(&path);
    if opaque.is_empty() {
        return evaluate_on_members(context, condition, block, &members);
    }

    // The path leads into a non-literal value. `StartsWith`, `Blank` and `NoBlankItem` only ask
    // what is statically known, so they still have a result.
    match condition.test {
        Test::StartsWith(_) | Test::Blank => Truth::No,
        Test::NoBlankItem => {
            let is_hidden = opaque
                .iter()
                .any(|(value, _)| contains_empty_string(context, value));
            (!is_hidden && !has_blank_item(context, &members)).into()
        }
        _ => Truth::Unknown,
    }
}

/// Evaluates a condition against the `members` found at its path.
pub fn evaluate_on_members(
    context: &Context,
    condition: &Condition,
    block: &ParsedBlock,
    members: &[&HclMember],
) -> Truth {
    let is_negated = condition.is_negated;
    // Terraform treats an omitted argument like one that is set to `null`.
    let source = members.first().map_or("null", |member| &member.source);
    match &condition.test {
        Test::OneOf(wanted) => is_one_of(context, members, wanted, is_negated),
        Test::HasItems => {
            let truths = members
                .iter()
                .map(|member| has_items(context, block, member));
            // The maximum is the logical OR: one member with items is enough.
            truths.max().unwrap_or(Truth::No)
        }
        Test::NoBlankItem => (!has_blank_item(context, members)).into(),
        Test::Blank => (may_be_blank(context, source) != is_negated).into(),
        Test::StartsWith(starts) => {
            let values = context.directory.values_of(source);
            values
                .iter()
                .filter(|value| !value.is_null())
                .any(|value| starts_with_any(value, starts) != is_negated)
                .into()
        }
    }
}

/// Returns whether the members' values are in `wanted`, or are not in it if `is_negated`.
fn is_one_of(
    context: &Context,
    members: &[&HclMember],
    wanted: &[String],
    is_negated: bool,
) -> Truth {
    let mut values = Vec::new();
    for member in members {
        values.extend(plain_values(context, member, wanted));
    }
    if members.is_empty() {
        values.push(Some("null".to_owned()));
    }

    let match_count = values
        .iter()
        .flatten()
        .filter(|value| wanted.contains(value) != is_negated)
        .count();
    if match_count > 0 && match_count == values.len() {
        return Truth::Yes;
    }
    // A negated test on repeated blocks requires that none of them has an excluded value.
    let needs_all = is_negated && members.len() > 1;
    if match_count > 0 && !needs_all {
        return Truth::Partly;
    }
    if values.is_empty() || values.contains(&None) {
        return Truth::Unknown;
    }
    Truth::No
}

/// Evaluates a member for each caller, as unquoted text. `None` represents an unknown value.
fn plain_values(context: &Context, member: &HclMember, wanted: &[String]) -> Vec<Option<String>> {
    if member.is_block() {
        return vec![Some(SET_PLACEHOLDER.to_owned())];
    }
    let value = ParsedExpr::or_unknown(&member.source);
    if let Some(literal) = literal(&value) {
        return vec![Some(literal.to_owned())];
    }

    // When comparing only with null or `""`, it is enough to know that the value is neither.
    let is_certainly_set = if wanted == ["null"] {
        // Assume that the value is set unless the code explicitly allows null.
        nullness(context, &value) < Chance::Likely
    } else if wanted == [""] || wanted == ["", "null"] {
        emptiness(context, &value) == Chance::Never
    } else {
        false
    };
    if is_certainly_set {
        return vec![Some(SET_PLACEHOLDER.to_owned())];
    }
    context
        .directory
        .values_of(&value.source)
        .iter()
        .map(to_plain_text)
        .collect()
}

fn to_plain_text(value: &Expr) -> Option<String> {
    match &value.kind {
        ExpressionKind::Null => Some("null".to_owned()),
        ExpressionKind::Boolean(value) => Some(value.to_string()),
        ExpressionKind::Number(number) if number.fract() == 0.0 => {
            Some((*number as i64).to_string())
        }
        ExpressionKind::Text(text) => Some(text.clone()),
        ExpressionKind::Sequence if value.children.is_empty() => Some("[]".to_owned()),
        _ => None,
    }
}

/// Returns whether a block or a list evaluates to at least one item.
///
/// A variable's default in a published module is enough to conclude that a collection is empty.
/// Only a constant proves that it is never empty.
fn has_items(context: &Context, block: &ParsedBlock, member: &HclMember) -> Truth {
    let collection = match &member.repetition {
        Some(repetition) => block.source(repetition.collection),
        None if member.is_block() => return Truth::Yes,
        None => &member.source,
    };
    if holds_for_every_caller(context, collection, is_filled) {
        return Truth::Yes;
    }

    let values = context.directory.values_of(collection);
    if resolve_with_defaults(context, &values, &[])
        .into_iter()
        .all(|origin| origin.is_some_and(|value| value.is_empty()))
    {
        return Truth::No;
    }
    Truth::Unknown
}

fn is_filled(value: &Expr) -> bool {
    matches!(
        value.kind,
        ExpressionKind::Sequence | ExpressionKind::Object
    ) && !value.is_empty()
}

/// Returns whether any of `lists` is statically known to contain an empty string.
fn has_blank_item(context: &Context, lists: &[&HclMember]) -> bool {
    let mut values = Vec::new();
    for list in lists {
        values.extend(context.directory.values_of(&list.source));
    }
    // Skip calls to `compact`, which removes empty strings.
    values.retain(|value| !value.calls("compact"));

    let items = resolve_with_defaults(context, &values, &[Selector::Any]);
    items.iter().flatten().any(|item| item.text() == Some(""))
}

/// Returns whether a member's value is statically known to contain an empty string at any depth.
fn contains_empty_string(context: &Context, member: &HclMember) -> bool {
    let values = context.directory.values_of(&member.source);
    resolve_with_defaults(context, &values, &[])
        .iter()
        .flatten()
        .flat_map(Expr::descendants)
        .any(|part| part.text() == Some(""))
}

/// Returns the values at `path` within `values`, substituting the defaults of each root module's
/// variables. `None` represents an unknown value.
fn resolve_with_defaults(
    context: &Context,
    values: &[Expr],
    path: &[Selector],
) -> Vec<Option<Expr>> {
    let mut origin_values = Vec::new();
    visit_entry_points(context.directory, &mut |root| {
        for value in values {
            origin_values.extend(origins(value, path, Scope::of(root)));
        }
    });
    origin_values
}

/// Returns whether the code explicitly allows `source` to be null or empty.
fn may_be_blank(context: &Context, source: &str) -> bool {
    // If every caller passes a non-empty string, a default of null is irrelevant.
    let values = context.directory.values_of(source);
    if values
        .iter()
        .all(|value| value.text().is_some_and(|text| !text.is_empty()))
    {
        return false;
    }
    let value = ParsedExpr::or_unknown(source);
    nullness(context, &value) == Chance::Likely || emptiness(context, &value) == Chance::Likely
}

fn starts_with_any(value: &Expr, starts: &[String]) -> bool {
    starts
        .iter()
        .any(|start| known_prefix(value).starts_with(start))
}

/// Returns the statically known prefix of a string: `arn:` for `"arn:${var.rest}"`.
fn known_prefix(value: &Expr) -> &str {
    match &value.kind {
        ExpressionKind::Text(text) => text,
        ExpressionKind::Template => value.children.first().map_or("", known_prefix),
        _ if value.calls("abspath") => "/",
        // `path.module` and `path.root` are normally relative paths, such as `.` or `../a`.
        _ if value.names().first() == Some(&"path") => ".",
        _ => "",
    }
}
