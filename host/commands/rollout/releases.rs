//! Tells whether a Terragrunt unit that fetches this repository by URL runs the migration.

use std::collections::HashMap;
use std::path::Path;

use crate::model::{Directory, Model, Source, Unit};
use crate::workspace::git;

/// A `ref` that is not known to have the migration.
pub struct Release<'m> {
    name: &'m str,
    /// This clone has it, and it lacks the migration. Otherwise the clone cannot tell.
    pub is_older: bool,
}

impl Release<'_> {
    /// What a unit does with it, as the rest of a sentence.
    pub fn describe(&self) -> String {
        let verdict = if self.is_older {
            "lacks the migration"
        } else {
            "this clone does not have"
        };
        format!("runs the code at `{}`, which {verdict}", self.name)
    }
}

/// Each of a root's units that runs other code than the checkout's, unless that has the same generated blocks.
pub fn units_behind<'m>(
    model: &'m Model,
    top: &Path,
    root: &'m Directory,
) -> Vec<(&'m Unit, Release<'m>)> {
    let generated: Vec<&Source> = model
        .closure(root)
        .iter()
        .filter_map(|directory| directory.module.generated())
        .collect();
    // Units share a few releases, and each question starts git.
    let mut answers = HashMap::new();
    let mut behind = Vec::new();
    for unit in model.units_of(root) {
        let Some(name) = unit.release.as_deref() else {
            continue;
        };
        let has_migration = *answers.entry(name).or_insert_with(|| {
            let commit = git::published_commit(top, name)?;
            Some(
                generated
                    .iter()
                    .all(|file| has_blocks_of(top, &commit, file)),
            )
        });
        if has_migration != Some(true) {
            behind.push((
                unit,
                Release {
                    name,
                    is_older: has_migration.is_some(),
                },
            ));
        }
    }
    behind
}

fn has_blocks_of(top: &Path, commit: &str, generated: &Source) -> bool {
    let published = git::text_at(top, commit, &generated.path)
        .unwrap_or_default()
        .replace("\r\n", "\n");
    generated
        .blocks()
        .all(|item| published.contains(&generated.excerpt(item.block.span).replace("\r\n", "\n")))
}
