//! Expands the `retype` intent, which changes the type of a resource or data source.
//!
//! The type is renamed in the declaration, in every reference and in the tests. For a resource,
//! blocks that migrate the state to the new address are added too.
//!
//! ```text
//! resource "old_type" "a" {}   ->   resource "new_type" "a" {}
//! old_type.a.id                ->   new_type.a.id
//! ```

use super::intents::{Retype, invalid_retype};
use super::new_since_base::was_declared;
use super::rename::rename_type;
use super::routes::carry_state;
use super::test_files::retype_in_tests;
use super::transfer::{Transfer, call_paths_to};
use crate::model::{Address, Directory, MIGRATIONS_FILE, Model, Module, Overlay, TopLevelBlock};
use crate::patch::edit_set::RetypedResource;
use crate::patch::editable::{prepare_edit, require_readable};
use crate::patch::{EditSet, PatchDetails, Refusal};
use crate::report::RefusalKind;
use crate::rules::Run;
use crate::workspace::path;

/// Adds the edits that change the type of a resource or data source in `directory`.
pub(in crate::patch) fn retype(
    run: &Run,
    directory: &Directory,
    intent: &Retype,
    edit_set: &mut EditSet,
    details: &mut PatchDetails,
) -> Result<(), Refusal> {
    let model = &*run.view.model;
    let module = &directory.module;

    let old_address = &intent.resource;
    let address = old_address.to_string();
    let Some(declaration) = module.get(&address).filter(is_resource_or_data) else {
        return Err(invalid_retype(&address, &intent.new_type));
    };
    let new_address = old_address.with_type(&intent.new_type);

    require_readable(directory)?;
    require_unambiguous(module, &address)?;
    require_free_address(module, &new_address)?;
    // Called only for its check: refuse early if the declaration's file is not editable.
    prepare_edit(model, &declaration.place(), edit_set)?;
    require_no_overlay(model, directory, &address, declaration)?;

    // A data source is read again on every plan, so it has no state to migrate.
    if declaration.block.kind == "resource" {
        require_no_pending_rollback(run, directory, &new_address)?;

        let transfer = Transfer {
            owner: directory,
            from: old_address.clone(),
            to: new_address,
            resource: declaration,
            is_retype: true,
        };
        carry_state(run, &transfer, &intent.route, edit_set, details)?;
    }

    retype_in_code(model, module, intent, edit_set)?;
    retype_in_tests(model, directory, old_address, &intent.new_type, edit_set)?;

    edit_set.retyped.push(RetypedResource {
        directory: directory.path().to_owned(),
        old_address: intent.resource.clone(),
        new_type: intent.new_type.clone(),
    });
    Ok(())
}

/// Refuses the patch if an address has conflicting declarations.
pub(super) fn require_unambiguous(module: &Module, address: &str) -> Result<(), Refusal> {
    match module.find_conflict(address) {
        Some(cause) => Err(Refusal::for_obstacle(RefusalKind::Conflict, &cause)),
        None => Ok(()),
    }
}

fn is_resource_or_data(item: &TopLevelBlock) -> bool {
    matches!(item.block.kind.as_str(), "resource" | "data")
}

fn require_free_address(module: &Module, new_address: &Address) -> Result<(), Refusal> {
    let Some(existing) = module.get(&new_address.keyless()) else {
        return Ok(());
    };

    let refusal = Refusal::new(
        RefusalKind::Conflict,
        format!("`{new_address}` exists already."),
        "Give one of the two another name, with a `moved` block, and run regraft again.",
    );
    Err(refusal.with_related(&existing.place(), "the new address is taken"))
}

/// Refuses the patch if code that Terragrunt adds to the module (an *overlay*) may refer to the
/// resource, or replaces a file that the retype changes.
fn require_no_overlay(
    model: &Model,
    directory: &Directory,
    address: &str,
    declaration: TopLevelBlock,
) -> Result<(), Refusal> {
    let changed_files = [path::name(&declaration.source.path), MIGRATIONS_FILE];
    let Some(overlay) = model.overlay_touching(directory, address, &changed_files) else {
        return Ok(());
    };

    let (Overlay::Touches(place) | Overlay::Unknown(place)) = &overlay;
    let file = &place.path;
    let refusal = match overlay {
        Overlay::Touches(_) => Refusal::new(
            RefusalKind::Conflict,
            format!(
                "Terragrunt adds {file} to this root, and it names the resource or replaces a \
                 file that must change."
            ),
            "Move that code into the source.",
        ),
        Overlay::Unknown(_) => Refusal::new(
            RefusalKind::UnreadCode,
            format!(
                "{file} generates code that cannot be worked out, and that may name the resource."
            ),
            format!(
                "Write that code in a file, or name {file} in `calls-nothing` in regraft.toml."
            ),
        ),
    };
    Err(refusal.with_related(place, "Terragrunt adds this"))
}

/// Refuses a retype that would undo the user's rollback of the same retype.
///
/// A rollback is in progress if the new address has a stub, or was declared in the base revision.
fn require_no_pending_rollback(
    run: &Run,
    directory: &Directory,
    new_address: &Address,
) -> Result<(), Refusal> {
    let model = &*run.view.model;
    let stubs = &directory.module.refactoring().stubs;
    let mut is_rolling_back = stubs.iter().any(|stub| stub.from.covers(new_address));

    if let Some(base) = &run.view.base {
        let paths = call_paths_to(model, directory)?;
        is_rolling_back |= paths
            .iter()
            .any(|path| was_declared(model, base, path, new_address));
    }

    if is_rolling_back {
        return Err(Refusal::new(
            RefusalKind::Conflict,
            format!("It was `{new_address}`, and is on its way back from there."),
            "Apply the way back, and clean up after it, first.",
        ));
    }
    Ok(())
}

/// Renames the type in each declaration of the resource, and in each reference to it.
fn retype_in_code(
    model: &Model,
    module: &Module,
    intent: &Retype,
    edit_set: &mut EditSet,
) -> Result<(), Refusal> {
    let address = intent.resource.to_string();
    let new_type = &intent.new_type;

    for declaration in module.declarations(&address) {
        // The first label is the type: `resource "TYPE" "NAME"`.
        let type_span = declaration.block.labels[0].span;
        rename_type(model, declaration.source, type_span, new_type, edit_set)?;
    }

    for reference in module.references_to(&address) {
        if let Some(source) = module.file(&reference.place.path) {
            rename_type(model, source, reference.type_span, new_type, edit_set)?;
        }
    }
    Ok(())
}
