//! Prints new values as YAML for insertion into an existing document.
//!
//! Collections use *block* style (indented lines, following the document's [`Style`]) or *flow*
//! style (`[a, b]` and `{a: 1}`). Strings are quoted only if they could otherwise be misread.

use super::scan::Indicator;
use super::value::{Field, Value, reads_as_string};

/// How far a block under a key is indented from that key.
#[derive(Clone, Copy)]
pub(super) struct Style {
    pub mapping_indent: usize,
    pub sequence_indent: usize,
}

/// The style of the collection around a scalar, which determines the characters that need quotes.
#[derive(Clone, Copy, PartialEq)]
enum ScalarContext {
    Block,
    /// Between brackets.
    Flow,
}

impl Style {
    /// Prints the entries of a collection as whole lines that start in `column`.
    pub fn print_block(self, value: &Value, column: usize) -> String {
        let margin = " ".repeat(column);
        let mut lines = String::new();
        match value {
            Value::Sequence { items, .. } => {
                for item in items {
                    let rest = self.print_after(Indicator::Dash, item, column);
                    lines.push_str(&format!("{margin}-{rest}"));
                }
            }
            Value::Mapping(fields) => {
                for Field { key, value } in fields {
                    let rest = self.print_after(Indicator::Colon, value, column);
                    lines.push_str(&format!("{margin}{}:{rest}", print_key(key)));
                }
            }
            Value::Scalar { .. } => lines.push_str(&format!("{margin}{}\n", print_flow(value))),
        }
        lines
    }

    /// Prints the text after the `:` or `-` of an entry that starts in `column`, through its final
    /// line break.
    pub fn print_after(self, indicator: Indicator, value: &Value, column: usize) -> String {
        if let Some(line) = print_inline(value) {
            return format!(" {line}\n");
        }

        let indent = match value {
            Value::Scalar { text, .. } => return self.print_literal_block(text, column),
            // A collection that is an item starts on the line of its dash.
            _ if indicator == Indicator::Dash => {
                let lines = self.print_block(value, column + "- ".len());
                return format!(" {}", lines.trim_start());
            }
            Value::Sequence { .. } => self.sequence_indent,
            Value::Mapping(_) => self.mapping_indent,
        };
        format!("\n{}", self.print_block(value, column + indent))
    }

    /// Prints text of several lines after `|`, or after `|-` if it has no final line break.
    fn print_literal_block(self, text: &str, column: usize) -> String {
        let header = if text.ends_with('\n') {
            " |\n"
        } else {
            " |-\n"
        };
        // Indent by at least two, so that the text also clears a `- `.
        let margin = " ".repeat(column + self.mapping_indent.max(2));

        let mut block = header.to_owned();
        for line in text.lines() {
            if !line.is_empty() {
                block.push_str(&margin);
                block.push_str(line);
            }
            block.push('\n');
        }
        block
    }
}

/// Prints a value on one line, or returns `None` if it should span several lines in block style.
///
/// Empty collections and flow sequences of scalars stay on one line.
pub(super) fn print_inline(value: &Value) -> Option<String> {
    let keeps_brackets = match value {
        Value::Scalar { text, .. } if fits_literal_block(text) => return None,
        Value::Scalar { text, bare } => {
            return Some(print_scalar(text, *bare, ScalarContext::Block));
        }
        Value::Sequence { items, bare: true } => items.is_empty(),
        Value::Sequence { items, bare: false } => items.iter().all(Value::is_scalar),
        Value::Mapping(fields) => fields.is_empty(),
    };
    if keeps_brackets {
        Some(print_flow(value))
    } else {
        None
    }
}

/// Prints a value on one line, with brackets around each collection.
pub(super) fn print_flow(value: &Value) -> String {
    match value {
        Value::Scalar { text, bare } => print_scalar(text, *bare, ScalarContext::Flow),
        Value::Sequence { items, .. } => {
            let items: Vec<String> = items.iter().map(print_flow).collect();
            format!("[{}]", items.join(", "))
        }
        Value::Mapping(fields) => {
            let mut entries = Vec::new();
            for Field { key, value } in fields {
                entries.push(format!("{}: {}", print_key(key), print_flow(value)));
            }
            format!("{{{}}}", entries.join(", "))
        }
    }
}

/// Prints a key, which is always a string, so that it is valid between brackets too.
pub(super) fn print_key(key: &str) -> String {
    print_string(key, ScalarContext::Flow)
}

/// Prints text in double quotes. The result is valid JSON too.
pub(super) fn double_quote(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

pub(super) fn single_quote(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

/// Changes the indentation of every line, so that text in column `from` moves to column `to`.
pub(super) fn reindent(lines: &str, from: usize, to: usize) -> String {
    let mut shifted = String::new();
    for line in lines.split_inclusive('\n') {
        let content = line.trim_start_matches(' ');
        // Leave empty lines without trailing spaces.
        if line != "\n" {
            let margin = line.len() - content.len();
            shifted.push_str(&" ".repeat((margin + to).saturating_sub(from)));
        }
        shifted.push_str(content);
    }
    shifted
}

/// Prints a scalar so that it keeps its type. Only a `bare` one can be other than a string.
fn print_scalar(text: &str, bare: bool, context: ScalarContext) -> String {
    if !bare || reads_as_string(text) {
        print_string(text, context)
    } else if text.is_empty() {
        "null".to_owned()
    } else {
        text.to_owned()
    }
}

/// Prints a string, in quotes only if it needs them.
fn print_string(text: &str, context: ScalarContext) -> String {
    if reads_as_string(text) && has_safe_start(text) && !contains_syntax(text, context) {
        text.to_owned()
    } else {
        double_quote(text)
    }
}

/// Returns whether `text` starts with a character that is safe in an unquoted scalar.
///
/// This is a conservative allowlist. It covers words, paths, regular expressions and `--flags`, but
/// not `---`, which starts a document.
fn has_safe_start(text: &str) -> bool {
    text.starts_with(char::is_alphanumeric)
        || text.starts_with(['/', '.', '_', '^', '$', '('])
        || (text.starts_with("--") && !text.starts_with("---"))
}

/// Returns whether part of `text` would be parsed as YAML syntax, or dropped, if it were unquoted.
fn contains_syntax(text: &str, context: ScalarContext) -> bool {
    // Unquoted, `a:` and `a: b` would be mappings, and `a #b` would end in a comment.
    text.ends_with([' ', ':'])
        || text.contains(char::is_control)
        || text.contains(": ")
        || text.contains(" #")
        || (context == ScalarContext::Flow && text.contains([',', '[', ']', '{', '}', '?']))
}

/// Returns whether `text` has several lines, and reads back the same when written after `|`.
fn fits_literal_block(text: &str) -> bool {
    // After `|`, leading spaces on the first line would be taken for indentation, and trailing
    // blank lines would be dropped.
    text.contains('\n')
        && !text.trim_start_matches('\n').starts_with([' ', '\t'])
        && !text.ends_with("\n\n")
        && !text.trim().is_empty()
        && !text.contains(needs_escape)
}

fn needs_escape(character: char) -> bool {
    character.is_control() && !matches!(character, '\n' | '\t')
}
