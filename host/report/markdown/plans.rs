//! The verdicts on real plans.

use super::list;
use crate::report::escape::{code, prose};
use crate::report::{Report, Verdict, Violation};

/// Together they take about `room` bytes at most. An unsound plan comes before any sound one.
pub(super) fn render(report: &Report, room: usize) -> String {
    if report.verdicts.is_empty() {
        return String::new();
    }
    let mut verdicts: Vec<&Verdict> = report.verdicts.iter().collect();
    verdicts.sort_by_key(|verdict| verdict.violations.is_empty());
    let compose = |items: usize| {
        let violation = |it: &Violation| format!("{} {}", code(&it.address), prose(&it.message));
        let line = |verdict: &&Verdict| {
            let details: String = list(&verdict.violations, items, violation)
                .trim_end()
                .lines()
                .map(|line| format!("\n  {line}"))
                .collect();
            format!(
                "{} {}: {}{details}",
                if verdict.violations.is_empty() {
                    "✅"
                } else {
                    "❌"
                },
                code(&verdict.plan),
                verdict.summary()
            )
        };
        format!("#### Plans\n\n{}", list(&verdicts, items, line))
    };
    [200, 50, 20, 5, 1]
        .into_iter()
        .map(compose)
        .find(|text| text.len() <= room)
        .unwrap_or_default()
}
