//! A text that is being edited, with a record of its splices.

use super::lines::{indent_at, laid_out, line_start, next_line_start};
use super::{EditedText, TextSplice};
use crate::syntax::Span;
use crate::syntax::tokens::{Form, TokenKind, tokens};

pub(super) struct Buffer {
    text: String,
    /// One level of indentation, as the text has it.
    indent: String,
    uses_crlf: bool,
    splices: Vec<TextSplice>,
}

/// What becomes of the comments inside something that is taken out.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Comments {
    Stay,
    Go,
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

    /// Puts new text in a span. Its line breaks take the form that the buffer has.
    pub fn splice(&mut self, span: Span, new: &str) {
        let mut text = new.to_owned();
        if self.uses_crlf {
            text = text.replace("\r\n", "\n").replace('\n', "\r\n");
        }
        self.text.replace_range(span.range(), &text);
        self.splices.push(TextSplice { span, text });
    }

    /// Replaces a value. If the new one only surrounds the old, as `[x]` does `x`, the old bytes
    /// are left alone, so that other edits to them still apply.
    pub fn replace(&mut self, span: Span, new: &str) {
        let old = self.slice(span);
        let [before, after] = new.split(old).collect::<Vec<_>>()[..] else {
            self.splice(span, new);
            return;
        };

        if !after.is_empty() {
            self.splice(Span::empty_at(span.end), after);
        }
        if !before.is_empty() {
            self.splice(Span::empty_at(span.start), before);
        }
    }

    /// Indents new text for the line at an offset.
    pub fn laid_out(&self, offset: usize, new: &str) -> String {
        laid_out(new, indent_at(&self.text, offset), &self.indent)
    }

    /// Takes out a member or an item, with the comma that goes with it.
    pub fn remove(&mut self, span: Span, comments: Comments) {
        let span = self.with_comma(span);
        let inside = comments_in(self.slice(span));
        if comments == Comments::Go || inside.is_empty() {
            self.cut(span);
            return;
        }

        let mut kept = inside.join("\n");
        let line_rest = &self.text[span.end..next_line_start(&self.text, span.end)];
        if !line_rest.trim().is_empty() && !kept.ends_with("*/") {
            // The last comment would take in the rest of the line.
            kept.push('\n');
        }
        self.splice(span, &self.laid_out(span.start, &kept));
    }

    /// Takes out a span. If nothing else is on its lines they go too, and so does a blank line
    /// that would be left over.
    pub fn cut(&mut self, span: Span) {
        let text = &self.text;
        let start = line_start(text, span.start);
        let end = next_line_start(text, span.end);
        let is_alone = start > 0
            && text[start..span.start].trim().is_empty()
            && text[span.end..end].trim().is_empty();
        if !is_alone {
            let rest = text[span.end..].trim_start_matches([' ', '\t']);
            let is_last_item = rest.starts_with(['}', ']']) && self.slice(span).starts_with(',');
            let end = if is_last_item {
                span.end
            } else {
                text.len() - rest.len()
            };

            // An object that is left empty is written `{}`.
            let before = text[..span.start].trim_end_matches([' ', '\t']);
            let is_emptied = before.ends_with('{') && text[end..].starts_with('}');
            let start = if is_emptied { before.len() } else { span.start };
            self.splice(Span::new(start, end), "");
            return;
        }

        let above = line_start(text, start - 1);
        let below = next_line_start(text, end);
        let lines = match (text[above..start].trim(), text[end..below].trim()) {
            ("", "" | "}") => Span::new(above, end),
            (line, "") if line.ends_with('{') && !is_comment(line) => Span::new(start, below),
            _ => Span::new(start, end),
        };
        self.splice(lines, "");
    }

    /// Widens the span of an item to the comma after it, or else to one before it on its line.
    pub fn with_comma(&self, span: Span) -> Span {
        let next = crate::syntax::traversal::next_token(&self.text, span.end);
        if self.slice(next) == "," {
            return Span::new(span.start, next.end);
        }

        let line = line_start(&self.text, span.start);
        match self.text[line..span.start].trim_end().strip_suffix(',') {
            Some(before) if !before.trim().is_empty() => Span::new(line + before.len(), span.end),
            _ => span,
        }
    }
}

/// Lists the comments in a piece of HCL.
pub(super) fn comments_in(source: &str) -> Vec<&str> {
    let all = tokens(source, Form::Expression);
    let comments = all.filter(|token| token.kind == TokenKind::Comment);
    comments.map(|token| token.text).collect()
}

fn is_comment(line: &str) -> bool {
    comments_in(line)
        .last()
        .is_some_and(|comment| line.ends_with(comment))
}

/// Finds the indentation of the first line of code that has any.
fn first_indent(text: &str) -> Option<&str> {
    let words = tokens(text, Form::Body).filter(|token| token.kind == TokenKind::Word);
    let mut indents = words.map(|word| indent_at(text, word.span.start));
    indents.find(|indent| !indent.is_empty())
}
