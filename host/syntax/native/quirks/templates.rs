//! Works out the text of heredocs, and of strings that have a directive or a `~`, by the engines' rules.
//!
//! hcl-edit gets each as a quoted string of dots around the real sequences, and reads only those.

use hcl_edit::expr::Expression;

use super::Masked;
use crate::syntax::tokens::{Form, Kind, Token, Within};
use crate::syntax::{Span, SyntaxError};

const FILLER: u8 = b'.';

/// The templates that are open at a token, the outermost first.
pub struct Templates<'t> {
    text: &'t str,
    open: Vec<Template<'t>>,
}

#[derive(Default)]
struct Template<'t> {
    /// Nothing for one that is the whole text.
    opening: Option<Token<'t>>,
    /// Its literals, and the marks that open and close its sequences.
    parts: Vec<Token<'t>>,
    /// The `if` and `for` directives that await their end.
    open_directives: usize,
}

/// A line of text, or as much of one as lies between sequences.
struct Literal {
    value: String,
    span: Span,
}

impl<'t> Templates<'t> {
    pub fn new(text: &'t str, form: Form) -> Self {
        let whole = (form == Form::Template).then(|| Template {
            opening: None,
            ..Template::default()
        });
        Self {
            text,
            open: whole.into_iter().collect(),
        }
    }

    pub fn take(
        &mut self,
        masked: &mut Masked,
        token: Token<'t>,
        previous: Option<Token>,
    ) -> Result<(), SyntaxError> {
        let starts_directive = previous
            .is_some_and(|mark| mark.kind == Kind::OpenSequence && mark.text.starts_with('%'));
        match (token.kind, token.within) {
            (Kind::Word, _) if starts_directive && let Some(template) = self.open.last_mut() => {
                match token.text {
                    "if" | "for" => template.open_directives += 1,
                    "endif" | "endfor" => {
                        template.open_directives = template.open_directives.saturating_sub(1)
                    }
                    _ => {}
                }
            }
            (Kind::OpenQuote | Kind::OpenHeredoc, _) => self.open.push(Template {
                opening: Some(token),
                ..Template::default()
            }),
            (Kind::Literal | Kind::OpenSequence | Kind::CloseSequence, _) => {
                if let Some(template) = self.open.last_mut() {
                    template.parts.push(token);
                }
            }
            (Kind::CloseQuote | Kind::CloseHeredoc, _) => {
                if let Some(template) = self.open.pop().filter(Template::is_misread) {
                    template.mask(
                        masked,
                        token.span.start + token.text.trim_end().len(),
                        token.span.end,
                    )?;
                }
            }
            (Kind::Newline, Within::Template) => drop(self.open.pop()),
            _ => {}
        }
        Ok(())
    }

    pub fn finish(self, masked: &mut Masked) -> Result<(), SyntaxError> {
        for template in &self.open {
            match template.opening {
                None if template.is_misread() => {
                    template.mask(masked, self.text.len(), self.text.len())?
                }
                Some(opening) if opening.kind == Kind::OpenHeredoc => {
                    let span = Span::new(
                        opening.span.start,
                        opening.span.start + opening.text.trim_end().len(),
                    );
                    return Err(SyntaxError::new(
                        "this heredoc has no closing marker on a line of its own",
                        span,
                    ));
                }
                _ => {}
            }
        }
        Ok(())
    }
}

