//! The law that files change in the same way when they are saved as some Windows editors do:
//! with CRLF, a byte order mark and no final newline.

use anyhow::Result;

use super::{diffs, find_crashes};
use crate::commands::author::trial::{Trial, TrialSetup};
use crate::model::MIGRATIONS_FILE;
use crate::syntax::BYTE_ORDER_MARK;

const ENDINGS: [&str; 4] = [".tf", ".tofu", ".yaml", ".yml"];

/// Runs the trial again on such a copy, and returns a message for each difference.
pub(super) fn check(trial: &Trial, setup: &TrialSetup) -> Result<Vec<String>> {
    let on_windows = setup.run(trial.revisions.rewritten(save_on_windows))?;
    let mut messages = find_crashes(&on_windows.report);

    let mut paths = trial
        .change
        .files
        .keys()
        .chain(on_windows.change.files.keys());
    if let Some(path) = paths.find(|path| !changes_alike(path, trial, &on_windows, setup)) {
        messages.push(format!(
            "{path} must change in the same way when it has CRLF, a byte order mark and no final \
             newline. Count in bytes, from the spans"
        ));
    } else {
        on_windows.change.write(&on_windows.repository.top)?;
        messages.extend(diffs::check_diff_undoes_the_write(&on_windows)?);
    }
    Ok(messages)
}

/// Returns the text as saved on Windows if the file is code or a manifest, and else as it is.
fn save_on_windows(path: &str, text: &str) -> String {
    if !is_source(path, text) {
        return text.to_owned();
    }
    let text = text.trim_end_matches('\n').replace('\n', "\r\n");
    format!("{BYTE_ORDER_MARK}{text}")
}

fn is_source(path: &str, text: &str) -> bool {
    let is_json_manifest =
        path.ends_with(".json") && !path.ends_with(".tf.json") && text.contains("\"apiVersion\"");
    is_json_manifest || ENDINGS.iter().any(|ending| path.ends_with(ending))
}

/// Returns whether a file's two results differ only in the way that its two inputs did.
fn changes_alike(path: &str, trial: &Trial, on_windows: &Trial, setup: &TrialSetup) -> bool {
    let (Some(plain), Some(actual)) = (result_of(path, trial), result_of(path, on_windows)) else {
        return false;
    };

    let Some(original) = trial.change.originals.get(path) else {
        // A new file takes the line endings of the code beside it, and a third party's may have
        // none beside it.
        if setup.tests_built_in_rules() && is_source(path, &plain) {
            return actual == plain.replace('\n', "\r\n");
        }
        return actual.replace("\r\n", "\n") == plain;
    };

    if trial.change.deletes(path) {
        return on_windows.change.deletes(path);
    }

    // Text that is added at the end brings its own line break.
    let expected = save_on_windows(path, &plain);
    if may_have_grown(path, original, &plain) {
        actual.trim_end() == expected.trim_end()
    } else {
        actual == expected
    }
}

/// Returns a file's new text, if the trial changed it.
fn result_of(path: &str, trial: &Trial) -> Option<String> {
    let text = trial.change.files.get(path)?;
    Some(trial.repository.without_folder(text))
}

fn may_have_grown(path: &str, old_text: &str, new_text: &str) -> bool {
    path.ends_with(MIGRATIONS_FILE)
        || old_text.lines().last() != new_text.lines().last()
        || old_text.lines().count() != new_text.lines().count()
}
