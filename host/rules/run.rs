//! The components' results for one tree. Each directory is checked once, when it is first asked for.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use anyhow::{Result, anyhow};
use rayon::prelude::*;

use super::repository::{Share, share_out};
use super::wit::results::{Finding, Gap, ImportNote, Outcome};
use super::{Sandbox, View};
use crate::model::{DirectoryKind, Model};
use crate::trust::outcome::validated;
use crate::workspace::path;

pub struct Run {
    sandbox: Arc<Sandbox>,
    pub view: Arc<View>,
    results: Mutex<HashMap<String, Arc<OnceLock<Arc<Results>>>>>,
    /// For each component that checks the whole repository at once.
    shares: Vec<OnceLock<BTreeMap<String, Share>>>,
}

/// Components are named by their index in the catalog.
#[derive(Default)]
pub struct Results {
    pub ran: Vec<usize>,
    pub findings: Vec<(usize, Finding)>,
    /// By resource.
    pub import_notes: HashMap<String, Vec<ImportNote>>,
    pub gaps: Vec<(usize, Gap)>,
    pub crashes: Vec<(usize, String)>,
    /// The directories that the components looked at.
    visited: BTreeSet<String>,
}

impl Run {
    pub fn new(sandbox: Arc<Sandbox>, view: View) -> Self {
        let shares = view
            .catalog
            .components
            .iter()
            .map(|_| OnceLock::new())
            .collect();
        Self {
            sandbox,
            view: Arc::new(view),
            results: Mutex::default(),
            shares,
        }
    }

    /// The same components and options, on another tree.
    pub fn on(&self, model: Arc<Model>, base: Option<Arc<Model>>) -> Self {
        self.with(self.view_of(model, base))
    }

    /// The next round of `fix`. A bump hides what the code was last applied with, so the checkout is kept for that.
    pub fn after(&self, model: Model, is_upgraded: bool) -> Self {
        let origin = self
            .view
            .origin
            .clone()
            .or(is_upgraded.then(|| self.view.model.clone()));
        self.with(View {
            origin,
            ..self.view_of(Arc::new(model), self.view.base.clone())
        })
    }

    /// A component that had no file to check needs no second search, unless a changed file holds a marker.
    fn with(&self, view: View) -> Self {
        let run = Self::new(self.sandbox.clone(), view);
        let tree = &run.view.model.tree;
        let changed: Vec<_> = tree
            .differences(&self.view.model.tree)
            .filter_map(|it| Some((it, tree.get(it)?)))
            .collect();
        for (index, component) in self.view.catalog.components.iter().enumerate() {
            if let Some(reach) = &component.interests.repository
                && self.shares[index].get().is_some_and(BTreeMap::is_empty)
                && !changed
                    .iter()
                    .any(|(path, file)| reach.is_marked(path, file))
            {
                run.shares[index].get_or_init(BTreeMap::new);
            }
        }
        run
    }

    fn view_of(&self, model: Arc<Model>, base: Option<Arc<Model>>) -> View {
        View {
            model,
            base,
            origin: None,
            catalog: self.view.catalog.clone(),
            settings: self.view.settings.clone(),
        }
    }

    pub fn results(&self, directory: &str) -> Arc<Results> {
        let slot = self
            .results
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .entry(directory.to_owned())
            .or_default()
            .clone();
        slot.get_or_init(|| Arc::new(self.check(directory))).clone()
    }

    /// The folders that components which check the whole repository have a say in. Some may be only in the base.
    pub fn shared_folders(&self) -> impl Iterator<Item = &str> {
        let shares: Vec<_> = (0..self.shares.len())
            .into_par_iter()
            .map(|component| self.shares(component))
            .collect();
        shares
            .into_iter()
            .flat_map(BTreeMap::keys)
            .map(String::as_str)
    }

