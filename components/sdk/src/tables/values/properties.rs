//! Infers whether a value may be null, may be empty, or is a string.
//!
//! Rewrites use this to add a guard only where one is needed. For example, negating `var.x` needs a
//! null check if the variable has `default = null`, but not if it has `nullable = false`.

use super::variable_of;
use crate::tables::context::Context;
use crate::{Block, DirectoryKind, Expr, ExpressionKind, ParsedExpr, ResultType};

/// How likely a value is to be null, or empty. Several values are combined by taking the maximum.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Chance {
    Never,
    Unknown,
    /// The code explicitly allows it, as with `default = null`.
    Likely,
}

/// The functions that can return null.
const NULLABLE_FUNCTIONS: [&str; 9] = [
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

/// The functions that return a document, which is assumed never to be empty.
const DOCUMENT_FUNCTIONS: [&str; 4] = ["file", "jsonencode", "templatefile", "yamlencode"];

/// Returns whether a value may be null.
pub fn nullness(context: &Context, value: &ParsedExpr) -> Chance {
    if let Some(variable) = variable_of(context, &value.tree)
        && let Some(chance) = nullness_of_variable(context, variable)
    {
        return chance;
    }

    let is_call = matches!(value.tree.kind, ExpressionKind::Call(_));
    // Most functions never return null, whatever their arguments are.
    if (is_call && !calls_any(&value.tree, &NULLABLE_FUNCTIONS))
        || is_attribute(context, &value.tree)
    {
        return Chance::Never;
    }

    let values = context.directory.values_of(&value.source);
    let resolved = max_chance(values.iter().map(nullness_of_resolved));
    let mentions_null = value.tree.descendants().into_iter().any(Expr::is_null);
    // Evaluation was inconclusive, but the code spells out a null, as in `try(x, null)`.
    if resolved == Chance::Unknown && mentions_null {
        return Chance::Likely;
    }
    resolved
}

/// Returns whether a value may be an empty string, list or map. Providers often treat those as an
/// omitted argument.
pub fn emptiness(context: &Context, value: &ParsedExpr) -> Chance {
    let is_document = value.source.starts_with("<<") || calls_any(&value.tree, &DOCUMENT_FUNCTIONS);
    if is_document || is_attribute(context, &value.tree) {
        return Chance::Never;
    }
    let values = context.directory.values_of(&value.source);
    max_chance(
        values
            .iter()
            .map(|value| emptiness_of_resolved(context, value)),
    )
}

/// Returns whether a value is a string, or `None` if its type is not statically known.
pub fn is_text(context: &Context, value: &ParsedExpr) -> Option<bool> {
    if is_quoted(value) {
        return Some(true);
    }
    if let Some(constraint) =
        variable_of(context, &value.tree).and_then(|variable| variable.attribute("type"))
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

/// Returns whether a value is one string in quotes, which may be a template.
pub fn is_quoted(value: &ParsedExpr) -> bool {
    value.is_term && value.source.starts_with('"') && value.source.ends_with('"')
}

/// Returns whether a variable may be null, or `None` if that depends on the callers' arguments.
fn nullness_of_variable(context: &Context, variable: &Block) -> Option<Chance> {
    if has_argument(variable, "nullable", "false") {
        return Some(Chance::Never);
    }
    // Ignore the default in an installed module. All its callers are known, and may override it.
    if has_argument(variable, "default", "null") && !context.is_installed() {
        return Some(Chance::Likely);
    }
    match context.directory.kind() {
        // Assume that nobody passes an explicit null to a root module's variable.
        DirectoryKind::Root | DirectoryKind::Example => Some(Chance::Never),
        _ => None,
    }
}

fn nullness_of_resolved(value: &Expr) -> Chance {
    match &value.kind {
        ExpressionKind::Null => Chance::Likely,
        ExpressionKind::Conditional => max_chance(branches(value).iter().map(nullness_of_resolved)),
        ExpressionKind::Call(_) if calls_any(value, &NULLABLE_FUNCTIONS) => Chance::Unknown,
        ExpressionKind::Name(_)
        | ExpressionKind::Member(_)
        | ExpressionKind::Index
        | ExpressionKind::Unknown => Chance::Unknown,
        // Other literals, templates, operators, collections and the remaining functions.
        _ => Chance::Never,
    }
}

fn emptiness_of_resolved(context: &Context, value: &Expr) -> Chance {
    let of_part = |part| emptiness_of_resolved(context, part);
    match &value.kind {
        ExpressionKind::Text(text) if text.is_empty() => Chance::Likely,
        ExpressionKind::Sequence | ExpressionKind::Object if value.is_empty() => Chance::Likely,
        // A template is non-empty if any one of its parts is.
        ExpressionKind::Template => value
            .children
            .iter()
            .map(of_part)
            .min()
            .unwrap_or(Chance::Likely),
        ExpressionKind::Conditional => max_chance(branches(value).iter().map(of_part)),
        ExpressionKind::Call(_) if calls_any(value, &DOCUMENT_FUNCTIONS) => Chance::Never,
        // A call with an empty argument may return it, as in `try(x, "")` and `join("", x)`.
        ExpressionKind::Call(_) => {
            max_chance(value.children.iter().map(of_part)).max(Chance::Unknown)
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

/// Returns whether an evaluated value is a variable whose default is empty.
///
/// Always false in a child module. A variable that remains there after substituting the callers'
/// arguments belongs to a root module, so the local declaration does not describe it.
fn has_empty_default(context: &Context, value: &Expr) -> bool {
    let Some(variable) = variable_of(context, value) else {
        return false;
    };
    context.directory.kind() != DirectoryKind::Child
        && ["\"\"", "[]", "{}"]
            .into_iter()
            .any(|empty| has_argument(variable, "default", empty))
}

/// Returns whether a value is an attribute of a resource or a data source.
///
/// Such a value is assumed to be neither null nor empty, because providers populate the attributes
/// that other resources depend on.
fn is_attribute(context: &Context, value: &Expr) -> bool {
    let (kind, address) = match value.names()[..] {
        ["data", kind, name, ..] => (kind, format!("data.{kind}.{name}")),
        [kind, name, ..] => (kind, format!("{kind}.{name}")),
        _ => return false,
    };
    // A resource type has an underscore, unlike `var`, `local`, `module` and `each`. The outputs of
    // a remote state are arbitrary values, so they may be null.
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
    // The first child is the condition.
    conditional.children.get(1..).unwrap_or_default()
}

fn has_argument(block: &Block, name: &str, source: &str) -> bool {
    block
        .attribute(name)
        .is_some_and(|argument| argument.source == source)
}

fn max_chance(chances: impl Iterator<Item = Chance>) -> Chance {
    chances.max().unwrap_or(Chance::Unknown)
}
