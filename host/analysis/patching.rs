//! Expands the patches that rules request into concrete edits, and checks that they are safe.
//!
//! An *edit set* is all the edits that fix one finding. The *guard* applies edit sets in memory and
//! rejects those that would destroy a resource. If either stage rejects a patch, the reason is
//! stored on its finding as a [`Refusal`].

use super::Analysis;
use super::findings::SelectedFinding;
use super::majors::{self, UncheckedMajors};
use super::merged::Merged;
use crate::patch::{
    self, EditSet, ErrorFinding, Expander, FindingId, OfferedPatch, Proposal, Refusal,
};
use crate::report::Severity;
use crate::rules::wit::results::Fix;
use crate::rules::{ComponentId, Run};

impl Analysis {
    /// Expands the patch of each finding into an edit set.
    pub(super) fn expand_patches(
        &self,
        run: &Run,
        findings: &mut [SelectedFinding],
        merged: Option<&Merged>,
        majors: &UncheckedMajors,
    ) -> Vec<EditSet> {
        let expander = Expander::new(run, &self.workspace);
        let expansions = self.map_with_progress("Patching", findings, |index, selected| {
            let Fix::Patch(patch) = &selected.finding.fix else {
                return None;
            };
            // Already refused, because of a misspelt id in an ignore comment.
            if selected.refusal.is_some() {
                return None;
            }
            Some(expander.expand(&OfferedPatch {
                finding: FindingId(index),
                rule: &selected.finding.rule,
                component: selected.component,
                directory: &selected.directory,
                patch,
                intents: &selected.intents,
            }))
        });

        let mut edit_sets = Vec::new();
        for (selected, expansion) in findings.iter_mut().zip(expansions) {
            let Some((result, details)) = expansion else {
                continue;
            };
            selected.details = details;

            let component = selected.component;
            match result
                .and_then(|edit_set| self.ensure_self_contained(run, merged, component, edit_set))
            {
                Ok(mut edit_set) => {
                    let interests = &self.catalog()[component].interests;
                    majors::mark_unsafe_if_unchecked(&mut edit_set, interests, majors);
                    edit_sets.push(edit_set);
                }
                Err(refusal) => selected.refusal = Some(refusal),
            }
        }

        let by_directory = findings
            .iter()
            .map(|selected| (selected.directory.as_str(), &selected.finding));
        patch::mark_unsafe_for_changed_values(run, by_directory, &mut edit_sets);
        edit_sets
    }

    /// Returns the edit set, or a refusal if it is incomplete without edits to code outside this
    /// run.
    fn ensure_self_contained(
        &self,
        run: &Run,
        merged: Option<&Merged>,
        component: ComponentId,
        edit_set: EditSet,
    ) -> Result<EditSet, Refusal> {
        if let Some(merged) = merged {
            merged.check_new_callers(&run.view.model, &edit_set)?;
        }
        self.check_upgrade_scope(run, &edit_set, component)?;
        Ok(edit_set)
    }

    /// Groups the edit sets into proposals, and withholds those that the guard objects to.
    pub(super) fn group_and_vet_patches(
        &self,
        run: &Run,
        findings: &mut [SelectedFinding],
        edit_sets: Vec<EditSet>,
    ) -> Vec<Proposal> {
        // Collect the errors for the guard, which blocks an upgrade while an error has no patch.
        let mut errors = Vec::new();
        for (index, selected) in findings.iter().enumerate() {
            if selected.severity() == Severity::Error {
                errors.push(ErrorFinding {
                    finding: FindingId(index),
                    component: selected.component,
                    directory: &selected.directory,
                });
            }
        }

        (self.progress)("Guarding", 0, edit_sets.len());
        let (proposals, withheld) = patch::propose(run, edit_sets, &errors);

        for (FindingId(index), refusal) in withheld {
            findings[index].refusal = Some(refusal);
        }
        proposals
    }
}
