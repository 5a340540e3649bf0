//! Handles number literals that hcl-edit would round or reject.
//!
//! Terraform and OpenTofu use 512-bit numbers and accept more notations than hcl-edit. Such a
//! literal is *masked*: overwritten with zeros in the text that hcl-edit parses, while its real
//! value is recorded for the conversion of the syntax tree.

use hcl_edit::expr::UnaryOperator;

use super::MaskedText;
use crate::syntax::tokens::Token;
use crate::syntax::{Expr, ExprKind, SyntaxError};

/// The number of significant decimal digits that an `f64` always preserves.
const EXACT_DIGITS: usize = f64::DIGITS as usize;

/// Masks `number` if hcl-edit would misread it, and records its real value.
///
/// A number that an `f64` cannot represent becomes `tonumber("...")`, which keeps all its digits.
pub(super) fn mask(
    masked: &mut MaskedText,
    number: Token,
    previous: Option<Token>,
) -> Result<(), SyntaxError> {
    // A number after a dot is an index, as in `list.0`.
    if previous.is_some_and(|token| token.text == ".") {
        return mask_legacy_index(masked, number);
    }
    let Ok(value) = number.text.parse::<f64>() else {
        return Err(SyntaxError::new("this is no number", number.span));
    };

    let real_value = if !is_read_exactly(number.text, value) {
        let call = Expr::call("tonumber", vec![Expr::string(number.text)]);
        masked.fill(number.span, b'0');
        masked
            .corrections
            .numbers
            .insert(number.span.start, call.clone());
        call
    } else if value == 0.0 {
        Expr::number(0)
    } else {
        return Ok(());
    };

    // Record a leading minus separately. hcl-edit now sees a zero, parses the minus as part of it,
    // and has no negative zero, so the sign would be lost.
    if let Some(minus) = previous
        && minus.text == "-"
    {
        let negated = Expr::from(ExprKind::Unary(UnaryOperator::Neg, real_value));
        masked.corrections.numbers.insert(minus.span.start, negated);
    }
    Ok(())
}

/// Rewrites an index after a dot into a form that hcl-edit accepts: `list.01` becomes `list. 1`.
fn mask_legacy_index(masked: &mut MaskedText, index: Token) -> Result<(), SyntaxError> {
    // Reject `list.0.1`. Like Terraform's scanner, the tokenizer reads `0.1` as one number.
    let value = match index.text.parse::<f64>() {
        Ok(value) if !index.text.contains('.') => value,
        _ => {
            let message = "write these indexes in square brackets";
            return Err(SyntaxError::new(message, index.span));
        }
    };

    let canonical_index = value.to_string();
    let width = index.text.len();
    // A mask cannot be longer than its text, so `1e3`, which is `1000`, stays unmasked.
    if canonical_index.len() <= width {
        masked.replace(index.span, &format!("{canonical_index:>width$}"));
    }
    Ok(())
}

/// Returns whether hcl-edit reads `number` without loss. `value` is the nearest `f64`.
fn is_read_exactly(number: &str, value: f64) -> bool {
    if number.parse::<i64>().is_ok() {
        return true;
    }

    let mantissa = number.split(['e', 'E']).next().unwrap_or_default();
    // Terraform accepts `1.e3`, with no digit after the dot, but hcl-edit does not.
    if mantissa.ends_with('.') {
        return false;
    }

    let significant_digits = mantissa.trim_matches(['0', '.']);
    let digit_count = significant_digits
        .bytes()
        .filter(u8::is_ascii_digit)
        .count();
    // The number is a zero, such as `0.0` or `0e5`.
    if digit_count == 0 {
        return true;
    }

    // `is_normal` is false after an overflow or an underflow, as with `1e999` and `1e-999`.
    let is_in_range = value.is_normal() && value < 10f64.powi(f64::DIGITS.cast_signed());
    digit_count <= EXACT_DIGITS && is_in_range
}
