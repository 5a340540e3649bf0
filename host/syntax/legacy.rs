//! Parses the Terraform 0.11 syntax, for files that the current grammar rejects.
//!
//! The result is an [`outline`](super::outline()): one object that represents the whole file. The
//! model still treats such a file as unparsable, so code that needs the old syntax, such as a rule
//! that upgrades it, requests the outline explicitly.
//!
//! Strings and heredocs end at different places in 0.11, so this parser does not use
//! [`tokens`](super::tokens).

use super::tokens::skip_trivia;
use super::{Expr, ExprKind, Span, leading_bom, parse_expr};

/// The maximum nesting depth of blocks, objects and lists, which bounds the parser's recursion.
const MAX_DEPTH: usize = 64;

/// Parses a file into an [`outline`](super::outline()). Returns `None` if 0.11 could not read it.
///
/// An interpolation that the current grammar rejects becomes an empty [`ExprKind::Opaque`].
pub fn parse_legacy(text: &str) -> Option<Expr> {
    let offset = leading_bom(text).len();
    let mut parser = Parser { text, offset };

    let object = parser.parse_entries(0)?;
    // Parsing stopped early, at a `}` that closes nothing.
    if !parser.peek().is_empty() {
        return None;
    }
    Some(object.with_span(Span::new(0, text.len())))
}

/// A recursive descent parser. Each `parse_` method returns `None` at a syntax error.
struct Parser<'t> {
    text: &'t str,
    offset: usize,
}

/// The two ways to write a template. A backslash escapes only between quotes.
#[derive(Clone, Copy, PartialEq)]
enum TemplateStyle {
    Quoted,
    Heredoc,
}

