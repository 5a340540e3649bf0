//! Collects the edits and notes of a patch, and turns them into the fix of a finding.
//!
//! Rules build a [`FixDraft`] in functions that may fail with a [`Refusal`], then pass the result
//! to [`to_fix`]. A refusal becomes a blocked fix, whose message is shown to the user.

use regraft_sdk::{Edit, Fix, Patch, Safety};

/// A message that tells the user why a finding cannot be fixed automatically, and what to do next.
pub type Refusal = String;

/// The fix for a finding, while it is being built. [`to_fix`] turns it into a regraft patch.
#[derive(Clone, Default)]
pub struct FixDraft {
    pub edits: Vec<Edit>,
    pub notes: Vec<String>,
    /// Risks that can only be ruled out by inspecting the cluster. Any entry makes the patch
    /// unsafe.
    pub concerns: Vec<String>,
}

impl FixDraft {
    /// Adds a note for the user, unless the draft has it already.
    pub fn note(&mut self, note: impl Into<String>) {
        let note = note.into();
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }

    /// Makes the fix unsafe, and records why a person must judge it.
    pub fn mark_unsafe(&mut self, concern: String) {
        if !self.concerns.contains(&concern) {
            self.concerns.push(concern);
        }
    }

    /// Adds the edits, notes and concerns of `other` that this draft does not have yet.
    pub fn merge(&mut self, other: Self) {
        for edit in other.edits {
            if !self.edits.contains(&edit) {
                self.edits.push(edit);
            }
        }
        for note in other.notes {
            self.note(note);
        }
        for concern in other.concerns {
            self.mark_unsafe(concern);
        }
    }
}

impl From<Edit> for FixDraft {
    fn from(edit: Edit) -> Self {
        Self {
            edits: vec![edit],
            ..Self::default()
        }
    }
}

/// Converts a draft to a patch, or a refusal to a blocked fix. A draft with concerns is always
/// unsafe, regardless of `safety`.
pub fn to_fix(draft: Result<FixDraft, Refusal>, safety: Safety) -> Fix {
    let draft = match draft {
        Ok(draft) => draft,
        Err(refusal) => return Fix::Blocked(refusal),
    };

    let safety = if draft.concerns.is_empty() {
        safety
    } else {
        Safety::Unsafe
    };
    Fix::Patch(Patch {
        safety,
        edits: draft.edits,
        notes: [draft.concerns, draft.notes].concat(),
    })
}
