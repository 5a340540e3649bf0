//! Finds the features that lie inside expressions.

use regraft_sdk::{Block, DirectoryKind, Expr, ExpressionKind};

use super::features::*;
use super::uses::Finder;

/// Where in an expression the search is.
#[derive(Clone, Copy)]
struct Position<'b> {
    block: &'b Block,
    /// Inside `try` or `can`, which turn a failure into another value.
    is_caught: bool,
}

pub fn any(expr: &Expr, test: &dyn Fn(&Expr) -> bool) -> bool {
    test(expr) || expr.children.iter().any(|child| any(child, test))
}

fn function_name(feature: &Feature) -> &'static str {
    feature.name.trim_matches(['`', '(', ')'])
}

/// Only an argument whose text holds one of these is parsed.
pub fn signs(finder: &Finder) -> Vec<&'static str> {
    let others = [
        ("provider::", &PROVIDER_FUNCTION),
        ("provider::terraform::", &BUILT_IN_PROVIDER_FUNCTION),
        ("element", &NEGATIVE_ELEMENT),
        ("null", &SHORT_CIRCUIT),
        ("optional", &OPTIONAL),
    ];
    let all = FUNCTIONS
        .iter()
        .map(|feature| (function_name(feature), feature))
        .chain(others);
    all.filter(|(_, feature)| (finder.wanted)(feature))
        .map(|(sign, _)| sign)
        .collect()
}

pub fn find(finder: &mut Finder, blocks: &[Block]) {
    // The experiment came before the feature.
    let experiments = blocks
        .iter()
        .any(|it| it.kind == "terraform" && it.attribute("experiments").is_some());
    let signs = signs(finder);
    let mut open: Vec<&Block> = blocks.iter().rev().collect();
    while let Some(block) = open.pop() {
        for attribute in block
            .attributes
            .iter()
            .filter(|it| signs.iter().any(|sign| it.source.contains(sign)))
        {
            let Some(value) = finder.directory.written(block, attribute) else {
                continue;
            };
            walk(
                finder,
                &value,
                Position {
                    block,
                    is_caught: false,
                },
                blocks,
            );
        }
        open.extend(block.children.iter().rev());
    }
    finder
        .found
        .retain(|it| !experiments || *it.feature != OPTIONAL);
}

fn walk(finder: &mut Finder, expr: &Expr, mut position: Position, blocks: &[Block]) {
    let at = position.block.at(expr.span);
    let when = position
        .is_caught
        .then_some("`try` or `can` hides the failure, and gives another value");
    match &expr.kind {
        ExpressionKind::Call(name) => {
            let feature = match name.as_str() {
                "optional" => Some(&OPTIONAL).filter(|_| position.block.kind == "variable"),
                "element" => Some(&NEGATIVE_ELEMENT)
                    .filter(|_| expr.children.get(1).is_some_and(is_negative)),
                name if name.starts_with("provider::terraform::") => {
                    Some(&BUILT_IN_PROVIDER_FUNCTION)
                }
                name if name.starts_with("provider::") => Some(&PROVIDER_FUNCTION),
                name => FUNCTIONS
                    .iter()
                    .find(|feature| function_name(feature) == name),
            };
            // An old engine cannot even parse `::`.
            feature
                .into_iter()
                .for_each(|it| finder.add(it, at.clone(), when.filter(|_| !name.contains("::"))));
            position.is_caught |= name == "try" || name == "can";
        }
        ExpressionKind::Operation(operator)
            if !position.is_caught && (finder.wanted)(&SHORT_CIRCUIT) =>
        {
            if let Some(value) = guarded(expr, operator) {
                let when = (!is_null_by_default(finder, value, blocks))
                    .then_some("it fails wherever the value is null");
                finder.add(&SHORT_CIRCUIT, at, when);
            }
        }
        _ => {}
    }
    // A conditional drops the errors of the result that it does not take, so a null check there proves nothing.
    let is_branch = |index: usize| expr.kind == ExpressionKind::Conditional && index > 0;
    for (index, child) in expr.children.iter().enumerate() {
        let before = finder.found.len();
        walk(finder, child, position, blocks);
        let inner = finder.found.split_off(before);
        finder.found.extend(
            inner
                .into_iter()
                .filter(|it| !is_branch(index) || *it.feature != SHORT_CIRCUIT),
        );
    }
}

fn is_negative(index: &Expr) -> bool {
    match (&index.kind, &index.children[..]) {
        (ExpressionKind::Number(number), _) => *number < 0.0,
        (ExpressionKind::Operation(sign), [only]) => {
            sign == "-" && matches!(only.kind, ExpressionKind::Number(it) if it > 0.0)
        }
        _ => false,
    }
}

/// The `x` of `x == null || x.a` and of `x != null && x.a`.
fn guarded<'e>(expr: &'e Expr, operator: &str) -> Option<&'e Expr> {
    let comparison = [("||", "=="), ("&&", "!=")]
        .iter()
        .find(|(it, _)| *it == operator)?
        .1;
    let [left, right] = &expr.children[..] else {
        return None;
    };
    let mut checked = Vec::new();
    null_checks(left, operator, comparison, &mut checked);
    checked
        .into_iter()
        .find(|value| fails_on_null(right, value))
}

fn null_checks<'e>(expr: &'e Expr, operator: &str, comparison: &str, checked: &mut Vec<&'e Expr>) {
    let (ExpressionKind::Operation(own), [left, right]) = (&expr.kind, &expr.children[..]) else {
        return;
    };
    if own == operator {
        [left, right]
            .into_iter()
            .for_each(|side| null_checks(side, operator, comparison, checked));
    } else if own == comparison && left.is_null() != right.is_null() {
        checked.push(if left.is_null() { right } else { left });
    }
}

fn fails_on_null(expr: &Expr, value: &Expr) -> bool {
    let is_operand = |index: usize| {
        expr.children
            .get(index)
            .is_some_and(|child| same(child, value))
    };
    match &expr.kind {
        ExpressionKind::Member(_) | ExpressionKind::Index if is_operand(0) => true,
        ExpressionKind::Operation(operator)
            if !["==", "!="].contains(&operator.as_str()) && (is_operand(0) || is_operand(1)) =>
        {
            true
        }
        ExpressionKind::Call(name) if ["try", "can"].contains(&name.as_str()) => false,
        ExpressionKind::Call(name)
            if ["length", "keys", "values", "lookup", "lower", "upper"]
                .contains(&name.as_str())
                && is_operand(0) =>
        {
            true
        }
        ExpressionKind::Conditional => expr
            .children
            .first()
            .is_some_and(|test| fails_on_null(test, value)),
        _ => expr
            .children
            .iter()
            .any(|child| fails_on_null(child, value)),
    }
}

fn same(one: &Expr, other: &Expr) -> bool {
    one.kind == other.kind
        && one.children.len() == other.children.len()
        && one
            .children
            .iter()
            .zip(&other.children)
            .all(|(one, other)| same(one, other))
}

/// Whether it is a root's variable that is null unless something outside the repository sets it.
fn is_null_by_default(finder: &Finder, value: &Expr, blocks: &[Block]) -> bool {
    let ["var", name] = value.names()[..] else {
        return false;
    };
    let variable = blocks
        .iter()
        .find(|it| it.kind == "variable" && it.label(0) == name);
    variable
        .and_then(|it| it.attribute("default"))
        .is_some_and(|it| it.source == "null")
        && finder.directory.kind() == DirectoryKind::Root
        && !finder
            .directory
            .files()
            .iter()
            .any(|file| file.path.contains(".tfvars"))
}
