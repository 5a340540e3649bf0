//! Adds caveats to each patch's prediction of what `terraform plan` will show.
//!
//! A patch only knows its own imports and moves. The report may promise that a plan destroys
//! nothing only if the rest of the root also destroys nothing, has no errors, and was fully read. A
//! *caveat* records each way in which that is not the case.

use std::collections::{BTreeSet, HashMap};

use super::destroys::find_destroying_blocks;
use crate::analysis::Checked;
use crate::analysis::majors::UncheckedMajors;
use crate::model::{CallTarget, Directory, call_address};
use crate::patch::{CHANGED_VALUE, LOST_STATE, Proposal};
use crate::report::escape::printable;
use crate::report::{Finding, Patch, Report, Safety, Severity};
use crate::rules::{ComponentFinding, Run};

/// Adds the caveats to the plans of each patch in the report.
pub(super) fn add_caveats_to_proposed_patches(
    report: &mut Report,
    proposals: &[Proposal],
    run: &Run,
    majors: &UncheckedMajors,
) {
    let caveats = Caveats::new(run, &report.findings, majors);
    // The report has one patch per proposal, in the same order.
    for (patch, proposal) in report.patches.iter_mut().zip(proposals) {
        caveats.add_to(patch, PatchState::Proposed);
        if let Some(component) = proposal.upgrader {
            caveats
                .add_upgrade_warning_counts(patch, &run.view.catalog[component].description.name);
        }
    }
}

/// Recomputes the caveats of applied patches from the check of the patched tree.
pub(in crate::analysis) fn add_caveats_to_applied(patches: &mut [Patch], result: &Checked) {
    let caveats = Caveats::new(&result.run, &result.report.findings, &result.majors);
    for patch in patches {
        caveats.add_to(patch, PatchState::Applied);
    }
}

/// Whether the findings were collected before or after the patch was applied.
#[derive(Clone, Copy, PartialEq)]
enum PatchState {
    /// The findings are from before the patch, so it will fix some of them.
    Proposed,
    /// The findings are from after the patch, so all of them remain.
    Applied,
}

/// The results of one check that are needed to compute caveats.
struct Caveats<'a> {
    run: &'a Run,
    majors: &'a UncheckedMajors,
    /// The warnings and errors that count for each root.
    findings_by_root: HashMap<&'a str, Vec<&'a Finding>>,
}

impl<'a> Caveats<'a> {
    fn new(run: &'a Run, findings: &'a [Finding], majors: &'a UncheckedMajors) -> Self {
        let mut findings_by_root: HashMap<&str, Vec<&Finding>> = HashMap::new();
        for finding in findings {
            if finding.severity < Severity::Warning {
                continue;
            }
            for root in &finding.rows {
                findings_by_root.entry(root).or_default().push(finding);
            }
        }

        Self {
            run,
            majors,
            findings_by_root,
        }
    }

    fn findings_in(&self, root: &str) -> &[&'a Finding] {
        self.findings_by_root.get(root).map_or(&[], Vec::as_slice)
    }

    /// Fills in the caveats of each plan in a patch: other destroys, remaining errors and unread
    /// code.
    fn add_to(&self, patch: &mut Patch, state: PatchState) {
        for plan in &mut patch.plans {
            let Some(root) = self.run.view.model.get(&plan.root) else {
                continue;
            };

            let mut fixed = Vec::new();
            let mut remaining = Vec::new();
            for &finding in self.findings_in(root.path()) {
                if state == PatchState::Proposed && is_fixed_by(finding, &patch.id) {
                    fixed.push(finding);
                } else {
                    remaining.push(finding);
                }
            }

            plan.may_destroy = self.addresses_at_risk_of_destroy(root, &fixed, &remaining);
            plan.not_inspected = self.not_inspected(root, &remaining);
            plan.errors = remaining
                .iter()
                .filter(|finding| finding.severity == Severity::Error)
                .count();
            plan.is_unsafe = patch.safety == Safety::Unsafe;
        }
    }

    /// Lists the addresses that a root's plan may destroy, even with the patch.
    fn addresses_at_risk_of_destroy(
        &self,
        root: &Directory,
        fixed: &[&Finding],
        remaining: &[&Finding],
    ) -> BTreeSet<String> {
        let mut addresses = lost_addresses(remaining);

        // Also read the unfiltered findings, since a destroy that is silenced or not selected still
        // happens.
        for ComponentFinding { finding, .. } in &self.run.results(root.path()).findings {
            if finding.rule == LOST_STATE {
                addresses.insert(display_address(finding.address.as_deref()));
            }
        }

        for preserved in lost_addresses(fixed) {
            addresses.remove(&preserved);
        }

        for block in find_destroying_blocks(self.run, root) {
            addresses.insert(printable(&block.address));
        }
        addresses
    }

    /// Lists the module calls, files, provider upgrades and values whose effect on the plan is
    /// unknown.
    fn not_inspected(&self, root: &Directory, remaining: &[&Finding]) -> BTreeSet<String> {
        let mut unknown = BTreeSet::new();
        for directory in self.run.view.model.with_callees(root) {
            for (name, target) in &directory.calls {
                if !matches!(target, CallTarget::Local(_)) {
                    unknown.insert(printable(&call_address(name)));
                }
            }
            if let Some(unread) = directory.module.first_error() {
                unknown.insert(printable(&unread.source.path));
            }
        }

        if let Some(majors) = self.majors.get(root.path()) {
            for major in majors {
                unknown.insert(printable(&major.name()));
            }
        }

        // A value that the user must migrate by hand may end up different from the one in the
        // state.
        for finding in remaining {
            if finding.rule == CHANGED_VALUE {
                unknown.insert(printable(&format!("{}:{}", finding.path, finding.line)));
            }
        }
        unknown
    }

    /// Counts the warnings that an upgrade does not fix, since they may change the plan.
    ///
    /// These warnings appear only before the upgrade, so they are not recounted after `fix`.
    fn add_upgrade_warning_counts(&self, patch: &mut Patch, component: &str) {
        for plan in &mut patch.plans {
            plan.warnings = 0;
            for finding in self.findings_in(&plan.root) {
                let has_own_caveat = [LOST_STATE, CHANGED_VALUE].contains(&finding.rule.as_str());
                if finding.severity == Severity::Warning
                    && finding.category() == component
                    && !has_own_caveat
                    && !is_fixed_by(finding, &patch.id)
                {
                    plan.warnings += 1;
                }
            }
        }
    }
}

fn is_fixed_by(finding: &Finding, patch_id: &str) -> bool {
    finding.fix.patch.as_deref() == Some(patch_id)
}

/// Lists the addresses that `terraform/lost-state` names among these findings.
fn lost_addresses(findings: &[&Finding]) -> BTreeSet<String> {
    let mut addresses = BTreeSet::new();
    for finding in findings {
        if finding.rule == LOST_STATE {
            addresses.insert(display_address(finding.address.as_deref()));
        }
    }
    addresses
}

fn display_address(address: Option<&str>) -> String {
    printable(address.unwrap_or("a resource"))
}
