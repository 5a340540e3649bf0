//! Adds caveats to what a patch predicts of each root's plan.
//!
//! A patch knows its own imports and moves. But the report may promise that a plan destroys nothing
//! only if the rest of the root destroys nothing, has no errors, and was read whole.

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
pub(super) fn add_caveats_to_proposed(
    report: &mut Report,
    proposals: &[Proposal],
    run: &Run,
    majors: &UncheckedMajors,
) {
    let caveats = Caveats::new(run, &report.findings, majors);
    for (patch, proposal) in report.patches.iter_mut().zip(proposals) {
        caveats.add_to(patch, PatchState::Proposed);
        if let Some(component) = proposal.upgrader {
            caveats.count_upgrade_warnings(patch, &run.view.catalog[component].description.name);
        }
    }
}

/// Brings the caveats of applied patches up to date, from the check of the patched tree.
pub(in crate::analysis) fn add_caveats_to_applied(patches: &mut [Patch], result: &Checked) {
    let caveats = Caveats::new(&result.run, &result.report.findings, &result.majors);
    for patch in patches {
        caveats.add_to(patch, PatchState::Applied);
    }
}

#[derive(Clone, Copy, PartialEq)]
enum PatchState {
    /// The findings are from before the patch, so it will mend some of them.
    Proposed,
    /// The findings are from after the patch, so all of them remain.
    Applied,
}

/// What one check knows that bears on the plans of its roots.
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

    /// Tells each plan of a patch what else its root may destroy, and what is unknown there.
    fn add_to(&self, patch: &mut Patch, state: PatchState) {
        for plan in &mut patch.plans {
            let Some(root) = self.run.view.model.get(&plan.root) else {
                continue;
            };

            let mut mended = Vec::new();
            let mut remaining = Vec::new();
            for &finding in self.findings_in(root.path()) {
                if state == PatchState::Proposed && is_mended_by(finding, &patch.id) {
                    mended.push(finding);
                } else {
                    remaining.push(finding);
                }
            }

            plan.may_destroy = self.may_destroy(root, &mended, &remaining);
            plan.not_inspected = self.not_inspected(root, &remaining);
            plan.errors = remaining
                .iter()
                .filter(|finding| finding.severity == Severity::Error)
                .count();
            plan.is_unsafe = patch.safety == Safety::Unsafe;
        }
    }

    /// Lists the addresses that a root's plan may destroy, even with the patch.
    fn may_destroy(
        &self,
        root: &Directory,
        mended: &[&Finding],
        remaining: &[&Finding],
    ) -> BTreeSet<String> {
        let mut addresses = lost_addresses(remaining);

        // Ask the rule itself too, since a destroy that is silenced or not selected still happens.
        for ComponentFinding { finding, .. } in &self.run.results(root.path()).findings {
            if finding.rule == LOST_STATE {
                addresses.insert(display_address(finding.address.as_deref()));
            }
        }

        for carried in lost_addresses(mended) {
            addresses.remove(&carried);
        }

        for block in find_destroying_blocks(self.run, root) {
            addresses.insert(printable(&block.address));
        }
        addresses
    }

    /// Lists the calls, files, majors and values whose part in a root's plan is unknown.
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

        // A value that is left to a person may differ from the one in the state.
        for finding in remaining {
            if finding.rule == CHANGED_VALUE {
                unknown.insert(printable(&format!("{}:{}", finding.path, finding.line)));
            }
        }
        unknown
    }

    /// Counts the warnings that an upgrade leaves to a person, since they may change the plan.
    ///
    /// Only the code before the upgrade shows them, so they are not counted again after `fix`.
    fn count_upgrade_warnings(&self, patch: &mut Patch, component: &str) {
        for plan in &mut patch.plans {
            plan.warnings = 0;
            for finding in self.findings_in(&plan.root) {
                let has_own_caveat = [LOST_STATE, CHANGED_VALUE].contains(&finding.rule.as_str());
                if finding.severity == Severity::Warning
                    && finding.category() == component
                    && !has_own_caveat
                    && !is_mended_by(finding, &patch.id)
                {
                    plan.warnings += 1;
                }
            }
        }
    }
}

fn is_mended_by(finding: &Finding, patch_id: &str) -> bool {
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
