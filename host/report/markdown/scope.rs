//! Selects the part of a report that is relevant to one change.
//!
//! A pull request comment should not list every existing finding in a large repository. The
//! Markdown report shows what is in [`ChangeScope`], and only counts the rest. A *gap* is a path
//! that was not inspected.

use std::cmp::Reverse;
use std::collections::HashSet;

use crate::report::{Category, Finding, NotInspected, Report, Row, Severity};
use crate::workspace::path;

/// The rows, findings and gaps that the scorecard shows.
pub(super) struct ChangeScope<'a> {
    pub report: &'a Report,
    pub rows: Vec<&'a Row>,
    /// The findings to show, with new ones first and then by decreasing severity.
    pub findings: Vec<&'a Finding>,
    pub not_inspected: Vec<&'a NotInspected>,
}

impl<'a> ChangeScope<'a> {
    pub fn new(report: &'a Report) -> Self {
        let rows = rows_in_scope(report);
        let row_paths: HashSet<&str> = rows.iter().map(|row| row.path.as_str()).collect();

        let mut scope = Self {
            report,
            rows,
            findings: findings_in_scope(report, &row_paths),
            not_inspected: Vec::new(),
        };
        scope.not_inspected = scope.gaps_in_scope(&row_paths);
        scope
    }

    /// Returns whether the scorecard has anything to say about the change.
    pub fn has_anything_to_report(&self) -> bool {
        !self.report.verdicts.is_empty()
            || !self.findings.is_empty()
            || !self.not_inspected.is_empty()
            || !self.report.silenced.is_empty()
            || self.has_row_with_gap()
            || self.categories().any(|category| category.resolved > 0)
    }

    /// Lists the errors that fail the run.
    pub fn failures(&self) -> Vec<&'a Finding> {
        self.findings
            .iter()
            .copied()
            .filter(|finding| self.is_failure(finding))
            .collect()
    }

    /// Returns whether a finding is an error that fails the run.
    pub fn is_failure(&self, finding: &Finding) -> bool {
        self.report.can_fail_run(finding) && finding.severity == Severity::Error
    }

    /// Returns whether any row in scope counts something that was not inspected.
    pub fn has_row_with_gap(&self) -> bool {
        self.categories().any(|category| category.not_inspected > 0)
    }

    fn categories(&self) -> impl Iterator<Item = &Category> {
        self.rows.iter().flat_map(|row| row.categories.values())
    }

    /// Lists the crashes, the gaps that the change touches, and those in the rows in scope.
    fn gaps_in_scope(&self, row_paths: &HashSet<&str>) -> Vec<&'a NotInspected> {
        let report = self.report;
        let all_paths: HashSet<&str> = report
            .scorecard
            .iter()
            .map(|row| row.path.as_str())
            .collect();

        // A gap outside every row may be in a module that a row in scope calls.
        let shows_gaps_outside_rows = self.has_row_with_gap() || !report.is_about_a_change();

        let mut gaps = Vec::new();
        for gap in &report.not_inspected {
            let nearest_row = path::ancestors(&gap.path).find(|path| all_paths.contains(path));
            let is_in_scope = match nearest_row {
                Some(path) => row_paths.contains(path),
                None => shows_gaps_outside_rows,
            };
            if is_in_scope || gap.crash || report.touched_gaps.contains(&gap.path) {
                gaps.push(gap);
            }
        }
        gaps
    }
}

/// Lists the rows that the change touches or adds a finding to.
///
/// If the user did not specify a base, all rows are listed.
fn rows_in_scope(report: &Report) -> Vec<&Row> {
    // A change to a version pin or the configuration can add findings to a directory that it does
    // not edit.
    let mut with_new_findings: HashSet<&String> = HashSet::new();
    for finding in &report.findings {
        if finding.new {
            with_new_findings.extend(&finding.rows);
        }
    }

    let mut rows = Vec::new();
    for row in &report.scorecard {
        if row.touched || report.base_is_implied || with_new_findings.contains(&row.path) {
            rows.push(row);
        }
    }
    rows
}

/// Lists the findings that can fail the run, and the others in the rows in scope.
fn findings_in_scope<'a>(report: &'a Report, row_paths: &HashSet<&str>) -> Vec<&'a Finding> {
    let mut findings = Vec::new();
    for finding in &report.findings {
        if report.can_fail_run(finding)
            || finding
                .rows
                .iter()
                .any(|row| row_paths.contains(row.as_str()))
        {
            findings.push(finding);
        }
    }

    findings.sort_by_key(|finding| Reverse((finding.new, finding.severity)));
    findings
}
