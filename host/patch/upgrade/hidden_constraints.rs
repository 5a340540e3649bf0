//! Refuses a patch if code that regraft cannot edit may exclude the provider release that it needs.
//!
//! Such code is either a constraint that Terragrunt generates, or a *hidden caller*: code that may
//! call the module but cannot be analyzed. `expand` runs this check on each edit set.

use crate::model::{Directory, Model, Version};
use crate::patch::hidden_callers::require_no_hidden_caller;
use crate::patch::{EditSet, ProviderNeed, Refusal};
use crate::report::RefusalKind;
use crate::workspace::path;

/// Refuses the edit set if a generated constraint or a hidden caller of `directory` may conflict
/// with the provider versions that it needs.
pub(in crate::patch) fn require_no_hidden_constraint_conflict(
    model: &Model,
    directory: &str,
    edit_set: &EditSet,
) -> Result<(), Refusal> {
    let Some(directory) = model.get(directory) else {
        return Ok(());
    };
    if edit_set.provider_needs.is_empty() {
        return Ok(());
    }

    require_no_generated_constraint_conflict(model, directory, edit_set)?;

    // A hidden caller may pin the provider to any release that the module allows. That is only safe
    // if the module's own constraint already guarantees the needed version.
    if !edit_set.is_upgrade() {
        for need in &edit_set.provider_needs {
            if !is_met_by_own_constraint(directory, need) {
                return require_no_hidden_caller(model, directory);
            }
        }
        return Ok(());
    }

    // An upgrade also affects the hidden caller's own resources and values, so allow none at all.
    require_no_hidden_caller(model, directory)?;
    for constraint in &edit_set.raised_constraints {
        if let Some(owner) = model.get(path::parent(&constraint.place.path)) {
            require_no_hidden_caller(model, owner)?;
        }
    }
    Ok(())
}

/// Returns whether one of the directory's own constraints guarantees the needed minimum version.
fn is_met_by_own_constraint(directory: &Directory, need: &ProviderNeed) -> bool {
    let constraints = directory.module.constraints(&need.provider);
    constraints
        .iter()
        .filter_map(|constraint| constraint.range.lowest)
        .any(|lowest| lowest >= need.minimum)
}

/// Refuses the patch if Terragrunt generates a constraint that excludes a needed release.
fn require_no_generated_constraint_conflict(
    model: &Model,
    directory: &Directory,
    edit_set: &EditSet,
) -> Result<(), Refusal> {
    let generated_settings = model
        .entry_points(directory)
        .into_iter()
        .flat_map(|root| model.generated_settings(root));

    for (settings, place) in generated_settings {
        for need in &edit_set.provider_needs {
            let version = version_after_patch(model, edit_set, need);

            for constraint in settings.constraints(&need.provider) {
                if constraint.range.has_upper_bound_above(version) {
                    continue;
                }

                let refusal = Refusal::new(
                    RefusalKind::Version,
                    format!(
                        "It needs {} {} or later, and {} generates the constraint `{}`.",
                        path::name(&need.provider),
                        version.short(),
                        model.format_place(place),
                        constraint.text
                    ),
                    "Raise that.",
                );
                let label = "the provider's version is set here";
                return Err(refusal.with_related(place, label));
            }
        }
    }
    Ok(())
}

/// Returns the provider version required after the patch: the needed minimum or, in an upgrade, the
/// `--to` version if that is higher.
fn version_after_patch(model: &Model, edit_set: &EditSet, need: &ProviderNeed) -> Version {
    if edit_set.is_upgrade()
        && let Some(requested) = model.upgrade_target_of(&need.provider)
        && let Some(target) = requested.lowest
    {
        return target.max(need.minimum);
    }
    need.minimum
}
