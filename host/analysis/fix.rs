//! Applies patches in memory and checks the result, round after round, for `regraft fix`.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Analysis, Checked, reporting};
use crate::patch::{self, EditSet, FileChanges, Proposal};
use crate::report::{Patch, Safety, Silencer};
use crate::rules::Catalog;

/// The limit on rounds, which stops rules whose patches never settle.
const MOST_ROUNDS: usize = 10;

/// The outcome of applying patches in memory. Nothing is written to disk yet.
pub struct Fixed {
    /// How the files differ from the checkout after the last round.
    pub change: FileChanges,
    pub applied: Vec<Patch>,
    /// How many findings the applied patches mend.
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

        for _ in 0..MOST_ROUNDS {
            let current = latest.as_ref().unwrap_or(checked);
            let chosen = choose_patches(current, wanted);
            let edit_sets = edit_sets_in(&chosen);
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
            texts.extend(edited);
            latest = Some(self.run_stages(Arc::new(run)));
        }

        let mut result = latest.unwrap_or_else(|| self.run_stages(self.run.clone()));
        copy_silenced_by_config(checked, &mut result);

        // What stood in the way of one patch's plan may have been mended by another patch.
        reporting::add_caveats_to_applied(&mut applied, &result);

        Fixed {
            change: FileChanges::new(&self.workspace.tree, texts),
            applied,
            mended,
            checked: result,
        }
    }
}

/// Chooses the wanted patches that can be applied together. The next round makes the rest again.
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

    // The engine's upgrade goes first and alone. Other rules read code by today's meaning, and
    // their edits would hide that it was written for an old engine.
    let catalog = &checked.run.view.catalog;
    if chosen.iter().any(|choice| choice.upgrades_engine(catalog)) {
        chosen.retain(|choice| choice.upgrades_engine(catalog));
    }

    // Each patch has passed the guard alone, and groups share no directory. So only patches of
    // one group can clash. If any do, this round takes just the first patch of each group.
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

/// Copies what an edit of `regraft.toml` silences, which only the first check works out.
fn copy_silenced_by_config(first: &Checked, last: &mut Checked) {
    let by_config = first
        .report
        .silenced
        .iter()
        .filter(|silenced| silenced.by == Silencer::Configuration);
    last.report.add_silenced(by_config.cloned());
}
