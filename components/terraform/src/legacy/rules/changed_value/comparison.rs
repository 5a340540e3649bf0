//! Checks `==` and `!=` between different types, for the `changed-value` rule.
//!
//! 0.11 converted the right operand to the type of the left, and every scalar variable was a
//! string. Later releases do not convert, so `"1" == 1` is false. The patch gives both operands the
//! same type.
//!
//! ```hcl
//! # With `variable "n" { default = 1 }`:
//! a = "${var.n == 1}"  # the comparison becomes tostring(var.n) == "1"
//! ```

use regraft_sdk::{Expr, ExpressionKind};

use super::ID;
use crate::legacy::module::{Module, Node, is_traversal_from};
use crate::legacy::proposal::UpgradeProposal;
use crate::legacy::types::{Type, infer_type};

/// A comparison of some expression with a whole number or a boolean, which may be in quotes.
struct LiteralComparison<'a> {
    operand: &'a Expr,
    literal: &'a Expr,
    /// The literal as text, such as `1` or `true`.
    spelling: String,
    is_literal_first: bool,
}

/// Checks an `==` or `!=` inside a string. One outside a string was not written for 0.11.
pub(super) fn check<'a>(module: &Module<'a>, node: &Node<'a>) -> Option<UpgradeProposal<'a>> {
    let (ExpressionKind::Operation(operator), [left, right]) =
        (&node.expr.kind, &node.expr.children[..])
    else {
        return None;
    };
    if !matches!(operator.as_str(), "==" | "!=") || node.enclosing_string.is_none() {
        return None;
    }

    let Some(comparison) = LiteralComparison::read(left, right) else {
        return check_without_literal(module, node, left, right);
    };
    match infer_type(module, comparison.operand) {
        Type::LooseBool => check_loose_bool(node, &comparison),
        operand_type => check_with_literal(module, node, &comparison, operand_type),
    }
}

impl<'a> LiteralComparison<'a> {
    /// Splits a comparison into its literal and its other operand. Returns `None` if neither side
    /// is a suitable literal.
    fn read(left: &'a Expr, right: &'a Expr) -> Option<Self> {
        if let Some(spelling) = literal_text(right) {
            return Some(Self {
                operand: left,
                literal: right,
                spelling,
                is_literal_first: false,
            });
        }
        Some(Self {
            operand: right,
            literal: left,
            spelling: literal_text(left)?,
            is_literal_first: true,
        })
    }
}

/// Returns the text of an integer or boolean literal, quoted or not: `1` for both `1` and `"1"`.
fn literal_text(expr: &Expr) -> Option<String> {
    match &expr.kind {
        ExpressionKind::Boolean(value) => Some(value.to_string()),
        // The round trip through `i64` succeeds only for a whole number.
        ExpressionKind::Number(number) if *number == (*number as i64) as f64 => {
            Some((*number as i64).to_string())
        }
        ExpressionKind::Text(text)
            if text.parse::<bool>().is_ok() || text.parse::<i64>().is_ok() =>
        {
            Some(text.clone())
        }
        _ => None,
    }
}

/// Wraps one operand in `tonumber` or `tostring` if a number is compared with a possible string.
fn check_without_literal<'a>(
    module: &Module,
    node: &Node<'a>,
    left: &Expr,
    right: &Expr,
) -> Option<UpgradeProposal<'a>> {
    use Type::{LooseNumber, Number, Scalar, Text};

    let (operand_to_convert, function) = match (infer_type(module, left), infer_type(module, right))
    {
        // 0.11 compared with a number numerically. A loose number was a string there, so it was
        // compared with other strings as text.
        (Text | LooseNumber | Scalar, Number) => (left, "tonumber("),
        (Number, Text | LooseNumber | Scalar) => (right, "tonumber("),
        (LooseNumber, Text | Scalar) => (left, "tostring("),
        (Text | Scalar, LooseNumber) => (right, "tostring("),
        _ => return None,
    };
    // Skip string literals. One that reaches this point does not contain an integer.
    if left.text().is_some() || right.text().is_some() {
        return None;
    }
    Some(report_different_types(node).with_text_around(operand_to_convert.span, function, ")"))
}