impl Template<'_> {
    fn opens_with(&self, mark: &str) -> bool {
        self.opening
            .is_some_and(|opening| opening.text.starts_with(mark))
    }

    fn is_misread(&self) -> bool {
        let is_special =
            |part: &Token| part.kind != Kind::Literal && part.text.contains(['%', '~']);
        self.opens_with("<<") || self.parts.iter().any(is_special)
    }

    /// The template ends at `end`, and white space after a heredoc's marker at `line_end`.
    fn mask(&self, masked: &mut Masked, end: usize, line_end: usize) -> Result<(), SyntaxError> {
        // hcl-edit would read on through the closing quote.
        if let Some(opening) = self.opening.filter(|_| self.open_directives > 0) {
            let span = Span::new(opening.span.start, opening.span.start + 1);
            return Err(SyntaxError::new(
                "this template lacks an `endif` or an `endfor`",
                span,
            ));
        }
        let mut literals = self.literals()?;
        if self.opens_with("<<-") {
            cut_indent(&mut literals);
        }
        let mut content = Span::new(0, end);
        if let Some(opening) = self.opening {
            content = Span::new(opening.span.start + 1, end - 1);
            masked.bytes[opening.span.start] = b'"';
            masked.cover(Span::new(content.end, line_end), "\"", b' ');
        }
        // Each run of text lies between two sequences, or between one and an end of the template.
        let mut marks = self.parts.iter().filter(|part| part.kind != Kind::Literal);
        let mut start = content.start;
        for run in literals.split(Option::is_none) {
            let hidden = Span::new(
                start,
                marks
                    .next()
                    .map_or(content.end, |opening| opening.span.start),
            );
            masked.cover(hidden, "", FILLER);
            let mut spans = run.iter().flatten().map(|literal| literal.span);
            let span = spans
                .next()
                .map(|first| Span::new(first.start, spans.next_back().unwrap_or(first).end));
            let value = run
                .iter()
                .flatten()
                .map(|literal| literal.value.as_str())
                .collect();
            masked
                .corrections
                .literals
                .insert(hidden.start, (value, span.unwrap_or(Span::at(hidden.end))));
            start = marks.next().map_or(content.end, |closing| closing.span.end);
        }
        Ok(())
    }

    /// Each literal with its escapes and the `~` beside it applied, and `None` for each sequence.
    fn literals(&self) -> Result<Vec<Option<Literal>>, SyntaxError> {
        let strips = |index: Option<usize>| {
            let neighbour = index.and_then(|index| self.parts.get(index));
            neighbour.is_some_and(|mark| mark.kind != Kind::Literal && mark.text.contains('~'))
        };
        let mut literals = Vec::new();
        for (index, part) in self.parts.iter().enumerate() {
            if part.kind == Kind::OpenSequence {
                literals.push(None);
            }
            if part.kind != Kind::Literal {
                continue;
            }
            let unescaped = self.unescaped(part)?;
            let mut value = unescaped.as_str();
            if strips(index.checked_sub(1)) {
                value = value.trim_start();
            }
            if strips(Some(index + 1)) {
                value = stripped_end(value);
            }
            literals.push(Some(Literal {
                value: value.to_owned(),
                span: part.span,
            }));
        }
        Ok(literals)
    }

    fn unescaped(&self, literal: &Token) -> Result<String, SyntaxError> {
        if self.opens_with("\"") {
            return match hcl_edit::parser::parse_expr(&format!("\"{}\"", literal.text)) {
                Ok(Expression::String(value)) => Ok(value.into_value()),
                _ => Err(SyntaxError::new("invalid escape sequence", literal.span)),
            };
        }
        if self.opens_with("<<")
            && literal
                .text
                .strip_suffix("\r\n")
                .unwrap_or(literal.text)
                .contains('\r')
        {
            return Err(SyntaxError::new(
                "a CR stands in this line without its LF",
                literal.span,
            ));
        }
        Ok(literal.text.replace("$${", "${").replace("%%{", "%{"))
    }
}

/// The engines' scanner ends a token one byte after a `$` or a `%` that only a line break follows, and `~` strips one token.
fn stripped_end(text: &str) -> &str {
    match text.as_bytes() {
        [.., b'$' | b'%', _, b'\n'] => &text[..text.len() - 1],
        _ => text.trim_end(),
    }
}

/// Cuts the smallest indent from each line that is not blank. A line that starts with a sequence has none.
fn cut_indent(parts: &mut [Option<Literal>]) {
    let mut smallest = usize::MAX;
    let mut indented = Vec::new();
    let mut starts_line = true;
    for part in parts {
        let Some(Literal { value, .. }) = part else {
            if std::mem::take(&mut starts_line) {
                smallest = 0;
            }
            continue;
        };
        let ends_line = value.ends_with('\n');
        let is_blank = ends_line && value.trim().is_empty();
        if starts_line && !is_blank {
            smallest = smallest.min(
                value
                    .chars()
                    .take_while(|character| character.is_whitespace())
                    .count(),
            );
            indented.push(value);
        }
        starts_line = ends_line;
    }
    for value in indented {
        *value = value.chars().skip(smallest).collect();
    }
}
