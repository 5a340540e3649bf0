//! Cuts a replacement of many lines down to the lines that differ.
//!
//! Two patches can then change different parts of one file without a collision.

use std::ops::Range;

use similar::{Algorithm, DiffTag};

/// A range of bytes in the old text, and the text that replaces it.
#[derive(Debug, PartialEq)]
pub(super) struct ReplacedRange<'t> {
    pub range: Range<usize>,
    pub text: &'t str,
}

/// Returns the replacements that turn `old` into `new`. Lines that stay keep their endings.
///
/// A line between two changes is replaced by itself, so that another patch's edit to it collides.
/// Such a line reads the same as before, but need not mean the same.
pub(super) fn narrow_replacement<'t>(old: &'t str, new: &'t str) -> Vec<ReplacedRange<'t>> {
    let old_lines = Lines::split(old);
    let new_lines = Lines::split(new);
    let steps =
        similar::capture_diff_slices(Algorithm::Patience, &old_lines.lines, &new_lines.lines);

    let mut replacements = Vec::new();
    for (position, step) in steps.iter().enumerate() {
        if step.tag() != DiffTag::Equal {
            let range = old_lines.byte_range(step.old_range());
            let text = &new[new_lines.byte_range(step.new_range())];
            replacements.push(replace_lines(old, range, text));
            continue;
        }

        let is_between_changes = position > 0 && position + 1 < steps.len();
        if is_between_changes {
            for index in step.old_range() {
                replacements.push(old_lines.replace_by_itself(index));
            }
        }
    }
    replacements
}

/// Replaces a range of whole lines.
///
/// Lines that follow a last line with no ending become an insertion, and leave that line alone.
/// Two patches can then both add lines there.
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

/// The lines of a text.
struct Lines<'t> {
    lines: Vec<Line<'t>>,
    /// The offset of each line, and after them the length of the text.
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
        self.starts[lines.start]..self.starts[lines.end]
    }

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
