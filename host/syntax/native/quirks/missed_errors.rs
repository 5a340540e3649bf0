//! Detects syntax errors that Terraform and OpenTofu report, but hcl-edit does not.
//!
//! hcl-edit is more lenient in places, and *masking* (overwriting text that it would misread) can
//! hide further errors. [`ErrorFinder`] checks the tokens of the original text for both. For
//! example, this is invalid without parentheses:
//!
//! ```hcl
//! a = 1 +
//!   2
//! ```

use crate::syntax::tokens::{Enclosure, Token, TokenKind};
use crate::syntax::{Span, SyntaxError};

const UNCLOSED_COMMENT: &str = "this comment has no `*/`";
const LONE_CR: &str = "a CR stands here without its LF";
const UNCLOSED_STRING: &str = "a quoted string must end on its line; for more, use a heredoc";
const BROKEN_LINE: &str =
    "expected more of the expression; a line break ends it, except in parentheses";
const CONTINUED_LINE: &str =
    "expected an argument or a block; to go on with an expression, put it in parentheses";
const NESTED_SPLAT: &str = "`.*` cannot follow another `.*`; write `[*]`";
const FOR_AS_KEY: &str = "expected a name after `for`; to use it as a key, quote it";

/// Visits each token of a text in order, and keeps the error that comes first in the text.
#[derive(Default)]
pub(super) struct ErrorFinder<'t> {
    first_error: Option<SyntaxError>,
    /// The last token. Comments do not count, and a run of line breaks counts as one.
    last: Option<Token<'t>>,
    /// The token before `last`.
    second_last: Option<Token<'t>>,
    /// The last token, also ignoring line breaks inside brackets, where they are insignificant.
    last_significant: Option<Token<'t>>,
    /// Whether only names have followed a `.*` so far.
    in_attribute_splat: bool,
    /// Whether `last_significant` is a `for` that starts an object, where it is always the keyword.
    follows_for_keyword: bool,
}

impl<'t> ErrorFinder<'t> {
    /// Checks the next token against those before it.
    pub fn visit(&mut self, token: Token<'t>) {
        if let Some(message) = self.find_error(token) {
            let start = token.span.start;
            let first_character = Span::new(start, start + token.text.ceil_char_boundary(1));
            self.record(Err(SyntaxError::new(message, first_character)));
        }
        self.remember(token);
    }

    /// Stores the error in `result`, if any, unless an error at the same or an earlier offset is
    /// known.
    pub fn record(&mut self, result: Result<(), SyntaxError>) {
        let Err(error) = result else {
            return;
        };
        if let Some(first) = &self.first_error
            && first.span.start <= error.span.start
        {
            return;
        }
        self.first_error = Some(error);
    }

    pub fn into_first(self) -> Option<SyntaxError> {
        self.first_error
    }

    /// Returns an error message if `token` is invalid after the preceding tokens.
    fn find_error(&self, token: Token) -> Option<&'static str> {
        match (token.kind, token.within) {
            (TokenKind::Comment, _) if is_unclosed_comment(token.text) => Some(UNCLOSED_COMMENT),
            // The tokenizer reads CRLF as a line break, so a CR that is a symbol has no LF.
            (TokenKind::Symbol, _) if token.text == "\r" => Some(LONE_CR),
            // Only a quoted string yields this. In a heredoc, line breaks are literal text.
            (TokenKind::Newline, Enclosure::Template) => Some(UNCLOSED_STRING),
            (TokenKind::Newline, Enclosure::Body | Enclosure::Object) if self.awaits_operand() => {
                Some(BROKEN_LINE)
            }
            (_, Enclosure::Brackets) if self.splits_full_splat(token) => Some(BROKEN_LINE),
            // A line of a body cannot start with an operator or a bracket, as in `+ 2` or `[0]`.
            (TokenKind::Symbol | TokenKind::Open, Enclosure::Body) if self.follows_line_break() => {
                Some(CONTINUED_LINE)
            }
            (TokenKind::Symbol, _) if self.starts_nested_splat(token) => Some(NESTED_SPLAT),
            // A name may follow `{ for`. Anything else, as in `{ for = 1 }`, is an error.
            (TokenKind::Comment | TokenKind::Word | TokenKind::Newline, _) => None,
            _ if self.follows_for_keyword => Some(FOR_AS_KEY),
            _ => None,
        }
    }

    /// Updates the state that is used to check the tokens after `token`.
    fn remember(&mut self, token: Token<'t>) {
        let is_line_break = token.kind == TokenKind::Newline;
        if token.kind == TokenKind::Comment || (is_line_break && self.follows_line_break()) {
            return;
        }
        self.second_last = self.last;
        self.last = Some(token);

        if is_line_break && token.within == Enclosure::Brackets {
            return;
        }
        self.follows_for_keyword =
            token.kind == TokenKind::Word && token.text == "for" && self.follows("{");
        // The splat starts at the star of `.*`, and lasts while dots and names alternate.
        self.in_attribute_splat = match (token.kind, token.text) {
            (TokenKind::Symbol, "*") => self.follows("."),
            (TokenKind::Symbol, ".") => self.in_attribute_splat,
            _ => self.in_attribute_splat && self.follows("."),
        };
        self.last_significant = Some(token);
    }

    /// Returns whether the last token is an operator that still needs its right operand.
    fn awaits_operand(&self) -> bool {
        match self.last_symbol() {
            None | Some(",") => false,
            // The star of `a.*` ends an expression, whereas that of `a *` is a multiplication.
            Some("*") => !self.in_attribute_splat,
            Some(_) => true,
        }
    }

    /// Returns whether `token` shows that a line break splits `[*]`.
    ///
    /// That is only valid if the `[*]` is itself inside brackets, where line breaks are ignored.
    fn splits_full_splat(&self, token: Token) -> bool {
        let has_star_and_line_break = match token.kind {
            TokenKind::Newline => self.last_symbol() == Some("*"),
            TokenKind::Symbol => token.text == "*" && self.follows_line_break(),
            _ => false,
        };
        if !has_star_and_line_break {
            return false;
        }

        // The star and the line break are `last` and `token`, in either order, so `[` comes before.
        let Some(bracket) = self.second_last else {
            return false;
        };
        bracket.text == "[" && matches!(bracket.within, Enclosure::Body | Enclosure::Object)
    }

    /// Returns whether `token` is the second star of `a.*.b.*`.
    fn starts_nested_splat(&self, token: Token) -> bool {
        token.text == "*" && self.in_attribute_splat && self.follows(".")
    }

    /// Returns the text of the last token, if it is a symbol.
    fn last_symbol(&self) -> Option<&'t str> {
        let last = self.last?;
        (last.kind == TokenKind::Symbol).then_some(last.text)
    }

    fn follows_line_break(&self) -> bool {
        self.last
            .is_some_and(|last| last.kind == TokenKind::Newline)
    }

    /// Returns whether the last significant token is `punctuation`, and not such text in a string.
    fn follows(&self, punctuation: &str) -> bool {
        self.last_significant
            .is_some_and(|last| last.kind != TokenKind::Literal && last.text == punctuation)
    }
}

fn is_unclosed_comment(comment: &str) -> bool {
    match comment.strip_prefix("/*") {
        Some(rest) => !rest.ends_with("*/"),
        None => false,
    }
}
