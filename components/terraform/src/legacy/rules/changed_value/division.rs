//! Checks divisions whose result has changed since 0.11, for the `changed-value` rule.
//!
//! 0.11 truncated the quotient of two integers, so `"${7 / 2}"` was 3 and is now 3.5. The patch
//! rewrites it to `floor(7 / 2)`. A floating-point quotient had 16 digits, and now has far more,
//! which must be fixed manually.

use regraft_sdk::{Expr, ExpressionKind};

use super::ID;
use crate::legacy::detect::Dialect;
use crate::legacy::module::{Module, Node, is_traversal_from, traversal_names};
use crate::legacy::proposal::UpgradeProposal;
use crate::legacy::source::SourceFile;

/// How many locals and defaults are followed in search of a negative number.
const MAX_DEPTH: usize = 8;

/// The functions that returned a float in 0.11.
const FLOAT_FUNCTIONS: [&str; 5] = ["abs", "log", "max", "min", "pow"];

/// Reports a division inside a string, and wraps it in `floor` if that restores the 0.11 result.
pub(super) fn check<'a>(module: &Module<'a>, node: &Node<'a>) -> Option<UpgradeProposal<'a>> {
    let (ExpressionKind::Operation(operator), [left, right]) =
        (&node.expr.kind, &node.expr.children[..])
    else {
        return None;
    };
    if operator != "/" || node.enclosing_string.is_none() || node.is_argument_of("floor") {
        return None;
    }
    if was_float(node.source(), left) || was_float(node.source(), right) {
        return check_fraction(module, node, right);
    }

    let proposal = node.warning(
        ID,
        "0.11 dropped the remainder of this division, and now it is kept",
    );
    // `floor` differs from truncation below zero: `-7 / 2` was -3, and `floor` gives -4.
    if may_be_negative(module, left, 0) || may_be_negative(module, right, 0) {
        return Some(proposal.manual(
            "0.11 rounded towards zero. Use `floor` if the result is never negative, or `ceil` if \
             it always is.",
        ));
    }

    let note = "A division inside `floor` gives what it did in 0.11 as long as its operands are \
                not negative.";
    Some(
        proposal
            .with_text_around(node.bare_span(), "floor(", ")")
            .with_note(note),
    )
}

/// Reports a floating-point quotient that is converted to a string.
///
/// For example, `1.0 / 3` had 16 digits in 0.11, and now has over 150.
fn check_fraction<'a>(
    module: &Module,
    node: &Node<'a>,
    divisor: &Expr,
) -> Option<UpgradeProposal<'a>> {
    // The quotient is an argument's whole value, or part of a template such as `"a${x / 3.0}"`.
    let becomes_text = matches!(node.parent_kind(), None | Some(ExpressionKind::Template));
    if module.dialect == Dialect::Modern || !becomes_text || has_short_quotients(divisor) {
        return None;
    }

    let message = "0.11 gave 16 digits of this quotient, and now there are over 150";
    let advice = "If it is stored as text, write `format(\"%.16g\", ...)` around it, and compare \
                  with the state.";
    Some(node.warning(ID, message).manual(advice))
}

/// Returns whether a divisor is a constant that divides a power of ten or of two, so that its
/// quotients have only a few digits.
fn has_short_quotients(divisor: &Expr) -> bool {
    const TWO_TO_THE_40: f64 = (1_u64 << 40) as f64;

    let ExpressionKind::Number(number) = divisor.kind else {
        return false;
    };
    // This accepts divisors such as 4, 100 and 1024, but not 3.
    1e12 % number == 0.0 || TWO_TO_THE_40 % number == 0.0
}

/// Returns whether an operand was a float in 0.11. Variables and attributes never were.
fn was_float(source: &SourceFile, expr: &Expr) -> bool {
    match &expr.kind {
        ExpressionKind::Number(_) => source.slice(expr.span).contains(['.', 'e', 'E']),
        ExpressionKind::Call(name) => FLOAT_FUNCTIONS.contains(&name.as_str()),
        ExpressionKind::Operation(_) => expr
            .children
            .iter()
            .any(|operand| was_float(source, operand)),
        ExpressionKind::Conditional => expr
            .children
            .iter()
            // Skip the condition, which is the first child.
            .skip(1)
            .any(|result| was_float(source, result)),
        _ => false,
    }
}

/// Returns whether an operand involves a subtraction, a negation or a known negative value.
fn may_be_negative(module: &Module, expr: &Expr, depth: usize) -> bool {
    if depth > MAX_DEPTH {
        return true;
    }
    match &expr.kind {
        ExpressionKind::Operation(operator) if operator == "-" => return true,
        ExpressionKind::Number(number) => return *number < 0.0,
        ExpressionKind::Text(text) => return text.starts_with('-'),
        // A length is never negative, whatever its argument contains.
        ExpressionKind::Call(name) if name == "length" => return false,
        ExpressionKind::Member(_) if is_given_negative(module, expr) => return true,
        _ => {}
    }

    if let Some(value) = module.value_of(expr)
        && may_be_negative(module, value, depth + 1)
    {
        return true;
    }
    expr.children
        .iter()
        .any(|part| may_be_negative(module, part, depth))
}

/// Returns whether an expression is a variable that a module call or tfvars file sets to a negative
/// number.
fn is_given_negative(module: &Module, expr: &Expr) -> bool {
    if !is_traversal_from(expr, "var") {
        return false;
    }
    let Some(names) = traversal_names(expr) else {
        return false;
    };

    let values = module.directory.values_of(&names.join("."));
    values
        .iter()
        .any(|value| matches!(value.kind, ExpressionKind::Number(number) if number < 0.0))
}
