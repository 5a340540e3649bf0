//! A provider's new major may update resources whose code stays the same. Predicts that, and what it could set off.

use std::collections::{HashMap, HashSet};

use super::EditSet;
use super::dependents::{actions_of_update, readers_of_whole, risk_of_update, trigger_on_whole};
use crate::lift::ignores;
use crate::model::{Directory, Model, Version, provider_name};
use crate::rules::wit::catalog::FirstUpdate;
use crate::rules::{Catalog, Run, SameEffect};

pub fn weigh(run: &Run, units: &mut [EditSet]) {
    let model = &*run.view.model;
    for (update, _) in run.view.catalog.first_updates() {
        let (provider, major) = (provider_name(&update.provider), Version(update.major, 0, 0));
        let mut risks: HashMap<&str, Vec<String>> = HashMap::new();
        for unit in units.iter_mut() {
            let floors = unit
                .needs
                .iter()
                .filter(|(needed, floor)| *needed == provider && *floor >= major);
            let Some(floor) = floors.map(|(_, floor)| *floor).min() else {
                continue;
            };
            // Code that has yet to change for the major was last applied before it, whatever the constraint says.
            let crosses = |root: &&Directory| {
                floor == major
                    || model.provider_versions(root, &provider).installed().lowest < Some(major)
            };
            let roots: Vec<_> = unit
                .plans
                .keys()
                .filter_map(|root| model.get(root))
                .filter(crosses)
                .collect();
            for root in roots {
                let risk = risks
                    .entry(root.path())
                    .or_insert_with(|| predict(run, root, update, unit));
                risk.iter().for_each(|risk| unit.mark_unsafe(risk));
            }
        }
    }
    weigh_same_effects(model, &run.view.catalog, units);
    weigh_whole_readers(model, units);
}

/// Such updates leave the objects as they are, but can still set off a trigger or an action.
fn weigh_same_effects(model: &Model, catalog: &Catalog, units: &mut [EditSet]) {
    let mut risks: HashMap<(&str, String, Version), Vec<String>> = HashMap::new();
    let mut listed = HashSet::new();
    for unit in units {
        let roots: Vec<_> = unit
            .plans
            .keys()
            .filter_map(|root| model.get(root))
            .collect();
        for (provider, floor) in unit.needs.clone() {
            for root in &roots {
                let known = risks
                    .entry((root.path(), provider.clone(), floor))
                    .or_insert_with(|| {
                        let (updates, risks) =
                            same_effects_up_to(model, catalog, root, &provider, floor);
                        // The units of one root add up to its plan, so only the first lists an update.
                        let new = updates
                            .into_iter()
                            .filter(|update| listed.insert((root.path(), update.clone())));
                        unit.plan(root.path()).updates.extend(new);
                        risks
                    });
                known.iter().for_each(|risk| unit.mark_unsafe(risk));
            }
        }
    }
}

/// The updates that a root meets on its way to a provider's release, and the risks that they bring.
fn same_effects_up_to(
    model: &Model,
    catalog: &Catalog,
    root: &Directory,
    provider: &str,
    release: Version,
) -> (Vec<String>, Vec<String>) {
    let (mut updates, mut risks) = (Vec::new(), Vec::new());
    let installed = model.provider_versions(root, provider).installed().lowest;
    if installed >= Some(release) {
        return (updates, risks);
    }

    let is_crossed = |effect: &SameEffect| {
        effect.provider == provider && installed < Some(effect.changed) && effect.changed <= release
    };
    for path in model.paths_from(root) {
        let calls = path.prefix();
        for resource in path.end().module.declared("resource") {
            let effects = catalog
                .same_effects(resource.block.label(0))
                .filter(is_crossed);
            let mut changed: Vec<String> = effects.map(|effect| effect.path.to_owned()).collect();
            changed.dedup();
            if changed.is_empty() {
                continue;
            }
            let address = resource.address();
            updates.push(format!("{calls}{address} ({})", changed.join(", ")));
            risks.extend(risk_of_update(model, &path, &address, &changed, &[]));
            risks.extend(actions_of_update(model, &path, &address, &changed, &[]));
        }
    }
    (updates, risks)
}

/// Adds the root's updates to the unit's plan. Returns the first risk of a replacement, and each other doubt.
fn predict(run: &Run, root: &Directory, update: &FirstUpdate, unit: &mut EditSet) -> Vec<String> {
    let model = &*run.view.model;
    let resent: Vec<&str> = run
        .view
        .catalog
        .trusted_rows("resent-arguments", &update.resource_type)
        .collect();
    let changed: Vec<String> = update
        .unknown
        .iter()
        .chain(update.placeholders.iter().map(|it| &it.0))
        .cloned()
        .collect();
    let mut risk = None;
    let mut doubts = Vec::new();
    for path in model.paths_from(root) {
        let calls = path.prefix();
        let addresses = path
            .end()
            .module
            .declared("resource")
            .map(|resource| resource.address());
        for address in addresses.filter(|it| it.split('.').next() == Some(&update.resource_type)) {
            unit.plan(root.path())
                .updates
                .push(format!("{calls}{address} ({})", changed.join(", ")));
            risk =
                risk.or_else(|| risk_of_update(model, &path, &address, &changed, &update.unknown));
            doubts.extend(actions_of_update(
                model,
                &path,
                &address,
                &changed,
                &update.unknown,
            ));
            doubts.extend(overwritten(path.end(), &address, &resent));
        }
    }
    risk.into_iter().chain(doubts).collect()
}

/// An argument in `ignore_changes` is another tool's to change, and the update would take its changes back.
fn overwritten(directory: &Directory, address: &str, resent: &[&str]) -> Option<String> {
    let is_ignored = |argument: &&&str| {
        directory
            .module
            .declarations(address)
            .any(|block| ignores(block, argument))
    };
    let argument = resent.iter().find(is_ignored)?;
    Some(format!(
        "`{address}` ignores changes to `{argument}`, and its first update sends the state's value over the live one. \
         Check that the two are equal, or take the resource out of Terraform first."
    ))
}

/// A new major adds and reshapes attributes, so a trigger on a whole resource gets another value.
fn weigh_whole_readers(model: &Model, units: &mut [EditSet]) {
    let mut risks: HashMap<(&str, String), Vec<String>> = HashMap::new();
    for unit in units.iter_mut().filter(|unit| unit.upgrades) {
        let roots: Vec<_> = unit
            .plans
            .keys()
            .filter_map(|root| model.get(root))
            .collect();
        for (provider, floor) in unit.needs.clone() {
            let major = model
                .target_of(&provider)
                .and_then(|target| target.lowest)
                .unwrap_or(floor)
                .0;
            let is_behind = |root: &&&Directory| {
                model.provider_versions(root, &provider).installed().lowest
                    < Some(Version(major, 0, 0))
            };
            for root in roots.iter().filter(is_behind) {
                let key = (root.path(), provider.clone());
                let known = risks
                    .entry(key)
                    .or_insert_with(|| whole_readers(model, root, &provider));
                known.iter().for_each(|risk| unit.mark_unsafe(risk));
            }
        }
    }
}

fn whole_readers(model: &Model, root: &Directory, provider: &str) -> Vec<String> {
    let mut risks = Vec::new();
    for path in model.paths_from(root) {
        let module = &path.end().module;
        let blocks = module.declared("resource").chain(module.declared("data"));
        for item in
            blocks.filter(|item| module.provider_of(item.block).as_deref() == Some(provider))
        {
            let address = item.address();
            let readers = readers_of_whole(model, &path, &address);
            risks.extend(trigger_on_whole(model, &readers, &address, "a new major"));
        }
    }
    risks
}