impl<'t> Parser<'t> {
    /// Skips white space and comments, and returns the rest of the text.
    fn peek(&mut self) -> &'t str {
        self.offset = skip_trivia(self.text, self.offset);
        &self.text[self.offset..]
    }

    /// Consumes `symbol` if it comes next, and returns whether it did.
    fn eat(&mut self, symbol: char) -> bool {
        let is_next = self.peek().starts_with(symbol);
        if is_next {
            self.offset += symbol.len_utf8();
        }
        is_next
    }

    /// Consumes a name, a number or a boolean. Returns an empty string if none comes next.
    fn eat_word(&mut self) -> &'t str {
        let rest = self.peek();
        let length = rest.len() - rest.trim_start_matches(is_word_character).len();
        self.offset += length;
        &rest[..length]
    }

    /// Parses arguments and blocks into an object, up to a closing brace or the end of the text.
    ///
    /// Line breaks mean nothing, and a comma may follow any entry.
    fn parse_entries(&mut self, depth: usize) -> Option<Expr> {
        let mut entries = Vec::new();
        while !self.peek().is_empty() && !self.peek().starts_with('}') {
            let mut key = self.parse_key()?;
            // A key without `=` starts a block, as in `resource "a" "b" {`.
            if !self.eat('=') {
                key = self.parse_block_header(key)?;
            }
            entries.push((key, self.parse_value(depth + 1)?));
            self.eat(',');
        }
        Some(ExprKind::Object(entries).into())
    }

    /// Parses the labels after a block's `kind`, and returns the tuple of the kind and the labels.
    fn parse_block_header(&mut self, kind: Expr) -> Option<Expr> {
        let mut span = kind.span;
        let mut words = vec![kind];
        while !self.peek().starts_with('{') {
            words.push(self.parse_key()?);
            span.end = self.offset;
        }
        Some(Expr::from(ExprKind::Tuple(words)).with_span(span))
    }

    /// Parses a name or a label, with or without quotes.
    fn parse_key(&mut self) -> Option<Expr> {
        if self.peek().starts_with('"') {
            // A string does not nest, so the depth is irrelevant.
            return self.parse_value(0);
        }

        let start = self.offset;
        let word = self.eat_word();
        if !word.starts_with(char::is_alphabetic) && !word.starts_with('_') {
            return None;
        }
        Some(Expr::string(word).with_span(Span::new(start, self.offset)))
    }

    fn parse_value(&mut self, depth: usize) -> Option<Expr> {
        if depth > MAX_DEPTH {
            return None;
        }

        let rest = self.peek();
        let start = self.offset;
        let value = match rest.as_bytes() {
            [b'"', ..] => self.parse_string()?,
            [b'<', b'<', ..] => self.parse_heredoc()?,
            [b'{', ..] => self.parse_object(depth)?,
            [b'[', ..] => self.parse_list(depth)?,
            _ => parse_scalar(self.eat_word())?.into(),
        };
        Some(value.with_span(Span::new(start, self.offset)))
    }

    fn parse_object(&mut self, depth: usize) -> Option<Expr> {
        self.eat('{');
        let object = self.parse_entries(depth)?;
        self.eat('}').then_some(object)
    }

    fn parse_list(&mut self, depth: usize) -> Option<Expr> {
        self.eat('[');
        let mut items = Vec::new();
        while !self.eat(']') {
            items.push(self.parse_value(depth + 1)?);
            // Unlike entries, list items need commas between them: `[1 2]` is an error.
            if !self.eat(',') && !self.peek().starts_with(']') {
                return None;
            }
        }
        Some(ExprKind::Tuple(items).into())
    }

    /// Parses a quoted string. A lone interpolation such as `"${a}"` yields the inner expression.
    fn parse_string(&mut self) -> Option<Expr> {
        let start = self.offset;
        self.offset += delimited_length(&self.text[start..])?;

        // Leave out the quotes.
        let content = Span::new(start + 1, self.offset - 1);
        let mut parts = self.split_template(content, TemplateStyle::Quoted)?;
        if parts.len() == 1 {
            return parts.pop();
        }
        Some(Expr::from_template_parts(parts))
    }

    fn parse_heredoc(&mut self) -> Option<Expr> {
        let mut lines = self.text[self.offset..].split_inclusive('\n');
        let opening = lines.next()?;
        // The opening line is `<<EOT` or `<<-EOT`.
        let marker = opening.trim_start_matches(['<', '-']).trim_end();
        if marker.is_empty() {
            return None;
        }

        let content_start = self.offset + opening.len();
        let mut line_start = content_start;
        for line in lines {
            // In 0.11, the closing marker did not need a line of its own.
            if let Some(last_text) = line.trim_end().strip_suffix(marker) {
                self.offset = line_start + line.trim_end().len();
                let content = Span::new(content_start, line_start + last_text.trim_end().len());
                let parts = self.split_template(content, TemplateStyle::Heredoc)?;
                return Some(Expr::from_template_parts(parts));
            }
            line_start += line.len();
        }
        None
    }

    /// Splits the content of a template into literal text and interpolations.
    ///
    /// Escapes are left undecoded, because the rules that fix them read the source text directly.
    fn split_template(&self, content: Span, style: TemplateStyle) -> Option<Vec<Expr>> {
        let mut parts = Vec::new();
        let mut literal_start = content.start;
        let mut offset = content.start;

        while offset < content.end {
            match self.text.as_bytes()[offset..content.end] {
                // Skip an escape whole, so that `$${a}` starts no interpolation.
                [b'\\', ..] if style == TemplateStyle::Quoted => offset += 2,
                [b'$', b'$', ..] => offset += 2,
                [b'$', b'{', ..] => {
                    // `brace` is the offset of the `{`, and `end` is just past the matching `}`.
                    let brace = offset + 1;
                    let end = brace + delimited_length(&self.text[brace..content.end])?;
                    self.push_literal(&mut parts, Span::new(literal_start, offset));
                    parts.push(self.parse_interpolation(Span::new(brace + 1, end - 1)));
                    literal_start = end;
                    offset = end;
                }
                _ => offset += 1,
            }
        }

        self.push_literal(&mut parts, Span::new(literal_start, content.end));
        Some(parts)
    }

    /// Adds the text at `span` to `parts`, unless it is empty.
    fn push_literal(&self, parts: &mut Vec<Expr>, span: Span) {
        if span.start < span.end {
            parts.push(Expr::string(&self.text[span.range()]).with_span(span));
        }
    }

    /// Parses the expression between `${` and `}` with the current grammar.
    fn parse_interpolation(&self, content: Span) -> Expr {
        let source = &self.text[content.range()];
        // Parentheses let the expression run over several lines.
        // The added `(` takes the place of the `{`, one byte before the content.
        let expr = match parse_expr(&format!("({source})"), content.start - 1) {
            Some(expr) => expr,
            None => ExprKind::Opaque(Vec::new()).into(),
        };

        // Narrow the span to the expression, without the padding in `${ a }`.
        let end = content.start + source.trim_end().len();
        expr.with_span(Span::new(end - source.trim().len(), end))
    }
}

