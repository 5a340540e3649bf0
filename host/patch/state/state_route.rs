//! Migrates state by having the user rewrite the resource type in the state file.
//!
//! The patch leaves a *stub* at the old address: a resource with `count = 0` and `prevent_destroy`.
//! The stub makes every plan fail until the user has run `regraft state rewrite`.

use super::blocks::{StateBlock, Stub, add_generated_block};
use super::rename::rename_type;
use super::transfer::{Transfer, call_paths_to};
use crate::model::{Address, CallPath, Directory, DirectoryKind, Model, TopLevelBlock};
use crate::patch::hidden_callers::require_known_callers;
use crate::patch::{EditSet, Refusal};
use crate::report::RefusalKind;
use crate::rules::Run;

const SETTING: &str = "terraform.route";

/// Returns whether the user asks for this route in place of `moved` and `import` blocks.
pub(super) fn user_prefers_rewrite(run: &Run) -> bool {
    run.view
        .settings
        .get(SETTING)
        .is_some_and(|route| route == "state")
}

/// Adds a stub for the transfer, and expects a rewrite in each root that reaches the resource.
pub(super) fn carry_by_rewrite(
    run: &Run,
    transfer: &Transfer,
    edit_set: &mut EditSet,
) -> Result<(), Refusal> {
    let model = &*run.view.model;
    let (Some(old_resource), Some(new_resource)) = (&transfer.from.resource, &transfer.to.resource)
    else {
        return Ok(());
    };

    let changes_only_type =
        transfer.from.with_type(&new_resource.kind).keyless() == transfer.to.keyless();
    let module = match transfer.declaring_module(model) {
        Some(module) if changes_only_type => module,
        // The name or the module changes too, or the declaring module cannot be read.
        _ => {
            return Err(Refusal::new(
                RefusalKind::Conflict,
                "A state rewrite changes only the type, and this changes the name or the module \
                 too.",
                format!("Leave out `{SETTING}=state` for it."),
            ));
        }
    };
    let Some((_, successor)) = run
        .view
        .catalog
        .schema_versions(&old_resource.kind, &new_resource.kind)
    else {
        return Err(Refusal::new(
            RefusalKind::Conflict,
            format!(
                "The state of `{}` has another shape than that of `{}`, so it cannot be rewritten.",
                old_resource.kind, new_resource.kind
            ),
            format!("Leave out `{SETTING}=state` for it."),
        ));
    };

    require_known_callers(model, module)?;
    let paths = call_paths_to(model, module)?;
    require_unpublished(&paths)?;

    for path in &paths {
        if path.top.kind == DirectoryKind::Root {
            edit_set.plan_for(path.top.path()).rewrites += 1;

            // `local()` drops the module calls, which `path` then supplies from this root.
            let old_address = transfer.from.local().prefixed_with_calls(path.names());
            retype_imports(model, path.top, &old_address, &new_resource.kind, edit_set)?;
        }
    }

    edit_set.mark_unsafe(
        "Every state must be rewritten before its next plan, and no older code may run on it \
         afterwards. `regraft state script` prints the commands.",
    );

    let stub = Stub {
        old_type: old_resource.kind.clone(),
        name: old_resource.name.clone(),
        new_type: new_resource.kind.clone(),
        provider: provider_argument(transfer.resource),
        required: successor.required.clone(),
    };
    add_generated_block(model, module, StateBlock::Stub(stub), edit_set)
}

fn require_unpublished(paths: &[CallPath]) -> Result<(), Refusal> {
    for path in paths {
        if path.top.kind == DirectoryKind::Published {
            return Err(Refusal::new(
                RefusalKind::Conflict,
                format!(
                    "regraft takes {} for a {}, and a stub would fail the plan of every consumer.",
                    path.top.display_name(),
                    path.top.role
                ),
                format!("Leave out `{SETTING}=state` for it, or name it in `roots`."),
            ));
        }
    }
    Ok(())
}

/// Renames the type in each of a root's `import` blocks that targets the old address.
fn retype_imports(
    model: &Model,
    root: &Directory,
    old_address: &Address,
    new_type: &str,
    edit_set: &mut EditSet,
) -> Result<(), Refusal> {
    for import in &root.module.refactoring().imports {
        if import.to.covers(old_address)
            && let Some(source) = root.module.file(&import.place.path)
            && let Some(resource) = &import.to.resource
        {
            rename_type(model, source, resource.kind_span, new_type, edit_set)?;
        }
    }
    Ok(())
}

/// Returns the source text of a resource's `provider` argument.
fn provider_argument(resource: TopLevelBlock) -> Option<String> {
    let value = resource.value("provider")?;
    Some(resource.source.excerpt(value.span).to_owned())
}