    /// Tells whether a directory's results hold for `base` as well, so that the rules need not run on that.
    pub fn holds_for<'r>(&'r self, base: &'r Self) -> impl Fn(&str) -> bool + Sync + 'r {
        let (model, earlier) = (&*self.view.model, &*base.view.model);
        let mut disturbed = model.disturbed(earlier);
        for (index, component) in self.view.catalog.components.iter().enumerate() {
            if let Some(disturbed) = &mut disturbed
                && component
                    .interests
                    .repository
                    .as_ref()
                    .is_some_and(|it| it.differs(&model.tree, &earlier.tree))
            {
                disturbed.extend(
                    [self, base]
                        .into_iter()
                        .flat_map(|run| run.shares(index).keys())
                        .map(String::as_str),
                );
            }
        }
        move |directory| {
            let is_calm = |path: &str| {
                disturbed
                    .as_ref()
                    .is_some_and(|disturbed| !disturbed.contains(path))
            };
            is_calm(directory)
                && self
                    .results(directory)
                    .visited
                    .iter()
                    .all(|path| is_calm(path))
        }
    }

    fn shares(&self, component: usize) -> &BTreeMap<String, Share> {
        self.shares[component].get_or_init(|| {
            let Some(reach) = &self.view.catalog.components[component].interests.repository else {
                return BTreeMap::new();
            };
            let marked: BTreeSet<&str> = reach
                .marked(&self.view.model.tree)
                .map(|(file, _)| path::parent(file))
                .collect();
            let was_marked = |base: &Arc<Model>| {
                let mut changed = base.tree.differences(&self.view.model.tree);
                changed.any(|path| {
                    base.tree
                        .get(path)
                        .is_some_and(|file| reach.is_marked(path, file))
                })
            };
            match !marked.is_empty() || self.view.base.iter().any(was_marked) {
                true => share_out(&marked, self.outcome(component, ".", &mut BTreeSet::new())),
                false => BTreeMap::new(),
            }
        })
    }

    fn outcome(
        &self,
        component: usize,
        directory: &str,
        visited: &mut BTreeSet<String>,
    ) -> Result<Outcome> {
        tracing::debug!(
            "running {} on {directory}",
            self.view.catalog.components[component].description.name
        );
        let (outcome, looked_at) = self.sandbox.check(component, &self.view, directory)?;
        visited.extend(looked_at);
        validated(&self.view, component, outcome)
    }

    fn check(&self, directory: &str) -> Results {
        let mut results = Results::default();
        // A fragment is checked through the directories that link to it.
        let is_fragment = self
            .view
            .model
            .get(directory)
            .is_some_and(|it| it.kind == DirectoryKind::Fragment);
        for (index, component) in self.view.catalog.components.iter().enumerate() {
            let outcome = match (&component.interests, self.shares(index).get(directory)) {
                (
                    _,
                    Some(Share {
                        crash: Some(cause), ..
                    }),
                ) => Err(anyhow!("{cause}")),
                (_, Some(Share { findings, gaps, .. })) => Ok(Outcome {
                    findings: findings.clone(),
                    import_notes: Vec::new(),
                    not_inspected: gaps.clone(),
                }),
                (interests, None) if interests.repository.is_some() || is_fragment => continue,
                (interests, None) if !interests.matches_directory(&self.view.model, directory) => {
                    continue;
                }
                _ => self.outcome(index, directory, &mut results.visited),
            };
            results.ran.push(index);
            match outcome {
                Ok(outcome) => {
                    results
                        .findings
                        .extend(outcome.findings.into_iter().map(|finding| (index, finding)));
                    results
                        .gaps
                        .extend(outcome.not_inspected.into_iter().map(|gap| (index, gap)));
                    for note in outcome.import_notes {
                        results
                            .import_notes
                            .entry(note.resource.clone())
                            .or_default()
                            .push(note);
                    }
                }
                Err(error) => results.crashes.push((index, error.to_string())),
            }
        }
        if let Some(caller) = self.view.model.get(directory).filter(|_| !is_fragment) {
            results.findings.extend(self.findings_in_installed(caller));
        }
        results
    }
}
