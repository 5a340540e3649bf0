//! Tells whether the conditions of an entry hold in a block.

use super::origins::{Scope, Selector, origins, visit_entry_points};
use super::properties::{Chance, emptiness, nullness};
use super::{Truth, holds_for_every_caller, literal};
use crate::tables::context::Context;
use crate::tables::draft::ParsedBlock;
use crate::tables::entry::{Condition, Entry, Test, names};
use crate::{Expr, ExpressionKind, HclBody, HclMember, ParsedExpr};

/// What a condition compares a block, or a value that is surely set, with.
const SOMETHING: &str = "<set>";

/// Tells whether all conditions hold in one body of a block.
pub fn all_hold(
    context: &Context,
    conditions: &[Condition],
    block: &ParsedBlock,
    body: &HclBody,
) -> Truth {
    let truths = conditions
        .iter()
        .map(|condition| holds(context, condition, block, body));
    truths.min().unwrap_or(Truth::Yes)
}

/// Tells whether an entry's `when` holds in each body that has its path, in none, or in some.
///
/// It holds if no body has the path, since the provider may set that.
pub fn hold_where_written(context: &Context, entry: &Entry, block: &ParsedBlock) -> Truth {
    let mut truths = Vec::new();
    for body in block.body.bodies_at(&names(entry.parent())) {
        if !body.named(entry.name()).is_empty() {
            truths.push(all_hold(context, &entry.when, block, body));
        }
    }

    match truths.first() {
        None => Truth::Yes,
        Some(first) if truths.iter().all(|truth| truth == first) => *first,
        Some(_) => Truth::Partly,
    }
}

pub fn holds(
    context: &Context,
    condition: &Condition,
    block: &ParsedBlock,
    body: &HclBody,
) -> Truth {
    let path = names(&condition.path);
    let members = body.members_at(&path);
    let opaque = body.opaque_on(&path);
    if opaque.is_empty() {
        return holds_for(context, condition, block, &members);
    }

    // The first three go only by what the code shows.
    match condition.test {
        Test::StartsWith(_) | Test::Blank => Truth::No,
        Test::NoBlankItem => {
            let mut values = opaque.iter();
            let is_hidden = values.any(|(value, _)| holds_empty_string(context, value));
            (!is_hidden && !has_blank_item(context, &members)).into()
        }
        _ => Truth::Unknown,
    }
}

/// Tells whether a condition holds for the members at its path.
pub fn holds_for(
    context: &Context,
    condition: &Condition,
    block: &ParsedBlock,
    members: &[&HclMember],
) -> Truth {
    let is_negated = condition.is_negated;
    let source = members.first().map_or("null", |member| &member.source);
    match &condition.test {
        Test::OneOf(wanted) => is_one_of(context, members, wanted, is_negated),
        Test::HasItems => {
            let truths = members
                .iter()
                .map(|member| has_items(context, block, member));
            truths.max().unwrap_or(Truth::No)
        }
        Test::NoBlankItem => (!has_blank_item(context, members)).into(),
        Test::Blank => (may_be_blank(context, source) != is_negated).into(),
        Test::StartsWith(starts) => {
            let values = context.directory.values_of(source);
            let mut given = values.iter().filter(|value| !value.is_null());
            given
                .any(|value| starts_with_any(value, starts) != is_negated)
                .into()
        }
    }
}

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

    let known = values.iter().flatten();
    let fitting = known
        .filter(|value| wanted.contains(value) != is_negated)
        .count();
    if fitting > 0 && fitting == values.len() {
        return Truth::Yes;
    }
    // Of several blocks, none may have a value that is ruled out.
    let needs_all = is_negated && members.len() > 1;
    if fitting > 0 && !needs_all {
        return Truth::Partly;
    }
    if values.is_empty() || values.contains(&None) {
        return Truth::Unknown;
    }
    Truth::No
}

/// Lists what a member comes to for each caller, as a condition writes it. `None` is unknown.
fn plain_values(context: &Context, member: &HclMember, wanted: &[String]) -> Vec<Option<String>> {
    if member.is_block() {
        return vec![Some(SOMETHING.to_owned())];
    }
    let value = ParsedExpr::or_unknown(&member.source);
    if let Some(literal) = literal(&value) {
        return vec![Some(literal.to_owned())];
    }

    // To tell that a value is none of these, its content need not be known.
    let is_something = if wanted == ["null"] {
        nullness(context, &value) < Chance::Likely
    } else if wanted == [""] || wanted == ["", "null"] {
        emptiness(context, &value) == Chance::Never
    } else {
        false
    };
    if is_something {
        return vec![Some(SOMETHING.to_owned())];
    }
    context
        .directory
        .values_of(&value.source)
        .iter()
        .map(plain)
        .collect()
}

fn plain(value: &Expr) -> Option<String> {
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

/// Tells whether a block or a list comes to at least one item.
///
/// A published module's default may show that a collection is empty. Only a constant shows that it
/// never is.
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
    let mut found = with_defaults(context, &values, &[]).into_iter();
    if found.all(|origin| origin.is_some_and(|value| value.is_empty())) {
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

/// Tells whether the code shows an empty string in any of these lists.
fn has_blank_item(context: &Context, lists: &[&HclMember]) -> bool {
    let mut values = Vec::new();
    for list in lists {
        values.extend(context.directory.values_of(&list.source));
    }
    // `compact` passes on all items of its argument but just these.
    values.retain(|value| !value.calls("compact"));

    let items = with_defaults(context, &values, &[Selector::Any]);
    items.iter().flatten().any(|item| item.text() == Some(""))
}

/// Tells whether the code shows an empty string anywhere in a member's value.
fn holds_empty_string(context: &Context, member: &HclMember) -> bool {
    let values = context.directory.values_of(&member.source);
    let known = with_defaults(context, &values, &[]);
    let mut parts = known.iter().flatten().flat_map(Expr::descendants);
    parts.any(|part| part.text() == Some(""))
}

/// Finds what lies at `path` in resolved values, with the defaults of each root's variables. `None`
/// stands for a value that is unknown.
fn with_defaults(context: &Context, values: &[Expr], path: &[Selector]) -> Vec<Option<Expr>> {
    let mut all = Vec::new();
    visit_entry_points(context.directory, &mut |root| {
        for value in values {
            all.extend(origins(value, path, Scope::of(root)));
        }
    });
    all
}

fn may_be_blank(context: &Context, source: &str) -> bool {
    // Where every caller gives a text, a default of null plays no part.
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
        .any(|start| known_start(value).starts_with(start))
}

/// Returns as much of the start of a string as the code shows.
fn known_start(value: &Expr) -> &str {
    match &value.kind {
        ExpressionKind::Text(text) => text,
        ExpressionKind::Template => value.children.first().map_or("", known_start),
        _ if value.calls("abspath") => "/",
        _ if value.names().first() == Some(&"path") => ".",
        _ => "",
    }
}
