//! Inserts arguments, blocks and comments into a block or an object.
//!
//! The editor's operations decide what to add. The methods here choose the position, indentation
//! and blank lines, following the usual Terraform style. A parameter named `body_span` is the span
//! between a body's braces; it starts at offset 0 only for the top level of the file.

use super::buffer::Buffer;
use super::lines::{indent_at, line_end, line_start, next_line_start, reindent};
use crate::syntax::Span;
use crate::syntax::members::{Member, MemberBody};
use crate::syntax::tokens::{Form, TokenKind, tokens};

impl Buffer {
    /// Adds an argument to a block, after the arguments at its top, or to the end of an object.
    pub fn add_argument(&mut self, body: &MemberBody, argument: &str) {
        if body.is_object {
            self.add_to_object(body, argument);
            return;
        }
        let leading_arguments = body
            .members
            .iter()
            .take_while(|member| is_leading_argument(member));
        self.add_to_block(body, leading_arguments.last(), argument);
    }

    /// Adds an argument on a new line below the argument whose value is at `value`.
    pub fn add_argument_below(&mut self, value: Span, argument: &str) {
        let line = format!("{}{argument}\n", indent_at(self.text(), value.end));
        self.insert_below(value.end, &line);
    }

    /// Adds an argument to a block below the member `after`, or at the top if `after` is `None`.
    ///
    /// A single-line block is expanded first, since HCL allows only one argument in it:
    ///
    /// ```text
    /// a { c = 0 }    ->    a {
    ///                        c = 0
    ///                        b = 1
    ///                      }
    /// ```
    fn add_to_block(&mut self, body: &MemberBody, after: Option<&Member>, argument: &str) {
        let gap = separator_for(body);
        if !self.is_multiline(body.span) {
            let existing_text = self.slice(body.span).trim().to_owned();
            let lines = match after {
                _ if existing_text.is_empty() => argument.to_owned(),
                Some(_) => format!("{existing_text}\n{argument}"),
                None => format!("{argument}\n{gap}{existing_text}"),
            };
            self.expand_to_multiline(body.span, &lines);
            return;
        }

        let line = self.indent_for_body(body.span, argument);
        match after {
            Some(member) => self.insert_below(member.span.end, &line),
            None => self.insert_below(body.span.start, &format!("{line}{gap}")),
        }
    }

    /// Adds a block at the end of a block, or of the whole text.
    pub fn add_block(&mut self, body: &MemberBody, block: &str) {
        // Only the top level of the file starts at offset 0. It has no closing brace.
        if body.span.start == 0 {
            self.add_at_end(&reindent(block, "", self.indent()));
            return;
        }
        if !self.is_multiline(body.span) {
            let lines = match self.slice(body.span).trim() {
                "" => block.to_owned(),
                existing_text => format!("{existing_text}\n{}{block}", separator_for(body)),
            };
            self.expand_to_multiline(body.span, &lines);
            return;
        }

        let lines = format!(
            "{}{}",
            separator_for(body),
            self.indent_for_body(body.span, block)
        );
        self.splice(
            Span::empty_at(line_start(self.text(), body.span.end)),
            &lines,
        );
    }

    /// Adds a comment as the first line of a block.
    pub fn add_first_comment(&mut self, body: &MemberBody, comment: &str) {
        if !self.is_multiline(body.span) {
            let lines = format!("{comment}\n{}", self.slice(body.span).trim());
            self.expand_to_multiline(body.span, lines.trim_end());
            return;
        }

        let end = self.end_of_code_line(body.span.start);
        let line = format!("\n{}", self.indent_for_body(body.span, comment).trim_end());
        self.splice(Span::empty_at(end), &line);
    }

