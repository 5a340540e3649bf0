//! A variable's type in quotes.

use regraft_sdk::{Expr, ExpressionKind as Kind};

use super::change::Change;
use super::module::Module;

pub const ID: &str = "terraform/quoted-type";

pub fn check<'a>(module: &Module<'a>, changes: &mut Vec<Change<'a>>) {
    for member in module.members.iter().filter(|member| member.is(&["variable"], "type")) {
        let value = member.entry.value;
        let Some(name) = value.text() else { continue };
        let change = member.place.error(ID, value.span, "A type can no longer be quoted");
        // 0.11 allowed any element, so only a default can show that they are strings.
        let default = member.top.get(member.place.source, "default").map(|it| it.value);
        let element = if default.is_some_and(holds_only_scalars) { "string" } else { "any" };
        changes.push(match name {
            "string" => change.replacing(value.span, name),
            "list" | "map" => change.replacing(value.span, format!("{name}({element})")),
            _ => change.manual("No release accepted this one. Write the type without quotes."),
        });
    }
}

fn holds_only_scalars(collection: &Expr) -> bool {
    let values = collection.entries().map(|entries| entries.map(|(_, value)| value).collect::<Vec<_>>());
    let values = values.unwrap_or_else(|| collection.children.iter().collect());
    !values.is_empty() && values.iter().all(|it| matches!(it.kind, Kind::Text(_) | Kind::Number(_) | Kind::Boolean(_)))
}
