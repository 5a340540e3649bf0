//! Finds a list that is interpolated inside brackets. 0.11 spliced it into the outer list, and
//! later releases nest it.
//!
//! ```hcl
//! subnets = ["${var.subnets}"]         # becomes var.subnets
//! subnets = ["${var.subnets}", "s-1"]  # becomes flatten([var.subnets, "s-1"])
//! ```

use regraft_sdk::{Expr, ExpressionKind};

use crate::legacy::detect::Dialect;
use crate::legacy::module::{Module, Node};
use crate::legacy::proposal::UpgradeProposal;
use crate::legacy::source::span;
use crate::legacy::types::{Type, infer_type, is_list_literal};

pub const ID: &str = "terraform/nested-list";
pub const PAGE: &str = include_str!("nested_list.md");

const ADVICE: &str = "If this was last applied with 0.11, join the lists with `concat`. Else take \
                      away the `\"${ }\"`.";

/// An interpolated item of a list, which is or may be a list itself.
struct InnerList<'a> {
    item: &'a Expr,
    item_type: Type,
}

pub fn check<'a>(module: &Module<'a>, proposals: &mut Vec<UpgradeProposal<'a>>) {
    for node in module.evaluated_nodes() {
        let is_call_argument = matches!(node.parent_kind(), Some(ExpressionKind::Call(_)));
        // 0.11 had no list literals inside a string or a call, so those were written later.
        if !is_list_literal(node.expr) || node.enclosing_string.is_some() || is_call_argument {
            continue;
        }

        // Report an item that is definitely a list if there is one, and otherwise the first item.
        let inner_lists = find_inner_lists(module, node);
        let Some(reported_list) = inner_lists.iter().min_by_key(|inner| inner.is_uncertain())
        else {
            continue;
        };
        let proposal = node
            .member
            .warning(ID, reported_list.item.span, message(reported_list));

        // A list inside another list literal is left to the user.
        let may_patch =
            module.dialect == Dialect::Legacy && !node.parent.is_some_and(is_list_literal);
        let opening = span(node.expr.span.start, reported_list.item.span.start);
        let closing = span(reported_list.item.span.end, node.expr.span.end);
        let needs_no_brackets = node.expr.children.len() == 1
            && !reported_list.is_uncertain()
            && !node.source().has_comment(opening)
            && !node.source().has_comment(closing);

        // Remove the brackets around a single list, or else flatten. If neither is safe, report
        // each inner list for a manual fix.
        if may_patch && needs_no_brackets {
            proposals.push(
                proposal
                    .with_replacement(opening, "")
                    .with_replacement(closing, ""),
            );
        } else if may_patch && !would_flatten_too_much(node.expr, &inner_lists) {
            proposals.push(proposal.with_text_around(node.expr.span, "flatten(", ")"));
        } else {
            for inner in &inner_lists {
                let proposal = node
                    .member
                    .warning(ID, inner.item.span, message(reported_list));
                proposals.push(proposal.manual(ADVICE));
            }
        }
    }
}

impl InnerList<'_> {
    /// Returns whether the item's type is unknown, so that it may not be a list.
    fn is_uncertain(&self) -> bool {
        self.item_type == Type::Unknown
    }
}

/// Returns the items of `list` that are a single interpolation and may evaluate to a list.
fn find_inner_lists<'a>(module: &Module, list: &Node<'a>) -> Vec<InnerList<'a>> {
    let mut inner_lists = Vec::new();
    for item in &list.expr.children {
        if list.source().sole_interpolation(item.span).is_none() {
            continue;
        }
        let item_type = infer_type(module, item);
        if matches!(item_type, Type::List | Type::ListOfLists | Type::Unknown) {
            inner_lists.push(InnerList { item, item_type });
        }
    }
    inner_lists
}

/// Returns whether `flatten` would also flatten lists that 0.11 left nested.
fn would_flatten_too_much(list: &Expr, inner_lists: &[InnerList]) -> bool {
    list.children.iter().any(is_list_literal)
        || inner_lists
            .iter()
            .any(|inner| inner.item_type == Type::ListOfLists)
}

fn message(inner: &InnerList) -> &'static str {
    if inner.is_uncertain() {
        "If this is a list, 0.11 spliced it into the brackets around it, and now it is nested"
    } else {
        "0.11 spliced this list into the brackets around it, and now it is nested"
    }
}
