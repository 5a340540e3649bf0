//! Parses Terraform's JSON syntax (`*.tf.json`) into the same tree as the native syntax.
//!
//! JSON blocks are never edited, so their spans are approximate: everything in a block has the span
//! of the last key of the block's header. That is `"web"` in this example:
//!
//! ```text
//! {"resource": {"aws_instance": {"web": {"ami": "x"}}}}
//! ```

mod nesting;
mod raw;

use serde_json::Value;

use super::native::{check_height, parse_template};
use super::{Attribute, Block, Body, Expr, ExprKind, Label, Span, SyntaxError};
use super::{parse_expr, without_bom};
use nesting::{MAX_DEPTH, fails_on_depth};
use raw::{RawMember, array_items, object_members, span_in};

/// Arguments whose strings are bare expressions, and not templates.
const EXPRESSION_ARGUMENTS: &[&str] = &[
    "depends_on",
    "provider",
    "from",
    "to",
    "target",
    "ignore_changes",
    "replace_triggered_by",
];

/// The key under which a body may contain a comment.
const COMMENT_KEY: &str = "//";

/// The placeholder used as the parent block's kind at the top level of a file.
const TOP_LEVEL: &str = "";

/// How the strings in an argument's value are read.
#[derive(Clone, Copy)]
enum StringSyntax {
    /// `"${a.b}"` is a reference.
    Template,
    /// `"a.b"` is a reference.
    Expression,
}

/// Parses a file such as `main.tf.json`.
pub fn parse_json(text: &str) -> Result<Body, SyntaxError> {
    let json = without_bom(text);
    if let Err(error) = serde_json::from_str::<Value>(json) {
        let span = Span::empty_at(line_start(text, error.line()));
        if fails_on_depth(json) {
            let message = format!("it has more than {MAX_DEPTH} nested levels");
            return Err(SyntaxError::limit_exceeded(message, span));
        }
        return Err(SyntaxError::new(error.to_string(), span));
    }

    let Some(members) = object_members(text, json) else {
        let message = "the file must hold one JSON object";
        return Err(SyntaxError::new(message, Span::default()));
    };

    let body = read_body(text, TOP_LEVEL, members, Span::default());
    check_height(&body)?;
    Ok(body)
}

/// A decoded JSON string, and its span including the quotes.
pub struct JsonString {
    pub text: String,
    pub span: Span,
}

/// Returns each string at a path of keys.
///
/// Arrays along the path are searched item by item, so the keys `a` and `b` find both strings in
/// `{"a": [{"b": "x"}, {"b": "y"}]}`.
pub fn json_strings_at(text: &str, keys: &[&str]) -> Vec<JsonString> {
    let mut strings = Vec::new();
    let mut pending = vec![(without_bom(text), keys)];

    while let Some((json, keys)) = pending.pop() {
        let Some((key, later_keys)) = keys.split_first() else {
            if let Ok(string) = serde_json::from_str(json) {
                let span = span_in(text, json);
                strings.push(JsonString { text: string, span });
            }
            continue;
        };

        for item in array_items(json) {
            pending.push((item.get(), keys));
        }
        for member in object_members(text, json).unwrap_or_default() {
            if member.key.text == *key {
                pending.push((member.json, later_keys));
            }
        }
    }
    strings
}

/// Returns the offset at which a line starts. Lines count from 1.
fn line_start(text: &str, line: usize) -> usize {
    let lines_above = text.split_inclusive('\n').take(line.saturating_sub(1));
    lines_above.map(str::len).sum()
}

/// Reads the members of an object as the body of a block of this `kind`, whose span is `span`.
fn read_body(text: &str, kind: &str, members: Vec<RawMember>, span: Span) -> Body {
    let mut body = Body::default();
    for RawMember { key, json } in members {
        if key.text == COMMENT_KEY {
            continue;
        }
        if let Some(label_count) = count_labels(kind, &key.text) {
            read_blocks(text, &[&key], label_count, json, &mut body.blocks);
            continue;
        }

        let value: Value = serde_json::from_str(json).unwrap_or_default();
        let value = read_expr(&value, string_syntax(kind, &key.text));
        body.attributes.push(Attribute {
            name: key.text,
            span,
            value: value.with_span(span),
        });
    }
    body
}

