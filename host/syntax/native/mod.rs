//! Parses HCL's native syntax. This is the only module that depends on the `hcl-edit` crate.
//!
//! [`quirks`] works around the differences between hcl-edit and the parser of Terraform and
//! OpenTofu. [`lower`] converts hcl-edit's syntax tree to regraft's, and [`limits`] rejects input
//! that is too large.

mod limits;
mod lower;
mod quirks;
#[cfg(test)]
mod tests;

use hcl_edit::parser;

use super::tokens::Form;
use super::{Body, Expr, SyntaxError};
pub use limits::MAX_EXPR_HEIGHT;
pub(super) use limits::check_height;
use lower::Lowering;

/// Parses a whole file.
pub fn parse_body(text: &str) -> Result<Body, SyntaxError> {
    limits::check_size(text)?;

    let parsed = quirks::parse(text, Form::Body, parser::parse_body)?;
    let body = Lowering::new(text, 0, &parsed.corrections).lower_body(&parsed.tree);

    check_height(&body)?;
    Ok(body)
}

/// Parses one expression whose first byte is at `offset` of some file.
///
/// Returns `None` if it does not parse, or has more than [`MAX_EXPR_HEIGHT`] levels.
pub fn parse_expr(source: &str, offset: usize) -> Option<Expr> {
    let parsed = quirks::parse(source, Form::Expression, parser::parse_expr).ok()?;
    let expr = Lowering::new(source, offset, &parsed.corrections).lower_expr(&parsed.tree);

    (expr.height() <= MAX_EXPR_HEIGHT).then_some(expr)
}

/// Parses a template that has no quotes around it.
pub(super) fn parse_template(text: &str) -> Option<Expr> {
    let parsed = quirks::parse(text, Form::Template, parser::parse_template).ok()?;
    let elements: Vec<_> = parsed.tree.iter().collect();

    Some(Lowering::new(text, 0, &parsed.corrections).lower_quoted_template(&elements))
}

/// Returns whether `text` can be written as a name, without quotes.
pub fn is_identifier(text: &str) -> bool {
    hcl_edit::Ident::try_new(text).is_ok()
}
