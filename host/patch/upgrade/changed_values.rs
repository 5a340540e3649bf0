//! Marks the upgrade of the language unsafe where a value that it cannot keep may reach a state.

use std::collections::{HashMap, HashSet};

use crate::patch::EditSet;
use crate::report::Safety;
use crate::rules::wit::results::{Finding, Fix};
use crate::rules::{Catalog, LANGUAGE, Run};

/// The rule that reports a value which the new language works out differently.
pub const CHANGED_VALUE: &str = "terraform/changed-value";

/// Marks the upgrade unsafe for each changed value that has no patch, and reaches an argument.
///
/// Each of the `findings` comes with its directory. An upgrade lands whole, so the concern holds
/// for every directory that calls link to that one.
pub fn check_changed_values<'f>(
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
        // Such a finding points at the argument that takes its value, if there is one.
        let Some(argument) = finding.related.first() else {
            continue;
        };

        let concern = format!(
            "A value that changes with this upgrade reaches an argument in {}, so the plan may \
             update or replace an object. Take the step that `{CHANGED_VALUE}` gives there first.",
            argument.location.path
        );
        let linked = linked_by_directory
            .entry(directory)
            .or_insert_with(|| model.legacy_group(directory));

        for edit_set in edit_sets.iter_mut() {
            if upgrades_language_in(&run.view.catalog, edit_set, linked) {
                edit_set.mark_unsafe(&concern);
            }
        }
    }
}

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
