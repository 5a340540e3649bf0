//! Renders the summary table of the Markdown report.
//!
//! The table has one line for each directory and *category* (a component's findings), with a status
//! and counts. Passing lines are omitted from a long table.

use std::cmp::Reverse;

use super::scope::ChangeScope;
use crate::report::escape::cell;
use crate::report::{Category, Row, RowKind, Status};

/// The number of lines above which the table omits those that pass with all counts at zero.
const SHORT_TABLE: usize = 8;

/// Renders up to `limit` lines, the most urgent first, and one more line with the totals of the
/// rest.
pub(super) fn render(scope: &ChangeScope, limit: usize) -> String {
    let mut lines = applicable_lines(scope);
    let total = lines.len();
    if total > SHORT_TABLE {
        lines.retain(|line| !is_clean(line.category));
    }
    lines.sort_by_key(|line| Reverse(urgency(line.category)));

    let mut text = String::new();
    if !lines.is_empty() {
        let has_base = scope.report.base.is_some();
        text += &Table { has_base }.render(&lines, limit);
    }

    let left_out = total - lines.len();
    if left_out > 0 {
        text += &format!("✅ Passing, and left out of the table: {left_out} of {total} rows.\n\n");
    }
    text
}

/// One category of one directory.
struct TableLine<'a> {
    row: &'a Row,
    name: &'a str,
    category: &'a Category,
}

/// Lists the categories whose component had something to check, in the head or in the base.
fn applicable_lines<'a>(scope: &ChangeScope<'a>) -> Vec<TableLine<'a>> {
    let mut lines = Vec::new();
    for row in &scope.rows {
        for (name, category) in &row.categories {
            if category.status != Status::NotApplicable || category.resolved > 0 {
                lines.push(TableLine {
                    row,
                    name,
                    category,
                });
            }
        }
    }
    lines
}

/// Returns whether a category passes with all of its counts at zero.
fn is_clean(category: &Category) -> bool {
    let findings = category.fixable + category.blocked + category.manual;
    category.status == Status::Pass && findings + category.not_inspected + category.resolved == 0
}

/// Ranks a category: first by whether it has new findings, and then by its status.
fn urgency(category: &Category) -> impl Ord + use<> {
    (
        category.added > 0,
        category.status == Status::Fail,
        category.status == Status::Unknown,
    )
}

struct Table {
    /// Whether there is a base revision. If so, a last column counts added and resolved findings.
    has_base: bool,
}

impl Table {
    fn render(&self, lines: &[TableLine], limit: usize) -> String {
        let mut text = self.render_header();

        let (visible_lines, rest) = lines.split_at(limit.min(lines.len()));
        for line in visible_lines {
            text += &self.render_line(&label_cells(line), line.category);
        }
        if !rest.is_empty() {
            text += &self.render_line(
                // The two pipes leave the cells for the category and the status empty.
                &format!("… and {} more | |", rest.len()),
                &sum_categories(rest),
            );
        }
        text + "\n"
    }

    fn render_header(&self) -> String {
        let titles = "| Root | Category | Status | Fixable | Blocked | Manual | Not inspected |";
        let alignments = "|---|---|---|--:|--:|--:|--:|";

        if self.has_base {
            format!("{titles} Change |\n{alignments}---|\n")
        } else {
            format!("{titles}\n{alignments}\n")
        }
    }

    /// Renders one line. `label` is its first three cells.
    fn render_line(&self, label: &str, counts: &Category) -> String {
        let mut text = format!(
            "| {label} | {} | {} | {} | {} |",
            counts.fixable, counts.blocked, counts.manual, counts.not_inspected
        );
        if self.has_base {
            text += &format!(" {} |", describe_change(counts));
        }
        text + "\n"
    }
}

/// Renders the cells for the directory, the category and the status.
fn label_cells(line: &TableLine) -> String {
    let mut directory = cell(&line.row.path);
    if line.row.kind == RowKind::Module {
        directory += " (module)";
    }

    let status = match line.category.status {
        Status::Pass => "✅&nbsp;pass",
        Status::Fail => "❌&nbsp;fail",
        Status::Unknown => "❔&nbsp;unknown",
        Status::NotApplicable => "n/a",
    };
    format!("{directory} | {} | {status}", cell(line.name))
}

fn describe_change(counts: &Category) -> String {
    match (counts.added, counts.resolved) {
        (0, 0) => "none".to_owned(),
        (added, 0) => format!("**+{added} new**"),
        (0, resolved) => format!("−{resolved} fixed"),
        (added, resolved) => format!("**+{added} new**, −{resolved} fixed"),
    }
}

/// Adds up the counts of several lines.
fn sum_categories(lines: &[TableLine]) -> Category {
    let mut sum = Category::default();
    for TableLine { category, .. } in lines {
        sum.fixable += category.fixable;
        sum.blocked += category.blocked;
        sum.manual += category.manual;
        sum.not_inspected += category.not_inspected;
        sum.added += category.added;
        sum.resolved += category.resolved;
    }
    sum
}
