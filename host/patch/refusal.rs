//! Defines [`Refusal`], the reason why a finding has no patch.
//!
//! Any step of the patch pipeline can return one, and the report then shows the finding as
//! `blocked`. Many refusals are built from an `Obstacle`, which has a cause and next steps as
//! clauses rather than full sentences.

use std::collections::BTreeMap;
use std::fmt;

use super::{EditSet, FindingId};
use crate::model::Place;
use crate::report::RefusalKind;
use crate::trust::sanitize;
use crate::workspace::Obstacle;

/// The maximum length, in characters, of the description of a rule's mistake.
const MAX_MISTAKE_LENGTH: usize = 2_000;

/// The reason why a finding has no patch, and what the user can do about it.
///
/// A refusal is displayed as the cause followed by the next step. Code should branch only on
/// `kind`, never on the text.
#[derive(Clone, Debug)]
pub struct Refusal {
    pub kind: RefusalKind,
    /// What blocks the patch, in full sentences.
    pub cause: String,
    /// What the user can do, in full sentences. `None` if a rule supplied the text, since `cause`
    /// then contains both parts.
    pub next_step: Option<String>,
    /// The places to show with the refusal.
    pub related: Vec<LabelledPlace>,
}

/// A related source location to show with a finding, and a label that explains its relevance.
#[derive(Clone, Debug)]
pub struct LabelledPlace {
    pub place: Place,
    pub label: String,
}

/// The refusal for each finding whose patch was withheld.
pub type Withheld = BTreeMap<FindingId, Refusal>;

impl Refusal {
    pub(crate) fn new(
        kind: RefusalKind,
        cause: impl Into<String>,
        next_step: impl Into<String>,
    ) -> Self {
        Self::without_step(kind, cause).followed_by(next_step)
    }

    /// Creates a refusal from a rule's own text, unchanged.
    pub(crate) fn given_by_rule(text: impl Into<String>) -> Self {
        Self::without_step(RefusalKind::GivenByRule, text)
    }

    /// Creates a refusal for a rule that made an invalid request.
    ///
    /// `mistake` completes a sentence that starts with "The rule".
    pub(crate) fn rule_error(mistake: &str) -> Self {
        let mistake = sanitize(mistake, MAX_MISTAKE_LENGTH);
        let cause = format!("The rule {mistake}.");
        Self::new(RefusalKind::RuleError, cause, "Tell its author.")
    }

    /// Creates a refusal from an obstacle, turning its cause and each of its steps into a sentence.
    pub(crate) fn for_obstacle(kind: RefusalKind, obstacle: &Obstacle) -> Self {
        Self::without_step(kind, to_sentence(obstacle.cause())).with_steps_of(obstacle)
    }

    /// Creates a refusal for code that could not be read, of the form "`relevance`, but CAUSE."
    ///
    /// `relevance` is used verbatim, as in "main.tf could affect it".
    pub(crate) fn unread(relevance: &str, obstacle: &Obstacle) -> Self {
        let cause = format!("{relevance}, but {}.", obstacle.cause());
        Self::without_step(RefusalKind::UnreadCode, cause).with_steps_of(obstacle)
    }

    /// Prepends `context` to the cause.
    pub(crate) fn preceded_by(mut self, context: &str) -> Self {
        self.cause = format!("{context} {}", self.cause);
        self
    }

    /// Appends `advice` to the next step.
    pub(crate) fn followed_by(mut self, advice: impl Into<String>) -> Self {
        let advice = advice.into();
        self.next_step = Some(match self.next_step {
            Some(first) => format!("{first} {advice}"),
            None => advice,
        });
        self
    }

    /// Adds a labelled place to show with the refusal.
    pub(crate) fn with_related(mut self, place: &Place, label: impl Into<String>) -> Self {
        self.related.push(LabelledPlace {
            place: place.clone(),
            label: label.into(),
        });
        self
    }

    fn without_step(kind: RefusalKind, cause: impl Into<String>) -> Self {
        Self {
            kind,
            cause: cause.into(),
            next_step: None,
            related: Vec::new(),
        }
    }

    fn with_steps_of(mut self, obstacle: &Obstacle) -> Self {
        for step in obstacle.steps() {
            self = self.followed_by(to_sentence(step));
        }
        self
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.next_step {
            Some(next_step) => write!(out, "{} {next_step}", self.cause),
            None => out.write_str(&self.cause),
        }
    }
}

/// Records the same refusal for every finding of an edit set.
pub(super) fn withhold(edit_set: &EditSet, refusal: &Refusal, withheld: &mut Withheld) {
    for finding in &edit_set.findings {
        withheld.insert(*finding, refusal.clone());
    }
}

/// Converts the first letter of `text` to upper case.
pub(super) fn capitalised(text: &str) -> String {
    let mut characters = text.chars();
    match characters.next() {
        Some(first) => format!("{}{}", first.to_uppercase(), characters.as_str()),
        None => String::new(),
    }
}

/// Capitalises a clause and appends a full stop. A first word that contains `.` or `/` is assumed
/// to be a path, and keeps its case.
fn to_sentence(clause: &str) -> String {
    let first_word = clause.split(' ').next().unwrap_or_default();
    if first_word.contains(['.', '/']) {
        return format!("{clause}.");
    }
    format!("{}.", capitalised(clause))
}
