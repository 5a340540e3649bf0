//! Finds the features that a directory uses inside expressions: newer functions, and null checks
//! that rely on `||` or `&&` to stop early.

use regraft_sdk::{Block, DirectoryKind, Expr, ExpressionKind};

use super::finder::Finder;
use super::uses::is_named;
use crate::support::context::Context;
use crate::support::engine::features::*;
use crate::support::hcl::argument_source;

/// A word that every use of a feature holds, for the features that are not in [`FUNCTIONS`].
const KEYWORDS: [(&str, &Feature); 5] = [
    ("provider::", &PROVIDER_FUNCTION),
    ("provider::terraform::", &BUILT_IN_PROVIDER_FUNCTION),
    ("element", &NEGATIVE_ELEMENT),
    ("null", &SHORT_CIRCUIT),
    ("optional", &OPTIONAL),
];

/// Functions that fail if their first argument is null.
const REJECT_NULL: [&str; 6] = ["length", "keys", "values", "lookup", "lower", "upper"];

/// Where an expression stands.
#[derive(Clone, Copy)]
struct Position<'b> {
    /// The top-level blocks of the directory.
    all_blocks: &'b [Block],
    /// The block whose argument holds the expression.
    block: &'b Block,
    /// Whether it is inside `try` or `can`, which turn a failure into another value.
    is_caught: bool,
    /// Whether it is inside a result of a conditional, whose errors are dropped unless it is taken.
    is_in_branch: bool,
}

/// Returns the words of which an argument must hold one to use a wanted feature.
pub(super) fn keywords(finder: &Finder) -> Vec<&'static str> {
    let mut keywords = Vec::new();
    for feature in &FUNCTIONS {
        if finder.wants(feature) {
            keywords.push(function_name(feature));
        }
    }
    for (keyword, feature) in KEYWORDS {
        if finder.wants(feature) {
            keywords.push(keyword);
        }
    }
    keywords
}

/// Searches the arguments of all blocks. It parses only those that hold a keyword.
pub(super) fn find_uses(finder: &mut Finder, all_blocks: &[Block]) {
    let keywords = keywords(finder);
    let mut pending: Vec<&Block> = all_blocks.iter().rev().collect();
    while let Some(block) = pending.pop() {
        let position = Position {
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
        pending.extend(block.children.iter().rev());
    }

    // `optional()` was an experiment before it became a feature.
    if all_blocks.iter().any(enables_experiments) {
        finder.found.retain(|used| *used.feature != OPTIONAL);
    }
}

fn enables_experiments(block: &Block) -> bool {
    block.kind == "terraform" && block.attribute("experiments").is_some()
}

fn visit(finder: &mut Finder, expr: &Expr, mut position: Position) {
    match &expr.kind {
        ExpressionKind::Call(name) => {
            check_call(finder, expr, name, position);
            position.is_caught |= catches_errors(name);
        }
        ExpressionKind::Operation(operator) => check_null_guard(finder, expr, operator, position),
        _ => {}
    }

    for (index, child) in expr.children.iter().enumerate() {
        // All children of a conditional but the first are its results.
        position.is_in_branch |= expr.kind == ExpressionKind::Conditional && index > 0;
        visit(finder, child, position);
    }
}

fn check_call(finder: &mut Finder, call: &Expr, name: &str, position: Position) {
    let Some(feature) = find_feature_of_call(call, name, position.block) else {
        return;
    };
    // Nothing catches a provider's function, since an old engine cannot even parse `::`.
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
        "element" if call.children.get(1).is_some_and(is_negative) => Some(&NEGATIVE_ELEMENT),
        _ if name.starts_with("provider::terraform::") => Some(&BUILT_IN_PROVIDER_FUNCTION),
        _ if name.starts_with("provider::") => Some(&PROVIDER_FUNCTION),
        _ => FUNCTIONS
            .iter()
            .find(|feature| function_name(feature) == name),
    }
}

/// Returns the `sum` of the feature named `` `sum()` ``.
fn function_name(feature: &Feature) -> &'static str {
    feature.name.trim_matches(['`', '(', ')'])
}

fn catches_errors(function: &str) -> bool {
    matches!(function, "try" | "can")
}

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
fn check_null_guard(finder: &mut Finder, expr: &Expr, operator: &str, position: Position) {
    if position.is_caught || position.is_in_branch || !finder.wants(&SHORT_CIRCUIT) {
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

/// Finds a value that the left side compares with null, and that the right side needs to be set.
fn find_guarded_value<'e>(expr: &'e Expr, operator: &str) -> Option<&'e Expr> {
    let comparison = match operator {
        "||" => "==",
        "&&" => "!=",
        _ => return None,
    };
    let [left, right] = &expr.children[..] else {
        return None;
    };

    let mut checked = Vec::new();
    collect_null_checks(left, operator, comparison, &mut checked);
    checked
        .into_iter()
        .find(|value| fails_on_null(right, value))
}

/// Collects the values that a chain of `operator` compares with null: both `a` and `b` for
/// `a == null || b == null`.
fn collect_null_checks<'e>(
    expr: &'e Expr,
    operator: &str,
    comparison: &str,
    checked: &mut Vec<&'e Expr>,
) {
    let (ExpressionKind::Operation(own), [left, right]) = (&expr.kind, &expr.children[..]) else {
        return;
    };
    if own == operator {
        collect_null_checks(left, operator, comparison, checked);
        collect_null_checks(right, operator, comparison, checked);
    } else if own == comparison && left.is_null() != right.is_null() {
        checked.push(if left.is_null() { right } else { left });
    }
}

/// Returns whether evaluating `expr` fails if `value` is null.
fn fails_on_null(expr: &Expr, value: &Expr) -> bool {
    let mut evaluated = &expr.children[..];
    let mut non_null_operands = 0;
    match &expr.kind {
        ExpressionKind::Call(name) if catches_errors(name) => return false,
        ExpressionKind::Call(name) if REJECT_NULL.contains(&name.as_str()) => non_null_operands = 1,
        ExpressionKind::Member(_) | ExpressionKind::Index => non_null_operands = 1,
        ExpressionKind::Operation(operator) if operator != "==" && operator != "!=" => {
            non_null_operands = 2;
        }
        // Only the condition is sure to be evaluated.
        ExpressionKind::Conditional => evaluated = evaluated.get(..1).unwrap_or_default(),
        _ => {}
    }

    let mut operands = expr.children.iter().take(non_null_operands);
    operands.any(|operand| is_same_expression(operand, value))
        || evaluated.iter().any(|child| fails_on_null(child, value))
}

fn is_same_expression(one: &Expr, other: &Expr) -> bool {
    let mut children = one.children.iter().zip(&other.children);
    one.kind == other.kind
        && one.children.len() == other.children.len()
        && children.all(|(one, other)| is_same_expression(one, other))
}

/// Returns whether a value is a root's variable that is null, unless something outside the
/// repository sets it.
fn is_null_by_default(context: &Context, value: &Expr, all_blocks: &[Block]) -> bool {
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
