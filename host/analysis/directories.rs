//! Decides which directories and files a check looks at.
//!
//! Most components run on directories of Terraform code. Others, such as the one for Crossplane,
//! check the whole repository: they search *candidate* files for *markers*, which are strings that
//! identify a file as relevant to them.

use std::collections::BTreeSet;
use std::sync::Arc;

use rayon::prelude::*;

use super::Analysis;
use crate::model::{Directory, DirectoryKind, Model};
use crate::rules::{Catalog, Run};
use crate::workspace::{File, is_installed, path};

impl Analysis {
    /// Lists the directories in scope that at least one component may need to check, sorted by
    /// path.
    pub(super) fn directories_to_check(&self, run: &Run) -> Vec<String> {
        let model = &run.view.model;

        // Load the candidate files in parallel now, because the later search for markers is
        // single-threaded.
        self.candidate_files(model)
            .into_par_iter()
            // The result is discarded, since `text()` caches it in the file.
            .for_each(|(_, file)| _ = file.text());

        let mut directories: BTreeSet<&str> =
            model.directories.keys().map(String::as_str).collect();
        if self.any_component_has_file_patterns() {
            directories.extend(model.tree.iter().map(|(file, _)| path::parent(file)));
        }
        directories.extend(run.folders_with_repository_results());
        directories.extend(model.all_units().map(|unit| unit.folder.as_str()));
        directories.extend(model.stack_folders());

        directories.retain(|path| self.workspace.covers(path) && !is_installed(path));
        directories.into_iter().map(str::to_owned).collect()
    }

    /// Lists the files that a whole-repository component searches for its markers, with their
    /// paths.
    pub(super) fn candidate_files<'m>(&self, model: &'m Model) -> Vec<(&'m str, &'m Arc<File>)> {
        let files: Vec<_> = model.tree.iter().collect();
        files
            .into_par_iter()
            .filter(|(path, file)| is_candidate_file(self.catalog(), path, file))
            .collect()
    }

    /// Returns whether a path is in scope and not excluded.
    pub(super) fn is_path_included(&self, path: &str) -> bool {
        self.workspace.covers(path) && !self.options.excludes(path)
    }

    /// Returns whether any component requests files by pattern. Such files can be in any directory.
    fn any_component_has_file_patterns(&self) -> bool {
        self.catalog()
            .components
            .iter()
            .any(|component| component.interests.has_patterns())
    }
}

/// Returns whether a component that checks the whole repository searches this file for its markers.
pub(super) fn is_candidate_file(catalog: &Catalog, path: &str, file: &File) -> bool {
    for component in &catalog.components {
        if let Some(reach) = component.interests.repository_files()
            && reach.is_candidate(path, file)
        {
            return true;
        }
    }
    false
}

/// Returns whether a component that checks the whole repository finds its markers in this file.
pub(super) fn contains_component_marker(catalog: &Catalog, path: &str, file: &File) -> bool {
    for component in &catalog.components {
        if let Some(reach) = component.interests.repository_files()
            && reach.is_marked(path, file)
        {
            return true;
        }
    }
    false
}

/// Returns whether a directory is a root or a published module.
pub(super) fn is_entry_point(directory: &Directory) -> bool {
    matches!(
        directory.kind,
        DirectoryKind::Root | DirectoryKind::Published
    )
}

/// Returns whether `model` has the identical file at `path`.
///
/// Trees share their unchanged files, so comparing pointers is enough.
pub(super) fn has_same_file(model: &Model, path: &str, file: &Arc<File>) -> bool {
    let model_file = model.tree.get(path);
    model_file.is_some_and(|model_file| Arc::ptr_eq(model_file, file))
}
