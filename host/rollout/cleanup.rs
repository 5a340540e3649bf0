//! Decides which scaffolding has done its job.

use std::collections::BTreeSet;

use anyhow::{Result, bail};

use crate::model::{Address, Directory, DirectoryKind, Model, State};
use crate::patch::{self, Change, Unit};
use crate::sandbox::Run;
use crate::workspace::{Workspace, path};

#[derive(Default)]
pub struct Cleanup {
    pub change: Change,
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
    let mut done: BTreeSet<&str> = BTreeSet::new();
    for root in model.directories.values().filter(|it| it.kind == DirectoryKind::Root && workspace.covers(it.path())) {
        let states = model.facts.states.get(root.path()).map_or(&[][..], Vec::as_slice);
        let has_blocks = model.closure(root).iter().any(|it| it.module.generated().is_some());
        let several = model.several_states(root);
        let doubt = states.iter().find_map(|state| {
            Some(format!(
                "{} does not show the migration: {}. Apply it first.",
                state.name,
                unapplied(model, root, state)?
            ))
        });
        let hold = doubt.or_else(|| match several.filter(|_| !applied) {
            _ if !applied && states.is_empty() => Some("no state was given for it.".to_owned()),
            Some(sign) => Some(format!("it seems to have several states ({sign}), so it takes `--applied`, once every one is. Any that is not would be destroyed.")),
            None => None,
        });
        match hold {
            Some(why) if has_blocks => {
                cleanup.refused |= !states.is_empty();
                cleanup.kept.push(format!("{}: {why}", root.spoken()));
            }
            Some(_) => {}
            None => {
                done.insert(root.path());
                let warning = |sign| {
                    format!(
                        "{} seems to have several states ({sign}). In any workspace or unit that has not applied the migration, the next apply would destroy the objects.",
                        root.spoken()
                    )
                };
                cleanup.warnings.extend(several.filter(|_| has_blocks).map(warning));
            }
        }
    }
    let mut units: Vec<Unit> = Vec::new();
    for directory in finished(model, workspace, applied, &done, &mut cleanup.kept) {
        match patch::scaffolding_of(run, directory) {
            Ok(unit) => units.extend(unit),
            Err(blocked) => {
                bail!("Cannot clean up {}, so no file was changed. {}", path::spoken(directory), blocked.reason)
            }
        }
    }
    let units: Vec<&Unit> = units.iter().collect();
    if let Some((directory, harm)) = patch::objections(run, &units).first() {
        bail!("Cannot clean up {}, because {harm}. No file was changed.", path::spoken(directory));
    }
    cleanup.change = Change::new(&model.tree, patch::render(model, &units).unwrap_or_default());
    Ok(cleanup)
}

/// The directories whose scaffolding may go.
fn finished<'m>(
    model: &'m Model,
    workspace: &Workspace,
    applied: bool,
    done: &BTreeSet<&str>,
    kept: &mut Vec<String>,
) -> BTreeSet<&'m str> {
    let folders = model.tree.iter().map(|(file, _)| path::parent(file));
    let mut finished: BTreeSet<&str> =
        folders.filter(|folder| applied && model.get(folder).is_none() && workspace.covers(folder)).collect();
    for directory in model.directories.values().filter(|it| !it.is_installed()) {
        let tops = model.tops(directory);
        let asked = tops.iter().any(|top| done.contains(top.path())) || (applied && workspace.covers(directory.path()));
        let hidden = model.above(directory).into_iter().find_map(|above| above.hidden_callers.first());
        let waiting = tops.iter().find(|top| {
            top.kind != DirectoryKind::Example && !done.contains(top.path()) && !cleaned_before(model, top, directory)
        });
        let why = match (waiting, hidden) {
            _ if !asked => continue,
            (Some(top), _) if top.kind == DirectoryKind::Published => {
                "consumers of the published module still need it. Delete it by hand in a later major version."
                    .to_owned()
            }
            (Some(top), _) if top.path() == directory.path() => continue,
            (Some(top), _) => format!("it waits for {}, which calls it too.", top.spoken()),
            (None, Some((file, why))) => format!("{file} may use it, but {why}."),
            (None, None) => {
                finished.insert(directory.path());
                continue;
            }
        };
        kept.extend(directory.module.generated().map(|source| format!("{}: {why}", source.path)));
    }
    finished
}

/// A root whose imports into a module are gone has been cleaned up. Stubs and moves leave no such sign in a root.
fn cleaned_before(model: &Model, root: &Directory, module: &Directory) -> bool {
    let only_removals =
        module.module.generated().is_some_and(|source| source.blocks().all(|item| item.block.kind == "removed"));
    let leads_there = |to: &Address| {
        model
            .descend(&crate::model::CallPath::at(root), to.calls())
            .is_some_and(|path| path.directories().any(|it| it.path() == module.path()))
    };
    root.kind == DirectoryKind::Root
        && root.path() != module.path()
        && only_removals
        && root.module.fault().is_none()
        && !root.module.refactoring().imports.iter().any(|import| leads_there(&import.to))
}

/// The first sign that a state is from before the migration, or is not this root's.
fn unapplied(model: &Model, root: &Directory, state: &State) -> Option<String> {
    let (mut old, mut new, mut sure) = (Vec::new(), Vec::new(), Vec::new());
    for path in model.paths_from(root) {
        let Some(source) = path.end().module.generated() else { continue };
        let (blocks, outside) = (path.end().module.refactoring(), |address: &Address| address.under(path.names()));
        for moved in blocks.moves.iter().chain(&blocks.stubs).filter(|moved| moved.place.path == source.path) {
            // A move between keys of one resource may leave a source with no key, which matches every instance.
            let still_there =
                |instance: &crate::model::Instance| instance.address.keys().last() == moved.from.keys().last();
            if !moved.from.covers(&moved.to) || state.instances(&outside(&moved.from)).iter().any(still_there) {
                old.push(outside(&moved.from));
            }
            new.push(outside(&moved.to));
        }
        old.extend(blocks.removals.iter().filter(|it| it.place.path == source.path).map(|it| outside(&it.from)));
        for import in blocks.imports.iter().filter(|it| it.place.path == source.path) {
            new.push(import.to.clone());
            sure.extend((!import.for_each).then(|| import.to.clone()));
        }
    }
    let left = old.iter().find(|address| state.holds(address)).map(|address| format!("it still holds `{address}`"));
    let missing = sure
        .iter()
        .find(|address| !state.holds(address))
        .or(new.first().filter(|_| !new.iter().any(|address| state.holds(address))));
    left.or(missing.map(|address| format!("it does not hold `{}`", address.keyless())))
}
