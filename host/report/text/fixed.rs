//! Renders the terminal output of `regraft fix`.
//!
//! The output lists the changed files, what to do before applying, and what each root's plan should
//! show. It also mentions the findings that were not fixed.

use std::collections::{BTreeMap, BTreeSet};

use super::{DETAIL_INDENT, ITEM_INDENT, list, render_section, summary};
use crate::report::{Patch, Plan, Report, Severity, format_count};
use crate::workspace::path::display_name;

/// Renders a summary of the applied patches, ending with each root's predicted plan.
///
/// `fixed_count` is the number of findings that the patches fix, and `remaining` is the report on
/// the patched tree.
pub fn render_applied<'a>(
    patches: &[Patch],
    fixed_count: usize,
    files: impl ExactSizeIterator<Item = &'a String>,
    remaining: &Report,
) -> String {
    if patches.is_empty() {
        return "Nothing was changed.\n".to_owned();
    }

    let files: Vec<&String> = files.collect();
    let mut text = format!(
        "\nFixed {} in {}:\n{}\n",
        format_count(fixed_count, "finding"),
        format_count(files.len(), "file"),
        list(&files, ITEM_INDENT)
    );

    let units: BTreeSet<&String> = patches.iter().flat_map(|patch| &patch.units).collect();
    text += &render_section("Before you apply:", &distinct_notes(patches));
    text += &render_section("Terragrunt units to apply:", &Vec::from_iter(units));

    let plans = sum_plans_by_root(patches);
    if !plans.is_empty() {
        text += "Each root's plan should show this. A resource with count or for_each counts once \
                 here.\n";
    }
    for (root, plan) in plans {
        text += &describe_plan(root, plan, count_errors(remaining, root));
    }
    text
}

/// Renders a note on what a combined patch does not fix, and on what the check did not cover.
pub fn render_left_out(report: &Report) -> String {
    let mut text = String::new();

    let crashes = report.not_inspected.iter().filter(|gap| gap.crash).count();
    let unfixed_count = report.findings.len() + crashes;
    if unfixed_count > 0 {
        let findings = format_count(unfixed_count, "finding");
        text += &format!("The patch leaves {findings}. `regraft check` gives the reasons.\n");
    }
    if let Some(clause) = report.silenced_clause() {
        text += &format!("Besides, {clause}. `regraft check` says how.\n");
    }

    text += &summary::render_held_upgrades(report);
    text += &summary::render_base_note(report);
    text
}

fn distinct_notes(patches: &[Patch]) -> Vec<&String> {
    let mut seen = BTreeSet::new();
    let mut notes = Vec::new();
    for note in patches.iter().flat_map(|patch| &patch.notes) {
        if seen.insert(note) {
            notes.push(note);
        }
    }
    notes
}

fn sum_plans_by_root(patches: &[Patch]) -> BTreeMap<&str, Plan> {
    let mut sums: BTreeMap<&str, Plan> = BTreeMap::new();
    for patch in patches {
        for plan in &patch.plans {
            sums.entry(&plan.root).or_default().add(plan);
        }
    }
    sums
}

fn count_errors(report: &Report, root: &str) -> usize {
    let mut errors = 0;
    for finding in &report.findings {
        if finding.severity == Severity::Error && finding.rows.iter().any(|row| row == root) {
            errors += 1;
        }
    }
    errors
}

/// Renders one root's predicted plan, with a warning not to apply it if errors remain.
fn describe_plan(root: &str, mut plan: Plan, errors: usize) -> String {
    // Clear the count so that `summary` omits it. The errors are mentioned separately below.
    plan.errors = 0;
    let summary = plan.summary();

    let mut text = format!("{ITEM_INDENT}{}: ", display_name(root));
    if errors > 0 {
        let errors = format_count(errors, "error");
        text += &format!("do not apply yet. Mend the {errors} above first, and then expect: ");
    }
    text += &format!("{summary}\n");

    let mut updates = Vec::new();
    for update in &plan.updates {
        updates.push(format!("may update {update}"));
    }
    text + &list(&updates, DETAIL_INDENT)
}
