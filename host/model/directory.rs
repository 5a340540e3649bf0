//! Defines [`Directory`], a node of the call graph.
//!
//! A [`Module`] describes only what a directory's own files declare. A `Directory` adds what
//! depends on the rest of the repository: its callers, the modules that it calls, and whether it is
//! a root. The `graph` module fills in those fields while the model is built.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use super::{CallTarget, EngineBound, Module, ModuleFile};
use crate::syntax::Block;
use crate::workspace::{self, UnreadPath, path};

/// How a directory is used.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DirectoryKind {
    /// A root module: Terraform or OpenTofu runs here, so the directory has a state.
    Root,
    /// A module that other code in this repository calls.
    Child,
    /// A module whose callers are in other repositories.
    Published,
    /// An example or a test fixture, which is assumed not to be deployed.
    Example,
    /// Not a module by itself: files that other directories symlink to, or an installed copy of a
    /// remote module that nothing calls.
    Fragment,
}

/// A `module` block that calls a directory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Caller {
    /// The path of the directory that contains the block.
    pub path: String,
    /// The name of the block.
    pub call: String,
}

/// A directory of code: what it declares, and how it relates to the other directories.
pub struct Directory {
    /// The directory's declarations, shared between revisions in which its files are unchanged.
    pub module: Arc<Module>,
    pub kind: DirectoryKind,
    /// A phrase for reports that explains `kind`, such as "root, with a backend".
    pub role: String,
    /// Whether the directory was classified as a root without certainty, and may be a module.
    pub may_be_module: bool,
    /// The target of each `module` block, by the block's name.
    pub calls: BTreeMap<String, CallTarget>,
    pub callers: Vec<Caller>,
    /// The files and folders that may call or deploy this directory in a way that regraft cannot
    /// follow, each with the reason.
    pub hidden_callers: Vec<UnreadPath>,
    /// The folders of the Terragrunt units that deploy this directory.
    pub units: Vec<String>,
    /// The test files that run this directory.
    pub tests: Vec<ModuleFile>,
    /// Whether other code in this repository fetches this directory by URL.
    pub(super) is_called_by_url: bool,
    /// Whether a file with a syntax error names this directory as a `source`.
    pub(super) is_called_by_unparsed_code: bool,
    /// Whether a Terraform stack deploys this directory as a component.
    pub(super) is_stack_component: bool,
    /// For a Terragrunt unit with a `source`, the directory into whose copy Terragrunt copies this
    /// directory's files.
    pub(super) laid_over: Option<String>,

    // Caches, computed on first use.
    pub(crate) engine_bounds: OnceLock<Vec<EngineBound>>,
    pub(super) entry_points: OnceLock<Vec<String>>,
}

impl Directory {
    /// Creates a directory that is not yet linked to any other, and not yet classified.
    pub(super) fn new(module: Arc<Module>) -> Self {
        Self {
            module,
            kind: DirectoryKind::Root,
            role: String::new(),
            may_be_module: false,
            calls: BTreeMap::new(),
            callers: Vec::new(),
            hidden_callers: Vec::new(),
            units: Vec::new(),
            tests: Vec::new(),
            is_called_by_url: false,
            is_called_by_unparsed_code: false,
            is_stack_component: false,
            laid_over: None,
            engine_bounds: OnceLock::new(),
            entry_points: OnceLock::new(),
        }
    }

    /// Returns the path relative to the repository root.
    pub fn path(&self) -> &str {
        &self.module.path
    }

    /// Returns the path in the form used in messages.
    pub fn display_name(&self) -> &str {
        path::display_name(self.path())
    }

    /// Returns whether this is a copy of a remote module that `init` has installed.
    pub fn is_installed(&self) -> bool {
        workspace::is_installed(self.path())
    }

    /// Returns whether Terraform can be run directly in this directory.
    ///
    /// This is false for a stack's component, and for files that Terragrunt copies over a source.
    pub fn can_run_directly(&self) -> bool {
        !self.is_stack_component && self.laid_over.is_none()
    }

    /// Returns the `backend` or `cloud` block, if there is one.
    pub fn backend(&self) -> Option<&Block> {
        for terraform in self.module.blocks("terraform") {
            let settings = &terraform.block.body;
            if let Some(backend) = settings.block("backend").or(settings.block("cloud")) {
                return Some(backend);
            }
        }
        None
    }
}
