//! Provides the YAML helpers that the CI and runner readers share.
//!
//! The helpers parse a file, and convert a scalar to a pin (an engine version) with its source
//! location.

use super::{Notation, Pin, place_of_slice};
use crate::model::{Engine, Place};
use crate::syntax::yaml::{Cursor, Document};
use crate::workspace::{File, Obstacle};

/// Parses the documents of a file. The error says why the file cannot be read, and what to do.
pub(super) fn parse_documents<'t>(
    path: &'t str,
    file: &'t File,
) -> Result<Vec<Document<'t>>, Obstacle> {
    let text = file.text().map_err(Obstacle::clone)?;
    Document::parse_all(path, text)
        .map_err(|cause| Obstacle::new(format!("it cannot be read as YAML ({cause})"), "mend it"))
}

impl Pin {
    /// Parses a YAML node as a version. A null or non-scalar node allows any release.
    pub(super) fn from_yaml(node: Cursor, engine: Option<Engine>, notation: Notation) -> Self {
        let text = match node.text() {
            // `~` and `null` are YAML's spellings of null. Every notation reads "" as any release.
            None | Some("~" | "null") => "",
            Some(text) => text,
        };
        Self::parse(engine, notation, text, place_of(node))
    }
}

/// Returns the source location of a node, excluding the quotes of a scalar.
pub(super) fn place_of(node: Cursor) -> Place {
    let document = node.document;
    let span = node.span();
    let source_text = document.text.get(span.range()).unwrap_or_default();

    if let Some(value) = node.text()
        && !value.is_empty()
        && let Some(start) = source_text.find(value)
    {
        let unquoted = &source_text[start..start + value.len()];
        return place_of_slice(document.path, document.text, unquoted);
    }

    Place {
        path: document.path.to_owned(),
        span,
    }
}
