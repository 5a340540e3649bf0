//! Rewrites the expressions that read a resource, to match the table's changes to that resource.
//!
//! A *read* is such an expression as the host found it, and a [`Reading`] is its form as successive
//! entries rewrite it. For an entry that moves and negates `disable_tls`:
//!
//! ```text
//! widget_pool.a.disable_tls  ->  !widget_pool.a.tls_enabled
//! ```
//!
//! A read that cannot be rewritten is reported with a manual step.

use super::CheckedBlock;
use super::findings::{Findings, Occurrence};
use crate::tables::context::{Context, address_of, is_json};
use crate::tables::describe::OLD_REFERENCE;
use crate::tables::draft::Draft;
use crate::tables::entry::{Entry, IndexChange, Operation, Redirect, Severity, names};
use crate::tables::forms::Forms;
use crate::tables::message;
use crate::tables::reading::{Effect, Reading};
use crate::tables::rewrite::Rewrite;
use crate::tables::timing::Verdict;
use crate::tables::values::properties::{Chance, nullness};
use crate::tables::values::{Truth, conditions, has_one_item};
use crate::{Block, Edit, Fix, ParsedExpr, Patch, Read};

/// The resource that is being read, before any entry has been applied to it.
struct ReadResource<'a> {
    block: &'a Block,
    entries: &'a [Entry],
    draft: Draft,
    forms: Forms,
}

/// A problem with a read that makes an entry's patch to the resource itself unsafe.
pub struct ReadConcern<'a> {
    pub entry: &'a Entry,
    pub concern: String,
}

/// The effect of one entry on one read.
struct ReadChange {
    verdict: Verdict,
    /// The rewritten read, or `None` if it has no equivalent after the change.
    new: Option<Reading>,
    /// Whether the entry's conditions are statically known to be true.
    is_certain: bool,
}

/// Checks every read of the block at `index`.
///
/// If a read is inside another checked block, its edits are stored with that block, so that they
/// can be combined with the block's own edits.
pub fn check(findings: &mut Findings, checked_blocks: &mut [CheckedBlock], index: usize) {
    let CheckedBlock {
        block,
        entries,
        draft,
        ..
    } = &checked_blocks[index];
    let resource = ReadResource {
        block,
        entries,
        forms: Forms::of(&draft.parsed().body),
        draft: draft.clone(),
    };

    let context = findings.context;
    for read in context.reads_of(resource.block) {
        let concerns = &mut checked_blocks[index].concerns;
        let (reading, applied_findings) = report_read(findings, &resource, &read, concerns);
        if applied_findings.is_empty() {
            continue;
        }

        let path = &read.location.path;
        let changes = reading.changes(&read, &context.text(path), &applied_findings);
        if let Some(enclosing_block) = checked_blocks
            .iter_mut()
            .find(|checked_block| contains_read(checked_block.block, &read))
        {
            enclosing_block.changed_reads.extend(changes);
            continue;
        }
        let edits: Vec<Edit> = changes.iter().map(|change| change.to_edit(path)).collect();
        for finding in &applied_findings {
            findings.set_edits(*finding, edits.clone(), &applied_findings);
        }
    }
}

