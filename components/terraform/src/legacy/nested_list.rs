//! A list that is interpolated inside brackets. 0.11 spliced it in, and later releases nest it.

use regraft_sdk::{Expr, ExpressionKind};

use super::change::Change;
use super::kinds::Kind;
use super::module::Module;
use super::source::span;

pub const ID: &str = "terraform/nested-list";

pub fn check<'a>(module: &Module<'a>, changes: &mut Vec<Change<'a>>) {
    for (member, node) in module.values() {
        let (place, list) = (&member.place, node.expr);
        let passed_on = node
            .parent
            .is_some_and(|it| matches!(it.kind, ExpressionKind::Call(_)));
        if !matches!(list.kind, ExpressionKind::Sequence) || node.string.is_some() || passed_on {
            continue;
        }
        let interpolated = list
            .children
            .iter()
            .filter(|item| place.source.interpolated(item.span).is_some());
        let suspects: Vec<(&Expr, Kind)> = interpolated
            .map(|item| (item, module.kind(item)))
            .filter(|(_, kind)| matches!(kind, Kind::List | Kind::ListOfLists | Kind::Unknown))
            .collect();
        let Some(&(item, kind)) = suspects
            .iter()
            .min_by_key(|(_, kind)| *kind == Kind::Unknown)
        else {
            continue;
        };
        let message = match kind {
            Kind::Unknown => {
                "If this is a list, 0.11 spliced it into the brackets around it, and now it is nested"
            }
            _ => "0.11 spliced this list into the brackets around it, and now it is nested",
        };
        let change = place.warning(ID, item.span, message);
        let (opening, closing) = (
            span(list.span.start, item.span.start),
            span(item.span.end, list.span.end),
        );
        let alone = list.children.len() == 1
            && [opening, closing]
                .iter()
                .all(|it| place.source.gap(*it).comments.is_empty());
        let is_list = |it: &Expr| matches!(it.kind, ExpressionKind::Sequence);
        // `flatten` would go too deep.
        let deep = suspects.iter().any(|(_, kind)| *kind == Kind::ListOfLists)
            || list.children.iter().any(is_list);
        let removable = alone && kind != Kind::Unknown;
        if !module.old || node.parent.is_some_and(is_list) || (deep && !removable) {
            let step = "If this was last applied with 0.11, join the lists with `concat`. Else take away the `\"${ }\"`.";
            changes.extend(
                suspects
                    .iter()
                    .map(|(it, _)| place.warning(ID, it.span, message).manual(step)),
            );
        } else if removable {
            changes.push(change.replacing(opening, "").replacing(closing, ""));
        } else {
            changes.push(change.wrapping(list.span, "flatten(", ")"));
        }
    }
}
