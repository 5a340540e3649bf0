//! The engines' numbers have 512 bits, and more spellings than hcl-edit reads.

use hcl_edit::expr::UnaryOperator;

use super::Masked;
use crate::syntax::tokens::Token;
use crate::syntax::{Expr, Kind, SyntaxError};

/// So many decimal digits always survive in an `f64`.
const EXACT_DIGITS: usize = f64::DIGITS as usize;

pub fn mask(masked: &mut Masked, token: Token, previous: Option<Token>) -> Result<(), SyntaxError> {
    // As in `list.0`.
    let is_index = previous.is_some_and(|before| before.text == ".");
    let refuse = |message| Err(SyntaxError::new(message, token.span));
    let Ok(value) = token.text.parse::<f64>() else {
        return refuse(if is_index {
            "write these indexes in square brackets"
        } else {
            "this is no number"
        });
    };
    if is_index && token.text.contains('.') {
        return refuse("write these indexes in square brackets");
    }
    if is_index {
        // Such as `list.01`.
        let plain = value.to_string();
        if plain.len() <= token.text.len() {
            masked.cover(
                token.span,
                &format!("{plain:>width$}", width = token.text.len()),
                b' ',
            );
        }
        return Ok(());
    }
    let mut real = Expr::number(0);
    if !is_read_exactly(token.text, value) {
        masked.cover(token.span, "", b'0');
        real = Expr::call("tonumber", vec![Expr::string(token.text)]);
        masked
            .corrections
            .numbers
            .insert(token.span.start, real.clone());
    } else if value != 0.0 {
        return Ok(());
    }
    // hcl-edit takes a sign for part of the number, and has no negative zero.
    if let Some(minus) = previous.filter(|before| before.text == "-") {
        masked.corrections.numbers.insert(
            minus.span.start,
            Kind::Unary(UnaryOperator::Neg, real).into(),
        );
    }
    Ok(())
}

fn is_read_exactly(number: &str, value: f64) -> bool {
    if number.parse::<i64>().is_ok() {
        return true;
    }
    let mantissa = number.split(['e', 'E']).next().unwrap_or_default();
    let digits = mantissa
        .trim_matches(['0', '.'])
        .bytes()
        .filter(u8::is_ascii_digit)
        .count();
    let is_in_range =
        digits == 0 || (value.is_normal() && value < 10f64.powi(f64::DIGITS.cast_signed()));
    !mantissa.ends_with('.') && digits <= EXACT_DIGITS && is_in_range
}