/// Applies the resource's entries to one read, and reports each entry that affects it.
///
/// Stops at the first entry whose patch `regraft fix` will not apply. Returns the read as rewritten
/// up to that point, and the indexes of the findings that rewrote it.
fn report_read<'a>(
    findings: &mut Findings,
    resource: &ReadResource<'a>,
    read: &Read,
    concerns: &mut Vec<ReadConcern<'a>>,
) -> (Reading, Vec<usize>) {
    let text = findings.context.text(&read.location.path);
    let mut reading = Reading::new(read, &text).with_forms(&resource.forms);
    let mut applied_findings = Vec::new();

    for entry in resource.entries {
        let occurrence = Occurrence {
            entry,
            block: resource.block,
            location: read.location.clone(),
        };
        if reading.reads(&names(&entry.path)) {
            reading.may_be_null |= may_be_null(findings.context, resource, entry);
        }

        let Some(change) = compute_change(findings, resource, entry, read, &reading) else {
            if reading.is_trigger_left_by(entry) {
                let concern = format!(
                    "`{}` in `replace_triggered_by` will no longer take in `{}`. Add its new path.",
                    findings.context.excerpt(&read.location),
                    entry.name()
                );
                concerns.push(ReadConcern { entry, concern });
            }
            reading.follow_alias(entry);
            continue;
        };
        let verdict = &change.verdict;
        let Some(new) = report_unless_patchable(findings, &occurrence, read, &change) else {
            // An error blocks the upgrade by itself. At a lower severity, mark the move unsafe, or
            // the argument could be moved while this read still uses the old path.
            if verdict.severity < Severity::Error && matches!(entry.operation, Operation::Move(_)) {
                let concern = format!(
                    "A read of `{}` in {} has no patch. Change that too.",
                    entry.path, read.location.path
                );
                concerns.push(ReadConcern { entry, concern });
            }
            break;
        };

        let changes = new.changes(read, &text, &[]);
        let edits = changes
            .iter()
            .map(|change| change.to_edit(&read.location.path))
            .collect();
        let finding = findings.report(
            OLD_REFERENCE,
            &occurrence,
            verdict,
            Patch::new(edits).into(),
        );
        if verdict.concern.is_some() && findings.timing.allows_minimum(entry.minimum_release()) {
            // This unsafe patch includes the edits of the earlier findings. Give them the same fix,
            // so that they cannot be applied without it.
            for earlier in applied_findings.drain(..) {
                findings.copy_fix(finding, earlier);
            }
        }
        if !findings.will_be_applied(entry, verdict) {
            break;
        }
        reading = new.clone();
        reading.follow_alias(entry);
        applied_findings.push(finding);
    }
    (reading, applied_findings)
}

/// Returns the rewritten read if it can be patched. Otherwise reports it, and returns `None`.
fn report_unless_patchable<'c>(
    findings: &mut Findings,
    occurrence: &Occurrence,
    read: &Read,
    change: &'c ReadChange,
) -> Option<&'c Reading> {
    let ReadChange {
        verdict,
        new,
        is_certain,
    } = change;
    if new.is_none() && occurrence.entry.may_harm && verdict.severity > Severity::Note {
        findings.report_risk(occurrence, "");
        return None;
    }

    let step = match (&read.indirect, new) {
        (Some(indirect), _) => {
            let old = Reading::new(read, "").tail();
            let new = new.as_ref().map(Reading::render);
            message::indirect_read(indirect, &read.location.path, &old, new)
        }
        (None, Some(new)) if *is_certain => return Some(new),
        (None, _) => message::broken_read(occurrence.entry),
    };
    findings.report(OLD_REFERENCE, occurrence, verdict, Fix::Manual(step));
    None
}

/// Computes the effect of `entry` on a read. Returns `None` if there is nothing to report.
fn compute_change(
    findings: &Findings,
    resource: &ReadResource,
    entry: &Entry,
    read: &Read,
    reading: &Reading,
) -> Option<ReadChange> {
    let (context, timing) = (findings.context, &findings.timing);
    let (mut verdict, new) = match reading.after(entry) {
        Effect::Untouched => return None,
        Effect::Rewritten(new) => (timing.verdict(entry)?, Some(new)),
        Effect::Broken => (timing.verdict(entry)?, None),
        Effect::Altered(_) if is_new_since_base(context, resource.block, read) => return None,
        Effect::Altered(new) => (
            timing.verdict_on_new_meaning(entry.release()?, Severity::Warning)?,
            new,
        ),
    };

    let mut truth = Truth::Yes;
    if let Operation::Reference(redirect) = &entry.operation {
        if !is_consumer(context, redirect, read) {
            return None;
        }
        truth = evaluate_reference_conditions(context, resource, entry);
        if redirect.index == IndexChange::Unordered
            && !has_one_item(context, &resource.draft.parsed().body, &entry.path)
        {
            verdict.concern = Some(format!(
                "If `{}` of `{}` has several items, an index may now pick another.",
                entry.path,
                address_of(resource.block)
            ));
        }
    }
    if matches!(entry.operation, Operation::Move(_)) {
        let parsed = resource.draft.parsed();
        truth = conditions::evaluate_where_path_is_set(context, entry, &parsed);
    }
    if truth == Truth::No {
        return None;
    }

    // The expression may stand for other values too, as `try(pool.a, var.other).size` does.
    if read.is_mixed {
        verdict.concern = Some(format!(
            "`{}` may read other values too. Check that they take this change.",
            context.excerpt(&read.location)
        ));
    }
    let is_certain = truth == Truth::Yes;
    Some(ReadChange {
        verdict,
        new,
        is_certain,
    })
}

