//! Checks that apply to every generated `import` block, for the `retype`, `carry` and `split`
//! intents.
//!
//! Each check refuses the patch, marks it unsafe, or adds a note. The *base* is the git revision
//! that the current code (the *head*) is compared with.

use super::import_block::ImportTarget;
use crate::lift::{ImportOptions, LiftedImport, lift_import};
use crate::model::{CallPath, Directory, TopLevelBlock, call_address};
use crate::patch::editable::require_readable;
use crate::patch::{EditSet, Refusal};
use crate::report::RefusalKind;
use crate::rules::Run;
use crate::syntax::Expr;
use crate::workspace::Obstacle;

/// Refuses the patch unless `count` and `for_each` alone determine which instances exist.
///
/// This is checked for the resource, and for each module call on the path to it.
pub(super) fn require_plain_instances(target: &ImportTarget) -> Result<(), Refusal> {
    let path = &target.path;
    for (caller, name) in path.directories().zip(path.names()) {
        require_plain_block(caller, &call_address(name))?;
    }
    require_plain_block(path.end(), &target.resource.address())
}

/// Refuses the patch if the block at `address` uses `lifecycle.enabled`, or has conflicting
/// declarations.
fn require_plain_block(directory: &Directory, address: &str) -> Result<(), Refusal> {
    require_readable(directory)?;
    let Some(item) = directory.module.get(address) else {
        return Ok(());
    };

    let cause = if has_enabled_argument(item) {
        Obstacle::new(
            format!("`{address}` has `lifecycle.enabled`, which regraft does not follow"),
            "write the import by hand",
        )
    } else if let Some(cause) = directory.module.find_conflict(address) {
        cause
    } else {
        return Ok(());
    };
    let refusal = Refusal::for_obstacle(RefusalKind::Conflict, &cause);
    Err(refusal.with_related(&item.place(), "declared here"))
}

fn has_enabled_argument(item: TopLevelBlock) -> bool {
    // OpenTofu's `lifecycle { enabled = false }` leaves a block with no instance, without `count`.
    let lifecycle = item.block.body.block("lifecycle");
    lifecycle.is_some_and(|lifecycle| lifecycle.body.value("enabled").is_some())
}

/// Marks the patch unsafe if this branch changes the id or the instance keys of the resource.
///
/// The state reflects the base, so the import would look for objects that do not exist.
pub(super) fn mark_unsafe_if_id_changed(
    run: &Run,
    target: &ImportTarget,
    id: Option<&Expr>,
    edit_set: &mut EditSet,
) {
    let model = &*run.view.model;
    let root = target.path.top;
    let Some(base) = run.view.base.as_deref() else {
        return;
    };
    if !model.differs_from_base(root, base) {
        return;
    }

    let address = target.resource.address();
    let Some(base_root) = model.counterpart_in_base(root, base) else {
        return;
    };
    let Some(base_path) = base.descend(&CallPath::starting_at(base_root), target.path.names())
    else {
        return;
    };
    let Some(base_resource) = base_path.end().module.get(&address) else {
        return;
    };

    let identities = &run.view.catalog.identities;
    let options = ImportOptions {
        id,
        ..ImportOptions::default()
    };
    let head_import = target.lift(run, &options);
    let base_import = lift_import(base, identities, &base_path, base_resource, &options);

    let is_unchanged = match (head_import, base_import) {
        (Ok(head_import), Ok(base_import)) => imports_same_objects(&head_import, &base_import),
        // Neither revision yields an id, so there is no sign of a change.
        (Err(_), Err(_)) => true,
        // Only one revision yields an id, so the code behind it has changed.
        _ => false,
    };
    if !is_unchanged {
        edit_set.mark_unsafe(format!(
            "The id or the keys of `{address}` are written differently than in the base. \
             Check that its import names the deployed objects."
        ));
    }
}

fn imports_same_objects(head: &LiftedImport, base: &LiftedImport) -> bool {
    if head.id != base.id {
        return false;
    }

    // A single object that only gains an instance key is still the same deployed object.
    if base.for_each.is_none() {
        return true;
    }
    head.for_each == base.for_each && head.to.to_string() == base.to.to_string()
}

/// Marks the patch unsafe if regraft only guesses that a directory is a root.
pub(super) fn mark_unsafe_if_root_is_guessed(root: &Directory, edit_set: &mut EditSet) {
    if root.may_be_module {
        edit_set.mark_unsafe(format!(
            "regraft takes {} for a {}. If it is a root, name it in `roots`; if not, in `modules`.",
            root.display_name(),
            root.role
        ));
    }
}

/// Adds a note that a child module's callers in other repositories get no `import` block.
pub(super) fn note_outside_callers(child: &Directory, edit_set: &mut EditSet) {
    edit_set.add_note(format!(
        "{} is a child module. A caller in another repository gets no import, \
         and must write its own.",
        child.path()
    ));
}
