//! Defines the report's list of findings that a change silences.
//!
//! A change can pass the check by adding an ignore comment or relaxing the configuration. That is
//! allowed, but every format lists it, so that a reviewer can see it.

use std::cmp::Reverse;
use std::collections::HashSet;

use serde::Serialize;

use super::{Finding, Report, Severity, format_count};

/// A finding that the change hides, or a setting that it makes less strict.
///
/// A setting has no rule, no severity and no fingerprint.
#[derive(Clone, Debug, Serialize)]
pub struct Silenced {
    pub by: Silencer,
    pub path: String,
    pub line: usize,
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rule: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub severity: Option<Severity>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fingerprint: Option<String>,
}

/// The means by which a change silences something.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Silencer {
    /// The change adds a `regraft:ignore` comment.
    Comment,
    /// The change edits `regraft.toml`.
    Configuration,
    /// The change moves a directory to a path that `exclude` matches.
    Move,
    /// The change adds a `removed` block that destroys its resource.
    RemovedBlock,
}

impl Silenced {
    pub fn from_finding(finding: &Finding, by: Silencer) -> Self {
        Self {
            by,
            path: finding.path.clone(),
            line: finding.line,
            message: finding.message.clone(),
            rule: Some(finding.rule.clone()),
            severity: Some(finding.severity),
            fingerprint: Some(finding.fingerprint.clone()),
        }
    }

    /// Returns a sentence that describes what is silenced and how, without the location.
    pub fn describe(&self) -> String {
        // An entry for a setting has neither, and its message is the whole sentence.
        let (Some(rule), Some(severity)) = (&self.rule, self.severity) else {
            return self.message.clone();
        };

        let severity = severity.name();
        let by = match self.by {
            Silencer::Comment => "an ignore comment",
            Silencer::Configuration => "the edit of regraft.toml",
            Silencer::Move => "the move to an excluded path",
            Silencer::RemovedBlock => "a `removed` block",
        };
        format!("{severity} `{rule}`, silenced by {by}: {}", self.message)
    }

    /// Ranks an entry by how much a reviewer needs to see it. A setting ranks above the warnings,
    /// since it may hide hundreds of them.
    fn importance(&self) -> u8 {
        match self.severity {
            Some(Severity::Error) => 3,
            None => 2,
            Some(Severity::Warning) => 1,
            Some(Severity::Note) => 0,
        }
    }
}

impl Report {
    /// Adds entries to the silenced list, skipping duplicate findings, and sorts it by importance.
    pub fn add_silenced(&mut self, more: impl IntoIterator<Item = Silenced>) {
        let mut seen_fingerprints: HashSet<String> = self
            .silenced
            .iter()
            .filter_map(|silenced| silenced.fingerprint.clone())
            .collect();

        for silenced in more {
            if let Some(fingerprint) = &silenced.fingerprint
                && !seen_fingerprints.insert(fingerprint.clone())
            {
                continue;
            }
            self.silenced.push(silenced);
        }

        self.silenced
            .sort_by_key(|silenced| Reverse(silenced.importance()));
    }

    /// Returns a clause such as `this change silences 1 error`, if the change silences anything.
    pub(super) fn silenced_clause(&self) -> Option<String> {
        if self.silenced.is_empty() {
            return None;
        }

        let mut counts = Vec::new();
        for severity in [Severity::Error, Severity::Warning, Severity::Note] {
            let count = self
                .silenced
                .iter()
                .filter(|silenced| silenced.severity == Some(severity))
                .count();
            if count > 0 {
                counts.push(format_count(count, severity.name()));
            }
        }

        // Only settings are left, since they have no severity.
        if counts.is_empty() {
            return Some("this change lets more pass in regraft.toml".to_owned());
        }
        Some(format!("this change silences {}", counts.join(" and ")))
    }
}
