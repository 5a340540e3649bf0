//! Asks git about commits, and about the history of files.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

use anyhow::Result;

use super::{records, run, run_for_text, run_or_empty};
use crate::workspace::{days_since, path};

/// The fewest hexadecimal digits that are taken for the id of a commit.
const MIN_ID_LENGTH: usize = 7;

/// Resolves the name of a branch, a tag or a commit to the full id of the commit.
pub fn resolve_commit(top: &Path, name: &str) -> Result<String> {
    let commit = format!("{name}^{{commit}}");
    run_for_text(top, &["rev-parse", "--verify", "--end-of-options", &commit])
}

/// Returns the commit that a fetch of a tag or a branch of `origin` would give, as far as this
/// clone knows. `HEAD` names the default branch.
pub fn published_commit(top: &Path, name: &str) -> Option<String> {
    for namespace in ["refs/tags", "refs/remotes/origin"] {
        if let Ok(commit) = resolve_commit(top, &format!("{namespace}/{name}")) {
            return Some(commit);
        }
    }

    let is_id = name.len() >= MIN_ID_LENGTH && name.bytes().all(|byte| byte.is_ascii_hexdigit());
    if !is_id {
        return None;
    }
    resolve_commit(top, name).ok()
}

/// Finds the commit where `HEAD` parted from `tip`.
pub fn merge_base_with_head(top: &Path, tip: &str) -> Option<String> {
    run_for_text(top, &["merge-base", tip, "HEAD"]).ok()
}

/// Finds the commit where the checkout parted from `tip` while a merge is under way, when its files
/// already hold what is being merged in. Returns `None` at any other time.
pub fn merge_base_during_merge(top: &Path, tip: &str) -> Option<String> {
    run_for_text(top, &["merge-base", tip, "HEAD", "MERGE_HEAD"]).ok()
}

pub fn is_ancestor(top: &Path, older: &str, newer: &str) -> bool {
    run(top, &["merge-base", "--is-ancestor", older, newer]).is_ok()
}

/// Maps the old path of each file that was renamed between two commits to its new path.
pub fn list_renames(top: &Path, from: &str, to: &str) -> Result<BTreeMap<String, String>> {
    let mut arguments = vec!["diff-tree", "-r", "-z", "-M", "--diff-filter=R"];
    arguments.extend(["--name-status", from, to, "--"]);
    let output = run(top, &arguments)?;

    let output = String::from_utf8_lossy(&output);
    let fields: Vec<&str> = output.split('\0').collect();

    let mut renames = BTreeMap::new();
    for &[_status, old_path, new_path] in fields.as_chunks().0 {
        renames.insert(old_path.to_owned(), new_path.to_owned());
    }
    Ok(renames)
}

/// Returns the days since the last commit of each tracked file called `name`, up to `max_days`.
pub fn file_ages(top: &Path, name: &str, max_days: u32) -> HashMap<String, u32> {
    let mut ages = HashMap::new();
    let tracked = run_or_empty(top, &["ls-tree", "-r", "-z", "--name-only", "HEAD"]);
    for path in records(&tracked) {
        if path::name(path) == name {
            ages.insert(path.to_owned(), max_days);
        }
    }

    let since = format!("--since={max_days}.days.ago");
    let pattern = format!(":(glob)**/{name}");
    let mut arguments = vec!["log", "-z", "--no-show-signature", "--format=%ct"];
    arguments.extend(["--name-only", &since, "--", &pattern]);
    let log = run_or_empty(top, &arguments);

    // The log has the time of each commit, and then the paths that the commit changed.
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
pub fn first_version(top: &Path, file: &str) -> Option<String> {
    let mut arguments = vec!["--literal-pathspecs", "log", "-1", "--no-show-signature"];
    arguments.extend(["--no-renames", "--diff-filter=A", "--format=%H", "--", file]);

    let commit = String::from_utf8(run_or_empty(top, &arguments)).ok()?;
    if commit.is_empty() {
        return None;
    }
    text_at(top, commit.trim(), file)
}

/// Returns the text of a file in a commit, if this clone has both.
pub fn text_at(top: &Path, commit: &str, file: &str) -> Option<String> {
    let bytes = run(top, &["cat-file", "blob", &format!("{commit}:{file}")]).ok()?;
    String::from_utf8(bytes).ok()
}
