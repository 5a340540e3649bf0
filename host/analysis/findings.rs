//! Runs the rules on each directory, and filters their findings by the configuration.
//!
//! This is the first stage of a check. A finding is *selected* if it passes `select`, `ignore`,
//! `--address` and `exclude`. A selected finding is *silenced*, instead of reported, if an ignore
//! comment covers it or the change moves it to an excluded path.

use std::collections::HashMap;

use sha2::{Digest, Sha256};

use super::options::includes_rule;
use super::{Analysis, ignore_comments, local_state};
use crate::model::{Model, Place};
use crate::patch::{PatchDetails, Refusal, StateIntents};
use crate::report::{Severity, Silencer};
use crate::rules::wit::results::{self, Finding, Fix};
use crate::rules::{ComponentFinding, ComponentId, Run, UNJUDGED_CHANGE};
use crate::syntax::Span;
use crate::workspace::{File, path};

const FINGERPRINT_BYTES: usize = 16;

/// The selected findings of one check.
#[derive(Default)]
pub(super) struct Findings {
    /// The findings to report. A `FindingId` is an index into this list.
    pub reported: Vec<SelectedFinding>,
    pub silenced: Vec<SelectedFinding>,
}

/// A finding that passed the configured filters, with the data that later stages attach to it.
pub(super) struct SelectedFinding {
    /// The directory that was checked, by its path in the checkout.
    pub directory: String,
    /// The component that reported the finding.
    pub component: ComponentId,
    pub finding: Finding,
    /// The operations in the finding's patch that change a resource's address in the state.
    pub intents: StateIntents,
    /// An id that is the same in the base and the head, even if lines have moved.
    pub fingerprint: String,
    /// The reason why the rule's patch was rejected, if it was.
    pub refusal: Option<Refusal>,
    pub details: PatchDetails,
    pub silenced_by: Option<Silencer>,
}

impl SelectedFinding {
    pub fn severity(&self) -> Severity {
        match self.finding.severity {
            results::Severity::Note => Severity::Note,
            results::Severity::Warning => Severity::Warning,
            results::Severity::Error => Severity::Error,
        }
    }
}

/// A finding as its component returned it.
struct RawFinding<'a> {
    component: ComponentId,
    finding: &'a Finding,
}

impl Analysis {
    /// Runs the rules on each directory in parallel, and sets the silenced findings apart.
    pub(super) fn run_rules(&self, run: &Run, directories: &[String]) -> Findings {
        let by_directory = self.map_with_progress("Checking", directories, |_, directory| {
            self.run_rules_in_directory(run, directory, directory)
        });

        let mut findings = Findings::default();
        for selected in by_directory.into_iter().flatten() {
            if selected.silenced_by.is_some() {
                findings.silenced.push(selected);
            } else {
                findings.reported.push(selected);
            }
        }
        findings
    }

    /// Returns the selected findings of one directory, sorted by location.
    ///
    /// `head_path` is the directory's path in the checkout. It differs from `directory` when `run`
    /// is on the base and the change has moved the directory.
    pub(super) fn run_rules_in_directory(
        &self,
        run: &Run,
        directory: &str,
        head_path: &str,
    ) -> Vec<SelectedFinding> {
        let results = run.results(directory);
        let unjudged = self.find_unjudged_changes(run, directory);

        let mut candidates = Vec::new();
        for &ComponentFinding {
            component,
            ref finding,
        } in &results.findings
        {
            candidates.push(RawFinding { component, finding });
        }
        // The host computes these findings, but they are reported under the component that declares
        // their rule.
        if let Some(component) = self.catalog().component_of(UNJUDGED_CHANGE) {
            for finding in &unjudged {
                candidates.push(RawFinding { component, finding });
            }
        }

        let model = &*run.view.model;
        candidates.retain(|raw| self.options.selects(&raw.finding.rule));
        if model.facts.base_is_implied {
            candidates
                .retain(|raw| !local_state::is_already_applied(model, directory, raw.finding));
        }
        candidates.sort_by_key(|raw| sort_key(raw.finding));

        let mut fingerprints = Fingerprints::default();
        let mut selected = Vec::new();
        for raw in candidates {
            // Assign the fingerprint before filtering, so that dropping one finding does not
            // renumber its duplicates.
            let fingerprint = fingerprints.assign(head_path, raw.finding);
            if let Some(finding) = self.filter_finding(run, directory, head_path, &raw, fingerprint)
            {
                selected.push(finding);
            }
        }
        selected
    }

