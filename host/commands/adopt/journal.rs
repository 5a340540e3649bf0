//! The journal: an annotation on each new resource that says what `adopt` changed there.
//!
//! It is written in the same patch as the change. So no kill can part the two, and it outlives a Job's pod.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::pair::Pair;
use super::resource::{EXTERNAL_NAME, PAUSED, Resource};
use super::write::Patch;

pub const JOURNAL: &str = "regraft/journal";

#[derive(Serialize, Deserialize)]
pub struct Entry {
    /// A reference to the old resource, with its uid.
    pub from: Value,
    /// By annotation.
    pub changes: BTreeMap<String, Change>,
}

#[derive(Serialize, Deserialize)]
pub struct Change {
    pub before: Option<String>,
    pub after: Option<String>,
}

impl Entry {
    pub fn of(resource: &Resource) -> Result<Option<Self>, String> {
        let unreadable =
            |why| format!("Cannot read the annotation {JOURNAL}: {why}. Correct or remove it.");
        let entry = resource
            .annotation(JOURNAL)
            .map(serde_json::from_str::<Self>)
            .transpose();
        let entry = entry.map_err(|error| unreadable(error.to_string()))?;
        match entry
            .iter()
            .flat_map(|it| it.changes.keys())
            .find(|key| ![EXTERNAL_NAME, PAUSED].contains(&key.as_str()))
        {
            Some(key) => Err(unreadable(format!("`adopt` never changes {key}"))),
            None => Ok(entry),
        }
    }

    pub fn reversal(&self, resource: &Resource) -> Patch {
        let mut annotations = json!({JOURNAL: null});
        for (key, change) in &self.changes {
            annotations[key] = json!(change.before);
        }
        Patch::new(resource, annotations)
    }
}

/// One patch holds the name and the unpause, so a resource never runs without its name. None if nothing would change.
pub fn adoption(pair: &Pair, remove_paused: bool) -> Option<Patch> {
    let Pair { old, new, .. } = pair;
    let name = pair
        .wanted_name()
        .filter(|name| new.annotation(EXTERNAL_NAME) != Some(name));
    let unpause = remove_paused && new.annotation(PAUSED) == Some("true");
    if name.is_none() && !unpause {
        return None;
    }
    let mut changes = Entry::of(new)
        .ok()
        .flatten()
        .map(|it| it.changes)
        .unwrap_or_default();
    let mut annotations = json!({});
    for (key, after) in name
        .map(|name| (EXTERNAL_NAME, Some(name)))
        .into_iter()
        .chain(unpause.then_some((PAUSED, None)))
    {
        annotations[key] = json!(after);
        changes.insert(
            key.into(),
            Change {
                before: new.annotation(key).map(Into::into),
                after: after.map(Into::into),
            },
        );
    }
    let api_version = format!("{}/{}", old.kind.group, old.kind.version);
    let from = json!({"apiVersion": api_version, "kind": old.kind.name, "name": old.name(), "uid": old.uid()});
    annotations[JOURNAL] = json!(Entry { from, changes }).to_string().into();
    Some(Patch::new(new, annotations))
}
