//! Helpers for finding line boundaries and reindenting HCL.
//!
//! The editor uses them to extend a span over adjacent comments, and to indent generated code to
//! match its surroundings. All offsets are in bytes.

use crate::syntax::Span;
use crate::syntax::tokens::{Form, TokenKind, tokens};

/// Returns the start of the line that contains `offset`.
pub(super) fn line_start(text: &str, offset: usize) -> usize {
    text[..offset].rfind('\n').map_or(0, |newline| newline + 1)
}

/// Returns the end of the line that contains `offset`, excluding the line break.
pub(super) fn line_end(text: &str, offset: usize) -> usize {
    let length = text[offset..].find(['\r', '\n']);
    length.map_or(text.len(), |length| offset + length)
}

/// Returns the start of the line after `offset`, or the end of the text if there is none.
pub(super) fn next_line_start(text: &str, offset: usize) -> usize {
    let length = text[offset..].find('\n');
    length.map_or(text.len(), |length| offset + length + 1)
}

/// Returns the leading spaces and tabs of the line that contains `offset`.
pub(super) fn indent_at(text: &str, offset: usize) -> &str {
    let line = &text[line_start(text, offset)..];
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

/// Extends `span` over a `#` or `//` comment that directly follows it, as in `a = 1 # note`.
pub(super) fn with_trailing_comment(text: &str, span: Span) -> Span {
    let rest_of_line = text[span.end..line_end(text, span.end)].trim_end();
    if !is_comment_line(rest_of_line) {
        return span;
    }
    Span::new(span.start, span.end + rest_of_line.len())
}

/// Extends `span` over the comment lines directly above it.
pub(super) fn with_comments_above(text: &str, span: Span) -> Span {
    let mut start = span.start;
    // `end` is the line break that ends the line above. The first line has none.
    while let Some(end) = line_start(text, start).checked_sub(1) {
        let line = &text[line_start(text, end)..end];
        if !is_comment_line(line) {
            break;
        }
        start = end - line.trim_start().len();
    }
    Span::new(start, span.end)
}

/// Returns whether `line` consists of a `#` or `//` comment.
///
/// A line that contains `*/` is excluded, because it may be the end of a block comment.
fn is_comment_line(line: &str) -> bool {
    let line = line.trim_start();
    (line.starts_with('#') || line.starts_with("//")) && !line.contains("*/")
}

/// Reindents `text` as `terraform fmt` would.
///
/// Each line after the first gets `base`, plus one `indent` for every earlier line that still has
/// an unclosed bracket. Several brackets opened on one line count as one level:
///
/// ```text
/// a = [{           a = [{
/// b = 1      ->      b = 1
/// }]               }]
/// ```
pub(super) fn reindent(text: &str, base: &str, indent: &str) -> String {
    // One entry per indentation level: the number of its brackets that are still open.
    let mut levels: Vec<i32> = Vec::new();
    let mut output_lines = Vec::new();
    for line in code_lines(text) {
        // Dedent by each level whose remaining brackets this line closes.
        let mut left_to_close = -line.net_opened;
        while left_to_close > 0
            && let Some(still_open) = levels.pop()
        {
            if still_open > left_to_close {
                levels.push(still_open - left_to_close);
            }
            left_to_close -= still_open;
        }

        // The first line continues a line that is indented already.
        let base = if output_lines.is_empty() { "" } else { base };
        output_lines.push(match line.span {
            Some(span) => format!(
                "{base}{}{}",
                indent.repeat(levels.len()),
                &text[span.range()]
            ),
            None => String::new(),
        });

        if line.net_opened > 0 {
            levels.push(line.net_opened);
        }
    }
    output_lines.join("\n")
}

/// A logical line of code. A multi-line string or heredoc belongs to the line where it starts.
#[derive(Default)]
struct CodeLine {
    /// The span of the line without its indentation, or `None` if the line is blank.
    span: Option<Span>,
    /// The number of opening brackets minus the number of closing brackets.
    net_opened: i32,
}

/// Splits `text` into logical lines.
fn code_lines(text: &str) -> Vec<CodeLine> {
    let mut lines = Vec::new();
    let mut line = CodeLine::default();
    for token in tokens(text, Form::Expression) {
        match token.kind {
            // Brackets and line breaks inside a string or a heredoc do not affect indentation.
            _ if token.in_template => {}
            TokenKind::Newline => {
                lines.push(std::mem::take(&mut line));
                continue;
            }
            TokenKind::Open => line.net_opened += 1,
            TokenKind::Close => line.net_opened -= 1,
            _ => {}
        }
        line.span.get_or_insert(token.span).end = token.span.end;
    }
    lines.push(line);
    lines
}
