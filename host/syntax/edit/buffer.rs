//! The text buffer that HCL edits are applied to.
//!
//! [`Buffer`] provides the low-level operations of the editor: replacing and deleting byte ranges
//! while preserving the file's indentation and line endings. Every change is recorded as a *splice*
//! (a span and its replacement), so that callers can replay the changes. The methods that insert
//! text are in [`insert`](super::insert).

use super::lines::{indent_at, line_start, next_line_start, reindent};
use super::{EditedText, TextSplice};
use crate::syntax::Span;
use crate::syntax::tokens::{Form, TokenKind, tokens};

/// HCL source text that is being edited, with the splices applied to it so far.
pub(super) struct Buffer {
    text: String,
    /// One level of indentation, detected from the text. Defaults to two spaces.
    indent: String,
    uses_crlf: bool,
    splices: Vec<TextSplice>,
}

/// Whether to preserve the comments inside code that is removed.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Comments {
    Keep,
    Drop,
}

impl Buffer {
    pub fn new(text: &str) -> Self {
        let first_line = text.split_inclusive('\n').next().unwrap_or_default();
        Self {
            text: text.to_owned(),
            indent: first_indent(text).unwrap_or("  ").to_owned(),
            uses_crlf: first_line.ends_with("\r\n"),
            splices: Vec::new(),
        }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn slice(&self, span: Span) -> &str {
        &self.text[span.range()]
    }

    pub fn indent(&self) -> &str {
        &self.indent
    }

    pub fn finish(self) -> EditedText {
        EditedText {
            text: self.text,
            splices: self.splices,
        }
    }

    /// Replaces `span` with `new_text`, converting line breaks to CRLF if the buffer uses CRLF.
    pub fn splice(&mut self, span: Span, new_text: &str) {
        let mut text = new_text.to_owned();
        if self.uses_crlf {
            text = text.replace("\r\n", "\n").replace('\n', "\r\n");
        }
        self.text.replace_range(span.range(), &text);
        self.splices.push(TextSplice { span, text });
    }

    /// Replaces the value at `span` with `new_text`.
    ///
    /// If the new value only wraps the old one, as in `x` to `[x]`, just the prefix and the suffix
    /// are inserted. The old bytes are untouched, so other edits to them still apply.
    pub fn replace(&mut self, span: Span, new_text: &str) {
        let old_text = self.slice(span);
        // Splitting yields two parts only if `old_text` occurs exactly once in `new_text`.
        let [before, after] = new_text.split(old_text).collect::<Vec<_>>()[..] else {
            self.splice(span, new_text);
            return;
        };

        // Insert the suffix first, so that `span.start` stays valid.
        if !after.is_empty() {
            self.splice(Span::empty_at(span.end), after);
        }
        if !before.is_empty() {
            self.splice(Span::empty_at(span.start), before);
        }
    }

    /// Reindents `new_text` for insertion into the line that contains `offset`.
    pub fn reindent(&self, offset: usize, new_text: &str) -> String {
        reindent(new_text, indent_at(&self.text, offset), &self.indent)
    }

    /// Removes an argument, block, object entry or list item, along with its separating comma.
    ///
    /// With [`Comments::Keep`], the comments inside the item take its place:
    ///
    /// ```text
    /// disk {           ->    # Too small.
    ///   # Too small.
    ///   size = 1
    /// }
    /// ```
    pub fn remove_item(&mut self, span: Span, comments: Comments) {
        let span = self.span_with_comma(span);
        let inner_comments = comments_in(self.slice(span));
        if comments == Comments::Drop || inner_comments.is_empty() {
            self.delete_span(span);
            return;
        }

        let mut kept_comments = inner_comments.join("\n");
        let rest_of_line = &self.text[span.end..next_line_start(&self.text, span.end)];
        if !rest_of_line.trim().is_empty() && !kept_comments.ends_with("*/") {
            // End the line, or the last comment would comment out the code that follows it.
            kept_comments.push('\n');
        }
        self.splice(span, &self.reindent(span.start, &kept_comments));
    }

    /// Deletes `span`, along with the whitespace or the lines that would be left over.
    pub fn delete_span(&mut self, span: Span) {
        let text = &self.text;
        let lines = Span::new(
            line_start(text, span.start),
            next_line_start(text, span.end),
        );
        // The first line is excluded because `delete_lines` inspects the line above.
        let occupies_whole_lines = lines.start > 0
            && text[lines.start..span.start].trim().is_empty()
            && text[span.end..lines.end].trim().is_empty();
        if occupies_whole_lines {
            self.delete_lines(lines);
        } else {
            self.delete_inline(span);
        }
    }

    /// Deletes a span within a line, and fixes the spacing around it.
    ///
    /// ```text
    /// { b = 1, c = 2 }    without `b = 1,`     ->    { c = 2 }
    /// { b = 1, c = 2 }    without `, c = 2`    ->    { b = 1 }
    /// { b = 1 }           without `b = 1`      ->    {}
    /// ```
    fn delete_inline(&mut self, span: Span) {
        let text = &self.text;

        // Delete the spaces after the span too, unless they pad the closing bracket.
        let text_after = text[span.end..].trim_start_matches([' ', '\t']);
        let is_last_item = text_after.starts_with(['}', ']']) && self.slice(span).starts_with(',');
        let end = if is_last_item {
            span.end
        } else {
            text.len() - text_after.len()
        };

        // If the object becomes empty, delete the spaces before the span as well, leaving `{}`.
        let text_before = text[..span.start].trim_end_matches([' ', '\t']);
        let empties_object = text_before.ends_with('{') && text[end..].starts_with('}');
        let start = if empties_object {
            text_before.len()
        } else {
            span.start
        };
        self.splice(Span::new(start, end), "");
    }

    /// Deletes whole lines, and an adjacent blank line if it would no longer separate anything.
    ///
    /// For example, deleting the line `b = 2`:
    ///
    /// ```text
    /// disk {           disk {
    ///   a = 1    ->      a = 1
    ///                  }
    ///   b = 2
    /// }
    /// ```
    fn delete_lines(&mut self, lines: Span) {
        let text = &self.text;
        // `lines.start - 1` is the line break that ends the line above.
        let previous_line_start = line_start(text, lines.start - 1);
        let next_line_end = next_line_start(text, lines.end);
        let previous_line = text[previous_line_start..lines.start].trim();
        let next_line = text[lines.end..next_line_end].trim();

        let opens_block = |line: &str| line.ends_with('{') && !ends_with_comment(line);
        let span = if previous_line.is_empty() && (next_line.is_empty() || next_line == "}") {
            // Avoid two blank lines in a row, or a blank line before the closing brace.
            Span::new(previous_line_start, lines.end)
        } else if next_line.is_empty() && opens_block(previous_line) {
            // Avoid a blank line at the start of a block.
            Span::new(lines.start, next_line_end)
        } else {
            lines
        };
        self.splice(span, "");
    }

    /// Extends an item's span to include the following comma or, if there is none, a preceding
    /// comma on the same line.
    ///
    /// In `[a, b]`, the span of `a` becomes `a,` and the span of `b` becomes `, b`.
    pub fn span_with_comma(&self, span: Span) -> Span {
        let next = crate::syntax::traversal::next_token(&self.text, span.end);
        if self.slice(next) == "," {
            return Span::new(span.start, next.end);
        }

        let line = line_start(&self.text, span.start);
        match self.text[line..span.start].trim_end().strip_suffix(',') {
            // A comma that starts its line is left alone.
            Some(before) if !before.trim().is_empty() => Span::new(line + before.len(), span.end),
            _ => span,
        }
    }
}

/// Returns the text of each comment in a fragment of HCL.
pub(super) fn comments_in(source: &str) -> Vec<&str> {
    tokens(source, Form::Expression)
        .filter(|token| token.kind == TokenKind::Comment)
        .map(|token| token.text)
        .collect()
}

/// Returns whether `line` ends with a comment, as in `a = 1 # note`.
fn ends_with_comment(line: &str) -> bool {
    comments_in(line)
        .last()
        .is_some_and(|comment| line.ends_with(comment))
}

/// Returns the indentation of the first indented line of code.
fn first_indent(text: &str) -> Option<&str> {
    tokens(text, Form::Body)
        .filter(|token| token.kind == TokenKind::Word)
        .map(|word| indent_at(text, word.span.start))
        .find(|indent| !indent.is_empty())
}
