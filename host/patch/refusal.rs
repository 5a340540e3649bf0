//! The reason why a finding has no patch, and helpers to word it.

use super::EditSet;
use crate::model::Place;
use crate::trust::sanitize;

/// Starts the reason for a patch that the guard objects to.
pub(super) const WITHHELD: &str = "Its patch is withheld";

/// Ends the reason for a patch that no rule may ask for.
const TELL_ITS_AUTHOR: &str = "Tell its author.";

/// The most characters that the description of a rule's mistake may have.
const LONGEST_MISTAKE: usize = 2_000;

/// Explains why a finding has no patch as things stand.
#[derive(Clone, Debug)]
pub struct Refusal {
    /// The cause and the next step.
    pub reason: String,
    /// The places to show with the reason, each with its label.
    pub related: Vec<(Place, String)>,
}

/// The findings that lost their patch, by the caller's numbering, each with the reason.
pub(super) type Withheld = Vec<(usize, Refusal)>;

impl Refusal {
    pub(crate) fn new(reason: impl Into<String>) -> Self {
        Self {
            reason: reason.into(),
            related: Vec::new(),
        }
    }

    /// Creates the refusal for a rule that asked for something that it must not.
    ///
    /// `mistake` continues a sentence that starts with "The rule".
    pub(crate) fn rule_error(mistake: &str) -> Self {
        let mistake = sanitize(mistake, LONGEST_MISTAKE);
        Self::new(format!("The rule {mistake}. {TELL_ITS_AUTHOR}"))
    }

    /// Adds a labelled place to show with the reason.
    pub(crate) fn with_related(mut self, place: &Place, label: impl Into<String>) -> Self {
        self.related.push((place.clone(), label.into()));
        self
    }
}

/// Returns whether the reason for a refusal lies in the rule, and not in the code that it checks.
pub fn blames_the_rule(reason: &str) -> bool {
    reason.starts_with(WITHHELD) || reason.ends_with(TELL_ITS_AUTHOR)
}

/// Records the same refusal for every finding of an edit set.
pub(super) fn withhold(edit_set: &EditSet, reason: &str, withheld: &mut Withheld) {
    for finding in &edit_set.findings {
        withheld.push((*finding, Refusal::new(reason)));
    }
}

/// Turns a text of the form "cause; next step" into "Cause. Next step."
pub(super) fn sentences(text: &str) -> String {
    let sentences: Vec<String> = text.split("; ").map(to_sentence).collect();
    sentences.join(" ")
}

/// Capitalises a clause and ends it with a full stop. A path at its start keeps its case.
fn to_sentence(clause: &str) -> String {
    let first_word = clause.split(' ').next().unwrap_or_default();
    let starts_with_path = first_word.contains(['.', '/']);

    let mut characters = clause.chars();
    match characters.next() {
        Some(first) if !starts_with_path => {
            format!("{}{}.", first.to_uppercase(), characters.as_str())
        }
        _ => format!("{clause}."),
    }
}
