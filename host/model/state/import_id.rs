//! Builds the import id of a resource whose import id differs from its `id` attribute.
//!
//! The id is described by an [`ImportId`] template, which `State::import_id` fills in with the
//! attributes of one instance.

use crate::syntax::{Expr, ExprKind, TraversalStep, parse_expr};

/// A template over the attributes of one object, such as `"${self.zone}/${self.name}"`.
pub struct ImportId {
    parts: Vec<TemplatePart>,
}

enum TemplatePart {
    Text(String),
    /// `self.NAME`.
    Attribute(String),
    /// A value that the instance does not contain, such as an attribute of a data source.
    Unknown,
}

impl ImportId {
    /// Parses a template from an HCL string expression, including its quotes.
    pub fn parse(template: &str) -> Option<Self> {
        let template = parse_expr(template, 0)?;
        let parts = match template.kind() {
            ExprKind::Template(parts) => parts.iter().map(TemplatePart::from_expr).collect(),
            _ => vec![TemplatePart::from_expr(&template)],
        };
        Some(Self { parts })
    }

    /// Fills in the template with an instance's attributes. Unknown parts are copied from the
    /// corresponding part of the instance's `id`.
    ///
    /// Returns `None` if an attribute is missing, or if the `id` does not match the template.
    pub fn fill_in<'a>(&self, attribute: impl Fn(&str) -> Option<&'a str>) -> Option<String> {
        // Split the template at its unknown parts, into pieces of known text.
        let mut pieces = vec![String::new()];
        for part in &self.parts {
            match part {
                TemplatePart::Text(text) => pieces.last_mut()?.push_str(text),
                TemplatePart::Attribute(name) => pieces.last_mut()?.push_str(attribute(name)?),
                TemplatePart::Unknown => pieces.push(String::new()),
            }
        }

        if pieces.len() == 1 {
            return pieces.pop();
        }
        fill_gaps_from_id(&pieces, attribute("id")?)
    }
}

impl TemplatePart {
    fn from_expr(expr: &Expr) -> Self {
        if let Some(text) = expr.as_str() {
            return Self::Text(text.to_owned());
        }

        match expr.as_reference() {
            Some(("self", [TraversalStep::Attr(name, _)])) => Self::Attribute(name.clone()),
            _ => Self::Unknown,
        }
    }
}

/// Joins the pieces, filling each gap with the text found between them in `id`.
///
/// Pieces are matched case-insensitively but keep their own case, because two resource types may
/// capitalise the same path differently:
///
/// ```text
/// pieces   "/Groups/", "/web"
/// id       /groups/42/web
/// result   /Groups/42/web
/// ```
fn fill_gaps_from_id(pieces: &[String], id: &str) -> Option<String> {
    let lowercase_id = id.to_ascii_lowercase();

    let mut result = String::new();
    let mut position = 0;
    for (index, piece) in pieces.iter().enumerate() {
        let rest = &lowercase_id[position..];
        let lowercase_piece = piece.to_ascii_lowercase();

        // The first piece must start the id, and the last one must end it.
        let gap_length = if index == 0 {
            rest.starts_with(&lowercase_piece).then_some(0)?
        } else if index + 1 == pieces.len() {
            rest.strip_suffix(&lowercase_piece)?.len()
        } else {
            rest.find(&lowercase_piece)?
        };

        result += &id[position..position + gap_length];
        result += piece;
        position += gap_length + piece.len();
    }
    Some(result)
}
