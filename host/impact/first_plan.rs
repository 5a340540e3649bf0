//! Predicts the in-place updates that a new provider release makes to resources whose code is
//! unchanged.
//!
//! Each update is added to the expected *first plan* of its root module, the plan that follows the
//! patch. If an update could replace another resource or trigger an action, the patch is marked
//! unsafe with a note called a *concern*. `propose` calls this for all edit sets at once, so that
//! results are cached per root.

use std::collections::{HashMap, HashSet};

use super::dependents::{PlannedResource, Update};
use crate::lift::ignores_changes_to;
use crate::model::{Directory, Model, Version, provider_name};
use crate::patch::{EditSet, ProviderNeed};
use crate::rules::wit::catalog::FirstUpdate;
use crate::rules::{Catalog, Run};

/// The predicted updates in one root's first plan, and the concerns about them.
#[derive(Default)]
struct Prediction {
    /// A description of each in-place update, with the resource and its attributes.
    updates: Vec<String>,
    concerns: Vec<String>,
}

/// Adds the predicted updates to the edit sets' plans, and marks an edit set unsafe if an update
/// has side effects.
pub(crate) fn predict_first_plans(run: &Run, edit_sets: &mut [EditSet]) {
    let model = &*run.view.model;
    let catalog = &*run.view.catalog;

    for (first_update, _) in catalog.first_updates() {
        apply_first_update_predictions(model, catalog, first_update, edit_sets);
    }
    apply_same_effect_predictions(model, catalog, edit_sets);
    mark_unsafe_for_whole_resource_triggers(model, edit_sets);
}

/// Checks a *first update*: one that a new major version makes to every resource of a given type.
fn apply_first_update_predictions(
    model: &Model,
    catalog: &Catalog,
    first_update: &FirstUpdate,
    edit_sets: &mut [EditSet],
) {
    let provider = provider_name(&first_update.provider);
    let major = Version(first_update.major, 0, 0);
    let mut predictions: HashMap<&str, Prediction> = HashMap::new();

    for edit_set in edit_sets {
        let Some(minimum) = lowest_need_from(edit_set, &provider, major) else {
            continue;
        };

        for root in planned_roots(model, edit_set) {
            // Skip a root that already runs the new major version. If the patch needs exactly that
            // version, do not skip it: code that is still unmigrated was last applied with an older
            // release, whatever its constraint allows.
            if minimum != major && !may_run_older(model, root, &provider, major) {
                continue;
            }

            let prediction = predictions
                .entry(root.path())
                .or_insert_with(|| predict_first_update(model, catalog, root, first_update));

            // A root's plan is the sum over its edit sets. `append` empties the cached list, so
            // only the first edit set reports the updates.
            edit_set
                .plan_for(root.path())
                .updates
                .append(&mut prediction.updates);
            edit_set.add_concerns(&prediction.concerns);
        }
    }
}

/// Returns the lowest provider version that an edit set needs, ignoring those below `major`.
fn lowest_need_from(edit_set: &EditSet, provider: &str, major: Version) -> Option<Version> {
    edit_set
        .provider_needs
        .iter()
        .filter(|need| need.provider == provider && need.minimum >= major)
        .map(|need| need.minimum)
        .min()
}

/// Predicts the effects of a first update in one root. Only the first replacement risk is reported.
fn predict_first_update(
    model: &Model,
    catalog: &Catalog,
    root: &Directory,
    first_update: &FirstUpdate,
) -> Prediction {
    let resource_type = first_update.resource_type.as_str();
    let resent_arguments: Vec<&str> = catalog
        .trusted_rows("resent-arguments", resource_type)
        .collect();

    // The update changes both the attributes that it leaves unknown and those with a placeholder.
    let mut changed = first_update.unknown.clone();
    for (attribute, _) in &first_update.placeholders {
        changed.push(attribute.clone());
    }
    let update = Update {
        changed: &changed,
        unknown: &first_update.unknown,
    };

    let mut prediction = Prediction::default();
    let mut replacement_risk = None;
    for path in model.paths_from(root) {
        for declaration in path.end().module.declared("resource") {
            let resource = PlannedResource::new(model, &path, declaration);
            let address = &resource.address;
            // The address is relative to its module, so it starts with the type:
            // `aws_instance.web`.
            if address.split('.').next() != Some(resource_type) {
                continue;
            }

            prediction
                .updates
                .push(describe_update(&path.prefix(), address, &changed));
            if replacement_risk.is_none() {
                replacement_risk = resource.describe_replacement_risk(update);
            }
            prediction
                .concerns
                .extend(resource.describe_fired_actions(update));
            if let Some(concern) = find_overwritten_argument(path.end(), address, &resent_arguments)
            {
                prediction.concerns.push(concern);
            }
        }
    }

    if let Some(risk) = replacement_risk {
        prediction.concerns.insert(0, risk);
    }
    prediction
}

/// Returns a concern if the update resends an argument that is listed in `ignore_changes`.
///
/// Such an argument is managed by another tool, and the update would revert that tool's changes.
fn find_overwritten_argument(
    directory: &Directory,
    address: &str,
    resent_arguments: &[&str],
) -> Option<String> {
    for argument in resent_arguments {
        if directory
            .module
            .declarations(address)
            .any(|declaration| ignores_changes_to(declaration, argument))
        {
            return Some(format!(
                "`{address}` ignores changes to `{argument}`, and its first update sends the \
                 state's value over the live one. Check that the two are equal, or take the \
                 resource out of Terraform first."
            ));
        }
    }
    None
}