fn is_word_character(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '_' | '-' | '.')
}

/// Parses a boolean, or a decimal or hexadecimal number.
fn parse_scalar(word: &str) -> Option<ExprKind> {
    // Parsing as a `bool` accepts exactly `true` and `false`.
    if let Ok(value) = word.parse() {
        return Some(ExprKind::Bool(value));
    }

    let digits = word.strip_prefix('-').unwrap_or(word);
    let number = match digits.as_bytes() {
        [b'0', b'x' | b'X', ..] => {
            let magnitude = i64::from_str_radix(&digits["0x".len()..], 16).ok()?;
            // `from_str_radix` accepts a sign, but `0x-1` is not a number.
            if magnitude < 0 {
                return None;
            }
            let sign = if word.starts_with('-') { -1 } else { 1 };
            hcl::Number::from(sign * magnitude)
        }
        [b'0'..=b'9', ..] => hcl::Number::from_f64(word.parse().ok()?)?,
        _ => return None,
    };
    Some(ExprKind::Number(number))
}

/// Returns the length of the quoted string or the pair of braces that starts `text`.
///
/// Strings and braces can nest, as in `"${f("}")}"`. Returns `None` if one is not closed.
fn delimited_length(text: &str) -> Option<usize> {
    let bytes = text.as_bytes();
    let mut open_delimiters = vec![*bytes.first()?];
    let mut offset = 1;

    while let Some(&innermost) = open_delimiters.last() {
        // Match on the innermost open delimiter (`"` or `{`) and the remaining input.
        match (innermost, bytes.get(offset..)?) {
            // The text ends too soon, or a quoted string runs past the end of its line.
            (_, []) | (b'"', [b'\n', ..]) => return None,
            // Skip the escaped byte.
            (b'"', [b'\\', ..] | [b'$', b'$', ..]) => offset += 1,
            (b'"', [b'$', b'{', ..]) => {
                open_delimiters.push(b'{');
                offset += 1;
            }
            (b'"', [b'"', ..]) | (b'{', [b'}', ..]) => {
                open_delimiters.pop();
            }
            (b'{', [opener @ (b'"' | b'{'), ..]) => open_delimiters.push(*opener),
            _ => {}
        }
        offset += 1;
    }
    Some(offset)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::syntax::{outline, parse_body};

    /// Returns the span of each node, with parents before their children.
    fn spans(expr: &Expr) -> Vec<Span> {
        let mut node_spans = vec![expr.span];
        expr.kind()
            .for_each_child(&mut |child| node_spans.extend(spans(child)));
        node_spans
    }

    /// Returns all spans except the first label's, which includes the quotes in only one parser.
    fn spans_without_label(tree: &Expr) -> Vec<Span> {
        let mut node_spans = spans(tree);
        node_spans.remove(3);
        node_spans
    }

    #[test]
    fn both_readers_agree_on_text_that_both_dialects_accept() {
        let text = r#"a "é" { # c
  b = "${f(x.y, "}") / (2 + z)}"
  c {}
  d = [1.5, true, "x${y}"]
  e = <<E
${x}
E
}
"#;
        let legacy = parse_legacy(text).unwrap();
        let current = outline(&parse_body(text).unwrap(), text);

        assert_eq!(legacy, current);
        assert_eq!(spans_without_label(&legacy), spans_without_label(&current));
    }

    #[test]
    fn layouts_that_no_longer_parse_are_read() {
        let text = "\u{feff}\"a\"\n{ b.c =\n 0x1F, d = { e = \"%{x}\" f = 2 } }";
        let tree = parse_legacy(text).unwrap();
        let ExprKind::Object(entries) = tree.kind() else {
            panic!("not an object")
        };
        let (_, block) = &entries[0];

        assert_eq!(block.field("b.c").unwrap().as_integer(), Some(31));
        let object = block.field("d").unwrap();
        assert_eq!(object.field("e").unwrap().as_str(), Some("%{x}"));
    }

    #[test]
    fn what_0_11_rejected_is_not_read() {
        let too_deep = format!("a = {}", "[".repeat(100_000));
        for text in [
            "a = b",
            "a = [1 2]",
            "a {",
            "a = \"x",
            "a = \"${x\"",
            "a = <<E\nx",
            "}",
            "a = \"\\",
            "/* x",
            &too_deep,
        ] {
            assert!(parse_legacy(text).is_none(), "{text:.20}");
        }
    }
}
