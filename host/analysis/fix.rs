//! Applies patches in memory and checks the result, round after round, for `regraft fix`.
//!
//! One patch can enable another, so the rules run again on the patched tree until they offer no
//! more patches. The caller decides whether to write the result to disk or print it as a diff.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Analysis, Checked, reporting};
use crate::patch::{self, EditSet, FileChanges, Proposal};
use crate::report::{Patch, Safety, Silencer};
use crate::rules::Catalog;

/// The maximum number of rounds, in case a rule keeps producing new patches forever.
const MAX_ROUNDS: usize = 10;

/// The outcome of applying patches in memory. Nothing is written to disk yet.
pub struct Fixed {
    /// How the files differ from the checkout after the last round.
    pub change: FileChanges,
    pub applied: Vec<Patch>,
    /// The number of findings that the applied patches fix.
    pub mended: usize,
    /// The check of the patched tree.
    pub checked: Checked,
}

/// A patch of the report, with the edits behind it.
struct ChosenPatch<'a> {
    patch: &'a Patch,
    proposal: &'a Proposal,
}

impl Analysis {
    /// Applies patches in memory until the rules find no more.
    pub fn fix(&self, checked: &Checked, allow_unsafe: bool) -> Fixed {
        self.fix_only(checked, &|patch| {
            allow_unsafe || patch.safety != Safety::Unsafe
        })
    }

    /// Applies the patches that `wanted` accepts, until the rules find no more of those.
    pub fn fix_only(&self, checked: &Checked, wanted: &dyn Fn(&Patch) -> bool) -> Fixed {
        let mut texts = BTreeMap::new();
        let mut applied = Vec::new();
        let mut mended = 0;
        let mut latest: Option<Checked> = None;

        for _ in 0..MAX_ROUNDS {
            let current = latest.as_ref().unwrap_or(checked);
            let chosen = choose_patches(current, wanted);
            let edit_sets = edit_sets_in(&chosen);
            // Stop if the edits collide, and keep the result of the earlier rounds.
            let Ok(edited) = patch::render(current.model(), &edit_sets) else {
                break;
            };
            if edited.is_empty() {
                break;
            }

            applied.extend(chosen.iter().map(|choice| choice.patch.clone()));
            for edit_set in &edit_sets {
                mended += edit_set.findings.len();
            }

            let patched = current.model().patched(&edited);
            let is_upgraded = edit_sets.iter().any(|edit_set| edit_set.is_upgrade());
            let run = current.run.next_round(patched, is_upgraded);
            // Each round yields whole files, so a later text replaces an earlier one.
            texts.extend(edited);
            latest = Some(self.run_stages(Arc::new(run)));
        }

        // If nothing was applied, check the checkout again, since `checked` is only borrowed.
        let mut result = latest.unwrap_or_else(|| self.run_stages(self.run.clone()));
        copy_silenced_by_config(checked, &mut result);

        // Recompute the caveats on each predicted plan, since one patch may have fixed the cause of
        // another's caveat.
        reporting::add_caveats_to_applied(&mut applied, &result);

        Fixed {
            change: FileChanges::new(&self.workspace.tree, texts),
            applied,
            mended,
            checked: result,
        }
    }
}

/// Chooses the wanted patches that can be applied together in one round.
///
/// A patch that is skipped here is generated again in the next round.
fn choose_patches<'a>(
    checked: &'a Checked,
    wanted: &dyn Fn(&Patch) -> bool,
) -> Vec<ChosenPatch<'a>> {
    let mut chosen = Vec::new();
    for (patch, proposal) in checked.report.patches.iter().zip(&checked.proposals) {
        if wanted(patch) {
            chosen.push(ChosenPatch { patch, proposal });
        }
    }

    // Apply an upgrade of Terraform itself first, and alone. Other rules assume current language
    // semantics, and their edits would hide that the code was written for an old version.
    let catalog = &checked.run.view.catalog;
    if chosen.iter().any(|choice| choice.upgrades_engine(catalog)) {
        chosen.retain(|choice| choice.upgrades_engine(catalog));
    }

    // Each patch has passed the safety check (the guard) on its own, and groups share no directory,
    // so only patches of the same group can conflict. If any do, keep just the first patch of each
    // group. Patches of one group are adjacent in the list.
    let shares_group = chosen
        .windows(2)
        .any(|pair| pair[0].proposal.group == pair[1].proposal.group);
    if shares_group && !patch::find_objections(&checked.run, &edit_sets_in(&chosen)).is_empty() {
        chosen.dedup_by_key(|choice| &choice.proposal.group);
    }

    chosen
}

impl ChosenPatch<'_> {
    fn upgrades_engine(&self, catalog: &Catalog) -> bool {
        self.proposal
            .upgrader
            .is_some_and(|component| catalog[component].upgrades_engine())
    }
}

fn edit_sets_in<'a>(chosen: &[ChosenPatch<'a>]) -> Vec<&'a EditSet> {
    let mut edit_sets = Vec::new();
    for choice in chosen {
        edit_sets.extend(&choice.proposal.edit_sets);
    }
    edit_sets
}

/// Copies the entries silenced by an edit of `regraft.toml` into the last round's report.
///
/// Only the first check computes them.
fn copy_silenced_by_config(first: &Checked, last: &mut Checked) {
    let by_config = first
        .report
        .silenced
        .iter()
        .filter(|silenced| silenced.by == Silencer::Configuration);
    last.report.add_silenced(by_config.cloned());
}
