//! Prints new expressions as `terraform fmt` would leave them.

use std::fmt::Write;

use super::{Expr, For, Kind, Step, is_identifier};

pub const WIDTH: usize = 100;
const UNARY: u8 = 20;
const TERM: u8 = 30;

/// The expression on one line.
pub fn flat(expr: &Expr) -> String {
    let list = |items: &[Expr]| items.iter().map(flat).collect::<Vec<_>>().join(", ");
    match expr.kind() {
        Kind::Null => "null".to_owned(),
        Kind::Bool(value) => value.to_string(),
        Kind::Number(number) => number.to_string(),
        Kind::String(text) => quote(text),
        Kind::Template(parts) | Kind::Opaque(parts) => template(parts),
        Kind::Tuple(items) => format!("[{}]", list(items)),
        Kind::Object(entries) if entries.is_empty() => "{}".to_owned(),
        Kind::Object(entries) => {
            let entries: Vec<_> = entries
                .iter()
                .map(|(name, value)| format!("{} = {}", key(name), flat(value)))
                .collect();
            format!("{{ {} }}", entries.join(", "))
        }
        Kind::Name(name, _) => name.clone(),
        Kind::Traversal(base, steps) => traversal_base(base, flat(base)) + &self::steps(steps),
        Kind::Call { name, args, expand } => {
            format!("{name}({}{})", list(args), if *expand { "..." } else { "" })
        }
        // Else the sign would be read as part of the number.
        Kind::Unary(operator, operand) if matches!(operand.kind(), Kind::Number(_)) => {
            format!("{}({})", operator.as_str(), flat(operand))
        }
        Kind::Unary(operator, operand) => format!("{}{}", operator.as_str(), bound(operand, TERM)),
        Kind::Binary(operator, left, right) => {
            let level = binding(expr);
            format!(
                "{} {} {}",
                bound(left, level),
                operator.as_str(),
                bound(right, level + 1)
            )
        }
        Kind::Conditional(test, yes, no) => {
            format!("{} ? {} : {}", bound(test, 1), bound(yes, 1), bound(no, 1))
        }
        Kind::For(each) => {
            let filter = each
                .condition
                .as_ref()
                .map(|test| format!(" {}", filter(test)))
                .unwrap_or_default();
            let (before, after) = around_value(each);
            let inner = format!(
                "{} : {before}{}{after}{filter}",
                intro(each, &bound(&each.collection, 1)),
                flat(&each.value)
            );
            if each.key.is_some() {
                format!("{{ {inner} }}")
            } else {
                format!("[{inner}]")
            }
        }
    }
}

