//! Prints expressions as HCL source text, formatted as `terraform fmt` would.
//!
//! This is used for generated code, which has no source text to copy. [`flat`] prints an expression
//! on one line, adding parentheses where precedence requires them. [`wrapped`] breaks a long
//! expression over several lines.

mod strings;
mod wrap;

use super::{Expr, ExprKind, For, TraversalStep, is_identifier};
pub use strings::quote;
pub use wrap::{WIDTH, assignments, wrapped};

// How tightly each kind of expression binds. Binary operators take the levels from
// `LOOSEST_BINARY` up.
const CONDITIONAL: u8 = 0;
const LOOSEST_BINARY: u8 = 1;
const UNARY: u8 = 20;
const TERM: u8 = 30;

/// Keywords that must be quoted when used as an object key.
const KEYWORDS: [&str; 4] = ["for", "null", "true", "false"];

/// Prints an expression on one line.
pub fn flat(expr: &Expr) -> String {
    match expr.kind() {
        ExprKind::Null => "null".to_owned(),
        ExprKind::Bool(value) => value.to_string(),
        ExprKind::Number(number) => number.to_string(),
        ExprKind::String(text) => quote(text),
        ExprKind::Template(parts) | ExprKind::Opaque(parts) => strings::print_template(parts),
        ExprKind::Tuple(items) => format!("[{}]", print_list(items)),
        ExprKind::Object(entries) => print_object(entries),
        ExprKind::Name(name, _) => name.clone(),
        ExprKind::Traversal(base, path) => print_traversal_base(base) + &steps(path),
        ExprKind::Call { name, args, expand } => {
            format!("{name}({}{})", print_list(args), ellipsis_if(*expand))
        }
        // Without parentheses, the sign would be read as part of the number.
        ExprKind::Unary(operator, operand) if matches!(operand.kind(), ExprKind::Number(_)) => {
            format!("{}({})", operator.as_str(), flat(operand))
        }
        ExprKind::Unary(operator, operand) => {
            format!("{}{}", operator.as_str(), print_operand(operand, TERM))
        }
        ExprKind::Binary(operator, left, right) => {
            // Operators group to the left, so `a - (b - c)` needs its parentheses.
            let left = print_operand(left, precedence(expr));
            let right = print_operand(right, precedence(expr) + 1);
            format!("{left} {} {right}", operator.as_str())
        }
        ExprKind::Conditional(condition, if_true, if_false) => format!(
            "{} ? {} : {}",
            print_clause(condition),
            print_clause(if_true),
            print_clause(if_false)
        ),
        ExprKind::For(for_expr) => print_for(for_expr),
    }
}

/// Prints the steps of a traversal, such as `.a[0][*]`.
pub fn steps(steps: &[TraversalStep]) -> String {
    steps.iter().map(print_step).collect()
}

fn print_step(step: &TraversalStep) -> String {
    match step {
        TraversalStep::Attr(name, _) => format!(".{name}"),
        TraversalStep::Index(index) => format!("[{}]", flat(index)),
        TraversalStep::Splat => "[*]".to_owned(),
    }
}

fn print_list(items: &[Expr]) -> String {
    let items: Vec<String> = items.iter().map(flat).collect();
    items.join(", ")
}

fn print_object(entries: &[(Expr, Expr)]) -> String {
    if entries.is_empty() {
        return "{}".to_owned();
    }

    let mut printed_text = Vec::with_capacity(entries.len());
    for (key, value) in entries {
        printed_text.push(format!("{} = {}", print_key(key), flat(value)));
    }
    format!("{{ {} }}", printed_text.join(", "))
}

/// Prints an object key: `a` if it is an identifier, `"a b"` for other strings, and `(var.a)` for
/// other expressions.
fn print_key(key: &Expr) -> String {
    match key.kind() {
        ExprKind::String(name) if is_identifier(name) && !KEYWORDS.contains(&name.as_str()) => {
            name.clone()
        }
        ExprKind::String(_) | ExprKind::Template(_) => flat(key),
        _ => format!("({})", flat(key)),
    }
}

