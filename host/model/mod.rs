//! Modules, the call graph, roots, references and versions. Nothing here knows a rule, or touches the disk.

mod address;
mod calls;
mod changes;
mod computed;
mod engines;
mod generated;
mod import_id;
mod legacy_values;
mod module;
mod other_callers;
pub mod pattern;
mod providers;
mod refactoring;
mod references;
mod roots;
pub mod schema;
mod several_states;
mod sources;
mod stacks;
mod state;
mod suspects;
mod tangles;
mod terragrunt;
mod test_files;
mod version;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, OnceLock};

use globset::GlobSet;
use rayon::prelude::*;

pub use address::{Address, ResourceStep};
pub use calls::{CallPath, Target};
pub use engines::{Engine, EngineBound};
pub use generated::{GENERATED_MARK, MIGRATIONS_FILE, STUB_MARK};
pub use import_id::ImportId;
pub use module::{Item, Module, Role, Source, provider_name};
pub use providers::{Constraint, ProviderVersions};
pub use references::{Reference, references_in, split_reference};
pub use state::{Instance, State};
pub use terragrunt::{Copies, Overlay, Unit};
pub use version::{Range, Version};

use crate::pins;
use crate::syntax::Span;
use crate::workspace::{File, Tree, path};

/// Bytes of a file.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Place {
    pub path: String,
    pub span: Span,
}

/// What the user and git say about the repository.
#[derive(Default)]
pub struct Facts {
    pub roots: GlobSet,
    pub modules: GlobSet,
    /// The places whose unread code calls no module here.
    pub calls_nothing: GlobSet,
    /// From `--engine`.
    pub engines: Vec<(Engine, Range)>,
    /// From `--to`, by the provider's or engine's short name.
    pub targets: BTreeMap<String, Range>,
    /// From `--schema`.
    pub schemas: Vec<schema::Schema>,
    /// The repository's own URLs.
    pub remotes: Vec<String>,
    /// From `--state`, by root.
    pub states: BTreeMap<String, Vec<State>>,
    /// regraft chose the base, so nobody has said that what it lacks is undeployed.
    pub base_is_implied: bool,
    /// The days since each generated file changed.
    pub ages: std::collections::HashMap<String, u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DirectoryKind {
    Root,
    Child,
    Published,
    Example,
    /// Not a module by itself: pieces that other directories link to, or an installed copy that nothing calls.
    Fragment,
}

pub struct Directory {
    pub module: Arc<Module>,
    pub kind: DirectoryKind,
    /// What it was taken for, and why.
    pub role: String,
    /// It is taken for a root, but looks like a module.
    pub doubtful: bool,
    pub calls: BTreeMap<String, Target>,
    /// Each calling directory, and the call's name.
    pub callers: Vec<(String, String)>,
    /// Files and folders that may call or deploy it in a way that cannot be read, and why not.
    pub hidden_callers: Vec<(String, String)>,
    /// The Terragrunt units that deploy it.
    pub units: Vec<String>,
    /// The test files that run it.
    pub tests: Vec<Source>,
    /// Other code in this repository fetches it by URL.
    called_by_url: bool,
    /// Code that does not parse names it as a source.
    called_by_faulty_code: bool,
    /// A Terraform stack deploys it.
    is_component: bool,
    /// The source over which Terragrunt lays these files.
    laid_over: Option<String>,
    pub(crate) engine_bounds: OnceLock<Vec<EngineBound>>,
    entry_points: OnceLock<Vec<String>>,
}

impl Directory {
    pub fn path(&self) -> &str {
        &self.module.path
    }

    /// Whether it is a copy of a remote module.
    pub fn is_installed(&self) -> bool {
        crate::workspace::is_installed(self.path())
    }

