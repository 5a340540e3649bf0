//! Compares two revisions of a repository, and finds the directories that a change affects.
//!
//! The *head* is the revision being checked, and the *base* is the earlier revision that it is
//! compared with. A change to a module also affects its callers, so the comparison follows the call
//! graph.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use rayon::prelude::*;

use super::{Directory, Model, ModuleFile, Role, terragrunt};
use crate::workspace::path;

impl Model {
    /// Finds the directory of the base that corresponds to `directory`: the one at the same path,
    /// or else the one that it was moved from.
    pub fn counterpart_in_base<'b>(
        &self,
        directory: &Directory,
        base: &'b Model,
    ) -> Option<&'b Directory> {
        base.get(directory.path())
            .or_else(|| find_moved_from(self, directory, base))
    }

    /// Returns whether `directory`, or one that it calls at any depth, differs from the base.
    pub fn differs_from_base(&self, directory: &Directory, base: &Model) -> bool {
        for in_head in self.with_callees(directory) {
            let Some(in_base) = base.get(in_head.path()) else {
                return true;
            };
            // Revisions share one `Module` if its files are unchanged, so comparing pointers is
            // enough.
            if !Arc::ptr_eq(&in_head.module, &in_base.module)
                || in_head.calls != in_base.calls
                || !terragrunt::generate_same_settings(self, in_head, base, in_base)
            {
                return true;
            }
        }
        false
    }

    /// Returns the folders whose analysis may differ between this revision and the base.
    ///
    /// Returns `None` if every folder may be affected.
    pub fn affected_folders<'m>(&'m self, base: &'m Model) -> Option<HashSet<&'m str>> {
        if self.pins().releases != base.pins().releases {
            return None;
        }

        let changed_files: Vec<&str> = self.tree.differences(&base.tree).collect();
        let changed_directories = find_changed_directories(self, base, &changed_files);

        let mut folders: HashSet<&str> = changed_files.into_iter().map(path::parent).collect();
        add_related_directories(self, &changed_directories, &mut folders);
        add_related_directories(base, &changed_directories, &mut folders);
        Some(folders)
    }
}

/// How similar two directories are. The derived ordering compares `shared_names` first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Similarity {
    shared_names: usize,
    has_same_folder_name: bool,
}

/// Finds the directory that `directory` was most likely moved from.
///
/// A candidate exists only in the base, and at least half of its resource and module names also
/// occur in `directory`. The most similar candidate is returned.
fn find_moved_from<'b>(
    head: &Model,
    directory: &Directory,
    base: &'b Model,
) -> Option<&'b Directory> {
    let names = resource_and_call_names(directory);

    let mut best_similarity = None;
    let mut best_candidate = None;
    for candidate in base.directories.values() {
        if candidate.kind != directory.kind || head.get(candidate.path()).is_some() {
            continue;
        }

        let candidate_names = resource_and_call_names(candidate);
        let shared_names = candidate_names.intersection(&names).count();
        // `.max(1)` rejects a candidate that has no resources or calls at all.
        if shared_names * 2 < candidate_names.len().max(1) {
            continue;
        }

        let similarity = Some(Similarity {
            shared_names,
            has_same_folder_name: path::name(candidate.path()) == path::name(directory.path()),
        });
        // `None` sorts below any `Some`, so the first candidate always passes.
        if similarity >= best_similarity {
            best_similarity = similarity;
            best_candidate = Some(candidate);
        }
    }
    best_candidate
}

fn resource_and_call_names(directory: &Directory) -> BTreeSet<&str> {
    let resources = directory.module.declared("resource");
    let calls = directory.module.declared("module");

    let mut names = BTreeSet::new();
    for item in resources.chain(calls) {
        if let Some(name) = item.block.labels.last() {
            names.insert(name.text.as_str());
        }
    }
    names
}

/// Returns the paths of the directories that were added, changed or removed since the base.
fn find_changed_directories<'m>(
    head: &'m Model,
    base: &'m Model,
    changed_files: &[&str],
) -> Vec<&'m str> {
    let units_may_differ = changed_files.iter().any(|file| unit_may_include(file));

    let mut changed: Vec<&str> = head
        .directories
        .par_iter()
        .filter(|(_, directory)| {
            (units_may_differ && !directory.units.is_empty())
                || !is_same_in_base(head, directory, base)
        })
        .map(|(path, _)| path.as_str())
        .collect();

    for path in base.directories.keys() {
        if head.get(path).is_none() {
            changed.push(path);
        }
    }
    changed
}

/// Returns whether a Terragrunt unit may include this file.
fn unit_may_include(file: &str) -> bool {
    // An `.hcl` file with a role is a lock file or a test, which Terragrunt does not include.
    Role::from_path(file).is_none() && file.trim_end_matches(".json").ends_with(".hcl")
}

fn is_same_in_base(head: &Model, in_head: &Directory, base: &Model) -> bool {
    let path = in_head.path();
    let Some(in_base) = base.get(path) else {
        return false;
    };

    has_same_files_and_links(in_head, in_base)
        && head.pins().for_folder(path).len() == base.pins().for_folder(path).len()
        && head.engine_bounds(in_head) == base.engine_bounds(in_base)
}

/// Returns whether a directory has the same files and call graph edges in both revisions.
fn has_same_files_and_links(head: &Directory, base: &Directory) -> bool {
    // Revisions share one `Module` if its files are unchanged.
    Arc::ptr_eq(&head.module, &base.module)
        && head.kind == base.kind
        && head.may_be_module == base.may_be_module
        && head.is_called_by_url == base.is_called_by_url
        && head.calls == base.calls
        && head.callers == base.callers
        && head.units == base.units
        && head.hidden_callers == base.hidden_callers
        && are_same_tests(&head.tests, &base.tests)
}

fn are_same_tests(head: &[ModuleFile], base: &[ModuleFile]) -> bool {
    head.len() == base.len()
        && std::iter::zip(head, base).all(|(head, base)| Arc::ptr_eq(&head.file, &base.file))
}

/// Adds to `folders` the changed directories, their transitive callers, and every module that any
/// of those calls.
fn add_related_directories<'m>(model: &'m Model, changed: &[&str], folders: &mut HashSet<&'m str>) {
    let mut callers = BTreeSet::new();
    for directory in changed.iter().filter_map(|path| model.get(path)) {
        callers.extend(
            model
                .with_callers(directory)
                .into_iter()
                .map(Directory::path),
        );
    }

    for caller in callers.into_iter().filter_map(|path| model.get(path)) {
        folders.extend(model.with_callees(caller).into_iter().map(Directory::path));
    }
}
