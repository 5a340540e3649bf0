//! Fits an import to the `moved`, `removed` and `import` blocks that the code has already.

use super::import_block::ImportTarget;
use super::rename::rename_type;
use super::transfer::{Transfer, with_type_of};
use crate::lift::ImportOptions;
use crate::model::{Address, CallPath, Directory, MIGRATIONS_FILE, Model, Place};
use crate::patch::{EditSet, Refusal};
use crate::report::RefusalKind;
use crate::rules::Run;
use crate::syntax::Expr;
use crate::workspace::path;

/// The instances of a resource that a root imports already.
pub(super) enum ExistingImports {
    /// All of them, as far as the addresses show.
    All,
    /// Only these, which may be none.
    Only(Vec<Address>),
}

/// Returns whether a `removed` block along a path to the owner forgets the old address already.
///
/// Refuses the patch if a block along that path works against the transfer.
pub(super) fn has_removed_block(
    model: &Model,
    path: &CallPath,
    transfer: &Transfer,
) -> Result<bool, Refusal> {
    let from = transfer.from.under_calls(path.names());
    let to = transfer.to.under_calls(path.names());
    let along_from = model.paths_along(path.top, from.calls());
    let along_to = model.paths_along(path.top, to.calls());

    let mut is_forgotten = false;
    for module_path in along_from.chain(along_to) {
        is_forgotten |= forgets_address(&module_path, &from)?;

        if let Some(place) = find_block_that_vacates(&module_path, &to) {
            let refusal = Refusal::new(
                RefusalKind::Conflict,
                format!("An earlier block takes `{to}` out of the state."),
                "Once it is applied everywhere, delete it and run regraft again.",
            );
            let label = "this block names the new address";
            return Err(refusal.with_related(place, label));
        }
    }
    Ok(is_forgotten)
}

/// Returns whether the module at the end of `path` has a `removed` block for a root's address.
///
/// Refuses the patch if that block destroys the object.
fn forgets_address(path: &CallPath, address: &Address) -> Result<bool, Refusal> {
    let mut forgets = false;

    for removed in &path.end().module.refactoring().removals {
        if !removed.from.under_calls(path.names()).covers(address) {
            continue;
        }

        if removed.destroy != Some(false) {
            let refusal = Refusal::new(
                RefusalKind::Conflict,
                format!("A `removed` block would destroy `{address}`."),
                "Give it `lifecycle { destroy = false }`.",
            );
            return Err(refusal.with_related(&removed.place, "this block destroys it"));
        }
        forgets = true;
    }
    Ok(forgets)
}

/// Finds a block of the module at the end of `path` that moves or removes a root's address.
fn find_block_that_vacates<'m>(path: &CallPath<'m>, address: &Address) -> Option<&'m Place> {
    let blocks = path.end().module.refactoring();

    // A move between two keys of the resource leaves it where it is.
    for moved in &blocks.moves {
        if is_same_resource(path, &moved.from, address)
            && !is_same_resource(path, &moved.to, address)
        {
            return Some(&moved.place);
        }
    }

    for removed in &blocks.removals {
        if is_same_resource(path, &removed.from, address) {
            return Some(&removed.place);
        }
    }
    None
}

/// Returns whether an address in the module at the end of `path` is a root's, apart from keys.
fn is_same_resource(path: &CallPath, in_module: &Address, in_root: &Address) -> bool {
    in_module.under_calls(path.names()).keyless() == in_root.keyless()
}

/// Points a root's imports to the old address at the new one, and returns what all of them cover.
pub(super) fn adopt_existing_imports(
    model: &Model,
    root: &Directory,
    from: &Address,
    to: &Address,
    edit_set: &mut EditSet,
) -> Result<ExistingImports, Refusal> {
    let mut instances = Vec::new();
    let mut covers_all = false;

    for import in &root.module.refactoring().imports {
        let leads_to_new = import.to.covers(to);
        if !leads_to_new && !import.to.covers(from) {
            continue;
        }

        let is_one_instance = !import.for_each && import.to.keys().flatten().all(Expr::is_literal);
        if !leads_to_new {
            if is_one_instance
                && with_type_of(&import.to, to).covers(to)
                && let Some(source) = root.module.file(&import.place.path)
                && let Some(old) = &import.to.resource
                && let Some(new) = &to.resource
            {
                rename_type(model, source, old.kind_span, &new.kind, edit_set)?;
            } else {
                let refusal = Refusal::new(
                    RefusalKind::Conflict,
                    "An earlier `import` leads to the old address, for instances that cannot be \
                     listed.",
                    "Once it is applied everywhere, delete it and run regraft again.",
                );
                return Err(refusal.with_related(&import.place, "the earlier import"));
            }
        }

        let has_keys = import.to.keys().any(|key| key.is_some());
        covers_all |= !is_one_instance || !has_keys;
        instances.push(import.to.clone());
    }

    if covers_all {
        Ok(ExistingImports::All)
    } else {
        Ok(ExistingImports::Only(instances))
    }
}

/// Marks the patch unsafe if a hand-written import with `for_each` may miss some instances.
///
/// It is known to cover them all only if it repeats over what the resource does.
pub(super) fn check_import_coverage(run: &Run, target: &ImportTarget, edit_set: &mut EditSet) {
    let derived = target.lift(run, &ImportOptions::default()).ok();
    let derived_collection = derived.and_then(|import| import.for_each);
    let repetitions = find_repetitions(target);

    for import in &target.path.top.module.refactoring().imports {
        let is_hand_written = path::name(&import.place.path) != MIGRATIONS_FILE;
        if !is_hand_written || !import.to.covers(&target.to) {
            continue;
        }
        let Some(collection) = &import.collection else {
            continue;
        };
        if derived_collection.as_ref() == Some(collection)
            || repeats_alike(collection, &repetitions)
        {
            continue;
        }

        edit_set.mark_unsafe(format!(
            "The import at {} repeats over something else than `{}` does. \
             Check that the plan creates nothing.",
            run.view.model.format_place(&import.place),
            target.to.keyless()
        ));
        return;
    }
}

/// Lists the `for_each` or `count` of each call on the way to the resource, and of the resource.
fn find_repetitions<'m>(target: &ImportTarget<'m>) -> Vec<&'m Expr> {
    let mut blocks = Vec::new();
    for (caller, name) in target.path.directories().zip(target.path.names()) {
        if let Some(call) = caller.module.call(name) {
            blocks.push(call);
        }
    }
    blocks.push(target.resource);

    blocks
        .iter()
        .filter_map(|block| block.value("for_each").or(block.value("count")))
        .collect()
}

/// Returns whether an import's collection is the one repetition, or has `range` of that count.
fn repeats_alike(collection: &Expr, repetitions: &[&Expr]) -> bool {
    match *repetitions {
        [] => true,
        [only] => {
            let range_arguments = Some(std::slice::from_ref(only));
            only == collection
                || collection.any(&mut |part| part.args_of("range") == range_arguments)
        }
        _ => false,
    }
}