    /// Its path, as a sentence names it.
    pub fn display_name(&self) -> &str {
        path::display_name(self.path())
    }
}

pub struct Model {
    pub tree: Tree,
    pub facts: Arc<Facts>,
    pub directories: BTreeMap<String, Directory>,
    /// The files of Terragrunt and of stacks that could not be worked out, and why.
    pub unknown_units: Vec<(String, String)>,
    units: Arc<terragrunt::Units>,
    deployments: Vec<pins::Deployment>,
    /// The tfvars files that lie under no directory of code.
    stray_values: Vec<Source>,
    /// The scripts and pipelines that choose a workspace or a backend.
    state_choosers: OnceLock<Vec<Arc<File>>>,
    /// For each file that is linked to, the directories that see it.
    sharers: BTreeMap<String, BTreeSet<String>>,
    pub(crate) pins: OnceLock<pins::Pins>,
    assignments: OnceLock<legacy_values::Assignments>,
}

impl Model {
    /// Modules whose files did not change are shared with `earlier`.
    pub fn build(mut tree: Tree, facts: Arc<Facts>, earlier: Option<&Model>) -> Self {
        tree.drop_generated();
        let units = terragrunt::Units::read(&tree, &facts);
        units.add_generated_calls(&mut tree, earlier.map(|model| &model.tree));
        let (directories, stray_values) = sort_into_directories(&tree);
        let modules = directories.into_par_iter().map(|(path, sources)| {
            let same =
                |module: &&Arc<Module>| {
                    module.sources.len() == sources.len()
                        && module.sources.iter().zip(&sources).all(|(old, new)| {
                            old.path == new.path && Arc::ptr_eq(&old.file, &new.file)
                        })
                };
            let unchanged = earlier
                .and_then(|model| model.directories.get(&path))
                .map(|directory| &directory.module)
                .filter(same)
                .cloned();
            let directory = Directory {
                module: unchanged.unwrap_or_else(|| Arc::new(Module::new(&path, sources))),
                kind: DirectoryKind::Root,
                role: String::new(),
                doubtful: false,
                calls: BTreeMap::new(),
                callers: Vec::new(),
                hidden_callers: Vec::new(),
                units: Vec::new(),
                tests: Vec::new(),
                called_by_url: false,
                called_by_faulty_code: false,
                is_component: false,
                laid_over: None,
                engine_bounds: OnceLock::new(),
                entry_points: OnceLock::new(),
            };
            (path, directory)
        });
        let mut model = Self {
            directories: modules.collect(),
            tree,
            facts,
            unknown_units: Vec::new(),
            units: Arc::new(units),
            deployments: Vec::new(),
            stray_values,
            state_choosers: OnceLock::new(),
            sharers: BTreeMap::new(),
            pins: OnceLock::new(),
            assignments: OnceLock::new(),
        };
        for source in model
            .directories
            .values()
            .flat_map(|directory| directory.module.code())
            .filter(|it| it.path != it.file.path)
        {
            let sharers = model.sharers.entry(source.file.path.clone()).or_default();
            sharers.extend(
                [&source.path, &source.file.path].map(|path| path::parent(path).to_owned()),
            );
        }
        let mut doubts = suspects::Doubts::default();
        model.link_units(&mut doubts);
        model.link_components(&mut doubts);
        model.link_calls(&mut doubts);
        model.doubt_generated_calls(&mut doubts);
        model.link_tests();
        model.classify();
        model.deployments = pins::find_deployments(&model);
        model.doubt_other_callers(&mut doubts);
        model.hold_suspects(doubts);
        model
    }

    /// The same repository with other texts in some files.
    pub fn patched(&self, texts: &BTreeMap<String, String>) -> Self {
        Self::build(self.tree.with(texts), self.facts.clone(), Some(self))
    }

    pub fn get(&self, path: &str) -> Option<&Directory> {
        self.directories.get(path)
    }

    /// The Terragrunt units that deploy a root.
    pub fn units_of<'m>(&'m self, root: &'m Directory) -> impl Iterator<Item = &'m Unit> {
        root.units
            .iter()
            .filter_map(|folder| self.units.all.get(folder))
    }

    /// The Terragrunt unit that runs in a folder.
    pub fn unit(&self, folder: &str) -> Option<&Unit> {
        self.units.all.get(folder)
    }

    pub fn all_units(&self) -> impl Iterator<Item = &Unit> {
        self.units.all.values()
    }

    /// The directories that see a file through links. None if it is not linked to.
    pub fn sharers(&self, real_path: &str) -> impl Iterator<Item = &Directory> {
        let all = self
            .sharers
            .get(real_path)
            .into_iter()
            .flatten()
            .filter_map(|path| self.get(path));
        all.filter(|directory| directory.kind != DirectoryKind::Fragment)
    }

    /// `path:line`.
    pub fn cite(&self, place: &Place) -> String {
        format!(
            "{}:{}",
            place.path,
            self.tree
                .get(&place.path)
                .map_or(1, |file| file.position(place.span.start).0)
        )
    }
}

/// The files with a role, by the directory of code that they belong to, and the tfvars files that belong to none.
fn sort_into_directories(tree: &Tree) -> (BTreeMap<String, Vec<Source>>, Vec<Source>) {
    let sources: Vec<Source> = tree
        .iter()
        .filter_map(|(path, file)| {
            Some(Source {
                role: Role::of(path)?,
                path: path.to_owned(),
                file: file.clone(),
            })
        })
        .collect();
    let with_code = sources.iter().filter(|source| source.role.is_code());
    let mut directories: BTreeMap<String, Vec<Source>> = with_code
        .map(|source| (path::parent(&source.path).to_owned(), Vec::new()))
        .collect();
    let mut stray_values = Vec::new();
    for source in sources {
        let folder = path::parent(&source.path);
        let owner = match source.role {
            Role::Test
                if path::name(folder) == "tests"
                    && directories.contains_key(path::parent(folder)) =>
            {
                Some(path::parent(folder))
            }
            Role::Test | Role::Values => {
                path::ancestors(folder).find(|above| directories.contains_key(*above))
            }
            _ => Some(folder),
        };
        if let Some(files) = owner.and_then(|owner| directories.get_mut(owner)) {
            files.push(source);
        } else if source.role == Role::Values {
            stray_values.push(source);
        }
    }
    (directories, stray_values)
}