/// The expression in lines of about [`WIDTH`]. It starts `used` columns into a line that is indented by `indent`.
pub fn wrapped(expr: &Expr, indent: usize, used: usize) -> String {
    let line = flat(expr);
    if used + line.len() <= WIDTH {
        return line;
    }
    let (pad, inner) = (" ".repeat(indent), indent + 2);
    let own_line = |expr: &Expr, before: &str| {
        format!(
            "{pad}  {before}{}",
            wrapped(expr, inner, inner + before.len())
        )
    };
    match expr.kind() {
        // A quoted template cannot span lines.
        Kind::Template(parts) if used + line.len() > WIDTH + 20 => {
            let pattern: String = parts
                .iter()
                .map(|part| {
                    part.as_str()
                        .map_or("%s".to_owned(), |it| it.replace('%', "%%"))
                })
                .collect();
            let values = parts.iter().filter(|part| part.as_str().is_none()).cloned();
            wrapped(
                &Expr::call(
                    "format",
                    [Expr::string(pattern)].into_iter().chain(values).collect(),
                ),
                indent,
                WIDTH,
            )
        }
        Kind::Tuple(items) if !items.is_empty() => {
            format!(
                "[\n{}{pad}]",
                items
                    .iter()
                    .map(|item| own_line(item, "") + ",\n")
                    .collect::<String>()
            )
        }
        Kind::Object(entries) if !entries.is_empty() => {
            let entries: Vec<_> = entries
                .iter()
                .map(|(name, value)| (key(name), value.clone()))
                .collect();
            format!("{{\n{}{pad}}}", assignments(&entries, inner))
        }
        Kind::Call { name, args, expand } => {
            let dots = if *expand { "..." } else { "" };
            match &args[..] {
                [] => line,
                [only]
                    if matches!(
                        only.kind(),
                        Kind::Tuple(_) | Kind::Object(_) | Kind::For(_) | Kind::Call { .. }
                    ) =>
                {
                    format!(
                        "{name}({}{dots})",
                        wrapped(only, indent, used + name.len() + 2)
                    )
                }
                _ => format!(
                    "{name}(\n{}{dots}\n{pad})",
                    args.iter()
                        .map(|arg| own_line(arg, ""))
                        .collect::<Vec<_>>()
                        .join(",\n")
                ),
            }
        }
        Kind::Conditional(test, yes, no) => {
            format!(
                "(\n{pad}  {}\n{}\n{}\n{pad})",
                bound(test, 1),
                own_line(yes, "? "),
                own_line(no, ": ")
            )
        }
        Kind::Traversal(base, steps)
            if matches!(
                base.kind(),
                Kind::Object(_) | Kind::For(_) | Kind::Call { .. }
            ) =>
        {
            let steps = self::steps(steps);
            wrapped(base, indent, used + steps.len()) + &steps
        }
        Kind::For(each) => {
            let (open, close) = if each.key.is_some() {
                ('{', '}')
            } else {
                ('[', ']')
            };
            let mut collection = wrapped(&each.collection, inner, inner + intro(each, " :").len());
            if !collection.contains('\n') {
                collection = bound(&each.collection, 1);
            }
            let (before, after) = around_value(each);
            let filter = each
                .condition
                .as_ref()
                .map(|test| format!("\n{pad}  {}", filter(test)))
                .unwrap_or_default();
            let value = own_line(&each.value, &before);
            format!(
                "{open}\n{pad}  {} :\n{value}{after}{filter}\n{pad}{close}",
                intro(each, &collection)
            )
        }
        _ => line,
    }
}

/// One `name = value` line for each entry, with the equals signs of neighbours lined up.
pub fn assignments(entries: &[(String, Expr)], indent: usize) -> String {
    let widest = entries
        .iter()
        .map(|(name, _)| name.chars().count())
        .max()
        .unwrap_or(0);
    let lines: Vec<_> = entries
        .iter()
        .map(|(name, value)| (name, wrapped(value, indent, indent + widest + 3)))
        .collect();
    let mut text = String::new();
    // A value that spans lines is aligned with nothing.
    for run in lines.chunk_by(|above, below| !above.1.contains('\n') && !below.1.contains('\n')) {
        let width = run
            .iter()
            .map(|(name, _)| name.chars().count())
            .max()
            .unwrap_or(0);
        for (name, value) in run {
            let _ = writeln!(text, "{:indent$}{name:width$} = {value}", "");
        }
    }
    text
}

pub fn quote(text: &str) -> String {
    format!("\"{}\"", escape(text))
}

pub fn steps(steps: &[Step]) -> String {
    let print = |step: &Step| match step {
        Step::Attr(name, _) => format!(".{name}"),
        Step::Index(index) => format!("[{}]", flat(index)),
        Step::Splat => "[*]".to_owned(),
    };
    steps.iter().map(print).collect()
}

fn binding(expr: &Expr) -> u8 {
    match expr.kind() {
        Kind::Conditional(..) => 0,
        Kind::Binary(operator, ..) => 1 + operator.precedence(),
        Kind::Unary(..) => UNARY,
        Kind::Number(number) if number.as_f64().is_some_and(f64::is_sign_negative) => UNARY,
        _ => TERM,
    }
}

/// In parentheses, unless it binds at least as tightly as `level`.
fn bound(expr: &Expr, level: u8) -> String {
    if binding(expr) < level {
        format!("({})", flat(expr))
    } else {
        flat(expr)
    }
}

