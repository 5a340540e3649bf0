//! Decodes the templates that hcl-edit misreads: heredocs, and strings with a directive or a `~`.
//!
//! The literal text is decoded here, following Terraform's rules. hcl-edit is given a quoted string
//! in which that text is *masked* with dots, so it only parses the `${ }` and `%{ }` *sequences*:
//!
//! ```text
//! "a ${~b}"    is masked as    "..${~b}"    and the dots are recorded as "a"
//! ```

use hcl_edit::expr::Expression;

use super::{Literal, MaskedText};
use crate::syntax::tokens::{Enclosure, Form, Token, TokenKind};
use crate::syntax::{Span, SyntaxError};

const FILLER: u8 = b'.';

/// Visits the tokens of a text in order, and masks each template when it ends.
pub(super) struct TemplateMasker<'t> {
    text: &'t str,
    /// The templates around the current token, the outermost first.
    open_templates: Vec<Template<'t>>,
}

/// A quoted string or heredoc whose tokens are being collected.
struct Template<'t> {
    /// The opening quote or `<<MARKER`, or `None` if the whole input is a bare template.
    opening: Option<Token<'t>>,
    /// The literals, and the delimiters that open and close the sequences.
    tokens: Vec<Token<'t>>,
    /// The number of `if` and `for` directives that have not been closed yet.
    open_directives: usize,
}

/// A piece of a template, as the engines read it.
enum Part {
    /// A line of literal text, or the part of a line between two sequences.
    Text(Literal),
    /// An interpolation or a directive.
    Sequence,
}

impl<'t> TemplateMasker<'t> {
    pub fn new(text: &'t str, form: Form) -> Self {
        let mut open_templates = Vec::new();
        if form == Form::Template {
            open_templates.push(Template::new(None));
        }
        Self {
            text,
            open_templates,
        }
    }

    /// Adds `token` to the innermost template, and masks that template if the token ends it.
    pub fn visit(
        &mut self,
        masked: &mut MaskedText,
        token: Token<'t>,
        previous: Option<Token>,
    ) -> Result<(), SyntaxError> {
        match token.kind {
            TokenKind::OpenQuote | TokenKind::OpenHeredoc => {
                self.open_templates.push(Template::new(Some(token)))
            }
            TokenKind::Word if previous.is_some_and(opens_directive) => {
                if let Some(template) = self.open_templates.last_mut() {
                    template.count_directive(token.text);
                }
            }
            TokenKind::Literal | TokenKind::OpenSequence | TokenKind::CloseSequence => {
                if let Some(template) = self.open_templates.last_mut() {
                    template.tokens.push(token);
                }
            }
            TokenKind::CloseQuote | TokenKind::CloseHeredoc => {
                if let Some(template) = self.open_templates.pop()
                    && template.needs_mask()
                {
                    template.mask(masked, trimmed_span(token).end, token.span.end)?;
                }
            }
            // A line break cuts a quoted string short. `missed_errors` reports that.
            TokenKind::Newline if token.within == Enclosure::Template => {
                self.open_templates.pop();
            }
            _ => {}
        }
        Ok(())
    }

    /// Masks a template that is the whole text, and reports a heredoc that was never closed.
    pub fn finish(self, masked: &mut MaskedText) -> Result<(), SyntaxError> {
        let end = self.text.len();
        for template in &self.open_templates {
            match template.opening {
                // A bare template has no closing token, so `visit` has not masked it.
                None if template.needs_mask() => template.mask(masked, end, end)?,
                Some(opening) if opening.kind == TokenKind::OpenHeredoc => {
                    let message = "this heredoc has no closing marker on a line of its own";
                    return Err(SyntaxError::new(message, trimmed_span(opening)));
                }
                _ => {}
            }
        }
        Ok(())
    }
}

impl<'t> Template<'t> {
    fn new(opening: Option<Token<'t>>) -> Self {
        Self {
            opening,
            tokens: Vec::new(),
            open_directives: 0,
        }
    }

    fn count_directive(&mut self, keyword: &str) {
        match keyword {
            "if" | "for" => self.open_directives += 1,
            "endif" | "endfor" => self.open_directives = self.open_directives.saturating_sub(1),
            _ => {}
        }
    }

    fn opens_with(&self, prefix: &str) -> bool {
        self.opening
            .is_some_and(|opening| opening.text.starts_with(prefix))
    }

    /// Returns whether hcl-edit may misread this template.
    fn needs_mask(&self) -> bool {
        self.opens_with("<<")
            || self
                .tokens
                .iter()
                .any(|&token| opens_directive(token) || has_strip_marker(token))
    }

    /// Masks the template, and records its real text.
    ///
    /// `end` is the end of the template. `line_end` also includes any whitespace after a heredoc's
    /// closing marker.
    fn mask(
        &self,
        masked: &mut MaskedText,
        end: usize,
        line_end: usize,
    ) -> Result<(), SyntaxError> {
        // Report an unclosed directive here, as hcl-edit would parse past the closing quote.
        if let Some(opening) = self.opening
            && self.open_directives > 0
        {
            let message = "this template lacks an `endif` or an `endfor`";
            let span = Span::new(opening.span.start, opening.span.start + 1);
            return Err(SyntaxError::new(message, span));
        }

        let mut parts = self.read_parts()?;
        // `<<-EOT` strips the common indentation, whereas `<<EOT` keeps it.
        if self.opens_with("<<-") {
            remove_indent(&mut parts);
        }

        // The first and the last byte of a heredoc become quotes.
        let mut content = Span::new(0, end);
        if let Some(opening) = self.opening {
            content = Span::new(opening.span.start + 1, end - 1);
            masked.bytes[opening.span.start] = b'"';
            masked.replace(Span::new(content.end, line_end), "\"");
        }

        self.mask_text(masked, content, &parts);
        Ok(())
    }

