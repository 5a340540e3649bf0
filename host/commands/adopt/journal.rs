//! Reads and writes the *journal*, an annotation on each new resource that records what `adopt`
//! changed, so that `--undo` can revert it.
//!
//! The journal is written in the same patch as the change, so an interrupted run cannot leave one
//! without the other. Storing it on the resource also means that it outlives the pod of a
//! Kubernetes Job.

use std::collections::BTreeMap;
use std::fmt::Display;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::pair::Pair;
use super::resource::{EXTERNAL_NAME, PAUSED, Resource};
use super::write::Patch;

/// The key of the journal annotation.
pub(super) const JOURNAL: &str = "regraft/journal";

/// The value of the journal annotation, which is stored as JSON. For example:
///
/// ```text
/// {"from": {"apiVersion": "a.example.com/v1", "kind": "VPC", "name": "old", "uid": "1"},
///  "changes": {"crossplane.io/external-name": {"before": null, "after": "vpc-1"}}}
/// ```
#[derive(Serialize, Deserialize)]
pub(super) struct Entry {
    /// A reference to the old resource, with its uid.
    pub from: Value,
    /// The changed annotations, by annotation key.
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
        let entry: Self = serde_json::from_str(json).map_err(describe_read_error)?;

        // Reject any other key. An undo writes every annotation that the journal lists, so an
        // edited journal could otherwise set arbitrary annotations.
        for key in entry.changes.keys() {
            if key != EXTERNAL_NAME && key != PAUSED {
                return Err(describe_read_error(format!("`adopt` never changes {key}")));
            }
        }
        Ok(Some(entry))
    }

    /// Returns the patch that restores the original annotations and removes the journal.
    pub fn undo_patch(&self, resource: &Resource) -> Patch {
        // In a JSON merge patch, `null` removes a key. A `before` of `None` also becomes `null`.
        let mut annotations = json!({JOURNAL: null});
        for (key, change) in &self.changes {
            annotations[key] = json!(change.before);
        }
        Patch::new(resource, annotations)
    }
}

/// Returns the patch that adopts a pair, or `None` if nothing would change.
///
/// The same patch sets the external name and removes the pause annotation, so the provider never
/// reconciles the resource without its name.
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

    // Keep the changes recorded by previous runs, so that one undo reverts them all.
    let mut changes = match Entry::read(new) {
        Ok(Some(entry)) => entry.changes,
        // The checks report an unreadable journal as `bad-journal`, so this patch is then not sent.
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

fn describe_read_error(cause: impl Display) -> String {
    format!("Cannot read the annotation {JOURNAL}: {cause}. Correct or remove it.")
}
