//! Parses unified diffs line by line, with or without file headers.
//!
//! Secret masking uses this to distinguish a hunk's content, which it may change, from the headers,
//! which it must keep.

/// One line of a diff.
#[derive(Debug, PartialEq)]
pub enum Line<'a> {
    /// A file header, or the note about a missing final newline.
    Other(&'a str),
    /// The header of a hunk, as raw text and parsed.
    Hunk(&'a str, Hunk),
    /// A line of a hunk: its sign, and the rest without the line feed.
    Body(char, &'a str),
}

/// The lines that a hunk covers in the old and the new file, each as a first line and a length.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Hunk {
    pub old: (usize, usize),
    pub new: (usize, usize),
}

/// Splits a diff into lines, and classifies each one.
pub fn lines(diff: &str) -> impl Iterator<Item = Line<'_>> {
    let mut reader = DiffReader::default();
    diff.split_terminator('\n')
        .map(move |line| reader.read(line))
}

/// Tracks how many lines remain in the current hunk.
///
/// The prefix alone is ambiguous: removing the line `-- a` produces `--- a`, which looks like a
/// file header.
#[derive(Default)]
struct DiffReader {
    old_lines_left: usize,
    new_lines_left: usize,
}

impl DiffReader {
    fn read<'a>(&mut self, line: &'a str) -> Line<'a> {
        let is_in_hunk = self.old_lines_left > 0 || self.new_lines_left > 0;
        if is_in_hunk && let Some(sign @ (' ' | '-' | '+')) = line.chars().next() {
            // A context line counts for both files, `-` only for the old, and `+` only for the new.
            if sign != '+' {
                self.old_lines_left = self.old_lines_left.saturating_sub(1);
            }
            if sign != '-' {
                self.new_lines_left = self.new_lines_left.saturating_sub(1);
            }
            return Line::Body(sign, &line[1..]);
        }

        let Some(hunk) = parse_hunk_header(line) else {
            return Line::Other(line);
        };
        // Each pair is the first line and the number of lines.
        self.old_lines_left = hunk.old.1;
        self.new_lines_left = hunk.new.1;
        Line::Hunk(line, hunk)
    }
}

/// Parses a line such as `@@ -3,2 +3,4 @@`.
fn parse_hunk_header(line: &str) -> Option<Hunk> {
    let (ranges, _) = line.strip_prefix("@@ -")?.split_once(" @@")?;
    let (old, new) = ranges.split_once(" +")?;
    Some(Hunk {
        old: parse_range(old)?,
        new: parse_range(new)?,
    })
}

/// Parses `first,length`. A length of 1 may be left out.
fn parse_range(text: &str) -> Option<(usize, usize)> {
    let (first, length) = text.split_once(',').unwrap_or((text, "1"));
    Some((first.parse().ok()?, length.parse().ok()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_removed_line_is_not_taken_for_a_header() {
        let diff = "--- a/x\n@@ -3 +2,0 @@ f\n--- a/y\n--- a/z\n";
        let hunk = Hunk {
            old: (3, 1),
            new: (2, 0),
        };

        assert_eq!(
            Vec::from_iter(lines(diff)),
            [
                Line::Other("--- a/x"),
                Line::Hunk("@@ -3 +2,0 @@ f", hunk),
                Line::Body('-', "-- a/y"),
                Line::Other("--- a/z")
            ]
        );
    }
}
