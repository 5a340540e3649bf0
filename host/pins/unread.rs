//! Handles the pins whose version is not known.
//!
//! Any of them may name an old release, so each blocks the patches that it could govern.

use std::collections::BTreeSet;

use super::{Pin, PinScope, ScopedPin};
use crate::model::{Model, Place};
use crate::workspace::{File, Obstacle, path};

/// Why the version of a pin is not known.
#[derive(Clone, Debug, PartialEq)]
pub enum UnreadVersion {
    /// The file cannot be read or parsed.
    File(Obstacle),
    /// The text is no version in the notation of its product.
    NotUnderstood,
    /// A script, a variable or a template gives the version.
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

    /// Returns the cause and the next step, as clauses about the file of the pin at `place`.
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

/// Lists the pins that a file may hold although it cannot be read or parsed: one for each folder
/// that it may name. A text with none of the `keywords` holds no pin.
pub(super) fn possible_pins(
    model: &Model,
    path: &str,
    file: &File,
    cause: &Obstacle,
    keywords: &[&str],
) -> Vec<ScopedPin> {
    let text = file.text().ok();
    if file.is_void() || text.is_some_and(|text| !contains_any(text, keywords)) {
        return Vec::new();
    }

    let mut pins = Vec::new();
    for folder in runnable_folders(model) {
        if text.is_none_or(|text| may_name_folder(text, folder)) {
            let pin = Pin::in_unread_file(None, path, cause);
            pins.push(pin.governing(PinScope::Directory(folder.to_owned())));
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

/// Returns whether a text has the name of a folder as a word, or a pattern for a folder above it.
fn may_name_folder(text: &str, folder: &str) -> bool {
    // A runner starts at the top without being told to.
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
