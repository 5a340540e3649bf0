//! `regraft cleanup`: decides which scaffolding has done its job, and removes it.
//!
//! Without its scaffolding, a state that has not applied the migration would have its objects
//! destroyed. So this first finds the roots that are done, and then the directories that only
//! such roots use.

use std::collections::BTreeSet;

use anyhow::{Result, bail};

use super::applied::find_sign_of_unapplied;
use super::authorship::OwnBlocks;
use super::releases::find_units_behind;
use super::{NOT_CHECKED_OUT, is_left_out};
use crate::model::{Address, CallPath, Directory, DirectoryKind, MIGRATIONS_FILE, Model, State};
use crate::patch::{self, EditSet, FileChanges, Objection};
use crate::rules::Run;
use crate::workspace::{UnreadPath, Workspace, path};

/// What a cleanup would change, and what it leaves. Nothing is written yet.
#[derive(Default)]
pub(crate) struct Cleanup {
    pub change: FileChanges,
    pub warnings: Vec<String>,
    /// For each root or file whose scaffolding stays, its name and the reason.
    pub kept: Vec<String>,
    /// Whether a root that was given a state cannot be cleaned up.
    pub refused: bool,
}

/// Works out the cleanup. `applied` is the user's word that every state in scope has been applied.
pub(crate) fn plan(run: &Run, workspace: &Workspace, applied: bool) -> Result<Cleanup> {
    let planner = Planner {
        run,
        model: &run.view.model,
        workspace,
        own: OwnBlocks::find(&run.view, &workspace.top),
        applied,
    };
    let mut cleanup = Cleanup::default();

    let done_roots = planner.find_done_roots(&mut cleanup);
    if applied && cleanup.warnings.is_empty() {
        let warning = "In any state that has not applied the migration, \
            the next apply would destroy the objects.";
        cleanup.warnings.push(warning.to_owned());
    }

    let finished = planner.find_finished_directories(&done_roots, &mut cleanup.kept);
    cleanup.change = planner.remove_scaffolding(&finished)?;

    for file in cleanup.change.files.keys() {
        if path::name(file) == MIGRATIONS_FILE && !cleanup.change.deletes(file) {
            cleanup.kept.push(format!(
                "{file}: what regraft did not write, or cannot tell that it wrote."
            ));
        }
    }
    if cleanup.change.files.is_empty() {
        cleanup.warnings.clear();
    }
    Ok(cleanup)
}

struct Planner<'a> {
    run: &'a Run,
    model: &'a Model,
    workspace: &'a Workspace,
    own: OwnBlocks,
    /// Whether the user passed `--applied`.
    applied: bool,
}

/// What becomes of the scaffolding in one directory.
enum Decision {
    Remove,
    /// It stays, for this reason.
    Keep(String),
    /// It stays, and needs no word: it is out of scope, or is a root whose reason has been given.
    Skip,
}