    /// Applies `--address`, `exclude` and ignore comments to a finding. Returns `None` to drop it.
    fn filter_finding(
        &self,
        run: &Run,
        directory: &str,
        head_path: &str,
        raw: &RawFinding,
        fingerprint: String,
    ) -> Option<SelectedFinding> {
        let model = &*run.view.model;
        let finding = raw.finding;
        if !self.passes_address_filter(model, directory, finding) {
            return None;
        }

        // Drop excluded findings, unless this change moved their directory into `exclude`. Those
        // are listed as silenced, so that the move cannot hide them from a reviewer.
        let is_excluded = self.is_excluded(directory, finding);
        if is_excluded && !self.was_moved_from_included_path(run, directory) {
            return None;
        }

        let ignored_ids = ignored_ids_for(model, finding);
        let silenced_by = if includes_rule(&ignored_ids, &finding.rule) {
            Some(Silencer::Comment)
        } else if is_excluded {
            Some(Silencer::Move)
        } else {
            None
        };

        let intents = match &finding.fix {
            Fix::Patch(patch) => StateIntents::parse(&patch.edits),
            Fix::Blocked(_) | Fix::Manual(_) => StateIntents::default(),
        };

        Some(SelectedFinding {
            directory: head_path.to_owned(),
            component: raw.component,
            finding: finding.clone(),
            intents,
            fingerprint,
            refusal: ignore_comments::refusal_for_misspelt_id(&ignored_ids, self.catalog()),
            details: PatchDetails::default(),
            silenced_by,
        })
    }

    /// Returns whether a finding passes the `--address` filter.
    fn passes_address_filter(&self, model: &Model, directory: &str, finding: &Finding) -> bool {
        if let Some(address) = &finding.address {
            return self.options.selects_address(model, directory, address);
        }

        // Keep a finding that has no address, unless it has a patch: `fix --address` would then
        // edit code that the user did not select.
        self.config.address.is_empty() || !matches!(finding.fix, Fix::Patch(_))
    }

    /// Returns whether `exclude` applies to a finding.
    fn is_excluded(&self, directory: &str, finding: &Finding) -> bool {
        if finding.rule == UNJUDGED_CHANGE {
            // This rule is about the whole directory, so excluding only the file that it points at
            // is not enough.
            return self.options.excludes(directory);
        }
        self.options.excludes(&finding.location.path)
    }

    /// Returns whether the change has moved a directory here from a path that is not excluded.
    fn was_moved_from_included_path(&self, run: &Run, path: &str) -> bool {
        let model = &run.view.model;
        let Some(base) = run.view.base.as_deref() else {
            return false;
        };
        let Some(directory) = model.get(path) else {
            return false;
        };
        let Some(in_base) = model.counterpart_in_base(directory, base) else {
            return false;
        };

        in_base.path() != path && !self.options.excludes(in_base.path())
    }
}

/// Orders findings by file, then by position, then by rule.
fn sort_key(finding: &Finding) -> impl Ord {
    let location = &finding.location;
    (&location.path, location.span.start, &finding.rule)
}

/// Returns the rule and component ids in the ignore comments that cover a finding.
pub(super) fn ignored_ids_for<'m>(model: &'m Model, finding: &Finding) -> Vec<&'m str> {
    let Place { path, span } = Place::from(&finding.location);

    match model.tree.get(&path) {
        Some(file) => ignored_ids_at(file, span),
        None => Vec::new(),
    }
}

fn ignored_ids_at(file: &File, span: Span) -> Vec<&str> {
    // An empty span at offset 0 refers to the file as a whole, so the comment above the first block
    // does not apply to it.
    if span.end == 0 {
        return Vec::new();
    }
    ignore_comments::ignored_ids(file, span.start)
}

/// Assigns fingerprints to the findings of one directory.
///
/// A fingerprint is a hash of the rule, the directory and the address. A finding with no address
/// uses its file name and message instead. A counter distinguishes otherwise identical findings.
#[derive(Default)]
struct Fingerprints {
    times_seen: HashMap<String, usize>,
}

impl Fingerprints {
    fn assign(&mut self, directory: &str, finding: &Finding) -> String {
        let subject = match &finding.address {
            Some(address) => address.clone(),
            None => {
                let file_name = path::name(&finding.location.path);
                format!("{file_name}\0{}", finding.message)
            }
        };
        // NUL separates the parts, since it cannot occur in a rule id or a path.
        let identity = format!("{}\0{directory}\0{subject}", finding.rule);

        let times_seen = self.times_seen.entry(identity.clone()).or_default();
        let fingerprint = short_hash(&format!("{identity}\0{times_seen}"), FINGERPRINT_BYTES);
        *times_seen += 1;
        fingerprint
    }
}

/// Returns the first `bytes` bytes of the text's SHA-256, in hexadecimal.
pub(super) fn short_hash(text: &str, bytes: usize) -> String {
    Sha256::digest(text)[..bytes]
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_comment_above_the_first_block_does_not_count_for_the_whole_file() {
        let text = "# regraft:ignore aws\nlocals {}\n";
        let file = File::from_bytes("main.tf", text.into());

        assert_eq!(ignored_ids_at(&file, Span::new(21, 27)), ["aws"]);
        assert!(ignored_ids_at(&file, Span::default()).is_empty());
    }
}
