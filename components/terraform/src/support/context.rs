//! Defines [`RuleContext`], the input of every rule.
//!
//! `rules::check` creates one per directory and passes it to each rule in turn, so that the module
//! tree, the imports and the engine versions are loaded only once.

use std::cell::OnceCell;

use regraft_sdk::{Directory, File};

use super::base::BaseRevision;
use super::engine::Engines;
use super::imports::{Import, read_imports};
use super::tofu_files::shadowing_path;
use super::tree::ModuleTree;

/// The directory being checked, with lazily loaded data that the rules share.
pub struct RuleContext<'d> {
    pub directory: &'d Directory,
    pub files: Vec<File>,
    pub base: BaseRevision<'d>,
    tree: OnceCell<ModuleTree<'d>>,
    engines: OnceCell<Engines>,
    imports: OnceCell<Vec<Import>>,
}

impl<'d> RuleContext<'d> {
    pub fn new(directory: &'d Directory) -> Self {
        Self {
            directory,
            files: directory.files(),
            base: BaseRevision::new(directory),
            tree: OnceCell::new(),
            engines: OnceCell::new(),
            imports: OnceCell::new(),
        }
    }

    /// Returns the directory together with the local modules that it calls.
    pub fn tree(&self) -> &ModuleTree<'d> {
        self.tree.get_or_init(|| ModuleTree::new(self.directory))
    }

    /// Returns the Terraform and OpenTofu version pins and constraints that apply to the directory.
    pub fn engines(&self) -> &Engines {
        self.engines.get_or_init(|| Engines::read(self.directory))
    }

    /// Returns the directory's own `import` blocks that target a managed resource.
    pub fn imports(&self) -> &[Import] {
        self.imports.get_or_init(|| read_imports(self.tree()))
    }

    /// Returns whether the directory has a file at `path`.
    pub fn has_file(&self, path: &str) -> bool {
        self.files.iter().any(|file| file.path == path)
    }

    /// Returns whether OpenTofu skips the `.tf` file at `path`, because a `.tofu` file has the same
    /// name.
    pub fn is_shadowed(&self, path: &str) -> bool {
        shadowing_path(path).is_some_and(|other| self.has_file(&other))
    }
}
