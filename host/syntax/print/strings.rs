//! Prints string literals and templates as quoted HCL strings.
//!
//! The expression printer calls this to escape literal text, so that it cannot be mistaken for an
//! interpolation or a directive.

use super::flat;
use crate::syntax::Expr;

/// Prints `text` as a string literal, in which nothing is interpolated.
pub fn quote(text: &str) -> String {
    format!("\"{}\"", escape(text))
}

/// Prints the parts of a template as one expression that evaluates to a string.
///
/// ```text
/// "a-", b    ->    "a-${b}"
/// b          ->    tostring(b)
/// "$", b     ->    "${"$"}${b}"
/// ```
pub(super) fn print_template(parts: &[Expr]) -> String {
    let mut non_empty_parts = parts.iter().filter(|part| part.as_str() != Some(""));
    if let Some(only_part) = non_empty_parts.next()
        && non_empty_parts.next().is_none()
    {
        return match only_part.as_str() {
            Some(text) => quote(text),
            // Convert explicitly, because `"${x}"` evaluates to `x` with its original type.
            None => format!("tostring({})", flat(only_part)),
        };
    }

    let mut template = String::from('"');
    for (index, part) in parts.iter().enumerate() {
        let is_last = index + 1 == parts.len();
        match part.as_str() {
            // A `$` right before an interpolation would escape it, so such text is interpolated.
            Some(text) if is_last || !text.ends_with('$') => template.push_str(&escape(text)),
            _ => template.push_str(&print_interpolation(part)),
        }
    }
    template + "\""
}

fn print_interpolation(expr: &Expr) -> String {
    let printed_expr = flat(expr);
    // `terraform fmt` would take a leading minus for a subtraction, and put spaces around it.
    if printed_expr.starts_with('-') {
        format!("${{({printed_expr})}}")
    } else {
        format!("${{{printed_expr}}}")
    }
}

/// Escapes quotes, backslashes, control characters, `${` and `%{` for use in a quoted string.
fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '"' | '\\' => escaped.extend(['\\', character]),
            '\n' => escaped.push_str("\\n"),
            '\r' => escaped.push_str("\\r"),
            '\t' => escaped.push_str("\\t"),
            _ if character.is_control() => {
                escaped.push_str(&format!("\\u{:04x}", u32::from(character)));
            }
            _ => escaped.push(character),
        }
    }
    escaped.replace("${", "$${").replace("%{", "%%{")
}
