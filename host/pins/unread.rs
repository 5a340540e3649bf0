//! Pins whose version is not known. Any of them may be old, so each holds the patches that it could govern.

use std::collections::BTreeSet;

use super::{Found, Pin, Reach};
use crate::model::{Engine, Model, Place, Range};
use crate::syntax::Span;
use crate::workspace::{File, path};

#[derive(Clone, Debug, PartialEq)]
pub enum Unread {
    /// The file cannot be read or parsed. This has the cause and the next step.
    File(String),
    NotUnderstood,
    /// A script, a variable or a template gives the version.
    Computed,
}

impl Unread {
    /// Why a text that is no version is none.
    pub fn of(text: &str) -> Self {
        let is_computed =
            text.starts_with('$') || ["{{", "${", "$("].iter().any(|mark| text.contains(mark));
        if is_computed {
            Self::Computed
        } else {
            Self::NotUnderstood
        }
    }

    /// The cause and the next step, as a clause about the pin's file.
    pub fn cause(&self, model: &Model, place: &Place) -> String {
        let line = model
            .tree
            .get(&place.path)
            .map_or(1, |file| file.position(place.span.start).0);
        match self {
            Self::File(cause) => cause.clone(),
            Self::NotUnderstood => {
                format!(
                    "the engine's version at line {line} is not understood; write a plain version"
                )
            }
            Self::Computed => {
                format!(
                    "the engine's version at line {line} is computed; set a floor with `required_version`"
                )
            }
        }
    }
}

impl Pin {
    /// Stands for whatever a file pins that cannot be read or parsed.
    pub(super) fn in_unread_file(engine: Option<Engine>, path: &str, cause: &str) -> Self {
        let place = Place {
            path: path.to_owned(),
            span: Span::default(),
        };
        Self {
            engine,
            range: Range::default(),
            place,
            firm: false,
            unread: Some(Unread::File(cause.to_owned())),
        }
    }
}

/// The pins that a runner's file may hold, though it cannot be read or parsed. One that has none of `keys` holds none.
pub(super) fn suspects(
    model: &Model,
    path: &str,
    file: &File,
    cause: &str,
    keys: &[&str],
) -> Found {
    let text = file.text().ok();
    if file.is_void() || text.is_some_and(|text| !keys.iter().any(|key| text.contains(key))) {
        return Found::new();
    }
    let pin = Pin::in_unread_file(None, path, cause);
    let folders = run_folders(model)
        .into_iter()
        .filter(|folder| text.is_none_or(|text| may_name(text, folder)));
    folders
        .map(|folder| (pin.clone(), Reach::Directory(folder.to_owned())))
        .collect()
}

/// Every folder in which a runner could start an engine.
pub(super) fn run_folders(model: &Model) -> BTreeSet<&str> {
    let entry_points = model
        .directories
        .values()
        .filter(|directory| directory.callers.is_empty())
        .map(|top| top.path());
    entry_points
        .chain(
            model
                .directories
                .values()
                .flat_map(|directory| &directory.units)
                .map(String::as_str),
        )
        .collect()
}

/// By its own name, or by a pattern for a folder above it. The top needs no name.
fn may_name(text: &str, folder: &str) -> bool {
    let is_part = |mark: char| mark.is_alphanumeric() || "-_".contains(mark);
    let name = path::name(folder);
    let stands_alone =
        |at: usize| !text[..at].ends_with(is_part) && !text[at + name.len()..].starts_with(is_part);
    folder == "."
        || text.match_indices(name).any(|(at, _)| stands_alone(at))
        || path::ancestors(folder).any(|above| text.contains(&format!("{above}/*")))
}
