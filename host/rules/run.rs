//! The components' results for one tree. Each directory is checked once, when it is first asked for.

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

pub struct Run {
    sandbox: Arc<Sandbox>,
    pub view: Arc<View>,
    /// By directory. Each has a lock of its own, so that directories are checked in parallel.
    results: Mutex<HashMap<String, Arc<OnceLock<Arc<Results>>>>>,
    /// For each component, what it found if it checks the whole repository at once.
    by_folder: Vec<OnceLock<BTreeMap<String, FolderResults>>>,
}

/// What all components found in one directory.
#[derive(Default)]
pub struct Results {
    pub ran: Vec<ComponentId>,
    pub findings: Vec<ComponentFinding>,
    /// By resource.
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
        self.continued(model, base, None)
    }

    /// Starts the next round of `fix`.
    ///
    /// A bump hides what the code was last applied with, so the checkout is kept for that.
    pub fn next_round(&self, model: Model, is_upgraded: bool) -> Self {
        let mut origin = self.view.origin.clone();
        if is_upgraded && origin.is_none() {
            origin = Some(self.view.model.clone());
        }
        self.continued(Arc::new(model), self.view.base.clone(), origin)
    }

    fn continued(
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

        // A component that had no file to check needs no second search, unless a changed file
        // holds a marker.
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
        let slot = {
            let mut slots = self.results.lock().unwrap_or_else(PoisonError::into_inner);
            slots.entry(directory.to_owned()).or_default().clone()
        };
        slot.get_or_init(|| Arc::new(self.check(directory))).clone()
    }

    /// Lists the folders that the components for the whole repository have a say in. Some may be
    /// only in the base.
    pub fn shared_folders(&self) -> impl Iterator<Item = &str> {
        let ids: Vec<ComponentId> = self.view.catalog.iter().map(|(id, _)| id).collect();
        let results: Vec<_> = ids.par_iter().map(|id| self.folder_results(*id)).collect();
        results
            .into_iter()
            .flat_map(BTreeMap::keys)
            .map(String::as_str)
    }

    /// Returns a test of whether a directory's results hold for `base` as well, so that the rules
    /// need not run on that. They do if the change reaches nothing that the rules looked at.
    pub fn shares_results_with<'r>(&'r self, base: &'r Self) -> impl Fn(&str) -> bool + Sync + 'r {
        let reached = self.reached_since(base);
        move |directory| {
            let Some(reached) = &reached else {
                return false;
            };
            if reached.contains(directory) {
                return false;
            }
            let visited = &self.results(directory).visited;
            !visited.iter().any(|path| reached.contains(path.as_str()))
        }
    }

    /// Lists the directories that the change from `base` can reach. Returns `None` for all.
    fn reached_since<'r>(&'r self, base: &'r Self) -> Option<HashSet<&'r str>> {
        let head_model = &*self.view.model;
        let base_model = &*base.view.model;
        let mut reached = head_model.affected_folders(base_model)?;

        for (component, repository_files) in self.repository_components() {
            if repository_files.differs(&head_model.tree, &base_model.tree) {
                for run in [self, base] {
                    reached.extend(run.folder_results(component).keys().map(String::as_str));
                }
            }
        }
        Some(reached)
    }

    /// Lists the components that check the whole repository, each with its id.
    fn repository_components(&self) -> impl Iterator<Item = (ComponentId, &RepositoryFiles)> {
        let components = self.view.catalog.iter();
        components.filter_map(|(index, own)| Some((index, own.interests.repository_files()?)))
    }

    fn folder_results(&self, component: ComponentId) -> &BTreeMap<String, FolderResults> {
        self.by_folder[component.index()].get_or_init(|| self.check_repository(component))
    }

    /// Runs a component for the whole repository, if a file holds a marker or did so in the base.
    fn check_repository(&self, component: ComponentId) -> BTreeMap<String, FolderResults> {
        let Some(repository_files) = self.view.catalog[component].interests.repository_files()
        else {
            return BTreeMap::new();
        };

        let marked = repository_files.marked(&self.view.model.tree);
        let folders: BTreeSet<&str> = marked.map(|(file, _)| path::parent(file)).collect();
        if folders.is_empty() && !self.changes_marked_file(repository_files) {
            return BTreeMap::new();
        }
        by_folder(&folders, self.call(component, ".", &mut BTreeSet::new()))
    }

    fn changes_marked_file(&self, repository_files: &RepositoryFiles) -> bool {
        let Some(base) = &self.view.base else {
            return false;
        };
        let mut changed = base.tree.differences(&self.view.model.tree);
        changed.any(|path| is_marked(repository_files, &base.tree, path))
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
