//! Finds scripts, policies and the like that read a composition's templates at `spec.resources`.
//!
//! The conversion moves the templates, so such a file would silently find nothing there.

use std::collections::BTreeSet;

use crate::manifests::file::SourceFile;
use crate::manifests::object::Object;
use crate::manifests::repository::Repository;
use crate::manifests::{Refusable, path};

use crate::composition;

/// The ways to spell the paths that move.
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
    /// The first line that has a path which moves.
    line_number: usize,
    /// The compositions that the file names. If there are none, it may mean any.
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

    /// Refuses if a file may read the templates of a native composition.
    pub(super) fn require_none_for(&self, object: &Object) -> Refusable<()> {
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
    /// Returns `None` unless the file has a path that moves, and speaks of compositions.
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
        if composition_names.is_empty() && !words.iter().copied().any(names_composition_kind) {
            return None;
        }

        Some(Self {
            file_path: file.path.clone(),
            line_number: file.line_number(line.range.start),
            composition_names,
        })
    }
}

/// Returns whether a file is a kustomization, a patch of one, or holds a composition.
fn is_handled_by_conversion(file: &SourceFile, kustomize_paths: &BTreeSet<&str>) -> bool {
    kustomize_paths.contains(file.path.as_str())
        || file.contains("compositeTypeRef:")
        || file.contains("\"compositeTypeRef\"")
}

fn has_moved_path(line: &str) -> bool {
    if line.starts_with('#') {
        return false;
    }

    // The `resources` of a container go on with a word, `limits` or `requests`.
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
fn names_composition_kind(word: &str) -> bool {
    let word = word.to_lowercase();
    matches!(word.split('.').next(), Some("composition" | "compositions"))
}
