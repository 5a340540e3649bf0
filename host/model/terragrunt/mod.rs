//! Reads Terragrunt units: the code that each one deploys, and the code that it generates.
//!
//! A *unit* is a folder with a `terragrunt.hcl`, and corresponds to one state. regraft does not run
//! Terragrunt: `reader` evaluates each string as far as is statically possible, and marks the rest
//! as unknown. Anything that depends on an unknown part is treated as a call that cannot be
//! followed.

mod functions;
mod generate;
mod generated_calls;
mod generated_file;
mod generated_settings;
mod links;
mod overlay;
mod reader;
mod stacks;
mod unit;
mod unit_source;

use std::collections::{BTreeMap, HashSet};

use rayon::prelude::*;

pub(super) use generated_calls::record_unfollowed_generated_calls;
pub(super) use generated_settings::{generate_same_settings, generated_provider_range};
pub(super) use links::{link_units, may_have_unknown_units};
pub use overlay::Overlay;
pub use unit::{Copies, Unit};
pub(super) use unit_source::source_argument;

use super::{RepositoryFacts, Role};
use crate::workspace::{Tree, path};
use stacks::{Stacks, UnknownStack};

const UNIT_FILE: &str = "terragrunt.hcl";

/// All the Terragrunt units of a repository.
pub(super) struct Units {
    pub by_folder: BTreeMap<String, Unit>,
    /// The stack files whose units cannot all be listed.
    unknown_stacks: Vec<UnknownStack>,
}

impl Units {
    /// Reads the units that have a `terragrunt.hcl` of their own, and those that stacks make.
    pub fn read(tree: &Tree, facts: &RepositoryFacts) -> Self {
        let stacks = Stacks::read(tree, facts);

        let mut templates = HashSet::new();
        for unit in &stacks.units {
            templates.insert(unit.template.path.as_str());
        }
        // A stack's template is deployed only through its copies, so it is not a unit itself.
        let unit_files: Vec<_> = tree
            .iter()
            .filter(|(path, _)| is_unit_file(path) && !templates.contains(path))
            .collect();

        let plain_units = unit_files
            .par_iter()
            .map(|(path, file)| Unit::from_file(tree, facts, path, file));
        let stack_units = stacks
            .units
            .par_iter()
            .map(|copy| Unit::from_stack(tree, facts, copy));
        let mut units: Vec<Unit> = plain_units.chain(stack_units).collect();
        remove_shared_parents(tree, &mut units);

        let mut by_folder = BTreeMap::new();
        for unit in units {
            by_folder.insert(unit.folder.clone(), unit);
        }
        Self {
            by_folder,
            unknown_stacks: stacks.unknown.into_iter().collect(),
        }
    }

    /// Returns the file of each unit, and the files that it includes.
    pub fn files(&self) -> impl Iterator<Item = &str> {
        self.by_folder
            .values()
            .flat_map(|unit| unit.includes.iter().chain([&unit.file]))
            .map(String::as_str)
    }
}

fn is_unit_file(path: &str) -> bool {
    path::name(path).trim_end_matches(".json") == UNIT_FILE
}

/// Removes each `terragrunt.hcl` that is included by units below it and deploys nothing itself.
/// Such a file is shared configuration, not a unit.
fn remove_shared_parents(tree: &Tree, units: &mut Vec<Unit>) {
    let mut parents = HashSet::new();
    for unit in units.iter() {
        for include in &unit.includes {
            // Count an include only if its folder is strictly above the unit's.
            if path::is_within(path::parent(&unit.folder), path::parent(include)) {
                parents.insert(include.clone());
            }
        }
    }

    units.retain(|unit| !parents.contains(&unit.file) || deploys_code(tree, unit));
}

/// Returns whether a unit has a `source`, or code in its own folder.
fn deploys_code(tree: &Tree, unit: &Unit) -> bool {
    !unit.sources.is_empty()
        || tree
            .files_directly_in(&unit.folder)
            .any(|(path, _)| Role::from_path(path).is_some_and(Role::is_code))
}
