//! Writes commits through the API. No branch is ever forced, so GitHub itself refuses to drop anyone's commit.

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use http::Method;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use super::api::{Api, Cause, Failure, encoded};
use super::checkout::{Checkout, Object};
use super::context::Commit;
use crate::patch::FileChanges;

/// GitHub times out on a very large tree request.
const FILES_PER_REQUEST: usize = 100;

#[derive(Deserialize)]
struct Reference {
    object: Object,
}

/// The tree of `commit` with the change made.
pub fn write_tree(checkout: &Checkout, commit: &Commit, change: &FileChanges) -> Result<Commit> {
    let mut tree: Commit = checkout
        .git(&["rev-parse", &format!("{commit}^{{tree}}")])?
        .try_into()?;
    let listing = checkout.git(&["ls-tree", "-r", "-z", commit])?;
    let executable = listing
        .split('\0')
        .filter(|entry| entry.starts_with("100755"));
    let executable: Vec<_> = executable
        .filter_map(|entry| Some(entry.split_once('\t')?.1))
        .collect();
    let mut entries = Vec::new();
    for path in change.files.keys() {
        let mode = if executable.contains(&path.as_str()) {
            "100755"
        } else {
            "100644"
        };
        let mut entry = json!({"path": path, "mode": mode, "type": "blob"});
        let bytes = change.new_bytes(path);
        // A tree's entry can carry only UTF-8 itself.
        match str::from_utf8(bytes) {
            Ok(text) => entry["content"] = text.into(),
            Err(_) => entry["sha"] = json!(*write_blob(checkout.api, bytes)?),
        }
        entries.push(entry);
    }
    for entries in entries.chunks(FILES_PER_REQUEST) {
        let body = json!({"base_tree": *tree, "tree": entries});
        tree = checkout
            .api
            .send::<Object>(Method::POST, "git/trees", Some(&body))?
            .sha;
    }
    Ok(tree)
}

fn write_blob(api: &Api, bytes: &[u8]) -> Result<Commit, Failure> {
    let body = json!({"content": BASE64_STANDARD.encode(bytes), "encoding": "base64"});
    Ok(api
        .send::<Object>(Method::POST, "git/blobs", Some(&body))?
        .sha)
}

/// With no author named, GitHub signs it as the token's owner.
pub fn write_commit(
    api: &Api,
    tree: &Commit,
    parents: &[&str],
    message: &str,
) -> Result<Commit, Failure> {
    let body = json!({"message": message, "tree": **tree, "parents": parents});
    Ok(api
        .send::<Object>(Method::POST, "git/commits", Some(&body))?
        .sha)
}

pub fn tip(api: &Api, branch: &str) -> Result<Option<Commit>, Failure> {
    match api.get::<Reference>(&format!("git/ref/heads/{}", encoded(branch))) {
        Err(failure) if failure.cause == Cause::NotFound => Ok(None),
        found => Ok(Some(found?.object.sha)),
    }
}

pub fn create_branch(api: &Api, branch: &str, commit: &Commit) -> Result<(), Failure> {
    let body = json!({"ref": format!("refs/heads/{branch}"), "sha": **commit});
    api.create("git/refs", &body, || {
        Ok(tip(api, branch)?
            .filter(|tip| tip == commit)
            .map(|_| IgnoredAny))
    })
    .map(drop)
}

pub fn fast_forward(api: &Api, branch: &str, commit: &Commit) -> Result<(), Failure> {
    let body = json!({"sha": **commit, "force": false});
    api.send::<IgnoredAny>(
        Method::PATCH,
        &format!("git/refs/heads/{}", encoded(branch)),
        Some(&body),
    )
    .map(drop)
}
