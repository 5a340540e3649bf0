//! Writes the result of a trial as the text that a fixture expects: the findings, then the diff.

use std::fmt::Write;

use anyhow::Result;
use serde::Serialize;

use super::trial::Trial;
use crate::model::MIGRATIONS_FILE;
use crate::patch::FileChanges;
use crate::patch::marks::BLOCK_MARK;
use crate::report::{Finding, Report, Safety};

/// Renders a trial of the trusted rule, and notes where its patches differ without that trust.
pub(super) fn render(trusted: &Trial, untrusted: &Trial) -> Result<String> {
    let mut text = render_report(&trusted.report, &untrusted.report)?;
    text += &without_marks(&trusted.change).diff();
    Ok(trim_line_ends(&text.replace(&trusted.folder_prefix, "")))
}

/// Strips the white space that ends each line, as editors do with the blank lines of a diff.
pub(super) fn trim_line_ends(text: &str) -> String {
    let mut trimmed = String::new();
    for line in text.trim_end().lines() {
        trimmed += line.trim_end();
        trimmed += "\n";
    }
    trimmed
}

fn render_report(report: &Report, untrusted: &Report) -> Result<String> {
    let mut text = String::new();

    for finding in &report.findings {
        let place = format!("{}:{}", finding.path, finding.line);
        let severity = json_name(finding.severity)?;
        let message = &finding.message;
        writeln!(text, "{place} {severity} {} {message}", finding.rule)?;

        for related in &finding.related {
            let place = format!("{}:{}", related.path, related.line);
            writeln!(text, "  see {place} {}", related.message)?;
        }

        let status = json_name(finding.fix.status)?;
        let fix = describe_fix(finding, report, untrusted)?;
        writeln!(text, "  {status}: {fix}")?;
    }

    for patch in &report.patches {
        for note in &patch.notes {
            writeln!(text, "note: {note}")?;
        }
    }
    for gap in &report.not_inspected {
        writeln!(text, "not inspected {}: {}", gap.path, gap.reason)?;
    }

    if text.is_empty() {
        text += "no findings\n";
    }
    Ok(text)
}

/// Says how safe a finding's patch is, with and without trust, or why it has none.
fn describe_fix(finding: &Finding, report: &Report, untrusted: &Report) -> Result<String> {
    let Some(safety) = patch_safety(report, &finding.fingerprint) else {
        return Ok(finding.fix.reason.clone().unwrap_or_default());
    };
    if safety == Safety::Unsafe {
        return Ok("unsafe".to_owned());
    }

    let safety = json_name(safety)?;
    Ok(match patch_safety(untrusted, &finding.fingerprint) {
        Some(Safety::Unsafe) => format!("{safety} with `trust = true`, else unsafe"),
        None => format!("{safety} with `trust = true`, else blocked"),
        Some(_) => safety,
    })
}

/// Returns the safety of the patch for the finding with this fingerprint, if there is one.
fn patch_safety(report: &Report, fingerprint: &str) -> Option<Safety> {
    let mut findings = report.findings.iter();
    let finding = findings.find(|finding| finding.fingerprint == fingerprint)?;

    let id = finding.fix.patch.as_ref()?;
    let patch = report.patches.iter().find(|patch| patch.id == *id)?;
    Some(patch.safety)
}

/// Drops the marks from generated files. They are the host's bookkeeping, and not the rule's doing.
fn without_marks(change: &FileChanges) -> FileChanges {
    let mut change = change.clone();
    for (file, text) in change.files.iter_mut().chain(&mut change.originals) {
        if file.ends_with(MIGRATIONS_FILE) {
            let lines = text.split_inclusive('\n');
            *text = lines.filter(|line| !line.contains(BLOCK_MARK)).collect();
        }
    }
    change
}

/// Returns the word that the JSON report has for a severity, a status or a safety.
fn json_name(value: impl Serialize) -> Result<String> {
    let json = serde_json::to_value(value)?;
    Ok(json.as_str().unwrap_or_default().to_owned())
}
