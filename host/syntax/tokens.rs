//! Splits HCL into tokens where the engines' scanner does. It accepts any text, and judges none.

use super::legacy::skip_trivia;
use super::{Span, is_identifier};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Word,
    Number,
    /// An operator, a separator, or a character that has no use.
    Symbol,
    Newline,
    /// Without the line break that ends it.
    Comment,
    /// A bracket of any shape.
    Open,
    Close,
    OpenQuote,
    CloseQuote,
    /// `<<MARKER`, with its line break.
    OpenHeredoc,
    /// The line of the closing marker, without its line break.
    CloseHeredoc,
    /// Text in a template, up to a sequence or through a line break.
    Literal,
    /// `${` or `%{`, with any `~`.
    OpenSequence,
    CloseSequence,
}

/// What lies directly around a token, which decides what a line break means there.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Within {
    /// It ends an argument or a block.
    Body,
    /// It ends an item.
    Object,
    /// It means nothing, as in parentheses, a tuple, any `for` expression and a template's sequence.
    Brackets,
    /// It is text, or in quotes an error.
    Template,
}

#[derive(Clone, Copy, Debug)]
pub struct Token<'t> {
    pub kind: Kind,
    pub text: &'t str,
    pub span: Span,
    pub within: Within,
    /// Whether it lies in a string or a heredoc, at any depth.
    pub in_template: bool,
}

/// What a whole text is.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Body,
    Expression,
    /// A template with no quotes around it, as in a JSON string.
    Template,
}

#[derive(Clone, Copy)]
enum Frame<'t> {
    Body { in_value: bool },
    Object,
    Brackets,
    Sequence,
    Quoted,
    Heredoc { marker: &'t str },
    Bare,
}

pub struct Tokens<'t> {
    text: &'t str,
    at: usize,
    innermost: Frame<'t>,
    outer: Vec<Frame<'t>>,
    open_templates: usize,
}

pub fn tokens(text: &str, form: Form) -> Tokens<'_> {
    let (innermost, at) = match form {
        Form::Body => (
            Frame::Body { in_value: false },
            text.len() - text.strip_prefix('\u{feff}').unwrap_or(text).len(),
        ),
        Form::Expression => (Frame::Brackets, 0),
        Form::Template => (Frame::Bare, 0),
    };
    Tokens {
        text,
        at,
        innermost,
        outer: Vec::new(),
        open_templates: usize::from(form == Form::Template),
    }
}

/// The comments of a file, in order. The same marks in a string or a heredoc are text.
pub fn comments(text: &str) -> impl Iterator<Item = Span> {
    tokens(text, Form::Body)
        .filter(|token| token.kind == Kind::Comment)
        .map(|token| token.span)
}

impl<'t> Iterator for Tokens<'t> {
    type Item = Token<'t>;

    fn next(&mut self) -> Option<Token<'t>> {
        let within = match self.innermost {
            Frame::Body { .. } => Within::Body,
            Frame::Object => Within::Object,
            Frame::Brackets | Frame::Sequence => Within::Brackets,
            Frame::Quoted | Frame::Heredoc { .. } | Frame::Bare => Within::Template,
        };
        if within != Within::Template {
            self.at += self.text[self.at..]
                .bytes()
                .take_while(|byte| matches!(byte, b' ' | b'\t'))
                .count();
        }
        let rest = Some(&self.text[self.at..]).filter(|rest| !rest.is_empty())?;
        let in_template = self.open_templates > 0;
        let (kind, length) = if within == Within::Template {
            self.in_template(rest)
        } else {
            self.in_code(rest)
        };
        let span = Span::new(self.at, self.at + length);
        self.at = span.end;
        Some(Token {
            kind,
            text: &rest[..length],
            span,
            within,
            in_template,
        })
    }
}

impl<'t> Tokens<'t> {
    fn in_code(&mut self, rest: &'t str) -> (Kind, usize) {
        let in_sequence = matches!(self.innermost, Frame::Sequence);
        match rest.as_bytes() {
            [b'\n', ..] | [b'\r', b'\n', ..] => {
                self.set_in_value(false);
                (Kind::Newline, if rest.starts_with('\r') { 2 } else { 1 })
            }
            [b'#', ..] | [b'/', b'/', ..] => (Kind::Comment, first_line(rest).len()),
            [b'/', b'*', ..] => (
                Kind::Comment,
                rest[2..].find("*/").map_or(rest.len(), |end| end + 4),
            ),
            [b'"', ..] => self.open(Frame::Quoted, Kind::OpenQuote, 1),
            [b'<', b'<', ..] if let Some((marker, length)) = heredoc_opening(rest) => {
                self.open(Frame::Heredoc { marker }, Kind::OpenHeredoc, length)
            }
            [b'(' | b'[', ..] => self.open(Frame::Brackets, Kind::Open, 1),
            [b'{', ..] => self.open(self.after_brace(), Kind::Open, 1),
            [b'}', ..] if in_sequence => self.close(Kind::CloseSequence, 1),
            [b'~', b'}', ..] if in_sequence => self.close(Kind::CloseSequence, 2),
            [b')' | b']', ..] if in_sequence => (Kind::Symbol, 1),
            [b')' | b']' | b'}', ..] => self.close(Kind::Close, 1),
            [b'0'..=b'9', ..] => (Kind::Number, number_length(rest.as_bytes())),
            [b'.', b'.', b'.', ..] => (Kind::Symbol, 3),
            [b'=' | b'!' | b'<' | b'>', b'=', ..] | [b'=', b'>', ..] => (Kind::Symbol, 2),
            [b'&', b'&', ..] | [b'|', b'|', ..] | [b':', b':', ..] => (Kind::Symbol, 2),
            [b'=', ..] => {
                self.set_in_value(true);
                (Kind::Symbol, 1)
            }
            _ => match first_word(rest).len() {
                0 => (Kind::Symbol, 1),
                length => (Kind::Word, length),
            },
        }
    }

