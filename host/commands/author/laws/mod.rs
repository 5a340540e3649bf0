//! The laws that hold for every fixture of every rule, whatever result it expects.
//!
//! 1. No rule crashes, and the guard refuses no patch for a fault of a third party's rule.
//! 2. A comment above every line changes no finding ([`added_comments`]).
//! 3. Checking writes nothing, each patch applies alone, and the diff is what gets written
//!    ([`diffs`]).
//! 4. The result parses, and a second run changes nothing.
//! 5. Comments stay ([`lost_comments`]).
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

/// Returns a message for each way in which a trial breaks a law. `setup` is the one that ran it.
pub(super) fn find_broken(trial: &Trial, setup: &TrialSetup) -> Result<Vec<String>> {
    // After either of these, the other laws would only report the same fault again.
    for report in [&trial.report, &trial.report_after_fix] {
        let errors = find_rule_errors(report, setup);
        if !errors.is_empty() {
            return Ok(errors);
        }
    }
    if let Some(message) = find_patch_left(&trial.report_after_fix, setup) {
        return Ok(vec![message]);
    }

    let mut broken = Vec::new();
    broken.extend(added_comments::check(trial, setup)?);
    broken.extend(diffs::check_nothing_was_written(trial)?);
    broken.extend(diffs::check_each_patch_applies(trial)?);
    if trial.change.files.is_empty() {
        return Ok(broken);
    }

    broken.extend(lost_comments::check(trial, setup));
    broken.extend(windows::check(trial, setup)?);

    // The second run starts afresh from the disk, as a user's would.
    trial.change.write(&trial.repository.top)?;
    let second_report = setup.check_repository(&trial.repository)?;
    broken.extend(find_rule_errors(&second_report, setup));
    broken.extend(find_patch_left(&second_report, setup));
    broken.extend(find_new_syntax_errors(&trial.report, &second_report));

    broken.extend(diffs::check_diff_undoes_the_write(trial)?);
    Ok(broken)
}

/// Lists the crashes in a report, and the refusals that a third party's rule is to blame for.
///
/// The built-in rules leave some cases to the guard, and their fixtures expect those refusals.
fn find_rule_errors(report: &Report, setup: &TrialSetup) -> Vec<String> {
    let mut errors = find_crashes(report);
    if setup.tests_built_in_rules() {
        return errors;
    }

    // The guard has parsed each patch's result, and looked in it for new errors and lost state.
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

/// Returns a message if the report on the result has a patch that another run would apply.
fn find_patch_left(report: &Report, setup: &TrialSetup) -> Option<String> {
    let patch = report.patches.iter().find(|patch| setup.applies(patch))?;
    Some(format!(
        "a second run must change nothing, but {} still has a patch for the result",
        patch.rule
    ))
}

/// Returns a message for each file that parsed before the fix, and no longer does.
fn find_new_syntax_errors(before: &Report, after: &Report) -> Vec<String> {
    let known = files_with_syntax_errors(before);

    let mut messages = Vec::new();
    for path in files_with_syntax_errors(after) {
        if !known.contains(&path) {
            messages.push(format!("the result must parse, but {path} does not"));
        }
    }
    messages
}

fn files_with_syntax_errors(report: &Report) -> Vec<&str> {
    let findings = report.findings.iter();
    let errors = findings.filter(|finding| finding.rule == SYNTAX_ERROR);
    errors.map(|finding| finding.path.as_str()).collect()
}
