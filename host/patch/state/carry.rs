//! Expands the `carry` intent, which migrates state after the user has changed an address in the
//! code.
//!
//! Unlike `retype`, it does not edit the resource. It only adds the state blocks that are missing.

use super::intents::Carry;
use super::moved_route::carry_by_move;
use super::routes::carry_state;
use super::transfer::Transfer;
use crate::model::{Address, CallPath, Directory, Model, TopLevelBlock};
use crate::patch::hidden_callers::require_move_reaches_every_caller;
use crate::patch::{EditSet, PatchDetails, Refusal};
use crate::report::RefusalKind;
use crate::rules::Run;
use crate::rules::wit::results::Route;

/// Adds the blocks that migrate state from an address that is no longer declared to its new
/// address.
pub(in crate::patch) fn carry(
    run: &Run,
    directory: &Directory,
    intent: &Carry,
    edit_set: &mut EditSet,
    details: &mut PatchDetails,
) -> Result<(), Refusal> {
    let model = &*run.view.model;
    let Carry { from, to, route } = intent;

    // Handle `moved` first: it needs only the two addresses, which may also be module addresses.
    if matches!(route, Route::Moved) {
        return carry_by_move(run, directory, from, to, edit_set);
    }

    require_move_reaches_every_caller(model, directory, from, to)?;

    if let Some(declaration) = find_declaration(model, directory, from) {
        let refusal = Refusal::new(
            RefusalKind::Conflict,
            format!("`{from}` is still declared."),
            "Finish the rename, or take it back.",
        );
        return Err(refusal.with_related(&declaration.place(), "the old address"));
    }

    let declaration = find_declaration(model, directory, to);
    let Some(resource) = declaration.filter(|item| item.block.kind == "resource") else {
        return Err(Refusal::new(
            RefusalKind::UnknownId,
            format!("`{to}` is not declared in code that regraft can read, so its id is unknown."),
            "Write the `removed` and `import` blocks by hand.",
        ));
    };

    let transfer = Transfer {
        owner: directory,
        from: from.clone(),
        to: to.clone(),
        resource,
        is_retype: false,
    };
    carry_state(run, &transfer, route, edit_set, details)
}

/// Finds the block that declares an address, which is relative to `directory`.
fn find_declaration<'m>(
    model: &'m Model,
    directory: &'m Directory,
    address: &Address,
) -> Option<TopLevelBlock<'m>> {
    let path = model.descend(&CallPath::starting_at(directory), address.calls())?;
    let resource = address.resource.as_ref()?;
    path.end().module.get(&resource.local())
}
