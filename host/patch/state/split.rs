//! Expands the `split` intent, which imports a part of a resource as a separate resource.
//!
//! This is needed when a provider moves a nested block or argument into a resource type of its own.
//! The original resource remains in the state, so there is no `removed` block.

use super::engine_features::{REMOVED, require_feature};
use super::import_block::{ImportTarget, add_import_block, build_import_of_part};
use super::import_checks::{
    mark_unsafe_if_id_changed, mark_unsafe_if_root_is_guessed, note_outside_callers,
    require_plain_instances,
};
use super::import_switch::add_import_switch;
use super::intents::{Split, invalid_split};
use super::new_since_base::is_new_on_branch;
use super::pulled_state::PulledStates;
use super::retype::require_unambiguous;
use super::transfer::call_paths_to;
use crate::lift::ImportOptions;
use crate::model::{Address, CallPath, Directory, DirectoryKind};
use crate::patch::hidden_callers::require_known_callers;
use crate::patch::{EditSet, PatchDetails, Refusal};
use crate::rules::Run;
use crate::syntax::Expr;

/// Adds an `import` of the new resource to each root in which the old one is deployed.
pub(in crate::patch) fn split(
    run: &Run,
    directory: &Directory,
    intent: &Split,
    edit_set: &mut EditSet,
    details: &mut PatchDetails,
) -> Result<(), Refusal> {
    let model = &*run.view.model;
    let old_address = &intent.resource;
    let address = old_address.to_string();
    let declaration = directory.module.get(&address);
    let Some(resource) = declaration.filter(|item| item.block.kind == "resource") else {
        return Err(invalid_split(&address));
    };
    let new_address = old_address.with_type(&intent.new_type);

    require_unambiguous(&directory.module, &address)?;
    require_known_callers(model, directory)?;

    let paths = call_paths_to(model, directory)?;
    let is_published = paths
        .iter()
        .any(|path| path.top.kind == DirectoryKind::Published);
    if is_published {
        edit_set.mark_unsafe(format!(
            "The module is published. Its consumers must import `{new_address}`, or their plans \
             create it."
        ));
    } else if directory.kind == DirectoryKind::Child {
        note_outside_callers(directory, edit_set);
    }

    for path in paths {
        let root = path.top;
        match root.kind {
            // A published module's roots are in other repositories, and a fragment is never
            // applied.
            DirectoryKind::Published | DirectoryKind::Fragment => continue,
            // The examples of a published module are assumed not to be deployed, without a warning.
            DirectoryKind::Example if is_published => continue,
            _ => {}
        }

        let to = new_address.prefixed_with_calls(path.names());
        if is_undeployed(run, &path, old_address) {
            edit_set.mark_unsafe(format!(
                "regraft takes `{}` in {} to be undeployed, so `{to}` gets no import.",
                old_address.prefixed_with_calls(path.names()),
                root.display_name()
            ));
        } else if !is_imported(root, &to) {
            import_part(
                run,
                &ImportTarget { path, resource, to },
                &intent.id,
                edit_set,
                details,
            )?;
        }
    }
    Ok(())
}

/// Returns whether the resource at the end of `path` is assumed to be absent from that root's
/// state.
fn is_undeployed(run: &Run, path: &CallPath, address: &Address) -> bool {
    if path.top.kind == DirectoryKind::Example || is_new_on_branch(run, path, address) {
        return true;
    }

    let states = PulledStates::find(run, path, &address.prefixed_with_calls(path.names()));
    states.is_some_and(|states| states.all_lack_resource())
}

fn is_imported(root: &Directory, address: &Address) -> bool {
    let imports = &root.module.refactoring().imports;
    imports.iter().any(|import| import.to.covers(address))
}

/// Adds the `import` of the part to one root.
fn import_part(
    run: &Run,
    target: &ImportTarget,
    id: &Expr,
    edit_set: &mut EditSet,
    details: &mut PatchDetails,
) -> Result<(), Refusal> {
    let model = &*run.view.model;
    let root = target.path.top;

    require_plain_instances(target)?;
    // No `removed` block is written, but `REMOVED` also stands for the forms of `import` used here.
    require_feature(model, root, &REMOVED)?;

    let options = ImportOptions {
        id: Some(id),
        switch: add_import_switch(run, root, edit_set, details)?,
        ..ImportOptions::default()
    };
    let block = build_import_of_part(run, target, &options, edit_set, details)?;
    add_import_block(model, target, block, edit_set)?;

    mark_unsafe_if_id_changed(run, target, Some(id), edit_set);
    mark_unsafe_if_root_is_guessed(root, edit_set);
    edit_set.plan_for(root.path()).imports += 1;
    Ok(())
}
