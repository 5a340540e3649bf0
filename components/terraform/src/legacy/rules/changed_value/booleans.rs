//! Checks implicit conversions between booleans and numbers, for the `changed-value` rule.
//!
//! 0.11 converted a *bare* (unquoted) `true` or `false` to `"1"` or `"0"`, and accepted those
//! numbers as conditions. Later releases do neither.
//!
//! ```hcl
//! count = true              # becomes 1
//! count = "${var.enabled}"  # becomes var.enabled ? 1 : 0, if the default is a bare boolean
//! ```

use regraft_sdk::{Expr, ExpressionKind};

use super::ID;
use crate::legacy::detect::Dialect;
use crate::legacy::form::Form;
use crate::legacy::module::{Member, Module, Node, traversal_names};
use crate::legacy::proposal::UpgradeProposal;
use crate::legacy::types::{Type, infer_type};

/// The operators that take booleans.
const LOGICAL_OPERATORS: [&str; 5] = ["==", "!=", "!", "&&", "||"];

/// Checks a bare `true` or `false`, or an interpolated reference such as `var.on`.
pub(super) fn check<'a>(module: &Module<'a>, node: &Node<'a>) -> Option<UpgradeProposal<'a>> {
    if node.enclosing_string.is_none() {
        return check_literal(node);
    }
    // Only references with two names, such as `var.x` and `local.x`, can have a loose type.
    if traversal_names(node.expr)?.len() != 2 {
        return None;
    }

    match infer_type(module, node.expr) {
        Type::LooseBool => check_loose_bool(module, node),
        Type::LooseNumber if node.is_condition() => {
            let message = "0.11 took this number for a boolean, and now it is none";
            // A condition accepts the strings `"1"` and `"0"`, but not the numbers.
            Some(
                node.warning(ID, message)
                    .with_text_around(node.bare_span(), "tostring(", ")"),
            )
        }
        _ => None,
    }
}

/// Reports a look-up in a variable whose default is a map with a bare boolean in it.
pub(super) fn check_map_lookup<'a>(
    module: &Module<'a>,
    node: &Node<'a>,
) -> Option<UpgradeProposal<'a>> {
    let is_lookup = node.expr.calls("lookup") || node.expr.kind == ExpressionKind::Index;
    if !is_lookup || node.enclosing_string.is_none() || module.dialect == Dialect::Modern {
        return None;
    }
    // These uses need a boolean, so the result is the same as in 0.11.
    if node.is_argument_of("tobool") || node.is_condition() {
        return None;
    }

    // The first child is the map, in both `lookup(var.m, k)` and `var.m[k]`.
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

/// Replaces a bare boolean with the digit that 0.11 converted it to, in a `count` or a map of
/// strings.
fn check_literal<'a>(node: &Node<'a>) -> Option<UpgradeProposal<'a>> {
    let ExpressionKind::Boolean(value) = node.expr.kind else {
        return None;
    };
    let digit = if value { "1" } else { "0" };

    if is_whole_count(node) {
        Some(report_use_as_number(node).with_replacement(node.bare_span(), digit))
    } else if is_in_text_map(node) {
        Some(report_use_as_text(node).with_replacement(node.bare_span(), format!("\"{digit}\"")))
    } else {
        None
    }
}

/// Checks a reference to a variable or local that is set to a bare boolean.
///
/// Adds `? 1 : 0` where the value is used as a number, and gives advice where it is used as a
/// string.
fn check_loose_bool<'a>(module: &Module, node: &Node<'a>) -> Option<UpgradeProposal<'a>> {
    if is_whole_count(node) {
        return Some(report_use_as_number(node).with_text_around(node.bare_span(), "", " ? 1 : 0"));
    }
    // An arithmetic or ordering operator needs a number, as in `var.on * 2`.
    if let Some(ExpressionKind::Operation(operator)) = node.parent_kind()
        && !LOGICAL_OPERATORS.contains(&operator.as_str())
    {
        return Some(report_use_as_number(node).with_text_around(
            node.bare_span(),
            "(",
            " ? 1 : 0)",
        ));
    }
    if !may_become_text(module, node) {
        return None;
    }

    Some(report_use_as_text(node).manual(
        "If the text must stay as it is, add `? 1 : 0`. If the new text will do, use `tostring`.",
    ))
}

/// Returns whether a value may be converted to a string.
///
/// Unless the code is modern, this includes a value that is passed to a function, used as an index
/// or returned from a conditional.
fn may_become_text(module: &Module, node: &Node) -> bool {
    match node.parent_kind() {
        Some(ExpressionKind::Template) => true,
        Some(ExpressionKind::Call(name)) if name == "format" || name == "formatlist" => true,
        _ if is_in_text_map(node) => true,
        _ if module.dialect == Dialect::Modern => false,
        // A function such as `tobool` makes the intended type explicit.
        Some(ExpressionKind::Call(name)) => !name.starts_with("to"),
        // The first operand is the collection of `a[b]`, or the condition of `a ? b : c`.
        Some(ExpressionKind::Index | ExpressionKind::Conditional) => !node.is_first_operand(),
        _ => false,
    }
}

/// Returns whether the expression is the whole `count` of a block that belongs to a provider.
fn is_whole_count(node: &Node) -> bool {
    let member = &node.member;
    node.parent.is_none()
        // The argument is directly in a top-level block. `provider()` is `None` for a module call.
        && member.path.len() == 1
        && member.entry.name == "count"
        && member.provider().is_some()
}

/// Returns whether the expression is a direct child of an argument that is a map of strings.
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

fn report_use_as_number<'a>(node: &Node<'a>) -> UpgradeProposal<'a> {
    node.warning(
        ID,
        "0.11 took this boolean for 1 or 0, and now it is no number",
    )
}

fn report_use_as_text<'a>(node: &Node<'a>) -> UpgradeProposal<'a> {
    node.warning(
        ID,
        "0.11 wrote this boolean as 1 or 0, and now it is `true` or `false`",
    )
}