impl<'a> Planner<'a> {
    /// Finds the roots in scope that have applied the migration, and notes why the others have not.
    fn find_done_roots(&self, cleanup: &mut Cleanup) -> BTreeSet<&'a str> {
        let mut done = BTreeSet::new();
        for root in self.model.directories.values() {
            if root.kind != DirectoryKind::Root || !self.workspace.covers(root.path()) {
                continue;
            }

            let name = root.display_name();
            let has_scaffolding = self.has_scaffolding(root);
            let sign_of_more_states = if has_scaffolding {
                self.model.may_have_more_states(root)
            } else {
                None
            };

            if let Some(reason) = self.why_not_done(root, sign_of_more_states) {
                if has_scaffolding {
                    cleanup.refused |= !self.given_states(root).is_empty();
                    cleanup.kept.push(format!("{name}: {reason}"));
                }
                continue;
            }

            done.insert(root.path());
            if let Some(sign) = sign_of_more_states {
                cleanup.warnings.push(format!(
                    "{name} may have several states ({sign}). In any workspace or unit that has \
                     not applied the migration, the next apply would destroy the objects."
                ));
            }
        }
        done
    }

    /// Returns whether a root, or any module that it calls, has a generated file.
    fn has_scaffolding(&self, root: &Directory) -> bool {
        let directories = self.model.with_callees(root);
        directories
            .iter()
            .any(|directory| directory.module.generated().is_some())
    }

    /// Returns the states that the user gave for a root with `--state`.
    fn given_states(&self, root: &Directory) -> &'a [State] {
        let states = self.model.facts.states.get(root.path());
        states.map_or(&[], Vec::as_slice)
    }

    /// Returns why a root may still need its scaffolding, or `None` if it is done.
    fn why_not_done(&self, root: &Directory, sign_of_more_states: Option<&str>) -> Option<String> {
        let states = self.given_states(root);
        for state in states {
            if let Some(sign) = find_sign_of_unapplied(&self.run.view, &self.own, root, state) {
                return Some(format!(
                    "{} does not show the migration: {sign}. Apply it first.",
                    state.name
                ));
            }
        }

        if is_left_out(self.model, root) {
            return Some(format!("{NOT_CHECKED_OUT}."));
        }

        for behind in find_units_behind(self.model, &self.workspace.top, root) {
            if behind.lacks_migration() {
                return Some(format!(
                    "the unit {} {}. Raise its `ref`, and apply it first.",
                    behind.unit.folder,
                    behind.describe()
                ));
            }
        }

        // The user's word overrules no evidence, but it stands in for evidence that is missing.
        if self.applied {
            return None;
        }
        if states.is_empty() {
            return Some("no state was given for it.".to_owned());
        }
        let sign = sign_of_more_states?;
        Some(format!(
            "it may have several states ({sign}), so it takes `--applied`, once every one is. \
             Any that is not would be destroyed."
        ))
    }

    /// Finds the directories whose scaffolding may go, and adds to `kept` why that of others stays.
    fn find_finished_directories(
        &self,
        done_roots: &BTreeSet<&str>,
        kept: &mut Vec<String>,
    ) -> BTreeSet<&'a str> {
        let mut finished = BTreeSet::new();
        if self.applied {
            finished = self.folders_without_terraform();
        }

        for directory in self.model.directories.values() {
            if directory.is_installed() {
                continue;
            }
            match self.decide(directory, done_roots) {
                Decision::Remove => {
                    finished.insert(directory.path());
                }
                Decision::Keep(reason) => {
                    if let Some(generated) = directory.module.generated() {
                        kept.push(format!("{}: {reason}", generated.path));
                    }
                }
                Decision::Skip => {}
            }
        }
        finished
    }

    /// Returns the folders in scope that have files on disk, but no Terraform code.
    fn folders_without_terraform(&self) -> BTreeSet<&'a str> {
        let tree = &self.model.tree;
        let mut folders = BTreeSet::new();
        for (file, _) in tree.iter() {
            let folder = path::parent(file);
            if !tree.left_out.contains(file)
                && self.model.get(folder).is_none()
                && self.workspace.covers(folder)
            {
                folders.insert(folder);
            }
        }
        folders
    }

    fn decide(&self, directory: &Directory, done_roots: &BTreeSet<&str>) -> Decision {
        let entry_points = self.model.entry_points(directory);
        let has_done_root = entry_points
            .iter()
            .any(|entry_point| done_roots.contains(entry_point.path()));
        let is_vouched_for = self.applied && self.workspace.covers(directory.path());
        if !has_done_root && !is_vouched_for {
            return Decision::Skip;
        }

        if directory.kind != DirectoryKind::Root && is_left_out(self.model, directory) {
            return Decision::Keep(format!("{NOT_CHECKED_OUT}."));
        }

        for entry_point in entry_points {
            let is_done = entry_point.kind == DirectoryKind::Example
                || done_roots.contains(entry_point.path())
                || self.was_cleaned_up_already(entry_point, directory);
            if !is_done {
                return wait_for(entry_point, directory);
            }
        }

        for above in self.model.with_callers(directory) {
            if let Some(UnreadPath { path, cause }) = above.hidden_callers.first() {
                return Decision::Keep(format!("{path} may use it, but {cause}."));
            }
        }
        Decision::Remove
    }

    /// Returns whether a previous run cleaned up `root`, so that `module` need not wait for it.
    ///
    /// The sign is that the root's imports into the module are gone. Stubs and moves leave no such
    /// sign in a root, and a state that was given for the root has the last word.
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

        let mut imports = root.module.refactoring().imports.iter();
        !imports.any(|import| self.passes_through(root, &import.to, module))
    }

    /// Returns whether a module has a generated file in which regraft wrote only `removed` blocks.
    fn has_only_removals(&self, module: &Directory) -> bool {
        let Some(generated) = module.module.generated() else {
            return false;
        };
        generated
            .blocks()
            .all(|item| item.block.kind == "removed" || !self.own.contains(&item.place()))
    }

    /// Returns whether the calls of an address in `root` lead into or through `module`.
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

    /// Returns the change that removes the directories' scaffolding. Fails if the guard objects.
    fn remove_scaffolding(&self, directories: &BTreeSet<&str>) -> Result<FileChanges> {
        let mut edit_sets = Vec::new();
        for &directory in directories {
            let own_blocks = match self.model.get(directory) {
                Some(directory) => self.own.in_directory(directory),
                None => &[],
            };
            match patch::remove_scaffolding(self.run, directory, own_blocks) {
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

/// Keeps a directory's scaffolding for an entry point that is not done.
fn wait_for(entry_point: &Directory, directory: &Directory) -> Decision {
    if entry_point.kind == DirectoryKind::Published {
        let reason = "consumers of the published module still need it. \
            Delete it by hand in a later major version.";
        return Decision::Keep(reason.to_owned());
    }
    if entry_point.path() == directory.path() {
        return Decision::Skip;
    }
    Decision::Keep(format!(
        "it waits for {}, which calls it too. \
         Stubs go only when one run finds all its roots done.",
        entry_point.display_name()
    ))
}
