//! What a rule knows about the directory that it checks.

use std::cell::OnceCell;

use regraft_sdk::{Directory, File};

use super::base::BaseRevision;
use super::engine::Engines;
use super::imports::{Import, read_imports};
use super::tofu_files::shadowing_path;
use super::tree::ModuleTree;

/// The checked directory, and what has been read from it. Each part is read on first use.
pub struct Context<'d> {
    pub directory: &'d Directory,
    pub files: Vec<File>,
    pub base: BaseRevision<'d>,
    tree: OnceCell<ModuleTree<'d>>,
    engines: OnceCell<Engines>,
    imports: OnceCell<Vec<Import>>,
}

impl<'d> Context<'d> {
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

    /// Returns what the repository says about the engines that run the directory.
    pub fn engines(&self) -> &Engines {
        self.engines.get_or_init(|| Engines::read(self.directory))
    }

    /// Returns the directory's own `import` blocks that lead to a managed resource.
    pub fn imports(&self) -> &[Import] {
        self.imports.get_or_init(|| read_imports(self.tree()))
    }

    /// Returns whether the directory has a file at `path`.
    pub fn has_file(&self, path: &str) -> bool {
        self.files.iter().any(|file| file.path == path)
    }

    /// Returns whether `path` is a `.tf` file that OpenTofu skips for a `.tofu` file of its name.
    pub fn is_shadowed(&self, path: &str) -> bool {
        shadowing_path(path).is_some_and(|other| self.has_file(&other))
    }
}
