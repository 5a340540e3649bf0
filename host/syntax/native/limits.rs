//! Refuses a file that would cost the parser minutes or gigabytes, or overflow a rule's stack.

use crate::syntax::tokens::{Form, TokenKind, Within, tokens};
use crate::syntax::{Body, Span, SyntaxError};

/// The most levels in one expression, counting each step of a reference.
///
/// Rules walk these levels on a small stack.
pub const MAX_EXPR_HEIGHT: u32 = 512;

/// The most keys in one object.
const MAX_KEYS: usize = 25_000;

/// The parser compares each key of an object with all before it, so an object costs the square of
/// its size. All the objects of a file share this bound.
const MAX_KEY_COST: usize = MAX_KEYS * MAX_KEYS;

/// The most operators, commas and opening brackets in a file.
const MAX_PUNCTUATION: usize = 2_000_000;

/// A file with fewer bytes cannot reach either bound, because an item such as `a=1,` takes four.
const MIN_BYTES_TO_CHECK: usize = MAX_KEYS * 4;

/// Checks, before a file is parsed, that it has neither too many keys nor too much punctuation.
pub(super) fn check_size(text: &str) -> Result<(), SyntaxError> {
    if text.len() < MIN_BYTES_TO_CHECK {
        return Ok(());
    }

    // For each open bracket, the number of keys in it so far.
    let mut key_counts = Vec::new();
    let mut key_cost = 0;
    let mut punctuation = 0;

    for token in tokens(text, Form::Body) {
        if matches!(
            token.kind,
            TokenKind::Symbol | TokenKind::Open | TokenKind::OpenSequence
        ) {
            punctuation += 1;
        }

        let ends_key = token.within == Within::Object && matches!(token.text, "=" | ":");
        match token.kind {
            TokenKind::Open => key_counts.push(0),
            TokenKind::Close => {
                key_counts.pop();
            }
            TokenKind::Symbol if ends_key && let Some(count) = key_counts.last_mut() => {
                // The square of the count grows by this much.
                key_cost += 2 * *count + 1;
                *count += 1;
            }
            _ => {}
        }

        let span = Span::empty_at(token.span.start);
        if key_cost > MAX_KEY_COST {
            let message =
                format!("its objects have too many keys, of which one may hold {MAX_KEYS}");
            return Err(SyntaxError::past_limit(message, span));
        }
        if punctuation > MAX_PUNCTUATION {
            let message =
                format!("it has more than {MAX_PUNCTUATION} operators, commas and brackets");
            return Err(SyntaxError::past_limit(message, span));
        }
    }
    Ok(())
}

/// Checks that no argument, in `body` or in a block inside it, has more than [`MAX_EXPR_HEIGHT`] levels.
pub fn check_height(body: &Body) -> Result<(), SyntaxError> {
    for attribute in &body.attributes {
        if attribute.value.height() > MAX_EXPR_HEIGHT {
            let message = format!("an expression has more than {MAX_EXPR_HEIGHT} levels");
            return Err(SyntaxError::past_limit(message, attribute.span));
        }
    }
    for block in &body.blocks {
        check_height(&block.body)?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_keys_of_objects_count() {
        let most = "key = 1\n".repeat(MAX_KEYS);
        let more = "key = 1\n".repeat(MAX_KEYS + 1);

        for accepted in [
            format!("a = {{\n{most}}}\n"),
            format!("a = 1\nlocals {{\n{more}}}\n"),
            format!("a = <<E\n{{\n{more}}}\nE\n"),
            format!("/* a = {{\n{more}*/"),
        ] {
            assert!(check_size(&accepted).is_ok(), "{accepted:.20}");
        }

        for refused in [
            format!("b {{\na = f({{\n{more}}})\n}}\n"),
            format!("a = \"\\\"\"\nb = <<-E\n é\n E\nc = {{\n{more}}}\n"),
            format!("a = <<E\n${{f({{\n{more}}})}}\nE\n"),
            format!("a = {{\n{most}}}\nb = {{\n{most}}}\n"),
        ] {
            assert!(check_size(&refused).is_err(), "{refused:.20}");
        }
    }
}