    /// Adds an entry at the end of an object, following the object's layout.
    ///
    /// `{ c = 0 }` becomes `{ c = 0, b = 1 }`. In a multi-line object, the entry gets its own line,
    /// with a trailing comma if the previous entry has one.
    fn add_to_object(&mut self, body: &MemberBody, entry: &str) {
        // The object has no entry to follow, although it may hold comments or computed keys.
        let Some(last) = body.members.last() else {
            if self.is_multiline(body.span) {
                self.insert_below(body.span.start, &self.indent_for_body(body.span, entry));
            } else if self.shares_line_with_object(body.span) && !entry.contains('\n') {
                self.splice(body.span, &format!(" {entry} "));
            } else {
                let lines = format!("{}\n{entry}", self.slice(body.span).trim());
                self.expand_to_multiline(body.span, lines.trim_start());
            }
            return;
        };

        if !self.is_multiline(body.span) {
            let entry = self.reindent(last.span.end, entry);
            self.splice(Span::empty_at(last.span.end), &format!(", {entry}"));
            return;
        }

        let end = self.span_with_comma(last.span).end;
        // The span grew only if a comma follows the last entry.
        let comma = if end > last.span.end { "," } else { "" };
        self.insert_below(
            end,
            &self.indent_for_body(body.span, &format!("{entry}{comma}")),
        );
    }

    /// Appends `paragraph` to the file after a blank line, preserving whether the file ends with a
    /// line break.
    fn add_at_end(&mut self, paragraph: &str) {
        let new = match self.text() {
            "" => format!("{paragraph}\n"),
            text if text.ends_with('\n') => format!("\n{paragraph}\n"),
            _ => format!("\n\n{paragraph}"),
        };
        self.splice(Span::empty_at(self.text().len()), &new);
    }

    /// Returns whether a body's closing brace starts its own line. The top level always counts as
    /// multi-line.
    fn is_multiline(&self, body_span: Span) -> bool {
        if body_span.start == 0 {
            return true;
        }
        let last_line = line_start(self.text(), body_span.end);
        last_line > body_span.start && self.text()[last_line..body_span.end].trim().is_empty()
    }

    /// Returns whether an empty object shares its line with another object, as in
    /// `[{}, { a = 1 }]`.
    fn shares_line_with_object(&self, body_span: Span) -> bool {
        let text = self.text();
        let before = &text[line_start(text, body_span.start)..body_span.start];
        let after = &text[body_span.end..line_end(text, body_span.end)];
        self.slice(body_span).trim().is_empty() && (before.contains('}') || after.contains('{'))
    }

    /// Replaces the contents of a single-line body with `lines`, indented between the braces.
    fn expand_to_multiline(&mut self, body_span: Span, lines: &str) {
        let outer_indent = indent_at(self.text(), body_span.start);
        let new = format!("\n{}{outer_indent}", self.indent_for_body(body_span, lines));
        self.splice(body_span, &new);
    }

    /// Indents `text` to the level of a body's members, and appends a line break.
    fn indent_for_body(&self, body_span: Span, text: &str) -> String {
        let mut indent = indent_at(self.text(), body_span.start).to_owned();
        // The members of a block are one level deeper. Those of the file are not indented.
        if body_span.start > 0 {
            indent += self.indent();
        }
        format!("{indent}{}\n", reindent(text, &indent, self.indent()))
    }

    /// Inserts `lines` below the line that contains `offset`, or at the top of the file if `offset`
    /// is 0.
    fn insert_below(&mut self, offset: usize, lines: &str) {
        if offset == 0 {
            self.splice(Span::empty_at(0), lines);
            return;
        }

        let end = self.end_of_code_line(offset);
        // The file's last line has no line break, so the new lines bring one before them instead.
        if end == self.text().len() {
            self.splice(Span::empty_at(end), &format!("\n{}", lines.trim_end()));
        } else {
            self.splice(Span::empty_at(next_line_start(self.text(), end)), lines);
        }
    }

    /// Returns the offset of the next line break that is outside block comments and strings.
    fn end_of_code_line(&self, offset: usize) -> usize {
        let next_newline = tokens(&self.text()[offset..], Form::Expression)
            .find(|token| token.kind == TokenKind::Newline && !token.in_template);
        match next_newline {
            Some(newline) => offset + newline.span.start,
            None => line_end(self.text(), self.text().len()),
        }
    }
}

/// Returns whether `member` is an argument that belongs at the top of a block.
///
/// `depends_on` is excluded because it is conventionally placed last.
fn is_leading_argument(member: &Member) -> bool {
    !member.is_block() && member.name != "depends_on"
}

/// Returns a blank line to separate new text from a body's members, or `""` if it has none.
fn separator_for(body: &MemberBody) -> &'static str {
    if body.members.is_empty() { "" } else { "\n" }
}
