//! `--undo`: puts back what the journal says was there.

use anyhow::{Result, bail};

use super::cluster::{Place, Read};
use super::journal::Entry;
use super::outcome::{Action, Notes, Outcome, Row};
use super::pair::{Found, Side};
use super::resource::{PAUSED, Resource, text};
use super::{Job, write};

pub async fn undo(job: &Job<'_>) -> Result<Outcome> {
    let mut outcome = Outcome::new(Action::Undo, job.request.dry_run);
    let mut found = job.find(Side::New, &mut outcome).await?;
    found.sort_by(|a, b| a.path.cmp(&b.path));
    let mut patches = Vec::new();
    for Found { path, resource } in &found {
        let entry = Entry::of(resource);
        let old = if let Ok(Some(entry)) = &entry {
            origin(job, entry).await?
        } else {
            None
        };
        let mut row = Row::new(
            &path.as_deref().unwrap_or_default().join("/"),
            old.as_ref(),
            Some(resource),
        );
        match &entry {
            Ok(Some(entry)) => judge(entry, resource, old.as_ref(), &mut row.notes),
            Ok(None) => {}
            Err(message) => row.notes.refuse("bad-journal", message),
        }
        patches.push(entry.ok().flatten().map(|entry| entry.reversal(resource)));
        outcome.rows.push(row);
    }
    write::write(&job.cluster, &patches, &mut outcome).await;
    Ok(outcome)
}

/// The old resource, unless it is gone.
async fn origin(job: &Job<'_>, Entry { from, .. }: &Entry) -> Result<Option<Resource>> {
    let Some(kind) = job.kinds.referred_to(from) else {
        return Ok(None);
    };
    let place = Place::new(kind, "", text(&from["name"]));
    match job.cluster.get(&place).await? {
        Read::Found(old) => {
            Ok(Some(old).filter(|it| from["uid"] == it.uid() && !it.is_being_deleted()))
        }
        Read::Missing => Ok(None),
        Read::Forbidden(message) => bail!("Cannot read {place}: {message}. Grant that."),
    }
}

pub fn judge(entry: &Entry, new: &Resource, old: Option<&Resource>, notes: &mut Notes) {
    if old.is_none() {
        notes.refuse(
            "old-is-gone",
            "The old resource is gone, so this one holds the only record of the name. Keep it.",
        );
    }
    if new.can_write() {
        notes.refuse(
            "new-writes",
            "It can write, and without its name it could create a duplicate. Set the XR's migrationStage to Paused.",
        );
    } else if !new.is_paused() && !entry.changes.contains_key(PAUSED) {
        notes.warn(
            "not-paused",
            "It is not paused, so its provider may name it after itself. Set migrationStage to Paused.",
        );
    }
    for (key, change) in &entry.changes {
        let now = new.annotation(key);
        if now != change.after.as_deref() && now != change.before.as_deref() {
            let now = now.map_or("removed".to_owned(), |value| format!("set to `{value}`"));
            let step = if key == PAUSED {
                "Set the XR's migrationStage to Paused"
            } else {
                "Find out why"
            };
            notes.refuse(
                "changed-since",
                format!("{key} has been {now} since the adoption. {step}."),
            );
        }
    }
}
