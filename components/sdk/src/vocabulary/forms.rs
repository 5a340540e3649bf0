//! Conditions on a value's form. They hold only by what the code shows, so they are never unknown.

use super::emptiness::Empty;
use super::entry::{Comparison, Condition};
use super::module::Module;
use super::values::Null;
use crate::{Expr, ExpressionKind};

impl Module<'_> {
    /// Whether it holds for any caller. `value` is HCL.
    pub(super) fn has_form(&self, condition: &Condition, value: &str) -> bool {
        let values = self.directory.values_of(value);
        if condition.comparison == Comparison::Blank {
            // Where every caller gives a text, a default of null plays no part.
            let is_given = values
                .iter()
                .all(|value| value.text().is_some_and(|text| !text.is_empty()));
            let may_be_blank =
                self.nullness(value) == Null::Likely || self.emptiness(value) == Empty::Likely;
            return (may_be_blank && !is_given) != condition.negated;
        }
        let starts_so = |value: &Expr| {
            condition
                .values
                .iter()
                .any(|start| known_start(value).starts_with(start))
        };
        values
            .iter()
            .filter(|value| !value.is_null())
            .any(|value| starts_so(value) != condition.negated)
    }
}

fn known_start(value: &Expr) -> &str {
    match &value.kind {
        ExpressionKind::Text(text) => text,
        ExpressionKind::Template => value.children.first().map_or("", known_start),
        ExpressionKind::Call(name) if name == "abspath" => "/",
        _ if value.names().first() == Some(&"path") => ".",
        _ => "",
    }
}
