//! Applies edits to the bytes of one text, and tidies the lines that a removal leaves.

use crate::syntax::{Span, without_bom};

/// A span and its new text. `None` removes the span together with its lines.
pub(super) type SpanEdit = (Span, Option<String>);

/// Applies the edits to the text. Returns `None` if two of them overlap.
///
/// The lines of the new texts end in `line_ending`.
pub fn apply_splices(
    original: &str,
    mut edits: Vec<SpanEdit>,
    line_ending: &str,
) -> Option<String> {
    for (span, new_text) in &mut edits {
        if new_text.is_none() {
            *span = widen_removal(original, *span);
        }
    }
    edits.sort_by_key(|(span, _)| *span);

    let mut result = String::with_capacity(original.len());
    let mut copied_up_to = 0;
    for (span, new_text) in &edits {
        result += original.get(copied_up_to..span.start)?;
        if let Some(new_text) = new_text {
            result += &convert_line_endings(new_text, line_ending);
        }
        copied_up_to = span.end;
    }

    let removes_the_end = copied_up_to == original.len() && matches!(edits.last(), Some((_, None)));
    if removes_the_end {
        trim_new_end(&mut result, original);
    }

    result += original.get(copied_up_to..)?;
    Some(result)
}

/// Gives every line of a text this ending. For `\n`, the text stays as it is.
pub(super) fn convert_line_endings(text: &str, line_ending: &str) -> String {
    if line_ending == "\n" {
        return text.to_owned();
    }
    text.replace("\r\n", "\n").replace('\n', line_ending)
}

/// Widens the span of a removal, so that it leaves no gap.
///
/// A span that has its lines to itself takes those lines. If a blank line stands both above and
/// below them, it takes the lower one too. Any other span takes only the spaces after it.
fn widen_removal(text: &str, span: Span) -> Span {
    let before = text[..span.start].trim_end_matches([' ', '\t']);
    let above = without_bom(before);
    let starts_line = above.is_empty() || above.ends_with('\n');

    let line_end = if span.end == text.len() {
        Some(span.end)
    } else {
        end_of_blank_line(text, span.end)
    };

    if starts_line && let Some(mut end) = line_end {
        let line_above = above.lines().next_back().unwrap_or_default();
        if line_above.trim().is_empty() {
            end = end_of_blank_line(text, end).unwrap_or(end);
        }
        return Span::new(before.len(), end);
    }

    let after = text[span.end..].trim_start_matches([' ', '\t']);
    Span::new(span.start, text.len() - after.len())
}

/// Returns the offset of the next line, if only white space lies between `offset` and it.
fn end_of_blank_line(text: &str, offset: usize) -> Option<usize> {
    let rest_of_line = text[offset..].split_inclusive('\n').next()?;
    rest_of_line
        .trim()
        .is_empty()
        .then_some(offset + rest_of_line.len())
}

/// Drops the blank line that stood above a removed last item.
///
/// If the original had no final line break, the result has none either.
fn trim_new_end(result: &mut String, original: &str) {
    if result.ends_with("\n\r\n") {
        result.truncate(result.len() - "\r\n".len());
    } else if result.ends_with("\n\n") {
        result.pop();
    }

    if !original.ends_with('\n') {
        result.truncate(result.trim_end_matches(['\r', '\n']).len());
    }
}
