//! Provides access to the source text of a Terraform file.
//!
//! The syntax tree omits comments, commas, whitespace, parentheses and the `"${ }"` around a single
//! expression. The upgrade rules need their positions to make edits, so the helpers here find them
//! by scanning the text. A *gap* is the text between two tokens.

use std::cell::OnceCell;

use regraft_sdk::{Directory, Expr, File, Location, Span};

use crate::support::hcl::is_identifier_char;

/// A `.tf` or `.tofu` file, with its text and its lazily loaded syntax tree.
pub struct SourceFile {
    pub path: String,
    pub text: String,
    /// Whether the current grammar accepts the file.
    pub parses: bool,
    tree: OnceCell<Option<Expr>>,
}

/// The comments, commas and first line break between two tokens.
#[derive(Default)]
pub struct Gap {
    /// The comments, without their line breaks.
    pub comments: Vec<Span>,
    pub commas: Vec<Span>,
    /// The offset of the first line break.
    pub line_break: Option<u32>,
}

pub fn span(start: u32, end: u32) -> Span {
    Span { start, end }
}

/// Returns the span of `length` bytes that begins at `start`.
pub fn span_of_length(start: u32, length: usize) -> Span {
    span(start, start + length as u32)
}

pub fn is_identifier(text: &str) -> bool {
    starts_like_identifier(text) && text.chars().all(is_identifier_char)
}

pub fn starts_like_identifier(text: &str) -> bool {
    text.starts_with(char::is_alphabetic) || text.starts_with('_')
}

/// Returns whether the whitespace-separated `list` contains `word`.
pub fn contains_word(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|listed| listed == word)
}

impl Gap {
    /// Returns whether `token`, a comment or comma in this gap, comes after a line break.
    pub fn is_on_later_line(&self, token: Span) -> bool {
        self.line_break.is_some_and(|offset| offset < token.start)
    }
}

impl SourceFile {
    /// Reads the `.tf` and `.tofu` files of a directory. JSON files are skipped.
    pub fn read_all(directory: &Directory, files: &[File]) -> Vec<Self> {
        let mut sources = Vec::new();
        for file in files {
            if !file.path.ends_with(".tf") && !file.path.ends_with(".tofu") {
                continue;
            }
            let text = directory.text(&file.path);
            sources.push(Self {
                path: file.path.clone(),
                parses: file.error.is_none() && text.is_some(),
                text: text.unwrap_or_default(),
                tree: OnceCell::new(),
            });
        }
        sources
    }

    /// Returns the file's syntax tree, whose root is an object. Returns `None` if the file parses
    /// with neither the 0.11 grammar nor the current one.
    pub fn tree(&self, directory: &Directory) -> Option<&Expr> {
        self.tree
            .get_or_init(|| directory.tree(&self.path))
            .as_ref()
    }

    /// Returns whether this is the file of blocks that regraft generates.
    pub fn is_generated(&self) -> bool {
        self.path.ends_with("regraft_migrations.tf")
    }

    pub fn is_override(&self) -> bool {
        let file_name = self.path.rsplit('/').next().unwrap_or_default();
        file_name == "override.tf" || file_name.ends_with("_override.tf")
    }

    /// Converts a span into a location in this file.
    pub fn at(&self, span: Span) -> Location {
        Location {
            path: self.path.clone(),
            span,
        }
    }

    /// Returns the text of a span, or an empty string if the span is invalid.
    pub fn slice(&self, span: Span) -> &str {
        self.text.get(span.range()).unwrap_or_default()
    }

    /// Returns the text up to an offset.
    pub fn before(&self, offset: u32) -> &str {
        self.slice(span(0, offset))
    }

    pub fn is_multiline(&self, span: Span) -> bool {
        self.slice(span).contains('\n')
    }

    /// Returns the indentation of the line that contains `offset`.
    pub fn indent(&self, offset: u32) -> &str {
        let line = self.before(offset).rsplit('\n').next().unwrap_or_default();
        &line[..line.len() - line.trim_start().len()]
    }

    /// Returns the spaces and tabs right before an offset.
    pub fn space_before(&self, offset: u32) -> Span {
        let start = self.before(offset).trim_end_matches([' ', '\t']).len();
        span(start as u32, offset)
    }

    /// Returns whether an offset is right after a line break.
    pub fn follows_line_break(&self, offset: u32) -> bool {
        self.before(offset).ends_with('\n')
    }

    /// Extends a token over the spaces after it.
    pub fn with_trailing_spaces(&self, token: Span) -> Span {
        let rest = self.slice(span(token.end, self.text.len() as u32));
        let end = self.text.len() - rest.trim_start_matches(' ').len();
        span(token.start, end as u32)
    }

    /// Returns the span without its leading and trailing whitespace.
    pub fn trim(&self, whole: Span) -> Span {
        let text = self.slice(whole);
        let start = whole.end - text.trim_start().len() as u32;
        span_of_length(start, text.trim().len())
    }

