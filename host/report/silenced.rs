//! What a change keeps out of the findings. It may pass, but whoever reviews it is told.

use std::cmp::Reverse;
use std::collections::HashSet;

use serde::Serialize;

use super::{Finding, Report, Severity, counted};

/// A finding that the change hides, or a setting by which it lets more pass.
#[derive(Clone, Debug, Serialize)]
pub struct Silenced {
    pub by: Silencer,
    pub path: String,
    pub line: usize,
    pub message: String,
    /// A setting has none of the rest.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rule: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub severity: Option<Severity>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fingerprint: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Silencer {
    Comment,
    Configuration,
    /// The change moves its directory to a path that `exclude` names.
    Move,
    RemovedBlock,
}

impl Silenced {
    pub fn of(finding: &Finding, by: Silencer) -> Self {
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

    /// What is silenced and by what, without its place.
    pub fn sentence(&self) -> String {
        let (Some(rule), Some(severity)) = (&self.rule, self.severity) else {
            return self.message.clone();
        };
        let by = match self.by {
            Silencer::Comment => "an ignore comment",
            Silencer::Configuration => "the edit of regraft.toml",
            Silencer::Move => "the move to an excluded path",
            Silencer::RemovedBlock => "a `removed` block",
        };
        format!(
            "{} `{rule}`, silenced by {by}: {}",
            severity.name(),
            self.message
        )
    }
}

impl Report {
    /// Keeps the worst first, and lists a finding once.
    pub fn add_silenced(&mut self, more: impl IntoIterator<Item = Silenced>) {
        let mut known: HashSet<String> = self
            .silenced
            .iter()
            .filter_map(|it| it.fingerprint.clone())
            .collect();
        self.silenced.extend(
            more.into_iter()
                .filter(|it| it.fingerprint.clone().is_none_or(|id| known.insert(id))),
        );
        // A setting goes before the warnings, of which it may hide hundreds.
        self.silenced.sort_by_key(|it| {
            Reverse((
                it.severity.unwrap_or(Severity::Error),
                it.severity.is_some(),
            ))
        });
    }

    /// A clause such as `this change silences 1 error`, if it silences anything.
    pub fn silences(&self) -> Option<String> {
        let count = |severity| {
            self.silenced
                .iter()
                .filter(|it| it.severity == Some(severity))
                .count()
        };
        let counts =
            [Severity::Error, Severity::Warning, Severity::Note].map(|it| (count(it), it.name()));
        let parts: Vec<_> = counts
            .iter()
            .filter(|(count, _)| *count > 0)
            .map(|(count, name)| counted(*count, name))
            .collect();
        match (self.silenced.is_empty(), parts.is_empty()) {
            (true, _) => None,
            (false, true) => Some("this change lets more pass in regraft.toml".to_owned()),
            (false, false) => Some(format!("this change silences {}", parts.join(" and "))),
        }
    }
}
