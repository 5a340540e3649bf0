//! Writes the `regraft fix` commands that a reader can paste into a shell.
//!
//! The Markdown and SARIF reports show one with each patch. A command repeats the check's options,
//! but selects only the patch's rule and directories.

use std::collections::BTreeSet;

use crate::report::{Patch, Report, Safety};
use crate::workspace::path;

/// The maximum number of paths in a command. Beyond it, their common ancestor is used instead.
const MAX_PATHS: usize = 8;

/// Returns the one command that applies `patch`, when it is run at the top of the repository.
///
/// ```text
/// regraft fix --select acme/old-type --set 'a=b c' envs/prod
/// ```
pub fn fix_command(report: &Report, patch: &Patch) -> String {
    let mut arguments = vec!["--select".to_owned(), patch.rule.clone()];
    if patch.safety == Safety::Unsafe {
        arguments.push("--unsafe".to_owned());
    }

    // Copy the run's flags, except `--select` and the paths: those are additive, and would select
    // other patches too. `fix_arguments` is flag-value pairs, followed by the paths.
    for pair in report.fix_arguments.chunks(2) {
        let flag = &pair[0];
        if !flag.starts_with("--") {
            break;
        }
        if flag != "--select" {
            arguments.extend_from_slice(pair);
        }
    }

    for folder in folders_to_fix(patch) {
        if folder.starts_with('-') {
            // Add `./` so that the path is not parsed as a flag.
            arguments.push(format!("./{folder}"));
        } else if folder != "." {
            arguments.push(folder.to_owned());
        }
    }
    shell_command(&arguments)
}

/// Returns the command that repeats the run as a fix, with all its selections and paths.
pub(super) fn fix_all_command(report: &Report) -> String {
    shell_command(&report.fix_arguments)
}

/// Lists the directories of the patch's roots and files, omitting any that is inside another.
fn folders_to_fix(patch: &Patch) -> Vec<&str> {
    let mut folders: BTreeSet<&str> = patch.roots.iter().map(String::as_str).collect();
    for file in &patch.files {
        folders.insert(path::parent(file));
    }

    let mut outermost = Vec::new();
    for &folder in &folders {
        // `ancestors` starts with the folder itself, which is skipped.
        if !path::ancestors(folder)
            .skip(1)
            .any(|ancestor| folders.contains(ancestor))
        {
            outermost.push(folder);
        }
    }

    if outermost.len() > MAX_PATHS {
        return vec![common_ancestor(&outermost)];
    }
    outermost
}

/// Returns the deepest directory that contains all of `folders`, which must not be empty.
fn common_ancestor<'a>(folders: &[&'a str]) -> &'a str {
    for ancestor in path::ancestors(folders[0]) {
        if folders
            .iter()
            .all(|folder| path::is_within(folder, ancestor))
        {
            return ancestor;
        }
    }
    "."
}

/// Joins the arguments into a command, and quotes those that a shell would change.
fn shell_command(arguments: &[String]) -> String {
    let mut command = "regraft fix".to_owned();
    for argument in arguments {
        if !argument.is_empty() && argument.chars().all(is_safe_in_shell) {
            command += &format!(" {argument}");
        } else {
            // Nothing can be escaped inside single quotes, so `it's` is written as `'it'\''s'`.
            command += &format!(" '{}'", argument.replace('\'', r"'\''"));
        }
    }
    command
}

/// Returns whether a POSIX shell treats a character literally when it is unquoted.
fn is_safe_in_shell(character: char) -> bool {
    character.is_ascii_alphanumeric() || "-_./=@:,+".contains(character)
}
