//! Prints new values in a document's own indentation.

use super::value::{Value, reads_as_text};

/// How far a block under a key is indented.
#[derive(Clone, Copy)]
pub struct Style {
    pub mapping: usize,
    pub sequence: usize,
}

pub fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

fn needs_no_quotes(text: &str, in_brackets: bool) -> bool {
    let starts_well = text.starts_with(|it: char| it.is_alphanumeric() || "/._^$(".contains(it))
        || text.starts_with("--");
    let reads_as_syntax = text.ends_with([' ', ':'])
        || text.starts_with("---")
        || text.contains(char::is_control)
        || [": ", " #"].iter().any(|it| text.contains(it))
        || in_brackets && text.contains([',', '[', ']', '{', '}', '?']);
    starts_well && !reads_as_syntax
}

fn scalar(text: &str, bare: bool, in_brackets: bool) -> String {
    match reads_as_text(text) {
        false if bare && text.is_empty() => "null".to_owned(),
        false if bare => text.to_owned(),
        true if needs_no_quotes(text, in_brackets) => text.to_owned(),
        _ => quoted(text),
    }
}

pub fn key(text: &str) -> String {
    scalar(text, false, true)
}

pub fn flow(value: &Value) -> String {
    match value {
        Value::Scalar(text, bare) => scalar(text, *bare, true),
        Value::Sequence(items, _) => format!(
            "[{}]",
            items.iter().map(flow).collect::<Vec<_>>().join(", ")
        ),
        Value::Mapping(entries) => {
            let entries = entries
                .iter()
                .map(|(name, value)| format!("{}: {}", key(name), flow(value)));
            format!("{{{}}}", entries.collect::<Vec<_>>().join(", "))
        }
    }
}

/// The value on one line, if that is how it is written in a block.
pub fn inline(value: &Value) -> Option<String> {
    match value {
        Value::Scalar(text, _) if is_literal(text) => None,
        Value::Scalar(text, bare) => Some(scalar(text, *bare, false)),
        Value::Sequence(items, false) if items.iter().all(|it| matches!(it, Value::Scalar(..))) => {
            Some(flow(value))
        }
        Value::Sequence(items, _) if items.is_empty() => Some(flow(value)),
        Value::Mapping(entries) if entries.is_empty() => Some(flow(value)),
        _ => None,
    }
}

/// Whether text can be written after `|`.
fn is_literal(text: &str) -> bool {
    text.contains('\n')
        && !text.trim_start_matches('\n').starts_with([' ', '\t'])
        && !text.ends_with("\n\n")
        && !text.trim().is_empty()
        && !text.contains(|it: char| it.is_control() && !['\n', '\t'].contains(&it))
}

impl Style {
    /// What follows the `:` of a key, or the `-` of an item, that stands in `column`. It ends with a line break.
    pub fn after(self, is_item: bool, value: &Value, column: usize) -> String {
        match (inline(value), value) {
            (Some(line), _) => format!(" {line}\n"),
            (None, Value::Scalar(text, _)) => {
                let margin = " ".repeat(column + self.mapping.max(2));
                let lines = text.lines().map(|it| {
                    if it.is_empty() {
                        "\n".to_owned()
                    } else {
                        format!("{margin}{it}\n")
                    }
                });
                format!(
                    " |{}\n{}",
                    if text.ends_with('\n') { "" } else { "-" },
                    lines.collect::<String>()
                )
            }
            _ if is_item => format!(" {}", self.block(value, column + 2).trim_start()),
            (None, Value::Sequence(..)) => {
                format!("\n{}", self.block(value, column + self.sequence))
            }
            (None, Value::Mapping(_)) => format!("\n{}", self.block(value, column + self.mapping)),
        }
    }

    /// The entries of a collection, as whole lines.
    pub fn block(self, value: &Value, column: usize) -> String {
        let margin = " ".repeat(column);
        match value {
            Value::Sequence(items, _) => items
                .iter()
                .map(|item| format!("{margin}-{}", self.after(true, item, column)))
                .collect(),
            Value::Mapping(entries) => entries
                .iter()
                .map(|(name, it)| {
                    format!("{margin}{}:{}", key(name), self.after(false, it, column))
                })
                .collect(),
            Value::Scalar(..) => format!("{margin}{}\n", flow(value)),
        }
    }
}

/// Moves whole lines from one column to another.
pub fn shifted(lines: &str, from: usize, to: usize) -> String {
    let shift = |line: &str| {
        let margin = line.len() - line.trim_start_matches(' ').len();
        match line {
            "\n" => line.to_owned(),
            _ => " ".repeat((margin + to).saturating_sub(from)) + &line[margin..],
        }
    };
    lines.split_inclusive('\n').map(shift).collect()
}
