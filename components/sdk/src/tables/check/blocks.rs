//! Applies a table's entries to one block, in order, and reports a finding for each that matches.
//!
//! If `regraft fix` will apply an entry's patch, its edits are kept in the *draft* (the in-memory
//! copy of the block), so later entries see the result. Otherwise the finding gets separate edits,
//! and the entry *claims* its paths so that later entries skip them. A *bump* is the patch that
//! raises the provider's version constraint.

use std::collections::BTreeMap;

use super::CheckedBlock;
use super::findings::{Findings, Occurrence};
use super::reads::ReadConcern;
use crate::tables::context::{Context, is_json};
use crate::tables::describe::rule_of;
use crate::tables::draft::Draft;
use crate::tables::entry::{Entry, Operation, Severity, names};
use crate::tables::message;
use crate::tables::rewrite::{NoPatch, Rewrite, Unfollowed};
use crate::tables::timing::Verdict;
use crate::tables::values::has_no_instance;
use crate::{Block, Edit, Fix, Patch};

/// The state that accumulates while the entries are applied to one block.
struct BlockCheck<'a> {
    block: &'a Block,
    entries: &'a [Entry],
    draft: Draft,
    /// The indexes of the findings whose edits are in the draft.
    applied_findings: Vec<usize>,
    /// The edits that declare the data sources which each applied finding needs, by finding index.
    declarations: BTreeMap<usize, Vec<Edit>>,
    /// The paths of entries that were reported but not applied to the draft.
    claimed_paths: Vec<&'a str>,
    /// Problems with reads of this block, each of which makes an entry's patch unsafe.
    concerns: Vec<ReadConcern<'a>>,
}

/// How likely a change in the provider's behavior is to affect a block, which decides how it is
/// reported.
enum Likelihood {
    /// The entry is reported normally: with its patch, or as an error that blocks the bump.
    Known,
    /// The change may be harmful and no patch prevents that, so the bump is marked unsafe.
    Possible,
    /// The change came in a minor release that the root module's constraint already allows. `init`
    /// has presumably installed it, so nothing is reported.
    Past,
}

/// Applies all of a block's entries, starting from the edits that the `reads` pass made inside it.
pub fn check(findings: &mut Findings, checked_block: CheckedBlock) {
    let CheckedBlock {
        block,
        entries,
        mut draft,
        changed_reads,
        concerns,
    } = checked_block;
    let applied_findings = changed_reads
        .iter()
        .flat_map(|change| change.findings.clone())
        .collect();
    draft.start_with(changed_reads);

    let mut check = BlockCheck {
        block,
        entries,
        draft,
        applied_findings,
        declarations: BTreeMap::new(),
        claimed_paths: Vec::new(),
        concerns,
    };
    for entry in entries {
        check.try_entry(findings, entry);
    }
    check.distribute_edits(findings);
}

impl<'a> BlockCheck<'a> {
    /// Applies one entry to a copy of the draft, and reports the result if the entry matches.
    fn try_entry(&mut self, findings: &mut Findings, entry: &'a Entry) {
        let context = findings.context;
        let Some(mut verdict) = findings.timing.verdict(entry) else {
            return;
        };
        if self.is_claimed(entry) {
            return;
        }
        // Skip behavior changes for a resource that a remote module does not instantiate.
        if entry.changed.is_some() && context.is_installed() && has_no_instance(context, self.block)
        {
            return;
        }

        self.draft.finding = findings.next_index();
        let mut rewrite = Rewrite::new(context, self.block, self.entries, self.draft.clone());
        let result = rewrite.apply(entry);
        let unfollowed = rewrite.unfollowed.take();

        if let Some(location) = rewrite.location.take() {
            let occurrence = self.occurrence(entry, location);
            match likelihood(
                context,
                entry,
                &verdict,
                result.is_ok(),
                rewrite.is_uncertain,
            ) {
                Likelihood::Past => {}
                Likelihood::Possible => findings.report_risk(&occurrence, misfit_cause(&result)),
                Likelihood::Known => {
                    let concern = rewrite.concern.take().or(self.concern_of_reads(entry));
                    verdict.concern = verdict.concern.or(concern);
                    self.report(findings, &occurrence, &verdict, rewrite, result);
                }
            }
        }
        if let Some(unfollowed) = unfollowed {
            self.report_unfollowed(findings, entry, unfollowed);
        }
    }

    /// Adds the finding for a matched entry, and either keeps its edits in the draft or claims its
    /// paths.
    fn report(
        &mut self,
        findings: &mut Findings,
        occurrence: &Occurrence<'a>,
        verdict: &Verdict,
        rewrite: Rewrite,
        result: Result<(), NoPatch>,
    ) {
        let entry = occurrence.entry;
        let has_patch = result.is_ok();
        let fix = match result {
            Err(NoPatch::Misfit(cause)) => Fix::Manual(message::manual_step(entry, &cause)),
            Err(NoPatch::Blocked(reason)) => Fix::Blocked(reason),
            Ok(()) if is_json(self.block) => {
                Fix::Blocked("regraft does not edit JSON. Write this block as HCL.".to_owned())
            }
            Ok(()) => Patch::new(Vec::new()).into(),
        };
        let finding = findings.report(rule_of(entry), occurrence, verdict, fix);

        // Keep the edits in the draft only if `fix` will apply them. A patch with intents (requests
        // that the host turns into edits later) is excluded, since the draft cannot reflect those.
        if has_patch && rewrite.intents.is_empty() && findings.will_be_applied(entry, verdict) {
            self.draft = rewrite.draft;
            self.applied_findings.push(finding);
            self.declarations.insert(finding, rewrite.declarations);
            return;
        }

        let (edits, linked_findings) = rewrite.draft.edits_of(finding);
        let edits = [edits, rewrite.declarations, rewrite.intents].concat();
        findings.set_edits(finding, edits, &linked_findings);
        if has_patch && let Some(hold) = rewrite.hold {
            findings.add(hold, None);
        }
        self.claim(entry);
    }

