//! Migrates state with one `removed` block, and an `import` block in every root that uses the
//! resource.
//!
//! The `removed` block drops the old address from the state without destroying the object, and the
//! `import` adopts the object at the new address:
//!
//! ```hcl
//! removed {
//!   from = old_type.example
//!
//!   lifecycle {
//!     destroy = false
//!   }
//! }
//!
//! import {
//!   to = new_type.example
//!   id = "example"
//! }
//! ```

use super::blocks::{StateBlock, add_generated_block};
use super::consumer_route::add_consumer_imports_to_guide;
use super::existing_blocks::has_removed_block;
use super::import_checks::note_outside_callers;
use super::new_since_base::is_new_on_branch;
use super::root_import::{ImportTransfer, import_in_root};
use super::transfer::{Transfer, call_paths_to, leave_uncovered};
use crate::impact::ImportEffects;
use crate::model::{CallPath, Directory, DirectoryKind};
use crate::patch::hidden_callers::require_known_callers;
use crate::patch::{EditSet, PatchDetails, Refusal};
use crate::report::RefusalKind;
use crate::rules::Run;
use crate::syntax::Expr;

/// The call paths to the directory that is being migrated, classified by the blocks that they need.
#[derive(Default)]
struct Deployments<'m> {
    /// The paths from root modules whose state may contain the resource.
    live: Vec<&'m CallPath<'m>>,
    /// The paths from published modules, whose callers are in other repositories.
    published: Vec<&'m CallPath<'m>>,
    /// Whether any of these paths still lacks a `removed` block for the old address.
    needs_removed_block: bool,
}

/// Adds the `removed` and `import` blocks for a transfer.
///
/// `id` is the import id that the rule supplied. If it is `None`, the id comes from the catalog's
/// table of successor types.
pub(super) fn carry_by_import(
    run: &Run,
    transfer: &Transfer,
    id: Option<&Expr>,
    edit_set: &mut EditSet,
    details: &mut PatchDetails,
) -> Result<(), Refusal> {
    let model = &*run.view.model;
    let Some(module) = transfer.declaring_module(model) else {
        return Ok(());
    };

    let paths = call_paths_to(model, transfer.owner)?;
    require_known_callers(model, transfer.owner)?;

    let deployments = find_deployments(run, transfer, &paths, edit_set)?;
    if deployments.live.is_empty() && deployments.published.is_empty() {
        return Ok(());
    }

    let effects = collect_effects(run, module, transfer, edit_set)?;
    let import = ImportTransfer {
        transfer,
        id,
        effects,
    };

    for path in &deployments.published {
        add_consumer_imports_to_guide(run, path, &import, edit_set)?;
    }

    if deployments.needs_removed_block {
        let from = transfer.from.clone();
        add_generated_block(
            model,
            transfer.owner,
            StateBlock::Removed { from },
            edit_set,
        )?;
    }
    if transfer.owner.kind == DirectoryKind::Child && deployments.published.is_empty() {
        note_outside_callers(transfer.owner, edit_set);
    }

    for path in deployments.live {
        import_in_root(run, path, &import, edit_set, details)?;
    }
    Ok(())
}

/// Classifies the call paths, and marks the patch unsafe for each one that is assumed not to be
/// deployed.
fn find_deployments<'m>(
    run: &Run,
    transfer: &Transfer,
    paths: &'m [CallPath<'m>],
    edit_set: &mut EditSet,
) -> Result<Deployments<'m>, Refusal> {
    let model = &*run.view.model;
    let is_published = paths
        .iter()
        .any(|path| path.top.kind == DirectoryKind::Published);
    let mut deployments = Deployments::default();

    for path in paths {
        let entry_point = path.top.display_name();

        match path.top.kind {
            // A fragment is never applied, so it has no state.
            DirectoryKind::Fragment => {}
            // The examples of a published module are assumed not to be deployed, without a warning.
            DirectoryKind::Example if is_published => {}
            DirectoryKind::Example => {
                edit_set.mark_unsafe(format!(
                    "regraft takes {entry_point} for an example that is not deployed, so it gets \
                     no state blocks. If it is deployed, name it in `roots`."
                ));
                leave_uncovered(path, &transfer.from, edit_set);
            }
            DirectoryKind::Published => {
                deployments.needs_removed_block |= !has_removed_block(model, path, transfer)?;
                deployments.published.push(path);
                leave_uncovered(path, &transfer.from, edit_set);
            }
            // A root or a child module, in which the resource is too new to be in any state.
            _ if transfer.is_retype && is_new_on_branch(run, path, &transfer.from) => {
                let address = transfer.from.prefixed_with_calls(path.names());
                edit_set.mark_unsafe(format!(
                    "`{address}` is new in {entry_point} since the base, so it gets no state \
                     blocks. If this branch was applied, fix without `--base`."
                ));
                leave_uncovered(path, &transfer.from, edit_set);
            }
            DirectoryKind::Root | DirectoryKind::Child => {
                deployments.needs_removed_block |= !has_removed_block(model, path, transfer)?;
                deployments.live.push(path);
            }
        }
    }

    Ok(deployments)
}

/// Collects what the components report about the effects of importing the resource, which `module`
/// declares.
fn collect_effects(
    run: &Run,
    module: &Directory,
    transfer: &Transfer,
    edit_set: &mut EditSet,
) -> Result<ImportEffects, Refusal> {
    let results = run.results(module.path());

    // If a component that defines successor types crashed, its notes on the import may be missing.
    for crash in &results.crashes {
        let description = &run.view.catalog[crash.component].description;
        if !description.successors.is_empty() {
            return Err(Refusal::new(
                RefusalKind::UnreadCode,
                format!(
                    "A rule crashed in {}, so what an import would do is unknown.",
                    module.path()
                ),
                "See what was not inspected.",
            ));
        }
    }

    let mut effects = ImportEffects::default();
    let Some(notes) = results.import_notes.get(&transfer.resource.address()) else {
        return Ok(effects);
    };

    for note in notes {
        if let Some(reason) = &note.refusal {
            return Err(Refusal::given_by_rule(reason));
        }
        if let Some(concern) = &note.doubt {
            edit_set.mark_unsafe(format!("`{}`: {concern}", transfer.to));
        }
        effects.add(note);
    }
    Ok(effects)
}
