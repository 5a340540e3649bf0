//! Refuses the patches of a repository-wide rule if one of its input files is unreadable.
//!
//! The rule never sees such a file, but the objects in it may refer to any other object. Since
//! nothing is known about the file, it blocks every patch of that rule's component.

use super::Refusal;
use super::editable::whole_file;
use crate::model::Model;
use crate::rules::{ComponentId, Interests, Run};
use crate::workspace::{CONFIG_FILE, Obstacle};

/// The first unreadable input file of each component, if it has one.
pub(super) struct UnreadFiles<'a> {
    by_component: Vec<Option<UnreadFile<'a>>>,
}

struct UnreadFile<'a> {
    path: &'a str,
    /// Why the file could not be read.
    cause: &'a Obstacle,
}

impl<'a> UnreadFiles<'a> {
    pub(super) fn find(run: &'a Run) -> Self {
        let mut by_component = Vec::new();
        for component in &run.view.catalog.components {
            by_component.push(find_first_unread(&run.view.model, &component.interests));
        }
        Self { by_component }
    }

    /// Refuses the patch if one of the component's input files is unreadable.
    pub(super) fn require_none(&self, component: ComponentId) -> Result<(), Refusal> {
        let Some(UnreadFile { path, cause }) = &self.by_component[component.index()] else {
            return Ok(());
        };

        let alternative =
            format!("if it refers to no object here, name it in `calls-nothing` in {CONFIG_FILE}");
        let obstacle = cause.with_alternative(alternative);
        let refusal = Refusal::unread(&format!("{path} could affect it"), &obstacle);
        Err(refusal.with_related(&whole_file(path), "this file was not read"))
    }
}

/// Finds the first unreadable file that matches a component's `interests`. Skips files that the
/// user lists in `calls-nothing`.
fn find_first_unread<'a>(model: &'a Model, interests: &'a Interests) -> Option<UnreadFile<'a>> {
    let repository = interests.repository_files()?;

    for (path, file) in repository.candidates(&model.tree) {
        if file.is_unreadable_by_engine() || model.facts.calls_nothing(path) {
            continue;
        }
        if let Err(cause) = file.text() {
            let path = &file.path;
            return Some(UnreadFile { path, cause });
        }
    }
    None
}
