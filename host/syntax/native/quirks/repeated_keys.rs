//! Lets hcl-edit parse objects with duplicate keys, such as `{ a = 1, a = 2 }`.
//!
//! Terraform and OpenTofu allow duplicates and use the last value, but hcl-edit reports an error.
//! The duplicate is therefore *masked* (overwritten with a generated name of the same length), and
//! the text is parsed again.

use hcl_edit::parser::{self, Error};

use super::MaskedText;
use crate::syntax::tokens::{Enclosure, Form, tokens};
use crate::syntax::{Span, SyntaxError};

// Each repeated key costs one more parse of the file, so both of these bound their number.
const MAX_REPEATED_KEYS: usize = 1000;
const MAX_BYTES_REPARSED: usize = 32 << 20;

/// The alphabet used to encode a serial number as a generated key name.
const LETTERS: &[u8] = b"ZYXWVUTSRQPONMLKJIHGFEDCBAzyxwvutsrqponmlkjihgfedcba";

/// Returns whether hcl-edit stopped with `error` because the masked `text` repeats a key.
///
/// hcl-edit has no error kinds, so this checks the error's position. It fails at the start of an
/// object's second or later item for only two reasons: no expression starts there, or the key is a
/// duplicate.
pub(super) fn is_repeated_key_error(error: &Error, text: &str, form: Form) -> bool {
    // An error at the end of the text has the offset of the last byte, but a column past it.
    let location = error.location();
    if location.column() > error.line().chars().count() {
        return false;
    }

    let Some((before, rest)) = text.split_at_checked(location.offset()) else {
        return false;
    };
    ends_with_item_separator(before, form) && starts_with_expression(rest)
}

/// Overwrites the duplicate key that starts at `key_start` with a generated name.
///
/// A short generated name may collide with another key, and is then masked again on the next parse.
pub(super) fn mask(masked: &mut MaskedText, key_start: Span) -> Result<(), SyntaxError> {
    let serial = masked.keys_masked;
    masked.keys_masked += 1;

    // hcl-edit notices the repetition before it looks for the value, as in `{ b = 1, b }`.
    let Some(key) = find_key(masked.text(), key_start.start) else {
        let message = "expected `=` or `:` after this object key";
        return Err(SyntaxError::new(message, key_start));
    };

    let max_keys = MAX_REPEATED_KEYS.min(MAX_BYTES_REPARSED / masked.bytes.len());
    if serial >= max_keys {
        let message = "it repeats object keys too often";
        return Err(SyntaxError::limit_exceeded(message, key_start));
    }

    // Overwrite the key with the serial number, encoded with one letter per byte.
    let mut remaining = serial;
    for byte in &mut masked.bytes[key.range()] {
        *byte = LETTERS[remaining % LETTERS.len()];
        remaining /= LETTERS.len();
    }
    masked.corrections.keys.insert(key.start);
    Ok(())
}

/// Returns whether `text` ends with the comma after an object item. Masking has already turned
/// separating line breaks into commas.
fn ends_with_item_separator(text: &str, form: Form) -> bool {
    let Some(last) = tokens(text.trim_end(), form).last() else {
        return false;
    };
    last.text == "," && last.within == Enclosure::Object
}

fn starts_with_expression(text: &str) -> bool {
    match parser::parse_expr(text) {
        Ok(_) => true,
        // More text follows the key, so an error is expected. Only one at offset 0 rules out a key.
        Err(error) => error.location().offset() > 0,
    }
}

/// Returns the span of the shortest expression that starts at `start` and ends before `=` or `:`.
fn find_key(text: &str, start: usize) -> Option<Span> {
    let rest = &text[start..];
    for token in tokens(rest, Form::Expression) {
        if !matches!(token.text, "=" | ":") {
            continue;
        }
        let key = rest[..token.span.start].trim_end();
        // This fails for a `:` inside the key, as in `(a ? b : c) = 1`, so the search goes on.
        if parser::parse_expr(key).is_ok() {
            return Some(Span::new(start, start + key.len()));
        }
    }
    None
}
