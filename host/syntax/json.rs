//! Reads the JSON form of the language into the same tree. It is never edited, so spans only point near a block.

use serde_json::{Map, Value};

use super::lower::Lowering;
use super::{Attribute, Block, Body, Expr, Kind, Label, Span, SyntaxError, parse_expr};

/// Arguments whose strings are bare expressions and not templates.
const BARE: &[&str] = &["depends_on", "provider", "from", "to", "target", "ignore_changes", "replace_triggered_by"];

pub fn parse_json(text: &str) -> Result<Body, SyntaxError> {
    let value: Value = serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(|error| {
        let line_start: usize = text.split_inclusive('\n').take(error.line().saturating_sub(1)).map(str::len).sum();
        SyntaxError { message: error.to_string(), span: Span::at(line_start) }
    })?;
    match value {
        Value::Object(top) => Ok(body(text, "", &top, Span::default())),
        _ => Err(SyntaxError { message: "the file must hold one JSON object".to_owned(), span: Span::default() }),
    }
}

/// How many labels `key` takes, if it is a block inside `parent`. Blocks of a provider's schema read as attributes.
fn label_count(parent: &str, key: &str) -> Option<usize> {
    match (parent, key) {
        ("", "resource" | "data" | "ephemeral") | ("check", "data") => Some(2),
        ("", "module" | "variable" | "output" | "provider" | "check" | "run") | ("terraform", "backend") => Some(1),
        ("", _) | ("terraform", "cloud" | "required_providers") | ("cloud" | "backend", "workspaces") => Some(0),
        ("resource" | "data" | "removed", "lifecycle") => Some(0),
        _ => None,
    }
}

fn body(text: &str, kind: &str, object: &Map<String, Value>, span: Span) -> Body {
    let mut body = Body::default();
    for (key, value) in object.iter().filter(|(key, _)| *key != "//") {
        if let Some(count) = label_count(kind, key) {
            blocks(text, key, count, &[], value, &mut body.blocks);
        } else {
            let bare =
                (BARE.contains(&key.as_str()) && kind != "locals") || (kind, key.as_str()) == ("variable", "type");
            body.attributes.push(Attribute { name: key.clone(), span, value: expr(value, bare).at(span) });
        }
    }
    body
}

fn blocks(text: &str, kind: &str, count: usize, labels: &[&str], value: &Value, found: &mut Vec<Block>) {
    match value {
        Value::Array(items) => items.iter().for_each(|item| blocks(text, kind, count, labels, item, found)),
        Value::Object(object) if labels.len() < count => {
            for (label, inner) in object {
                blocks(text, kind, count, &[labels, &[label]].concat(), inner, found);
            }
        }
        Value::Object(object) => {
            let span = [kind].iter().chain(labels).fold(Span::default(), |span, word| {
                let quoted = format!("\"{word}\"");
                text[span.end..].find(&quoted).map_or(span, |at| Span::new(span.end + at, span.end + at + quoted.len()))
            });
            let labels = labels.iter().map(|label| Label { text: (*label).to_owned(), span }).collect();
            found.push(Block {
                kind: kind.to_owned(),
                labels,
                body: body(text, kind, object, span),
                span,
                header: span,
            });
        }
        _ => {}
    }
}

fn expr(value: &Value, bare: bool) -> Expr {
    match value {
        Value::Null => Expr::null(),
        Value::Bool(value) => Kind::Bool(*value).into(),
        Value::Number(number) => parse_expr(&number.to_string(), 0).unwrap_or_else(Expr::null),
        Value::String(text) => bare.then(|| parse_expr(text, 0)).flatten().unwrap_or_else(|| template(text)),
        Value::Array(items) => Kind::Tuple(items.iter().map(|item| expr(item, bare)).collect()).into(),
        Value::Object(entries) => {
            Kind::Object(entries.iter().map(|(key, value)| (template(key), expr(value, bare))).collect()).into()
        }
    }
}

fn template(text: &str) -> Expr {
    match hcl_edit::parser::parse_template(text) {
        Ok(template) => Lowering { text, shift: 0, repeated_keys: &[] }.unwrapped(template.iter().collect()),
        Err(_) => Expr::string(text),
    }
}
