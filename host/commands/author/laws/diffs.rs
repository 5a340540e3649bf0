//! The laws on diffs, with `git apply` as their judge. Where there is no git, they are skipped.

use std::io::{ErrorKind, Seek, Write};
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};

use crate::commands::author::archive;
use crate::commands::author::trial::Trial;

/// Checks that the repository still holds the files that the trial was given.
pub(super) fn check_nothing_was_written(trial: &Trial) -> Result<Option<String>> {
    if holds_the_given_files(trial)? {
        return Ok(None);
    }
    let message = "`check` and `fix --diff` must write nothing, but the files have changed";
    Ok(Some(message.to_owned()))
}

/// Checks that each patch of the report applies without the others.
pub(super) fn check_each_patch_applies(trial: &Trial) -> Result<Vec<String>> {
    let mut messages = Vec::new();
    for patch in &trial.report.patches {
        let outcome = git_apply(&trial.repository.top, &patch.diff, "--check")?;
        if let Applied::Refused { cause } = outcome {
            let rule = &patch.rule;
            messages.push(format!(
                "each patch must apply alone, but that of {rule} does not: {cause}"
            ));
        }
    }
    Ok(messages)
}

/// Checks that the diff, in reverse, restores the files. The change must have been written.
pub(super) fn check_diff_undoes_the_write(trial: &Trial) -> Result<Option<String>> {
    let cause = match git_apply(&trial.repository.top, &trial.change.diff(), "--reverse")? {
        Applied::Refused { cause } => cause,
        Applied::Done if !holds_the_given_files(trial)? => "in reverse, it leaves changes".into(),
        Applied::Done | Applied::NoGit => return Ok(None),
    };
    Ok(Some(format!("the diff must be what `fix` writes: {cause}")))
}

fn holds_the_given_files(trial: &Trial) -> Result<bool> {
    let mut given = trial.revisions.head.clone();
    given.retain(|path, _| !archive::is_link(path));
    Ok(trial.repository.read_files()? == given)
}

/// How a run of `git apply` came out.
enum Applied {
    Done,
    Refused { cause: String },
    NoGit,
}

fn git_apply(top: &Path, diff: &str, flag: &str) -> Result<Applied> {
    let mut input = tempfile::tempfile().context("Cannot make a temporary file. Check TMPDIR")?;
    input.write_all(diff.as_bytes())?;
    input.rewind()?;

    let mut git = Command::new("git");
    git.current_dir(top).stdin(input);
    git.args(["apply", "--whitespace=nowarn", flag]);

    // No repository around the folder and no setting of the user's may change what git does.
    git.env_remove("GIT_DIR").env_remove("GIT_WORK_TREE");
    git.env("GIT_CEILING_DIRECTORIES", top.parent().unwrap_or(top));
    git.env("GIT_CONFIG_GLOBAL", top.join(".git/no-config"));
    git.env("GIT_CONFIG_NOSYSTEM", "1");

    let output = match git.output() {
        Ok(output) => output,
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Applied::NoGit),
        Err(error) => return Err(error).context("Cannot run git"),
    };
    if output.status.success() {
        return Ok(Applied::Done);
    }
    let cause = String::from_utf8_lossy(&output.stderr).trim().to_owned();
    Ok(Applied::Refused { cause })
}
