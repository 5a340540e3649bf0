//! Groups edit sets into *proposals*, the patches that a user sees.
//!
//! Edit sets that share a directory, directly or transitively, form a *group*. Each rule gets one
//! proposal per group, and a second one for its unsafe edit sets. Edit sets that fail the safety
//! check in `guard` are *withheld*: their findings get a refusal instead of a patch.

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
    /// The component that performs the upgrade, if this is one. With `--to`, the edit sets of all
    /// its rules form one proposal.
    pub upgrader: Option<ComponentId>,
    /// The name of the group, which is its first directory in path order.
    pub group: String,
    pub safety: Safety,
    pub edit_sets: Vec<EditSet>,
}

/// A finding with error severity, which may block an upgrade.
pub struct ErrorFinding<'a> {
    pub finding: FindingId,
    pub component: ComponentId,
    pub directory: &'a str,
}

/// The key of a batch: edit sets that the guard first checks together, across all groups.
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
        // Repeat until nothing changes, since withholding one upgrade can leave more errors without
        // a patch, which may block another.
        while hold_back_upgrades(run, &mut edit_sets, errors, &mut withheld) {}

        let proposals = guard_and_group(run, edit_sets, &mut withheld);
        let accepted_sets = proposals.iter().flat_map(|proposal| &proposal.edit_sets);
        if !accepted_sets.clone().any(EditSet::is_upgrade) {
            return (proposals, withheld);
        }

        // Check the upgrades again: the guard may have withheld the fix for an error that blocks
        // one.
        edit_sets = accepted_sets.cloned().collect();
        if !hold_back_upgrades(run, &mut edit_sets, errors, &mut withheld) {
            return (proposals, withheld);
        }
    }
}

/// Builds sorted proposals from the edit sets that pass the guard.
fn guard_and_group(run: &Run, edit_sets: Vec<EditSet>, withheld: &mut Withheld) -> Vec<Proposal> {
    let mut proposals = Vec::new();

    for (batch, groups) in sort_into_batches(run, edit_sets) {
        // Check the whole batch first. Most batches pass, and then one run of the guard is enough.
        let whole_batch: Vec<&EditSet> = groups.values().flatten().collect();
        let batch_passes = find_objections(run, &whole_batch).is_empty();

        for (group, candidates) in groups {
            let mut accepted = Vec::new();
            if batch_passes {
                accepted = candidates;
            } else {
                accept_by_bisection(run, candidates, &mut accepted, withheld);
            }

            // `Safety` is ordered from `Safe` to `Unsafe`, so a proposal is as unsafe as its worst
            // edit set. `None` means that all of them were withheld.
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

/// Partitions the edit sets by batch, and within each batch by group.
fn sort_into_batches(run: &Run, edit_sets: Vec<EditSet>) -> BTreeMap<Batch, Groups> {
    let group_names = assign_group_names(&edit_sets);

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
fn assign_group_names(edit_sets: &[EditSet]) -> Vec<String> {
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
    let is_requested = run.view.catalog[component].is_asked_to_upgrade(&run.view.model.facts);
    is_requested.then_some(component)
}

/// Moves the candidates that pass the guard together with `accepted` into `accepted`, and withholds
/// the rest.
///
/// If the guard objects, the candidates are bisected until the responsible edit sets are found.
fn accept_by_bisection(
    run: &Run,
    mut candidates: Vec<EditSet>,
    accepted: &mut Vec<EditSet>,
    withheld: &mut Withheld,
) {
    let combined_sets: Vec<&EditSet> = accepted.iter().chain(&candidates).collect();
    let objections = find_objections(run, &combined_sets);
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
            accept_by_bisection(run, candidates, accepted, withheld);
            accept_by_bisection(run, second_half, accepted, withheld);
        }
    }
}
