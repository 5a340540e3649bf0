//! Checks function calls whose result has changed since 0.11, for the `changed-value` rule.
//!
//! Most of the differences arise because 0.11 represented every scalar variable, local and
//! collection element as a string.
//!
//! ```hcl
//! a = "${coalesce(var.x, var.y)}"  # the call becomes try(coalesce(var.x, var.y), "")
//! b = "${jsonencode(1)}"           # the call becomes jsonencode(tostring(1))
//! ```

use regraft_sdk::{Expr, ExpressionKind};

use super::ID;
use super::booleans::is_boolean;
use crate::legacy::detect::Dialect;
use crate::legacy::module::{Module, Node, is_traversal_from, traversal_names};
use crate::legacy::proposal::UpgradeProposal;
use crate::legacy::types::{Type, infer_type};

/// The recursion limit for subexpressions and referenced locals.
const MAX_DEPTH: usize = 8;

/// The functions whose result contains the elements of their arguments.
const COLLECTING_FUNCTIONS: [&str; 6] =
    ["concat", "distinct", "flatten", "list", "merge", "values"];

/// The verbs (the `d` in `%d`) that `format` still supports.
const KNOWN_VERBS: &str = "bdeEfgGoqstvxX";

pub(super) fn check<'a>(module: &Module<'a>, proposals: &mut Vec<UpgradeProposal<'a>>) {
    if module.dialect == Dialect::Modern {
        return;
    }

    for call in module.evaluated_nodes() {
        // Skip calls outside strings, which cannot have been written for 0.11.
        let (ExpressionKind::Call(name), Some(_)) = (&call.expr.kind, call.enclosing_string) else {
            continue;
        };
        let candidate = match (name.as_str(), &call.expr.children[..]) {
            ("coalesce", _) => check_coalesce(module, call, "\"\""),
            ("coalescelist", _) => check_coalesce(module, call, "[]"),
            ("contains" | "index", [list, value]) => check_search(module, call, list, value),
            ("jsonencode", [value]) => check_jsonencode(module, call, value),
            ("length" | "substr", [value, ..]) => check_length_or_substr(module, call, value),
            ("format" | "formatlist", [format, values @ ..]) => {
                check_format(module, call, format, values)
            }
            _ => None,
        };

        // Patch only legacy code, since in later code the new value may already have been applied.
        if let Some(proposal) = candidate
            && (module.dialect == Dialect::Legacy || proposal.is_manual())
        {
            proposals.push(proposal);
        }
    }
}

/// Wraps `coalesce` or `coalescelist` in `try(..., empty)`.
///
/// If all arguments are empty, 0.11 returned an empty value, whereas later releases fail.
fn check_coalesce<'a>(
    module: &Module,
    call: &Node<'a>,
    empty: &str,
) -> Option<UpgradeProposal<'a>> {
    if call
        .expr
        .children
        .iter()
        .any(|argument| is_never_empty(module, argument, 0))
    {
        return None;
    }

    let message = "0.11 gave an empty value when all of these were empty, and now that is an error";
    let fallback = format!(", {empty})");
    Some(
        call.warning(ID, message)
            .with_text_around(call.bare_span(), "try(", &fallback),
    )
}

/// Returns whether an expression is statically known not to be an empty string or list.
fn is_never_empty(module: &Module, expr: &Expr, depth: usize) -> bool {
    if depth > MAX_DEPTH {
        return false;
    }

    let parts = &expr.children;
    match &expr.kind {
        ExpressionKind::Text(text) => !text.is_empty(),
        ExpressionKind::Number(_) | ExpressionKind::Boolean(_) | ExpressionKind::Operation(_) => {
            true
        }
        ExpressionKind::Sequence => !parts.is_empty(),
        // `split` returns at least one element: `split(",", "")` is `[""]`.
        ExpressionKind::Call(name) if name == "list" || name == "split" => !parts.is_empty(),
        ExpressionKind::Template => parts
            .iter()
            .any(|part| is_never_empty(module, part, depth + 1)),
        // Only locals are followed, since a caller may replace the default of a variable.
        _ if is_traversal_from(expr, "local") => module
            .value_of(expr)
            .is_some_and(|value| is_never_empty(module, value, depth + 1)),
        _ => false,
    }
}

/// Converts the arguments of `contains` or `index` to strings, which is how 0.11 compared them.
///
/// For example, `contains(list(1, 2), var.n)` becomes
/// `contains(formatlist("%s", list(1, 2)), tostring(var.n))`.
fn check_search<'a>(
    module: &Module,
    call: &Node<'a>,
    list: &Expr,
    value: &Expr,
) -> Option<UpgradeProposal<'a>> {
    let contains_numbers = any_element(module, list, is_number, 0);
    if !contains_numbers && !is_number(module, value) {
        return None;
    }

    let message = "0.11 searched this list by text, and now a number never equals a string";
    let mut proposal = call.warning(ID, message);
    if contains_numbers {
        proposal = proposal.with_text_around(list.span, "formatlist(\"%s\", ", ")");
    }
    if value.text().is_none() {
        proposal = proposal.with_text_around(value.span, "tostring(", ")");
    }
    Some(proposal)
}

