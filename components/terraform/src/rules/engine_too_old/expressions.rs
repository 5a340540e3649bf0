//! Finds the features that are used inside expressions: newer functions, and null checks that rely
//! on `||` or `&&` to short-circuit.
//!
//! ```hcl
//! valid = var.tags == null || length(var.tags) > 0  # old engines evaluate both sides
//! ```
//!
//! `uses` calls this file when a text search finds one of the [`keywords`].

use regraft_sdk::{Block, DirectoryKind, Expr, ExpressionKind};

use super::finder::Finder;
use super::uses::is_named;
use crate::support::context::RuleContext;
use crate::support::engine::features::*;
use crate::support::hcl::argument_source;

/// For each feature that is not in [`FUNCTIONS`], a substring that every use of it contains.
const KEYWORDS: [(&str, &Feature); 5] = [
    ("provider::", &PROVIDER_FUNCTION),
    ("provider::terraform::", &BUILT_IN_PROVIDER_FUNCTION),
    ("element", &NEGATIVE_ELEMENT),
    ("null", &SHORT_CIRCUIT),
    ("optional", &OPTIONAL),
];

/// Functions that fail if their first argument is null.
const REJECT_NULL: [&str; 6] = ["length", "keys", "values", "lookup", "lower", "upper"];

/// The surroundings of an expression, which decide whether an error in it fails the plan.
#[derive(Clone, Copy)]
struct ExpressionPosition<'b> {
    /// The top-level blocks of the directory.
    all_blocks: &'b [Block],
    /// The block whose argument contains the expression.
    block: &'b Block,
    /// Whether the expression is inside `try` or `can`, which catch errors.
    is_caught: bool,
    /// Whether the expression is in a branch of a conditional. Errors in the branch that is not
    /// selected are ignored.
    is_in_branch: bool,
}

/// Returns the keywords of the features that an engine may lack. An argument that contains none of
/// them cannot use such a feature.
pub(super) fn keywords(finder: &Finder) -> Vec<&'static str> {
    let mut keywords = Vec::new();
    for feature in &FUNCTIONS {
        if finder.may_lack(feature) {
            keywords.push(function_name(feature));
        }
    }
    for (keyword, feature) in KEYWORDS {
        if finder.may_lack(feature) {
            keywords.push(keyword);
        }
    }
    keywords
}

/// Records the features used in the arguments of all blocks, including nested ones. Only arguments
/// that contain a keyword are parsed.
pub(super) fn find_uses(finder: &mut Finder, all_blocks: &[Block]) {
    let keywords = keywords(finder);
    // Blocks are pushed in reverse, so that `pop` visits them in source order.
    let mut pending_blocks: Vec<&Block> = all_blocks.iter().rev().collect();
    while let Some(block) = pending_blocks.pop() {
        let position = ExpressionPosition {
            all_blocks,
            block,
            is_caught: false,
            is_in_branch: false,
        };
        for attribute in &block.attributes {
            if keywords.iter().any(|word| attribute.source.contains(word))
                && let Some(value) = finder.context.directory.written(block, attribute)
            {
                visit(finder, &value, position);
            }
        }
        pending_blocks.extend(block.children.iter().rev());
    }

    // Discard uses of `optional()` if the module enables experiments, because older releases
    // supported it as an experiment.
    if all_blocks.iter().any(enables_experiments) {
        finder
            .feature_uses
            .retain(|feature_use| *feature_use.feature != OPTIONAL);
    }
}

fn enables_experiments(block: &Block) -> bool {
    block.kind == "terraform" && block.attribute("experiments").is_some()
}

/// Records the features used in `expr` and its subexpressions.
fn visit(finder: &mut Finder, expr: &Expr, mut position: ExpressionPosition) {
    match &expr.kind {
        ExpressionKind::Call(name) => {
            record_call(finder, expr, name, position);
            position.is_caught |= catches_errors(name);
        }
        ExpressionKind::Operation(operator) => record_null_guard(finder, expr, operator, position),
        _ => {}
    }

    for (index, child) in expr.children.iter().enumerate() {
        // The first child of a conditional is its condition, and the others are its branches.
        position.is_in_branch |= expr.kind == ExpressionKind::Conditional && index > 0;
        visit(finder, child, position);
    }
}

/// Records a function call if it needs a feature that an engine may lack.
fn record_call(finder: &mut Finder, call: &Expr, name: &str, position: ExpressionPosition) {
    let Some(feature) = find_feature_of_call(call, name, position.block) else {
        return;
    };
    // `try` and `can` do not help with a provider function, since an old engine cannot parse `::`.
    let caveat = if position.is_caught && !name.contains("::") {
        Some("`try` or `can` hides the failure, and gives another value")
    } else {
        None
    };
    finder.add_with_caveat(feature, position.block.at(call.span), caveat);
}

fn find_feature_of_call(call: &Expr, name: &str, block: &Block) -> Option<&'static Feature> {
    match name {
        "optional" if block.kind == "variable" => Some(&OPTIONAL),
        // A negative index counts from the end, as in `element(list, -1)`.
        "element" if call.children.get(1).is_some_and(is_negative) => Some(&NEGATIVE_ELEMENT),
        _ if name.starts_with("provider::terraform::") => Some(&BUILT_IN_PROVIDER_FUNCTION),
        _ if name.starts_with("provider::") => Some(&PROVIDER_FUNCTION),
        _ => FUNCTIONS
            .iter()
            .find(|feature| function_name(feature) == name),
    }
}

