//! Implements `regraft cleanup`, which removes scaffolding that is no longer needed.
//!
//! *Scaffolding* is the code that regraft generated for a migration, such as `moved` and `import`
//! blocks. If it is removed before the migration is applied, the next apply destroys the migrated
//! objects. The planner therefore first finds the root modules that are *done*, meaning that their
//! migration is applied, and then cleans up only the directories that no other root uses.

use std::collections::BTreeSet;

use anyhow::{Result, bail};

use super::applied::find_sign_of_unapplied;
use super::authorship::GeneratedBlocks;
use super::releases::find_units_behind;
use super::{NOT_CHECKED_OUT, is_partly_checked_out};
use crate::model::{Address, CallPath, Directory, DirectoryKind, MIGRATIONS_FILE, Model, State};
use crate::patch::{self, EditSet, FileChanges, Objection};
use crate::rules::Run;
use crate::workspace::{UnreadPath, Workspace, path};

/// A planned cleanup, which has not been written to disk yet.
#[derive(Default)]
pub(crate) struct Cleanup {
    pub change: FileChanges,
    pub warnings: Vec<String>,
    /// One `NAME: REASON` message for each root or file whose scaffolding is kept.
    pub kept: Vec<String>,
    /// Whether a root could not be cleaned up even though the user passed a state for it.
    pub refused: bool,
}

/// Plans the cleanup. `applied` is true if the user asserted with `--applied` that the migration is
/// applied in every state in scope.
pub(crate) fn plan(run: &Run, workspace: &Workspace, applied: bool) -> Result<Cleanup> {
    let planner = CleanupPlanner {
        run,
        model: &run.view.model,
        workspace,
        generated_blocks: GeneratedBlocks::find(&run.view, &workspace.top),
        applied,
    };
    let mut cleanup = Cleanup::default();

    let done_roots = planner.find_done_roots(&mut cleanup);
    // The warning about a root with several states already says this.
    if applied && cleanup.warnings.is_empty() {
        let warning = "In any state that has not applied the migration, \
            the next apply would destroy the objects.";
        cleanup.warnings.push(warning.to_owned());
    }

    let finished_directories = planner.find_finished_directories(&done_roots, &mut cleanup.kept);
    cleanup.change = planner.remove_scaffolding(&finished_directories)?;

    for file in cleanup.change.files.keys() {
        if path::name(file) == MIGRATIONS_FILE && !cleanup.change.deletes(file) {
            cleanup.kept.push(format!(
                "{file}: what regraft did not write, or cannot tell that it wrote."
            ));
        }
    }
    // The warnings are about removed scaffolding, so none applies if nothing is removed.
    if cleanup.change.files.is_empty() {
        cleanup.warnings.clear();
    }
    Ok(cleanup)
}

/// The inputs for deciding which scaffolding can be removed.
struct CleanupPlanner<'a> {
    run: &'a Run,
    model: &'a Model,
    workspace: &'a Workspace,
    generated_blocks: GeneratedBlocks,
    /// Whether the user passed `--applied`.
    applied: bool,
}

/// What to do with the scaffolding in one directory.
enum CleanupDecision {
    Remove,
    /// Keep the scaffolding, and report this reason.
    Keep(String),
    /// Keep the scaffolding silently: the directory is out of scope, or is a root whose reason has
    /// already been reported.
    Skip,
}

