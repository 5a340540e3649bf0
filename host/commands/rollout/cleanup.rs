//! Decides which scaffolding has done its job.

use std::collections::BTreeSet;

use anyhow::{Result, bail};

use super::applied::unapplied;
use super::authorship::OwnBlocks;
use super::releases::units_behind;
use super::{LEFT_OUT, is_left_out};
use crate::model::{Address, CallPath, Directory, DirectoryKind, MIGRATIONS_FILE, Model};
use crate::patch::{self, EditSet, FileChanges};
use crate::rules::Run;
use crate::workspace::{Workspace, path};

#[derive(Default)]
pub struct Cleanup {
    pub change: FileChanges,
    pub warnings: Vec<String>,
    /// What stays, and why.
    pub kept: Vec<String>,
    /// Something that was asked for could not be done.
    pub refused: bool,
}

/// `applied` is the user's word that every state in scope has been applied.
pub fn plan(run: &Run, workspace: &Workspace, applied: bool) -> Result<Cleanup> {
    let model = &*run.view.model;
    let mut cleanup = Cleanup::default();
    let own = OwnBlocks::find(&run.view, &workspace.top);
    let mut done: BTreeSet<&str> = BTreeSet::new();
    for root in model
        .directories
        .values()
        .filter(|it| it.kind == DirectoryKind::Root && workspace.covers(it.path()))
    {
        let states = model
            .facts
            .states
            .get(root.path())
            .map_or(&[][..], Vec::as_slice);
        let has_blocks = model
            .closure(root)
            .iter()
            .any(|it| it.module.generated().is_some());
        let several = has_blocks
            .then(|| model.may_have_more_states(root))
            .flatten();
        let doubt = states.iter().find_map(|state| {
            Some(format!(
                "{} does not show the migration: {}. Apply it first.",
                state.name,
                unapplied(&run.view, &own, root, state)?
            ))
        });
        let behind = || {
            let (unit, release) = units_behind(model, &workspace.top, root)
                .into_iter()
                .find(|(_, release)| release.is_older)?;
            Some(format!(
                "the unit {} {}. Raise its `ref`, and apply it first.",
                unit.folder,
                release.describe()
            ))
        };
        let left_out = || is_left_out(model, root).then(|| format!("{LEFT_OUT}."));
        let hold = doubt.or_else(left_out).or_else(behind).or_else(|| match several.filter(|_| !applied) {
            _ if !applied && states.is_empty() => Some("no state was given for it.".to_owned()),
            Some(sign) => Some(format!("it may have several states ({sign}), so it takes `--applied`, once every one is. Any that is not would be destroyed.")),
            None => None,
        });
        match hold {
            Some(why) if has_blocks => {
                cleanup.refused |= !states.is_empty();
                cleanup.kept.push(format!("{}: {why}", root.display_name()));
            }
            Some(_) => {}
            None => {
                done.insert(root.path());
                let warning = |sign| {
                    format!(
                        "{} may have several states ({sign}). In any workspace or unit that has not applied the migration, the next apply would destroy the objects.",
                        root.display_name()
                    )
                };
                cleanup.warnings.extend(several.map(warning));
            }
        }
    }
    if applied && cleanup.warnings.is_empty() {
        cleanup.warnings.push(
            "In any state that has not applied the migration, the next apply would destroy the objects.".to_owned(),
        );
    }
    let mut units: Vec<EditSet> = Vec::new();
    for directory in finished(model, &own, workspace, applied, &done, &mut cleanup.kept) {
        let blocks = model
            .get(directory)
            .map(|directory| own.in_directory(directory))
            .unwrap_or_default();
        match patch::scaffolding_of(run, directory, blocks) {
            Ok(unit) => units.extend(unit),
            Err(blocked) => {
                bail!(
                    "Cannot clean up {}, so no file was changed. {}",
                    path::display_name(directory),
                    blocked.reason
                )
            }
        }
    }
    let units: Vec<&EditSet> = units.iter().collect();
    if let Some((directory, harm)) = patch::objections(run, &units).first() {
        bail!(
            "Cannot clean up {}, because {harm}. No file was changed.",
            path::display_name(directory)
        );
    }
    cleanup.change = FileChanges::new(
        &model.tree,
        patch::render(model, &units).unwrap_or_default(),
    );
    for file in cleanup.change.files.keys() {
        if path::name(file) == MIGRATIONS_FILE && !cleanup.change.deletes(file) {
            cleanup.kept.push(format!(
                "{file}: what regraft did not write, or cannot tell that it wrote."
            ));
        }
    }
    cleanup
        .warnings
        .retain(|_| !cleanup.change.files.is_empty());
    Ok(cleanup)
}

/// The directories whose scaffolding may go.
fn finished<'m>(
    model: &'m Model,
    own: &OwnBlocks,
    workspace: &Workspace,
    applied: bool,
    done: &BTreeSet<&str>,
    kept: &mut Vec<String>,
) -> BTreeSet<&'m str> {
    let on_disk = model
        .tree
        .iter()
        .filter(|(file, _)| !model.tree.left_out.contains(*file));
    let folders = on_disk.map(|(file, _)| path::parent(file));
    let mut finished: BTreeSet<&str> = folders
        .filter(|folder| applied && model.get(folder).is_none() && workspace.covers(folder))
        .collect();
    for directory in model.directories.values().filter(|it| !it.is_installed()) {
        let entry_points = model.entry_points(directory);
        let asked = entry_points.iter().any(|top| done.contains(top.path()))
            || (applied && workspace.covers(directory.path()));
        let hidden = model
            .above(directory)
            .into_iter()
            .find_map(|above| above.hidden_callers.first());
        let waiting = entry_points.iter().find(|top| {
            top.kind != DirectoryKind::Example
                && !done.contains(top.path())
                && !cleaned_before(model, own, top, directory)
        });
        let why = match (waiting, hidden) {
            _ if !asked => continue,
            _ if directory.kind != DirectoryKind::Root && is_left_out(model, directory) => format!("{LEFT_OUT}."),
            (Some(top), _) if top.kind == DirectoryKind::Published => {
                "consumers of the published module still need it. Delete it by hand in a later major version."
                    .to_owned()
            }
            (Some(top), _) if top.path() == directory.path() => continue,
            (Some(top), _) => format!(
                "it waits for {}, which calls it too. Stubs go only when one run finds all its roots done.",
                top.display_name()
            ),
            (None, Some((file, why))) => format!("{file} may use it, but {why}."),
            (None, None) => {
                finished.insert(directory.path());
                continue;
            }
        };
        kept.extend(
            directory
                .module
                .generated()
                .map(|source| format!("{}: {why}", source.path)),
        );
    }
    finished
}

/// A root whose imports into a module are gone has been cleaned up. Stubs and moves leave no such sign in a root,
/// and a state that was given for it has the last word.
fn cleaned_before(model: &Model, own: &OwnBlocks, root: &Directory, module: &Directory) -> bool {
    let only_removals = module.module.generated().is_some_and(|source| {
        source
            .blocks()
            .filter(|item| own.holds(&item.place()))
            .all(|item| item.block.kind == "removed")
    });
    let leads_there = |to: &Address| {
        model
            .descend(&CallPath::at(root), to.calls())
            .is_some_and(|path| path.directories().any(|it| it.path() == module.path()))
    };
    root.kind == DirectoryKind::Root
        && root.path() != module.path()
        && only_removals
        && !model.facts.states.contains_key(root.path())
        && root.module.fault().is_none()
        && !root
            .module
            .refactoring()
            .imports
            .iter()
            .any(|import| leads_there(&import.to))
}
