//! Blocks an upgrade while the code has errors that would break under the new version.
//!
//! An error is *open* if it has no patch, or only an unsafe one. `propose` runs this check both
//! before and after the guard, since the guard can withhold the patch for an error.

use std::collections::{BTreeSet, HashMap};

use crate::model::Model;
use crate::patch::refusal::{Withheld, withhold};
use crate::patch::{EditSet, ErrorFinding, Refusal};
use crate::report::{RefusalKind, Safety};
use crate::rules::{ComponentId, Run};
use crate::workspace::path;

/// An error finding that has no patch, or only an unsafe one.
struct OpenError<'e> {
    component: ComponentId,
    directory: &'e str,
    has_unsafe_patch: bool,
}

/// Withholds each upgrade that is blocked by an error with no patch.
///
/// If all blocking errors have unsafe patches, the upgrade is marked unsafe instead, so that it is
/// only applied together with them. Returns whether any edit set was withheld or marked unsafe.
pub(in crate::patch) fn hold_back_upgrades(
    run: &Run,
    edit_sets: &mut Vec<EditSet>,
    errors: &[ErrorFinding],
    withheld: &mut Withheld,
) -> bool {
    let open_errors = find_open_errors(edit_sets, errors);
    let mut has_changed = false;

    for mut edit_set in std::mem::take(edit_sets) {
        let blocking_errors = find_blocking_errors(run, &edit_set, &open_errors);

        if let Some(error) = blocking_errors.iter().find(|error| !error.has_unsafe_patch) {
            let refusal = Refusal::new(
                RefusalKind::Conflict,
                format!(
                    "The upgrade waits for an error in {} that has no patch.",
                    path::display_name(error.directory)
                ),
                "Mend that first.",
            );
            withhold(&edit_set, &refusal, withheld);
            has_changed = true;
            continue;
        }

        if !blocking_errors.is_empty() && edit_set.safety != Safety::Unsafe {
            edit_set.safety = Safety::Unsafe;
            has_changed = true;
        }
        edit_sets.push(edit_set);
    }

    has_changed
}

fn find_open_errors<'e>(edit_sets: &[EditSet], errors: &[ErrorFinding<'e>]) -> Vec<OpenError<'e>> {
    let mut safety_by_finding = HashMap::new();
    for edit_set in edit_sets {
        for finding in &edit_set.findings {
            safety_by_finding.insert(*finding, edit_set.safety);
        }
    }

    let mut open_errors = Vec::new();
    for error in errors {
        let has_unsafe_patch = match safety_by_finding.get(&error.finding) {
            // The error has no patch at all.
            None => false,
            Some(Safety::Unsafe) => true,
            Some(Safety::Safe | Safety::State) => continue,
        };
        open_errors.push(OpenError {
            component: error.component,
            directory: error.directory,
            has_unsafe_patch,
        });
    }
    open_errors
}

/// Returns the open errors that block an edit set's upgrade: those that the same upgrade reports in
/// the directories that it affects.
fn find_blocking_errors<'e>(
    run: &Run,
    edit_set: &EditSet,
    open_errors: &'e [OpenError<'e>],
) -> Vec<&'e OpenError<'e>> {
    // Only an edit set that is part of an upgrade can be blocked.
    let (Some(component), Some(_)) = (edit_set.component, &edit_set.upgrade) else {
        return Vec::new();
    };

    let affected_paths = affected_directories(&run.view.model, edit_set);

    let mut blocking_errors = Vec::new();
    for error in open_errors {
        if affected_paths.contains(error.directory)
            && share_an_upgrade(run, component, error.component)
        {
            blocking_errors.push(error);
        }
    }
    blocking_errors
}

/// Returns an edit set's directories, and all modules that they call directly or transitively.
fn affected_directories<'m>(model: &'m Model, edit_set: &EditSet) -> BTreeSet<&'m str> {
    let mut affected_paths = BTreeSet::new();
    for path in &edit_set.directories {
        let Some(directory) = model.get(path) else {
            continue;
        };
        for callee in model.with_callees(directory) {
            affected_paths.insert(callee.path());
        }
    }
    affected_paths
}

/// Returns whether both components take part in the same upgrade requested with `--to`.
fn share_an_upgrade(run: &Run, component: ComponentId, other: ComponentId) -> bool {
    if component == other {
        return true;
    }

    let catalog = &run.view.catalog;
    catalog[component]
        .requested_upgrades(&run.view.model.facts)
        .into_iter()
        .any(|requested| {
            catalog[other]
                .upgrades
                .iter()
                .any(|upgrade| upgrade.subject.name() == requested.subject.name())
        })
}
