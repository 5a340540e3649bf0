//! Whether a value may be null, may be empty, or is a string.

use super::variable_of;
use crate::tables::context::Context;
use crate::{Block, DirectoryKind, Expr, ExpressionKind, ParsedExpr, ResultType};

/// Whether a value may be null, or empty. Of several values, the greatest counts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Chance {
    Never,
    Unknown,
    /// The code provides for it.
    Likely,
}

/// The functions that can return null.
const PASS_NULL: [&str; 9] = [
    "element",
    "lookup",
    "nonsensitive",
    "one",
    "sensitive",
    "tobool",
    "tonumber",
    "tostring",
    "try",
];

/// The functions that give a document, which is never empty.
const GIVE_DOCUMENT: [&str; 4] = ["file", "jsonencode", "templatefile", "yamlencode"];

/// Tells whether a value may be null.
pub fn nullness(context: &Context, value: &ParsedExpr) -> Chance {
    if let Some(variable) = variable_of(context, &value.tree)
        && let Some(chance) = nullness_of_variable(context, variable)
    {
        return chance;
    }

    let is_call = matches!(value.tree.kind, ExpressionKind::Call(_));
    if (is_call && !calls_any(&value.tree, &PASS_NULL)) || is_attribute(context, &value.tree) {
        return Chance::Never;
    }

    let values = context.directory.values_of(&value.source);
    let resolved = greatest(values.iter().map(nullness_of_resolved));
    let mentions_null = value.tree.descendants().into_iter().any(Expr::is_null);
    if resolved == Chance::Unknown && mentions_null {
        return Chance::Likely;
    }
    resolved
}

/// Tells whether a value may be an empty string, list or map, which a provider often takes for an
/// omitted one.
pub fn emptiness(context: &Context, value: &ParsedExpr) -> Chance {
    let is_document = value.source.starts_with("<<") || calls_any(&value.tree, &GIVE_DOCUMENT);
    if is_document || is_attribute(context, &value.tree) {
        return Chance::Never;
    }
    let values = context.directory.values_of(&value.source);
    greatest(
        values
            .iter()
            .map(|value| emptiness_of_resolved(context, value)),
    )
}

/// Tells whether a value is a string. Returns `None` if the code does not show that.
pub fn is_text(context: &Context, value: &ParsedExpr) -> Option<bool> {
    if is_quoted(value) {
        return Some(true);
    }
    if let Some(constraint) =
        variable_of(context, &value.tree).and_then(|own| own.attribute("type"))
        && constraint.source != "any"
    {
        return Some(constraint.source == "string");
    }

    let values = context.directory.values_of(&value.source);
    if values.iter().any(is_known_string) {
        return Some(true);
    }
    values.iter().any(is_known_collection).then_some(false)
}

/// Tells whether a value is one string in quotes, which may be a template.
pub fn is_quoted(value: &ParsedExpr) -> bool {
    value.is_term && value.source.starts_with('"') && value.source.ends_with('"')
}

/// Returns `None` where the callers' arguments decide.
fn nullness_of_variable(context: &Context, variable: &Block) -> Option<Chance> {
    if has_argument(variable, "nullable", "false") {
        return Some(Chance::Never);
    }
    // Every caller of an installed module is in sight, so its default may play no part.
    if has_argument(variable, "default", "null") && !context.is_installed() {
        return Some(Chance::Likely);
    }
    match context.directory.kind() {
        DirectoryKind::Root | DirectoryKind::Example => Some(Chance::Never),
        _ => None,
    }
}

fn nullness_of_resolved(value: &Expr) -> Chance {
    match &value.kind {
        ExpressionKind::Null => Chance::Likely,
        ExpressionKind::Conditional => greatest(branches(value).iter().map(nullness_of_resolved)),
        ExpressionKind::Call(_) if calls_any(value, &PASS_NULL) => Chance::Unknown,
        ExpressionKind::Name(_)
        | ExpressionKind::Member(_)
        | ExpressionKind::Index
        | ExpressionKind::Unknown => Chance::Unknown,
        _ => Chance::Never,
    }
}

fn emptiness_of_resolved(context: &Context, value: &Expr) -> Chance {
    let of_part = |part| emptiness_of_resolved(context, part);
    match &value.kind {
        ExpressionKind::Text(text) if text.is_empty() => Chance::Likely,
        ExpressionKind::Sequence | ExpressionKind::Object if value.is_empty() => Chance::Likely,
        // One part that is never empty is enough.
        ExpressionKind::Template => value
            .children
            .iter()
            .map(of_part)
            .min()
            .unwrap_or(Chance::Likely),
        ExpressionKind::Conditional => greatest(branches(value).iter().map(of_part)),
        ExpressionKind::Call(_) if calls_any(value, &GIVE_DOCUMENT) => Chance::Never,
        // As in `try(x, "")` and `join("", x)`.
        ExpressionKind::Call(_) => {
            greatest(value.children.iter().map(of_part)).max(Chance::Unknown)
        }
        ExpressionKind::Member(_) if has_empty_default(context, value) => Chance::Likely,
        ExpressionKind::Name(_)
        | ExpressionKind::Member(_)
        | ExpressionKind::Index
        | ExpressionKind::Splat
        | ExpressionKind::Comprehension
        | ExpressionKind::Unknown => Chance::Unknown,
        _ => Chance::Never,
    }
}

/// In a child module, a variable that is left after the callers' arguments are put in is a root's.
fn has_empty_default(context: &Context, value: &Expr) -> bool {
    let Some(variable) = variable_of(context, value) else {
        return false;
    };
    let mut empty_values = ["\"\"", "[]", "{}"].into_iter();
    context.directory.kind() != DirectoryKind::Child
        && empty_values.any(|empty| has_argument(variable, "default", empty))
}

/// Tells whether a value is read from a resource or a data source. A provider gives the attributes
/// that others build on a value, so such a one is neither null nor empty.
fn is_attribute(context: &Context, value: &Expr) -> bool {
    let (kind, address) = match value.names()[..] {
        ["data", kind, name, ..] => (kind, format!("data.{kind}.{name}")),
        [kind, name, ..] => (kind, format!("{kind}.{name}")),
        _ => return false,
    };
    kind.contains('_') && kind != "terraform_remote_state" && context.is_referenced(&address)
}

fn is_known_string(value: &Expr) -> bool {
    matches!(
        value.kind,
        ExpressionKind::Text(_) | ExpressionKind::Template
    ) || result_type(value) == Some(ResultType::Text)
}

fn is_known_collection(value: &Expr) -> bool {
    match value.kind {
        ExpressionKind::Sequence | ExpressionKind::Splat => true,
        ExpressionKind::Conditional => branches(value).iter().any(is_known_collection),
        _ => matches!(result_type(value), Some(ResultType::List | ResultType::Set)),
    }
}

fn result_type(value: &Expr) -> Option<ResultType> {
    match &value.kind {
        ExpressionKind::Call(function) => ResultType::of_function(function),
        _ => None,
    }
}

pub(super) fn calls_any(value: &Expr, functions: &[&str]) -> bool {
    functions.iter().any(|function| value.calls(function))
}

/// Returns the two results of a conditional.
pub(super) fn branches(conditional: &Expr) -> &[Expr] {
    conditional.children.get(1..).unwrap_or_default()
}

fn has_argument(block: &Block, name: &str, source: &str) -> bool {
    block
        .attribute(name)
        .is_some_and(|argument| argument.source == source)
}

fn greatest(chances: impl Iterator<Item = Chance>) -> Chance {
    chances.max().unwrap_or(Chance::Unknown)
}
