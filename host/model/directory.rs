//! A directory of Terraform code, and its place in the call graph.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use super::{CallTarget, EngineBound, Module, ModuleFile};
use crate::syntax::Block;
use crate::workspace::{self, UnreadPath, path};

/// What a directory is used as.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DirectoryKind {
    /// The engine runs in it, so it has a state.
    Root,
    /// A module that other code in this repository calls.
    Child,
    /// A module whose callers are in other repositories.
    Published,
    /// An example or a test fixture, which is taken to be undeployed.
    Example,
    /// No module by itself: files that other directories link to, or an installed copy of a remote
    /// module that nothing calls.
    Fragment,
}

/// A `module` block that calls a directory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Caller {
    /// The path of the directory that holds the block.
    pub path: String,
    /// The name of the block.
    pub call: String,
}

/// A directory of code: what it declares, and how it relates to the other directories.
pub struct Directory {
    /// Its declarations. Revisions in which its files are the same share this value.
    pub module: Arc<Module>,
    pub kind: DirectoryKind,
    /// A phrase for the report that says what it was taken for, and why.
    pub role: String,
    /// Whether it is taken for a root although it may be a module.
    pub may_be_module: bool,
    /// Where each of its `module` blocks leads, by the block's name.
    pub calls: BTreeMap<String, CallTarget>,
    pub callers: Vec<Caller>,
    /// Each file or folder that may call or deploy it in a way that cannot be followed, and why.
    pub hidden_callers: Vec<UnreadPath>,
    /// The folders of the Terragrunt units that deploy it.
    pub units: Vec<String>,
    /// The test files that run it.
    pub tests: Vec<ModuleFile>,
    /// Whether other code in this repository fetches it by URL.
    pub(super) is_called_by_url: bool,
    /// Whether a file that does not parse names it as a source.
    pub(super) is_called_by_unparsed_code: bool,
    /// Whether a Terraform stack deploys it as a component.
    pub(super) is_stack_component: bool,
    /// The directory over which Terragrunt lays this one's files, if this is a unit with a source.
    pub(super) laid_over: Option<String>,

    // These are worked out when they are first needed.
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

    /// Returns its path from the top of the repository.
    pub fn path(&self) -> &str {
        &self.module.path
    }

    /// Returns its path in the form that fits into a sentence.
    pub fn display_name(&self) -> &str {
        path::display_name(self.path())
    }

    /// Returns whether it is a copy of a remote module that `init` has installed.
    pub fn is_installed(&self) -> bool {
        workspace::is_installed(self.path())
    }

    /// Returns whether the engine can be run in it. That is not so for a stack's component, nor
    /// for files that Terragrunt lays over another directory.
    pub fn runs_by_itself(&self) -> bool {
        !self.is_stack_component && self.laid_over.is_none()
    }

    /// Returns its `backend` or `cloud` block.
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
