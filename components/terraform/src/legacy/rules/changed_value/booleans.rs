//! Checks booleans that 0.11 turned into `"1"` or `"0"`, and numbers that it took for booleans.

use regraft_sdk::{Expr, ExpressionKind};

use super::ID;
use crate::legacy::form::Form;
use crate::legacy::module::{Member, Module, Node, plain_names};
use crate::legacy::proposal::Proposal;
use crate::legacy::types::{Type, infer_type};

/// The operators that take booleans.
const LOGICAL_OPERATORS: [&str; 5] = ["==", "!=", "!", "&&", "||"];

/// Checks a bare `true` or `false`, or an interpolated reference such as `var.on`.
pub(super) fn check<'a>(module: &Module<'a>, node: &Node<'a>) -> Option<Proposal<'a>> {
    if node.string.is_none() {
        return check_literal(node);
    }
    if plain_names(node.expr)?.len() != 2 {
        return None;
    }

    match infer_type(module, node.expr) {
        Type::LooseBool => check_loose_bool(module, node),
        Type::LooseNumber if node.is_condition() => {
            let message = "0.11 took this number for a boolean, and now it is none";
            Some(
                node.warning(ID, message)
                    .wrapping(node.bare_span(), "tostring(", ")"),
            )
        }
        _ => None,
    }
}

/// Reports a look-up in a variable whose default is a map with a bare boolean in it.
pub(super) fn check_map_lookup<'a>(module: &Module<'a>, node: &Node<'a>) -> Option<Proposal<'a>> {
    let is_lookup = node.expr.calls("lookup") || node.expr.kind == ExpressionKind::Index;
    if !is_lookup || node.string.is_none() || module.is_modern {
        return None;
    }
    if node.is_argument_of("tobool") || node.is_condition() {
        return None;
    }

    let variable = module.resolve(node.expr.children.first()?)?;
    let mut defaults = variable.get("default")?.value.entries()?;
    if !defaults.any(|(_, value)| is_boolean(value)) {
        return None;
    }

    let message = "0.11 gave 1 or 0 for a boolean in this map, and now it is `true` or `false`";
    let advice = "If a number or the old text is needed, add `? 1 : 0`. If a boolean will do, use \
                  `tobool`.";
    Some(node.warning(ID, message).manual(advice))
}

/// Replaces a bare boolean with the digit that 0.11 made of it.
fn check_literal<'a>(node: &Node<'a>) -> Option<Proposal<'a>> {
    let ExpressionKind::Boolean(value) = node.expr.kind else {
        return None;
    };
    let digit = if value { "1" } else { "0" };

    if is_whole_count(node) {
        Some(used_as_number(node).replacing(node.bare_span(), digit))
    } else if is_in_text_map(node) {
        Some(used_as_text(node).replacing(node.bare_span(), format!("\"{digit}\"")))
    } else {
        None
    }
}

/// Checks a variable or a local that is given a bare boolean.
fn check_loose_bool<'a>(module: &Module, node: &Node<'a>) -> Option<Proposal<'a>> {
    if is_whole_count(node) {
        return Some(used_as_number(node).wrapping(node.bare_span(), "", " ? 1 : 0"));
    }
    if let Some(ExpressionKind::Operation(operator)) = node.parent_kind()
        && !LOGICAL_OPERATORS.contains(&operator.as_str())
    {
        return Some(used_as_number(node).wrapping(node.bare_span(), "(", " ? 1 : 0)"));
    }
    if !may_become_text(module, node) {
        return None;
    }

    Some(used_as_text(node).manual(
        "If the text must stay as it is, add `? 1 : 0`. If the new text will do, use `tostring`.",
    ))
}

/// Returns whether a value is written into a string. Outside modern code, one that is only passed
/// on counts too.
fn may_become_text(module: &Module, node: &Node) -> bool {
    match node.parent_kind() {
        Some(ExpressionKind::Template) => true,
        Some(ExpressionKind::Call(name)) if name == "format" || name == "formatlist" => true,
        _ if is_in_text_map(node) => true,
        _ if module.is_modern => false,
        // A function such as `tobool` says which type is meant.
        Some(ExpressionKind::Call(name)) => !name.starts_with("to"),
        Some(ExpressionKind::Index | ExpressionKind::Conditional) => !node.is_first_operand(),
        _ => false,
    }
}

/// Returns whether the expression is the whole `count` of a block that belongs to a provider.
fn is_whole_count(node: &Node) -> bool {
    let member = &node.member;
    node.parent.is_none()
        && member.path.len() == 1
        && member.entry.name == "count"
        && member.provider().is_some()
}

/// Returns whether the expression stands directly in an argument that is a map of strings.
fn is_in_text_map(node: &Node) -> bool {
    let map = node.member.entry.value;
    is_text_map(&node.member) && node.parent.is_some_and(|parent| std::ptr::eq(parent, map))
}

fn is_text_map(member: &Member) -> bool {
    member.form == Form::TextMap || (member.form == Form::MapByItsKeys && member.entry.is_block())
}

pub(super) fn is_boolean(expr: &Expr) -> bool {
    matches!(expr.kind, ExpressionKind::Boolean(_))
}

fn used_as_number<'a>(node: &Node<'a>) -> Proposal<'a> {
    node.warning(
        ID,
        "0.11 took this boolean for 1 or 0, and now it is no number",
    )
}

fn used_as_text<'a>(node: &Node<'a>) -> Proposal<'a> {
    node.warning(
        ID,
        "0.11 wrote this boolean as 1 or 0, and now it is `true` or `false`",
    )
}
