//! Builds the [`Model`] from a snapshot of the repository's files.
//!
//! [`Model::build`] adds the files that Terragrunt generates, groups all files by directory,
//! indexes each directory as a module, and then links the call graph. [`Model::patched`] does the
//! same for edited files, reusing the modules that did not change.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, OnceLock};

use rayon::prelude::*;

use super::terragrunt::Units;
use super::{Directory, Model, Module, ModuleFile, RepositoryFacts, Role, graph};
use crate::workspace::{Tree, path};

impl Model {
    /// Builds the model of `tree`. Modules whose files did not change are shared with `previous`.
    pub fn build(mut tree: Tree, facts: Arc<RepositoryFacts>, previous: Option<&Model>) -> Self {
        // Remove files generated for an earlier model, since the tree may be a copy of its tree.
        tree.drop_generated();
        let units = Units::read(&tree, &facts);
        units.add_generated_files(&mut tree, previous.map(|model| &model.tree));

        let files = group_by_directory(&tree);
        let directories = files
            .by_directory
            .into_par_iter()
            .map(|(path, sources)| {
                let module = reuse_or_index_module(&path, sources, previous);
                (path, Directory::new(module))
            })
            .collect();

        let mut model = Self {
            sharers: find_sharers(&directories),
            directories,
            tree,
            facts,
            unknown_units: Vec::new(),
            units: Arc::new(units),
            deployments: Vec::new(),
            stray_values: files.stray_values,
            state_choosers: OnceLock::new(),
            pins: OnceLock::new(),
            legacy_assignments: OnceLock::new(),
        };
        graph::link(&mut model);
        model
    }

    /// Builds a model of the same repository, with the contents of some files replaced by `texts`.
    pub fn patched(&self, texts: &BTreeMap<String, String>) -> Self {
        Self::build(self.tree.with_texts(texts), self.facts.clone(), Some(self))
    }
}

/// The files that Terraform or OpenTofu reads, grouped by directory.
struct GroupedFiles {
    /// The files of each directory that contains Terraform code.
    by_directory: BTreeMap<String, Vec<ModuleFile>>,
    /// The tfvars files that belong to no such directory.
    stray_values: Vec<ModuleFile>,
}

/// Assigns each Terraform file to the code directory that it belongs to.
fn group_by_directory(tree: &Tree) -> GroupedFiles {
    // First find the directories with code, and only then assign the files to them.
    let mut sources = Vec::new();
    let mut by_directory: BTreeMap<String, Vec<ModuleFile>> = BTreeMap::new();
    for (path, file) in tree.iter() {
        let Some(role) = Role::from_path(path) else {
            continue;
        };
        if role.is_code() {
            by_directory.insert(path::parent(path).to_owned(), Vec::new());
        }
        sources.push(ModuleFile {
            path: path.to_owned(),
            role,
            file: file.clone(),
        });
    }

    let mut stray_values = Vec::new();
    for source in sources {
        let owner = find_owner(&source, &by_directory);
        if let Some(files) = owner.and_then(|owner| by_directory.get_mut(owner)) {
            files.push(source);
        } else if source.role == Role::Values {
            stray_values.push(source);
        }
    }

    GroupedFiles {
        by_directory,
        stray_values,
    }
}

/// Returns the directory that a file belongs to.
///
/// Test and tfvars files belong to the nearest code directory at or above them.
fn find_owner<'s>(
    source: &'s ModuleFile,
    directories: &BTreeMap<String, Vec<ModuleFile>>,
) -> Option<&'s str> {
    let folder = path::parent(&source.path);

    // Test files in `tests/` belong to the parent directory, even if `tests/` has its own code.
    let is_in_tests_folder = source.role == Role::Test && path::name(folder) == "tests";
    if is_in_tests_folder && directories.contains_key(path::parent(folder)) {
        return Some(path::parent(folder));
    }

    if matches!(source.role, Role::Test | Role::Values) {
        return path::ancestors(folder).find(|ancestor| directories.contains_key(*ancestor));
    }
    Some(folder)
}

/// Returns the module that `previous` has at `path` if its files are the same, or else a new one.
fn reuse_or_index_module(
    path: &str,
    sources: Vec<ModuleFile>,
    previous: Option<&Model>,
) -> Arc<Module> {
    if let Some(directory) = previous.and_then(|model| model.get(path))
        && are_same_files(&directory.module.sources, &sources)
    {
        return directory.module.clone();
    }
    Arc::new(Module::new(path, sources))
}

fn are_same_files(old: &[ModuleFile], new: &[ModuleFile]) -> bool {
    old.len() == new.len()
        // Trees share a `File` while it is unchanged, so comparing pointers is enough.
        && std::iter::zip(old, new)
            .all(|(old, new)| old.path == new.path && Arc::ptr_eq(&old.file, &new.file))
}

/// Maps each code file that is the target of a symlink to the directories that include it: its own,
/// and those of the symlinks.
fn find_sharers(directories: &BTreeMap<String, Directory>) -> BTreeMap<String, BTreeSet<String>> {
    let mut sharers: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    for directory in directories.values() {
        for source in directory.module.code() {
            if !source.is_link() {
                continue;
            }

            let real_path = &source.file.path;
            let folders = sharers.entry(real_path.clone()).or_default();
            folders.insert(path::parent(&source.path).to_owned());
            folders.insert(path::parent(real_path).to_owned());
        }
    }
    sharers
}
