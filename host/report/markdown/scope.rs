//! The part of a report that concerns one change, and the verdict on it.

use std::cmp::Reverse;
use std::collections::HashSet;

use crate::report::{Category, Finding, FixStatus, NotInspected, Report, Row, Severity, counted};

const FAILED: &str = "❌";

pub(super) struct Scope<'a> {
    pub report: &'a Report,
    pub rows: Vec<&'a Row>,
    /// The worst first.
    pub findings: Vec<&'a Finding>,
    pub unseen: Vec<&'a NotInspected>,
}

impl<'a> Scope<'a> {
    pub fn of(report: &'a Report) -> Self {
        // A change to a pin or to the configuration can add findings to a directory without touching it.
        let with_new: HashSet<_> = report
            .findings
            .iter()
            .filter(|it| it.new)
            .flat_map(|it| &it.rows)
            .collect();
        let (rows, untouched): (Vec<_>, Vec<_>) = report
            .scorecard
            .iter()
            .partition(|row| row.touched || report.base_is_implied || with_new.contains(&row.path));
        let shown: HashSet<_> = rows.iter().map(|row| row.path.as_str()).collect();
        let hidden: HashSet<_> = untouched.iter().map(|row| row.path.as_str()).collect();

        let in_scope = |finding: &&Finding| {
            report.counts(finding) || finding.rows.iter().any(|row| shown.contains(row.as_str()))
        };
        let mut findings: Vec<_> = report.findings.iter().filter(in_scope).collect();
        findings.sort_by_key(|finding| Reverse((finding.new, finding.severity)));

        let any_unknown = rows
            .iter()
            .flat_map(|row| row.categories.values())
            .any(|it| it.not_inspected > 0);
        let matters = |unseen: &&NotInspected| {
            let mut holders = ancestors(&unseen.path);
            let holder = holders.find(|path| shown.contains(path) || hidden.contains(path));
            // Outside every row, it may be a module that a shown row calls.
            unseen.crash
                || report.touched_gaps.contains(&unseen.path)
                || holder.map_or(any_unknown || !report.is_about_a_change(), |path| {
                    shown.contains(path)
                })
        };
        Self {
            report,
            rows,
            findings,
            unseen: report.not_inspected.iter().filter(matters).collect(),
        }
    }

    pub fn has_news(&self) -> bool {
        !self.report.verdicts.is_empty()
            || !self.findings.is_empty()
            || !self.unseen.is_empty()
            || !self.report.silenced.is_empty()
            || self.total(|it| it.resolved + it.not_inspected) > 0
    }

    pub fn new_errors(&self) -> Vec<&'a Finding> {
        self.findings
            .iter()
            .copied()
            .filter(|finding| is_failure(self.report, finding))
            .collect()
    }

    fn total(&self, count: impl Fn(&Category) -> usize) -> usize {
        self.rows
            .iter()
            .flat_map(|row| row.categories.values())
            .map(count)
            .sum()
    }

    pub fn verdict(&self) -> String {
        let new = if self.report.is_about_a_change() {
            "new "
        } else {
            ""
        };
        let errors = self.new_errors().len();
        let left = self.findings.len() - errors;
        let fixable = self
            .findings
            .iter()
            .filter(|it| !is_failure(self.report, it) && it.fix.status == FixStatus::Available);
        let mut rest = format!(
            "{} to migrate, {} with a patch",
            counted(left, "finding"),
            fixable.count()
        );
        if !self.unseen.is_empty() {
            rest += &format!("; {} not inspected", counted(self.unseen.len(), "place"));
        }
        let is_held = |finding: &&Finding| {
            self.report.counts(finding) && self.report.held_upgrades.contains(&finding.fingerprint)
        };
        let (icon, words) = if errors > 0 {
            let rest = if left > 0 {
                format!("; {rest}")
            } else {
                String::new()
            };
            (
                FAILED,
                format!(
                    "{} would fail or destroy something{rest}",
                    counted(errors, &format!("{new}error"))
                ),
            )
        } else if let unsound @ 1.. = self
            .report
            .verdicts
            .iter()
            .filter(|it| !it.violations.is_empty())
            .count()
        {
            (
                FAILED,
                format!("{} must not be applied", counted(unsound, "plan")),
            )
        } else if self.report.crashed() {
            (
                FAILED,
                "a rule crashed, so this check is incomplete".to_owned(),
            )
        } else if self.findings.iter().any(is_held) {
            (FAILED, format!("the upgrade is held; {rest}"))
        } else if left > 0 {
            let warns = self
                .findings
                .iter()
                .any(|finding| finding.severity >= Severity::Warning);
            (
                if warns { "⚠️" } else { "ℹ️" },
                format!("no {new}errors; {rest}"),
            )
        } else if !self.unseen.is_empty() || self.total(|it| it.not_inspected) > 0 {
            (
                "❔",
                "no findings, but some code was not inspected".to_owned(),
            )
        } else if self.report.findings.is_empty() {
            ("✅", "nothing to migrate".to_owned())
        } else {
            ("✅", "nothing to migrate in this change".to_owned())
        };
        match self.report.silences() {
            None => format!("{icon} regraft: {words}"),
            Some(silences) if icon == FAILED => format!("{icon} regraft: {words}; {silences}"),
            Some(silences) if left == 0 && self.unseen.is_empty() => {
                format!("⚠️ regraft: {silences}")
            }
            Some(silences) => format!("⚠️ regraft: {silences}; besides that, {words}"),
        }
    }
}

/// Whether it is an error that fails the run.
pub(super) fn is_failure(report: &Report, finding: &Finding) -> bool {
    report.counts(finding) && finding.severity == Severity::Error
}

/// The path, each directory above it, and `.`.
pub(super) fn ancestors(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(path), |path| {
        path.rsplit_once('/').map(|(parent, _)| parent)
    })
    .chain(["."])
}
