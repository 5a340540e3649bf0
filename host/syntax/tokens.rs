//! A tokenizer for HCL that matches the token boundaries of Terraform and OpenTofu.
//!
//! It is used wherever the syntax tree has too little detail, such as for finding comments and
//! brackets. It accepts any input and leaves error reporting to the parser. A *template* is a
//! quoted string or a heredoc, and a *sequence* is a `${ }` or `%{ }` inside one.

use super::{BYTE_ORDER_MARK, Span, is_identifier};

/// The lexical category of a token.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TokenKind {
    Word,
    Number,
    /// An operator, a separator, or a character that is invalid in HCL.
    Symbol,
    Newline,
    /// A comment, without the line break that ends it.
    Comment,
    /// An opening bracket of any shape.
    Open,
    /// A closing bracket of any shape.
    Close,
    OpenQuote,
    CloseQuote,
    /// `<<MARKER`, with its line break.
    OpenHeredoc,
    /// The line of the closing marker, without its line break.
    CloseHeredoc,
    /// Text in a template, up to a sequence or through a line break.
    Literal,
    /// The start of a template sequence: `${` or `%{`, with any `~`.
    OpenSequence,
    /// The end of a template sequence: `}`, with any `~`.
    CloseSequence,
}

/// The construct that directly encloses a token, which determines the meaning of a line break.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Enclosure {
    /// A line break ends an argument or a block.
    Body,
    /// A line break ends an item.
    Object,
    /// Line breaks are ignored, as in parentheses, tuples, `for` expressions and sequences.
    Brackets,
    /// A line break is literal text in a heredoc, and an error in a quoted string.
    Template,
}

#[derive(Clone, Copy, Debug)]
pub struct Token<'t> {
    pub kind: TokenKind,
    pub text: &'t str,
    pub span: Span,
    pub within: Enclosure,
    /// Whether the token is inside a string or a heredoc, at any depth.
    pub in_template: bool,
}

/// The grammar rule that the input as a whole is tokenized as.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Body,
    Expression,
    /// A template with no quotes around it, as in a JSON string.
    Template,
}

/// Returns the tokens of a text. The spaces and tabs between them are skipped.
pub fn tokens(text: &str, form: Form) -> Tokens<'_> {
    let innermost = match form {
        Form::Body => Frame::Body { in_value: false },
        Form::Expression => Frame::Brackets,
        Form::Template => Frame::BareTemplate,
    };
    let offset = if form == Form::Body && text.starts_with(BYTE_ORDER_MARK) {
        BYTE_ORDER_MARK.len_utf8()
    } else {
        0
    };

    Tokens {
        text,
        offset,
        innermost,
        outer: Vec::new(),
        open_templates: usize::from(form == Form::Template),
    }
}

/// Returns the spans of a file's comments, in order. A `#` in a string or heredoc is not a comment.
pub fn comments(text: &str) -> impl Iterator<Item = Span> {
    tokens(text, Form::Body)
        .filter(|token| token.kind == TokenKind::Comment)
        .map(|token| token.span)
}

/// Returns the first offset from `offset` on that is neither white space nor part of a comment.
pub fn skip_trivia(text: &str, offset: usize) -> usize {
    let mut rest = text.get(offset..).unwrap_or_default();
    loop {
        rest = rest.trim_start();
        rest = match rest.as_bytes() {
            [b'#', ..] | [b'/', b'/', ..] => &rest[first_line(rest).len()..],
            // Search after the opening `/*`, so that `/*/` does not count as closed.
            [b'/', b'*', ..] if let Some((_, after)) = rest[2..].split_once("*/") => after,
            // Code, the end of the text, or a `/*` that is never closed.
            _ => return text.len() - rest.len(),
        };
    }
}

/// The scanner, which yields the tokens of a text.
pub struct Tokens<'t> {
    text: &'t str,
    /// Where the last token ended.
    offset: usize,
    innermost: Frame<'t>,
    /// The frames around the innermost one, from the outermost in.
    outer: Vec<Frame<'t>>,
    /// How many of the frames are templates.
    open_templates: usize,
}

/// An entry in the tokenizer's stack of open constructs.
#[derive(Clone, Copy)]
enum Frame<'t> {
    /// A file or a block. `in_value` is true from an `=` to the end of its line.
    Body {
        in_value: bool,
    },
    Object,
    Brackets,
    Sequence,
    Quoted,
    Heredoc {
        marker: &'t str,
    },
    BareTemplate,
}

/// The kind and the length of the token that starts the rest of the text.
struct Lexeme {
    kind: TokenKind,
    length: usize,
}

impl Lexeme {
    fn new(kind: TokenKind, length: usize) -> Self {
        Self { kind, length }
    }
}

impl<'t> Iterator for Tokens<'t> {
    type Item = Token<'t>;

    fn next(&mut self) -> Option<Token<'t>> {
        let within = match self.innermost {
            Frame::Body { .. } => Enclosure::Body,
            Frame::Object => Enclosure::Object,
            Frame::Brackets | Frame::Sequence => Enclosure::Brackets,
            Frame::Quoted | Frame::Heredoc { .. } | Frame::BareTemplate => Enclosure::Template,
        };
        if within != Enclosure::Template {
            self.skip_blanks();
        }