impl<'a> CleanupPlanner<'a> {
    /// Returns the roots in scope whose migration is applied. Records in `cleanup` why the other
    /// roots are not done, and any warnings.
    fn find_done_roots(&self, cleanup: &mut Cleanup) -> BTreeSet<&'a str> {
        let mut done_roots = BTreeSet::new();
        for root in self.model.directories.values() {
            if root.kind != DirectoryKind::Root || !self.workspace.covers(root.path()) {
                continue;
            }

            let name = root.display_name();
            let has_scaffolding = self.has_scaffolding(root);
            let sign_of_more_states = if has_scaffolding {
                self.model.weak_sign_of_several_states(root)
            } else {
                None
            };

            if let Some(reason) = self.why_not_done(root, sign_of_more_states) {
                if has_scaffolding {
                    // Keeping the scaffolding is a failure only if the user passed a state for this
                    // root.
                    cleanup.refused |= !self.supplied_states(root).is_empty();
                    cleanup.kept.push(format!("{name}: {reason}"));
                }
                continue;
            }

            done_roots.insert(root.path());
            if let Some(sign) = sign_of_more_states {
                cleanup.warnings.push(format!(
                    "{name} may have several states ({sign}). In any workspace or unit that has \
                     not applied the migration, the next apply would destroy the objects."
                ));
            }
        }
        done_roots
    }

    /// Returns whether a root, or any module that it calls, has a generated file.
    fn has_scaffolding(&self, root: &Directory) -> bool {
        let directories = self.model.with_callees(root);
        directories
            .iter()
            .any(|directory| directory.module.migrations_file().is_some())
    }

    /// Returns the states that the user gave for a root with `--state`.
    fn supplied_states(&self, root: &Directory) -> &'a [State] {
        let states = self.model.facts.states.get(root.path());
        states.map_or(&[], Vec::as_slice)
    }

    /// Returns why a root may still need its scaffolding, or `None` if it is done.
    fn why_not_done(&self, root: &Directory, sign_of_more_states: Option<&str>) -> Option<String> {
        let states = self.supplied_states(root);
        for state in states {
            if let Some(sign) =
                find_sign_of_unapplied(&self.run.view, &self.generated_blocks, root, state)
            {
                return Some(format!(
                    "{} does not show the migration: {sign}. Apply it first.",
                    state.name
                ));
            }
        }

        if is_partly_checked_out(self.model, root) {
            return Some(format!("{NOT_CHECKED_OUT}."));
        }

        for behind in find_units_behind(self.model, &self.workspace.top, root) {
            if behind.lacks_migration() {
                // For example: "the unit live/db runs the code at `v1`, which lacks the migration."
                return Some(format!(
                    "the unit {} {}. Raise its `ref`, and apply it first.",
                    behind.unit.folder,
                    behind.describe()
                ));
            }
        }

        // `--applied` is checked last: it can replace missing evidence, but cannot override the
        // evidence above.
        if self.applied {
            return None;
        }
        if states.is_empty() {
            return Some("no state was given for it.".to_owned());
        }
        // Every supplied state shows the migration. The root is done, unless it may have others.
        let sign = sign_of_more_states?;
        Some(format!(
            "it may have several states ({sign}), so it takes `--applied`, once every one is. \
             Any that is not would be destroyed."
        ))
    }

    /// Returns the directories whose scaffolding can be removed. Appends the reasons for keeping
    /// the others to `kept_reasons`.
    fn find_finished_directories(
        &self,
        done_roots: &BTreeSet<&str>,
        kept_reasons: &mut Vec<String>,
    ) -> BTreeSet<&'a str> {
        let mut finished_directories = BTreeSet::new();
        if self.applied {
            finished_directories = self.folders_without_terraform();
        }

        for directory in self.model.directories.values() {
            // An installed module is a downloaded copy, and is not the user's to edit.
            if directory.is_installed() {
                continue;
            }
            match self.decide(directory, done_roots) {
                CleanupDecision::Remove => {
                    finished_directories.insert(directory.path());
                }
                CleanupDecision::Keep(reason) => {
                    if let Some(generated) = directory.module.migrations_file() {
                        kept_reasons.push(format!("{}: {reason}", generated.path));
                    }
                }
                CleanupDecision::Skip => {}
            }
        }
        finished_directories
    }

    /// Returns the folders in scope that have files on disk, but no Terraform code.
    fn folders_without_terraform(&self) -> BTreeSet<&'a str> {
        let tree = &self.model.tree;
        let mut folders = BTreeSet::new();
        for (file, _) in tree.iter() {
            let folder = path::parent(file);
            // `left_out` lists the files that a sparse checkout omits.
            if !tree.left_out.contains(file)
                && self.model.get(folder).is_none()
                && self.workspace.covers(folder)
            {
                folders.insert(folder);
            }
        }
        folders
    }

    /// Decides whether a directory's scaffolding can be removed.
    ///
    /// Removal requires that no *entry point* still needs it. An entry point is a root, an example
    /// or a published module through which the directory is used.
    fn decide(&self, directory: &Directory, done_roots: &BTreeSet<&str>) -> CleanupDecision {
        let entry_points = self.model.entry_points(directory);
        let has_done_root = entry_points
            .iter()
            .any(|entry_point| done_roots.contains(entry_point.path()));
        let is_asserted_applied = self.applied && self.workspace.covers(directory.path());
        if !has_done_root && !is_asserted_applied {
            return CleanupDecision::Skip;
        }

        // For a root, `why_not_done` has already made this check.
        if directory.kind != DirectoryKind::Root && is_partly_checked_out(self.model, directory) {
            return CleanupDecision::Keep(format!("{NOT_CHECKED_OUT}."));
        }

        for entry_point in entry_points {
            let is_done = entry_point.kind == DirectoryKind::Example
                || done_roots.contains(entry_point.path())
                || self.was_cleaned_up_already(entry_point, directory);
            if !is_done {
                return keep_for_entry_point(entry_point, directory);
            }
        }

        // Keep the scaffolding if a file that could not be read may also use this directory.
        for caller in self.model.with_callers(directory) {
            if let Some(UnreadPath { path, cause }) = caller.hidden_callers.first() {
                return CleanupDecision::Keep(format!("{path} may use it, but {cause}."));
            }
        }
        CleanupDecision::Remove
    }

    /// Returns whether a previous run cleaned up `root`, so that it no longer blocks `module`.
    ///
    /// This is inferred from the root having no imports into the module. The inference is only
    /// valid if regraft generated nothing but `removed` blocks in the module, since stubs and moves
    /// leave no trace in a root. It is not used if the user passed a state for the root.
    fn was_cleaned_up_already(&self, root: &Directory, module: &Directory) -> bool {
        if root.kind != DirectoryKind::Root || root.path() == module.path() {
            return false;
        }
        if !self.has_only_removals(module) {
            return false;
        }
        if self.model.facts.states.contains_key(root.path()) || root.module.first_error().is_some()
        {
            return false;
        }

        !root
            .module
            .refactoring()
            .imports
            .iter()
            .any(|import| self.passes_through(root, &import.to, module))
    }

    /// Returns whether a module has a generated file in which regraft wrote only `removed` blocks.
    fn has_only_removals(&self, module: &Directory) -> bool {
        let Some(generated) = module.module.migrations_file() else {
            return false;
        };
        generated.blocks().all(|item| {
            item.block.kind == "removed" || !self.generated_blocks.contains(&item.place())
        })
    }

    /// Returns whether `address`, resolved from `root`, is in `module` or in a module called
    /// through it.
    fn passes_through(&self, root: &Directory, address: &Address, module: &Directory) -> bool {
        let Some(path) = self
            .model
            .descend(&CallPath::starting_at(root), address.calls())
        else {
            return false;
        };
        path.directories()
            .any(|directory| directory.path() == module.path())
    }

    /// Returns the change that removes the directories' scaffolding. Fails if the guard, which
    /// validates every patch, rejects the change.
    fn remove_scaffolding(&self, directories: &BTreeSet<&str>) -> Result<FileChanges> {
        let mut edit_sets = Vec::new();
        for &directory in directories {
            let generated_blocks = match self.model.get(directory) {
                Some(directory) => self.generated_blocks.in_directory(directory),
                None => &[],
            };
            match patch::remove_scaffolding(self.run, directory, generated_blocks) {
                Ok(Some(edit_set)) => edit_sets.push(edit_set),
                Ok(None) => {}
                Err(refusal) => bail!(
                    "Cannot clean up {}, so no file was changed. {refusal}",
                    path::display_name(directory)
                ),
            }
        }

        let edit_sets: Vec<&EditSet> = edit_sets.iter().collect();
        if let Some(Objection { directory, harm }) =
            patch::find_objections(self.run, &edit_sets).first()
        {
            bail!(
                "Cannot clean up {}, because {harm}. No file was changed.",
                path::display_name(directory)
            );
        }

        let files = patch::render(self.model, &edit_sets).unwrap_or_default();
        Ok(FileChanges::new(&self.model.tree, files))
    }
}

/// Returns the decision for a directory whose scaffolding `entry_point` still needs.
fn keep_for_entry_point(entry_point: &Directory, directory: &Directory) -> CleanupDecision {
    if entry_point.kind == DirectoryKind::Published {
        let reason = "consumers of the published module still need it. \
            Delete it by hand in a later major version.";
        return CleanupDecision::Keep(reason.to_owned());
    }
    if entry_point.path() == directory.path() {
        // The directory is itself the unfinished root, which `find_done_roots` reports.
        return CleanupDecision::Skip;
    }
    CleanupDecision::Keep(format!(
        "it waits for {}, which calls it too. \
         Stubs go only when one run finds all its roots done.",
        entry_point.display_name()
    ))
}
