//! Renders the "Plans" section of the Markdown report.
//!
//! A *verdict* is the result of checking a real Terraform plan that the user supplied. A
//! *violation* is a change in that plan which a migration must not make.

use super::{bullet_list, longest_that_fits};
use crate::report::escape::{code, prose};
use crate::report::{Report, Verdict, Violation};

/// Lists the verdicts in at most `room` bytes. Plans with violations come first.
pub(super) fn render(report: &Report, room: usize) -> String {
    if report.verdicts.is_empty() {
        return String::new();
    }

    let mut verdicts: Vec<&Verdict> = report.verdicts.iter().collect();
    // `false` sorts before `true`.
    verdicts.sort_by_key(|verdict| verdict.has_passed());

    longest_that_fits(room, |limit| list_verdicts(&verdicts, limit))
}

fn list_verdicts(verdicts: &[&Verdict], limit: usize) -> String {
    let list = bullet_list(verdicts, limit, |verdict| describe_verdict(verdict, limit));
    format!("#### Plans\n\n{list}")
}

/// Describes a verdict in one line, with up to `limit` violations in a nested list.
fn describe_verdict(verdict: &Verdict, limit: usize) -> String {
    let icon = if verdict.has_passed() { "✅" } else { "❌" };
    let mut text = format!("{icon} {}: {}", code(&verdict.plan), verdict.summary());

    let violations = bullet_list(&verdict.violations, limit, describe_violation);
    for line in violations.trim_end().lines() {
        text += &format!("\n  {line}");
    }
    text
}

fn describe_violation(violation: &Violation) -> String {
    format!("{} {}", code(&violation.address), prose(&violation.message))
}
