//! Prints long expressions over several lines.
//!
//! An expression that fits in [`WIDTH`] columns stays on one line. Otherwise its outermost
//! construct is split, and each part is wrapped recursively. A call that is too long becomes:
//!
//! ```hcl
//! merge(
//!   local.first,
//!   local.second
//! )
//! ```

use super::{
    ellipsis_if, flat, print_clause, print_for_condition, print_for_intro, print_for_key, print_key,
};
use crate::syntax::{Expr, ExprKind, For};

/// The target line width. Expressions that cannot be split may exceed it.
pub const WIDTH: usize = 100;

/// The column beyond which a template is converted to a `format` call so that it can be wrapped.
///
/// The limit is higher than [`WIDTH`] because a quoted template is easier to read.
const MAX_TEMPLATE_WIDTH: usize = WIDTH + 20;

/// The number of spaces in one level of indentation.
const INDENT: usize = 2;

/// Prints an expression in lines of about [`WIDTH`] columns.
///
/// `indent` is the indentation of the current line, and `start_column` is where the expression
/// starts.
pub fn wrapped(expr: &Expr, indent: usize, start_column: usize) -> String {
    let line = flat(expr);
    let end_column = start_column + line.len();
    if end_column <= WIDTH {
        return line;
    }

    match expr.kind() {
        // A quoted template cannot span lines, but a call of `format` can.
        ExprKind::Template(parts) if end_column > MAX_TEMPLATE_WIDTH => {
            // Starting at column `WIDTH` forces the call to be split.
            wrapped(&template_to_format_call(parts), indent, WIDTH)
        }
        ExprKind::Tuple(items) if !items.is_empty() => wrap_tuple(items, indent),
        ExprKind::Object(entries) if !entries.is_empty() => wrap_object(entries, indent),
        ExprKind::Call { name, args, expand } if !args.is_empty() => {
            let ellipsis = ellipsis_if(*expand);
            if let [only_argument] = &args[..]
                && stays_beside_parentheses(only_argument)
            {
                let argument = wrapped(
                    only_argument,
                    indent,
                    start_column + name.len() + "()".len(),
                );
                return format!("{name}({argument}{ellipsis})");
            }
            let arguments = wrap_arguments(args, indent);
            format!("{name}(\n{arguments}{ellipsis}\n{})", " ".repeat(indent))
        }
        ExprKind::Conditional(condition, if_true, if_false) => {
            wrap_conditional(condition, if_true, if_false, indent)
        }
        ExprKind::Traversal(base, steps) if is_wrapped_before_steps(base) => {
            let steps = super::steps(steps);
            // Count the steps as if they came first, so that the base leaves room for them.
            wrapped(base, indent, start_column + steps.len()) + &steps
        }
        ExprKind::For(for_expr) => wrap_for(for_expr, indent),
        _ => line,
    }
}

/// Prints a `name = value` line for each entry, with the equals signs of neighbours lined up.
pub fn assignments(entries: &[(String, Expr)], indent: usize) -> String {
    let name_widths = entries.iter().map(|(name, _)| name.chars().count());
    let value_column = indent + name_widths.max().unwrap_or(0) + " = ".len();

    let mut printed_code = Vec::with_capacity(entries.len());
    for (name, value) in entries {
        let value = wrapped(value, indent, value_column);
        printed_code.push(Assignment { name, value });
    }

    let margin = " ".repeat(indent);
    let mut text = String::new();
    // Align each run of single-line values. A multi-line value interrupts the run.
    for run in printed_code.chunk_by(|above, below| above.is_one_line() && below.is_one_line()) {
        let width = run.iter().map(Assignment::name_width).max().unwrap_or(0);
        for Assignment { name, value } in run {
            text.push_str(&format!("{margin}{name:width$} = {value}\n"));
        }
    }
    text
}

/// A name, and the printed value that is assigned to it.
struct Assignment<'a> {
    name: &'a str,
    value: String,
}

impl Assignment<'_> {
    fn name_width(&self) -> usize {
        self.name.chars().count()
    }

    fn is_one_line(&self) -> bool {
        !self.value.contains('\n')
    }
}