/// Returns how many labels `key` takes as a block inside `parent`, or `None` if it is an argument.
///
/// Provider-defined blocks are read as arguments, since only the schema could distinguish them.
fn count_labels(parent: &str, key: &str) -> Option<usize> {
    match (parent, key) {
        (TOP_LEVEL, "resource" | "data" | "ephemeral") => Some(2),
        (TOP_LEVEL, "module" | "variable" | "output" | "provider" | "check" | "run") => Some(1),
        // Blocks without labels, such as `locals`, `terraform`, `moved` and `import`.
        (TOP_LEVEL, _) => Some(0),
        ("check", "data") => Some(2),
        ("terraform", "backend") => Some(1),
        ("terraform", "cloud" | "required_providers") => Some(0),
        ("cloud" | "backend", "workspaces") => Some(0),
        ("resource" | "data" | "removed", "lifecycle") => Some(0),
        _ => None,
    }
}

/// Returns how to parse the strings in `argument` of a block of kind `block_kind`.
fn string_syntax(block_kind: &str, argument: &str) -> StringSyntax {
    match (block_kind, argument) {
        // `"type": "list(string)"` is a type constraint, without `${ }`.
        ("variable", "type") => StringSyntax::Expression,
        // A local may have any name, so one called `provider` or `to` is not special.
        ("locals", _) => StringSyntax::Template,
        _ if EXPRESSION_ARGUMENTS.contains(&argument) => StringSyntax::Expression,
        _ => StringSyntax::Template,
    }
}

/// Adds the blocks in `json` to `blocks`. `header` is their kind and the labels read so far.
///
/// Each label is one level of objects, as in `{"resource": {"TYPE": {"NAME": {}}}}`. An array at
/// any level declares several blocks.
fn read_blocks(
    text: &str,
    header: &[&Label],
    label_count: usize,
    json: &str,
    blocks: &mut Vec<Block>,
) {
    let Some(members) = object_members(text, json) else {
        for item in array_items(json) {
            read_blocks(text, header, label_count, item.get(), blocks);
        }
        return;
    };

    // A complete header has `label_count + 1` entries: the kind, and then the labels.
    let lacks_labels = header.len() <= label_count;
    if lacks_labels {
        for member in &members {
            let longer_header = [header, &[&member.key]].concat();
            read_blocks(text, &longer_header, label_count, member.json, blocks);
        }
        return;
    }

    let kind = &header[0].text;
    // The header's last key: the last label, or the kind if there are no labels.
    let span = header[label_count].span;
    let mut labels = Vec::with_capacity(label_count);
    for label in &header[1..] {
        labels.push(Label {
            text: label.text.clone(),
            span,
        });
    }
    blocks.push(Block {
        kind: kind.clone(),
        labels,
        body: read_body(text, kind, members, span),
        span,
        header: span,
    });
}

/// Converts a JSON value to an expression.
fn read_expr(value: &Value, syntax: StringSyntax) -> Expr {
    match value {
        Value::Null => Expr::null(),
        Value::Bool(value) => ExprKind::Bool(*value).into(),
        Value::Number(number) => parse_expr(&number.to_string(), 0).unwrap_or_else(Expr::null),
        Value::String(text) => read_string(text, syntax),
        Value::Array(items) => {
            let items = items.iter().map(|item| read_expr(item, syntax));
            ExprKind::Tuple(items.collect()).into()
        }
        Value::Object(members) => {
            let mut entries = Vec::with_capacity(members.len());
            for (key, value) in members {
                // Terraform interpolates keys too, as in `{"${var.name}": 1}`.
                let key = read_string(key, StringSyntax::Template);
                entries.push((key, read_expr(value, syntax)));
            }
            ExprKind::Object(entries).into()
        }
    }
}

/// Parses the contents of a JSON string, falling back to a literal string on a syntax error.
fn read_string(text: &str, syntax: StringSyntax) -> Expr {
    if let StringSyntax::Expression = syntax
        && let Some(expr) = parse_expr(text, 0)
    {
        return expr;
    }
    parse_template(text).unwrap_or_else(|| Expr::string(text))
}
