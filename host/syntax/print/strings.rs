//! Prints strings and templates in quotes.

use super::flat;
use crate::syntax::Expr;

/// Prints `text` as a string literal, in which nothing is interpolated.
pub fn quote(text: &str) -> String {
    format!("\"{}\"", escape(text))
}

/// Prints the parts of a template as one expression that gives a string.
pub(super) fn print_template(parts: &[Expr]) -> String {
    let mut non_empty = parts.iter().filter(|part| part.as_str() != Some(""));
    if let Some(only) = non_empty.next()
        && non_empty.next().is_none()
    {
        return match only.as_str() {
            Some(text) => quote(text),
            // `"${x}"` would keep the type of `x`.
            None => format!("tostring({})", flat(only)),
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
    let inner = flat(expr);
    // `terraform fmt` would take a leading minus for a subtraction, and put spaces around it.
    if inner.starts_with('-') {
        format!("${{({inner})}}")
    } else {
        format!("${{{inner}}}")
    }
}

/// Escapes all that has a meaning between quotes, including `${` and `%{`.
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