        let rest = &self.text[self.offset..];
        if rest.is_empty() {
            return None;
        }

        let in_template = self.open_templates > 0;
        let Lexeme { kind, length } = match within {
            Enclosure::Template => self.scan_template(rest),
            _ => self.scan_code(rest),
        };
        let span = Span::new(self.offset, self.offset + length);
        self.offset = span.end;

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
    fn skip_blanks(&mut self) {
        while let Some(b' ' | b'\t') = self.text.as_bytes().get(self.offset) {
            self.offset += 1;
        }
    }

    /// Scans one token outside the text of a template, and opens or closes its frame.
    fn scan_code(&mut self, rest: &'t str) -> Lexeme {
        let in_sequence = matches!(self.innermost, Frame::Sequence);
        match rest.as_bytes() {
            [b'\n', ..] | [b'\r', b'\n', ..] => {
                self.set_in_value(false);
                Lexeme::new(
                    TokenKind::Newline,
                    if rest.starts_with('\r') { 2 } else { 1 },
                )
            }
            [b'#', ..] | [b'/', b'/', ..] => {
                Lexeme::new(TokenKind::Comment, first_line(rest).len())
            }
            [b'/', b'*', ..] => Lexeme::new(TokenKind::Comment, block_comment_length(rest)),

            [b'"', ..] => self.open(Frame::Quoted, TokenKind::OpenQuote, 1),
            [b'<', b'<', ..] if let Some(opening) = scan_heredoc_opening(rest) => {
                let HeredocOpening { marker, length } = opening;
                self.open(Frame::Heredoc { marker }, TokenKind::OpenHeredoc, length)
            }
            [b'(' | b'[', ..] => self.open(Frame::Brackets, TokenKind::Open, 1),
            [b'{', ..] => self.open(self.frame_for_brace(), TokenKind::Open, 1),

            [b'}', ..] if in_sequence => self.close(TokenKind::CloseSequence, 1),
            [b'~', b'}', ..] if in_sequence => self.close(TokenKind::CloseSequence, 2),
            // Only a brace ends a sequence.
            [b')' | b']', ..] if in_sequence => Lexeme::new(TokenKind::Symbol, 1),
            [b')' | b']' | b'}', ..] => self.close(TokenKind::Close, 1),

            [b'0'..=b'9', ..] => Lexeme::new(TokenKind::Number, number_length(rest)),
            [b'.', b'.', b'.', ..] => Lexeme::new(TokenKind::Symbol, 3),
            // `==`, `!=`, `<=`, `>=`, `=>`, `&&`, `||` and the `::` of `provider::aws::arn_parse`.
            [b'=' | b'!' | b'<' | b'>', b'=', ..]
            | [b'=', b'>', ..]
            | [b'&', b'&', ..]
            | [b'|', b'|', ..]
            | [b':', b':', ..] => Lexeme::new(TokenKind::Symbol, 2),
            [b'=', ..] => {
                self.set_in_value(true);
                Lexeme::new(TokenKind::Symbol, 1)
            }
            _ => match first_word(rest).len() {
                // No word starts here, so this is one ASCII character such as `+`, `.` or `,`.
                0 => Lexeme::new(TokenKind::Symbol, 1),
                length => Lexeme::new(TokenKind::Word, length),
            },
        }
    }

    /// Scans one token in the text of a template, and opens or closes its frame.
    fn scan_template(&mut self, rest: &'t str) -> Lexeme {
        match (self.innermost, rest.as_bytes()) {
            (_, [b'$' | b'%', b'{', b'~', ..]) => {
                self.open(Frame::Sequence, TokenKind::OpenSequence, 3)
            }
            (_, [b'$' | b'%', b'{', ..]) => self.open(Frame::Sequence, TokenKind::OpenSequence, 2),
            (Frame::Quoted, [b'"', ..]) => self.close(TokenKind::CloseQuote, 1),
            // End an unterminated string at the line break, so that the next line is read as code.
            (Frame::Quoted, [b'\n' | b'\r', ..]) => self.close(TokenKind::Newline, 1),
            (Frame::Heredoc { marker }, _) if self.is_at_closing_marker(marker) => {
                self.close(TokenKind::CloseHeredoc, first_line(rest).len())
            }
            (frame, _) => Lexeme::new(TokenKind::Literal, literal_length(rest, frame)),
        }
    }

    /// Returns whether the current offset starts a line that closes the heredoc.
    ///
    /// Such a line contains only `marker` and whitespace other than a lone CR.
    fn is_at_closing_marker(&self, marker: &str) -> bool {
        // A marker in the middle of a line, as in `${x}EOT`, is ordinary text.
        if !self.text[..self.offset].ends_with('\n') {
            return false;
        }
        let line = first_line(&self.text[self.offset..]);
        line.trim() == marker && !line.contains('\r')
    }

