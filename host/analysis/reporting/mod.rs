//! The last stage of a check: builds the report from what the other stages have found.
//!
//! [`Analysis::build_report`] lists the steps, and the submodules each fill in one part of the
//! [`Report`]. Rendering it as text, Markdown or SARIF is left to `crate::report`.

mod destroys;
mod findings;
mod fix_arguments;
mod mentions;
mod not_inspected;
mod patches;
mod plans;
mod scorecard;

use rayon::prelude::*;

use super::Analysis;
use super::base_findings::BaseSeverities;
use super::findings::{Findings, SelectedFinding};
use super::majors::UncheckedMajors;
use super::merged::Merged;
use crate::model::Model;
use crate::patch::{FindingId, Proposal};
use crate::report::escape::printable;
use crate::report::{Finding, FixStatus, Report, Rule, Safety, Silenced};
use crate::rules::Run;
pub(super) use mentions::Mentions;
pub(super) use plans::add_caveats_to_applied;

/// What the earlier stages of one check have produced.
pub(super) struct StageResults<'a> {
    pub run: &'a Run,
    pub directories: &'a [String],
    pub findings: &'a Findings,
    pub merged: Option<&'a Merged<'a>>,
    pub majors: &'a UncheckedMajors,
    pub proposals: &'a [Proposal],
}

impl Analysis {
    /// Builds the report. Each step reads what the steps before it have added.
    pub(super) fn build_report(&self, results: &StageResults) -> Report {
        let run = results.run;
        let model = &*run.view.model;

        let patches = patches::describe_patches(model, results.proposals);
        let base_findings = match &self.base_run {
            Some(base_run) => {
                self.run_rules_on_base(&self.run, base_run, model, results.directories)
            }
            None => Vec::new(),
        };
        let mut report = Report {
            patches,
            ..self.empty_report(model)
        };

        self.add_findings(results, &BaseSeverities::new(&base_findings), &mut report);
        self.add_held_upgrades(&results.findings.reported, &mut report);
        self.add_accepted_destroys(run, &mut report);
        if let Some(merged) = results.merged {
            self.add_findings_of_merge(merged, model, &mut report);
        }
        report
            .findings
            .sort_by(|one, other| sort_key(one).cmp(&sort_key(other)));

        self.add_scorecard(run, results.directories, &base_findings, &mut report);
        self.add_not_inspected(results, &mut report);
        plans::add_caveats_to_proposed_patches(&mut report, results.proposals, run, results.majors);
        report
    }

    /// Creates a report that contains only the run's metadata: the base, the rules and the flags.
    fn empty_report(&self, model: &Model) -> Report {
        let mut rules = Vec::new();
        for rule in self.catalog().rules() {
            if self.options.selects(&rule.id) {
                rules.push(Rule {
                    id: rule.id.clone(),
                    summary: rule.summary.clone(),
                    page: rule.page.clone(),
                });
            }
        }

        Report {
            // The version of the report's JSON format.
            version: 1,
            base: self.baseline.base.as_ref().map(|base| base.commit.clone()),
            base_is_implied: model.facts.base_is_implied,
            base_note: self.baseline.note.as_deref().map(printable),
            rules,
            fix_arguments: fix_arguments::for_config(&self.config, &self.workspace),
            ..Report::default()
        }
    }

    /// Adds the reported findings in their order, and lists those that the change silences.
    fn add_findings(&self, results: &StageResults, base: &BaseSeverities, report: &mut Report) {
        let model = &*results.run.view.model;
        let Findings { reported, silenced } = results.findings;
        let retyped = reported
            .iter()
            .flat_map(|selected| selected.intents.retyped());
        let mentions = Mentions::search(model, retyped);

        report.findings = reported
            .par_iter()
            .map(|selected| Finding {
                new: base.is_new(selected),
                ..self.describe_finding(model, selected, &mentions)
            })
            .collect();
        link_findings_to_patches(results.proposals, report);

        // Only findings that this change silences are listed, which requires a base to compare
        // with.
        if self.base_run.is_none() {
            return;
        }
        let mut by_this_change = Vec::new();
        for selected in silenced {
            if let Some(silencer) = selected.silenced_by
                && base.is_new(selected)
            {
                let finding = self.describe_finding(model, selected, &mentions);
                by_this_change.push(Silenced::from_finding(&finding, silencer));
            }
        }
        report.add_silenced(by_this_change);
    }

    /// Records each version constraint that `--to` asks to raise, but whose patch is blocked or
    /// unsafe.
    fn add_held_upgrades(&self, reported: &[SelectedFinding], report: &mut Report) {
        // The report's findings are not sorted yet, so both lists are in the same order.
        for (selected, finding) in reported.iter().zip(&report.findings) {
            let component = &self.catalog()[selected.component];
            if component.constraint_rules.contains(&finding.rule)
                && component.is_asked_to_upgrade(&self.options.facts)
                && (finding.fix.status == FixStatus::Blocked || has_unsafe_patch(finding, report))
            {
                report.held_upgrades.insert(finding.fingerprint.clone());
            }
        }
    }
}

/// Sets each finding's patch id.
///
/// This must run before the findings are sorted, because a `FindingId` is an index into them.
fn link_findings_to_patches(proposals: &[Proposal], report: &mut Report) {
    for (proposal, patch) in proposals.iter().zip(&report.patches) {
        for edit_set in &proposal.edit_sets {
            for FindingId(index) in &edit_set.findings {
                report.findings[*index].fix.patch = Some(patch.id.clone());
            }
        }
    }
}

fn has_unsafe_patch(finding: &Finding, report: &Report) -> bool {
    let Some(id) = &finding.fix.patch else {
        return false;
    };
    report
        .patches
        .iter()
        .any(|patch| patch.id == *id && patch.safety == Safety::Unsafe)
}

/// Orders findings by increasing risk, then by location, then by rule.
fn sort_key(finding: &Finding) -> impl Ord {
    (
        // A finding with no risk (`None`) sorts first.
        finding.risk,
        &finding.path,
        finding.line,
        finding.column,
        &finding.rule,
    )
}
