//! Queries the commit history: resolves refs, and finds merge bases, renames, and earlier versions
//! of files.
//!
//! Every function runs `git` in the repository at `repo_root`. Commits are passed as ids or ref
//! names, and file paths are relative to the repository.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

use anyhow::Result;

use super::{records, run, run_for_text, run_or_empty};
use crate::workspace::{days_since, path};

/// The minimum number of hexadecimal digits for a name to be treated as a commit id.
const MIN_ID_LENGTH: usize = 7;

/// Resolves the name of a branch, a tag or a commit to the full id of the commit.
pub fn resolve_commit(repo_root: &Path, name: &str) -> Result<String> {
    // `NAME^{commit}` resolves an annotated tag to its commit, and fails for a tree or a blob.
    let commit = format!("{name}^{{commit}}");
    run_for_text(
        repo_root,
        &["rev-parse", "--verify", "--end-of-options", &commit],
    )
}

/// Resolves `name` as a fetch from `origin` would, using only the refs of this clone.
///
/// Tries a tag, then a branch of `origin`, and then a commit id. `HEAD` refers to the default
/// branch.
pub fn resolve_published_commit(repo_root: &Path, name: &str) -> Option<String> {
    for namespace in ["refs/tags", "refs/remotes/origin"] {
        if let Ok(commit) = resolve_commit(repo_root, &format!("{namespace}/{name}")) {
            return Some(commit);
        }
    }

    let is_id = name.len() >= MIN_ID_LENGTH && name.bytes().all(|byte| byte.is_ascii_hexdigit());
    if !is_id {
        return None;
    }
    resolve_commit(repo_root, name).ok()
}

/// Returns the merge base of `HEAD` and `tip`.
pub fn merge_base_with_head(repo_root: &Path, tip: &str) -> Option<String> {
    run_for_text(repo_root, &["merge-base", tip, "HEAD"]).ok()
}

/// Returns the merge base of the checkout and `tip` while a merge is in progress, and otherwise
/// `None`.
///
/// `MERGE_HEAD` is included because the working tree already contains its changes.
pub fn merge_base_during_merge(repo_root: &Path, tip: &str) -> Option<String> {
    // Outside a merge, `MERGE_HEAD` does not exist and git fails.
    run_for_text(repo_root, &["merge-base", tip, "HEAD", "MERGE_HEAD"]).ok()
}

pub fn is_ancestor(repo_root: &Path, older: &str, newer: &str) -> bool {
    run(repo_root, &["merge-base", "--is-ancestor", older, newer]).is_ok()
}

/// Maps the old path of each file that was renamed between two commits to its new path.
pub fn list_renames(repo_root: &Path, from: &str, to: &str) -> Result<BTreeMap<String, String>> {
    let mut arguments = vec!["diff-tree", "-r", "-z", "-M", "--diff-filter=R"];
    arguments.extend(["--name-status", from, to, "--"]);
    let output = run(repo_root, &arguments)?;

    let output = String::from_utf8_lossy(&output);
    let fields: Vec<&str> = output.split('\0').collect();

    let mut renames = BTreeMap::new();
    // With `-z`, each rename is three fields, such as `R100`, `old.tf` and `new.tf`.
    for &[_status, old_path, new_path] in fields.as_chunks().0 {
        renames.insert(old_path.to_owned(), new_path.to_owned());
    }
    Ok(renames)
}

/// Maps each tracked file called `name` to the number of days since its last commit, capped at
/// `max_days`.
pub fn file_ages(repo_root: &Path, name: &str, max_days: u32) -> HashMap<String, u32> {
    // Start every file at the cap, since the log below lists only more recent commits.
    let mut ages = HashMap::new();
    let tracked_paths = run_or_empty(repo_root, &["ls-tree", "-r", "-z", "--name-only", "HEAD"]);
    for path in records(&tracked_paths) {
        if path::name(path) == name {
            ages.insert(path.to_owned(), max_days);
        }
    }

    let since = format!("--since={max_days}.days.ago");
    let pattern = format!(":(glob)**/{name}");
    let mut arguments = vec!["log", "-z", "--no-show-signature", "--format=%ct"];
    arguments.extend(["--name-only", &since, "--", &pattern]);
    let log = run_or_empty(repo_root, &arguments);

    // Keep the age of the newest commit for each path. The log consists of a timestamp record for
    // each commit, followed by one record for each path that the commit changed.
    let mut commit_age = max_days;
    for record in records(&log) {
        let record = record.trim_start_matches('\n');
        if let Ok(seconds) = record.parse() {
            commit_age = days_since(UNIX_EPOCH + Duration::from_secs(seconds));
        } else if let Some(age) = ages.get_mut(record) {
            *age = commit_age.min(*age);
        }
    }
    ages
}

/// Returns the text that a file had in the commit that last added it.
pub fn first_version(repo_root: &Path, file: &str) -> Option<String> {
    let mut arguments = vec!["--literal-pathspecs", "log", "-1", "--no-show-signature"];
    arguments.extend(["--no-renames", "--diff-filter=A", "--format=%H", "--", file]);

    let commit = String::from_utf8(run_or_empty(repo_root, &arguments)).ok()?;
    if commit.is_empty() {
        return None;
    }
    text_at(repo_root, commit.trim(), file)
}

/// Returns the text of a file at a commit, or `None` if the clone lacks either.
pub fn text_at(repo_root: &Path, commit: &str, file: &str) -> Option<String> {
    let bytes = run(
        repo_root,
        &["cat-file", "blob", &format!("{commit}:{file}")],
    )
    .ok()?;
    String::from_utf8(bytes).ok()
}
