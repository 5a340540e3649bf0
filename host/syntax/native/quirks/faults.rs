//! Finds what the engines refuse, and hcl-edit or a mask would let pass.

use crate::syntax::tokens::{Kind, Token, Within};
use crate::syntax::{Span, SyntaxError};

const BROKEN_LINE: &str =
    "expected more of the expression; a line break ends it, except in parentheses";

#[derive(Default)]
pub struct Faults<'t> {
    pub first: Option<SyntaxError>,
    /// The last two tokens, the latest first, without comments and repeated line breaks.
    recent: [Option<Token<'t>>; 2],
    /// Whether only names have followed a `.*` so far.
    in_attribute_splat: bool,
    /// The last token that means anything.
    previous: Option<Token<'t>>,
    /// Whether that is a `for` at the start of an object, where it is always the keyword.
    follows_for: bool,
}

impl<'t> Faults<'t> {
    pub fn add(&mut self, fault: Option<SyntaxError>) {
        self.first = self
            .first
            .take()
            .into_iter()
            .chain(fault)
            .min_by_key(|fault| fault.span.start);
    }

    pub fn look_at(&mut self, token: Token<'t>) {
        if let Some(message) = self.judge(token) {
            let first_character = token.text.ceil_char_boundary(1);
            self.add(Some(SyntaxError::new(
                message,
                Span::new(token.span.start, token.span.start + first_character),
            )));
        }
        let repeats_line_break = token.kind == Kind::Newline && self.was(0, Kind::Newline);
        if token.kind == Kind::Comment || repeats_line_break {
            return;
        }
        self.recent = [Some(token), self.recent[0]];
        if (token.kind, token.within) == (Kind::Newline, Within::Brackets) {
            return;
        }
        self.follows_for = (token.kind, token.text) == (Kind::Word, "for") && self.follows("{");
        self.in_attribute_splat = match (token.kind, token.text) {
            (Kind::Symbol, "*") => self.follows("."),
            (Kind::Symbol, ".") => self.in_attribute_splat,
            _ => self.in_attribute_splat && self.follows("."),
        };
        self.previous = Some(token);
    }

    fn judge(&self, token: Token) -> Option<&'static str> {
        match (token.kind, token.within) {
            (Kind::Comment, _)
                if token
                    .text
                    .strip_prefix("/*")
                    .is_some_and(|rest| !rest.ends_with("*/")) =>
            {
                Some("this comment has no `*/`")
            }
            (Kind::Comment, _) => None,
            (Kind::Symbol, _) if token.text == "\r" => Some("a CR stands here without its LF"),
            (Kind::Newline, Within::Template) => {
                Some("a quoted string must end on its line; for more, use a heredoc")
            }
            (Kind::Newline, Within::Body | Within::Object) if self.awaits_operand() => {
                Some(BROKEN_LINE)
            }
            (Kind::Newline, Within::Brackets)
                if self.was_symbol(0, "*") && self.was_index_outside_brackets(1) =>
            {
                Some(BROKEN_LINE)
            }
            (Kind::Symbol, Within::Brackets)
                if token.text == "*"
                    && self.was(0, Kind::Newline)
                    && self.was_index_outside_brackets(1) =>
            {
                Some(BROKEN_LINE)
            }
            (Kind::Symbol | Kind::Open, Within::Body) if self.was(0, Kind::Newline) => Some(
                "expected an argument or a block; to go on with an expression, put it in parentheses",
            ),
            (Kind::Symbol, _)
                if token.text == "*" && self.in_attribute_splat && self.follows(".") =>
            {
                Some("`.*` cannot follow another `.*`; write `[*]`")
            }
            (Kind::Word | Kind::Newline, _) => None,
            _ if self.follows_for => {
                Some("expected a name after `for`; to use it as a key, quote it")
            }
            _ => None,
        }
    }

    fn was(&self, back: usize, kind: Kind) -> bool {
        self.recent[back].is_some_and(|token| token.kind == kind)
    }

    fn was_symbol(&self, back: usize, text: &str) -> bool {
        self.recent[back].is_some_and(|token| token.kind == Kind::Symbol && token.text == text)
    }

    fn awaits_operand(&self) -> bool {
        let ends_splat = self.was_symbol(0, "*") && self.in_attribute_splat;
        self.was(0, Kind::Symbol) && !self.was_symbol(0, ",") && !ends_splat
    }

    /// `[*]` is one mark, which a line break may split only where it means nothing anyway.
    fn was_index_outside_brackets(&self, back: usize) -> bool {
        self.recent[back].is_some_and(|token| {
            token.text == "[" && matches!(token.within, Within::Body | Within::Object)
        })
    }

    fn follows(&self, mark: &str) -> bool {
        self.previous
            .is_some_and(|token| token.kind != Kind::Literal && token.text == mark)
    }
}
