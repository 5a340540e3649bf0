//! Links each Terragrunt unit to the root modules that it deploys.
//!
//! [`link_units`] is the first step in building the call graph. If a unit's `source` or one of its
//! files cannot be evaluated, the unit is added to `Model::unknown_units`, and recorded as an
//! unfollowed call to every directory that it may deploy.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Unit;
use super::unit_source::UnitSource;
use crate::model::graph::{Callees, UnfollowedCalls, callees_of_text};
use crate::model::{Directory, Model};
use crate::workspace::{Obstacle, UnreadPath};

const LAID_OVER: Obstacle = Obstacle::from_static(
    "Terragrunt lays the unit's files over its source, so blocks written here would replace the \
     source's",
    "move this code into the source",
);
const UNKNOWN_SOURCE: Obstacle = Obstacle::from_static(
    "its source cannot be worked out without running Terragrunt",
    "name the directory in `roots`",
);
const MISSING_INCLUDE: Obstacle = Obstacle::from_static(
    "its source may be in an include that regraft cannot find",
    "name the directory in `roots`",
);

impl Model {
    /// Returns a file that prevents the unit's code from being fully known, if there is one.
    pub fn unread_file_of_unit(&self, unit: &Unit) -> Option<&UnreadPath> {
        self.unknown_units
            .iter()
            .find(|file| !self.facts.calls_nothing(&file.path) && depends_on_file(unit, &file.path))
    }
}

/// Fills in `units` for every root, and records the units whose root is unknown.
pub fn link_units(model: &mut Model, unfollowed: &mut UnfollowedCalls) {
    // Clone the `Arc`, so that `model` can be changed while its units are iterated.
    let units = Arc::clone(&model.units);

    for stack in &units.unknown_stacks {
        let gap = UnreadPath::new(&stack.file, stack.cause.clone());
        model.unknown_units.push(gap);
    }

    for unit in units.by_folder.values() {
        record_unreadable_files(model, unit, unfollowed);

        if source_may_be_in_missing_include(model, unit) {
            // Avoid a duplicate: an include that exists but is unreadable was recorded above.
            if unit.unreadable_files.is_empty() {
                record_unknown_unit(model, unit, &MISSING_INCLUDE, Callees::AnyChild, unfollowed);
            }
            continue;
        }

        record_unknown_sources(model, unit, unfollowed);
        for root in unit.roots() {
            link_root(&mut model.directories, unit, root);
        }
    }
}

/// Returns whether a unit or a stack that could not be evaluated may also deploy this root.
pub fn may_have_unknown_units(model: &Model, root: &Directory) -> bool {
    for unit in model.all_units() {
        if !model.facts.calls_nothing(&unit.file) && unknown_source_may_name(model, unit, root) {
            return true;
        }
    }

    // An unknown stack counts only for a root that Terragrunt is known to deploy.
    !root.units.is_empty()
        && model
            .units
            .unknown_stacks
            .iter()
            .any(|stack| !model.facts.calls_nothing(&stack.file))
}

/// Records that `unit` deploys `root`. If the unit's own folder also contains code, marks that code
/// as copied over the root.
fn link_root(directories: &mut BTreeMap<String, Directory>, unit: &Unit, root: &str) {
    let Some(directory) = directories.get_mut(root) else {
        return;
    };

    // Both branches of a condition may name the same root.
    if directory.units.last() != Some(&unit.folder) {
        directory.units.push(unit.folder.clone());
    }

    if unit.own_folder() != root
        && let Some(own_code) = directories.get_mut(unit.own_folder())
    {
        own_code.laid_over = Some(root.to_owned());
        let hidden_caller = UnreadPath::new(&unit.file, LAID_OVER);
        own_code.hidden_callers.push(hidden_caller);
    }
}

/// Returns whether a unit has no source and no code of its own, and one of its includes is missing.
fn source_may_be_in_missing_include(model: &Model, unit: &Unit) -> bool {
    unit.sources.is_empty() && unit.has_missing_include && model.get(unit.own_folder()).is_none()
}

/// Records each unreadable file of a unit as a possible caller of the unit's folder, and of any
/// source that the file mentions.
fn record_unreadable_files(model: &mut Model, unit: &Unit, unfollowed: &mut UnfollowedCalls) {
    for path in &unit.unreadable_files {
        let Some(file) = model.tree.get(path) else {
            continue;
        };
        let cause = file
            .first_error()
            .unwrap_or(Obstacle::without_step("it cannot be read"));

        unfollowed.add_unparsed_file(model, file, &file.path, &unit.folder, &cause);
        let own_folder = Callees::Certain(vec![unit.folder.clone()]);
        unfollowed.add(&file.path, &cause, own_folder);
        model.unknown_units.push(UnreadPath::new(&file.path, cause));
    }
}

fn record_unknown_sources(model: &mut Model, unit: &Unit, unfollowed: &mut UnfollowedCalls) {
    for source in &unit.sources {
        let UnitSource::Unknown(text) = source else {
            continue;
        };

        let mut callees = callees_of_text(model, &unit.folder, text);
        if let Callees::Possible(paths) = &mut callees {
            // Exclude declared roots, which contain their own `import` blocks however they are
            // deployed.
            paths.retain(|path| !model.facts.roots.is_match(path));
        }
        record_unknown_unit(model, unit, &UNKNOWN_SOURCE, callees, unfollowed);
    }
}

fn record_unknown_unit(
    model: &mut Model,
    unit: &Unit,
    why: &Obstacle,
    callees: Callees,
    unfollowed: &mut UnfollowedCalls,
) {
    unfollowed.add(&unit.file, why, callees);
    let gap = UnreadPath::new(&unit.file, why.clone());
    model.unknown_units.push(gap);
}

fn unknown_source_may_name(model: &Model, unit: &Unit, root: &Directory) -> bool {
    for source in &unit.sources {
        let UnitSource::Unknown(text) = source else {
            continue;
        };

        let may_name_root = match callees_of_text(model, &unit.folder, text) {
            Callees::Certain(paths) | Callees::Possible(paths) => {
                paths.iter().any(|path| path == root.path())
            }
            Callees::AnyChild => true,
        };
        if may_name_root {
            return true;
        }
    }
    false
}

/// Returns whether a file is the unit's own, one that it cannot read, or one that generates code.
fn depends_on_file(unit: &Unit, file: &str) -> bool {
    file == unit.file
        || unit.unreadable_files.iter().any(|path| path == file)
        || unit
            .generated
            .iter()
            .any(|generated| generated.block.path == file)
}
