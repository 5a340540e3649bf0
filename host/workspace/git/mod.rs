//! Runs the `git` executable to inspect the checkout and to read other revisions.
//!
//! This file spawns the process and handles its output. The submodules implement the individual
//! queries. Throughout, `repo_root` is the root folder of the working tree.

mod checkout;
mod history;
mod objects;
mod trees;

use std::io::{Seek, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result, bail};

pub(super) use checkout::{
    GitFolders, config_values, has_git_entry, is_repository, read_git_file, seems_sparse,
};
pub use checkout::{ignored, remotes};
pub(super) use history::{
    file_ages, is_ancestor, list_renames, merge_base_during_merge, merge_base_with_head,
    resolve_commit,
};
pub use history::{first_version, resolve_published_commit, text_at};
pub(super) use objects::{Blob, CommitListing, LINK_MODE, SUBMODULE_MODE, blob_sizes, read_blobs};
pub(super) use trees::{PendingLink, add_links, add_unresolved_links, checkout_differences};
pub use trees::{read_standalone_tree, read_tree_sharing_checkout, read_tree_sharing_commit};

/// Whether git may fetch missing objects. Set by [`allow_fetching`].
static MAY_FETCH: AtomicBool = AtomicBool::new(false);

/// Allows git to fetch objects that are missing from a partial clone, for the rest of this process.
/// By default, git makes no network connections.
pub fn allow_fetching() {
    MAY_FETCH.store(true, Ordering::Relaxed);
}

/// Runs git in `repo_root`, and returns its stdout. On failure, the error contains git's stderr.
pub fn run(repo_root: &Path, arguments: &[&str]) -> Result<Vec<u8>> {
    run_with_stdin(repo_root, arguments, Stdio::null())
}

/// Runs git, and returns its stdout as a trimmed string.
pub(super) fn run_for_text(repo_root: &Path, arguments: &[&str]) -> Result<String> {
    let output = run(repo_root, arguments)?;
    Ok(String::from_utf8_lossy(&output).trim().to_owned())
}

/// Splits the NUL-separated output of a command run with `-z`, skipping records that are not UTF-8.
pub(super) fn records(output: &[u8]) -> impl Iterator<Item = &str> {
    output
        .split(|byte| *byte == 0)
        .filter(|record| !record.is_empty())
        .filter_map(|record| std::str::from_utf8(record).ok())
}

/// Runs git, and returns empty output if it fails.
///
/// A failure is indistinguishable from an empty result, so patches must not depend on this output.
fn run_or_empty(repo_root: &Path, arguments: &[&str]) -> Vec<u8> {
    if !is_repository(repo_root) {
        return Vec::new();
    }
    run(repo_root, arguments).unwrap_or_default()
}

/// Runs git with `input` on its stdin.
fn run_with_input(repo_root: &Path, arguments: &[&str], input: &str) -> Result<Vec<u8>> {
    // Pass the input through a temporary file. A pipe could deadlock: it fills up while git waits
    // for its output to be read.
    let mut file = tempfile::tempfile().context("Cannot make a temporary file. Check TMPDIR")?;
    file.write_all(input.as_bytes())?;
    file.rewind()?;

    run_with_stdin(repo_root, arguments, file.into())
}

fn run_with_stdin(repo_root: &Path, arguments: &[&str], stdin: Stdio) -> Result<Vec<u8>> {
    let mut git = Command::new("git");
    git.arg("-C").arg(repo_root);
    // Disable the file system monitor, which would run a program chosen by the repository's
    // configuration.
    git.args(["-c", "core.fsmonitor=false"]);
    git.args(arguments);
    git.stdin(stdin);

    // Stop git from refreshing the index as a side effect, which would write to the repository.
    git.env("GIT_OPTIONAL_LOCKS", "0");
    if !MAY_FETCH.load(Ordering::Relaxed) {
        git.env("GIT_NO_LAZY_FETCH", "1");
        // Also disallow every protocol, because older versions of git ignore `GIT_NO_LAZY_FETCH`.
        git.env("GIT_ALLOW_PROTOCOL", "");
    }

    let output = git
        .output()
        .context("Cannot run git. Install it, and put it on the PATH")?;
    if !output.status.success() {
        let subcommand = arguments.first().unwrap_or(&"");
        let message = String::from_utf8_lossy(&output.stderr);
        bail!("git {subcommand}: {}", message.trim());
    }
    Ok(output.stdout)
}
