//! Runs the components on one revision of the repository, and caches their results.
//!
//! Commands call [`Run::results`] for each directory that they need. A directory is checked once,
//! on first use.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use anyhow::{Result, anyhow};
use rayon::prelude::*;

use super::installed::findings_in_installed;
use super::repository::{FolderResults, RepositoryFiles, by_folder};
use super::wit::results::{Finding, Gap, ImportNote, Outcome};
use super::{ComponentId, Sandbox, View};
use crate::model::{DirectoryKind, Model};
use crate::trust::outcome::validate;
use crate::workspace::{Tree, path};

/// The lazily computed results of all components for one revision.
pub struct Run {
    sandbox: Arc<Sandbox>,
    pub view: Arc<View>,
    /// The results by directory. Each has its own lock, so that directories can be checked in
    /// parallel.
    results: Mutex<HashMap<String, Arc<OnceLock<Arc<Results>>>>>,
    /// The results of each repository-wide component by folder, indexed by component.
    by_folder: Vec<OnceLock<BTreeMap<String, FolderResults>>>,
}

/// What all components found in one directory.
#[derive(Default)]
pub struct Results {
    pub ran: Vec<ComponentId>,
    pub findings: Vec<ComponentFinding>,
    /// The import notes, keyed by resource address.
    pub import_notes: HashMap<String, Vec<ImportNote>>,
    pub gaps: Vec<ComponentGap>,
    pub crashes: Vec<Crash>,
    /// The directories that the components looked at.
    visited: BTreeSet<String>,
}

/// A finding, and the component that reported it.
pub struct ComponentFinding {
    pub component: ComponentId,
    pub finding: Finding,
}

/// Something that a component did not inspect.
pub struct ComponentGap {
    pub component: ComponentId,
    pub gap: Gap,
}

/// A call of a component that gave no outcome, or an invalid one.
pub struct Crash {
    pub component: ComponentId,
    pub cause: String,
}

impl Run {
    pub fn new(sandbox: Arc<Sandbox>, view: View) -> Self {
        let mut by_folder = Vec::new();
        by_folder.resize_with(view.catalog.components.len(), OnceLock::new);
        Self {
            sandbox,
            view: Arc::new(view),
            results: Mutex::default(),
            by_folder,
        }
    }

    /// Starts a run of the same components and options on another tree.
    pub fn for_model(&self, model: Arc<Model>, base: Option<Arc<Model>>) -> Self {
        self.derive_run(model, base, None)
    }

    /// Starts the next round of `fix`.
    ///
    /// After an upgrade the code no longer shows which versions were last applied, so the original
    /// checkout is kept as `origin`.
    pub fn next_round(&self, model: Model, is_upgraded: bool) -> Self {
        let mut origin = self.view.origin.clone();
        if is_upgraded && origin.is_none() {
            origin = Some(self.view.model.clone());
        }
        self.derive_run(Arc::new(model), self.view.base.clone(), origin)
    }

    /// Creates a run for another revision, reusing the sandbox and settings.
    fn derive_run(
        &self,
        model: Arc<Model>,
        base: Option<Arc<Model>>,
        origin: Option<Arc<Model>>,
    ) -> Self {
        let view = View {
            model,
            base,
            origin,
            catalog: self.view.catalog.clone(),
            settings: self.view.settings.clone(),
        };
        let run = Self::new(self.sandbox.clone(), view);

        // Carry over the empty results of repository-wide components, unless a changed file
        // contains a marker. This avoids searching all files again.
        let tree = &run.view.model.tree;
        let changed: Vec<&str> = tree.differences(&self.view.model.tree).collect();
        for (component, repository_files) in self.repository_components() {
            let had_no_file = self.by_folder[component.index()]
                .get()
                .is_some_and(BTreeMap::is_empty);
            if had_no_file
                && !changed
                    .iter()
                    .any(|path| is_marked(repository_files, tree, path))
            {
                run.by_folder[component.index()].get_or_init(BTreeMap::new);
            }
        }
        run
    }

    /// Returns what the components find in a directory.
    pub fn results(&self, directory: &str) -> Arc<Results> {
        // Release the map's lock before checking. Other directories must not wait, and `check`
        // calls this method again for installed modules.
        let slot = {
            let mut slots = self.results.lock().unwrap_or_else(PoisonError::into_inner);
            slots.entry(directory.to_owned()).or_default().clone()
        };
        slot.get_or_init(|| Arc::new(self.check(directory))).clone()
    }

    /// Lists the folders for which repository-wide components have results. Some may exist only in
    /// the base revision.
    pub fn folders_with_repository_results(&self) -> impl Iterator<Item = &str> {
        let ids: Vec<ComponentId> = self.view.catalog.iter().map(|(id, _)| id).collect();
        let results: Vec<_> = ids.par_iter().map(|id| self.folder_results(*id)).collect();
        results
            .into_iter()
            .flat_map(BTreeMap::keys)
            .map(String::as_str)
    }

