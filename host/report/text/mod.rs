//! Renders the report for a terminal.
//!
//! This is the default output of `regraft check`. Colours are always emitted as ANSI codes, and the
//! printer strips them if the destination does not support them.

mod finding;
mod fixed;
mod summary;

use std::collections::{BTreeMap, BTreeSet};

use super::secrets::Secrets;
use super::{Patch, Report, Risk, format_count};
use crate::workspace::Tree;
use crate::workspace::path::display_name;
pub use fixed::{render_applied, render_left_out};

/// The maximum number of items in a list. The JSON report is never truncated.
const MAX_LIST_ITEMS: usize = 20;

/// The indent of a section's items, and that of the details below an item.
const ITEM_INDENT: &str = "  ";
const DETAIL_INDENT: &str = "    ";

/// Renders each finding with its line of code, then the lists, and last a summary.
pub fn render(report: &Report, tree: &Tree, secrets: &Secrets) -> String {
    let report = &report.masked(secrets);
    let mut text = String::new();

    for finding in &report.findings {
        text += &finding::render(finding, report, tree, secrets);
        text += "\n\n";
    }

    if !report.patches.is_empty() {
        text += "Patches:\n";
        for patch in &report.patches {
            text += &describe_patch(patch);
        }
        text += "\n";
    }

    text += &render_section(
        "Order of work, from harmless to dangerous. `regraft fix --address PATTERN` takes one \
         step:",
        &describe_order_of_work(report),
    );
    text += &render_section(
        "Directories with findings:",
        &describe_directory_roles(report),
    );
    text += &render_section("Not inspected:", &describe_gaps(report));
    text += &render_section("Silenced by this change:", &describe_silenced(report));

    text += &summary::render_base_note(report);
    text += &summary::render(report);
    text += &summary::render_held_upgrades(report);
    text
}

fn describe_patch(patch: &Patch) -> String {
    let mut plans = Vec::new();
    for plan in &patch.plans {
        let root = display_name(&plan.root);
        plans.push(format!("plan of {root}: {}", plan.summary()));
    }
    let units: Vec<_> = patch
        .units
        .iter()
        .map(|unit| format!("Terragrunt unit {unit}"))
        .collect();
    let notes: Vec<_> = patch
        .notes
        .iter()
        .map(|note| format!("note: {note}"))
        .collect();

    let files = format_count(patch.files.len(), "file");
    let safety = patch.safety.name();
    let mut text = format!("{ITEM_INDENT}{} ({safety}): {files}\n", patch.id);
    text += &list(&plans, DETAIL_INDENT);
    text += &list(&units, DETAIL_INDENT);
    text += &list(&notes, DETAIL_INDENT);
    text
}

/// The findings at one level of risk.
#[derive(Default)]
struct RiskLevel {
    findings: usize,
    /// The patterns for `--address` that select them, quoted for a shell.
    patterns: BTreeSet<String>,
}

/// Suggests an order for the migration, with one line of `--address` patterns for each risk level.
///
/// Returns nothing if there are fewer than two levels.
fn describe_order_of_work(report: &Report) -> Vec<String> {
    let mut levels: BTreeMap<Risk, RiskLevel> = BTreeMap::new();
    for finding in &report.findings {
        let (Some(risk), Some(address)) = (finding.risk, &finding.address) else {
            continue;
        };
        // Drop the resource's name, so that `aws_instance.web` gives the pattern `aws_instance.*`.
        let (resource_type, _) = address.rsplit_once('.').unwrap_or((address, ""));

        let level = levels.entry(risk).or_default();
        level.findings += 1;
        level.patterns.insert(format!("'{resource_type}.*'"));
    }
    if levels.len() <= 1 {
        return Vec::new();
    }

    let mut lines = Vec::new();
    // `Risk` is ordered from `None` up to `High`. A line reads `low risk, 3: 'aws_instance.*'`.
    for (risk, level) in levels {
        let name = match risk {
            Risk::None => "no",
            Risk::Low => "low",
            Risk::Medium => "medium",
            Risk::High => "high",
        };
        let patterns = Vec::from_iter(level.patterns).join(" ");
        lines.push(format!("{name} risk, {}: {patterns}", level.findings));
    }
    lines
}

/// Lists how each directory with a finding was classified, such as root or module.
fn describe_directory_roles(report: &Report) -> Vec<String> {
    let mut with_findings: BTreeSet<&String> = BTreeSet::new();
    for finding in &report.findings {
        with_findings.extend(&finding.rows);
    }

    let mut lines = Vec::new();
    for row in &report.scorecard {
        if with_findings.contains(&row.path) {
            lines.push(format!("{}: {}", display_name(&row.path), row.role));
        }
    }
    lines
}

fn describe_gaps(report: &Report) -> Vec<String> {
    let mut lines = Vec::new();
    for gap in &report.not_inspected {
        lines.push(format!("{}: {}", gap.path, gap.reason));
    }
    lines
}

fn describe_silenced(report: &Report) -> Vec<String> {
    let mut lines = Vec::new();
    for silenced in &report.silenced {
        let sentence = silenced.describe();
        lines.push(format!("{}:{}: {sentence}", silenced.path, silenced.line));
    }
    lines
}

/// Renders a list under a title, or nothing if the list is empty.
fn render_section(title: &str, items: &[impl AsRef<str>]) -> String {
    let lines = list(items, ITEM_INDENT);
    if lines.is_empty() {
        return String::new();
    }
    format!("{title}\n{lines}\n")
}

/// Renders the first items of a list, and counts the rest. An item may have several lines.
fn list(items: &[impl AsRef<str>], indent: &str) -> String {
    let mut text = String::new();
    for item in items.iter().take(MAX_LIST_ITEMS) {
        for line in item.as_ref().lines() {
            let indented = format!("{indent}{}", line.replace(char::is_control, " "));
            text += indented.trim_end();
            text += "\n";
        }
    }

    if items.len() > MAX_LIST_ITEMS {
        let rest = items.len() - MAX_LIST_ITEMS;
        text += &format!("{indent}and {rest} more, which `regraft check --format json` lists\n");
    }
    text
}
