//! Finds the Terragrunt units that are pinned to a release from before the migration.
//!
//! A unit whose `source` is a Git URL of this repository runs the code at its `ref` (the *release*)
//! instead of the working tree. The release includes the migration only if it contains the same
//! generated blocks. `regraft cleanup` and `regraft state script` check this before they act on a
//! unit.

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

/// Whether a release contains the migration's generated blocks.
#[derive(Clone, Copy, PartialEq)]
enum ReleaseStatus {
    HasMigration,
    LacksMigration,
    /// The release is not available in this clone, so it cannot be inspected.
    Unknown,
}

impl UnitBehind<'_> {
    /// Returns whether the release is certain to lack the migration.
    pub fn lacks_migration(&self) -> bool {
        self.status == ReleaseStatus::LacksMigration
    }

    /// Describes which code the unit runs, as text to append to the unit's name in a message.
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
        .filter_map(|directory| directory.module.migrations_file())
        .collect();

    // Cache the status of each release, since many units share one and each lookup runs git.
    let mut statuses = HashMap::new();

    let mut units_behind = Vec::new();
    for unit in model.units_of(root) {
        let Some(release) = unit.release.as_deref() else {
            continue;
        };
        let status = *statuses
            .entry(release)
            .or_insert_with(|| inspect_release(repository, release, &generated));
        if status != ReleaseStatus::HasMigration {
            units_behind.push(UnitBehind {
                unit,
                release,
                status,
            });
        }
    }
    units_behind
}

/// Determines whether a release contains every block of the current generated files.
fn inspect_release(repository: &Path, release: &str, generated: &[&ModuleFile]) -> ReleaseStatus {
    let Some(commit) = git::resolve_published_commit(repository, release) else {
        return ReleaseStatus::Unknown;
    };

    for file in generated {
        // A file that the release lacks reads as empty, and so contains none of the blocks.
        let released_text = git::text_at(repository, &commit, &file.path).unwrap_or_default();
        let released_text = released_text.replace("\r\n", "\n");
        if !file
            .blocks()
            .all(|item| released_text.contains(&block_text(item)))
        {
            return ReleaseStatus::LacksMigration;
        }
    }
    ReleaseStatus::HasMigration
}
