//! Sorts edit sets into the patches that a user sees, and withholds those that must not land.
//!
//! Edit sets that share a directory, directly or through others, form a group. Each rule gets
//! one proposal for each group, and a second one for its unsafe edit sets.

use std::collections::{BTreeMap, HashMap};

use super::disjoint_sets::group_by_shared_keys;
use super::guard::find_objections;
use super::refusal::{Withheld, withhold};
use super::shared_files::merge_shared_renames;
use super::upgrade::{self, hold_back_upgrades};
use super::{EditSet, FindingId, Refusal};
use crate::impact;
use crate::report::{RefusalKind, Safety};
use crate::rules::{ComponentId, Run};

/// The edit sets of one rule in one group. Unsafe edit sets have a proposal of their own.
pub struct Proposal {
    /// The id of the rule, or of the upgrade.
    pub rule: String,
    /// The component whose upgrade this is. Under `--to`, its rules land as one.
    pub upgrader: Option<ComponentId>,
    /// The group's first directory.
    pub group: String,
    pub safety: Safety,
    pub edit_sets: Vec<EditSet>,
}

/// A finding that is an error.
pub struct ErrorFinding<'a> {
    pub finding: FindingId,
    pub component: ComponentId,
    pub directory: &'a str,
}

/// Names the edit sets that the guard first tries in one go, whichever groups they are in.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Batch {
    rule: String,
    upgrader: Option<ComponentId>,
    is_unsafe: bool,
}

/// Edit sets by the first directory of their group.
type Groups = BTreeMap<String, Vec<EditSet>>;

/// Returns the proposals that pass the guard, and the findings whose patches are withheld.
pub fn propose(
    run: &Run,
    edit_sets: Vec<EditSet>,
    errors: &[ErrorFinding],
) -> (Vec<Proposal>, Withheld) {
    let mut withheld = Withheld::new();
    let mut edit_sets = merge_shared_renames(&run.view.model, edit_sets, &mut withheld);

    upgrade::mark_unproven_upgrades(run, &mut edit_sets);
    upgrade::withhold_empty_upgrades(&mut edit_sets, &mut withheld);
    impact::predict_first_plans(run, &mut edit_sets);

    loop {
        // An upgrade that is held back may leave more errors without a patch.
        while hold_back_upgrades(run, &mut edit_sets, errors, &mut withheld) {}

        let proposals = guard_and_group(run, edit_sets, &mut withheld);
        let passed = proposals.iter().flat_map(|proposal| &proposal.edit_sets);
        if !passed.clone().any(EditSet::is_upgrade) {
            return (proposals, withheld);
        }

        // The guard may have withheld the patch for an error, which an upgrade must wait for.
        edit_sets = passed.cloned().collect();
        if !hold_back_upgrades(run, &mut edit_sets, errors, &mut withheld) {
            return (proposals, withheld);
        }
    }
}

/// Builds sorted proposals from the edit sets that pass the guard.
fn guard_and_group(run: &Run, edit_sets: Vec<EditSet>, withheld: &mut Withheld) -> Vec<Proposal> {
    let mut proposals = Vec::new();

    for (batch, groups) in sort_into_batches(run, edit_sets) {
        // Most batches are sound, and then one run of the guard is enough.
        let whole_batch: Vec<&EditSet> = groups.values().flatten().collect();
        let is_sound = find_objections(run, &whole_batch).is_empty();

        for (group, candidates) in groups {
            let mut accepted = Vec::new();
            if is_sound {
                accepted = candidates;
            } else {
                accept_harmless(run, candidates, &mut accepted, withheld);
            }

            let Some(safety) = accepted.iter().map(|edit_set| edit_set.safety).max() else {
                continue;
            };
            proposals.push(Proposal {
                rule: batch.rule.clone(),
                upgrader: batch.upgrader,
                group,
                safety,
                edit_sets: accepted,
            });
        }
    }

    proposals.sort_by(|one, other| sort_key(one).cmp(&sort_key(other)));
    proposals
}

fn sort_key(proposal: &Proposal) -> impl Ord {
    (&proposal.group, &proposal.rule, proposal.safety)
}

fn sort_into_batches(run: &Run, edit_sets: Vec<EditSet>) -> BTreeMap<Batch, Groups> {
    let group_names = name_groups(&edit_sets);

    let mut batches: BTreeMap<Batch, Groups> = BTreeMap::new();
    for (edit_set, group) in edit_sets.into_iter().zip(group_names) {
        let upgrader = find_upgrader(run, &edit_set);
        let rule = match upgrader {
            Some(component) => run.view.catalog[component].upgrade_id(),
            None => edit_set.rule.clone(),
        };
        let batch = Batch {
            rule,
            upgrader,
            is_unsafe: edit_set.safety == Safety::Unsafe,
        };
        let groups = batches.entry(batch).or_default();
        groups.entry(group).or_default().push(edit_set);
    }
    batches
}

/// Returns, for each edit set, the first directory of its group in the order of paths.
fn name_groups(edit_sets: &[EditSet]) -> Vec<String> {
    let groups = group_by_shared_keys(edit_sets.iter().map(|edit_set| &edit_set.directories));

    let mut names: HashMap<usize, &str> = HashMap::new();
    for (edit_set, group) in edit_sets.iter().zip(&groups) {
        let first_directory = edit_set.directories.first().map_or("", String::as_str);
        let name = names.entry(*group).or_insert(first_directory);
        *name = first_directory.min(*name);
    }

    groups.iter().map(|group| names[group].to_owned()).collect()
}

/// Returns an edit set's component, if `--to` asks for one of that component's upgrades.
fn find_upgrader(run: &Run, edit_set: &EditSet) -> Option<ComponentId> {
    let component = edit_set.component?;
    let is_asked = run.view.catalog[component].is_asked_to_upgrade(&run.view.model.facts);
    is_asked.then_some(component)
}

/// Moves to `accepted` those candidates that pass the guard beside it, and withholds the others.
///
/// If the guard objects, this tries each half in turn, until it finds the edit sets to blame.
fn accept_harmless(
    run: &Run,
    mut candidates: Vec<EditSet>,
    accepted: &mut Vec<EditSet>,
    withheld: &mut Withheld,
) {
    let together: Vec<&EditSet> = accepted.iter().chain(&candidates).collect();
    let objections = find_objections(run, &together);
    let Some(objection) = objections.first() else {
        accepted.append(&mut candidates);
        return;
    };

    match candidates.as_slice() {
        [] => {}
        [harmful] => {
            let harm = &objection.harm;
            let cause = format!("Its patch is withheld, because {harm}.");
            let refusal = Refusal::new(RefusalKind::Harmful, cause, "Make the change by hand.");
            withhold(harmful, &refusal, withheld);
        }
        _ => {
            let second_half = candidates.split_off(candidates.len() / 2);
            accept_harmless(run, candidates, accepted, withheld);
            accept_harmless(run, second_half, accepted, withheld);
        }
    }
}
