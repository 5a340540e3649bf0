//! Defines the result of a check, and renders it in each output format.
//!
//! [`Report`] serialises to the JSON format, so the names and the order of its fields, and of the
//! types in it, are a public interface. [`text`], [`markdown`] and [`sarif`] render the other
//! formats, and [`secrets`] masks what none of them may show.
//!
//! This module only presents results. `crate::analysis` produces them.

pub(crate) mod escape;
mod finding;
pub mod markdown;
mod patch;
mod plan;
#[cfg(test)]
pub(crate) mod sample;
pub mod sarif;
mod scorecard;
pub(crate) mod secrets;
mod silenced;
pub mod text;
pub(crate) mod unified;
mod verdict;

use std::collections::BTreeSet;

use serde::Serialize;

pub(crate) use finding::{Finding, Fix, FixStatus, Import, RefusalKind, Related, Risk, Severity};
pub(crate) use patch::{Patch, Safety};
pub(crate) use plan::Plan;
pub(crate) use scorecard::{Category, NotInspected, Row, RowKind, Status};
pub(crate) use silenced::{Silenced, Silencer};
pub(crate) use verdict::{Verdict, Violation};

/// The complete result of one check. Paths are relative to the repository root, and use `/`.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Report {
    /// The version of the JSON format, which is 1.
    pub version: u32,
    /// The commit that findings were compared with.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub base: Option<String>,
    /// Whether regraft chose the base itself. If so, findings that already exist in the base can
    /// still fail the run.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub base_is_implied: bool,
    /// One line on which base regraft chose, or on why there is none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub base_note: Option<String>,
    /// The commit of the target branch that the change was also merged with, if that is newer than
    /// the base.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub merged_with: Option<String>,
    pub findings: Vec<Finding>,
    pub patches: Vec<Patch>,
    pub scorecard: Vec<Row>,
    pub not_inspected: Vec<NotInspected>,
    /// The paths in `not_inspected` that the change edits.
    #[serde(skip)]
    pub touched_gaps: BTreeSet<String>,
    /// The findings and settings that this change silences, the most important first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub silenced: Vec<Silenced>,
    /// The fingerprint of each constraint that `--to` asks to raise, and whose patch is blocked or
    /// unsafe.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub held_upgrades: BTreeSet<String>,
    /// The results of checking the Terraform plans that the user supplied.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub verdicts: Vec<Verdict>,
    /// The rules that ran.
    #[serde(skip)]
    pub rules: Vec<Rule>,
    /// The arguments that `regraft fix` needs to make the same patches, not quoted for a shell.
    #[serde(skip)]
    pub fix_arguments: Vec<String>,
}

/// The documentation of a rule, for the formats that include it.
#[derive(Clone, Debug)]
pub struct Rule {
    pub id: String,
    pub summary: String,
    /// The rule's page, in Markdown.
    pub page: String,
}

impl Report {
    /// Returns whether the user specified a base, so that only new findings can fail the run.
    pub fn is_about_a_change(&self) -> bool {
        self.base.is_some() && !self.base_is_implied
    }

    /// Returns whether a finding can fail the run.
    pub fn can_fail_run(&self, finding: &Finding) -> bool {
        finding.new || self.base_is_implied
    }

    /// Returns whether the run fails: a finding that [counts](Self::can_fail_run) is at or above
    /// `threshold`, or blocks a requested upgrade.
    pub fn fails_at(&self, threshold: Severity) -> bool {
        self.findings
            .iter()
            .filter(|finding| self.can_fail_run(finding))
            .any(|finding| finding.severity >= threshold || self.is_held_upgrade(finding))
    }

    /// Returns whether any component crashed.
    pub fn crashed(&self) -> bool {
        self.not_inspected.iter().any(|gap| gap.crash)
    }

    /// Returns the patch that fixes a finding, if there is one.
    pub fn patch_of(&self, finding: &Finding) -> Option<&Patch> {
        let id = finding.fix.patch.as_ref()?;
        self.patches.iter().find(|patch| patch.id == *id)
    }

    fn is_held_upgrade(&self, finding: &Finding) -> bool {
        self.held_upgrades.contains(&finding.fingerprint)
    }
}

/// Puts a count before a noun, as in `1 file`, `2 files` and `2 patches`.
pub fn format_count(count: usize, noun: &str) -> String {
    if count == 1 {
        format!("1 {noun}")
    } else if noun.ends_with("ch") {
        format!("{count} {noun}es")
    } else {
        format!("{count} {noun}s")
    }
}
