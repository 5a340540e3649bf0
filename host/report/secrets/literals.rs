//! Records the secret literals that the scan finds.
//!
//! Each is stored in two ways. Its value is masked in any text, such as a finding's message. Its
//! position is masked when that line of source is quoted, which also works for values too short to
//! search for.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::names::is_common_word;
use super::{ScannedFile, SecretLines};
use crate::syntax::{Expr, Span};

/// The minimum length for masking a value everywhere. A shorter one is masked only at its source.
const MIN_VALUE_BYTES: usize = 4;

/// The secret literals found so far, by value and by position.
#[derive(Default)]
pub(super) struct SecretLiterals {
    /// The values to mask wherever they appear.
    pub values: HashSet<String>,
    /// The places to mask, by the file's path.
    pub lines: HashMap<String, SecretLines>,
}

impl SecretLiterals {
    pub fn merge(&mut self, other: Self) {
        self.values.extend(other.values);

        for (path, lines) in other.lines {
            let file_lines = self.lines.entry(path).or_default();
            for (line, parts) in lines {
                file_lines.entry(line).or_default().extend(parts);
            }
        }
    }

    /// Records a number, a string or a template.
    ///
    /// A template is masked except for its references, which a diff may need to show. For example,
    /// `"me:pw@${db.host}/app"` becomes `"***${db.host}***"`.
    pub fn add_literal(&mut self, file: ScannedFile, expr: &Expr) {
        let mut references = Vec::new();
        expr.any(&mut |part| {
            if part.as_reference().is_some() {
                references.push(part.span);
            } else if let Some(text) = part.scalar_text() {
                self.add_value(&text);
            }
            // Return `false` so that `any` visits every part.
            false
        });

        // Spans in `.tf.json` files are only approximate, so mask those by value alone.
        if !file.path.ends_with(".json") {
            let content = literal_content(file.text, expr.span.range());
            self.add_around_references(file, content, references);
        }
    }

    /// Records the parts of a template's content that are between its references.
    fn add_around_references(
        &mut self,
        file: ScannedFile,
        content: Range<usize>,
        mut references: Vec<Span>,
    ) {
        // Sort outer references first, so that nested ones (`b.c` in `a[b.c]`) are skipped below.
        references.sort_by_key(|span| (span.start, Reverse(span.end)));

        let mut start = content.start;
        for reference in references {
            if reference.start < start || reference.end > content.end {
                continue;
            }
            // A reference's span excludes the `${` and `}` around it. Keep those readable too.
            let before = file.text.get(start..reference.start).unwrap_or_default();
            self.add_range(file, start..start + before.trim_end_matches("${").len());

            start = reference.end;
            if file.text.get(start..=start) == Some("}") {
                start += 1;
            }
        }
        self.add_range(file, start..content.end);
    }

    /// Records everything after the first `=` or `:` of each line, or the whole line if it has
    /// neither.
    ///
    /// This is the fallback for text that does not parse, in which any value may be secret.
    pub fn add_after_each_key(&mut self, file: ScannedFile, range: Range<usize>) {
        let mut line_start = range.start;
        let text = file.text.get(range).unwrap_or_default();

        for line in text.split_inclusive('\n') {
            let key_length = line.find(['=', ':']).map_or(0, |at| at + 1);
            self.add_range(file, line_start + key_length..line_start + line.len());

            // After splitting on `"`, every second piece is the content of a quoted string.
            for quoted in line[key_length..].split('"').skip(1).step_by(2) {
                self.add_value(quoted);
            }
            line_start += line.len();
        }
    }

    /// Records a range of the file as secret, both by position and by value.
    pub fn add_range(&mut self, file: ScannedFile, range: Range<usize>) {
        self.add_value(file.text.get(range.clone()).unwrap_or_default());
        self.add_place(file, range);
    }

    /// Records each line of `text` as a secret value, unless it is too short or too common.
    pub fn add_value(&mut self, text: &str) {
        for line in text.lines().map(str::trim) {
            let is_distinctive = line.contains(char::is_alphanumeric) && !is_common_word(line);
            if line.len() >= MIN_VALUE_BYTES && is_distinctive {
                self.values.insert(line.to_owned());
            }
        }
    }

    /// Records a range of the file as secret by position only, excluding the whitespace around each
    /// line.
    pub fn add_place(&mut self, file: ScannedFile, range: Range<usize>) {
        let mut piece_start = range.start;
        let text = file.text.get(range).unwrap_or_default();

        for piece in text.split_inclusive('\n') {
            let indent = piece.len() - piece.trim_start().len();
            let length = piece.trim().len();
            if length > 0 {
                self.add_part_of_line(file, piece_start + indent, length);
            }
            piece_start += piece.len();
        }
    }

    fn add_part_of_line(&mut self, file: ScannedFile, offset: usize, length: usize) {
        let line_start = file.text[..offset].rfind('\n').map_or(0, |at| at + 1);
        let rest = &file.text[line_start..];
        let line = rest.split('\n').next().unwrap_or_default();
        let column = offset - line_start;
        let part = column..column + length;

        // Look the line up before inserting, to avoid copying it for each of possibly thousands of
        // values.
        let lines = self.lines.entry(file.path.to_owned()).or_default();
        if let Some(parts) = lines.get_mut(line) {
            parts.push(part);
        } else {
            lines.insert(line.to_owned(), vec![part]);
        }
    }
}

/// Narrows the range of a literal to leave out its quotes, or a heredoc's first and last lines.
pub(super) fn literal_content(text: &str, range: Range<usize>) -> Range<usize> {
    let literal = text.get(range.clone()).unwrap_or_default().trim_end();

    if literal.starts_with("<<")
        && let Some(first_newline) = literal.find('\n')
        && let Some(last_newline) = literal.rfind('\n')
    {
        // From the line after `<<EOT` to the start of the line with the closing `EOT`.
        return range.start + first_newline + 1..range.start + last_newline + 1;
    }
    if literal.len() > 1 && literal.starts_with('"') && literal.ends_with('"') {
        return range.start + 1..range.end - 1;
    }
    range
}
