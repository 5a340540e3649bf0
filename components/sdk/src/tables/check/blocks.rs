//! Takes one block through its entries.
//!
//! An entry whose patch `fix` will apply changes the draft, so later entries build on it. Any other
//! is reported with edits of its own, and later entries leave its paths alone.

use std::collections::BTreeMap;

use super::Subject;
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

struct BlockCheck<'a> {
    block: &'a Block,
    entries: &'a [Entry],
    draft: Draft,
    /// The findings whose edits are in the draft.
    applied: Vec<usize>,
    /// The data sources that the new text of each such finding needs.
    declarations: BTreeMap<usize, Vec<Edit>>,
    /// The paths of the entries that are reported, and are not in the draft.
    claimed: Vec<&'a str>,
    concerns: Vec<ReadConcern<'a>>,
}

/// How sure it is that a change of meaning concerns a block.
enum Likelihood {
    /// It is reported as the entry says: with its patch, or as an error that holds the bump.
    Known,
    /// It may do harm, and no patch rules that out. The bump is left to a person.
    Possible,
    /// It came in a minor release that the root's constraint allows already, so `init` has taken
    /// that or a later one.
    Past,
}

pub fn check(findings: &mut Findings, subject: Subject) {
    let Subject {
        block,
        entries,
        mut draft,
        changed_reads,
        concerns,
    } = subject;
    let applied = changed_reads
        .iter()
        .flat_map(|change| change.findings.clone())
        .collect();
    draft.start_with(changed_reads);

    let mut check = BlockCheck {
        block,
        entries,
        draft,
        applied,
        declarations: BTreeMap::new(),
        claimed: Vec::new(),
        concerns,
    };
    for entry in entries {
        check.try_entry(findings, entry);
    }
    check.hand_out_edits(findings);
}

impl<'a> BlockCheck<'a> {
    fn try_entry(&mut self, findings: &mut Findings, entry: &'a Entry) {
        let context = findings.context;
        let Some(mut verdict) = findings.timing.verdict(entry) else {
            return;
        };
        if self.is_claimed(entry) {
            return;
        }
        // A new meaning cannot touch what a remote module does not create.
        if entry.changed.is_some() && context.is_installed() && has_no_instance(context, self.block)
        {
            return;
        }

        self.draft.finding = findings.next_index();
        let mut rewrite = Rewrite::new(context, self.block, self.entries, self.draft.clone());
        let result = rewrite.apply(entry);
        let unfollowed = rewrite.unfollowed.take();

        if let Some(location) = rewrite.location.take() {
            let found = self.occurrence(entry, location);
            match likelihood(
                context,
                entry,
                &verdict,
                result.is_ok(),
                rewrite.is_uncertain,
            ) {
                Likelihood::Past => {}
                Likelihood::Possible => findings.report_risk(&found, misfit_cause(&result)),
                Likelihood::Known => {
                    let concern = rewrite.concern.take().or(self.concern_of_reads(entry));
                    verdict.concern = verdict.concern.or(concern);
                    self.report(findings, &found, &verdict, rewrite, result);
                }
            }
        }
        if let Some(unfollowed) = unfollowed {
            self.report_unfollowed(findings, entry, unfollowed);
        }
    }

    fn report(
        &mut self,
        findings: &mut Findings,
        found: &Occurrence<'a>,
        verdict: &Verdict,
        rewrite: Rewrite,
        result: Result<(), NoPatch>,
    ) {
        let entry = found.entry;
        let has_patch = result.is_ok();
        let fix = match result {
            Err(NoPatch::Misfit(cause)) => Fix::Manual(message::manual_step(entry, &cause)),
            Err(NoPatch::Blocked(reason)) => Fix::Blocked(reason),
            Ok(()) if is_json(self.block) => {
                Fix::Blocked("regraft does not edit JSON. Write this block as HCL.".to_owned())
            }
            Ok(()) => Patch::new(Vec::new()).into(),
        };
        let finding = findings.report(rule_of(entry), found, verdict, fix);

        // The draft cannot show what the host will make of an intent.
        if has_patch && rewrite.intents.is_empty() && findings.will_be_applied(entry, verdict) {
            self.draft = rewrite.draft;
            self.applied.push(finding);
            self.declarations.insert(finding, rewrite.declarations);
            return;
        }

        let (edits, sharers) = rewrite.draft.edits_of(finding);
        let edits = [edits, rewrite.declarations, rewrite.intents].concat();
        findings.set_edits(finding, edits, &sharers);
        if has_patch && let Some(hold) = rewrite.hold {
            findings.add(hold, None);
        }
        self.claim(entry);
    }

    /// Reports a value that may hold the entry's path, though the code does not show that.
    ///
    /// The code will never show that it is mended either. So the finding lasts only while a bump
    /// crosses the release, and makes that bump unsafe.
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

        let found = self.occurrence(entry, value.location);
        if verdict.severity > Severity::Note {
            findings.report_risk(&found, &value.cause);
        } else {
            let fix = Fix::Manual(message::manual_step(entry, &value.cause));
            findings.report(rule_of(entry), &found, &verdict, fix);
        }
    }

    fn concern_of_reads(&self, entry: &Entry) -> Option<String> {
        let mut concerns = self.concerns.iter();
        let found = concerns.find(|own| std::ptr::eq(own.entry, entry))?;
        Some(found.concern.clone())
    }

    /// Gives each applied finding its part of the draft.
    fn hand_out_edits(self, findings: &mut Findings) {
        for finding in self.applied {
            let (mut edits, sharers) = self.draft.edits_of(finding);
            for sharer in &sharers {
                if let Some(declarations) = self.declarations.get(sharer) {
                    edits.extend_from_slice(declarations);
                }
            }
            findings.set_edits(finding, edits, &sharers);
        }
    }

    /// Shows the block's header for a place that the file lacks: one in text that an earlier entry
    /// has added, or in the stand-in for a JSON block.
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

    fn claim(&mut self, entry: &'a Entry) {
        if let Operation::Move(moved) = &entry.operation {
            self.claimed
                .extend(moved.to.iter().chain(&moved.also_drop).map(String::as_str));
        }
        if !entry.path.is_empty() {
            self.claimed.push(&entry.path);
        }
    }

    /// Tells whether an entry's path lies in a claimed one. A flag also yields to one inside its own.
    fn is_claimed(&self, entry: &Entry) -> bool {
        if entry.path.is_empty() {
            return false;
        }
        let is_flag = matches!(entry.operation, Operation::Flag);
        let own = names(&entry.path);
        let mut claimed = self.claimed.iter().map(|path| names(path));
        claimed.any(|other| own.starts_with(&other) || (is_flag && other.starts_with(&own)))
    }
}

fn misfit_cause(result: &Result<(), NoPatch>) -> &str {
    match result {
        Err(NoPatch::Misfit(cause)) => cause,
        _ => "",
    }
}

/// `is_uncertain` says that the code does not show whether the entry concerns the block.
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
    let may_have_crossed = verdict.concern.is_some();

    let is_only_possible = match verdict.severity {
        Severity::Note => false,
        Severity::Error if context.is_installed() => is_uncertain || may_have_crossed,
        Severity::Error => !has_patch && is_uncertain,
        // An old default cannot be written down in a remote module.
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
