//! Searches Dockerfiles, Makefiles and pipelines line by line for Terraform and OpenTofu versions.
//!
//! `collect` uses this for files whose structure is not parsed. It matches image tags and
//! conventional variable names, so the resulting pins specify no directory:
//!
//! ```text
//! FROM hashicorp/terraform:1.5.7
//! TOFU_VERSION ?= 1.9.0
//! ```

use super::products::conventions::{
    ATLANTIS_SERVER, BUILD_FILE_NAMES, IMAGES, PIPELINE_PATH_PARTS, VERSION_VARIABLES,
};
use super::unread::contains_any;
use super::{Notation, Pin, place_of_slice};
use crate::model::Engine;
use crate::workspace::path;

/// A pin that was found without knowing the format of its file.
pub(super) struct PlainTextPin {
    pub pin: Pin,
    /// Whether the pin is an Atlantis server's default, which applies to projects with no version.
    is_atlantis_default: bool,
}

/// Returns whether a file is a build file or a pipeline, going by its path.
pub(super) fn may_contain_pins(path: &str) -> bool {
    let name = path::name(path);
    for build_file in BUILD_FILE_NAMES {
        if name.starts_with(build_file) || name.ends_with(build_file) {
            return true;
        }
    }

    name.ends_with(".mk") || (path::is_yaml(path) && contains_any(path, &PIPELINE_PATH_PARTS))
}

/// Finds the pins in the text of the file at `path`.
pub(super) fn find_pins(path: &str, text: &str) -> Vec<PlainTextPin> {
    let mut search = FileSearch {
        path,
        text,
        pins: Vec::new(),
    };

    for line in lines_without_comments(text) {
        for variable in VERSION_VARIABLES {
            if let Some(version) = assigned_word(line, variable.key) {
                search.add(variable.engine, version);
            }
        }

        for image in IMAGES {
            if let Some((_, tag)) = line.split_once(image.key) {
                search.add(image.engine, first_word(tag));
            }
        }

        if let Some(version) = assigned_to_any(line, ATLANTIS_SERVER.default_version) {
            search.add_atlantis_default(version);
        }
    }
    search.pins
}

/// Finds the first of the pins that is the default of an Atlantis server.
pub(super) fn find_atlantis_default(pins: &[PlainTextPin]) -> Option<&Pin> {
    let default = pins.iter().find(|found| found.is_atlantis_default)?;
    Some(&default.pin)
}

/// The state of the search in one file.
struct FileSearch<'t> {
    path: &'t str,
    text: &'t str,
    pins: Vec<PlainTextPin>,
}

impl FileSearch<'_> {
    fn add(&mut self, engine: Engine, word: &str) {
        if let Some(pin) = self.parse_pin(engine, word) {
            self.pins.push(PlainTextPin {
                pin,
                is_atlantis_default: false,
            });
        }
    }

    fn add_atlantis_default(&mut self, word: &str) {
        let engine = find_atlantis_engine(self.text).unwrap_or(Engine::Terraform);
        if let Some(pin) = self.parse_pin(engine, word) {
            self.pins.push(PlainTextPin {
                pin,
                is_atlantis_default: true,
            });
        }
    }

    /// Reads a word of the text as a version. Returns `None` if it sets no upper limit.
    fn parse_pin(&self, engine: Engine, word: &str) -> Option<Pin> {
        // Strip the variant from an image tag such as `1.9.0-minimal`.
        let version = word.split('-').next()?;
        let place = place_of_slice(self.path, self.text, version);

        let pin = Pin::parse(Some(engine), Notation::Constraint, version, place);
        pin.range.below.is_some().then_some(pin)
    }
}

/// Finds the engine that an Atlantis server runs by default.
fn find_atlantis_engine(text: &str) -> Option<Engine> {
    for line in lines_without_comments(text) {
        for setting in ATLANTIS_SERVER.default_engine {
            if let Some(engine) = assigned_word(line, setting).and_then(Engine::from_name) {
                return Some(engine);
            }
        }
    }
    None
}

fn lines_without_comments(text: &str) -> impl Iterator<Item = &str> {
    text.lines()
        .filter(|line| !line.trim_start().starts_with('#'))
}

fn assigned_to_any<'t>(line: &'t str, names: &[&str]) -> Option<&'t str> {
    names.iter().find_map(|name| assigned_word(line, name))
}

/// Returns the word after `NAME=`, `NAME ?= `, `NAME: ` or `NAME `.
fn assigned_word<'t>(line: &'t str, name: &str) -> Option<&'t str> {
    for (start, _) in line.match_indices(name) {
        if line[..start].ends_with(rules_out_assignment) {
            continue;
        }

        let after_name = &line[start + name.len()..];
        let value = after_name.trim_start_matches([' ', '\t', '=', ':', '?', '"', '\'']);
        // Without a separator, the match is only the start of a longer name, as in
        // `TF_VERSION_FILE`.
        if value.len() < after_name.len() {
            return Some(first_word(value));
        }
    }
    None
}

/// Returns whether the character before a name shows that this is no assignment to it, as in
/// `MY_NAME` or `$(NAME)`.
fn rules_out_assignment(character: char) -> bool {
    character.is_alphanumeric() || "_${(".contains(character)
}

fn first_word(text: &str) -> &str {
    text.split(ends_word).next().unwrap_or(text)
}

fn ends_word(character: char) -> bool {
    !character.is_ascii_alphanumeric() && character != '.' && character != '-'
}
