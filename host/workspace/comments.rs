//! Locates the comments in a file, choosing a scanner by the file's extension.
//!
//! Everything that regraft reads from comments, such as ignore directives, goes through this
//! module. This prevents the same text in a string, a heredoc or a YAML scalar from being mistaken
//! for a comment.

use std::ops::Range;

use super::path;
use crate::syntax::{self, Span, without_bom, yaml};

const HCL_ENDINGS: [&str; 4] = [".tf", ".tofu", ".tfvars", ".hcl"];

/// The word that starts a comment which silences findings.
pub const IGNORE_MARK: &str = "regraft:ignore";

/// The tokens that start a comment in HCL, in YAML, and in files that are scanned line by line.
pub const COMMENT_OPENERS: [&str; 3] = ["#", "//", "/*"];

/// A text and the spans of its comments, for looking up comments by position.
#[derive(Clone, Copy)]
pub struct Comments<'t, 's> {
    text: &'t str,
    /// The span of each comment, sorted by offset.
    spans: &'s [Span],
}

impl<'t, 's> Comments<'t, 's> {
    /// Pairs a text with what [`find_comments`] has returned for it.
    pub fn new(text: &'t str, spans: &'s [Span]) -> Self {
        Self { text, spans }
    }

    /// Returns whether the byte at `offset` belongs to a comment.
    pub fn contains(self, offset: usize) -> bool {
        self.overlapping(offset..offset + 1).next().is_some()
    }

    /// Returns the lines of every comment that overlaps `range`, clipped to that range.
    pub fn lines_in(self, range: Range<usize>) -> Vec<&'t str> {
        let mut lines = Vec::new();
        for span in self.overlapping(range.clone()) {
            let overlap = span.start.max(range.start)..span.end.min(range.end);
            lines.extend(self.text[overlap].lines());
        }
        lines
    }

    /// Returns whether the line in `range` contains a comment and otherwise only whitespace.
    pub fn is_comment_only_line(self, range: Range<usize>) -> bool {
        let mut offset = range.start;
        for span in self.overlapping(range.clone()) {
            // A block comment may start on an earlier line, hence the `max`.
            if !is_blank(&self.text[offset..span.start.max(offset)]) {
                return false;
            }
            offset = span.end.min(range.end);
        }
        // `offset` has advanced only if the line has a comment.
        offset > range.start && is_blank(&self.text[offset..range.end])
    }

    /// Returns the spans of the comments that overlap `range`.
    fn overlapping(self, range: Range<usize>) -> impl Iterator<Item = &'s Span> {
        let first = self.spans.partition_point(|span| span.end <= range.start);
        self.spans[first..]
            .iter()
            .take_while(move |span| span.start < range.end)
    }
}

/// Finds the comments in the text of the file at `path`.
pub fn find_comments(path: &str, text: &str) -> Vec<Span> {
    if path.ends_with(".json") {
        return Vec::new();
    }
    if HCL_ENDINGS.iter().any(|ending| path.ends_with(ending)) {
        return syntax::comments(text).collect();
    }
    if path::is_yaml(path)
        && let Some(comments) = yaml::comments(text)
    {
        return comments;
    }
    guess_comments(text)
}

/// Finds the comments in code that is embedded in a YAML file, such as an inline template.
///
/// Returns an empty list unless `offset` is inside a multi-line scalar.
pub fn find_inline_comments(text: &str, offset: usize) -> Vec<Span> {
    for node in yaml::parse(text).unwrap_or_default().iter().flatten() {
        let is_code = matches!(&node.kind, yaml::NodeKind::Scalar(code) if code.contains('\n'));
        if is_code && node.span.range().contains(&offset) {
            let mut comments = guess_comments(text);
            comments.retain(|comment| node.span.range().contains(&comment.start));
            return comments;
        }
    }
    Vec::new()
}

/// Finds comments heuristically in a text of unknown syntax, such as a script or a Helm template.
/// Each comment runs from its opening token to the end of the line.
fn guess_comments(text: &str) -> Vec<Span> {
    let mut comments = Vec::new();
    let mut line_end = 0;

    for whole_line in text.split_inclusive('\n') {
        line_end += whole_line.len();
        let line = without_bom(whole_line);

        if let Some(column) = find_opener(line) {
            // Count back from the line's end, because `line` lacks any byte order mark.
            let start = line_end - line.len() + column;
            comments.push(Span::new(start, start + line[column..].trim_end().len()));
        }
    }
    comments
}

/// Returns the byte offset of the first comment opener in a line.
///
/// An opener must be outside double quotes, and must start the line or follow whitespace or `{`:
///
/// ```text
/// run # note             =>  the offset of `#`
/// {{/* note */}}         =>  the offset of `/*`
/// https://example.com    =>  None
/// echo "a # b"           =>  None
/// ```
fn find_opener(line: &str) -> Option<usize> {
    let mut is_in_string = false;
    let mut may_open = true;

    for (column, character) in line.char_indices() {
        let rest = &line[column..];
        let is_opener = COMMENT_OPENERS.iter().any(|word| rest.starts_with(word));
        if is_opener && may_open && !is_in_string {
            return Some(column);
        }

        if character == '"' {
            is_in_string = !is_in_string;
        }
        may_open = character.is_whitespace() || character == '{';
    }
    None
}

fn is_blank(text: &str) -> bool {
    without_bom(text).trim().is_empty()
}
