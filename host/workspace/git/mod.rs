//! Runs git, to ask about the checkout and to read revisions.
//!
//! This file starts the program, and the modules below it put the questions. In all of them, `top`
//! is the top folder of the repository.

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
pub use history::{first_version, published_commit, text_at};
pub(super) use objects::{Blob, CommitListing, LINK_MODE, SUBMODULE_MODE, blob_sizes, read_blobs};
pub(super) use trees::{PendingLink, add_links, add_stray_links, checkout_differences};
pub use trees::{tree_at, tree_beside, tree_of};

static MAY_FETCH: AtomicBool = AtomicBool::new(false);

/// Lets git fetch what a partial clone lacks, for the rest of this process. Without this call, git
/// opens no socket.
pub fn allow_fetching() {
    MAY_FETCH.store(true, Ordering::Relaxed);
}

/// Runs git in `top`, and returns its output. The error holds what git said.
pub fn run(top: &Path, arguments: &[&str]) -> Result<Vec<u8>> {
    run_with_stdin(top, arguments, Stdio::null())
}

/// Runs git, and returns its output as text without the space around it.
pub(super) fn run_for_text(top: &Path, arguments: &[&str]) -> Result<String> {
    let output = run(top, arguments)?;
    Ok(String::from_utf8_lossy(&output).trim().to_owned())
}

/// Splits the output of a command that ran with `-z`. Records that are not UTF-8 are left out.
pub(super) fn records(output: &[u8]) -> impl Iterator<Item = &str> {
    output
        .split(|byte| *byte == 0)
        .filter(|record| !record.is_empty())
        .filter_map(|record| std::str::from_utf8(record).ok())
}

/// Runs git, and takes a failure for an empty answer. No patch may rest on such an answer.
fn run_or_empty(top: &Path, arguments: &[&str]) -> Vec<u8> {
    if !is_repository(top) {
        return Vec::new();
    }
    run(top, arguments).unwrap_or_default()
}

/// Runs git with a text as its input.
fn run_with_input(top: &Path, arguments: &[&str], input: &str) -> Result<Vec<u8>> {
    // A pipe would fill up while git waits for its output to be read, so the input is a file.
    let mut file = tempfile::tempfile().context("Cannot make a temporary file. Check TMPDIR")?;
    file.write_all(input.as_bytes())?;
    file.rewind()?;

    run_with_stdin(top, arguments, file.into())
}

fn run_with_stdin(top: &Path, arguments: &[&str], stdin: Stdio) -> Result<Vec<u8>> {
    let mut git = Command::new("git");
    git.arg("-C").arg(top);
    // A monitor is a program that the repository's configuration names, so it must not run.
    git.args(["-c", "core.fsmonitor=false"]);
    git.args(arguments);
    git.stdin(stdin);

    git.env("GIT_OPTIONAL_LOCKS", "0");
    if !MAY_FETCH.load(Ordering::Relaxed) {
        git.env("GIT_NO_LAZY_FETCH", "1");
        // A git that is too old for that variable is stopped by an empty list of protocols.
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
