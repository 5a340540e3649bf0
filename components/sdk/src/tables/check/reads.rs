//! Takes each read of a resource through the resource's entries.

use super::Subject;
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

/// A resource, as it is in the file.
struct Resource<'a> {
    block: &'a Block,
    entries: &'a [Entry],
    draft: Draft,
    forms: Forms,
}

/// Why a read makes an entry's patch to the resource unsafe.
pub struct ReadConcern<'a> {
    pub entry: &'a Entry,
    pub concern: String,
}

/// What one entry makes of a read.
struct ReadChange {
    verdict: Verdict,
    /// The new form, if the read has one.
    new: Option<Reading>,
    /// Whether the code shows that the entry applies.
    is_certain: bool,
}

/// Checks the reads of the subject at `index`. A change to a read that lies in another subject goes
/// into the draft of that.
pub fn check(findings: &mut Findings, subjects: &mut [Subject], index: usize) {
    let Subject {
        block,
        entries,
        draft,
        ..
    } = &subjects[index];
    let resource = Resource {
        block,
        entries,
        forms: Forms::of(&draft.parsed().body),
        draft: draft.clone(),
    };

    let context = findings.context;
    for read in context.reads_of(resource.block) {
        let concerns = &mut subjects[index].concerns;
        let (reading, applied) = check_read(findings, &resource, &read, concerns);
        if applied.is_empty() {
            continue;
        }

        let path = &read.location.path;
        let changes = reading.changes(&read, &context.text(path), &applied);
        if let Some(holder) = subjects
            .iter_mut()
            .find(|subject| holds(subject.block, &read))
        {
            holder.changed_reads.extend(changes);
            continue;
        }
        let edits: Vec<Edit> = changes.iter().map(|change| change.to_edit(path)).collect();
        for finding in &applied {
            findings.set_edits(*finding, edits.clone(), &applied);
        }
    }
}

/// Reports each entry that touches a read, up to the first whose patch `fix` will not apply.
/// Returns the read after the others, and their findings.
fn check_read<'a>(
    findings: &mut Findings,
    resource: &Resource<'a>,
    read: &Read,
    concerns: &mut Vec<ReadConcern<'a>>,
) -> (Reading, Vec<usize>) {
    let text = findings.context.text(&read.location.path);
    let mut reading = Reading::new(read, &text).with_forms(&resource.forms);
    let mut applied = Vec::new();

    for entry in resource.entries {
        let found = Occurrence {
            entry,
            block: resource.block,
            location: read.location.clone(),
        };
        if reading.reads(&names(&entry.path)) {
            reading.may_be_null |= may_be_null(findings.context, resource, entry);
        }

        let Some(change) = change_by(findings, resource, entry, read, &reading) else {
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
        let Some(new) = report_unless_patchable(findings, &found, read, &change) else {
            // An error holds the upgrade. Short of that, the argument could change without its read.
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
            .map(|own| own.to_edit(&read.location.path))
            .collect();
        let finding = findings.report(OLD_REFERENCE, &found, verdict, Patch::new(edits).into());
        if verdict.concern.is_some() && findings.timing.allows_minimum(entry.minimum_release()) {
            // This unsafe patch holds the edits of the earlier ones, so they cannot land without it.
            for earlier in applied.drain(..) {
                findings.copy_fix(finding, earlier);
            }
        }
        if !findings.will_be_applied(entry, verdict) {
            break;
        }
        reading = new.clone();
        reading.follow_alias(entry);
        applied.push(finding);
    }
    (reading, applied)
}

/// Returns the new form of a read if a patch can write it. Otherwise it reports the read.
fn report_unless_patchable<'c>(
    findings: &mut Findings,
    found: &Occurrence,
    read: &Read,
    change: &'c ReadChange,
) -> Option<&'c Reading> {
    let ReadChange {
        verdict,
        new,
        is_certain,
    } = change;
    if new.is_none() && found.entry.may_harm && verdict.severity > Severity::Note {
        findings.report_risk(found, "");
        return None;
    }

    let step = match (&read.indirect, new) {
        (Some(indirect), _) => {
            let old = Reading::new(read, "").tail();
            let new = new.as_ref().map(Reading::written);
            message::indirect_read(indirect, &read.location.path, &old, new)
        }
        (None, Some(new)) if *is_certain => return Some(new),
        (None, _) => message::broken_read(found.entry),
    };
    findings.report(OLD_REFERENCE, found, verdict, Fix::Manual(step));
    None
}

/// Returns `None` if the entry does not concern the read.
fn change_by(
    findings: &Findings,
    resource: &Resource,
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
        truth = truth_for_readers(context, resource, entry);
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
        truth = conditions::hold_where_written(context, entry, &parsed);
    }
    if truth == Truth::No {
        return None;
    }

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

/// Tells whether the code provides for null in the argument at an entry's path.
fn may_be_null(context: &Context, resource: &Resource, entry: &Entry) -> bool {
    let parsed = resource.draft.parsed();
    let arguments = parsed.body.members_at(&names(&entry.path));
    arguments.iter().any(|argument| {
        nullness(context, &ParsedExpr::or_unknown(&argument.source)) == Chance::Likely
    })
}

/// Tells whether the conditions of a `reference` hold in the resource that is read.
///
/// Another entry may be meant to end them. If that has no patch, a change to the readers could be
/// made twice, so this counts as unknown.
fn truth_for_readers(context: &Context, resource: &Resource, entry: &Entry) -> Truth {
    let parsed = resource.draft.parsed();
    let truth = conditions::all_hold(context, &entry.when, &parsed, &parsed.body);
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

/// Tells whether the change since the base wrote a read, which is then meant for the new release.
fn is_new_since_base(context: &Context, resource: &Block, read: &Read) -> bool {
    let path = &read.location.path;
    let Some(base) = context.directory.changed_from() else {
        return false;
    };
    let (None, Some(base_text)) = (&read.indirect, base.text(path)) else {
        return false;
    };

    let source = context.excerpt(&read.location);
    let mut old_reads = base.reads(&resource.address()).into_iter();
    let was_there = old_reads.any(|old| {
        old.location.path == *path && base_text.get(old.location.span.range()) == Some(&source)
    });
    !was_there
}

/// Tells whether a read lies in an argument that a `reference` is meant for.
fn is_consumer(context: &Context, redirect: &Redirect, read: &Read) -> bool {
    let Redirect {
        consumers, except, ..
    } = redirect;
    if consumers.is_empty() && except.is_empty() {
        return true;
    }

    let consumer = context.consumer_at(&read.location).unwrap_or_default();
    let is_listed = consumers.is_empty() || matches_any(consumers, &consumer.name);
    let is_excepted = consumer.is_whole && matches_any(except, &consumer.name);
    is_listed && !is_excepted
}

/// A pattern has at most one `*`.
fn matches_any(patterns: &[String], name: &str) -> bool {
    patterns
        .iter()
        .any(|pattern| match pattern.split_once('*') {
            Some((start, end)) => name.starts_with(start) && name.ends_with(end),
            None => pattern == name,
        })
}

fn holds(block: &Block, read: &Read) -> bool {
    let start = read.location.span.start as usize;
    block.path == read.location.path && block.span.range().contains(&start) && !is_json(block)
}
