//! What a change keeps out of the findings. The change may pass, but whoever reviews it is told.

use std::cmp::Reverse;
use std::collections::HashSet;

use serde::Serialize;

use super::{Finding, Report, Severity, counted};

/// A finding that the change hides, or a setting by which it lets more pass.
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
    /// It adds a `regraft:ignore` comment.
    Comment,
    /// It edits `regraft.toml`.
    Configuration,
    /// It moves a directory to a path that `exclude` names.
    Move,
    /// It adds a `removed` block that destroys.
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

    /// Says what is silenced and by what, but not where.
    pub fn sentence(&self) -> String {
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
    /// Adds to the list of what is silenced. It stays sorted, and has each finding once.
    pub fn add_silenced(&mut self, more: impl IntoIterator<Item = Silenced>) {
        let mut listed: HashSet<String> = self
            .silenced
            .iter()
            .filter_map(|silenced| silenced.fingerprint.clone())
            .collect();

        for silenced in more {
            if let Some(fingerprint) = &silenced.fingerprint
                && !listed.insert(fingerprint.clone())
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
                counts.push(counted(count, severity.name()));
            }
        }

        if counts.is_empty() {
            return Some("this change lets more pass in regraft.toml".to_owned());
        }
        Some(format!("this change silences {}", counts.join(" and ")))
    }
}
