//! Sends the annotation patches of an adoption or an undo, unless a check has failed.
//!
//! Every patch is first sent as a server-side dry run, and is written only if all dry runs succeed.
//! The result of each patch is recorded in its row of the [`Outcome`].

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
    /// Creates a patch of the given annotations.
    ///
    /// The patch includes the uid and resource version, so the server rejects it if the object has
    /// changed since it was checked.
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

/// Sends the patches, and records the result of `patches[i]` in `outcome.rows[i]`.
///
/// Sends nothing under `--dry-run`, and stops as soon as the outcome contains an error.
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

    // Dry-run every patch on the server first, so that RBAC or an admission policy cannot stop the
    // run halfway.
    for mode in [PatchMode::DryRun, PatchMode::Write] {
        for batch in queue.chunks(MAX_CONCURRENT_REQUESTS) {
            if !outcome.succeeded() {
                return;
            }
            let requests = batch.iter().map(|queued| send(cluster, queued.patch, mode));
            for (queued, result) in batch.iter().zip(join_all(requests).await) {
                record_patch_result(&mut outcome.rows[queued.row], result, mode);
            }
        }
    }
}

struct QueuedPatch<'a> {
    /// The index of the patch's row in the outcome.
    row: usize,
    patch: &'a Patch,
}

/// Why a patch was not confirmed.
enum PatchError {
    /// The object is no longer the one that was checked.
    Changed,
    /// The server rejected the patch with the given message.
    Rejected(String),
    /// The request failed without a definite response, so the patch may have been applied.
    Unanswered(String),
}

/// Sends one patch, and classifies any failure.
async fn send(cluster: &Cluster, patch: &Patch, mode: PatchMode) -> Result<(), PatchError> {
    let status = match cluster.patch(&patch.object, &patch.body, mode).await {
        Ok(Response::Accepted(_)) => return Ok(()),
        Ok(Response::Refused(status)) => status,
        Err(error) => return Err(PatchError::Unanswered(format!("{error:#}"))),
    };

    // 404 means that the object is gone, and 409 that it has changed. If it was recreated, the
    // server may instead reject the patch for changing the immutable `metadata.uid`.
    if matches!(status.code, 404 | 409) || status.message.contains("metadata.uid") {
        Err(PatchError::Changed)
    } else if status.code >= 500 {
        Err(PatchError::Unanswered(status.message))
    } else {
        Err(PatchError::Rejected(status.message))
    }
}

/// Records the result of a patch in its row. After a dry run, the row's state is always left as
/// pending.
fn record_patch_result(row: &mut Row, result: Result<(), PatchError>, mode: PatchMode) {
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