/// Turns `"a-${b}"` into `format("a-%s", b)`.
fn template_to_format_call(parts: &[Expr]) -> Expr {
    let mut pattern = String::new();
    let mut args = Vec::new();
    for part in parts {
        if let Some(text) = part.as_str() {
            // `format` reads `%` as the start of a verb, and `%%` as a percent sign.
            pattern.push_str(&text.replace('%', "%%"));
        } else {
            pattern.push_str("%s");
            args.push(part.clone());
        }
    }

    args.insert(0, Expr::string(pattern));
    Expr::call("format", args)
}

/// Returns whether a call's only argument opens on the line of the call, as in `toset([`.
fn stays_beside_parentheses(argument: &Expr) -> bool {
    matches!(
        argument.kind(),
        ExprKind::Tuple(_) | ExprKind::Object(_) | ExprKind::For(_) | ExprKind::Call { .. }
    )
}

/// Returns whether a traversal is wrapped by splitting its base, as in a multi-line `f(...).id`.
fn is_wrapped_before_steps(base: &Expr) -> bool {
    matches!(
        base.kind(),
        ExprKind::Object(_) | ExprKind::For(_) | ExprKind::Call { .. }
    )
}

fn wrap_tuple(items: &[Expr], indent: usize) -> String {
    let mut lines = String::new();
    for item in items {
        lines.push_str(&print_on_inner_line("", item, indent));
        lines.push_str(",\n");
    }
    format!("[\n{lines}{}]", " ".repeat(indent))
}

fn wrap_object(entries: &[(Expr, Expr)], indent: usize) -> String {
    let printed_entries: Vec<(String, Expr)> = entries
        .iter()
        .map(|(key, value)| (print_key(key), value.clone()))
        .collect();
    let lines = assignments(&printed_entries, indent + INDENT);
    format!("{{\n{lines}{}}}", " ".repeat(indent))
}

/// Prints each argument on a line of its own, with nothing after the last.
fn wrap_arguments(args: &[Expr], indent: usize) -> String {
    let lines: Vec<String> = args
        .iter()
        .map(|arg| print_on_inner_line("", arg, indent))
        .collect();
    lines.join(",\n")
}

/// Prints a conditional on three lines, inside the parentheses that HCL requires for that.
fn wrap_conditional(condition: &Expr, if_true: &Expr, if_false: &Expr, indent: usize) -> String {
    let margin = " ".repeat(indent);
    let condition = print_clause(condition);
    let if_true = print_on_inner_line("? ", if_true, indent);
    let if_false = print_on_inner_line(": ", if_false, indent);
    format!("(\n{margin}  {condition}\n{if_true}\n{if_false}\n{margin})")
}

/// Prints the `for` clause, the result and any `if` clause on a line each.
fn wrap_for(for_expr: &For, indent: usize) -> String {
    let margin = " ".repeat(indent);
    let inner_indent = indent + INDENT;

    let width_around_collection = inner_indent + print_for_intro(for_expr, " :").len();
    let mut collection = wrapped(&for_expr.collection, inner_indent, width_around_collection);
    // On one line, a conditional needs parentheses, which `wrapped` adds only when it splits.
    if !collection.contains('\n') {
        collection = print_clause(&for_expr.collection);
    }

    let intro = print_for_intro(for_expr, &collection);
    let result = print_on_inner_line(&print_for_key(for_expr), &for_expr.value, indent);
    let ellipsis = ellipsis_if(for_expr.grouping);
    let mut lines = format!("{margin}  {intro} :\n{result}{ellipsis}\n");
    if let Some(condition) = &for_expr.condition {
        lines.push_str(&format!("{margin}  {}\n", print_for_condition(condition)));
    }

    if for_expr.key.is_some() {
        format!("{{\n{lines}{margin}}}")
    } else {
        format!("[\n{lines}{margin}]")
    }
}

/// Prints `prefix` and `expr` on a line that is one level deeper than `outer_indent`.
fn print_on_inner_line(prefix: &str, expr: &Expr, outer_indent: usize) -> String {
    let indent = outer_indent + INDENT;
    let printed_code = wrapped(expr, indent, indent + prefix.len());
    format!("{}{prefix}{printed_code}", " ".repeat(indent))
}
