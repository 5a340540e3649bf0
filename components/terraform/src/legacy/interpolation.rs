//! A string that is one interpolation, and so just that expression.

use regraft_sdk::{ExpressionKind as Kind, Severity};

use super::change::Change;
use super::module::{Module, Node};
use super::source::{holds, span};

pub const ID: &str = "terraform/redundant-interpolation";

/// One finding for each file.
pub fn check<'a>(module: &Module<'a>, changes: &mut Vec<Change<'a>>) {
    for (source, _) in &module.files {
        // The old form is the only sign left that a value was written for 0.11.
        let open = changes
            .iter()
            .filter(|it| it.is_manual() && std::ptr::eq(it.source, *source));
        let open: Vec<_> = open.map(|change| change.span).collect();
        let mut found: Option<Change> = None;
        for (member, node) in module
            .each_node()
            .filter(|(member, _)| std::ptr::eq(member.place.source, *source))
        {
            let whole = node.expr.span;
            let Some(inside) = source.interpolated(whole).filter(|_| stands_alone(node)) else {
                continue;
            };
            let (bare, text) = (source.trimmed(inside), source.slice(inside));
            let marked = text.starts_with('~') || text.ends_with('~') || text.contains("<<");
            if marked
                || open
                    .iter()
                    .any(|it| holds(node.string.unwrap_or(whole), *it))
            {
                continue;
            }
            let mut change = found.take().unwrap_or_else(|| {
                let mut change = member.place.warning(
                    ID,
                    whole,
                    "This file has values in a needless `\"${ }\"`",
                );
                change.severity = Severity::Note;
                change
            });
            // Only brackets let an expression run over several lines.
            let bracketed = matches!(
                node.expr.kind,
                Kind::Call(_) | Kind::Sequence | Kind::Object | Kind::Comprehension
            ) && source.slice(bare).ends_with([')', ']', '}'])
                && !source.slice(bare).starts_with(['#', '/']);
            let (kept, before, after) =
                match bracketed || !source.slice(span(bare.start, inside.end)).contains('\n') {
                    true => (bare, "", ""),
                    false => (inside, "(", ")"),
                };
            change.replace(span(whole.start, kept.start), before);
            change.replace(span(kept.end, whole.end), after);
            found = Some(change);
        }
        changes.extend(found);
    }
}

/// An operand would need parentheses, and a bare key would mean something else.
fn stands_alone(node: &Node) -> bool {
    node.parent.is_none_or(|parent| match &parent.kind {
        Kind::Call(name) if name == "map" => parent
            .children
            .iter()
            .step_by(2)
            .all(|key| !std::ptr::eq(key, node.expr)),
        Kind::Call(_) | Kind::Sequence | Kind::Object => !node.is_key,
        _ => false,
    })
}