fn traversal_base(base: &Expr, text: String) -> String {
    match base.kind() {
        Kind::Traversal(_, steps) if steps.contains(&Step::Splat) => format!("({text})"),
        Kind::Null | Kind::Bool(_) | Kind::Number(_) => format!("({text})"),
        _ if binding(base) < TERM => format!("({text})"),
        _ => text,
    }
}

fn key(key: &Expr) -> String {
    match key.kind() {
        Kind::String(name)
            if is_identifier(name)
                && !["for", "null", "true", "false"].contains(&name.as_str()) =>
        {
            name.clone()
        }
        Kind::String(_) | Kind::Template(_) => flat(key),
        _ => format!("({})", flat(key)),
    }
}

/// `terraform fmt` leaves no space between a keyword and a parenthesis.
fn after_keyword(keyword: &str, text: &str) -> String {
    let joined = text.starts_with('(') || (keyword == "if" && text.starts_with('['));
    format!("{keyword}{}{text}", if joined { "" } else { " " })
}

fn intro(each: &For, collection: &str) -> String {
    let names: Vec<&str> = each.names().map(String::as_str).collect();
    format!(
        "for {} {}",
        names.join(", "),
        after_keyword("in", collection)
    )
}

fn filter(test: &Expr) -> String {
    after_keyword("if", &flat(test))
}

fn around_value(each: &For) -> (String, &'static str) {
    let before = each
        .key
        .as_ref()
        .map(|key| format!("{} => ", bound(key, 1)))
        .unwrap_or_default();
    (before, if each.grouping { "..." } else { "" })
}

fn template(parts: &[Expr]) -> String {
    // One interpolation alone would keep its type.
    let visible: Vec<&Expr> = parts
        .iter()
        .filter(|part| part.as_str() != Some(""))
        .collect();
    if let [only] = visible[..] {
        return if only.as_str().is_some() {
            flat(only)
        } else {
            format!("tostring({})", flat(only))
        };
    }
    let mut text = String::from('"');
    for (position, part) in parts.iter().enumerate() {
        match part.as_str() {
            // A `$` right before an interpolation would escape it.
            Some(literal) if !literal.ends_with('$') || position + 1 == parts.len() => {
                text.push_str(&escape(literal))
            }
            _ => match flat(part) {
                // `terraform fmt` would take a leading minus for a subtraction, and space it.
                inner if inner.starts_with('-') => text.push_str(&format!("${{({inner})}}")),
                inner => text.push_str(&format!("${{{inner}}}")),
            },
        }
    }
    text + "\""
}

fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '"' | '\\' => escaped.extend(['\\', character]),
            '\n' => escaped.push_str("\\n"),
            '\r' => escaped.push_str("\\r"),
            '\t' => escaped.push_str("\\t"),
            _ if character.is_control() => {
                escaped.push_str(&format!("\\u{:04x}", u32::from(character)))
            }
            _ => escaped.push(character),
        }
    }
    escaped.replace("${", "$${").replace("%{", "%%{")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::syntax::parse_expr;

    #[test]
    fn printing_keeps_the_meaning() {
        for (source, printed) in [
            ("(a + b) * c - (d - e)", "(a + b) * c - (d - e)"),
            ("a.*.b[0]", "(a[*].b)[0]"),
            ("-(0)", "-(0)"),
            ("\"${a ~} \"", "tostring(a)"),
            ("a.0.b", "a[0].b"),
            ("\"${a}\"", "a"),
            ("\"$${a} \\\"${b}\"", "\"$${a} \\\"${b}\""),
            ("\"%{if a}${b}%{endif}-\"", "\"${a ? tostring(b) : \"\"}-\""),
            (
                "{ (a) = 1, \"b c\" = !(d || e), \"for\" = 2 }",
                "{ (a) = 1, \"b c\" = !(d || e), \"for\" = 2 }",
            ),
            (
                "{for k,v in (a?b:c): k=>v... if v}",
                "{ for k, v in(a ? b : c) : k => v... if v }",
            ),
        ] {
            assert_eq!(flat(&parse_expr(source, 0).unwrap()), printed);
        }
    }
}
