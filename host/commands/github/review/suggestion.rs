//! Converts patches to GitHub's suggested changes, where that is safe.
//!
//! A reviewer can accept each suggestion individually, so a suggestion must contain the entire
//! patch. For example, accepting a resource rename without its `moved` block would destroy the
//! resource. `placement` calls [`suggest`] for each new finding that has a patch.

use std::ops::RangeInclusive;

use crate::report::escape::replace_hidden_characters;
use crate::report::unified::{self, Line};
use crate::report::{Patch, Safety};
use crate::workspace::encoding::UNDECODABLE;

const MAX_BYTES: usize = 10_000;

/// A replacement for whole lines of one file.
#[derive(Debug, PartialEq)]
pub(super) struct Suggestion {
    pub path: String,
    pub first_line: usize,
    pub last_line: usize,
    /// The text that takes the place of those lines.
    pub text: String,
    /// The text that those lines have now.
    old_text: String,
}

/// Converts a patch to a suggestion.
///
/// Returns `None` if the patch is unsafe or too large, cannot be represented exactly, or would
/// reveal a secret. `masked` is the same patch as `exact`, with secrets masked.
pub(super) fn suggest(exact: &Patch, masked: &Patch) -> Option<Suggestion> {
    let suggestion = Suggestion::from_patch(exact)?;
    if exact.safety == Safety::Unsafe || suggestion.text.len() > MAX_BYTES {
        return None;
    }
    if !is_representable_in_comment(&suggestion.text)
        || !is_representable_in_comment(&suggestion.old_text)
    {
        return None;
    }

    // Masking alters the suggestion only if its lines contain a secret.
    let has_secret = Suggestion::from_patch(masked)? != suggestion;
    if has_secret {
        return None;
    }
    Some(suggestion)
}

/// Returns whether `text` can appear in a comment unaltered. Otherwise, accepting the suggestion
/// would commit different text.
///
/// Carriage returns are rejected too, since GitHub chooses the line endings.
fn is_representable_in_comment(text: &str) -> bool {
    text.split('\n')
        .all(|line| replace_hidden_characters(line) == line && !line.contains(UNDECODABLE))
}

impl Suggestion {
    pub fn fits_in_lines(&self, lines: &RangeInclusive<usize>) -> bool {
        lines.contains(&self.first_line) && lines.contains(&self.last_line)
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        self.path == other.path
            && self.first_line <= other.last_line
            && other.first_line <= self.last_line
    }

    /// Converts a patch with a single hunk in a single file, dropping the context lines before the
    /// first change and after the last.
    ///
    /// For example, this hunk becomes a suggestion that replaces line 5 with `B`:
    ///
    /// ```text
    /// @@ -4,3 +4,3 @@
    ///  a
    /// -b
    /// +B
    ///  c
    /// ```
    fn from_patch(patch: &Patch) -> Option<Self> {
        let [path] = &patch.files[..] else {
            return None;
        };
        let hunk = parse_single_hunk(&patch.diff)?;

        let mut start = hunk.lines.iter().position(|line| line.sign != ' ')?;
        let mut end = hunk.lines.iter().rposition(|line| line.sign != ' ')?;

        // A suggestion must replace at least one line, so extend a pure insertion to include an
        // adjacent line.
        if hunk.lines[start..=end].iter().all(|line| line.sign == '+') {
            if start > 0 {
                start -= 1;
            } else {
                end += 1;
            }
        }

        let mut old_text = String::new();
        let mut text = String::new();
        for line in hunk.lines.get(start..=end)? {
            if line.sign != '+' {
                old_text += &format!("{}\n", line.text);
            }
            if line.sign != '-' {
                text += &format!("{}\n", line.text);
            }
        }

        // Every line before `start` is context, so each is also one line of the old file.
        let first_line = hunk.first_old_line + start;
        Some(Self {
            path: path.clone(),
            first_line,
            last_line: first_line + old_text.lines().count() - 1,
            text,
            old_text,
        })
    }
}

