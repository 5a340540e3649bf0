//! The model of a repository: its modules, the calls between them, its roots and its versions.
//!
//! [`Model::build`] makes the model from a snapshot of the files. Nothing here depends on rules or
//! touches the disk.
//!
//! - `module` indexes the declarations of one directory.
//! - `graph` links the directories by their calls, and classifies them as roots or modules.
//! - `terragrunt` reads Terragrunt's units and the code that they generate.
//! - `versions` determines which releases of the engine and the providers a root may use.
//! - `state` reads a pulled state, and detects whether a root has several states.

mod address;
mod assemble;
mod changes;
mod directory;
mod generated_files;
mod graph;
mod legacy_values;
mod module;
pub(crate) mod pattern;
pub(crate) mod reads;
mod references;
pub mod schema;
mod source_text;
mod state;
mod terragrunt;
mod versions;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Arc, OnceLock};

use globset::GlobSet;

pub use module::Role;
pub use state::State;
pub use versions::{Range, Version};

pub(crate) use address::{Address, CallStep, ResourceStep, call_address, call_name};
pub(crate) use directory::{Caller, Directory, DirectoryKind};
pub(crate) use generated_files::{GENERATED_MARK, MIGRATIONS_FILE, STUB_MARK, has_migrations_mark};
pub(crate) use graph::{CallPath, CallTarget, FollowedCall, LostComponent};
pub(crate) use module::{Local, Module, ModuleFile, TopLevelBlock, UnreadFile, provider_name};
pub(crate) use references::{Reference, references_in, split_reference};
pub(crate) use state::{ImportId, StateInstance};
pub(crate) use terragrunt::{Copies, Overlay, Unit};
pub(crate) use versions::{
    Constraint, Engine, EngineBound, LockedVersion, ProviderVersions, UnreadablePin,
};

use crate::pins;
use crate::syntax::Span;
use crate::workspace::{File, Tree, UnreadPath, path};

/// Everything that regraft knows about one revision of a repository.
///
/// This file defines only the basic lookups. Other files add methods, by topic:
///
/// | File | Methods for |
/// |---|---|
/// | `assemble.rs` | Building a model, or a patched copy of one |
/// | `changes.rs` | Comparing directories with the base revision |
/// | `generated_files.rs` | Finding the tool that generated a file |
/// | `legacy_values.rs` | Finding values whose meaning changed after Terraform 0.11 |
/// | `graph/traversal.rs` | Listing callers, callees and entry points |
/// | `graph/call_paths.rs` | Listing the chains of calls to or from a module |
/// | `graph/call_cycles.rs` | Finding problems in the call graph, such as cycles |
/// | `graph/terraform_stacks.rs` | Finding Terraform stacks and the components that they lost |
/// | `graph/test_files.rs` | Linking test files to the directories that they run |
/// | `state/former_addresses.rs` | Following `moved` blocks back to earlier addresses |
/// | `state/several_states.rs` | Detecting that a root has more than one state |
/// | `terragrunt/generated_calls.rs` | Mapping generated code to its `generate` block |
/// | `terragrunt/generated_settings.rs` | Reading generated settings and provider constraints |
/// | `terragrunt/links.rs` | Finding the unread file that leaves a unit incomplete |
/// | `terragrunt/overlay.rs` | Finding a unit's added files that refer to a resource |
/// | `versions/engines.rs`, `versions/providers.rs` | Determining the releases that a root may use |
/// | `host/pins/collect.rs`, `host/pins/version_files.rs` | Finding engine pins |
pub struct Model {
    pub tree: Tree,
    pub facts: Arc<RepositoryFacts>,
    /// Every directory that contains Terraform code, by path.
    pub directories: BTreeMap<String, Directory>,
    /// The Terragrunt and stack files that could not be evaluated, each with the reason.
    pub unknown_units: Vec<UnreadPath>,
    units: Arc<terragrunt::Units>,
    /// The directories that runners such as Atlantis deploy.
    deployments: Vec<pins::Deployment>,
    /// The tfvars files that are not in or below any code directory.
    stray_values: Vec<ModuleFile>,
    /// For each file that is the target of a symlink, the directories that include it.
    sharers: BTreeMap<String, BTreeSet<String>>,

