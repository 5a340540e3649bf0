//! The table of touched directories by category.

use std::cmp::Reverse;

use super::scope::Scope;
use crate::report::escape::cell;
use crate::report::{Category, Row, RowKind, Status};

/// Beyond this many lines, those that pass with nothing to count are summed up.
const SHORT_TABLE: usize = 8;

pub(super) fn render(scope: &Scope, limit: usize) -> String {
    let mut lines: Vec<(&Row, &str, &Category)> = Vec::new();
    for row in &scope.rows {
        let applicable = row
            .categories
            .iter()
            .filter(|(_, it)| it.status != Status::NotApplicable || it.resolved > 0);
        lines.extend(applicable.map(|(name, category)| (*row, name.as_str(), category)));
    }
    let all = lines.len();
    if all > SHORT_TABLE {
        lines.retain(|(_, _, it)| {
            it.status != Status::Pass || counts(it) != [0; 4] || it.resolved > 0
        });
    }
    lines.sort_by_key(|(_, _, it)| {
        Reverse((
            it.added > 0,
            it.status == Status::Fail,
            it.status == Status::Unknown,
        ))
    });

    let compared = scope.report.base.is_some();
    let mut out = String::new();
    if !lines.is_empty() {
        out += "| Root | Category | Status | Fixable | Blocked | Manual | Not inspected |";
        out += if compared {
            " Change |\n|---|---|---|--:|--:|--:|--:|---|\n"
        } else {
            "\n|---|---|---|--:|--:|--:|--:|\n"
        };
        for (row, name, category) in lines.iter().take(limit) {
            let kind = if row.kind == RowKind::Module {
                " (module)"
            } else {
                ""
            };
            let label = format!(
                "{}{kind} | {} | {}",
                cell(&row.path),
                cell(name),
                status(category.status)
            );
            out += &line(&label, &[category], compared);
        }
        if lines.len() > limit {
            let rest: Vec<_> = lines[limit..]
                .iter()
                .map(|(_, _, category)| *category)
                .collect();
            out += &line(&format!("… and {} more | |", rest.len()), &rest, compared);
        }
        out += "\n";
    }
    if all > lines.len() {
        out += &format!(
            "✅ Passing, and left out of the table: {} of {all} rows.\n\n",
            all - lines.len()
        );
    }
    out
}

fn line(label: &str, categories: &[&Category], compared: bool) -> String {
    let sum =
        |count: &dyn Fn(&Category) -> usize| categories.iter().map(|it| count(it)).sum::<usize>();
    let mut cells: Vec<_> = (0..4)
        .map(|column| sum(&|it| counts(it)[column]).to_string())
        .collect();
    if compared {
        cells.push(match (sum(&|it| it.added), sum(&|it| it.resolved)) {
            (0, 0) => "none".to_owned(),
            (added, 0) => format!("**+{added} new**"),
            (0, resolved) => format!("−{resolved} fixed"),
            (added, resolved) => format!("**+{added} new**, −{resolved} fixed"),
        });
    }
    format!("| {label} | {} |\n", cells.join(" | "))
}

fn counts(category: &Category) -> [usize; 4] {
    [
        category.fixable,
        category.blocked,
        category.manual,
        category.not_inspected,
    ]
}

fn status(status: Status) -> &'static str {
    match status {
        Status::Pass => "✅&nbsp;pass",
        Status::Fail => "❌&nbsp;fail",
        Status::Unknown => "❔&nbsp;unknown",
        Status::NotApplicable => "n/a",
    }
}
