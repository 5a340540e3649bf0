//! Applies *splices*, which replace or remove byte ranges, to the text of one file.
//!
//! `render` calls this for each edited file. A removal also deletes the whitespace and blank lines
//! that it would leave behind.

use crate::syntax::{Span, without_bom};

/// A span and its new text. `None` removes the span together with its lines.
pub(super) type SpanEdit = (Span, Option<String>);

/// Applies the edits to `original`, or returns `None` if two of them overlap.
///
/// Line breaks in the inserted text are converted to `line_ending`.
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
        // If this edit overlaps the previous one, the range is reversed and `get` returns `None`.
        result += original.get(copied_up_to..span.start)?;
        if let Some(new_text) = new_text {
            result += &convert_line_endings(new_text, line_ending);
        }
        copied_up_to = span.end;
    }

    // An edit whose text is `None` is a removal.
    let removes_the_end = copied_up_to == original.len() && matches!(edits.last(), Some((_, None)));
    if removes_the_end {
        trim_new_end(&mut result, original);
    }

    result += original.get(copied_up_to..)?;
    Some(result)
}

/// Converts every line break in `text` to `line_ending`. For `\n`, the text is returned unchanged.
pub(super) fn convert_line_endings(text: &str, line_ending: &str) -> String {
    if line_ending == "\n" {
        return text.to_owned();
    }
    text.replace("\r\n", "\n").replace('\n', line_ending)
}

/// Extends the span of a removal to cover the whitespace that it would leave behind.
///
/// If nothing else is on the span's lines, the whole lines are removed. If there is also a blank
/// line both above and below, the lower one is removed too. Otherwise, only the spaces after the
/// span are added. For example, removing `b = 2`:
///
/// ```text
/// "a = 1\n  b = 2\nc = 3\n"     ->  "a = 1\nc = 3\n"
/// "a = 1\n\nb = 2\n\nc = 3\n"   ->  "a = 1\n\nc = 3\n"
/// "b = 2 # note\n"              ->  "# note\n"
/// ```
fn widen_removal(text: &str, span: Span) -> Span {
    let text_before = text[..span.start].trim_end_matches([' ', '\t']);
    let lines_above = without_bom(text_before);
    let starts_line = lines_above.is_empty() || lines_above.ends_with('\n');

    let line_end = if span.end == text.len() {
        Some(span.end)
    } else {
        end_of_blank_line(text, span.end)
    };

    if starts_line && let Some(mut end) = line_end {
        let line_above = lines_above.lines().next_back().unwrap_or_default();
        // The start of the file counts as a blank line above.
        if line_above.trim().is_empty() {
            end = end_of_blank_line(text, end).unwrap_or(end);
        }
        return Span::new(text_before.len(), end);
    }

    let text_after = text[span.end..].trim_start_matches([' ', '\t']);
    Span::new(span.start, text.len() - text_after.len())
}

/// Returns the offset of the next line, if the rest of the line at `offset` is whitespace.
fn end_of_blank_line(text: &str, offset: usize) -> Option<usize> {
    let rest_of_line = text[offset..].split_inclusive('\n').next()?;
    rest_of_line
        .trim()
        .is_empty()
        .then_some(offset + rest_of_line.len())
}

/// Removes the trailing blank line that is left when the last item of a file is removed.
///
/// If the original had no final line break, the result has none either.
fn trim_new_end(result: &mut String, original: &str) {
    // A trailing blank line with CRLF endings, or in the next branch with LF endings.
    if result.ends_with("\n\r\n") {
        result.truncate(result.len() - "\r\n".len());
    } else if result.ends_with("\n\n") {
        result.pop();
    }

    if !original.ends_with('\n') {
        result.truncate(result.trim_end_matches(['\r', '\n']).len());
    }
}
