//! The `retype` intent, which gives a resource or a data source another type.
//!
//! It renames the type in the declaration, in every reference and in the tests. For a resource,
//! it also carries the state to the new address.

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

/// Adds the edits that give a resource or a data source of `directory` its new type.
pub(in crate::patch) fn retype(
    run: &Run,
    directory: &Directory,
    intent: &Retype,
    edit_set: &mut EditSet,
    details: &mut PatchDetails,
) -> Result<(), Refusal> {
    let model = &*run.view.model;
    let module = &directory.module;

    let old = &intent.resource;
    let address = old.to_string();
    let Some(declaration) = module.get(&address).filter(is_resource_or_data) else {
        return Err(invalid_retype(&address, &intent.new_type));
    };
    let new = old.with_type(&intent.new_type);

    require_readable(directory)?;
    require_uncontested(module, &address)?;
    require_free_address(module, &new)?;
    prepare_edit(model, &declaration.place(), edit_set)?;
    require_no_overlay(model, directory, &address, declaration)?;

    if declaration.block.kind == "resource" {
        require_no_pending_rollback(run, directory, &new)?;

        let transfer = Transfer {
            owner: directory,
            from: old.clone(),
            to: new,
            resource: declaration,
            is_retype: true,
        };
        carry_state(run, &transfer, &intent.route, edit_set, details)?;
    }

    retype_in_code(model, module, intent, edit_set)?;
    retype_in_tests(model, directory, old, &intent.new_type, edit_set)?;

    edit_set.retyped.push(RetypedResource {
        directory: directory.path().to_owned(),
        old_address: intent.resource.clone(),
        new_type: intent.new_type.clone(),
    });
    Ok(())
}

/// Refuses the patch if it is unclear which declaration of an address counts.
pub(super) fn require_uncontested(module: &Module, address: &str) -> Result<(), Refusal> {
    match module.find_conflict(address) {
        Some(cause) => Err(Refusal::for_obstacle(RefusalKind::Conflict, &cause)),
        None => Ok(()),
    }
}

fn is_resource_or_data(item: &TopLevelBlock) -> bool {
    matches!(item.block.kind.as_str(), "resource" | "data")
}

fn require_free_address(module: &Module, new: &Address) -> Result<(), Refusal> {
    let Some(existing) = module.get(&new.keyless()) else {
        return Ok(());
    };

    let refusal = Refusal::new(
        RefusalKind::Conflict,
        format!("`{new}` exists already."),
        "Give one of the two another name, with a `moved` block, and run regraft again.",
    );
    Err(refusal.with_related(&existing.place(), "the new address is taken"))
}

/// Refuses the patch if code that Terragrunt adds may name the resource, or replaces one of the
/// files that the retype changes.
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
fn require_no_pending_rollback(
    run: &Run,
    directory: &Directory,
    new: &Address,
) -> Result<(), Refusal> {
    let model = &*run.view.model;
    let stubs = &directory.module.refactoring().stubs;
    let mut is_rolling_back = stubs.iter().any(|stub| stub.from.covers(new));

    if let Some(base) = &run.view.base {
        let paths = call_paths_to(model, directory)?;
        is_rolling_back |= paths
            .iter()
            .any(|path| was_declared(model, base, path, new));
    }

    if is_rolling_back {
        return Err(Refusal::new(
            RefusalKind::Conflict,
            format!("It was `{new}`, and is on its way back from there."),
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
