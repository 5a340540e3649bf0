//! Realigns equals signs and trailing comments after an edit, as `terraform fmt` would.
//!
//! Patch rendering calls [`realign_if_was_aligned`] on edited HCL, so that a formatted file stays
//! formatted when an edit changes the width of a name:
//!
//! ```text
//! a = 1 # one              a    = 1  # one
//! long = 22 # two    ->    long = 22 # two
//! ```

use super::tokens::{Form, TokenKind, tokens};
use super::without_bom;

/// Aligns `edited` if all of `original` was aligned. Otherwise returns `edited` as it is.
pub fn realign_if_was_aligned(original: &str, edited: String) -> String {
    let realigned = align(&edited);
    // A text counts as aligned if aligning it changes nothing.
    if realigned != edited && align(original) == original {
        realigned
    } else {
        edited
    }
}

/// The positions in a line that are subject to alignment, as offsets into the whole text.
struct Line {
    start: usize,
    /// The offset of the `=`, if the line has an assignment whose value ends on the same line.
    equals: Option<usize>,
    /// The offset of the line's `#` or `//` comment.
    comment: Option<usize>,
}

/// A kind of token that `terraform fmt` aligns across consecutive lines.
#[derive(Clone, Copy)]
enum Column {
    Equals,
    TrailingComment,
}

/// The part of a line before a [`Column`]: some code, and then padding.
struct Cell {
    /// The number of characters in the code.
    width: usize,
    padding_start: usize,
    padding_end: usize,
}

impl Line {
    fn starting_at(start: usize) -> Self {
        Self {
            start,
            equals: None,
            comment: None,
        }
    }

    /// Returns the offset of `column` in this line. A comment counts only if code comes before it.
    fn find_column(&self, text: &str, column: Column) -> Option<usize> {
        match column {
            Column::Equals => self.equals,
            Column::TrailingComment => {
                let comment = self.comment?;
                let code = without_bom(&text[self.start..comment]);
                (!code.trim().is_empty()).then_some(comment)
            }
        }
    }

    fn cell_before(&self, text: &str, column: Column) -> Option<Cell> {
        let offset = self.find_column(text, column)?;
        let code = text[self.start..offset].trim_end();
        Some(Cell {
            width: without_bom(code).chars().count(),
            padding_start: self.start + code.len(),
            padding_end: offset,
        })
    }
}

/// Aligns equals signs and then trailing comments, since the first step shifts the comments.
fn align(text: &str) -> String {
    let lines = scan_lines(text);
    let aligned = align_column(text, &lines, Column::Equals);

    let has_trailing_comment = lines
        .iter()
        .any(|line| line.find_column(text, Column::TrailingComment).is_some());
    if !has_trailing_comment {
        return aligned;
    }
    align_column(&aligned, &scan_lines(&aligned), Column::TrailingComment)
}

/// Aligns `column` in each run of consecutive lines that have it, one space after the widest code.
fn align_column(text: &str, lines: &[Line], column: Column) -> String {
    let cells: Vec<Option<Cell>> = lines
        .iter()
        .map(|line| line.cell_before(text, column))
        .collect();

    let mut aligned = String::with_capacity(text.len());
    let mut copied_to = 0;
    for run in cells.split(Option::is_none) {
        let widest = run
            .iter()
            .flatten()
            .map(|cell| cell.width)
            .max()
            .unwrap_or(0);

        for cell in run.iter().flatten() {
            aligned.push_str(&text[copied_to..cell.padding_start]);
            aligned.extend(std::iter::repeat_n(' ', widest - cell.width + 1));
            copied_to = cell.padding_end;
        }
    }
    aligned + &text[copied_to..]
}

/// Splits a text into lines. A string or a heredoc counts as part of the line on which it starts.
fn scan_lines(text: &str) -> Vec<Line> {
    let mut lines = Vec::new();
    let mut line = Line::starting_at(0);
    // The brackets opened since the line's `=`, less those closed.
    let mut open_brackets = 0;

    for token in tokens(text, Form::Body) {
        if token.in_template {
            continue;
        }
        match token.kind {
            TokenKind::Newline => {
                lines.push(finish_line(line, open_brackets));
                line = Line::starting_at(token.span.end);
            }
            // `terraform fmt` aligns `#` and `//` comments, but not `/* */`.
            TokenKind::Comment if !token.text.starts_with("/*") => {
                line.comment = Some(token.span.start)
            }
            // Only a line's first `=` is aligned, so not the second in `a = { b = 1 }`.
            TokenKind::Symbol if token.text == "=" && line.equals.is_none() => {
                line.equals = Some(token.span.start);
                open_brackets = 0;
            }
            TokenKind::Open => open_brackets += 1,
            TokenKind::Close => open_brackets -= 1,
            _ => {}
        }
    }

    lines.push(finish_line(line, open_brackets));
    lines
}

/// Clears the line's `=` if the brackets after it are unbalanced.
///
/// `terraform fmt` does not align an assignment whose value continues on the next line.
fn finish_line(mut line: Line, open_brackets: i32) -> Line {
    if open_brackets != 0 {
        line.equals = None;
    }
    line
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn comments_and_keys_line_up_again() {
        let original = "a     = x.y # one\n(x.y) = \"#\" # two\nb     = <<E\nc   = 1\nE\n";
        let edited = original.replace("x.y", "x_2.y");

        assert_eq!(
            realign_if_was_aligned(original, edited),
            "a       = x_2.y # one\n(x_2.y) = \"#\"   # two\nb       = <<E\nc   = 1\nE\n"
        );
    }

    #[test]
    fn a_marker_inside_a_sequence_leads_to_no_padding_of_the_string() {
        let original = "a = <<E\n${\nE\n}\nb = 1\nE\n";
        let edited = original.replace("b = 1", "b = 1\nlong = 2");

        assert_eq!(realign_if_was_aligned(original, edited.clone()), edited);
    }

    #[test]
    fn unformatted_text_is_left_alone() {
        let original = "a = x.y # one\nbb = 1  # two\n";
        let edited = original.replace("x.y", "x_2.y");

        assert_eq!(
            realign_if_was_aligned(original, edited),
            "a = x_2.y # one\nbb = 1  # two\n"
        );
    }
}