    /// Overwrites the literal text in `content` with dots, and records the real value of each run
    /// between sequences.
    fn mask_text(&self, masked: &mut MaskedText, content: Span, parts: &[Part]) {
        let mut delimiters = self
            .tokens
            .iter()
            .filter(|token| token.kind != TokenKind::Literal);
        let mut start = content.start;

        // The delimiters alternate between opening and closing. Each run of text ends at the next
        // `${` or `%{`, and the following run starts after its `}`.
        for run in parts.split(|part| matches!(part, Part::Sequence)) {
            let end = match delimiters.next() {
                Some(opening) => opening.span.start,
                None => content.end,
            };
            masked.fill(Span::new(start, end), FILLER);
            masked
                .corrections
                .literals
                .insert(start, join_text(run, end));

            start = match delimiters.next() {
                Some(closing) => closing.span.end,
                None => content.end,
            };
        }
    }

    /// Splits the template into its parts, and applies escapes and `~` to the text.
    fn read_parts(&self) -> Result<Vec<Part>, SyntaxError> {
        let mut parts = Vec::new();
        for (index, token) in self.tokens.iter().enumerate() {
            match token.kind {
                TokenKind::OpenSequence => parts.push(Part::Sequence),
                TokenKind::Literal => parts.push(Part::Text(self.read_literal(index)?)),
                _ => {}
            }
        }
        Ok(parts)
    }

    /// Reads the literal at `index` of the tokens. A `~` beside it strips the white space there.
    fn read_literal(&self, index: usize) -> Result<Literal, SyntaxError> {
        let literal = self.tokens[index];
        let unescaped = self.unescape(literal)?;

        let mut value = unescaped.as_str();
        // A `~}` before the text strips its start, and a `${~` or `%{~` after it strips its end.
        if index > 0 && has_strip_marker(self.tokens[index - 1]) {
            value = value.trim_start();
        }
        if let Some(&next) = self.tokens.get(index + 1)
            && has_strip_marker(next)
        {
            value = strip_end(value);
        }

        Ok(Literal {
            value: value.to_owned(),
            span: literal.span,
        })
    }

    /// Resolves the escapes in a literal. A backslash starts one only between quotes.
    fn unescape(&self, literal: Token) -> Result<String, SyntaxError> {
        if self.opens_with("\"") {
            // Let hcl-edit decode `\n` and the like, by parsing the text as a string of its own.
            return match hcl_edit::parser::parse_expr(&format!("\"{}\"", literal.text)) {
                Ok(Expression::String(value)) => Ok(value.into_value()),
                _ => Err(SyntaxError::new("invalid escape sequence", literal.span)),
            };
        }

        let line = literal.text.strip_suffix("\r\n").unwrap_or(literal.text);
        if self.opens_with("<<") && line.contains('\r') {
            let message = "a CR stands in this line without its LF";
            return Err(SyntaxError::new(message, literal.span));
        }
        Ok(literal.text.replace("$${", "${").replace("%%{", "%{"))
    }
}

/// Returns whether the token is `%{`.
fn opens_directive(token: Token) -> bool {
    token.kind == TokenKind::OpenSequence && token.text.starts_with('%')
}

/// Returns whether the token opens or closes a sequence with `~`.
fn has_strip_marker(token: Token) -> bool {
    token.kind != TokenKind::Literal && token.text.contains('~')
}

/// Returns the span of a token without the white space at its end.
fn trimmed_span(token: Token) -> Span {
    let start = token.span.start;
    Span::new(start, start + token.text.trim_end().len())
}

/// Joins the lines of text between two sequences. With no lines, the result is empty and at `end`.
fn join_text(run: &[Part], end: usize) -> Literal {
    let mut value = String::new();
    for part in run {
        if let Part::Text(line) = part {
            value.push_str(&line.value);
        }
    }

    let span = match (run.first(), run.last()) {
        (Some(Part::Text(first)), Some(Part::Text(last))) => {
            Span::new(first.span.start, last.span.end)
        }
        _ => Span::empty_at(end),
    };
    Literal { value, span }
}

/// Strips the white space that a `~` after `text` removes.
///
/// A `~` strips only the adjacent token. Terraform's scanner ends a token one byte after a `$` or
/// `%`, so if just a line break follows that byte, only the line break is removed.
fn strip_end(text: &str) -> &str {
    match text.as_bytes() {
        [.., b'$' | b'%', _, b'\n'] => &text[..text.len() - 1],
        _ => text.trim_end(),
    }
}

/// Removes the common indentation from the non-blank lines of a `<<-` heredoc.
///
/// A line that starts with a sequence has no indent, so then nothing is removed.
fn remove_indent(parts: &mut [Part]) {
    let mut smallest_indent = usize::MAX;
    let mut indented_lines = Vec::new();
    let mut starts_line = true;

    // Find the lines that start with text, and the smallest indentation among them.
    for part in parts {
        let Part::Text(Literal { value, .. }) = part else {
            if starts_line {
                smallest_indent = 0;
            }
            starts_line = false;
            continue;
        };

        let ends_line = value.ends_with('\n');
        let is_blank = ends_line && value.trim().is_empty();
        if starts_line && !is_blank {
            let indent = &value[..value.len() - value.trim_start().len()];
            smallest_indent = smallest_indent.min(indent.chars().count());
            indented_lines.push(value);
        }
        starts_line = ends_line;
    }

    for line in indented_lines {
        *line = line.chars().skip(smallest_indent).collect();
    }
}
