//! Finds scripts, policies and other files that read a composition's `spec.resources`.
//!
//! The conversion moves the templates into a pipeline step, so a command like the following would
//! silently find nothing. Such a *template reader* blocks the conversion.
//!
//! ```text
//! yq '.spec.resources[0].base' composition.yaml
//! ```

use std::collections::BTreeSet;

use crate::manifests::file::SourceFile;
use crate::manifests::object::Object;
use crate::manifests::repository::Repository;
use crate::manifests::{Refusal, path};

use crate::composition;

/// The paths that the conversion moves, in dotted and JSON Pointer notation.
const MOVED_PATHS: [&str; 4] = [
    "spec.resources",
    "spec/resources",
    "spec.patchSets",
    "spec/patchSets",
];

/// The files of a repository that read templates.
pub struct TemplateReaders {
    readers: Vec<TemplateReader>,
}

struct TemplateReader {
    file_path: String,
    /// The number of the first line that contains a moved path.
    line_number: usize,
    /// The compositions that the file mentions. If empty, the file may read any composition.
    composition_names: Vec<String>,
}

impl TemplateReaders {
    pub(super) fn search(repository: &Repository) -> Self {
        let kustomize_paths = repository.kustomize_paths();

        let mut readers = Vec::new();
        for file in repository.search(&MOVED_PATHS) {
            if is_handled_by_conversion(&file, &kustomize_paths) {
                continue;
            }
            if let Some(reader) = TemplateReader::read(repository, &file) {
                readers.push(reader);
            }
        }
        Self { readers }
    }

    /// Returns an error if some file may read the templates of this native composition.
    pub(super) fn require_none_for(&self, object: &Object) -> Result<(), Refusal> {
        if !composition::is_native(object) {
            return Ok(());
        }

        for reader in &self.readers {
            let names = &reader.composition_names;
            if names.is_empty() || names.contains(&object.name()) {
                return Err(format!(
                    "{}:{} addresses a composition's templates, which move to \
                     `spec.pipeline[].input`. Change that line first.",
                    reader.file_path, reader.line_number
                ));
            }
        }
        Ok(())
    }
}

impl TemplateReader {
    /// Builds a reader from a file that contains a moved path and mentions a composition, by name,
    /// file name or kind. Returns `None` for any other file.
    fn read(repository: &Repository, file: &SourceFile) -> Option<Self> {
        let line = file.lines().find(|line| has_moved_path(line.text))?;
        let words: Vec<&str> = file.text.split(is_word_separator).collect();

        let mut composition_names = Vec::new();
        for object in composition::all(repository) {
            let name = object.name();
            if words.contains(&name.as_str()) || words.contains(&path::name(&object.file.path)) {
                composition_names.push(name);
            }
        }
        if composition_names.is_empty() && !words.iter().copied().any(is_composition_kind_name) {
            return None;
        }

        Some(Self {
            file_path: file.path.clone(),
            line_number: file.line_number(line.range.start),
            composition_names,
        })
    }
}

/// Returns whether a file is a kustomization, a kustomize patch or a composition, all of which the
/// conversion handles itself.
fn is_handled_by_conversion(file: &SourceFile, kustomize_paths: &BTreeSet<&str>) -> bool {
    kustomize_paths.contains(file.path.as_str())
        || file.contains("compositeTypeRef:")
        || file.contains("\"compositeTypeRef\"")
}

/// Returns whether a line refers to one of [`MOVED_PATHS`] outside a comment.
fn has_moved_path(line: &str) -> bool {
    if line.starts_with('#') {
        return false;
    }

    // Ignore matches followed by a key, such as a container's `spec.resources.limits`.
    MOVED_PATHS
        .iter()
        .flat_map(|moved| line.split(moved).skip(1))
        .any(|rest| {
            !rest
                .trim_start_matches(['.', '/'])
                .starts_with(char::is_alphabetic)
        })
}

fn is_word_separator(character: char) -> bool {
    !character.is_alphanumeric() && !"-_.".contains(character)
}

/// Returns whether a word is the kind or its plural, with or without the group.
fn is_composition_kind_name(word: &str) -> bool {
    let word = word.to_lowercase();
    matches!(word.split('.').next(), Some("composition" | "compositions"))
}
