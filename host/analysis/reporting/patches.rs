//! Converts proposals into the report's patches, and renders their diffs.
//!
//! A *proposal* is a group of edits that has passed the safety check (the guard). Each becomes one
//! [`Patch`], which can be applied independently of the others.

use std::collections::{BTreeMap, BTreeSet};

use base64::prelude::{BASE64_STANDARD, Engine};
use rayon::prelude::*;

use crate::analysis::findings::short_hash;
use crate::model::Model;
use crate::patch::{self, EditSet, FileChanges, Proposal};
use crate::report::escape::printable;
use crate::report::{Patch, Plan, Safety};

/// How many bytes of the group's hash a patch's id has.
const ID_HASH_BYTES: usize = 4;

/// Describes one patch for each proposal, in the same order.
pub(super) fn describe_patches(model: &Model, proposals: &[Proposal]) -> Vec<Patch> {
    proposals
        .par_iter()
        .map(|proposal| describe_patch(model, proposal))
        .collect()
}

fn describe_patch(model: &Model, proposal: &Proposal) -> Patch {
    let edit_sets: Vec<&EditSet> = proposal.edit_sets.iter().collect();

    // The guard has rendered these edit sets already, so they do not collide.
    let texts = patch::render(model, &edit_sets).unwrap_or_default();
    let change = FileChanges::new(&model.tree, texts);
    let undecodable_diff = change.undecodable_diff();

    let plans = sum_plans_by_root(&edit_sets);
    let mut roots = Vec::new();
    let mut units = Vec::new();
    for plan in &plans {
        roots.push(plan.root.clone());
        if let Some(root) = model.get(&plan.root) {
            units.extend_from_slice(&root.units);
        }
    }

    Patch {
        id: patch_id(proposal),
        rule: proposal.rule.clone(),
        safety: proposal.safety,
        roots,
        units,
        files: change.files.keys().cloned().collect(),
        diff: change.diff(),
        diff_base64: undecodable_diff.map(|diff| BASE64_STANDARD.encode(diff)),
        plans,
        notes: distinct_notes(&edit_sets),
    }
}

/// Returns an id such as `aws-upgrade-1a2b3c4d`, which is stable across runs.
fn patch_id(proposal: &Proposal) -> String {
    let rule = proposal.rule.replace('/', "-");
    let group = short_hash(&proposal.group, ID_HASH_BYTES);
    // A rule's unsafe edits in a group form a second patch, which needs its own id.
    match proposal.safety {
        Safety::Safe | Safety::State => format!("{rule}-{group}"),
        Safety::Unsafe => format!("{rule}-{group}-unsafe"),
    }
}

/// Sums the predicted plans of the edit sets for each root. The result is sorted by root.
fn sum_plans_by_root(edit_sets: &[&EditSet]) -> Vec<Plan> {
    let mut sums: BTreeMap<&str, Plan> = BTreeMap::new();
    for edit_set in edit_sets {
        for (root, plan) in &edit_set.plans {
            let sum = sums.entry(root).or_insert_with(|| Plan {
                root: root.clone(),
                ..Plan::default()
            });
            sum.add(plan);
        }
    }
    sums.into_values().collect()
}

fn distinct_notes(edit_sets: &[&EditSet]) -> Vec<String> {
    let mut seen = BTreeSet::new();
    let mut notes = Vec::new();
    for edit_set in edit_sets {
        for note in &edit_set.notes {
            if seen.insert(note) {
                notes.push(printable(note));
            }
        }
    }
    notes
}
