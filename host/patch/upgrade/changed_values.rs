//! Marks an upgrade of the Terraform language unsafe if it may change a resource's arguments.
//!
//! Some expressions evaluate differently in the new language version. If no patch can preserve such
//! a value and it flows into an argument, the next plan may update or replace an object.

use std::collections::{HashMap, HashSet};

use crate::patch::EditSet;
use crate::report::Safety;
use crate::rules::wit::results::{Finding, Fix};
use crate::rules::{Catalog, LANGUAGE, Run};

/// The id of the rule that reports values which evaluate differently after the upgrade.
pub const CHANGED_VALUE: &str = "terraform/changed-value";

/// Marks the upgrade unsafe for each changed value that has no patch and flows into an argument.
///
/// `findings` pairs each finding with its directory. An upgrade is applied as a whole, so the
/// concern applies to every directory that is connected to that one by module calls.
pub fn mark_unsafe_for_changed_values<'f>(
    run: &Run,
    findings: impl Iterator<Item = (&'f str, &'f Finding)>,
    edit_sets: &mut [EditSet],
) {
    let model = &*run.view.model;
    if !model.facts.targets.contains_key(LANGUAGE) {
        return;
    }

    let mut linked_by_directory = HashMap::new();
    for (directory, finding) in findings {
        if finding.rule != CHANGED_VALUE || !matches!(finding.fix, Fix::Manual(_)) {
            continue;
        }
        // The first related location, if there is one, is the argument that the value flows into.
        let Some(argument) = finding.related.first() else {
            continue;
        };

        let concern = format!(
            "A value that changes with this upgrade reaches an argument in {}, so the plan may \
             update or replace an object. Take the step that `{CHANGED_VALUE}` gives there first.",
            argument.location.path
        );
        let linked_directories = linked_by_directory
            .entry(directory)
            .or_insert_with(|| model.directories_connected_to(directory));

        for edit_set in edit_sets.iter_mut() {
            if upgrades_language_in(&run.view.catalog, edit_set, linked_directories) {
                edit_set.mark_unsafe(&concern);
            }
        }
    }
}

/// Returns whether an edit set is part of the language upgrade in one of `directories`.
fn upgrades_language_in(
    catalog: &Catalog,
    edit_set: &EditSet,
    directories: &HashSet<&str>,
) -> bool {
    edit_set
        .component
        .is_some_and(|id| catalog[id].upgrades_engine())
        && edit_set.safety != Safety::State
        && edit_set
            .directories
            .iter()
            .any(|path| directories.contains(path.as_str()))
}