    fn in_template(&mut self, rest: &'t str) -> (Kind, usize) {
        match (self.innermost, rest.as_bytes()) {
            (_, [b'$' | b'%', b'{', b'~', ..]) => self.open(Frame::Sequence, Kind::OpenSequence, 3),
            (_, [b'$' | b'%', b'{', ..]) => self.open(Frame::Sequence, Kind::OpenSequence, 2),
            (Frame::Quoted, [b'"', ..]) => self.close(Kind::CloseQuote, 1),
            // The string lacks its end, and the next line is code again.
            (Frame::Quoted, [b'\n' | b'\r', ..]) => self.close(Kind::Newline, 1),
            (Frame::Heredoc { marker }, _) if self.is_at_marker(marker) => {
                self.close(Kind::CloseHeredoc, first_line(rest).len())
            }
            (frame, bytes) => (
                Kind::Literal,
                literal_length(bytes, matches!(frame, Frame::Quoted)),
            ),
        }
    }

    /// Any white space may stand around the marker, but no lone CR.
    fn is_at_marker(&self, marker: &str) -> bool {
        let line = || first_line(&self.text[self.at..]);
        self.text[..self.at].ends_with('\n') && line().trim() == marker && !line().contains('\r')
    }

    /// A brace opens a block, an object, or a `for` expression.
    fn after_brace(&self) -> Frame<'t> {
        match self.innermost {
            Frame::Body { in_value: false } => self.innermost,
            _ if first_word(&self.text[skip_trivia(self.text, self.at + 1)..]) == "for" => {
                Frame::Brackets
            }
            _ => Frame::Object,
        }
    }

    fn set_in_value(&mut self, now: bool) {
        if let Frame::Body { in_value } = &mut self.innermost {
            *in_value = now;
        }
    }

    fn open(&mut self, frame: Frame<'t>, kind: Kind, length: usize) -> (Kind, usize) {
        self.open_templates += usize::from(matches!(frame, Frame::Quoted | Frame::Heredoc { .. }));
        self.outer
            .push(std::mem::replace(&mut self.innermost, frame));
        (kind, length)
    }

    fn close(&mut self, kind: Kind, length: usize) -> (Kind, usize) {
        self.open_templates -= usize::from(matches!(
            self.innermost,
            Frame::Quoted | Frame::Heredoc { .. }
        ));
        self.innermost = self.outer.pop().unwrap_or(self.innermost);
        (kind, length)
    }
}

fn first_line(text: &str) -> &str {
    text.lines().next().unwrap_or_default()
}

/// Any character beyond ASCII counts as a letter. The parser knows which really are.
fn first_word(text: &str) -> &str {
    let is_part =
        |byte: &u8| !byte.is_ascii() || byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-');
    if text.starts_with('-') {
        ""
    } else {
        &text[..text.bytes().take_while(is_part).count()]
    }
}

/// The marker, and the length of `<<MARKER` with its line break.
fn heredoc_opening(text: &str) -> Option<(&str, usize)> {
    let named = text
        .strip_prefix("<<-")
        .or_else(|| text.strip_prefix("<<"))?;
    let marker = Some(first_word(named)).filter(|marker| is_identifier(marker))?;
    let after = &named[marker.len()..];
    let content = after
        .strip_prefix('\n')
        .or_else(|| after.strip_prefix("\r\n"))?;
    Some((marker, text.len() - content.len()))
}

/// Digits, dots and exponents in any order, up to the last digit.
fn number_length(bytes: &[u8]) -> usize {
    let (mut at, mut length) = (0, 0);
    loop {
        at += match bytes[at..] {
            [b'0'..=b'9', ..] => {
                length = at + 1;
                1
            }
            [b'.', ..] | [b'e' | b'E', b'0'..=b'9', ..] => 1,
            [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] => 2,
            _ => return length,
        };
    }
}

fn literal_length(bytes: &[u8], quoted: bool) -> usize {
    let mut at = 0;
    loop {
        at += match bytes[at..] {
            [b'$', b'$', b'{', ..] | [b'%', b'%', b'{', ..] => 3,
            [] | [b'$' | b'%', b'{', ..] => return at,
            [b'"' | b'\n' | b'\r', ..] if quoted => return at,
            [b'\\', b'"' | b'\\', ..] if quoted => 2,
            [b'\n', ..] => return at + 1,
            _ => 1,
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_heredoc_ends_only_at_its_own_marker_alone_on_a_line() {
        let text = "a = <<E\nE\" # no\n${x}E\n${f(\nE\n, <<E\n# no\nE\n) /* one */}\n# no\n \tE \n# two\nb = \"# no\"\n";
        assert_eq!(
            comments(text)
                .map(|span| &text[span.range()])
                .collect::<Vec<_>>(),
            ["/* one */", "# two"]
        );
    }
}
