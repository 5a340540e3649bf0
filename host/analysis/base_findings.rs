//! Runs the rules on the base revision, to determine which findings a change introduces.
//!
//! The *base* is the revision that a change is compared with, and the *head* is the checkout. The
//! reporting stage matches their findings by fingerprint, and marks the unmatched ones as new.

use std::collections::HashMap;

use super::Analysis;
use super::findings::SelectedFinding;
use crate::model::Model;
use crate::report::Severity;
use crate::rules::Run;

impl Analysis {
    /// Returns the findings that `base` has in the directories that correspond to `directories`.
    ///
    /// For a directory that the change cannot affect, the results of `head` are reused, so that the
    /// rules do not run twice.
    pub(super) fn run_rules_on_base(
        &self,
        head: &Run,
        base: &Run,
        model: &Model,
        directories: &[String],
    ) -> Vec<SelectedFinding> {
        let is_unaffected = head.shares_results_with(base);
        let by_directory = self.map_with_progress("Comparing", directories, |_, path| {
            let base_path = path_in_base(model, &base.view.model, path);
            if base_path == path && is_unaffected(path) {
                self.run_rules_in_directory(head, path, path)
            } else {
                self.run_rules_in_directory(base, base_path, path)
            }
        });
        by_directory.into_iter().flatten().collect()
    }
}

/// Returns the path that a directory had in the base. That is `path` unless the change moved it.
fn path_in_base<'a>(model: &Model, base: &'a Model, path: &'a str) -> &'a str {
    if let Some(directory) = model.get(path)
        && let Some(in_base) = model.counterpart_in_base(directory, base)
    {
        return in_base.path();
    }
    path
}

/// The severities that findings have in the base.
pub(super) struct BaseSeverities<'a>(HashMap<FindingKey<'a>, Severity>);

/// The key that matches a finding in the head with one in the base.
///
/// The key includes `is_silenced`, so adding or removing an ignore comment makes a finding new.
#[derive(PartialEq, Eq, Hash)]
struct FindingKey<'a> {
    fingerprint: &'a str,
    is_silenced: bool,
}

impl<'a> BaseSeverities<'a> {
    pub fn new(base_findings: &'a [SelectedFinding]) -> Self {
        let mut severities = HashMap::with_capacity(base_findings.len());
        for selected in base_findings {
            severities.insert(FindingKey::new(selected), selected.severity());
        }
        Self(severities)
    }

    /// Returns whether the base lacks a finding, or has it with a lower severity.
    ///
    /// For a silenced finding, `true` means that this change is what silences it.
    pub fn is_new(&self, selected: &SelectedFinding) -> bool {
        match self.0.get(&FindingKey::new(selected)) {
            Some(in_base) => *in_base < selected.severity(),
            None => true,
        }
    }
}

impl<'a> FindingKey<'a> {
    fn new(selected: &'a SelectedFinding) -> Self {
        Self {
            fingerprint: &selected.fingerprint,
            is_silenced: selected.silenced_by.is_some(),
        }
    }
}
