//! The laws that hold for every fixture of every rule, whatever result it expects.
//!
//! 1. The rule does not crash, and the guard refuses no patch for a fault of the rule's.
//! 2. A second run changes nothing.
//! 3. Only an unsafe patch loses a comment.
//! 4. Files with CRLF and a byte order mark change in the same way.

use anyhow::Result;

use super::archive::Files;
use super::trial::{Trial, TrialSetup};
use crate::model::MIGRATIONS_FILE;
use crate::patch::blames_the_rule;
use crate::report::Report;

const BYTE_ORDER_MARK: char = '\u{feff}';

/// Returns a message for each way in which a trial breaks a law. `setup` is the one that ran it.
pub(super) fn find_broken(trial: &Trial, setup: &TrialSetup) -> Result<Vec<String>> {
    for report in [&trial.report, &trial.report_after_fix] {
        let errors = find_rule_errors(report);
        if !errors.is_empty() {
            return Ok(errors);
        }
    }

    if let Some(patch) = trial.report_after_fix.patches.first() {
        return Ok(vec![format!(
            "a second run must change nothing, but {} still has a patch for the result",
            patch.rule
        )]);
    }

    let mut broken = Vec::new();
    if trial.change.files.is_empty() {
        return Ok(broken);
    }
    if !trial.applied_unsafe_patch {
        broken.extend(find_lost_comments(trial));
    }

    let on_windows = setup.run(as_saved_on_windows(&trial.files))?;
    if let Some(path) = find_file_that_differs(trial, &on_windows) {
        broken.push(format!(
            "{path} must change in the same way when it has CRLF and a byte order mark. \
             Count in bytes, from the spans"
        ));
    }
    Ok(broken)
}

/// Lists the crashes in a report, and the refusals that the rule is to blame for.
fn find_rule_errors(report: &Report) -> Vec<String> {
    let mut errors = Vec::new();
    for gap in &report.not_inspected {
        if gap.crash {
            errors.push(gap.reason.clone());
        }
    }

    // The guard has parsed each patch's result, and looked in it for new errors and lost state.
    for finding in &report.findings {
        if let Some(reason) = &finding.fix.reason
            && blames_the_rule(reason)
        {
            errors.push(format!("{}:{}: {reason}", finding.path, finding.line));
        }
    }

    errors.dedup();
    errors
}

/// Returns a message for the first comment that each changed file has lost.
fn find_lost_comments(trial: &Trial) -> Vec<String> {
    let mut messages = Vec::new();
    for (path, new_text) in &trial.change.files {
        if path.ends_with(MIGRATIONS_FILE) || path.ends_with(".md") {
            continue;
        }
        let Some(old_text) = trial.files.get(path) else {
            continue;
        };

        let mut comments = old_text.lines().filter_map(find_comment);
        if let Some(lost) = comments.find(|comment| !new_text.contains(comment)) {
            messages.push(format!(
                "only an unsafe patch may lose a comment, but {path} lost `{lost}`"
            ));
        }
    }
    messages
}

/// Finds the comment that ends a line of HCL or YAML.
fn find_comment(line: &str) -> Option<&str> {
    let mut in_string = false;
    let mut after_space = true;

    for (offset, character) in line.char_indices() {
        let rest = &line[offset..];
        if after_space && !in_string && (rest.starts_with('#') || rest.starts_with("//")) {
            return Some(rest.trim_end());
        }

        if character == '"' {
            in_string = !in_string;
        }
        after_space = character.is_whitespace();
    }
    None
}

/// Gives each HCL and YAML file a byte order mark and CRLF line endings.
fn as_saved_on_windows(files: &Files) -> Files {
    const EXTENSIONS: [&str; 4] = [".tf", ".tofu", ".yaml", ".yml"];

    let mut files = files.clone();
    for (path, text) in &mut files {
        if EXTENSIONS.iter().any(|extension| path.ends_with(extension)) {
            *text = format!("{BYTE_ORDER_MARK}{}", text.replace('\n', "\r\n"));
        }
    }
    files
}

/// Finds a changed file whose result on Windows differs in more than the mark and line endings.
fn find_file_that_differs<'t>(trial: &'t Trial, on_windows: &Trial) -> Option<&'t str> {
    for (path, text) in &trial.change.files {
        let Some(windows_text) = on_windows.change.files.get(path) else {
            return Some(path);
        };
        let without_mark = windows_text.trim_start_matches(BYTE_ORDER_MARK);
        if without_mark.replace("\r\n", "\n") != *text {
            return Some(path);
        }
    }
    None
}
