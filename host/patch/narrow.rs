//! Reduces a multi-line replacement to the lines that differ.
//!
//! A rule may replace a whole YAML document to change one line. `text_edits` narrows such
//! replacements, so that two patches can change different parts of one file without overlapping.

use std::ops::Range;

use similar::{Algorithm, DiffTag};

/// A range of bytes in the old text, and the text that replaces it.
#[derive(Debug, PartialEq)]
pub(super) struct ReplacedRange<'t> {
    pub range: Range<usize>,
    pub text: &'t str,
}

/// Returns the replacements that turn `old` into `new`. Unchanged lines keep their line endings.
///
/// An unchanged line between two changes is replaced by itself, so that another patch's edit to it
/// is detected as a conflict. The changes around such a line may have altered its meaning.
///
/// ```text
/// old  new  replacement
/// a    a    none
/// b    B    b -> B
/// c    c    c -> c
/// d    D    d -> D
/// ```
pub(super) fn narrow_replacement<'t>(old: &'t str, new: &'t str) -> Vec<ReplacedRange<'t>> {
    let old_lines = Lines::split(old);
    let new_lines = Lines::split(new);
    let diff_ops =
        similar::capture_diff_slices(Algorithm::Patience, &old_lines.lines, &new_lines.lines);

    let mut replacements = Vec::new();
    for (position, diff_op) in diff_ops.iter().enumerate() {
        if diff_op.tag() != DiffTag::Equal {
            let range = old_lines.byte_range(diff_op.old_range());
            let text = &new[new_lines.byte_range(diff_op.new_range())];
            replacements.push(replace_lines(old, range, text));
            continue;
        }

        // Equal and changed runs alternate, so an equal run that is neither first nor last lies
        // between two changes.
        let is_between_changes = position > 0 && position + 1 < diff_ops.len();
        if is_between_changes {
            for index in diff_op.old_range() {
                replacements.push(old_lines.replace_by_itself(index));
            }
        }
    }
    replacements
}

/// Builds the replacement for a range of whole lines.
///
/// If `text` only appends lines to a last line that has no line ending, the result is an insertion
/// after that line. Two patches can then both append to the file.
fn replace_lines<'t>(old: &str, range: Range<usize>, text: &'t str) -> ReplacedRange<'t> {
    if let Some(added) = text.strip_prefix(&old[range.clone()])
        && added.starts_with(['\r', '\n'])
    {
        return ReplacedRange {
            range: range.end..range.end,
            text: added,
        };
    }

    ReplacedRange { range, text }
}

/// A text split into lines, with their byte offsets.
struct Lines<'t> {
    lines: Vec<Line<'t>>,
    /// The start offset of each line, followed by the length of the text.
    starts: Vec<usize>,
}

/// A line in a form that compares equal whether it ends in `\n` or in `\r\n`.
#[derive(PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Line<'t> {
    content: &'t str,
    has_ending: bool,
}

impl<'t> Lines<'t> {
    fn split(text: &'t str) -> Self {
        let mut lines = Vec::new();
        let mut starts = vec![0];
        let mut offset = 0;

        for line in text.split_inclusive('\n') {
            lines.push(Line {
                content: line.trim_end_matches(['\r', '\n']),
                has_ending: line.ends_with('\n'),
            });
            offset += line.len();
            starts.push(offset);
        }

        Self { lines, starts }
    }

    fn byte_range(&self, lines: Range<usize>) -> Range<usize> {
        // `lines.end` may be one past the last line, for which `starts` has the text's length.
        self.starts[lines.start]..self.starts[lines.end]
    }

    /// Returns a no-op replacement that covers the line at `index`, without its line ending.
    fn replace_by_itself(&self, index: usize) -> ReplacedRange<'t> {
        let start = self.starts[index];
        let text = self.lines[index].content;
        ReplacedRange {
            range: start..start + text.len(),
            text,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn replaced(range: Range<usize>, text: &str) -> ReplacedRange<'_> {
        ReplacedRange { range, text }
    }

    #[test]
    fn only_what_lies_from_the_first_change_to_the_last_is_claimed() {
        assert_eq!(
            narrow_replacement("a\r\nb\r\nc\r\nd\r\ne", "a\nB\nc\nD\ne"),
            [
                replaced(3..6, "B\n"),
                replaced(6..7, "c"),
                replaced(9..12, "D\n")
            ]
        );
        assert_eq!(
            narrow_replacement("a\nb", "a\nb\nc"),
            [replaced(3..3, "\nc")]
        );
    }

    #[test]
    fn a_last_line_without_an_ending_is_not_claimed_by_what_follows_it() {
        assert_eq!(
            narrow_replacement("a\r\nb", "a\nb\nc"),
            [replaced(4..4, "\nc")]
        );
    }
}
