//! Checks the laws about diffs: a check writes no files, each patch applies on its own, and the
//! printed diff matches what `fix` writes.
//!
//! A law is an invariant that is checked for every fixture (see the parent module). The diffs are
//! validated with `git apply`, and those checks are skipped if git is not installed.

use std::io::{ErrorKind, Seek, Write};
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};

use crate::commands::author::archive;
use crate::commands::author::trial::Trial;

/// Returns a failure message if the trial modified any file on disk.
pub(super) fn find_unexpected_write(trial: &Trial) -> Result<Option<String>> {
    if files_match_input(trial)? {
        return Ok(None);
    }
    let message = "`check` and `fix --diff` must write nothing, but the files have changed";
    Ok(Some(message.to_owned()))
}

/// Returns a failure message for each patch that `git apply` rejects when applied on its own.
pub(super) fn find_inapplicable_patches(trial: &Trial) -> Result<Vec<String>> {
    let mut messages = Vec::new();
    for patch in &trial.report.patches {
        let outcome = git_apply(&trial.repository.top, &patch.diff, "--check")?;
        if let ApplyOutcome::Refused { cause } = outcome {
            let rule = &patch.rule;
            messages.push(format!(
                "each patch must apply alone, but that of {rule} does not: {cause}"
            ));
        }
    }
    Ok(messages)
}

/// Applies the diff in reverse, and returns a failure message unless that restores the original
/// files. The caller must have written the trial's change to disk.
pub(super) fn find_diff_mismatch(trial: &Trial) -> Result<Option<String>> {
    let cause = match git_apply(&trial.repository.top, &trial.change.diff(), "--reverse")? {
        ApplyOutcome::Refused { cause } => cause,
        ApplyOutcome::Done if !files_match_input(trial)? => "in reverse, it leaves changes".into(),
        ApplyOutcome::Done | ApplyOutcome::NoGit => return Ok(None),
    };
    Ok(Some(format!("the diff must be what `fix` writes: {cause}")))
}

/// Returns whether the files on disk equal the fixture's input files, ignoring symbolic links.
fn files_match_input(trial: &Trial) -> Result<bool> {
    let mut input_files = trial.revisions.head.clone();
    input_files.retain(|path, _| !archive::is_link(path));
    Ok(trial.repository.read_files()? == input_files)
}

/// The outcome of running `git apply`.
enum ApplyOutcome {
    Done,
    Refused { cause: String },
    NoGit,
}

fn git_apply(top: &Path, diff: &str, flag: &str) -> Result<ApplyOutcome> {
    let mut input = tempfile::tempfile().context("Cannot make a temporary file. Check TMPDIR")?;
    input.write_all(diff.as_bytes())?;
    input.rewind()?;

    let mut git = Command::new("git");
    git.current_dir(top).stdin(input);
    git.args(["apply", "--whitespace=nowarn", flag]);

    // Isolate git from any enclosing repository and from the user's configuration.
    git.env_remove("GIT_DIR").env_remove("GIT_WORK_TREE");
    git.env("GIT_CEILING_DIRECTORIES", top.parent().unwrap_or(top));
    // This file does not exist, so git reads no global configuration.
    git.env("GIT_CONFIG_GLOBAL", top.join(".git/no-config"));
    git.env("GIT_CONFIG_NOSYSTEM", "1");

    let output = match git.output() {
        Ok(output) => output,
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(ApplyOutcome::NoGit),
        Err(error) => return Err(error).context("Cannot run git"),
    };
    if output.status.success() {
        return Ok(ApplyOutcome::Done);
    }
    let cause = String::from_utf8_lossy(&output.stderr).trim().to_owned();
    Ok(ApplyOutcome::Refused { cause })
}