/// Checks *same-effect* updates, which leave the real object unchanged but can still fire a trigger
/// or an action.
fn apply_same_effect_predictions(model: &Model, catalog: &Catalog, edit_sets: &mut [EditSet]) {
    let mut predictions: HashMap<(&str, ProviderNeed), Prediction> = HashMap::new();
    let mut listed_updates = HashSet::new();

    for edit_set in edit_sets {
        let roots = planned_roots(model, edit_set);

        for need in edit_set.provider_needs.clone() {
            for root in &roots {
                let prediction = predictions
                    .entry((root.path(), need.clone()))
                    .or_insert_with(|| predict_same_effects(model, catalog, root, &need));

                // A root's plan is the sum over its edit sets, so report each update only once.
                for update in prediction.updates.drain(..) {
                    if listed_updates.insert((root.path(), update.clone())) {
                        edit_set.plan_for(root.path()).updates.push(update);
                    }
                }
                edit_set.add_concerns(&prediction.concerns);
            }
        }
    }
}

/// Predicts the same-effect updates caused by the releases between a root's installed version and
/// the needed one.
fn predict_same_effects(
    model: &Model,
    catalog: &Catalog,
    root: &Directory,
    need: &ProviderNeed,
) -> Prediction {
    let mut prediction = Prediction::default();
    let installed_version = model
        .provider_versions(root, &need.provider)
        .installed()
        .lowest;
    // `None` (no known minimum) compares below every version, here and in the loop.
    if installed_version >= Some(need.minimum) {
        return prediction;
    }

    for path in model.paths_from(root) {
        for declaration in path.end().module.declared("resource") {
            let mut changed = Vec::new();
            for effect in catalog.same_effects(declaration.resource_type()) {
                let is_crossed_by_upgrade =
                    installed_version < Some(effect.changed) && effect.changed <= need.minimum;
                if effect.provider == need.provider && is_crossed_by_upgrade {
                    changed.push(effect.path.to_owned());
                }
            }
            changed.dedup();
            if changed.is_empty() {
                continue;
            }

            let resource = PlannedResource::new(model, &path, declaration);
            let update = Update {
                changed: &changed,
                unknown: &[],
            };
            prediction
                .updates
                .push(describe_update(&path.prefix(), &resource.address, &changed));
            if let Some(risk) = resource.describe_replacement_risk(update) {
                prediction.concerns.push(risk);
            }
            prediction
                .concerns
                .extend(resource.describe_fired_actions(update));
        }
    }
    prediction
}

/// Checks for triggers that read a whole resource object. A new major version adds and restructures
/// attributes, which would fire them.
fn mark_unsafe_for_whole_resource_triggers(model: &Model, edit_sets: &mut [EditSet]) {
    let mut concerns_by_root_and_provider: HashMap<&str, HashMap<String, Vec<String>>> =
        HashMap::new();

    for edit_set in edit_sets {
        if !edit_set.is_upgrade() {
            continue;
        }
        let roots = planned_roots(model, edit_set);

        for ProviderNeed { provider, minimum } in edit_set.provider_needs.clone() {
            let target = model
                .upgrade_target_of(&provider)
                .and_then(|range| range.lowest);
            // Use the major version of `--to`, or else the one that the patch needs.
            let Version(major, ..) = target.unwrap_or(minimum);

            for root in &roots {
                if !may_run_older(model, root, &provider, Version(major, 0, 0)) {
                    continue;
                }

                let by_provider = concerns_by_root_and_provider
                    .entry(root.path())
                    .or_default();
                let concerns = by_provider
                    .entry(provider.clone())
                    .or_insert_with(|| find_triggers_on_whole_resources(model, root, &provider));
                edit_set.add_concerns(concerns);
            }
        }
    }
}

/// Returns a concern for each resource or data source of `provider` that a trigger reads as a
/// whole.
fn find_triggers_on_whole_resources(
    model: &Model,
    root: &Directory,
    provider: &str,
) -> Vec<String> {
    let mut concerns = Vec::new();

    for path in model.paths_from(root) {
        let module = &path.end().module;

        for declaration in module.declared("resource").chain(module.declared("data")) {
            if module.provider_of(declaration.block).as_deref() != Some(provider) {
                continue;
            }

            let resource = PlannedResource::new(model, &path, declaration);
            let readers = resource.readers_of_whole();
            if let Some(concern) = resource.describe_trigger_on_whole(&readers, "a new major") {
                concerns.push(concern);
            }
        }
    }
    concerns
}

/// Lists the roots for which an edit set expects a plan.
fn planned_roots<'m>(model: &'m Model, edit_set: &EditSet) -> Vec<&'m Directory> {
    edit_set
        .plans
        .keys()
        .filter_map(|root| model.get(root))
        .collect()
}

/// Returns whether a root may have a release of the provider installed that is below `version`.
fn may_run_older(model: &Model, root: &Directory, provider: &str, version: Version) -> bool {
    // `None` (no known minimum) compares below every version.
    model.provider_versions(root, provider).installed().lowest < Some(version)
}

/// Formats an update as a plan lists it, such as `module.a.thing.b (size, tags)`.
fn describe_update(call_prefix: &str, address: &str, attributes: &[String]) -> String {
    format!("{call_prefix}{address} ({})", attributes.join(", "))
}