/// Returns whether the code explicitly allows the argument at the entry's path to be null.
fn may_be_null(context: &Context, resource: &ReadResource, entry: &Entry) -> bool {
    let parsed = resource.draft.parsed();
    let arguments = parsed.body.members_at(&names(&entry.path));
    arguments.iter().any(|argument| {
        nullness(context, &ParsedExpr::or_unknown(&argument.source)) == Chance::Likely
    })
}

/// Evaluates the `when` conditions of a `reference` entry in the resource that is read.
///
/// Another entry may be meant to make the conditions false, by rewriting the argument that they
/// test. If that entry has no patch, the reads could be rewritten again on the next run, so the
/// result is `Unknown`.
fn evaluate_reference_conditions(
    context: &Context,
    resource: &ReadResource,
    entry: &Entry,
) -> Truth {
    let parsed = resource.draft.parsed();
    let truth = conditions::evaluate_all(context, &entry.when, &parsed, &parsed.body);
    if truth != Truth::Yes {
        return truth;
    }

    for other in resource.entries {
        if entry
            .when
            .iter()
            .any(|condition| condition.path == other.path)
        {
            let draft = resource.draft.clone();
            let mut rewrite = Rewrite::new(context, resource.block, resource.entries, draft);
            if rewrite.apply(other).is_err() {
                return Truth::Unknown;
            }
        }
    }
    Truth::Yes
}

/// Returns whether a read was added after the base revision (`--base`).
///
/// Such a read is assumed to be written for the new provider release already.
fn is_new_since_base(context: &Context, resource: &Block, read: &Read) -> bool {
    let path = &read.location.path;
    let Some(base) = context.directory.changed_from() else {
        return false;
    };
    let (None, Some(base_text)) = (&read.indirect, base.text(path)) else {
        return false;
    };

    let source = context.excerpt(&read.location);
    let exists_in_base = base.reads(&resource.address()).into_iter().any(|old| {
        old.location.path == *path && base_text.get(old.location.span.range()) == Some(&source)
    });
    !exists_in_base
}

/// Returns whether a read is in an argument that a `reference` entry selects with its `consumers`
/// and `except` patterns.
fn is_consumer(context: &Context, redirect: &Redirect, read: &Read) -> bool {
    let Redirect {
        consumers, except, ..
    } = redirect;
    if consumers.is_empty() && except.is_empty() {
        return true;
    }

    let consumer = context.consumer_at(&read.location).unwrap_or_default();
    let is_listed = consumers.is_empty() || matches_any(consumers, &consumer.name);
    // An exception covers only a read that is the whole argument, and not one inside a larger
    // expression such as `"${x.id}/a"`.
    let is_excepted = consumer.is_whole && matches_any(except, &consumer.name);
    is_listed && !is_excepted
}

/// Returns whether `name` matches any of the patterns, each of which has at most one `*` wildcard.
fn matches_any(patterns: &[String], name: &str) -> bool {
    patterns
        .iter()
        .any(|pattern| match pattern.split_once('*') {
            Some((start, end)) => name.starts_with(start) && name.ends_with(end),
            None => pattern == name,
        })
}

/// Returns whether `read` is inside `block`. Always false for JSON blocks, which are not edited.
fn contains_read(block: &Block, read: &Read) -> bool {
    let start = read.location.span.start as usize;
    block.path == read.location.path && block.span.range().contains(&start) && !is_json(block)
}
