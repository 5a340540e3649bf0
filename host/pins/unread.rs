//! Handles *unread* pins: engine version settings whose value could not be determined.
//!
//! An unread pin might select an old release, so it blocks patches in every directory that it could
//! apply to. The readers use this module to create such pins and to explain them to the user.

use std::collections::BTreeSet;

use super::{Pin, PinScope, ScopedPin};
use crate::model::{Model, Place};
use crate::workspace::{File, Obstacle, path};

/// Why the version of a pin is not known.
#[derive(Clone, Debug, PartialEq)]
pub enum UnreadVersion {
    /// The file cannot be read or parsed.
    File(Obstacle),
    /// The text is not a valid version in the product's notation.
    NotUnderstood,
    /// The version comes from a script, a variable or a template.
    Computed,
}

impl UnreadVersion {
    /// Classifies a text that could not be read as a version.
    pub fn classify(text: &str) -> Self {
        if text.starts_with('$') || contains_any(text, &["{{", "${", "$("]) {
            Self::Computed
        } else {
            Self::NotUnderstood
        }
    }

    /// Describes why the version at `place` is unknown, and what the user can do about it.
    pub fn cause(&self, model: &Model, place: &Place) -> Obstacle {
        let line = match model.tree.get(&place.path) {
            Some(file) => file.position(place.span.start).line,
            None => 1,
        };

        match self {
            Self::File(cause) => cause.clone(),
            Self::NotUnderstood => Obstacle::new(
                format!("the engine's version at line {line} is not understood"),
                "write a plain version",
            ),
            Self::Computed => Obstacle::new(
                format!("the engine's version at line {line} is computed"),
                "set a floor with `required_version`",
            ),
        }
    }
}

/// Creates placeholder pins for a file that cannot be read or parsed, one per folder that it might
/// refer to.
///
/// Returns no pins if the text is readable and contains none of the `keywords`.
pub(super) fn placeholder_pins(
    model: &Model,
    path: &str,
    file: &File,
    cause: &Obstacle,
    keywords: &[&str],
) -> Vec<ScopedPin> {
    let text = file.text().ok();
    if file.is_unreadable_by_engine() || text.is_some_and(|text| !contains_any(text, keywords)) {
        return Vec::new();
    }

    let mut pins = Vec::new();
    for folder in runnable_folders(model) {
        // A file whose text is not available may name any folder.
        if text.is_none_or(|text| may_name_folder(text, folder)) {
            let pin = Pin::in_unread_file(None, path, cause);
            pins.push(pin.with_scope(PinScope::Directory(folder.to_owned())));
        }
    }
    pins
}

/// Lists every folder in which a runner could start an engine: the directories that nothing calls,
/// and the Terragrunt units.
pub(super) fn runnable_folders(model: &Model) -> BTreeSet<&str> {
    let mut folders = BTreeSet::new();
    for directory in model.directories.values() {
        if directory.callers.is_empty() {
            folders.insert(directory.path());
        }
        folders.extend(directory.units.iter().map(String::as_str));
    }
    folders
}

pub(super) fn contains_any(text: &str, parts: &[&str]) -> bool {
    parts.iter().any(|part| text.contains(part))
}

/// Returns whether a text mentions a folder: by name, or through a glob such as `envs/*` for
/// `envs/prod`.
fn may_name_folder(text: &str, folder: &str) -> bool {
    // The repository root is a runner's default directory, so it needs no mention.
    if folder == "." {
        return true;
    }

    contains_word(text, path::name(folder))
        || path::ancestors(folder).any(|above| text.contains(&format!("{above}/*")))
}

fn contains_word(text: &str, word: &str) -> bool {
    for (start, _) in text.match_indices(word) {
        let before = &text[..start];
        let after = &text[start + word.len()..];
        if !before.ends_with(is_word_character) && !after.starts_with(is_word_character) {
            return true;
        }
    }
    false
}

fn is_word_character(character: char) -> bool {
    character.is_alphanumeric() || character == '-' || character == '_'
}
