//! Adds text to a body, at the place and with the layout that a person would choose.

use super::buffer::Buffer;
use super::lines::{indent_at, laid_out, line_end, line_start, next_line_start};
use crate::syntax::Span;
use crate::syntax::members::{Member, MemberBody};
use crate::syntax::tokens::{Form, TokenKind, tokens};

impl Buffer {
    /// Adds an argument after the leading ones of a block, or at the end of an object.
    pub fn add_argument(&mut self, body: &MemberBody, argument: &str) {
        if body.is_object {
            self.add_to_object(body, argument);
            return;
        }
        let leading = body.members.iter().take_while(|member| is_leading(member));
        self.add_to_block(body, leading.last(), argument);
    }

    /// Adds an argument below the one that has this value.
    pub fn add_beside(&mut self, value: Span, argument: &str) {
        let line = format!("{}{argument}\n", indent_at(self.text(), value.end));
        self.insert_below(value.end, &line);
    }

    /// Adds an argument to a block after one of its members, or else as its first.
    fn add_to_block(&mut self, body: &MemberBody, after: Option<&Member>, argument: &str) {
        let gap = gap_for(body);
        if !self.has_own_lines(body.span) {
            let existing = self.slice(body.span).trim().to_owned();
            let lines = match after {
                _ if existing.is_empty() => argument.to_owned(),
                Some(_) => format!("{existing}\n{argument}"),
                None => format!("{argument}\n{gap}{existing}"),
            };
            self.spread_over_lines(body.span, &lines);
            return;
        }

        let line = self.line_in(body.span, argument);
        match after {
            Some(member) => self.insert_below(member.span.end, &line),
            None => self.insert_below(body.span.start, &format!("{line}{gap}")),
        }
    }

    /// Adds a block at the end of a block, or of the whole text.
    pub fn add_block(&mut self, body: &MemberBody, block: &str) {
        if body.span.start == 0 {
            self.add_at_end(&laid_out(block, "", self.indent()));
            return;
        }
        if !self.has_own_lines(body.span) {
            let lines = match self.slice(body.span).trim() {
                "" => block.to_owned(),
                existing => format!("{existing}\n{}{block}", gap_for(body)),
            };
            self.spread_over_lines(body.span, &lines);
            return;
        }

        let lines = format!("{}{}", gap_for(body), self.line_in(body.span, block));
        self.splice(
            Span::empty_at(line_start(self.text(), body.span.end)),
            &lines,
        );
    }

    /// Adds a comment as the first line of a block.
    pub fn add_first_comment(&mut self, body: &MemberBody, comment: &str) {
        if !self.has_own_lines(body.span) {
            let lines = format!("{comment}\n{}", self.slice(body.span).trim());
            self.spread_over_lines(body.span, lines.trim_end());
            return;
        }

        let end = self.end_of_code_line(body.span.start);
        let line = format!("\n{}", self.line_in(body.span, comment).trim_end());
        self.splice(Span::empty_at(end), &line);
    }

    fn add_to_object(&mut self, body: &MemberBody, entry: &str) {
        let Some(last) = body.members.last() else {
            if self.has_own_lines(body.span) {
                self.insert_below(body.span.start, &self.line_in(body.span, entry));
            } else if self.is_one_of_a_row(body.span) && !entry.contains('\n') {
                self.splice(body.span, &format!(" {entry} "));
            } else {
                let lines = format!("{}\n{entry}", self.slice(body.span).trim());
                self.spread_over_lines(body.span, lines.trim_start());
            }
            return;
        };

        if !self.has_own_lines(body.span) {
            let entry = self.laid_out(last.span.end, entry);
            self.splice(Span::empty_at(last.span.end), &format!(", {entry}"));
            return;
        }

        let end = self.with_comma(last.span).end;
        let comma = if end > last.span.end { "," } else { "" };
        self.insert_below(end, &self.line_in(body.span, &format!("{entry}{comma}")));
    }

    /// Adds a paragraph after all text. It ends with a line break if the text did.
    fn add_at_end(&mut self, paragraph: &str) {
        let new = match self.text() {
            "" => format!("{paragraph}\n"),
            text if text.ends_with('\n') => format!("\n{paragraph}\n"),
            _ => format!("\n\n{paragraph}"),
        };
        self.splice(Span::empty_at(self.text().len()), &new);
    }

    /// Tells whether the closing brace of a body starts a line of its own.
    fn has_own_lines(&self, inside: Span) -> bool {
        if inside.start == 0 {
            return true;
        }
        let last_line = line_start(self.text(), inside.end);
        last_line > inside.start && self.text()[last_line..inside.end].trim().is_empty()
    }

    /// Tells whether a blank object shares its line with another, as in `[{}, { a = 1 }]`.
    fn is_one_of_a_row(&self, inside: Span) -> bool {
        let text = self.text();
        let before = &text[line_start(text, inside.start)..inside.start];
        let after = &text[inside.end..line_end(text, inside.end)];
        self.slice(inside).trim().is_empty() && (before.contains('}') || after.contains('{'))
    }

    /// Gives a body that was on one line these lines in place of its text.
    fn spread_over_lines(&mut self, inside: Span, lines: &str) {
        let outer = indent_at(self.text(), inside.start);
        let new = format!("\n{}{outer}", self.line_in(inside, lines));
        self.splice(inside, &new);
    }

    /// Indents new text as whole lines of a body.
    fn line_in(&self, inside: Span, text: &str) -> String {
        let mut indent = indent_at(self.text(), inside.start).to_owned();
        if inside.start > 0 {
            indent += self.indent();
        }
        format!("{indent}{}\n", laid_out(text, &indent, self.indent()))
    }

    /// Inserts whole lines below the one at an offset. Offset 0 stands for the top of the text.
    fn insert_below(&mut self, offset: usize, lines: &str) {
        if offset == 0 {
            self.splice(Span::empty_at(0), lines);
            return;
        }

        let end = self.end_of_code_line(offset);
        if end == self.text().len() {
            self.splice(Span::empty_at(end), &format!("\n{}", lines.trim_end()));
        } else {
            self.splice(Span::empty_at(next_line_start(self.text(), end)), lines);
        }
    }

    /// Finds the first line break from an offset that lies in no `/* */` comment.
    fn end_of_code_line(&self, offset: usize) -> usize {
        let mut rest = tokens(&self.text()[offset..], Form::Expression);
        match rest.find(|token| token.kind == TokenKind::Newline && !token.in_template) {
            Some(newline) => offset + newline.span.start,
            None => line_end(self.text(), self.text().len()),
        }
    }
}

/// By convention, `depends_on` stands at the end of a block.
fn is_leading(member: &Member) -> bool {
    !member.is_block() && member.name != "depends_on"
}

/// Returns the blank line that sets new text apart from the members of a body.
fn gap_for(body: &MemberBody) -> &'static str {
    if body.members.is_empty() { "" } else { "\n" }
}