/// Prints the value that a traversal starts from.
fn print_traversal_base(base: &Expr) -> String {
    match base.kind() {
        // Without parentheses, the later steps would apply to each element of the splat.
        ExprKind::Traversal(_, steps) if steps.contains(&TraversalStep::Splat) => {
            format!("({})", flat(base))
        }
        // Without parentheses, a step could merge with the literal, as in `1.e5`.
        ExprKind::Null | ExprKind::Bool(_) | ExprKind::Number(_) => format!("({})", flat(base)),
        _ => print_operand(base, TERM),
    }
}

/// Prints an operand of a conditional or a `for`, parenthesizing a nested conditional.
fn print_clause(expr: &Expr) -> String {
    print_operand(expr, LOOSEST_BINARY)
}

/// Prints an expression, in parentheses if it binds less tightly than `min_precedence`.
fn print_operand(expr: &Expr, min_precedence: u8) -> String {
    if precedence(expr) < min_precedence {
        format!("({})", flat(expr))
    } else {
        flat(expr)
    }
}

fn precedence(expr: &Expr) -> u8 {
    match expr.kind() {
        ExprKind::Conditional(..) => CONDITIONAL,
        ExprKind::Binary(operator, ..) => LOOSEST_BINARY + operator.precedence(),
        ExprKind::Unary(..) => UNARY,
        // A negative number prints with a minus, so it binds like one.
        ExprKind::Number(number) if number.as_f64().is_some_and(f64::is_sign_negative) => UNARY,
        _ => TERM,
    }
}

fn print_for(for_expr: &For) -> String {
    let mut contents = format!(
        "{} : {}{}{}",
        print_for_intro(for_expr, &print_clause(&for_expr.collection)),
        print_for_key(for_expr),
        flat(&for_expr.value),
        ellipsis_if(for_expr.grouping)
    );
    if let Some(condition) = &for_expr.condition {
        contents.push(' ');
        contents.push_str(&print_for_condition(condition));
    }

    if for_expr.key.is_some() {
        format!("{{ {contents} }}")
    } else {
        format!("[{contents}]")
    }
}

/// Prints `for k, v in COLLECTION`. `terraform fmt` leaves no space in `in(`.
fn print_for_intro(for_expr: &For, collection: &str) -> String {
    let names: Vec<&str> = for_expr.names().map(String::as_str).collect();
    let space = if collection.starts_with('(') { "" } else { " " };
    format!("for {} in{space}{collection}", names.join(", "))
}

/// Prints `KEY => ` if the result is an object, and nothing if it is a tuple.
fn print_for_key(for_expr: &For) -> String {
    match &for_expr.key {
        Some(key) => format!("{} => ", print_clause(key)),
        None => String::new(),
    }
}

/// Prints `if CONDITION`. `terraform fmt` leaves no space in `if(` and `if[`.
fn print_for_condition(condition: &Expr) -> String {
    let condition = flat(condition);
    if condition.starts_with(['(', '[']) {
        format!("if{condition}")
    } else {
        format!("if {condition}")
    }
}

fn ellipsis_if(is_present: bool) -> &'static str {
    if is_present { "..." } else { "" }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::syntax::parse_expr;

    #[track_caller]
    fn assert_printed_as(source: &str, printed_text: &str) {
        assert_eq!(flat(&parse_expr(source, 0).unwrap()), printed_text);
    }

    #[test]
    fn printing_keeps_the_meaning() {
        assert_printed_as("(a + b) * c - (d - e)", "(a + b) * c - (d - e)");
        assert_printed_as("a.*.b[0]", "(a[*].b)[0]");
        assert_printed_as("-(0)", "-(0)");
        assert_printed_as(r#""${a ~} ""#, "tostring(a)");
        assert_printed_as("a.0.b", "a[0].b");
        assert_printed_as(r#""${a}""#, "a");
        assert_printed_as(r#""$${a} \"${b}""#, r#""$${a} \"${b}""#);
        assert_printed_as(r#""%{if a}${b}%{endif}-""#, r#""${a ? tostring(b) : ""}-""#);
        assert_printed_as(
            r#"{ (a) = 1, "b c" = !(d || e), "for" = 2 }"#,
            r#"{ (a) = 1, "b c" = !(d || e), "for" = 2 }"#,
        );
        assert_printed_as(
            "{for k,v in (a?b:c): k=>v... if v}",
            "{ for k, v in(a ? b : c) : k => v... if v }",
        );
    }
}
