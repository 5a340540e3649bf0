//! Sends the patches, unless anything at all stands against one of them.

use futures_util::future::join_all;
use serde_json::{Value, json};

use super::cluster::{AT_ONCE, Cluster, Place};
use super::outcome::{Outcome, Row, State};
use super::resource::Resource;

pub struct Patch {
    place: Place,
    pub body: Value,
}

impl Patch {
    /// The server refuses it unless the object is still the one that was judged, at the version that was judged.
    pub fn new(resource: &Resource, annotations: Value) -> Self {
        let version = &resource.json["metadata"]["resourceVersion"];
        let metadata =
            json!({"uid": resource.uid(), "resourceVersion": version, "annotations": annotations});
        Self {
            place: resource.place(),
            body: json!({"metadata": metadata}),
        }
    }
}

/// Each patch belongs to the row at its index.
pub async fn write(cluster: &Cluster, patches: &[Option<Patch>], outcome: &mut Outcome) {
    let patches: Vec<(usize, &Patch)> = patches
        .iter()
        .enumerate()
        .filter_map(|(index, patch)| Some((index, patch.as_ref()?)))
        .collect();
    for (index, _) in &patches {
        outcome.rows[*index].state = State::Pending;
    }
    // The server rehearses every patch first, so that RBAC or an admission policy cannot stop the run halfway.
    for rehearsal in [true, false] {
        for batch in patches.chunks(AT_ONCE) {
            if outcome.dry_run || !outcome.succeeded() {
                return;
            }
            let results = join_all(
                batch
                    .iter()
                    .map(|(_, patch)| send(cluster, patch, rehearsal)),
            )
            .await;
            for ((index, _), result) in batch.iter().zip(results) {
                let Row { state, notes, .. } = &mut outcome.rows[*index];
                match result {
                    Ok(()) if rehearsal => {}
                    Ok(()) => *state = State::Written,
                    Err(Failure::Refused(code, message)) => notes.refuse(code, message),
                    Err(Failure::Unanswered(message)) => {
                        *state = if rehearsal {
                            State::Pending
                        } else {
                            State::Unknown
                        };
                        notes.refuse("no-answer", message);
                    }
                }
            }
        }
    }
}

enum Failure {
    Refused(&'static str, String),
    /// The patch may have arrived.
    Unanswered(String),
}

async fn send(cluster: &Cluster, patch: &Patch, rehearsal: bool) -> Result<(), Failure> {
    let unanswered =
        |why| Failure::Unanswered(format!("The patch was not confirmed: {why}. Run again."));
    match cluster.merge(&patch.place, &patch.body, rehearsal).await {
        Ok(Ok(_)) => Ok(()),
        Ok(Err(status))
            if matches!(status.code, 404 | 409) || status.message.contains("metadata.uid") =>
        {
            Err(Failure::Refused(
                "changed",
                "It was changed or replaced after it was checked. Run again.".into(),
            ))
        }
        Ok(Err(status)) if status.code >= 500 => Err(unanswered(status.message)),
        Ok(Err(status)) => Err(Failure::Refused(
            "rejected",
            format!("The server refuses the patch: {}", status.message),
        )),
        Err(error) => Err(unanswered(format!("{error:#}"))),
    }
}
