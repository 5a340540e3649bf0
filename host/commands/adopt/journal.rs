//! The journal: an annotation on each new resource that says what `adopt` changed there.
//!
//! It is written in the same patch as the change. So a run that is killed cannot leave one without
//! the other, and the journal outlives the pod of a Kubernetes Job.

use std::collections::BTreeMap;
use std::fmt::Display;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::pair::Pair;
use super::resource::{EXTERNAL_NAME, PAUSED, Resource};
use super::write::Patch;

/// The annotation's key.
pub(super) const JOURNAL: &str = "regraft/journal";

/// The annotation's value.
#[derive(Serialize, Deserialize)]
pub(super) struct Entry {
    /// A reference to the old resource, with its uid.
    pub from: Value,
    /// The changes, by the key of the annotation.
    pub changes: BTreeMap<String, Change>,
}

/// An annotation's value before and after the adoption. `None` means that it is absent.
#[derive(Serialize, Deserialize)]
pub(super) struct Change {
    pub before: Option<String>,
    pub after: Option<String>,
}

impl Entry {
    /// Reads a resource's journal, if it has one. The error is a message for the user.
    pub fn read(resource: &Resource) -> Result<Option<Self>, String> {
        let Some(json) = resource.annotation(JOURNAL) else {
            return Ok(None);
        };
        let entry: Self = serde_json::from_str(json).map_err(unreadable)?;

        // An undo writes what the journal says, so it must name no other annotation.
        for key in entry.changes.keys() {
            if key != EXTERNAL_NAME && key != PAUSED {
                return Err(unreadable(format!("`adopt` never changes {key}")));
            }
        }
        Ok(Some(entry))
    }

    /// Returns the patch that puts the annotations back, and removes the journal.
    pub fn undo_patch(&self, resource: &Resource) -> Patch {
        let mut annotations = json!({JOURNAL: null});
        for (key, change) in &self.changes {
            annotations[key] = json!(change.before);
        }
        Patch::new(resource, annotations)
    }
}

/// Returns the patch that adopts a pair, or `None` if nothing would change.
///
/// One patch both sets the name and lifts the pause, so a resource never runs without its name.
pub(super) fn adoption_patch(pair: &Pair, remove_paused: bool) -> Option<Patch> {
    let new = &pair.new;

    let mut new_values = BTreeMap::new();
    if let Some(name) = pair.wanted_name()
        && new.annotation(EXTERNAL_NAME) != Some(name)
    {
        new_values.insert(EXTERNAL_NAME, Some(name));
    }
    if remove_paused && new.has_pause_annotation() {
        new_values.insert(PAUSED, None);
    }
    if new_values.is_empty() {
        return None;
    }

    // The journal keeps the changes of previous runs, so that one undo reverts them all.
    let mut changes = match Entry::read(new) {
        Ok(Some(entry)) => entry.changes,
        Ok(None) | Err(_) => BTreeMap::new(),
    };
    let mut annotations = json!({});
    for (key, value) in new_values {
        annotations[key] = json!(value);
        let change = Change {
            before: new.annotation(key).map(str::to_owned),
            after: value.map(str::to_owned),
        };
        changes.insert(key.to_owned(), change);
    }

    let from = reference_to(&pair.old);
    annotations[JOURNAL] = json!(Entry { from, changes }).to_string().into();
    Some(Patch::new(new, annotations))
}

fn reference_to(resource: &Resource) -> Value {
    json!({
        "apiVersion": resource.kind.api_version(),
        "kind": resource.kind.name,
        "name": resource.name(),
        "uid": resource.uid(),
    })
}

fn unreadable(cause: impl Display) -> String {
    format!("Cannot read the annotation {JOURNAL}: {cause}. Correct or remove it.")
}