/// Checks the comparison of a literal with a variable or local that is set to an unquoted boolean.
///
/// For example, `var.on == 1` becomes `tobool(var.on) == true`.
fn check_loose_bool<'a>(
    node: &Node<'a>,
    comparison: &LiteralComparison,
) -> Option<UpgradeProposal<'a>> {
    let LiteralComparison {
        operand, literal, ..
    } = comparison;
    // An unquoted boolean on the left made 0.11 convert the other side to a boolean.
    let compared_as_booleans = comparison.is_literal_first && literal.text().is_none();

    let boolean = match comparison.spelling.as_str() {
        "1" => "true",
        "0" => "false",
        spelling @ ("true" | "false") if compared_as_booleans => spelling,
        // The variable was `"1"` or `"0"` in 0.11, which never equalled the text `"true"`.
        "true" | "false" => return Some(report_never_equal(node)),
        _ => return None,
    };
    let proposal = report_different_types(node).with_text_around(operand.span, "tobool(", ")");
    Some(proposal.with_replacement(literal.span, boolean))
}

/// Converts both operands to strings, unless they already have the same type.
fn check_with_literal<'a>(
    module: &Module,
    node: &Node<'a>,
    comparison: &LiteralComparison,
    operand_type: Type,
) -> Option<UpgradeProposal<'a>> {
    let LiteralComparison {
        operand, literal, ..
    } = comparison;
    let spelling = comparison.spelling.as_str();
    if operand_type == infer_type(module, literal) {
        return None;
    }

    if matches!(operand_type, Type::Scalar | Type::Unknown) {
        let may_be_boolean = has_hidden_type(module, operand);
        let is_quoted_boolean = matches!(literal.text(), Some("true" | "false"));
        // `var.x == "true"` was the 0.11 idiom for a flag that is passed as a string. Leave it.
        if is_quoted_boolean && (may_be_boolean || is_traversal_from(operand, "var")) {
            return None;
        }
        if may_be_boolean && matches!(spelling, "true" | "false" | "1" | "0") {
            return Some(report_different_types(node).manual(
                "0.11 turned a bare `true` or `false` into \"1\" or \"0\". If this value can be a \
                 boolean, test it with `tobool`. Else compare it with `tostring`.",
            ));
        }
    }

    let proposal = match operand_type {
        // The operand is already a string, so only the literal needs quotes.
        Type::Text => report_different_types(node),
        Type::Number | Type::Bool | Type::LooseNumber | Type::Scalar | Type::Unknown => {
            report_different_types(node).with_text_around(operand.span, "tostring(", ")")
        }
        Type::LooseBool | Type::List | Type::ListOfLists | Type::Map => return None,
    };
    Some(proposal.with_replacement(literal.span, format!("\"{spelling}\"")))
}

/// Returns whether a value comes from a place that may hide a boolean, such as a function call, a
/// module output or a variable without a default.
fn has_hidden_type(module: &Module, expr: &Expr) -> bool {
    if matches!(
        expr.kind,
        ExpressionKind::Call(_) | ExpressionKind::Index | ExpressionKind::Conditional
    ) {
        return true;
    }

    match expr.names()[..] {
        ["local" | "module", ..] => true,
        ["var", name] => {
            let variable = module.declaration(&format!("var.{name}"));
            variable.is_none_or(|variable| variable.get("default").is_none())
        }
        _ => false,
    }
}

fn report_different_types<'a>(node: &Node<'a>) -> UpgradeProposal<'a> {
    node.warning(
        ID,
        "0.11 compared these as one type, and now different types are never equal",
    )
}

fn report_never_equal<'a>(node: &Node<'a>) -> UpgradeProposal<'a> {
    let message = "0.11 turned a bare `true` or `false` into \"1\" or \"0\", which never equalled \
                   this";
    let advice = "See in the state which way it went, and write the condition for that with \
                  `tobool`.";
    node.warning(ID, message).manual(advice)
}
