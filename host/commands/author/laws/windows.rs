//! Checks the law that a fix makes the same change to files saved by a Windows editor.
//!
//! A law is an invariant that is checked for every fixture (see the parent module). This one
//! converts the fixture to CRLF line endings with a byte order mark and no final newline, which
//! exposes rules that miscalculate byte offsets.

use anyhow::Result;

use super::{diffs, find_crashes};
use crate::commands::author::trial::{Trial, TrialSetup};
use crate::model::MIGRATIONS_FILE;
use crate::syntax::BYTE_ORDER_MARK;

const SOURCE_EXTENSIONS: [&str; 4] = [".tf", ".tofu", ".yaml", ".yml"];

/// Repeats the trial on a Windows-style copy of the files, and returns any failure messages.
pub(super) fn find_violations(trial: &Trial, setup: &TrialSetup) -> Result<Vec<String>> {
    let windows_trial = setup.run(trial.revisions.rewritten(to_windows_style))?;
    let mut messages = find_crashes(&windows_trial.report);

    let mismatched_path = trial
        .change
        .files
        .keys()
        .chain(windows_trial.change.files.keys())
        .find(|path| !has_equivalent_change(path, trial, &windows_trial, setup));
    if let Some(path) = mismatched_path {
        messages.push(format!(
            "{path} must change in the same way when it has CRLF, a byte order mark and no final \
             newline. Count in bytes, from the spans"
        ));
    } else {
        windows_trial.change.write(&windows_trial.repository.top)?;
        messages.extend(diffs::find_diff_mismatch(&windows_trial)?);
    }
    Ok(messages)
}

/// Converts a source file to the Windows style. Other files are returned unchanged.
fn to_windows_style(path: &str, text: &str) -> String {
    if !is_source(path, text) {
        return text.to_owned();
    }
    let text = text.trim_end_matches('\n').replace('\n', "\r\n");
    format!("{BYTE_ORDER_MARK}{text}")
}

/// Returns whether a file is Terraform code, YAML or a Kubernetes manifest in JSON.
fn is_source(path: &str, text: &str) -> bool {
    let is_json_manifest =
        path.ends_with(".json") && !path.ends_with(".tf.json") && text.contains("\"apiVersion\"");
    is_json_manifest
        || SOURCE_EXTENSIONS
            .iter()
            .any(|ending| path.ends_with(ending))
}

/// Returns whether both trials made the same change to a file, apart from the Windows style.
fn has_equivalent_change(
    path: &str,
    trial: &Trial,
    windows_trial: &Trial,
    setup: &TrialSetup,
) -> bool {
    // The path comes from one of the two changes, so `None` means that only one trial changed it.
    let (Some(unix_text), Some(windows_text)) =
        (new_text_of(path, trial), new_text_of(path, windows_trial))
    else {
        return false;
    };

    let Some(original) = trial.change.originals.get(path) else {
        // The file is new, so it should use the line endings of the neighboring code. A third-party
        // rule may create a file with no code next to it, so accept either style there.
        if setup.tests_built_in_rules() && is_source(path, &unix_text) {
            return windows_text == unix_text.replace('\n', "\r\n");
        }
        return windows_text.replace("\r\n", "\n") == unix_text;
    };

    if trial.change.deletes(path) {
        return windows_trial.change.deletes(path);
    }

    // Ignore trailing whitespace if text may have been appended, since that adds a final newline.
    let expected = to_windows_style(path, &unix_text);
    if may_have_grown(path, original, &unix_text) {
        windows_text.trim_end() == expected.trim_end()
    } else {
        windows_text == expected
    }
}

/// Returns a file's new text, or `None` if the trial did not change the file.
fn new_text_of(path: &str, trial: &Trial) -> Option<String> {
    let text = trial.change.files.get(path)?;
    Some(trial.repository.without_folder(text))
}

/// Returns whether the change may have appended text to the end of the file.
fn may_have_grown(path: &str, old_text: &str, new_text: &str) -> bool {
    path.ends_with(MIGRATIONS_FILE)
        || old_text.lines().last() != new_text.lines().last()
        || old_text.lines().count() != new_text.lines().count()
}