    /// Finds the comments, commas and first line break between two tokens.
    pub fn gap(&self, between: Span) -> Gap {
        let bytes = self.slice(between).as_bytes();
        let mut gap = Gap::default();
        let mut index = 0;
        while index < bytes.len() {
            let offset = between.start + index as u32;
            if let Some(length) = comment_length(&bytes[index..]) {
                gap.comments.push(span_of_length(offset, length));
                index += length;
                continue;
            }

            match bytes[index] {
                b',' => gap.commas.push(span_of_length(offset, 1)),
                b'\n' if gap.line_break.is_none() => gap.line_break = Some(offset),
                _ => {}
            }
            index += 1;
        }
        gap
    }

    /// Returns whether there is a comment between two tokens.
    pub fn has_comment(&self, between: Span) -> bool {
        !self.gap(between).comments.is_empty()
    }

    /// Returns whether a span starts with a quote.
    pub fn is_quoted(&self, span: Span) -> bool {
        self.slice(span).starts_with('"')
    }

    /// Returns whether a span is one quoted string or one heredoc.
    pub fn is_string(&self, whole: Span) -> bool {
        self.slice(whole).starts_with("<<")
            || (self.is_quoted(whole) && self.find_end(whole.start) == Some(whole.end))
    }

    /// Returns the span between `"${` and `}"`, if the string consists of a single interpolation.
    ///
    /// For `"${var.a}"` this is the span of `var.a`. For `"x-${var.a}"` the result is `None`.
    pub fn sole_interpolation(&self, whole: Span) -> Option<Span> {
        if !self.slice(whole).starts_with("\"${") {
            return None;
        }
        // Offset 2 is the `{` of `"${`. Its `}` must be followed only by the closing quote.
        let interpolation_end = self.find_end(whole.start + 2)?;
        (interpolation_end == whole.end - 1).then(|| span(whole.start + 3, whole.end - 2))
    }

    /// Returns the span of an expression without any parentheses and `"${ }"` around it.
    ///
    /// For `"${(a + b)}"` this is the span of `a + b`.
    pub fn strip_wrappers(&self, whole: Span) -> Span {
        if let Some(inner_span) = self.sole_interpolation(whole) {
            return self.strip_wrappers(self.trim(inner_span));
        }
        if self.slice(whole).starts_with('(') && self.find_end(whole.start) == Some(whole.end) {
            return self.strip_wrappers(self.trim(span(whole.start + 1, whole.end - 1)));
        }
        whole
    }

    /// Returns the parts of a string or heredoc that are outside its interpolations.
    ///
    /// For `"a${b}c"` these are `"a` and `c"`, including the quotes.
    pub fn literal_parts(&self, whole: Span) -> Vec<Span> {
        let has_escapes = self.is_quoted(whole);
        let mut parts = Vec::new();
        let mut part_start = whole.start;
        let mut offset = whole.start;

        while let Some(rest) = self.text.as_bytes().get(span(offset, whole.end).range()) {
            match rest {
                [] => break,
                [b'\\', ..] if has_escapes => offset += 2,
                // `$$` is an escape, so `$${` does not start an interpolation.
                [b'$', b'$', ..] => offset += 2,
                [b'$', b'{', ..] => {
                    parts.push(span(part_start, offset));
                    offset = self.find_end(offset + 1).unwrap_or(whole.end);
                    part_start = offset;
                }
                _ => offset += 1,
            }
        }
        parts.push(span(part_start, whole.end));
        parts
    }

    /// Returns the offset just after the delimiter that closes the quote, parenthesis or brace at
    /// `start`. Returns `None` if there is no closing delimiter.
    fn find_end(&self, start: u32) -> Option<u32> {
        let bytes = self.text.as_bytes();
        let mut open_delimiters = vec![*bytes.get(start as usize)?];
        let mut offset = start as usize + 1;

        while let Some(&innermost) = open_delimiters.last() {
            let mut length = 1;
            match (innermost, bytes.get(offset..)?) {
                (_, []) => return None,
                // In a string, skip escapes and enter interpolations.
                (b'"', [b'\\', ..] | [b'$', b'$', ..] | [b'%', b'%', ..]) => length = 2,
                (b'"', [b'$', b'{', ..]) => {
                    open_delimiters.push(b'{');
                    length = 2;
                }
                // The innermost delimiter is closed.
                (b'"', [b'"', ..]) | (b'{', [b'}', ..]) | (b'(', [b')', ..]) => {
                    open_delimiters.pop();
                }
                (b'"', _) => {}
                // Outside a string, track nested delimiters and skip comments.
                (_, [opener @ (b'"' | b'{' | b'('), ..]) => open_delimiters.push(*opener),
                (_, rest) => length = comment_length(rest).unwrap_or(1),
            }
            offset += length;
        }
        Some(offset as u32)
    }
}

/// Returns the length of the comment at the start of `text`, if one starts there.
fn comment_length(text: &[u8]) -> Option<usize> {
    let end = match text {
        [b'#', ..] | [b'/', b'/', ..] => text.iter().position(|byte| b"\r\n".contains(byte)),
        [b'/', b'*', rest @ ..] => rest
            .windows(2)
            .position(|pair| pair == b"*/")
            .map(|length| length + "/**/".len()),
        _ => return None,
    };
    // A comment that is never terminated runs to the end of the text.
    Some(end.unwrap_or(text.len()))
}
