//! Reconciles a new import with the `moved`, `removed` and `import` blocks that are already in the
//! code.
//!
//! An existing block may make a generated one unnecessary, need updating, or conflict with the
//! migration. In this file, `path` is a chain of module calls from a root, and a *transfer* is the
//! change of address that is being migrated.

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
    /// Every instance, as far as can be determined from the addresses.
    All,
    /// Only the listed instances. The list may be empty.
    Only(Vec<Address>),
}

/// Returns whether a module along `path` already has a `removed` block for the old address.
///
/// Refuses the patch if an existing block destroys the old address, or moves or removes the new
/// one.
pub(super) fn has_removed_block(
    model: &Model,
    path: &CallPath,
    transfer: &Transfer,
) -> Result<bool, Refusal> {
    let from = transfer.from.prefixed_with_calls(path.names());
    let to = transfer.to.prefixed_with_calls(path.names());
    // Any module between the root and the resource may hold a block for it, as in `removed { from =
    // module.a.x.y }`.
    let along_from = model.paths_along(path.top, from.calls());
    let along_to = model.paths_along(path.top, to.calls());

    let mut is_forgotten = false;
    for module_path in along_from.chain(along_to) {
        is_forgotten |= forgets_address(&module_path, &from)?;

        if let Some(place) = find_move_or_removal_of(&module_path, &to) {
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

/// Returns whether the module at the end of `path` has a `removed` block for `address`, which is
/// relative to the root.
///
/// Refuses the patch if that block destroys the object.
fn forgets_address(path: &CallPath, address: &Address) -> Result<bool, Refusal> {
    let mut forgets = false;

    for removed in &path.end().module.refactoring().removals {
        if !removed
            .from
            .prefixed_with_calls(path.names())
            .covers(address)
        {
            continue;
        }

        // Terraform destroys the object unless the block says `lifecycle { destroy = false }`.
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

/// Finds a block in the module at the end of `path` that moves `address` away or removes it. The
/// address is relative to the root.
fn find_move_or_removal_of<'m>(path: &CallPath<'m>, address: &Address) -> Option<&'m Place> {
    let blocks = path.end().module.refactoring();

    // Ignore moves between two instance keys of the same resource.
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

/// Returns whether a module-relative address and a root-relative address refer to the same
/// resource, ignoring instance keys.
fn is_same_resource(path: &CallPath, in_module: &Address, in_root: &Address) -> bool {
    in_module.prefixed_with_calls(path.names()).keyless() == in_root.keyless()
}

/// Retargets a root's existing `import` blocks from the old address to the new one, and returns the
/// instances that existing blocks import.
///
/// ```text
/// to = old_type.a["x"]   ->   to = new_type.a["x"]
/// ```
///
/// Refuses the patch if an import of the old address has `for_each` or computed keys, or needs more
/// than a change of type.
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
        // `covers` ignores instance keys, so an import of `a.b["x"]` matches `a.b`.
        let targets_new_address = import.to.covers(to);
        if !targets_new_address && !import.to.covers(from) {
            continue;
        }

        // Every key must be a literal: `a.b["x"]` names one instance, but `a.b[local.key]` is
        // unknown.
        let is_one_instance = !import.for_each && import.to.keys().flatten().all(Expr::is_literal);
        if !targets_new_address {
            // The import still targets the old address. It can be kept if only its type must
            // change.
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
        // An import with `for_each` or a computed key is assumed to cover every instance. One with
        // no key targets a resource that has only one.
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
/// The import is only known to be complete if it iterates over the same collection as the resource.
pub(super) fn mark_unsafe_if_import_is_partial(
    run: &Run,
    target: &ImportTarget,
    edit_set: &mut EditSet,
) {
    let derived_import = target.lift(run, &ImportOptions::default()).ok();
    let derived_collection = derived_import.and_then(|import| import.for_each);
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
            || matches_repetition(collection, &repetitions)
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

/// Returns whether an import's `for_each` collection matches the resource's `for_each` or `count`.
/// For example, `range(var.n)` matches `count = var.n`.
fn matches_repetition(collection: &Expr, repetitions: &[&Expr]) -> bool {
    match *repetitions {
        // Neither the resource nor a call above it is repeated, so there is only one instance.
        [] => true,
        [only] => {
            let range_arguments = Some(std::slice::from_ref(only));
            only == collection
                || collection.any(&mut |part| part.as_call_to("range") == range_arguments)
        }
        // Nested repetitions cannot be compared with a single collection.
        _ => false,
    }
}
