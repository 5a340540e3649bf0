//! Renders the first line of the Markdown report, which summarises the result of the check.
//!
//! For example:
//!
//! ```text
//! ⚠️ regraft: no new errors; 1 finding to migrate, 1 with a patch
//! ```

use super::scope::ChangeScope;
use crate::report::{FixStatus, Severity, format_count};

/// Renders the headline. Silenced findings are always mentioned, whether the check passes or fails.
pub(super) fn render(scope: &ChangeScope) -> String {
    let silenced = scope.report.silenced_clause();

    if let Some(failure) = describe_failure(scope) {
        return match silenced {
            Some(silenced) => format!("❌ regraft: {failure}; {silenced}"),
            None => format!("❌ regraft: {failure}"),
        };
    }

    let Pass { icon, text } = describe_pass(scope);
    let Some(silenced) = silenced else {
        return format!("{icon} regraft: {text}");
    };
    // Leave out "nothing to migrate", which would mislead if the findings were only silenced.
    if scope.findings.is_empty() && scope.not_inspected.is_empty() {
        return format!("⚠️ regraft: {silenced}");
    }
    format!("⚠️ regraft: {silenced}; besides that, {text}")
}

/// Returns the most serious reason why the change fails, or `None` if it passes.
fn describe_failure(scope: &ChangeScope) -> Option<String> {
    let report = scope.report;

    let failures = scope.failures().len();
    if failures > 0 {
        let errors = format_count(failures, error_noun(scope));
        let mut text = format!("{errors} would fail or destroy something");
        if scope.findings.len() > failures {
            text += &format!("; {}", describe_remaining_work(scope));
        }
        return Some(text);
    }

    let unsound_plans = report
        .verdicts
        .iter()
        .filter(|verdict| !verdict.has_passed())
        .count();
    if unsound_plans > 0 {
        return Some(format!(
            "{} must not be applied",
            format_count(unsound_plans, "plan")
        ));
    }

    if report.crashed() {
        return Some("a rule crashed, so this check is incomplete".to_owned());
    }

    if scope
        .findings
        .iter()
        .any(|finding| report.can_fail_run(finding) && report.is_held_upgrade(finding))
    {
        let work = describe_remaining_work(scope);
        return Some(format!("the upgrade is held; {work}"));
    }
    None
}

/// The headline of a change that does not fail.
struct Pass {
    icon: &'static str,
    text: String,
}

/// Chooses the icon and text for a change that passes.
fn describe_pass(scope: &ChangeScope) -> Pass {
    if !scope.findings.is_empty() {
        let warns = scope
            .findings
            .iter()
            .any(|finding| finding.severity >= Severity::Warning);
        let work = describe_remaining_work(scope);
        return Pass {
            icon: if warns { "⚠️" } else { "ℹ️" },
            text: format!("no {}s; {work}", error_noun(scope)),
        };
    }

    if !scope.not_inspected.is_empty() || scope.has_row_with_gap() {
        return Pass {
            icon: "❔",
            text: "no findings, but some code was not inspected".to_owned(),
        };
    }

    let text = if scope.report.findings.is_empty() {
        "nothing to migrate"
    } else {
        "nothing to migrate in this change"
    };
    Pass {
        icon: "✅",
        text: text.to_owned(),
    }
}

/// Counts the findings that do not fail the run, and the places that were not inspected.
fn describe_remaining_work(scope: &ChangeScope) -> String {
    let mut remaining = 0;
    let mut fixable = 0;
    for finding in &scope.findings {
        if scope.is_failure(finding) {
            continue;
        }
        remaining += 1;
        if finding.fix.status == FixStatus::Available {
            fixable += 1;
        }
    }

    let findings = format_count(remaining, "finding");
    let mut text = format!("{findings} to migrate, {fixable} with a patch");
    if !scope.not_inspected.is_empty() {
        let places = format_count(scope.not_inspected.len(), "place");
        text += &format!("; {places} not inspected");
    }
    text
}

fn error_noun(scope: &ChangeScope) -> &'static str {
    if scope.report.is_about_a_change() {
        "new error"
    } else {
        "error"
    }
}
