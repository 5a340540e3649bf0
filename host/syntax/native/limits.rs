//! Enforces size limits on HCL files.
//!
//! Without them, a very large file could take minutes or gigabytes to parse, or overflow the stack
//! of a rule. [`check_size`] runs on the tokens before parsing, and [`check_height`] runs on the
//! resulting syntax tree.

use crate::syntax::tokens::{Enclosure, Form, TokenKind, tokens};
use crate::syntax::{Body, Span, SyntaxError};

/// The maximum nesting depth of an expression, counting each step of a traversal as a level.
///
/// Rules recurse over expressions on a small stack.
pub const MAX_EXPR_HEIGHT: u32 = 512;

/// The maximum number of keys in one object.
const MAX_KEYS: usize = 25_000;

/// The maximum sum of the squared key counts of all objects in a file.
///
/// The parser compares each key with all earlier keys of its object, which takes quadratic time.
const MAX_KEY_COST: usize = MAX_KEYS * MAX_KEYS;

/// The maximum number of operators, commas and opening brackets in a file.
const MAX_PUNCTUATION: usize = 2_000_000;

/// The file size below which no limit can be reached, as an entry such as `a=1,` needs four bytes.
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

        // An object's entry is written `a = 1` or `a: 1`.
        let ends_key = token.within == Enclosure::Object && matches!(token.text, "=" | ":");
        match token.kind {
            TokenKind::Open => key_counts.push(0),
            TokenKind::Close => {
                key_counts.pop();
            }
            TokenKind::Symbol if ends_key && let Some(count) = key_counts.last_mut() => {
                // Adding a key raises the cost from n^2 to (n + 1)^2, which is 2n + 1 more.
                key_cost += 2 * *count + 1;
                *count += 1;
            }
            _ => {}
        }

        let span = Span::empty_at(token.span.start);
        if key_cost > MAX_KEY_COST {
            let message =
                format!("its objects have too many keys, of which one may hold {MAX_KEYS}");
            return Err(SyntaxError::limit_exceeded(message, span));
        }
        if punctuation > MAX_PUNCTUATION {
            let message =
                format!("it has more than {MAX_PUNCTUATION} operators, commas and brackets");
            return Err(SyntaxError::limit_exceeded(message, span));
        }
    }
    Ok(())
}

/// Checks that no argument in `body` or its nested blocks is deeper than [`MAX_EXPR_HEIGHT`].
pub fn check_height(body: &Body) -> Result<(), SyntaxError> {
    for attribute in &body.attributes {
        if attribute.value.height() > MAX_EXPR_HEIGHT {
            let message = format!("an expression has more than {MAX_EXPR_HEIGHT} levels");
            return Err(SyntaxError::limit_exceeded(message, attribute.span));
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
        let keys_at_limit = "key = 1\n".repeat(MAX_KEYS);
        let keys_over_limit = "key = 1\n".repeat(MAX_KEYS + 1);

        for accepted in [
            format!("a = {{\n{keys_at_limit}}}\n"),
            format!("a = 1\nlocals {{\n{keys_over_limit}}}\n"),
            format!("a = <<E\n{{\n{keys_over_limit}}}\nE\n"),
            format!("/* a = {{\n{keys_over_limit}*/"),
        ] {
            assert!(check_size(&accepted).is_ok(), "{accepted:.20}");
        }

        for refused in [
            format!("b {{\na = f({{\n{keys_over_limit}}})\n}}\n"),
            format!("a = \"\\\"\"\nb = <<-E\n é\n E\nc = {{\n{keys_over_limit}}}\n"),
            format!("a = <<E\n${{f({{\n{keys_over_limit}}})}}\nE\n"),
            format!("a = {{\n{keys_at_limit}}}\nb = {{\n{keys_at_limit}}}\n"),
        ] {
            assert!(check_size(&refused).is_err(), "{refused:.20}");
        }
    }
}
