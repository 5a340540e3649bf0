//! Checks `==` and `!=`. 0.11 converted the right side to the type of the left, and every variable
//! was a string. Now nothing is converted, so `"1" == 1` is false.

use regraft_sdk::{Expr, ExpressionKind};

use super::ID;
use crate::legacy::module::{Module, Node, starts_from};
use crate::legacy::proposal::Proposal;
use crate::legacy::types::{Type, infer_type};

/// A comparison of some expression with a whole number or a boolean, which may be in quotes.
struct LiteralComparison<'a> {
    operand: &'a Expr,
    literal: &'a Expr,
    /// The literal as text, such as `1` or `true`.
    spelling: String,
    is_literal_first: bool,
}

pub(super) fn check<'a>(module: &Module<'a>, node: &Node<'a>) -> Option<Proposal<'a>> {
    let (ExpressionKind::Operation(operator), [left, right]) =
        (&node.expr.kind, &node.expr.children[..])
    else {
        return None;
    };
    if !matches!(operator.as_str(), "==" | "!=") || node.string.is_none() {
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
    fn read(left: &'a Expr, right: &'a Expr) -> Option<Self> {
        if let Some(spelling) = spell_literal(right) {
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
            spelling: spell_literal(left)?,
            is_literal_first: true,
        })
    }
}

/// Returns the text of a literal that is a whole number or a boolean, or a string that spells one.
fn spell_literal(expr: &Expr) -> Option<String> {
    match &expr.kind {
        ExpressionKind::Boolean(value) => Some(value.to_string()),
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

/// Converts one side where a number meets something that may be a string.
fn check_without_literal<'a>(
    module: &Module,
    node: &Node<'a>,
    left: &Expr,
    right: &Expr,
) -> Option<Proposal<'a>> {
    use Type::{LooseNumber, Number, Scalar, Text};

    let (converted, function) = match (infer_type(module, left), infer_type(module, right)) {
        (Text | LooseNumber | Scalar, Number) => (left, "tonumber("),
        (Number, Text | LooseNumber | Scalar) => (right, "tonumber("),
        (LooseNumber, Text | Scalar) => (left, "tostring("),
        (Text | Scalar, LooseNumber) => (right, "tostring("),
        _ => return None,
    };
    // A constant string that gets here spells no whole number, and is left alone.
    if left.text().is_some() || right.text().is_some() {
        return None;
    }
    Some(different_types(node).wrapping(converted.span, function, ")"))
}

/// Checks the comparison of a literal with a variable or a local that is given a bare boolean.
fn check_loose_bool<'a>(node: &Node<'a>, comparison: &LiteralComparison) -> Option<Proposal<'a>> {
    let LiteralComparison {
        operand, literal, ..
    } = comparison;
    // A bare boolean on the left made 0.11 convert the other side to a boolean.
    let compared_as_booleans = comparison.is_literal_first && literal.text().is_none();

    let boolean = match comparison.spelling.as_str() {
        "1" => "true",
        "0" => "false",
        spelling @ ("true" | "false") if compared_as_booleans => spelling,
        "true" | "false" => return Some(never_equal(node)),
        _ => return None,
    };
    let proposal = different_types(node).wrapping(operand.span, "tobool(", ")");
    Some(proposal.replacing(literal.span, boolean))
}

/// Makes both sides strings, unless they already have one type.
fn check_with_literal<'a>(
    module: &Module,
    node: &Node<'a>,
    comparison: &LiteralComparison,
    operand_type: Type,
) -> Option<Proposal<'a>> {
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
        if is_quoted_boolean && (may_be_boolean || starts_from(operand, "var")) {
            return None;
        }
        if may_be_boolean && matches!(spelling, "true" | "false" | "1" | "0") {
            return Some(different_types(node).manual(
                "0.11 turned a bare `true` or `false` into \"1\" or \"0\". If this value can be a \
                 boolean, test it with `tobool`. Else compare it with `tostring`.",
            ));
        }
    }

    let proposal = match operand_type {
        Type::Text => different_types(node),
        Type::Number | Type::Bool | Type::LooseNumber | Type::Scalar | Type::Unknown => {
            different_types(node).wrapping(operand.span, "tostring(", ")")
        }
        Type::LooseBool | Type::List | Type::ListOfLists | Type::Map => return None,
    };
    Some(proposal.replacing(literal.span, format!("\"{spelling}\"")))
}

/// Returns whether the value of an expression was written somewhere that does not show its type.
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

fn different_types<'a>(node: &Node<'a>) -> Proposal<'a> {
    node.warning(
        ID,
        "0.11 compared these as one type, and now different types are never equal",
    )
}

fn never_equal<'a>(node: &Node<'a>) -> Proposal<'a> {
    let message = "0.11 turned a bare `true` or `false` into \"1\" or \"0\", which never equalled \
                   this";
    let advice = "See in the state which way it went, and write the condition for that with \
                  `tobool`.";
    node.warning(ID, message).manual(advice)
}