/// Reports a `jsonencode` of numbers or booleans.
fn check_jsonencode<'a>(
    module: &Module,
    call: &Node<'a>,
    value: &Expr,
) -> Option<UpgradeProposal<'a>> {
    let message =
        "0.11 encoded each number and boolean here as a string, and now it keeps its type";
    if is_number(module, value) {
        return Some(
            call.warning(ID, message)
                .with_text_around(value.span, "tostring(", ")"),
        );
    }
    if !any_element(module, value, is_number_or_boolean, 0) {
        return None;
    }

    Some(call.warning(ID, message).manual(
        "If the text must stay as it is, put each number in quotes, and write \"1\" or \"0\" for a \
         boolean.",
    ))
}

/// Reports the `length` of a number, and a `length` or `substr` of text that is not ASCII.
fn check_length_or_substr<'a>(
    module: &Module,
    call: &Node<'a>,
    value: &Expr,
) -> Option<UpgradeProposal<'a>> {
    if call.expr.calls("length") && is_number(module, value) {
        let message = "0.11 counted the digits of this number, and now that is an error";
        return Some(
            call.warning(ID, message)
                .with_text_around(value.span, "tostring(", ")"),
        );
    }

    let is_text = matches!(infer_type(module, value), Type::Text | Type::Scalar);
    if !is_text || !any_element(module, value, is_non_ascii_text, 0) {
        return None;
    }
    let message = "0.11 counted the bytes of this text, and now it counts characters";
    let advice =
        "If the result must stay as it is, take the value from the state and write it out.";
    Some(call.warning(ID, message).manual(advice))
}

/// Reports a format string whose verbs do not match its arguments.
///
/// 0.11 printed a mismatch into the result, as in `%!d(string=1)`. Later releases convert the value
/// or fail.
fn check_format<'a>(
    module: &Module,
    call: &Node<'a>,
    format: &Expr,
    values: &[Expr],
) -> Option<UpgradeProposal<'a>> {
    let verbs = parse_verbs(format.text()?)?;
    if verbs.len() == values.len()
        && !verbs
            .iter()
            .zip(values)
            .any(|(verb, value)| is_mismatch(module, call.expr, *verb, value))
    {
        return None;
    }

    let message =
        "0.11 printed other text for this format, since a verb does not suit its argument";
    let advice = "See in the state what it gave. Write that out if it must stay, or else mend the \
                  format.";
    Some(call.warning(ID, message).manual(advice))
}

/// Returns the letter of each verb in a format string: `s` and `d` for `"%s-%03d"`. Returns `None`
/// if a verb selects its argument by index, as in `%[1]s`.
fn parse_verbs(format: &str) -> Option<Vec<char>> {
    if format.contains("%[") {
        return None;
    }

    let mut verbs = Vec::new();
    // `%%` is a literal percent sign. The text before the first `%` contains no verb.
    for after_percent in format.replace("%%", "").split('%').skip(1) {
        if let Some(letter) = after_percent.chars().find(char::is_ascii_alphabetic) {
            verbs.push(letter);
        }
    }
    Some(verbs)
}

/// Returns whether `verb` did not match the 0.11 type of `value`, or is no longer supported.
fn is_mismatch(module: &Module, call: &Expr, verb: char, value: &Expr) -> bool {
    // In 0.11 every reference evaluated to a string, except `count.index`.
    let was_string = traversal_names(value).is_some_and(|names| names != ["count", "index"]);

    match (verb, infer_type(module, value)) {
        // 0.11 printed `format("%s", 1)` as `%!s(int=1)`.
        ('s', Type::Number) => !was_string && call.calls("format"),
        // 0.11 printed `format("%d", "1")` as `%!d(string=1)`.
        ('d' | 'f' | 'x', Type::Text | Type::LooseNumber) => true,
        ('d' | 'f' | 'x', Type::Number) => was_string,
        _ => !KNOWN_VERBS.contains(verb),
    }
}

/// Returns whether `test` is true for a value or any nested element of it. References to locals and
/// variable defaults are followed.
fn any_element(
    module: &Module,
    expr: &Expr,
    test: fn(&Module, &Expr) -> bool,
    depth: usize,
) -> bool {
    if depth > MAX_DEPTH {
        return false;
    }
    test(module, expr)
        || elements(module, expr)
            .into_iter()
            .any(|element| any_element(module, element, test, depth + 1))
}

/// Returns the direct elements of a value, or its definition if the value is a reference.
fn elements<'e>(module: &Module<'e>, expr: &'e Expr) -> Vec<&'e Expr> {
    let children = expr.children.iter();
    match &expr.kind {
        ExpressionKind::Sequence => children.collect(),
        // Keys and values alternate, here and in `map(k, v, ...)`. Select the values.
        ExpressionKind::Object => children.skip(1).step_by(2).collect(),
        // A number in a template becomes text.
        ExpressionKind::Template => children.filter(|part| !is_number(module, part)).collect(),
        ExpressionKind::Call(name) if name == "map" => children.skip(1).step_by(2).collect(),
        ExpressionKind::Call(name) if COLLECTING_FUNCTIONS.contains(&&**name) => children.collect(),
        _ => match module.value_of(expr) {
            Some(value) => vec![value],
            None => Vec::new(),
        },
    }
}

fn is_number(module: &Module, expr: &Expr) -> bool {
    matches!(infer_type(module, expr), Type::Number | Type::LooseNumber)
}

fn is_number_or_boolean(module: &Module, expr: &Expr) -> bool {
    is_number(module, expr) || is_boolean(expr)
}

fn is_non_ascii_text(_: &Module, expr: &Expr) -> bool {
    expr.text().is_some_and(|text| !text.is_ascii())
}