    // Caches, computed on first use.
    /// The scripts and pipelines that choose a workspace or a backend.
    state_choosers: OnceLock<Vec<Arc<File>>>,
    pub(crate) pins: OnceLock<pins::Pins>,
    legacy_assignments: OnceLock<legacy_values::Assignments>,
}

impl Model {
    /// Returns the code directory at `path`.
    pub fn get(&self, path: &str) -> Option<&Directory> {
        self.directories.get(path)
    }

    /// Returns the Terragrunt units that deploy a root.
    pub fn units_of<'m>(&'m self, root: &'m Directory) -> impl Iterator<Item = &'m Unit> {
        root.units.iter().filter_map(|folder| self.unit(folder))
    }

    /// Returns the Terragrunt unit that runs in `folder`.
    pub fn unit(&self, folder: &str) -> Option<&Unit> {
        self.units.by_folder.get(folder)
    }

    /// Returns every Terragrunt unit, sorted by folder.
    pub fn all_units(&self) -> impl Iterator<Item = &Unit> {
        self.units.by_folder.values()
    }

    /// Returns the directories that share a file through symlinks. Empty if nothing links to it.
    pub fn directories_sharing(&self, real_path: &str) -> impl Iterator<Item = &Directory> {
        let paths = self.sharers.get(real_path).into_iter().flatten();
        paths
            .filter_map(|path| self.get(path))
            // A fragment only holds the files that others link to, and is not a module itself.
            .filter(|directory| directory.kind != DirectoryKind::Fragment)
    }

    /// Formats a place as `path:line`.
    pub fn format_place(&self, place: &Place) -> String {
        let line = match self.tree.get(&place.path) {
            Some(file) => file.position(place.span.start).line,
            None => 1,
        };
        format!("{}:{line}", place.path)
    }
}

/// A range of bytes in a file.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Place {
    pub path: String,
    pub span: Span,
}

/// Facts about the repository that come from the configuration, the command line and git.
#[derive(Default)]
pub struct RepositoryFacts {
    /// The directories that the user declares to be roots.
    pub roots: GlobSet,
    /// The directories that the user declares to be modules.
    pub modules: GlobSet,
    /// The files and folders that, according to the user, call no module of this repository. This
    /// is used for code that regraft cannot analyse.
    pub calls_nothing: GlobSet,
    /// The engines and releases given with `--engine`.
    pub engines: Vec<GivenEngine>,
    /// The releases given with `--to`, by the short name of the provider or the engine.
    pub targets: BTreeMap<String, Range>,
    /// The schemas given with `--schema`.
    pub schemas: Vec<schema::Schema>,
    /// The repository's own URLs.
    pub remotes: Vec<String>,
    /// The states given with `--state`, by root.
    pub states: BTreeMap<String, Vec<State>>,
    /// Whether regraft chose the base revision itself. If so, code that is missing from the base
    /// cannot be assumed to be undeployed.
    pub base_is_implied: bool,
    /// For each generated file, the days since it changed.
    pub ages: HashMap<String, u32>,
}

/// One value of `--engine NAME@VERSION`.
#[derive(Clone, Copy)]
pub struct GivenEngine {
    pub engine: Engine,
    pub range: Range,
}

impl RepositoryFacts {
    /// Returns whether `place`, or a folder above it, is listed in the `calls-nothing` setting.
    pub fn calls_nothing(&self, place: &str) -> bool {
        !self.calls_nothing.is_empty()
            && path::ancestors(place).any(|ancestor| self.calls_nothing.is_match(ancestor))
    }
}