    /// Decides whether the next brace opens a block, a `for` expression or an object.
    fn frame_for_brace(&self) -> Frame<'t> {
        // With no `=` before it on the line, as in `disk {`, the brace opens a block.
        if let Frame::Body { in_value: false } = self.innermost {
            return Frame::Body { in_value: false };
        }

        // Look past the brace. Line breaks separate an object's items, but not in `{ for ... }`.
        let contents = &self.text[skip_trivia(self.text, self.offset + 1)..];
        if first_word(contents) == "for" {
            Frame::Brackets
        } else {
            Frame::Object
        }
    }

    fn set_in_value(&mut self, is_in_value: bool) {
        if let Frame::Body { in_value } = &mut self.innermost {
            *in_value = is_in_value;
        }
    }

    /// Enters `frame`, and returns the token that opens it.
    fn open(&mut self, frame: Frame<'t>, kind: TokenKind, length: usize) -> Lexeme {
        if let Frame::Quoted | Frame::Heredoc { .. } = frame {
            self.open_templates += 1;
        }
        self.outer.push(self.innermost);
        self.innermost = frame;
        Lexeme::new(kind, length)
    }

    /// Leaves the innermost frame, unless it is the only one, and returns the token that closes it.
    fn close(&mut self, kind: TokenKind, length: usize) -> Lexeme {
        if let Frame::Quoted | Frame::Heredoc { .. } = self.innermost {
            self.open_templates -= 1;
        }
        if let Some(outer) = self.outer.pop() {
            self.innermost = outer;
        }
        Lexeme::new(kind, length)
    }
}

fn first_line(text: &str) -> &str {
    text.lines().next().unwrap_or_default()
}

/// Returns the word that starts `text`, which may be empty.
///
/// Every non-ASCII character is treated as a letter. The parser validates identifiers later.
fn first_word(text: &str) -> &str {
    // A name may contain a dash, as in `my-name`, but a leading one is the minus operator.
    if text.starts_with('-') {
        return "";
    }
    let length = text.bytes().take_while(|&byte| is_word_byte(byte)).count();
    &text[..length]
}

fn is_word_byte(byte: u8) -> bool {
    !byte.is_ascii() || byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-')
}

/// Returns the length of the `/* */` comment that starts `text`, or of all `text` if it is
/// unclosed.
fn block_comment_length(text: &str) -> usize {
    match text["/*".len()..].find("*/") {
        Some(content_length) => content_length + "/**/".len(),
        None => text.len(),
    }
}

/// `<<MARKER` or `<<-MARKER`, with its line break.
struct HeredocOpening<'t> {
    marker: &'t str,
    length: usize,
}

/// Parses the heredoc opening at the start of `text`, if there is a valid one.
fn scan_heredoc_opening(text: &str) -> Option<HeredocOpening<'_>> {
    let rest = text.strip_prefix("<<")?;
    let rest = rest.strip_prefix('-').unwrap_or(rest);

    let marker = first_word(rest);
    if !is_identifier(marker) {
        return None;
    }

    let rest = &rest[marker.len()..];
    let content = rest.strip_prefix('\n').or(rest.strip_prefix("\r\n"))?;
    Some(HeredocOpening {
        marker,
        length: text.len() - content.len(),
    })
}

/// Returns the length of a number: digits, dots and exponents in any order, up to the last digit.
fn number_length(text: &str) -> usize {
    let mut offset = 0;
    let mut length = 0;
    loop {
        match text.as_bytes()[offset..] {
            [b'0'..=b'9', ..] => {
                offset += 1;
                length = offset;
            }
            // These advance `offset` but not `length`, so they count only if a digit follows: the
            // number in `a.0.b` is `0`.
            [b'.', ..] | [b'e' | b'E', b'0'..=b'9', ..] => offset += 1,
            [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] => offset += 2,
            _ => return length,
        }
    }
}

/// Returns the length of the [`TokenKind::Literal`] that starts `text`.
fn literal_length(text: &str, template: Frame) -> usize {
    let is_quoted = matches!(template, Frame::Quoted);
    let mut length = 0;
    loop {
        match text.as_bytes()[length..] {
            // `$${` and `%%{` are escapes, and open no sequence.
            [b'$', b'$', b'{', ..] | [b'%', b'%', b'{', ..] => length += 3,
            [] | [b'$' | b'%', b'{', ..] => return length,
            [b'"' | b'\n' | b'\r', ..] if is_quoted => return length,
            // Skip `\"` and `\\` whole, so that an escaped quote does not end the string.
            [b'\\', b'"' | b'\\', ..] if is_quoted => length += 2,
            [b'\n', ..] => return length + 1,
            _ => length += 1,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_heredoc_ends_only_at_its_own_marker_alone_on_a_line() {
        let text = "a = <<E\nE\" # no\n${x}E\n${f(\nE\n, <<E\n# no\nE\n) /* one */}\n# no\n \tE \n\
                    # two\nb = \"# no\"\n";

        let comment_texts: Vec<&str> = comments(text).map(|span| &text[span.range()]).collect();

        assert_eq!(comment_texts, ["/* one */", "# two"]);
    }
}
