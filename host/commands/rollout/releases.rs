//! Tells whether a Terragrunt unit that fetches this repository by URL runs the migration.
//!
//! Such a unit runs the code at its `ref`, and not the checkout's. It runs the migration only if
//! that release has the same generated blocks.

use std::collections::HashMap;
use std::path::Path;

use super::authorship::block_text;
use crate::model::{Directory, Model, ModuleFile, Unit};
use crate::workspace::git;

/// A unit whose `ref` is not known to have the migration.
pub(super) struct UnitBehind<'m> {
    pub unit: &'m Unit,
    release: &'m str,
    status: ReleaseStatus,
}

#[derive(Clone, Copy, PartialEq)]
enum ReleaseStatus {
    HasMigration,
    LacksMigration,
    /// This clone does not have the release, and so cannot tell.
    Unknown,
}

impl UnitBehind<'_> {
    /// Returns whether the release is certain to lack the migration.
    pub fn lacks_migration(&self) -> bool {
        self.status == ReleaseStatus::LacksMigration
    }

    /// Says which code the unit runs, as a sentence that goes on from the unit's name.
    pub fn describe(&self) -> String {
        let problem = if self.lacks_migration() {
            "lacks the migration"
        } else {
            "this clone does not have"
        };
        format!("runs the code at `{}`, which {problem}", self.release)
    }
}

/// Finds the units of a root whose release is not known to have the root's generated blocks.
pub(super) fn find_units_behind<'m>(
    model: &'m Model,
    repository: &Path,
    root: &'m Directory,
) -> Vec<UnitBehind<'m>> {
    let generated: Vec<&ModuleFile> = model
        .with_callees(root)
        .iter()
        .filter_map(|directory| directory.module.generated())
        .collect();

    // Units share a few releases, and each look at one starts git.
    let mut statuses = HashMap::new();

    let mut behind = Vec::new();
    for unit in model.units_of(root) {
        let Some(release) = unit.release.as_deref() else {
            continue;
        };
        let status = *statuses
            .entry(release)
            .or_insert_with(|| inspect_release(repository, release, &generated));
        if status != ReleaseStatus::HasMigration {
            behind.push(UnitBehind {
                unit,
                release,
                status,
            });
        }
    }
    behind
}

/// Looks for every block of the generated files in a release's copy of those files.
fn inspect_release(repository: &Path, release: &str, generated: &[&ModuleFile]) -> ReleaseStatus {
    let Some(commit) = git::published_commit(repository, release) else {
        return ReleaseStatus::Unknown;
    };

    for file in generated {
        let published = git::text_at(repository, &commit, &file.path).unwrap_or_default();
        let published = published.replace("\r\n", "\n");
        if !file
            .blocks()
            .all(|item| published.contains(&block_text(item)))
        {
            return ReleaseStatus::LacksMigration;
        }
    }
    ReleaseStatus::HasMigration
}