/// The parsed form of a diff that has exactly one hunk.
struct SingleHunk<'a> {
    first_old_line: usize,
    lines: Vec<DiffLine<'a>>,
}

struct DiffLine<'a> {
    /// The line's prefix: `+`, `-`, or a space for a context line.
    sign: char,
    text: &'a str,
}

/// Parses a diff of exactly one hunk.
///
/// Returns `None` if it creates or deletes the file, or shows a last line with no line break.
fn parse_single_hunk(diff: &str) -> Option<SingleHunk<'_>> {
    let mut headers = Vec::new();
    let mut lines = Vec::new();
    for line in unified::lines(diff) {
        match line {
            Line::Hunk(_, header) => headers.push(header),
            Line::Body(sign, text) => lines.push(DiffLine { sign, text }),
            // These are `\ No newline at end of file`, and `--- /dev/null` or `+++ /dev/null`.
            Line::Other(text) if text.starts_with('\\') || text.ends_with(" /dev/null") => {
                return None;
            }
            Line::Other(_) => {}
        }
    }

    let [header] = headers[..] else {
        return None;
    };
    let (first_old_line, _) = header.old;
    Some(SingleHunk {
        first_old_line,
        lines,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn patch(diff: &str) -> Patch {
        Patch {
            diff: diff.into(),
            files: vec!["a".into()],
            ..crate::report::sample::report(1).patches.remove(0)
        }
    }

    fn suggest_diff(diff: &str) -> Option<Suggestion> {
        suggest(&patch(diff), &patch(diff))
    }

    #[test]
    fn one_hunk_is_trimmed_to_its_changes() {
        let two_changes = "@@ -4,5 +4,5 @@\n a\n-b\n+B\n c\n-d\n+D\n e\n";
        for (diff, lines, text) in [
            (two_changes, 5..=7, "B\nc\nD\n"),
            ("@@ -4,2 +4 @@\n a\n-b\n", 5..=5, ""),
            ("@@ -4,2 +4,3 @@\n a\n+b\n c\n", 4..=4, "a\nb\n"),
            ("@@ -1 +1,2 @@\n+a\n b\n", 1..=1, "a\nb\n"),
        ] {
            let suggestion = suggest_diff(diff).unwrap();
            assert_eq!(suggestion.first_line..=suggestion.last_line, lines);
            assert_eq!(suggestion.text, text);
        }
    }

    #[test]
    fn what_one_suggestion_cannot_carry_exactly_gets_none() {
        for diff in [
            "@@ -1 +1 @@\n-a\n+b\n@@ -9 +9 @@\n-a\n+b\n",
            "--- /dev/null\n+++ b/a\n@@ -0,0 +1 @@\n+a\n",
            "--- a/a\n+++ /dev/null\n@@ -1 +0,0 @@\n-a\n",
            "@@ -1 +1 @@\n-a # f\u{fffd}r\n+b # f\u{fffd}r\n",
            "@@ -1 +1 @@\n-a\r\n+b\r\n",
            "@@ -1 +1 @@\n-a\n+b\n\\ No newline at end of file\n",
        ] {
            assert_eq!(suggest_diff(diff), None, "{diff}");
        }
    }

    #[test]
    fn a_second_file_an_unsafe_patch_or_a_secret_gets_none() {
        let good = patch("@@ -1,2 +1,2 @@\n secret\n-a\n+b\n");
        let secret_beside = patch("@@ -1,2 +1,2 @@\n ***\n-a\n+b\n");
        let secret_inside = patch("@@ -1,2 +1,2 @@\n secret\n-***\n+b\n");
        assert!(suggest(&good, &secret_beside).is_some());
        assert_eq!(suggest(&good, &secret_inside), None);

        let mut unsafe_patch = good.clone();
        unsafe_patch.safety = Safety::Unsafe;
        assert_eq!(suggest(&unsafe_patch, &unsafe_patch), None);

        let mut two_files = good;
        two_files.files.push("b".into());
        assert_eq!(suggest(&two_files, &two_files), None);
    }
}
