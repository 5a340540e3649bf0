//! Opens the YAML files of runners, and reads their scalars as pins.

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
    /// Reads a node as a version. Null, or a node that is no scalar, leaves the version open.
    pub(super) fn from_yaml(node: Cursor, engine: Option<Engine>, notation: Notation) -> Self {
        let text = match node.text() {
            None | Some("~" | "null") => "",
            Some(text) => text,
        };
        Self::parse(engine, notation, text, place_of(node))
    }
}

/// Returns where a node is written. For a scalar, that leaves out the quotes.
pub(super) fn place_of(node: Cursor) -> Place {
    let document = node.document;
    let span = node.span();
    let written = document.text.get(span.range()).unwrap_or_default();

    if let Some(value) = node.text()
        && !value.is_empty()
        && let Some(start) = written.find(value)
    {
        let unquoted = &written[start..start + value.len()];
        return place_of_slice(document.path, document.text, unquoted);
    }

    Place {
        path: document.path.to_owned(),
        span,
    }
}
