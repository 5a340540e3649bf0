//! The `retype` intent, which gives a resource or a data source another type.
//!
//! It renames the type in the declaration, in every reference and in the tests. For a resource,
//! it also carries the state to the new address.

use super::new_since_base::was_declared;
use super::rename::rename_type;
use super::routes::carry_state;
use super::test_files::retype_in_tests;
use super::transfer::{Transfer, call_paths_to};
use crate::model::{Address, Directory, Item, MIGRATIONS_FILE, Model, Module, Overlay};
use crate::patch::edit_set::RetypedResource;
use crate::patch::editable::{prepare_edit, require_readable};
use crate::patch::refusal::sentences;
use crate::patch::{Details, EditSet, Refusal};
use crate::rules::Run;
use crate::rules::wit::results::Retype;
use crate::syntax::is_identifier;
use crate::workspace::path;

/// Adds the edits that give a resource or a data source of `directory` its new type.
pub(in crate::patch) fn retype(
    run: &Run,
    directory: &Directory,
    intent: &Retype,
    edit_set: &mut EditSet,
    details: &mut Details,
) -> Result<(), Refusal> {
    let model = &*run.view.model;
    let module = &directory.module;

    let Some(old) = parse_local_address(&intent.resource, &intent.new_type) else {
        return Err(invalid_intent(intent));
    };
    let Some(declaration) = module.get(&intent.resource).filter(is_resource_or_data) else {
        return Err(invalid_intent(intent));
    };
    let new = old.with_type(&intent.new_type);

    require_readable(directory)?;
    require_uncontested(module, &intent.resource)?;
    require_free_address(module, &new)?;
    prepare_edit(model, &declaration.place(), edit_set)?;
    require_no_overlay(model, directory, &intent.resource, declaration)?;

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
    retype_in_tests(model, directory, &old, &intent.new_type, edit_set)?;

    edit_set.retyped.push(RetypedResource {
        directory: directory.path().to_owned(),
        old_address: intent.resource.clone(),
        new_type: intent.new_type.clone(),
    });
    Ok(())
}

/// Parses an intent's address. Returns `None` if it leads into a module, or if the type to give
/// it is no identifier.
pub(super) fn parse_local_address(address: &str, new_type: &str) -> Option<Address> {
    let address = Address::parse(address)?;
    let is_valid = address.modules.is_empty() && is_identifier(new_type);
    is_valid.then_some(address)
}

/// Refuses the patch if it is unclear which declaration of an address counts.
pub(super) fn require_uncontested(module: &Module, address: &str) -> Result<(), Refusal> {
    match module.contested(address) {
        Some(cause) => Err(Refusal::new(sentences(&cause))),
        None => Ok(()),
    }
}

fn is_resource_or_data(item: &Item) -> bool {
    matches!(item.block.kind.as_str(), "resource" | "data")
}

fn invalid_intent(intent: &Retype) -> Refusal {
    Refusal::rule_error(&format!(
        "retypes `{}` to `{}`, which is not a resource and a type",
        intent.resource, intent.new_type
    ))
}

fn require_free_address(module: &Module, new: &Address) -> Result<(), Refusal> {
    let Some(existing) = module.get(&new.keyless()) else {
        return Ok(());
    };

    let reason = format!(
        "`{new}` exists already. Give one of the two another name, with a `moved` block, \
         and run regraft again."
    );
    Err(Refusal::new(reason).with_related(&existing.place(), "the new address is taken"))
}

/// Refuses the patch if code that Terragrunt adds may name the resource, or replaces one of the
/// files that the retype changes.
fn require_no_overlay(
    model: &Model,
    directory: &Directory,
    address: &str,
    declaration: Item,
) -> Result<(), Refusal> {
    let changed_files = [path::name(&declaration.source.path), MIGRATIONS_FILE];
    let Some(overlay) = model.overlay_touching(directory, address, &changed_files) else {
        return Ok(());
    };

    let (Overlay::Touches(place) | Overlay::Unknown(place)) = &overlay;
    let file = &place.path;
    let reason = match overlay {
        Overlay::Touches(_) => format!(
            "Terragrunt adds {file} to this root, and it names the resource or replaces a file \
             that must change. Move that code into the source."
        ),
        Overlay::Unknown(_) => format!(
            "{file} generates code that cannot be worked out, and that may name the resource. \
             Write that code in a file, or name {file} in `calls-nothing` in regraft.toml."
        ),
    };
    Err(Refusal::new(reason).with_related(place, "Terragrunt adds this"))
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
        return Err(Refusal::new(format!(
            "It was `{new}`, and is on its way back from there. \
             Apply the way back, and clean up after it, first."
        )));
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
    let new_type = &intent.new_type;

    for declaration in module.declarations(&intent.resource) {
        let type_span = declaration.block.labels[0].span;
        rename_type(model, declaration.source, type_span, new_type, edit_set)?;
    }

    for reference in module.references_to(&intent.resource) {
        if let Some(source) = module.source(&reference.place.path) {
            rename_type(model, source, reference.type_span, new_type, edit_set)?;
        }
    }
    Ok(())
}
