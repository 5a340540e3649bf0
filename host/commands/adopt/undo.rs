//! Implements `--undo`, which restores the annotations that an adoption changed.
//!
//! The original values come from the journal, an annotation that `adopt` writes on each new
//! resource (see `journal`). As with an adoption, every resource is checked before the first write.

use anyhow::{Result, bail};

use super::cluster::{Fetched, ObjectRef};
use super::outcome::{Action, Notes, Outcome, Row};
use super::pair::Side;
use super::resource::{PAUSED, Resource, text};
use super::{Job, journal, write};

/// Reverts the adoption of every new resource that has a journal. Writes nothing if any check
/// fails.
pub(super) async fn undo(job: &Job<'_>) -> Result<Outcome> {
    let mut outcome = Outcome::new(Action::Undo, job.request.dry_run);
    let mut new_resources = job.find_resources(Side::New, &mut outcome.notes).await?;
    new_resources.sort_by(|left, right| left.template_path.cmp(&right.template_path));

    let mut patches = Vec::new();
    for composed in new_resources {
        let template = composed.template_path.unwrap_or_default().join("/");
        let new = &composed.resource;

        let mut row = Row::new(&template, None, Some(new));
        let mut patch = None;
        match journal::Entry::read(new) {
            Ok(Some(entry)) => {
                let old = fetch_old_resource(job, &entry).await?;
                row = Row::new(&template, old.as_ref(), Some(new));
                report_undo_problems(&entry, new, old.as_ref(), &mut row.notes);
                patch = Some(entry.undo_patch(new));
            }
            // Without a journal, `adopt` has changed nothing on this resource.
            Ok(None) => {}
            Err(message) => row.notes.refuse("bad-journal", message),
        }

        outcome.rows.push(row);
        patches.push(patch);
    }

    write::send_patches(&job.cluster, &patches, &mut outcome).await;
    Ok(outcome)
}

/// Fetches the old resource that a journal entry refers to.
///
/// Returns `None` if that resource was deleted or replaced, or is being deleted.
async fn fetch_old_resource(job: &Job<'_>, entry: &journal::Entry) -> Result<Option<Resource>> {
    let reference = &entry.from;
    let Some(kind) = job.kinds.find_for_reference(reference) else {
        return Ok(None);
    };

    // The old resource is cluster-scoped, so it has no namespace.
    let object = ObjectRef::new(kind, "", text(&reference["name"]));
    match job.cluster.get(&object).await? {
        Fetched::Found(old) if reference["uid"] == old.uid() && !old.is_being_deleted() => {
            Ok(Some(old))
        }
        Fetched::Found(_) | Fetched::Missing => Ok(None),
        Fetched::Forbidden(message) => bail!("Cannot read {object}: {message}. Grant that."),
    }
}

/// Checks that it is safe to remove the external name from the new resource.
pub(super) fn report_undo_problems(
    entry: &journal::Entry,
    new: &Resource,
    old: Option<&Resource>,
    notes: &mut Notes,
) {
    if old.is_none() {
        let message =
            "The old resource is gone, so this one holds the only record of the name. Keep it.";
        notes.refuse("old-is-gone", message);
    }

    // `adopt` only ever removes the pause annotation, so undoing a change to it pauses again.
    let will_be_paused = new.is_paused() || entry.changes.contains_key(PAUSED);
    if new.can_write() {
        let message = "It can write, and without its name it could create a duplicate. \
            Set the XR's migrationStage to Paused.";
        notes.refuse("new-writes", message);
    } else if !will_be_paused {
        let message = "It is not paused, so its provider may name it after itself. \
            Set migrationStage to Paused.";
        notes.warn("not-paused", message);
    }

    for (key, change) in &entry.changes {
        let current = new.annotation(key);
        if current != change.after.as_deref() && current != change.before.as_deref() {
            notes.refuse("changed-since", describe_later_change(key, current));
        }
    }
}

/// Builds the error message for an annotation that was modified after the adoption.
fn describe_later_change(annotation: &str, current: Option<&str>) -> String {
    let change = match current {
        Some(value) => format!("set to `{value}`"),
        None => "removed".to_owned(),
    };
    let next_step = if annotation == PAUSED {
        "Set the XR's migrationStage to Paused"
    } else {
        "Find out why"
    };
    format!("{annotation} has been {change} since the adoption. {next_step}.")
}
