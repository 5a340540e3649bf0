//! Renders the result of a trial (one run of the rules) as a snapshot: the findings, then the diff.
//!
//! `Fixture::run` compares the snapshot with the fixture's `-- expected --` section. A finding is
//! rendered like this:
//!
//! ```text
//! PATH:LINE SEVERITY RULE MESSAGE
//!   see PATH:LINE RELATED MESSAGE
//!   FIX STATUS: SAFETY OR REASON
//! ```

use std::fmt::Write;

use anyhow::Result;
use serde::Serialize;

use super::trial::Trial;
use crate::model::MIGRATIONS_FILE;
use crate::patch::FileChanges;
use crate::patch::marks::BLOCK_MARK;
use crate::report::{Finding, Patch, Report, Safety};

/// Renders a trial of the built-in rules, including each patch's roots, units, updates and notes.
pub(super) fn render_built_in(trial: &Trial) -> Result<String> {
    let report = &trial.report;
    let mut text = String::new();

    for finding in &report.findings {
        let age = if finding.new { "" } else { "(old) " };
        let fix = match report.patch_of(finding) {
            Some(patch) => patch.safety.name(),
            None => finding.fix.reason.as_deref().unwrap_or_default(),
        };
        write_finding(&mut text, finding, age, fix)?;
    }
    for patch in &report.patches {
        write_patch(&mut text, patch)?;
    }
    write_gaps(&mut text, report)?;

    text += &trial.change.diff();
    Ok(trim_line_ends(&trial.repository.without_folder(&text)))
}

/// Renders a trial of a third-party rule that was run with `trust = true`. `untrusted` is the
/// report without that setting, and is used to show where a patch's safety depends on trust.
///
/// Third parties store this output in their fixtures, so the format must not change.
pub(super) fn render_third_party(trial: &Trial, untrusted: &Report) -> Result<String> {
    let report = &trial.report;
    let mut text = String::new();

    for finding in &report.findings {
        let fix = describe_fix(finding, report, untrusted);
        write_finding(&mut text, finding, "", &fix)?;
    }
    for patch in &report.patches {
        for note in &patch.notes {
            writeln!(text, "note: {note}")?;
        }
    }
    write_gaps(&mut text, report)?;
    if text.is_empty() {
        text += "no findings\n";
    }

    text += &without_host_marks(&trial.change).diff();
    Ok(trim_line_ends(&trial.repository.without_folder(&text)))
}

/// Removes trailing whitespace from each line.
///
/// Editors strip it from the blank context lines of a diff, which must not make a fixture fail.
pub(super) fn trim_line_ends(text: &str) -> String {
    let mut trimmed = String::new();
    for line in text.trim_end().lines() {
        trimmed += line.trim_end();
        trimmed += "\n";
    }
    trimmed
}

/// Appends a finding to `text`, with `age` before its message and `fix` after its fix status.
fn write_finding(text: &mut String, finding: &Finding, age: &str, fix: &str) -> Result<()> {
    let Finding {
        path,
        line,
        rule,
        message,
        ..
    } = finding;
    let severity = finding.severity.name();
    writeln!(text, "{path}:{line} {severity} {rule} {age}{message}")?;

    for related in &finding.related {
        let place = format!("{}:{}", related.path, related.line);
        writeln!(text, "  see {place} {}", related.message)?;
    }

    writeln!(text, "  {}: {fix}", json_name(finding.fix.status)?)?;
    Ok(())
}

fn write_patch(text: &mut String, patch: &Patch) -> Result<()> {
    let safety = patch.safety.name();
    let roots = serde_json::to_string(&patch.roots)?;
    let units = serde_json::to_string(&patch.units)?;
    writeln!(
        text,
        "patch {} {safety} roots={roots} units={units}",
        patch.rule
    )?;

    for update in patch.plans.iter().flat_map(|plan| &plan.updates) {
        writeln!(text, "  updates {update}")?;
    }
    for note in &patch.notes {
        writeln!(text, "  note: {note}")?;
    }
    Ok(())
}

/// Appends a line for each path that could not be inspected.
fn write_gaps(text: &mut String, report: &Report) -> Result<()> {
    for gap in &report.not_inspected {
        writeln!(text, "not inspected {}: {}", gap.path, gap.reason)?;
    }
    Ok(())
}

/// Describes the safety of a finding's patch with and without trust, or why there is no patch.
fn describe_fix(finding: &Finding, report: &Report, untrusted: &Report) -> String {
    let Some(safety) = patch_safety(report, &finding.fingerprint) else {
        return finding.fix.reason.clone().unwrap_or_default();
    };
    if safety == Safety::Unsafe {
        return "unsafe".to_owned();
    }

    let safety = safety.name();
    match patch_safety(untrusted, &finding.fingerprint) {
        Some(Safety::Unsafe) => format!("{safety} with `trust = true`, else unsafe"),
        None => format!("{safety} with `trust = true`, else blocked"),
        Some(_) => safety.to_owned(),
    }
}

/// Returns the safety of the patch for the finding with this fingerprint, if there is one.
fn patch_safety(report: &Report, fingerprint: &str) -> Option<Safety> {
    let finding = report
        .findings
        .iter()
        .find(|finding| finding.fingerprint == fingerprint)?;
    Some(report.patch_of(finding)?.safety)
}

/// Removes the comments that mark regraft's blocks in generated files.
///
/// The host adds these marks, so they do not belong in the snapshot of a third-party rule.
fn without_host_marks(change: &FileChanges) -> FileChanges {
    let mut change = change.clone();
    for (file, text) in change.files.iter_mut().chain(&mut change.originals) {
        if file.ends_with(MIGRATIONS_FILE) {
            *text = text
                .split_inclusive('\n')
                .filter(|line| !line.contains(BLOCK_MARK))
                .collect();
        }
    }
    change
}

/// Returns the name of an enum variant as it appears in the JSON report.
fn json_name(value: impl Serialize) -> Result<String> {
    let json = serde_json::to_value(value)?;
    Ok(json.as_str().unwrap_or_default().to_owned())
}
