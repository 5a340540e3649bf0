//! Runs hcl-edit, and works around the input that the engines accept and it does not.

use std::borrow::Cow;

use hcl_edit::parser;

use super::lower::Lowering;
use super::{Body, Expr, HIGHEST, Span, SyntaxError, limits};

/// Each repeated object key costs one more parse of the file.
const MOST_REPEATED_KEYS: usize = 1000;
const MOST_BYTES_REPARSED: usize = 32 << 20;
const MASK: &str = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";

pub fn parse_body(text: &str) -> Result<Body, SyntaxError> {
    limits::check(text)?;
    // Every mask has the length of what it hides, so spans hold for the real text.
    let mut masked = Cow::Borrowed(text);
    if text.starts_with('\u{feff}') {
        masked.to_mut().replace_range(..3, "   ");
    }
    // hcl-edit takes `for` before a CRLF line break for a plain name.
    if masked.contains("for\r\n") {
        masked = Cow::Owned(mask_line_breaks_after_for(&masked));
    }
    let mut repeated_keys = Vec::new();
    loop {
        let error = match parser::parse_body(&masked) {
            Ok(body) => return within_height(Lowering { text, shift: 0, repeated_keys: &repeated_keys }.body(&body)),
            Err(error) => error,
        };
        let offset = text.floor_char_boundary(error.location().offset());
        let span = Span::new(offset, text.ceil_char_boundary(offset + 1));
        if !error.message().contains("redefined object key") {
            return Err(refusal(error.message(), span));
        }
        let affordable = repeated_keys.len() < MOST_REPEATED_KEYS.min(MOST_BYTES_REPARSED / text.len());
        let Some(key) = affordable.then(|| key_at(text, offset)).flatten() else {
            return Err(SyntaxError::past_limit("it repeats object keys too often", span));
        };
        masked.to_mut().replace_range(key.range(), &mask(repeated_keys.len(), key.end - key.start));
        repeated_keys.push(key);
    }
}

fn refusal(message: &str, span: Span) -> SyntaxError {
    match message.split_once("expected at most ") {
        Some((_, limit)) => SyntaxError::past_limit(format!("it has more than {limit}"), span),
        None => SyntaxError::new(message, span),
    }
}

pub(super) fn within_height(body: Body) -> Result<Body, SyntaxError> {
    fn too_high(body: &Body) -> Option<Span> {
        let own = body.attributes.iter().find(|it| it.value.height() > HIGHEST).map(|it| it.span);
        own.or_else(|| body.blocks.iter().find_map(|block| too_high(&block.body)))
    }
    match too_high(&body) {
        Some(span) => Err(SyntaxError::past_limit(format!("an expression has more than {HIGHEST} levels"), span)),
        None => Ok(body),
    }
}

/// Parses one expression whose first byte is at `offset` of some file.
pub fn parse_expr(source: &str, offset: usize) -> Option<Expr> {
    let lowering = Lowering { text: source, shift: offset, repeated_keys: &[] };
    Some(lowering.expr(&parser::parse_expr(source).ok()?)).filter(|expr| expr.height() <= HIGHEST)
}

fn mask_line_breaks_after_for(text: &str) -> String {
    let mut masked = text.to_owned();
    for (offset, _) in text.match_indices("for\r\n") {
        if text[..offset].trim_end().ends_with(['[', '{']) {
            masked.replace_range(offset + 3..offset + 4, " ");
        }
    }
    masked
}

/// The object key that starts at `offset`: the shortest expression that ends before `=` or `:`.
fn key_at(text: &str, offset: usize) -> Option<Span> {
    let line = text[offset..].lines().next()?;
    line.match_indices(['=', ':'])
        .map(|(end, _)| line[..end].trim_end())
        .find(|key| parser::parse_expr(key).is_ok())
        .map(|key| Span::new(offset, offset + key.len()))
}

/// An identifier of `length` bytes that differs for each `serial`, as far as the length allows.
fn mask(mut serial: usize, length: usize) -> String {
    let mut name = String::with_capacity(length);
    for _ in 0..length {
        name.push_str(&MASK[MASK.len() - 1 - serial % MASK.len()..][..1]);
        serial /= MASK.len();
    }
    name
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_repeated_key_is_read_and_the_last_one_counts() {
        let body = parse_body("a = {\n  k = 1\n  \"x=y\" = 2\n  k = 3\n  \"x=y\" = 4\n  k = 5\n}\n").unwrap();
        let object = body.value("a").unwrap();
        assert_eq!(object.field("k").unwrap().as_integer(), Some(5));
        assert_eq!(object.field("x=y").unwrap().as_integer(), Some(4));
    }

    #[test]
    fn spans_count_the_byte_order_mark() {
        let text = "\u{feff}resource a \"b\" { c = (d.e) }";
        let block = &parse_body(text).unwrap().blocks[0];
        assert_eq!(&text[block.labels[0].span.range()], "a");
        assert_eq!(&text[block.labels[1].span.range()], "b");
        assert_eq!(&text[block.body.attributes[0].span.range()], "c = (d.e)");
    }

    #[test]
    fn for_may_end_a_crlf_line() {
        assert!(parse_body("a = [for\r\n x in y : x]\r\n").is_ok());
    }
}
