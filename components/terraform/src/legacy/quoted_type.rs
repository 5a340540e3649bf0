//! A variable's type in quotes.

use std::collections::BTreeSet;

use regraft_sdk::{Expr, ExpressionKind as Kind};

use super::change::Change;
use super::module::Module;

pub const ID: &str = "terraform/quoted-type";

pub fn check<'a>(module: &Module<'a>, changes: &mut Vec<Change<'a>>) {
    for member in module
        .members
        .iter()
        .filter(|member| member.is(&["variable"], "type"))
    {
        let value = member.entry.value;
        let Some(name) = value.text() else { continue };
        let change = member
            .place
            .error(ID, value.span, "A type can no longer be quoted");
        // 0.11 allowed any element, so only a default can show that they are strings.
        let default = member
            .top
            .get(member.place.source, "default")
            .map(|it| it.value);
        let given = module.directory.values_of(&member.place.address);
        let shapes: Vec<BTreeSet<String>> = default
            .into_iter()
            .chain(&given)
            .map(|it| elements(it).into_iter().map(shape).collect())
            .collect();
        let has_strings = default
            .map(elements)
            .is_some_and(|all| !all.is_empty() && all.into_iter().all(is_scalar));
        let element = if has_strings && shapes.iter().flatten().all(String::is_empty) {
            "string"
        } else {
            "any"
        };
        changes.push(match name {
            "string" => change.replacing(value.span, name),
            // Even `any` wants one type for all elements.
            "list" | "map" if shapes.iter().any(|shapes| shapes.len() > 1) => {
                change.replacing(value.span, "any")
            }
            "list" | "map" => change.replacing(value.span, format!("{name}({element})")),
            _ => change.manual("No release accepted this one. Write the type without quotes."),
        });
    }
}

fn elements(collection: &Expr) -> Vec<&Expr> {
    match collection.entries() {
        Some(entries) => entries.map(|(_, value)| value).collect(),
        None => collection
            .children
            .iter()
            .filter(|_| collection.kind == Kind::Sequence)
            .collect(),
    }
}

/// Equal for values that have one type. Anything that is no literal collection counts as a scalar, which is empty.
fn shape(value: &Expr) -> String {
    let inner = |value: &Expr| {
        elements(value)
            .into_iter()
            .map(shape)
            .collect::<BTreeSet<_>>()
    };
    match value.entries() {
        Some(entries) => {
            format!(
                "{:?}",
                entries
                    .map(|(key, value)| (key.text(), shape(value)))
                    .collect::<BTreeSet<_>>()
            )
        }
        None if value.kind == Kind::Sequence => format!("list {:?}", inner(value)),
        None => String::new(),
    }
}

fn is_scalar(value: &Expr) -> bool {
    matches!(
        value.kind,
        Kind::Text(_) | Kind::Number(_) | Kind::Boolean(_)
    )
}
