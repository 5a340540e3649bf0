//! Refuses a patch that needs a provider release which code out of regraft's reach may shut out.
//!
//! That code is a constraint that Terragrunt generates, or a caller that cannot be followed.

use crate::model::{Directory, Model, Version};
use crate::patch::hidden_callers::require_no_hidden_caller;
use crate::patch::{EditSet, ProviderNeed, Refusal};
use crate::report::RefusalKind;
use crate::workspace::path;

/// Checks the provider releases that an edit set for `directory` needs.
pub(in crate::patch) fn check_hidden_constraints(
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

    check_generated_constraints(model, directory, edit_set)?;

    // A hidden caller may hold a provider at any release that the module allows.
    if !edit_set.is_upgrade() {
        for need in &edit_set.provider_needs {
            if !is_met_by_own_constraint(directory, need) {
                return require_no_hidden_caller(model, directory);
            }
        }
        return Ok(());
    }

    // It also has resources and values of its own, which an upgrade would reach.
    require_no_hidden_caller(model, directory)?;
    for constraint in &edit_set.raised_constraints {
        if let Some(owner) = model.get(path::parent(&constraint.place.path)) {
            require_no_hidden_caller(model, owner)?;
        }
    }
    Ok(())
}

fn is_met_by_own_constraint(directory: &Directory, need: &ProviderNeed) -> bool {
    let constraints = directory.module.constraints(&need.provider);
    constraints
        .iter()
        .any(|constraint| constraint.range.lowest >= Some(need.minimum))
}

/// Refuses the patch if Terragrunt generates a constraint that shuts out a release that it needs.
fn check_generated_constraints(
    model: &Model,
    directory: &Directory,
    edit_set: &EditSet,
) -> Result<(), Refusal> {
    let generated = model
        .entry_points(directory)
        .into_iter()
        .flat_map(|root| model.generated_settings(root));

    for (settings, place) in generated {
        for need in &edit_set.provider_needs {
            let version = version_after_patch(model, edit_set, need);

            for constraint in settings.constraints(&need.provider) {
                if constraint.range.reaches(version) {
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

/// Returns the minimum version of a need, or for an upgrade that of `--to` if it is higher.
fn version_after_patch(model: &Model, edit_set: &EditSet, need: &ProviderNeed) -> Version {
    if edit_set.is_upgrade()
        && let Some(requested) = model.target_of(&need.provider)
        && let Some(target) = requested.lowest
    {
        return target.max(need.minimum);
    }
    need.minimum
}
