//! Migrates state to a new address with a `moved` block.
//!
//! The block is placed in the deepest module that contains both addresses, so that it applies to
//! all of that module's callers. `routes` and `carry` call this when a rule chooses the `moved`
//! route.

use super::blocks::{StateBlock, add_generated_block};
use super::engine_features::{feature_for_move, require_feature};
use super::transfer::{call_paths_to, resource_type};
use crate::model::{Address, CallStep, Directory, DirectoryKind};
use crate::patch::hidden_callers::{require_move_reaches_every_caller, require_no_hidden_caller};
use crate::patch::{EditSet, Refusal};
use crate::rules::Run;

/// A `moved` block, with the directory that its addresses are relative to.
struct Move<'m> {
    owner: &'m Directory,
    from: Address,
    to: Address,
}

/// Adds a `moved` block between two addresses that are relative to `directory`.
pub(super) fn carry_by_move(
    run: &Run,
    directory: &Directory,
    from: &Address,
    to: &Address,
    edit_set: &mut EditSet,
) -> Result<(), Refusal> {
    let model = &*run.view.model;
    let Move { owner, from, to } = place_in_deepest_module(run, directory, from, to);

    require_move_reaches_every_caller(model, owner, &from, &to)?;

    let old_type = resource_type(&from);
    let new_type = resource_type(&to);
    if old_type != new_type {
        // Moving between types needs a recent engine and provider. A caller that regraft cannot
        // analyze may use older ones.
        require_no_hidden_caller(model, owner)?;
    }
    for root in model.directories_that_run(owner) {
        if root.kind != DirectoryKind::Example {
            require_feature(model, root, feature_for_move(old_type, new_type))?;
        }
    }

    for path in call_paths_to(model, directory)? {
        if path.top.kind == DirectoryKind::Root {
            edit_set.plan_for(path.top.path()).moves += 1;
        }
    }

    if has_moved_block(owner, &from, &to) {
        return Ok(());
    }
    add_generated_block(model, owner, StateBlock::Moved { from, to }, edit_set)
}

/// Rewrites a move relative to the deepest module that contains both addresses.
///
/// Inside that module, the block applies to every caller and every instance.
///
/// ```text
/// module.a.x.old -> module.a.x.new   in the caller, becomes
/// x.old          -> x.new            in the module that `module.a` calls
/// ```
fn place_in_deepest_module<'m>(
    run: &'m Run,
    directory: &'m Directory,
    from: &Address,
    to: &Address,
) -> Move<'m> {
    let mut placed_move = Move {
        owner: directory,
        from: from.clone(),
        to: to.clone(),
    };

    // Keep the move in this directory if it has keys other than `[0]`, since those may come from
    // one caller's arguments.
    if from
        .keys()
        .chain(to.keys())
        .flatten()
        .any(|key| key.as_integer() != Some(0))
    {
        return placed_move;
    }

    while let Some(name) = shared_first_call(&placed_move.from, &placed_move.to)
        && let Some(called) = find_callee_for_move(run, placed_move.owner, name)
    {
        placed_move.owner = called;
        placed_move.from.modules.remove(0);
        placed_move.to.modules.remove(0);
    }
    placed_move
}

/// Returns the name of the module call that both addresses start with. Returns `None` if the call
/// has an instance key, or if either address is the call itself.
fn shared_first_call<'a>(from: &'a Address, to: &Address) -> Option<&'a str> {
    let CallStep {
        name,
        key: from_key,
    } = from.modules.first()?;
    let to_call = to.modules.first()?;

    let is_same_call = *name == to_call.name && from_key.is_none() && to_call.key.is_none();
    // `keys()` has one entry per step: `module.a` has one, and `module.a.x.y` has two.
    let both_are_inside_call = from.keys().count() > 1 && to.keys().count() > 1;
    (is_same_call && both_are_inside_call).then_some(name)
}

/// Returns the module that the call `name` refers to, if a `moved` block can be placed in it. The
/// module must be local, and the call must not have had another source in the base revision.
fn find_callee_for_move<'m>(run: &'m Run, caller: &Directory, name: &str) -> Option<&'m Directory> {
    let model = &*run.view.model;
    let called = model.callee(caller, name)?;
    if called.is_installed() {
        return None;
    }

    // If the call had another source, the module's other callers never had the old address.
    if let Some(base) = &run.view.base
        && let Some(base_caller) = model.counterpart_in_base(caller, base)
        && let Some(base_called) = base.callee(base_caller, name)
        && let Some(old_source) = model.get(base_called.path())
        && old_source.path() != called.path()
    {
        return None;
    }

    Some(called)
}

fn has_moved_block(directory: &Directory, from: &Address, to: &Address) -> bool {
    let from = from.to_string();
    let to = to.to_string();
    let moves = &directory.module.refactoring().moves;
    moves
        .iter()
        .any(|moved| moved.from.to_string() == from && moved.to.to_string() == to)
}
