//! Makes an upgrade wait until nothing is left that the new version would break on.

use std::collections::{BTreeSet, HashMap};

use crate::model::Model;
use crate::patch::refusal::{Withheld, withhold};
use crate::patch::{EditSet, ErrorFinding, Refusal};
use crate::report::{RefusalKind, Safety};
use crate::rules::{ComponentId, Run};
use crate::workspace::path;

/// An error that no patch mends, or only an unsafe one.
struct OpenError<'e> {
    component: ComponentId,
    directory: &'e str,
    has_unsafe_patch: bool,
}

/// Withholds each upgrade that an error with no patch stands in the way of.
///
/// An upgrade that waits only for unsafe patches becomes unsafe too, so that it lands with them.
/// Returns whether any edit set was withheld or made unsafe.
pub(in crate::patch) fn hold_back_upgrades(
    run: &Run,
    edit_sets: &mut Vec<EditSet>,
    errors: &[ErrorFinding],
    withheld: &mut Withheld,
) -> bool {
    let open_errors = find_open_errors(edit_sets, errors);
    let mut has_changed = false;

    for mut edit_set in std::mem::take(edit_sets) {
        let in_the_way = errors_in_the_way(run, &edit_set, &open_errors);

        if let Some(error) = in_the_way.iter().find(|error| !error.has_unsafe_patch) {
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

        if !in_the_way.is_empty() && edit_set.safety != Safety::Unsafe {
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

/// Returns the errors that belong to an edit set's upgrade, in the code that it takes along.
fn errors_in_the_way<'e>(
    run: &Run,
    edit_set: &EditSet,
    open_errors: &'e [OpenError<'e>],
) -> Vec<&'e OpenError<'e>> {
    let (Some(component), Some(_)) = (edit_set.component, &edit_set.upgrade) else {
        return Vec::new();
    };

    let affected = affected_directories(&run.view.model, edit_set);

    let mut in_the_way = Vec::new();
    for error in open_errors {
        if affected.contains(error.directory) && share_an_upgrade(run, component, error.component) {
            in_the_way.push(error);
        }
    }
    in_the_way
}

/// Returns an edit set's directories, and all that they call at any depth.
fn affected_directories<'m>(model: &'m Model, edit_set: &EditSet) -> BTreeSet<&'m str> {
    let mut affected = BTreeSet::new();
    for path in &edit_set.directories {
        let Some(directory) = model.get(path) else {
            continue;
        };
        for reached in model.with_callees(directory) {
            affected.insert(reached.path());
        }
    }
    affected
}

/// Tells whether one name in `--to` sets both components to work.
fn share_an_upgrade(run: &Run, component: ComponentId, other: ComponentId) -> bool {
    if component == other {
        return true;
    }

    let catalog = &run.view.catalog;
    for own in catalog[component].requested_upgrades(&run.view.model.facts) {
        let mut others = catalog[other].upgrades.iter();
        if others.any(|upgrade| upgrade.subject.name() == own.subject.name()) {
            return true;
        }
    }
    false
}
