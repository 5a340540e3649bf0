//! Adds the `import` block that one root module needs for a migrated resource.
//!
//! `import_route` calls this once per *call path*, the chain of `module` blocks from a root to the
//! resource. It skips instances that are already imported, checks the import's side effects, and
//! records the expected plan.

use super::blocks::ImportBlock;
use super::engine_features::{REMOVED, SECOND_IMPORT, refuse_buggy_release, require_feature};
use super::existing_blocks::{
    ExistingImports, adopt_existing_imports, mark_unsafe_if_import_is_partial,
};
use super::import_block::{ImportTarget, add_import_block, build_import_block};
use super::import_checks::{
    mark_unsafe_if_id_changed, mark_unsafe_if_root_is_guessed, require_plain_instances,
};
use super::import_switch::add_import_switch;
use super::pulled_state::PulledStates;
use super::transfer::{Transfer, leave_uncovered};
use crate::impact::{self, ImportEffects};
use crate::lift::ImportOptions;
use crate::model::{Address, CallPath};
use crate::patch::{EditSet, PatchDetails, Refusal};
use crate::rules::Run;
use crate::syntax::Expr;

/// A change of address that is migrated with `removed` and `import` blocks.
pub(super) struct ImportTransfer<'a> {
    pub transfer: &'a Transfer<'a>,
    /// The import id that the rule supplied, if any.
    pub id: Option<&'a Expr>,
    pub effects: ImportEffects,
}

/// Adds the `import` for one call path from a root to the transfer's owner.
pub(super) fn import_in_root(
    run: &Run,
    path_to_owner: &CallPath,
    import: &ImportTransfer,
    edit_set: &mut EditSet,
    details: &mut PatchDetails,
) -> Result<(), Refusal> {
    let model = &*run.view.model;
    let transfer = import.transfer;
    let root = path_to_owner.top;
    let Some(path) = model.descend(path_to_owner, transfer.to.calls()) else {
        return Ok(());
    };

    let from = transfer.from.prefixed_with_calls(path_to_owner.names());
    let target = ImportTarget {
        path,
        resource: transfer.resource,
        to: transfer.to.prefixed_with_calls(path_to_owner.names()),
    };
    require_plain_instances(&target)?;

    let states = PulledStates::find(run, &target.path, &from);
    // The pulled states show that the resource is not deployed here, so it needs no new import.
    if transfer.is_retype
        && let Some(states) = &states
        && states.all_lack_resource()
    {
        edit_set.mark_unsafe(states.concern_about_absent(&from));
        leave_uncovered(path_to_owner, &transfer.from, edit_set);
        adopt_existing_imports(model, root, &from, &target.to, edit_set)?;
        return require_feature(model, root, &REMOVED);
    }

    let block = match adopt_existing_imports(model, root, &from, &target.to, edit_set)? {
        ExistingImports::Only(imported) => {
            let states = states.as_ref();
            build_missing_import(run, &target, import, imported, states, edit_set, details)?
        }
        ExistingImports::All => {
            mark_unsafe_if_import_is_partial(run, &target, edit_set);
            None
        }
    };

    // With a pulled state, the ids were compared with the real ones, so the base is not needed.
    if transfer.is_retype && states.is_none() {
        mark_unsafe_if_id_changed(run, &target, import.id, edit_set);
    }
    require_feature(model, root, &REMOVED)?;
    impact::refuse_or_mark_risky_import(
        model,
        &target.path,
        target.resource,
        &import.effects,
        edit_set,
    )?;

    if let Some(block) = block {
        add_import_block(model, &target, block, edit_set)?;
    }
    mark_unsafe_if_root_is_guessed(root, edit_set);
    add_import_to_expected_plan(&target, &import.effects, edit_set);
    Ok(())
}

/// Builds the `import` block for the instances that are not in `imported`.
///
/// Returns `None` if existing blocks already import every instance.
fn build_missing_import(
    run: &Run,
    target: &ImportTarget,
    import: &ImportTransfer,
    imported: Vec<Address>,
    states: Option<&PulledStates>,
    edit_set: &mut EditSet,
    details: &mut PatchDetails,
) -> Result<Option<ImportBlock>, Refusal> {
    let root = target.path.top;
    let has_other_imports = !imported.is_empty();
    let options = ImportOptions {
        id: import.id,
        switch: add_import_switch(run, root, edit_set, details)?,
        except: imported,
        for_consumers: false,
    };

    // States that lack the old address have no ids to compare or to supply.
    let states = states.filter(|states| !states.all_lack_resource());
    let effects = &import.effects;
    let block = build_import_block(run, target, options, states, effects, edit_set, details)?;

    if has_other_imports {
        if block.import.is_empty() {
            return Ok(None);
        }
        refuse_buggy_release(&run.view.model, root, &SECOND_IMPORT)?;
    }
    Ok(Some(block))
}

/// Records that the root's plan forgets the old address, imports the new one, and may update it.
fn add_import_to_expected_plan(
    target: &ImportTarget,
    effects: &ImportEffects,
    edit_set: &mut EditSet,
) {
    let plan = edit_set.plan_for(target.path.top.path());
    plan.forgets += 1;
    plan.imports += 1;

    let updates = effects.all_updates();
    if !updates.is_empty() {
        let address = target.to.keyless();
        plan.updates
            .push(format!("{address} ({})", updates.join(", ")));
    }
}
