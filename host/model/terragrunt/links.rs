//! Links each Terragrunt unit to the roots that it deploys, and records those that are unknown.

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
    /// Finds a file that keeps the code of a unit from being known.
    pub fn gap_of(&self, unit: &Unit) -> Option<&UnreadPath> {
        let mut files = self.unknown_units.iter();
        files
            .find(|file| !self.facts.calls_nothing(&file.path) && depends_on_file(unit, &file.path))
    }
}

/// Gives each root the units that deploy it, and records the units whose root is not known.
pub fn link_units(model: &mut Model, unfollowed: &mut UnfollowedCalls) {
    let units = Arc::clone(&model.units);

    for stack in &units.unknown_stacks {
        let gap = UnreadPath::new(&stack.file, stack.cause.clone());
        model.unknown_units.push(gap);
    }

    for unit in units.by_folder.values() {
        record_unreadable_files(model, unit, unfollowed);

        if source_may_be_in_missing_include(model, unit) {
            // An include that exists but cannot be read was recorded just above.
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

/// Returns whether a unit or a stack that could not be worked out may deploy this root too.
pub fn may_have_unknown_units(model: &Model, root: &Directory) -> bool {
    for unit in model.all_units() {
        if !model.facts.calls_nothing(&unit.file) && unknown_source_may_name(model, unit, root) {
            return true;
        }
    }

    // An unknown stack counts only for a root that Terragrunt is known to deploy.
    let mut stacks = model.units.unknown_stacks.iter();
    !root.units.is_empty() && stacks.any(|stack| !model.facts.calls_nothing(&stack.file))
}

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

/// Returns whether a unit has neither a source nor code of its own, and lacks an include.
fn source_may_be_in_missing_include(model: &Model, unit: &Unit) -> bool {
    unit.sources.is_empty() && unit.has_missing_include && model.get(unit.own_folder()).is_none()
}

/// Records that each unreadable file of a unit may deploy the unit's folder, or what it names.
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
            // A declared root gets its imports whoever deploys it.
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
    let mut generated_files = unit.generated.iter();
    file == unit.file
        || unit.unreadable_files.iter().any(|path| path == file)
        || generated_files.any(|generated| generated.block.path == file)
}