/// Extracts the function name from a feature's display name: `sum` from `` `sum()` ``.
fn function_name(feature: &Feature) -> &'static str {
    feature.name.trim_matches(['`', '(', ')'])
}

fn catches_errors(function: &str) -> bool {
    matches!(function, "try" | "can")
}

/// Returns whether `expr` is a negative number literal, or `-` applied to a positive one.
fn is_negative(expr: &Expr) -> bool {
    match (&expr.kind, &expr.children[..]) {
        (ExpressionKind::Number(number), _) => *number < 0.0,
        (ExpressionKind::Operation(sign), [operand]) => {
            sign == "-" && matches!(operand.kind, ExpressionKind::Number(number) if number > 0.0)
        }
        _ => false,
    }
}

/// Records `x == null || x.a` and `x != null && x.a`, where an old engine evaluates both sides.
fn record_null_guard(
    finder: &mut Finder,
    expr: &Expr,
    operator: &str,
    position: ExpressionPosition,
) {
    if position.is_caught || position.is_in_branch || !finder.may_lack(&SHORT_CIRCUIT) {
        return;
    }
    let Some(value) = find_guarded_value(expr, operator) else {
        return;
    };

    let caveat = if is_null_by_default(finder.context, value, position.all_blocks) {
        None
    } else {
        Some("it fails wherever the value is null")
    };
    finder.add_with_caveat(&SHORT_CIRCUIT, position.block.at(expr.span), caveat);
}

/// Finds a value that the left operand compares with null, and that makes the right operand fail if
/// it is null. For `x == null || x.a`, returns `x`.
fn find_guarded_value<'e>(expr: &'e Expr, operator: &str) -> Option<&'e Expr> {
    let comparison = match operator {
        "||" => "==",
        "&&" => "!=",
        _ => return None,
    };
    let [left, right] = &expr.children[..] else {
        return None;
    };

    let mut checked_values = Vec::new();
    collect_null_checks(left, operator, comparison, &mut checked_values);
    checked_values
        .into_iter()
        .find(|value| fails_on_null(right, value))
}

/// Collects the values that a chain of `operator` compares with null: both `a` and `b` for
/// `a == null || b == null`.
fn collect_null_checks<'e>(
    expr: &'e Expr,
    operator: &str,
    comparison: &str,
    checked_values: &mut Vec<&'e Expr>,
) {
    let (ExpressionKind::Operation(expr_operator), [left, right]) =
        (&expr.kind, &expr.children[..])
    else {
        return;
    };
    if expr_operator == operator {
        collect_null_checks(left, operator, comparison, checked_values);
        collect_null_checks(right, operator, comparison, checked_values);
    // Exactly one side is the literal `null`: `x == null` or `null == x`.
    } else if expr_operator == comparison && left.is_null() != right.is_null() {
        checked_values.push(if left.is_null() { right } else { left });
    }
}

/// Returns whether evaluating `expr` fails if `value` is null.
fn fails_on_null(expr: &Expr, value: &Expr) -> bool {
    // Determine which children are always evaluated, and how many of the leading children must not
    // be null.
    let mut evaluated_children = &expr.children[..];
    let mut non_null_operands = 0;
    match &expr.kind {
        ExpressionKind::Call(name) if catches_errors(name) => return false,
        ExpressionKind::Call(name) if REJECT_NULL.contains(&name.as_str()) => non_null_operands = 1,
        // `x.a` and `x[0]` fail if `x`, the first child, is null.
        ExpressionKind::Member(_) | ExpressionKind::Index => non_null_operands = 1,
        // Every operator except `==` and `!=` rejects a null operand, as in `x > 0`.
        ExpressionKind::Operation(operator) if operator != "==" && operator != "!=" => {
            non_null_operands = 2;
        }
        // Only the condition is sure to be evaluated.
        ExpressionKind::Conditional => {
            evaluated_children = evaluated_children.get(..1).unwrap_or_default()
        }
        _ => {}
    }

    expr.children
        .iter()
        .take(non_null_operands)
        .any(|operand| is_same_expression(operand, value))
        || evaluated_children
            .iter()
            .any(|child| fails_on_null(child, value))
}

fn is_same_expression(one: &Expr, other: &Expr) -> bool {
    one.kind == other.kind
        && one.children.len() == other.children.len()
        && one
            .children
            .iter()
            .zip(&other.children)
            .all(|(one, other)| is_same_expression(one, other))
}

/// Returns whether `value` is a root module variable that defaults to null, in a directory with no
/// `.tfvars` file that could set it.
fn is_null_by_default(context: &RuleContext, value: &Expr, all_blocks: &[Block]) -> bool {
    let ["var", name] = value.names()[..] else {
        return false;
    };
    let Some(variable) = all_blocks
        .iter()
        .find(|block| is_named(block, "variable", name))
    else {
        return false;
    };

    argument_source(variable, "default") == Some("null")
        && context.directory.kind() == DirectoryKind::Root
        && !context
            .files
            .iter()
            .any(|file| file.path.trim_end_matches(".json").ends_with(".tfvars"))
}
