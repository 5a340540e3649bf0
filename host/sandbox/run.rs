//! The components' results for one tree. Each directory is checked once, when it is first asked for.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use super::outcome::validated;
use super::wit::results::{Finding, ImportNote};
use super::{Sandbox, View};
use crate::model::{DirectoryKind, Model};

pub struct Run {
    sandbox: Arc<Sandbox>,
    pub view: Arc<View>,
    results: Mutex<HashMap<String, Arc<OnceLock<Arc<Results>>>>>,
}

/// Components are named by their index in the catalog.
#[derive(Default)]
pub struct Results {
    pub ran: Vec<usize>,
    pub findings: Vec<(usize, Finding)>,
    /// By resource.
    pub import_notes: HashMap<String, Vec<ImportNote>>,
    pub crashes: Vec<(usize, String)>,
}

impl Run {
    pub fn new(sandbox: Arc<Sandbox>, view: View) -> Self {
        Self { sandbox, view: Arc::new(view), results: Mutex::default() }
    }

    /// The same components and options, on another tree.
    pub fn on(&self, model: Arc<Model>, base: Option<Arc<Model>>) -> Self {
        Self::new(
            self.sandbox.clone(),
            View { model, base, catalog: self.view.catalog.clone(), settings: self.view.settings.clone() },
        )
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

    fn check(&self, directory: &str) -> Results {
        let mut results = Results::default();
        // A fragment is checked through the directories that link to it.
        if self.view.model.get(directory).is_some_and(|it| it.kind == DirectoryKind::Fragment) {
            return results;
        }
        let components = self.view.catalog.components.iter().enumerate();
        for (index, _) in
            components.filter(|(_, component)| component.interests.matches_directory(&self.view.model, directory))
        {
            results.ran.push(index);
            match self
                .sandbox
                .check(index, &self.view, directory)
                .and_then(|outcome| validated(&self.view, index, outcome))
            {
                Ok(outcome) => {
                    results.findings.extend(outcome.findings.into_iter().map(|finding| (index, finding)));
                    outcome
                        .import_notes
                        .into_iter()
                        .for_each(|note| results.import_notes.entry(note.resource.clone()).or_default().push(note));
                }
                Err(error) => results.crashes.push((index, error.to_string())),
            }
        }
        results
    }
}
