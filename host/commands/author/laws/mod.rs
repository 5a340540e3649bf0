//! Checks the *laws*: invariants that every rule must satisfy on every fixture, regardless of the
//! fixture's expected output. `Fixture::run` calls this after a *trial*, which is one run of the
//! rules on the fixture's files.
//!
//! 1. No rule crashes, and the guard (the host's validation of patches) rejects no patch because
//!    of a bug in a third-party rule.
//! 2. A comment above every line changes no finding ([`added_comments`]).
//! 3. Checking writes nothing, each patch applies alone, and the diff is what gets written
//!    ([`diffs`]).
//! 4. The result parses, and a second run changes nothing.
//! 5. Comments are preserved ([`lost_comments`]).
//! 6. A copy with CRLF, a byte order mark and no final newline changes in the same way
//!    ([`windows`]).

mod added_comments;
mod diffs;
mod lost_comments;
mod windows;

use anyhow::Result;

use super::trial::{Trial, TrialSetup};
use crate::report::{RefusalKind, Report};

const SYNTAX_ERROR: &str = "terraform/syntax-error";

/// Returns a message for each violation of a law. `setup` must be the setup that ran `trial`.
pub(super) fn find_violations(trial: &Trial, setup: &TrialSetup) -> Result<Vec<String>> {
    // Return early on a rule error or a remaining patch, since the other laws would only report the
    // same problem again.
    for report in [&trial.report, &trial.report_after_fix] {
        let errors = find_rule_errors(report, setup);
        if !errors.is_empty() {
            return Ok(errors);
        }
    }
    if let Some(message) = find_remaining_patch(&trial.report_after_fix, setup) {
        return Ok(vec![message]);
    }

    let mut violations = Vec::new();
    violations.extend(added_comments::find_violations(trial, setup)?);
    violations.extend(diffs::find_unexpected_write(trial)?);
    violations.extend(diffs::find_inapplicable_patches(trial)?);
    if trial.change.files.is_empty() {
        return Ok(violations);
    }

    violations.extend(lost_comments::find_violations(trial, setup));
    violations.extend(windows::find_violations(trial, setup)?);

    // Write the change and analyze the files from disk again, as a user's second run would.
    trial.change.write(&trial.repository.top)?;
    let second_report = setup.check_repository(&trial.repository)?;
    violations.extend(find_rule_errors(&second_report, setup));
    violations.extend(find_remaining_patch(&second_report, setup));
    violations.extend(find_new_syntax_errors(&trial.report, &second_report));

    violations.extend(diffs::find_diff_mismatch(trial)?);
    Ok(violations)
}

/// Returns the crashes in a report, and the patch refusals caused by a bug in a third-party rule.
///
/// Refusals are not errors for built-in rules, which deliberately rely on the guard in some cases.
fn find_rule_errors(report: &Report, setup: &TrialSetup) -> Vec<String> {
    let mut errors = find_crashes(report);
    if setup.tests_built_in_rules() {
        return errors;
    }

    // The guard has already checked each patch for syntax errors, new errors and lost state, so it
    // is enough to collect its refusals.
    for finding in &report.findings {
        if let Some(reason) = &finding.fix.reason
            && finding
                .fix
                .refusal
                .is_some_and(RefusalKind::blames_the_rule)
        {
            errors.push(format!("{}:{}: {reason}", finding.path, finding.line));
        }
    }

    errors.dedup();
    errors
}

fn find_crashes(report: &Report) -> Vec<String> {
    let mut crashes = Vec::new();
    for gap in &report.not_inspected {
        if gap.crash {
            crashes.push(gap.reason.clone());
        }
    }
    crashes
}

/// Returns a failure message if a report on the fixed files still contains an applicable patch.
fn find_remaining_patch(report: &Report, setup: &TrialSetup) -> Option<String> {
    let patch = report.patches.iter().find(|patch| setup.applies(patch))?;
    Some(format!(
        "a second run must change nothing, but {} still has a patch for the result",
        patch.rule
    ))
}

/// Returns a message for each file that parsed before the fix, and no longer does.
fn find_new_syntax_errors(before: &Report, after: &Report) -> Vec<String> {
    let already_invalid_files = files_with_syntax_errors(before);

    let mut messages = Vec::new();
    for path in files_with_syntax_errors(after) {
        if !already_invalid_files.contains(&path) {
            messages.push(format!("the result must parse, but {path} does not"));
        }
    }
    messages
}

fn files_with_syntax_errors(report: &Report) -> Vec<&str> {
    report
        .findings
        .iter()
        .filter(|finding| finding.rule == SYNTAX_ERROR)
        .map(|finding| finding.path.as_str())
        .collect()
}
