//! Reads HCL's native syntax with hcl-edit, which no other module knows. [`quirks`] makes up for its faults.

mod limits;
mod lower;
mod quirks;

use hcl_edit::parser;

use super::tokens::Form;
use super::{Body, Expr, SyntaxError};
pub use limits::HIGHEST;
pub(super) use limits::within_height;
use lower::Lowering;

pub fn parse_body(text: &str) -> Result<Body, SyntaxError> {
    limits::check(text)?;
    let (body, corrections) = quirks::parse(text, Form::Body, parser::parse_body)?;
    within_height(
        Lowering {
            corrections: &corrections,
            text,
            shift: 0,
        }
        .body(&body),
    )
}

/// Parses one expression whose first byte is at `offset` of some file.
pub fn parse_expr(source: &str, offset: usize) -> Option<Expr> {
    let (expr, corrections) = quirks::parse(source, Form::Expression, parser::parse_expr).ok()?;
    let lowering = Lowering {
        corrections: &corrections,
        text: source,
        shift: offset,
    };
    Some(lowering.expr(&expr)).filter(|expr| expr.height() <= HIGHEST)
}

/// Parses a template that has no quotes around it.
pub(super) fn parse_template(text: &str) -> Option<Expr> {
    let (template, corrections) =
        quirks::parse(text, Form::Template, parser::parse_template).ok()?;
    Some(
        Lowering {
            corrections: &corrections,
            text,
            shift: 0,
        }
        .unwrapped(template.iter().collect()),
    )
}

pub fn is_identifier(text: &str) -> bool {
    hcl_edit::Ident::try_new(text).is_ok()
}

#[cfg(test)]
mod tests;
