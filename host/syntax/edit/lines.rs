//! Lines and indentation.

use crate::syntax::Span;
use crate::syntax::tokens::{Form, TokenKind, tokens};

pub(super) fn line_start(text: &str, offset: usize) -> usize {
    text[..offset].rfind('\n').map_or(0, |found| found + 1)
}

/// Finds the end of the line at an offset, before its line break.
pub(super) fn line_end(text: &str, offset: usize) -> usize {
    let length = text[offset..].find(['\r', '\n']);
    length.map_or(text.len(), |length| offset + length)
}

pub(super) fn next_line_start(text: &str, offset: usize) -> usize {
    let length = text[offset..].find('\n');
    length.map_or(text.len(), |length| offset + length + 1)
}

pub(super) fn indent_at(text: &str, offset: usize) -> &str {
    let line = &text[line_start(text, offset)..];
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

/// Widens a member's span to the comment that ends its line, if nothing else follows it there.
pub(super) fn with_comment_beside(text: &str, span: Span) -> Span {
    let beside = text[span.end..line_end(text, span.end)].trim_end();
    if !is_comment_line(beside) {
        return span;
    }
    Span::new(span.start, span.end + beside.len())
}

/// Widens a member's span to the lines of comments right above it.
pub(super) fn with_comments_above(text: &str, span: Span) -> Span {
    let mut start = span.start;
    while let Some(end) = line_start(text, start).checked_sub(1) {
        let line = &text[line_start(text, end)..end];
        if !is_comment_line(line) {
            break;
        }
        start = end - line.trim_start().len();
    }
    Span::new(start, span.end)
}

/// A line that holds `*/` may be the end of a longer comment.
fn is_comment_line(line: &str) -> bool {
    let line = line.trim_start();
    (line.starts_with('#') || line.starts_with("//")) && !line.contains("*/")
}

/// Indents every line but the first as `terraform fmt` would: by `base`, and by one `indent` for
/// each earlier line whose brackets are still open.
pub(super) fn laid_out(text: &str, base: &str, indent: &str) -> String {
    // For each level, how many of the brackets that opened it are still open.
    let mut levels: Vec<i32> = Vec::new();
    let mut result = Vec::new();
    for line in code_lines(text) {
        let mut closed = -line.opened;
        while closed > 0
            && let Some(open) = levels.pop()
        {
            if open > closed {
                levels.push(open - closed);
            }
            closed -= open;
        }

        let base = if result.is_empty() { "" } else { base };
        result.push(match line.span {
            Some(span) => format!(
                "{base}{}{}",
                indent.repeat(levels.len()),
                &text[span.range()]
            ),
            None => String::new(),
        });

        if line.opened > 0 {
            levels.push(line.opened);
        }
    }
    result.join("\n")
}

/// A line, of which a whole string or heredoc is a part.
#[derive(Default)]
struct CodeLine {
    /// Without its indentation. A blank line has none.
    span: Option<Span>,
    /// How many more brackets it opens than it closes.
    opened: i32,
}

fn code_lines(text: &str) -> Vec<CodeLine> {
    let mut lines = Vec::new();
    let mut line = CodeLine::default();
    for token in tokens(text, Form::Expression) {
        match token.kind {
            _ if token.in_template => {}
            TokenKind::Newline => {
                lines.push(std::mem::take(&mut line));
                continue;
            }
            TokenKind::Open => line.opened += 1,
            TokenKind::Close => line.opened -= 1,
            _ => {}
        }
        line.span.get_or_insert(token.span).end = token.span.end;
    }
    lines.push(line);
    lines
}