    /// Reports a value that may contain the entry's path, but whose contents are not statically
    /// known.
    ///
    /// A fix to such a value could not be detected either. The finding is therefore a warning only
    /// while a bump crosses the entry's release, and it makes that bump unsafe.
    fn report_unfollowed(&self, findings: &mut Findings, entry: &'a Entry, value: Unfollowed) {
        let verdict = match entry.removed.or(entry.changed) {
            Some(release) => findings
                .timing
                .verdict_on_new_meaning(release, Severity::Warning),
            None => Some(Verdict {
                severity: Severity::Note,
                concern: None,
            }),
        };
        let Some(verdict) = verdict else {
            return;
        };

        let occurrence = self.occurrence(entry, value.location);
        if verdict.severity > Severity::Note {
            findings.report_risk(&occurrence, &value.cause);
        } else {
            let fix = Fix::Manual(message::manual_step(entry, &value.cause));
            findings.report(rule_of(entry), &occurrence, &verdict, fix);
        }
    }

    /// Returns the first reason why a read of this block makes the entry's patch unsafe.
    fn concern_of_reads(&self, entry: &Entry) -> Option<String> {
        let read_concern = self
            .concerns
            .iter()
            // Compare by identity: both passes borrow their entries from the same slice.
            .find(|concern| std::ptr::eq(concern.entry, entry))?;
        Some(read_concern.concern.clone())
    }

    /// Distributes the draft's edits among the findings that produced them.
    fn distribute_edits(self, findings: &mut Findings) {
        for finding in self.applied_findings {
            let (mut edits, linked_findings) = self.draft.edits_of(finding);
            for linked_finding in &linked_findings {
                if let Some(declarations) = self.declarations.get(linked_finding) {
                    edits.extend_from_slice(declarations);
                }
            }
            findings.set_edits(finding, edits, &linked_findings);
        }
    }

    /// Creates the [`Occurrence`] of `entry` at `location`.
    ///
    /// Falls back to the block's header if the location does not exist in the file, because it is
    /// in text that an earlier entry added, or in the HCL translation of a JSON block.
    fn occurrence(&self, entry: &'a Entry, mut location: crate::Location) -> Occurrence<'a> {
        let block = self.block;
        if is_json(block) || location.span.range().is_empty() {
            location = block.at(block.header);
        }
        Occurrence {
            entry,
            block,
            location,
        }
    }

    /// Records the paths that `entry` affects, so that later entries skip them.
    fn claim(&mut self, entry: &'a Entry) {
        if let Operation::Move(moved) = &entry.operation {
            self.claimed_paths
                .extend(moved.to.iter().chain(&moved.also_drop).map(String::as_str));
        }
        if !entry.path.is_empty() {
            self.claimed_paths.push(&entry.path);
        }
    }

    /// Returns whether the entry's path is at or below a claimed path.
    ///
    /// A `flag` entry is also skipped if a claimed path is below its own.
    fn is_claimed(&self, entry: &Entry) -> bool {
        if entry.path.is_empty() {
            return false;
        }
        let is_flag = matches!(entry.operation, Operation::Flag);
        let entry_path = names(&entry.path);
        self.claimed_paths
            .iter()
            .map(|path| names(path))
            .any(|claimed_path| {
                entry_path.starts_with(&claimed_path)
                    || (is_flag && claimed_path.starts_with(&entry_path))
            })
    }
}

fn misfit_cause(result: &Result<(), NoPatch>) -> &str {
    match result {
        Err(NoPatch::Misfit(cause)) => cause,
        _ => "",
    }
}

/// Classifies how likely a matched entry is to affect the block.
///
/// Only entries with `changed` can be anything other than [`Likelihood::Known`]. `is_uncertain` is
/// true if static analysis could not determine that the entry applies.
fn likelihood(
    context: &Context,
    entry: &Entry,
    verdict: &Verdict,
    has_patch: bool,
    is_uncertain: bool,
) -> Likelihood {
    let Some(release) = entry.changed else {
        return Likelihood::Known;
    };
    let is_error = verdict.severity == Severity::Error;
    // For a `changed` entry, the verdict has a concern only if the files do not show which side of
    // the release the code was last applied on.
    let may_have_crossed = verdict.concern.is_some();

    let is_only_possible = match verdict.severity {
        Severity::Note => false,
        Severity::Error if context.is_installed() => is_uncertain || may_have_crossed,
        Severity::Error => !has_patch && is_uncertain,
        // Remote modules are not edited, so a patch cannot preserve an old default there.
        Severity::Warning if context.is_installed() => {
            entry.may_harm || matches!(entry.operation, Operation::Ensure(_))
        }
        Severity::Warning => !has_patch && entry.may_harm,
    };
    if !is_only_possible {
        return Likelihood::Known;
    }

    let is_minor = release.minor > 0;
    if is_minor && may_have_crossed && (is_uncertain || !is_error) {
        return Likelihood::Past;
    }
    Likelihood::Possible
}
