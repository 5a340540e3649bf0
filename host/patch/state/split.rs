//! The `split` intent, which imports a part of a resource as a resource of its own.
//!
//! Nothing leaves the state, so there is no `removed` block.

use super::engine_features::{REMOVED, require_feature};
use super::import_block::{ImportTarget, STATE_ADVICE, add_import_block, build_import_block};
use super::import_checks::{
    check_id_against_base, check_root_is_certain, note_outside_callers, require_plain_instances,
};
use super::import_switch::add_import_switch;
use super::new_since_base::is_new_on_branch;
use super::pulled_state::PulledStates;
use super::retype::{parse_local_address, require_uncontested};
use super::transfer::call_paths_to;
use crate::impact::ImportEffects;
use crate::lift::ImportOptions;
use crate::model::{Address, CallPath, Directory, DirectoryKind};
use crate::patch::hidden_callers::require_known_callers;
use crate::patch::{Details, EditSet, Refusal};
use crate::rules::Run;
use crate::rules::wit::results::Split;
use crate::syntax::{Expr, parse_expr};

/// Adds an `import` of the new resource to each root in which the old one is deployed.
pub(in crate::patch) fn split(
    run: &Run,
    directory: &Directory,
    intent: &Split,
    edit_set: &mut EditSet,
    details: &mut Details,
) -> Result<(), Refusal> {
    let model = &*run.view.model;
    let old = parse_local_address(&intent.resource, &intent.new_type);
    let declaration = directory.module.get(&intent.resource);
    let resource = declaration.filter(|item| item.block.kind == "resource");
    let (Some(old), Some(resource), Some(id)) = (old, resource, parse_expr(&intent.id, 0)) else {
        return Err(Refusal::rule_error(&format!(
            "splits `{}` without a resource, a type and an id",
            intent.resource
        )));
    };
    let new = old.with_type(&intent.new_type);

    require_uncontested(&directory.module, &intent.resource)?;
    require_known_callers(model, directory)?;

    let paths = call_paths_to(model, directory)?;
    let is_published = paths
        .iter()
        .any(|path| path.top.kind == DirectoryKind::Published);
    if is_published {
        edit_set.mark_unsafe(format!(
            "The module is published. Its consumers must import `{new}`, or their plans create it."
        ));
    } else if directory.kind == DirectoryKind::Child {
        note_outside_callers(directory, edit_set);
    }

    for path in paths {
        let root = path.top;
        match root.kind {
            DirectoryKind::Published | DirectoryKind::Fragment => continue,
            DirectoryKind::Example if is_published => continue,
            _ => {}
        }

        let to = new.under(path.names());
        if is_undeployed(run, &path, &old) {
            edit_set.mark_unsafe(format!(
                "regraft takes `{}` in {} to be undeployed, so `{to}` gets no import.",
                old.under(path.names()),
                root.display_name()
            ));
        } else if !is_imported(root, &to) {
            import_part(
                run,
                &ImportTarget { path, resource, to },
                &id,
                edit_set,
                details,
            )?;
        }
    }
    Ok(())
}

/// Returns whether the resource at the end of `path` is taken to be in no state of that root.
fn is_undeployed(run: &Run, path: &CallPath, address: &Address) -> bool {
    if path.top.kind == DirectoryKind::Example || is_new_on_branch(run, path, address) {
        return true;
    }

    let states = PulledStates::find(run, path, &address.under(path.names()));
    states.is_some_and(|states| states.lack_resource())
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
    details: &mut Details,
) -> Result<(), Refusal> {
    let model = &*run.view.model;
    let root = target.path.top;

    require_plain_instances(target)?;
    require_feature(model, root, &REMOVED)?;

    let options = ImportOptions {
        id: Some(id),
        switch: add_import_switch(run, root, edit_set, details)?,
        ..ImportOptions::default()
    };
    let effects = ImportEffects::default();
    let block = build_import_block(run, target, options, None, &effects, edit_set, details)
        .map_err(without_state_advice)?;
    add_import_block(model, target, block, edit_set)?;

    check_id_against_base(run, target, Some(id), edit_set);
    check_root_is_certain(root, edit_set);
    edit_set.plan_for(root.path()).imports += 1;
    Ok(())
}

/// Takes out the advice to pull a state, which holds the id of the whole and not that of the part.
fn without_state_advice(mut refusal: Refusal) -> Refusal {
    let reason = refusal.reason.replace(STATE_ADVICE, "");
    refusal.reason = reason.trim_end().to_owned();
    refusal
}
