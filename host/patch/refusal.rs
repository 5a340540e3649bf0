//! The reason why a finding has no patch.

use std::collections::BTreeMap;
use std::fmt;

use super::{EditSet, FindingId};
use crate::model::Place;
use crate::report::RefusalKind;
use crate::trust::sanitize;
use crate::workspace::Obstacle;

/// The most characters that the description of a rule's mistake may have.
const LONGEST_MISTAKE: usize = 2_000;

/// Explains why a finding has no patch as things stand.
///
/// It displays as the cause, followed by the next step. Code decides only by the kind.
#[derive(Clone, Debug)]
pub struct Refusal {
    pub kind: RefusalKind,
    /// What is in the way, in whole sentences.
    pub cause: String,
    /// What the user can do, in whole sentences. A rule's own text holds both in `cause`.
    pub next_step: Option<String>,
    /// The places to show with the refusal.
    pub related: Vec<LabelledPlace>,
}

/// A place to show with a finding, and what it has to do with that.
#[derive(Clone, Debug)]
pub struct LabelledPlace {
    pub place: Place,
    pub label: String,
}

/// The refusal of each finding that lost its patch.
pub type Withheld = BTreeMap<FindingId, Refusal>;

impl Refusal {
    pub(crate) fn new(
        kind: RefusalKind,
        cause: impl Into<String>,
        next_step: impl Into<String>,
    ) -> Self {
        Self::without_step(kind, cause).followed_by(next_step)
    }

    /// Carries the text that a rule gave for a refusal, as it is.
    pub(crate) fn given_by_rule(text: impl Into<String>) -> Self {
        Self::without_step(RefusalKind::GivenByRule, text)
    }

    /// Creates the refusal for a rule that asked for something that it must not.
    ///
    /// `mistake` continues a sentence that starts with "The rule".
    pub(crate) fn rule_error(mistake: &str) -> Self {
        let mistake = sanitize(mistake, LONGEST_MISTAKE);
        let cause = format!("The rule {mistake}.");
        Self::new(RefusalKind::RuleError, cause, "Tell its author.")
    }

    /// Makes a sentence of an obstacle's cause, and of each of its steps.
    pub(crate) fn for_obstacle(kind: RefusalKind, obstacle: &Obstacle) -> Self {
        Self::without_step(kind, to_sentence(obstacle.cause())).with_steps_of(obstacle)
    }

    /// Creates a refusal whose cause reads "`relevance`, but ...", for what could not be read.
    ///
    /// `relevance` starts the sentence as it is, as in "main.tf could affect it".
    pub(crate) fn unread(relevance: &str, obstacle: &Obstacle) -> Self {
        let cause = format!("{relevance}, but {}.", obstacle.cause());
        Self::without_step(RefusalKind::UnreadCode, cause).with_steps_of(obstacle)
    }

    /// Puts sentences before the cause.
    pub(crate) fn preceded_by(mut self, context: &str) -> Self {
        self.cause = format!("{context} {}", self.cause);
        self
    }

    /// Adds sentences to the end of the next step.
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

/// Puts the first letter of a text in upper case.
pub(super) fn capitalised(text: &str) -> String {
    let mut characters = text.chars();
    match characters.next() {
        Some(first) => format!("{}{}", first.to_uppercase(), characters.as_str()),
        None => String::new(),
    }
}

/// Capitalises a clause and ends it with a full stop. A path at its start keeps its case.
fn to_sentence(clause: &str) -> String {
    let first_word = clause.split(' ').next().unwrap_or_default();
    if first_word.contains(['.', '/']) {
        return format!("{clause}.");
    }
    format!("{}.", capitalised(clause))
}
