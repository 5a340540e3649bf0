//! Creates commits and updates branches through GitHub's Git database API.
//!
//! `commit` mode and `pull-request` mode both use these functions to publish patches. Branches are
//! never force-pushed, so GitHub rejects any update that would discard someone else's commit.

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::api::{Api, ApiError, Cause, url_encode};
use super::checkout::{Checkout, Object};
use super::context::ObjectId;
use crate::patch::FileChanges;

/// The maximum number of files in one tree request, since GitHub times out on very large ones.
const FILES_PER_REQUEST: usize = 100;

const EXECUTABLE_MODE: &str = "100755";
const REGULAR_MODE: &str = "100644";

/// A branch, as returned by the API.
#[derive(Deserialize)]
struct Reference {
    object: Object,
}

/// Creates a tree by applying `change` to the tree of `commit`, and returns the new tree's id.
pub(super) fn write_tree(
    checkout: &Checkout,
    commit: &ObjectId,
    change: &FileChanges,
) -> Result<ObjectId> {
    let tree = checkout.git(&["rev-parse", &format!("{commit}^{{tree}}")])?;
    let mut tree = ObjectId::try_from(tree)?;
    let executables = list_executables(checkout, commit)?;

    let mut entries = Vec::new();
    for path in change.files.keys() {
        let mode = if executables.contains(path) {
            EXECUTABLE_MODE
        } else {
            REGULAR_MODE
        };
        let mut entry = json!({"path": path, "mode": mode, "type": "blob"});

        match content_of(change, path) {
            Content::Text(text) => entry["content"] = json!(text),
            Content::Bytes(bytes) => entry["sha"] = json!(write_blob(checkout.api, bytes)?),
            // GitHub deletes the path of an entry whose `sha` is null.
            Content::Deleted => entry["sha"] = Value::Null,
        }
        entries.push(entry);
    }

    // Each batch builds on the tree that the previous one returned.
    for batch in entries.chunks(FILES_PER_REQUEST) {
        let body = json!({"base_tree": tree, "tree": batch});
        let new_tree: Object = checkout.api.post("git/trees", &body)?;
        tree = new_tree.sha;
    }
    Ok(tree)
}

/// The new content of a tree entry.
#[derive(Debug, PartialEq)]
enum Content<'c> {
    Text(&'c str),
    /// Content that is not UTF-8. It cannot be sent inline, and must be uploaded as a blob.
    Bytes(&'c [u8]),
    Deleted,
}

fn content_of<'c>(change: &'c FileChanges, path: &str) -> Content<'c> {
    if change.deletes(path) {
        return Content::Deleted;
    }

    let bytes = change.new_bytes(path);
    match str::from_utf8(bytes) {
        Ok(text) => Content::Text(text),
        Err(_) => Content::Bytes(bytes),
    }
}

/// Lists the executable files in `commit`, so that their mode can be preserved.
fn list_executables(checkout: &Checkout, commit: &ObjectId) -> Result<Vec<String>> {
    let listing = checkout.git(&["ls-tree", "-r", "-z", commit])?;

    let mut paths = Vec::new();
    // Each entry is `MODE TYPE ID`, a tab, and the path.
    for entry in listing.split('\0') {
        if entry.starts_with(EXECUTABLE_MODE)
            && let Some((_, path)) = entry.split_once('\t')
        {
            paths.push(path.to_owned());
        }
    }
    Ok(paths)
}

fn write_blob(api: &Api, bytes: &[u8]) -> Result<ObjectId, ApiError> {
    let body = json!({"content": BASE64_STANDARD.encode(bytes), "encoding": "base64"});
    let blob: Object = api.post("git/blobs", &body)?;
    Ok(blob.sha)
}

/// Creates a commit. No author is specified, so GitHub signs it as the token's owner.
pub(super) fn write_commit(
    api: &Api,
    tree: &ObjectId,
    parents: &[&ObjectId],
    message: &str,
) -> Result<ObjectId, ApiError> {
    let body = json!({"message": message, "tree": tree, "parents": parents});
    let commit: Object = api.post("git/commits", &body)?;
    Ok(commit.sha)
}

/// Returns the commit that a branch is at, or `None` if there is no such branch.
pub(super) fn branch_tip(api: &Api, branch: &str) -> Result<Option<ObjectId>, ApiError> {
    // GitHub reads a single ref at `git/ref/`, but updates it at `git/refs/`.
    let route = format!("git/ref/heads/{}", url_encode(branch));
    match api.get::<Reference>(&route) {
        Ok(reference) => Ok(Some(reference.object.sha)),
        Err(error) if error.cause == Cause::NotFound => Ok(None),
        Err(error) => Err(error),
    }
}

pub(super) fn create_branch(api: &Api, branch: &str, commit: &ObjectId) -> Result<(), ApiError> {
    let body = json!({"ref": format!("refs/heads/{branch}"), "sha": commit});
    api.post_once("git/refs", &body, || {
        let is_created = branch_tip(api, branch)?.as_ref() == Some(commit);
        Ok(is_created.then_some(IgnoredAny))
    })?;
    Ok(())
}

/// Moves a branch to `commit`. GitHub rejects this unless `commit` descends from the current tip.
pub(super) fn fast_forward(api: &Api, branch: &str, commit: &ObjectId) -> Result<(), ApiError> {
    let route = format!("git/refs/heads/{}", url_encode(branch));
    api.patch(&route, &json!({"sha": commit, "force": false}))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::MIGRATIONS_FILE;

    #[test]
    fn only_a_migrations_file_goes_when_it_is_emptied() {
        let mut change = FileChanges::default();
        for path in [MIGRATIONS_FILE, "main.tf"] {
            change.files.insert(path.to_owned(), String::new());
        }

        assert_eq!(content_of(&change, MIGRATIONS_FILE), Content::Deleted);
        assert_eq!(content_of(&change, "main.tf"), Content::Text(""));
    }
}
