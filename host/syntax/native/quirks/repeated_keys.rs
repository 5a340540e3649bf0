//! An object may repeat a key, and the last one counts. hcl-edit stops at the second, so that gets another name.

use hcl_edit::parser;

use super::Masked;
use crate::syntax::tokens::{Form, tokens};
use crate::syntax::{Span, SyntaxError};

/// Each repeated key costs one more parse of the file.
const MOST_REPEATED_KEYS: usize = 1000;
const MOST_BYTES_REPARSED: usize = 32 << 20;
const LETTERS: &[u8] = b"ZYXWVUTSRQPONMLKJIHGFEDCBAzyxwvutsrqponmlkjihgfedcba";

/// `error` is where the repeated key starts.
pub fn mask(masked: &mut Masked, error: Span) -> Result<(), SyntaxError> {
    // A short mask may itself repeat a key, and is then masked again.
    let serial = masked.keys_masked;
    masked.keys_masked += 1;
    let is_affordable = serial < MOST_REPEATED_KEYS.min(MOST_BYTES_REPARSED / masked.bytes.len());
    let key = key_at(masked.text(), error.start).filter(|_| is_affordable);
    let Some(key) = key else {
        return Err(SyntaxError::past_limit(
            "it repeats object keys too often",
            error,
        ));
    };
    let mut rest = serial;
    for byte in &mut masked.bytes[key.range()] {
        *byte = LETTERS[rest % LETTERS.len()];
        rest /= LETTERS.len();
    }
    masked.corrections.keys.insert(key.start);
    Ok(())
}

/// The shortest expression from `offset` on that ends before `=` or `:`.
fn key_at(text: &str, offset: usize) -> Option<Span> {
    let rest = &text[offset..];
    let separators =
        tokens(rest, Form::Expression).filter(|token| ["=", ":"].contains(&token.text));
    let mut keys = separators.map(|separator| rest[..separator.span.start].trim_end());
    keys.find(|key| parser::parse_expr(key).is_ok())
        .map(|key| Span::new(offset, offset + key.len()))
}
