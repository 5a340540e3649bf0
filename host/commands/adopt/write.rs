//! Sends the patches, unless any check has failed.

use futures_util::future::join_all;
use serde_json::{Value, json};

use super::cluster::{Cluster, MAX_CONCURRENT_REQUESTS, ObjectRef, PatchMode, Response};
use super::outcome::{Outcome, PatchState, Row};
use super::resource::Resource;

/// A merge patch of one new resource's annotations.
pub(super) struct Patch {
    object: ObjectRef,
    pub body: Value,
}

impl Patch {
    /// Makes a patch that applies only to the object that was checked, at that version.
    pub fn new(resource: &Resource, annotations: Value) -> Self {
        let metadata = json!({
            "uid": resource.uid(),
            "resourceVersion": resource.json["metadata"]["resourceVersion"],
            "annotations": annotations,
        });
        Self {
            object: resource.object_ref(),
            body: json!({"metadata": metadata}),
        }
    }
}

/// Sends each patch, and notes the result in the row with the same index.
///
/// Sends nothing in a dry run, and nothing more once the outcome has an error.
pub(super) async fn send_patches(
    cluster: &Cluster,
    patches: &[Option<Patch>],
    outcome: &mut Outcome,
) {
    let mut queue = Vec::new();
    for (row, patch) in patches.iter().enumerate() {
        if let Some(patch) = patch {
            outcome.rows[row].state = PatchState::Pending;
            queue.push(QueuedPatch { row, patch });
        }
    }
    if outcome.dry_run {
        return;
    }

    // The server rehearses every patch first, so that RBAC or an admission policy cannot stop the
    // run halfway.
    for mode in [PatchMode::Rehearse, PatchMode::Write] {
        for batch in queue.chunks(MAX_CONCURRENT_REQUESTS) {
            if !outcome.succeeded() {
                return;
            }
            let requests = batch.iter().map(|queued| send(cluster, queued.patch, mode));
            for (queued, result) in batch.iter().zip(join_all(requests).await) {
                record(&mut outcome.rows[queued.row], result, mode);
            }
        }
    }
}

struct QueuedPatch<'a> {
    /// The index of the row that it belongs to.
    row: usize,
    patch: &'a Patch,
}

/// Why a patch was not confirmed.
enum PatchError {
    /// The object is no longer the one that was checked.
    Changed,
    /// The server refused it, with this message.
    Rejected(String),
    /// There was no clear answer, for this cause. The patch may have arrived.
    Unanswered(String),
}

async fn send(cluster: &Cluster, patch: &Patch, mode: PatchMode) -> Result<(), PatchError> {
    let status = match cluster.patch(&patch.object, &patch.body, mode).await {
        Ok(Response::Accepted(_)) => return Ok(()),
        Ok(Response::Refused(status)) => status,
        Err(error) => return Err(PatchError::Unanswered(format!("{error:#}"))),
    };

    if matches!(status.code, 404 | 409) || status.message.contains("metadata.uid") {
        Err(PatchError::Changed)
    } else if status.code >= 500 {
        Err(PatchError::Unanswered(status.message))
    } else {
        Err(PatchError::Rejected(status.message))
    }
}

/// Notes in a row how its patch fared. After a rehearsal the row stays pending, whatever happened.
fn record(row: &mut Row, result: Result<(), PatchError>, mode: PatchMode) {
    match result {
        Ok(()) => {
            if mode == PatchMode::Write {
                row.state = PatchState::Written;
            }
        }
        Err(PatchError::Changed) => {
            let message = "It was changed or replaced after it was checked. Run again.";
            row.notes.refuse("changed", message);
        }
        Err(PatchError::Rejected(cause)) => {
            let message = format!("The server refuses the patch: {cause}");
            row.notes.refuse("rejected", message);
        }
        Err(PatchError::Unanswered(cause)) => {
            if mode == PatchMode::Write {
                row.state = PatchState::Unknown;
            }
            let message = format!("The patch was not confirmed: {cause}. Run again.");
            row.notes.refuse("no-answer", message);
        }
    }
}