    /// Returns a predicate for whether a directory's results are also valid for `base`.
    ///
    /// If the change affects no directory that the rules read, then the rules do not need to run
    /// again on `base`.
    pub fn shares_results_with<'r>(&'r self, base: &'r Self) -> impl Fn(&str) -> bool + Sync + 'r {
        let affected_folders = self.affected_since(base);
        move |directory| {
            let Some(affected_folders) = &affected_folders else {
                return false;
            };
            if affected_folders.contains(directory) {
                return false;
            }
            let visited = &self.results(directory).visited;
            !visited
                .iter()
                .any(|path| affected_folders.contains(path.as_str()))
        }
    }

    /// Lists the directories that the changes since `base` can affect. Returns `None` if all may be
    /// affected.
    fn affected_since<'r>(&'r self, base: &'r Self) -> Option<HashSet<&'r str>> {
        let head_model = &*self.view.model;
        let base_model = &*base.view.model;
        let mut affected_folders = head_model.affected_folders(base_model)?;

        for (component, repository_files) in self.repository_components() {
            if repository_files.differs(&head_model.tree, &base_model.tree) {
                for run in [self, base] {
                    affected_folders
                        .extend(run.folder_results(component).keys().map(String::as_str));
                }
            }
        }
        Some(affected_folders)
    }

    /// Lists the components that check the whole repository, each with its id.
    fn repository_components(&self) -> impl Iterator<Item = (ComponentId, &RepositoryFiles)> {
        self.view
            .catalog
            .iter()
            .filter_map(|(index, component)| Some((index, component.interests.repository_files()?)))
    }

    fn folder_results(&self, component: ComponentId) -> &BTreeMap<String, FolderResults> {
        self.by_folder[component.index()].get_or_init(|| self.run_on_repository(component))
    }

    /// Runs a repository-wide component if a file contains a marker, or did in the base revision.
    fn run_on_repository(&self, component: ComponentId) -> BTreeMap<String, FolderResults> {
        let Some(repository_files) = self.view.catalog[component].interests.repository_files()
        else {
            return BTreeMap::new();
        };

        let marked = repository_files.marked(&self.view.model.tree);
        let folders: BTreeSet<&str> = marked.map(|(file, _)| path::parent(file)).collect();
        if folders.is_empty() && !self.changes_file_with_marker(repository_files) {
            return BTreeMap::new();
        }
        by_folder(&folders, self.call(component, ".", &mut BTreeSet::new()))
    }

    /// Returns whether a file that contained a marker in the base revision has changed.
    fn changes_file_with_marker(&self, repository_files: &RepositoryFiles) -> bool {
        let Some(base) = &self.view.base else {
            return false;
        };
        base.tree
            .differences(&self.view.model.tree)
            .any(|path| is_marked(repository_files, &base.tree, path))
    }

    /// Runs every component that is interested in a directory.
    fn check(&self, directory: &str) -> Results {
        let model = &*self.view.model;
        let code = model.get(directory);
        // A fragment is checked through the directories that link to it.
        let is_fragment = code.is_some_and(|code| code.kind == DirectoryKind::Fragment);

        let mut results = Results::default();
        for (index, component) in self.view.catalog.iter() {
            let interests = &component.interests;
            // A repository-wide component runs once, and each directory takes its share of the
            // results.
            if let Some(share) = self.folder_results(index).get(directory) {
                results.add(index, share_as_outcome(share));
            } else if !is_fragment && interests.runs_in(model, directory) {
                let outcome = self.call(index, directory, &mut results.visited);
                results.add(index, outcome);
            }
        }

        if let Some(caller) = code
            && !is_fragment
        {
            results.findings.extend(findings_in_installed(self, caller));
        }
        results
    }

    /// Calls one component, and adds the directories that it looked at to `visited`.
    fn call(
        &self,
        component: ComponentId,
        directory: &str,
        visited: &mut BTreeSet<String>,
    ) -> Result<Outcome> {
        let name = &self.view.catalog[component].description.name;
        tracing::debug!("running {name} on {directory}");

        let mut answer = self.sandbox.check(component, &self.view, directory)?;
        visited.extend(answer.visited);
        validate(&self.view, component, &mut answer.outcome)?;
        Ok(answer.outcome)
    }
}

impl Results {
    fn add(&mut self, component: ComponentId, outcome: Result<Outcome>) {
        self.ran.push(component);
        let outcome = match outcome {
            Ok(outcome) => outcome,
            Err(error) => {
                let cause = error.to_string();
                self.crashes.push(Crash { component, cause });
                return;
            }
        };

        for finding in outcome.findings {
            self.findings.push(ComponentFinding { component, finding });
        }
        for gap in outcome.not_inspected {
            self.gaps.push(ComponentGap { component, gap });
        }
        for note in outcome.import_notes {
            let notes = self.import_notes.entry(note.resource.clone()).or_default();
            notes.push(note);
        }
    }
}

fn share_as_outcome(share: &FolderResults) -> Result<Outcome> {
    if let Some(cause) = &share.crash {
        return Err(anyhow!("{cause}"));
    }
    Ok(Outcome {
        findings: share.findings.clone(),
        import_notes: Vec::new(),
        not_inspected: share.gaps.clone(),
    })
}

fn is_marked(repository_files: &RepositoryFiles, tree: &Tree, path: &str) -> bool {
    tree.get(path)
        .is_some_and(|file| repository_files.is_marked(path, file))
}
