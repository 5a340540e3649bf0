//! Renders the last lines of the text report: what was checked, what was found, and what to run
//! next.
//!
//! For example:
//!
//! ```text
//! 3 findings (1 error) in 2 roots and 1 module: 2 fixable, 0 blocked, 1 manual.
//! ```

use crate::report::{FixStatus, Report, RowKind, Safety, Severity, format_count};

/// Counts the findings, and names the commands that apply their patches.
pub(super) fn render(report: &Report) -> String {
    let checked = describe_checked(report);
    if report.findings.is_empty() {
        if report.scorecard.is_empty() {
            return "No Terraform or Crossplane code was found. Check the path.\n".to_owned();
        }
        return format!("No findings in {checked}{}.\n", describe_caveats(report));
    }

    let errors = report
        .findings
        .iter()
        .filter(|finding| finding.severity == Severity::Error)
        .count();
    let mut text = format!(
        "{} ({}) in {checked}: {} fixable, {} blocked, {} manual.\n",
        format_count(report.findings.len(), "finding"),
        format_count(errors, "error"),
        count_findings(report, FixStatus::Available),
        count_findings(report, FixStatus::Blocked),
        count_findings(report, FixStatus::Manual),
    );

    let patches = &report.patches;
    if patches.iter().any(|patch| patch.safety != Safety::Unsafe) {
        text += "`regraft fix` applies the patches, and `regraft fix --diff` shows them.\n";
    }
    if patches.iter().any(|patch| patch.safety == Safety::Unsafe) {
        text += "Read the notes of the unsafe patches. `regraft fix --unsafe` applies those too.\n";
    }
    text
}

/// Returns the line that explains which base was chosen, or an empty string if no code was found.
pub(super) fn render_base_note(report: &Report) -> String {
    match &report.base_note {
        Some(note) if !report.scorecard.is_empty() => format!("{note}\n"),
        _ => String::new(),
    }
}

/// Returns a line that counts the constraints blocking the upgrade, or an empty string if there are
/// none.
pub(super) fn render_held_upgrades(report: &Report) -> String {
    if report.held_upgrades.is_empty() {
        return String::new();
    }

    let constraints = format_count(report.held_upgrades.len(), "constraint");
    format!("The upgrade is held at {constraints}, whose patch is blocked or unsafe.\n")
}

/// Counts the directories that were checked, as in `2 roots and 1 module`.
fn describe_checked(report: &Report) -> String {
    let root_count = count_rows(report, RowKind::Root);
    let module_count = count_rows(report, RowKind::Module);
    let folder_count = count_rows(report, RowKind::Crossplane);

    let roots = format_count(root_count, "root");
    let modules = format_count(module_count, "module");
    let folders = format_count(folder_count, "Crossplane folder");

    if folder_count == 0 {
        format!("{roots} and {modules}")
    } else if root_count + module_count == 0 {
        folders
    } else {
        format!("{roots}, {modules} and {folders}")
    }
}

/// Returns a clause such as `, but regraft could not inspect 2 places` to follow "No findings". It
/// is empty if nothing was skipped or silenced.
fn describe_caveats(report: &Report) -> String {
    let mut clauses = Vec::new();
    if let Some(clause) = report.silenced_clause() {
        clauses.push(clause);
    }
    if !report.not_inspected.is_empty() {
        let places = format_count(report.not_inspected.len(), "place");
        clauses.push(format!("regraft could not inspect {places}"));
    }

    if clauses.is_empty() {
        return String::new();
    }
    format!(", but {}", clauses.join(", and "))
}

fn count_findings(report: &Report, status: FixStatus) -> usize {
    report
        .findings
        .iter()
        .filter(|finding| finding.fix.status == status)
        .count()
}

fn count_rows(report: &Report, kind: RowKind) -> usize {
    report
        .scorecard
        .iter()
        .filter(|row| row.kind == kind)
        .count()
}
