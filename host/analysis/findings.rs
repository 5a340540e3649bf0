//! Runs the rules, and keeps the findings that the configuration asks for.

use std::collections::HashMap;

use sha2::{Digest, Sha256};

use super::options::names_rule;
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
    /// A `FindingId` is a position in this list.
    pub reported: Vec<SelectedFinding>,
    pub silenced: Vec<SelectedFinding>,
}

/// A rule's finding that the configuration selects, with what the host has learnt about it.
pub(super) struct SelectedFinding {
    /// The directory that was checked, by its path in the checkout.
    pub directory: String,
    /// The component that reported it.
    pub component: ComponentId,
    pub finding: Finding,
    /// The intents of its patch that change an address.
    pub intents: StateIntents,
    /// An id that is the same in the base and the head, even if lines have moved.
    pub fingerprint: String,
    /// Why the host makes no patch, though the rule may offer one.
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
            self.check_directory(run, directory, directory)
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

    /// Returns the selected findings of one directory, in the order of their places.
    ///
    /// `head_path` is the directory's path in the checkout. It differs from `directory` when `run`
    /// is on the base and the change has moved the directory.
    pub(super) fn check_directory(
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
            // Number a finding before it can be dropped, so that no filter changes a fingerprint.
            let fingerprint = fingerprints.assign(head_path, raw.finding);
            if let Some(finding) = self.select(run, directory, head_path, &raw, fingerprint) {
                selected.push(finding);
            }
        }
        selected
    }

    /// Applies `--address`, `exclude` and ignore comments to a finding. Returns `None` to drop it.
    fn select(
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

        // A change that moves a directory into `exclude` silences its findings, and is told so.
        let is_excluded = self.is_excluded(directory, finding);
        if is_excluded && !self.was_moved_from_included_path(run, directory) {
            return None;
        }

        let ignored_ids = ignored_ids_for(model, finding);
        let silenced_by = if names_rule(&ignored_ids, &finding.rule) {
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
            refusal: ignore_comments::refuse_misspelt(&ignored_ids, self.catalog()),
            details: PatchDetails::default(),
            silenced_by,
        })
    }

    fn passes_address_filter(&self, model: &Model, directory: &str, finding: &Finding) -> bool {
        if let Some(address) = &finding.address {
            return self.options.selects_address(model, directory, address);
        }

        // A finding about no resource stays in sight, unless it would bring a patch along.
        self.config.address.is_empty() || !matches!(finding.fix, Fix::Patch(_))
    }

    fn is_excluded(&self, directory: &str, finding: &Finding) -> bool {
        if finding.rule == UNJUDGED_CHANGE {
            // Excluding one file does not make the rest of its directory known.
            return self.options.excludes(directory);
        }
        self.options.excludes(&finding.location.path)
    }

    /// Tells whether the change has moved a directory here from a path that is not excluded.
    fn was_moved_from_included_path(&self, run: &Run, path: &str) -> bool {
        let model = &run.view.model;
        let Some(base) = run.view.base.as_deref() else {
            return false;
        };
        let Some(directory) = model.get(path) else {
            return false;
        };
        let Some(in_base) = model.counterpart(directory, base) else {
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

/// Returns the ids that ignore comments name at the place of a finding.
pub(super) fn ignored_ids_for<'m>(model: &'m Model, finding: &Finding) -> Vec<&'m str> {
    let Place { path, span } = Place::from(&finding.location);

    match model.tree.get(&path) {
        Some(file) => ignored_ids_at(file, span),
        None => Vec::new(),
    }
}

fn ignored_ids_at(file: &File, span: Span) -> Vec<&str> {
    // An empty span at the start of a file points at no block. So the comment above the file's
    // first block does not count for it.
    if span.end == 0 {
        return Vec::new();
    }
    ignore_comments::ignored_ids(file, span.start)
}

/// Gives out the fingerprints of one directory's findings.
///
/// A fingerprint is a hash of the rule, the directory and the address. A finding with no address
/// uses its file's name and its message. Findings that agree in all of that are numbered.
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
