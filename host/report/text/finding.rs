//! Renders one finding as a compiler would: the message, the line of code, and notes below it.
//!
//! The layout comes from `annotate_snippets`. The quoted line is masked first, and is omitted for
//! files that are likely to contain secrets.

use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};

use super::MAX_LIST_ITEMS;
use crate::model::Role;
use crate::report::secrets::Secrets;
use crate::report::{Finding, FixStatus, Report, Severity};
use crate::workspace::Tree;
use crate::workspace::path::display_name;

pub(super) fn render(finding: &Finding, report: &Report, tree: &Tree, secrets: &Secrets) -> String {
    let level = match finding.severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
        Severity::Note => Level::NOTE,
    };
    let mut group = Group::with_title(level.primary_title(&finding.message).id(&finding.rule));

    if let Some(line) = line_to_show(finding, tree) {
        let excerpt = secrets.mask_line(&finding.path, line, marked_bytes(finding, line));
        let snippet = Snippet::source(excerpt.text)
            .line_start(finding.line)
            .path(&finding.path)
            .annotation(AnnotationKind::Primary.span(excerpt.marked));
        group = group.element(snippet);
    } else {
        let place = Origin::path(&finding.path)
            .line(finding.line)
            .char_column(finding.column);
        group = group.element(place);
    }

    for Note { label, text } in build_notes(finding, report) {
        group = group.element(Level::NOTE.with_name(label).message(text));
    }
    Renderer::styled().render(&[group])
}

/// Returns the first line of the code that a finding marks, unless that must not be shown.
fn line_to_show<'t>(finding: &Finding, tree: &'t Tree) -> Option<&'t str> {
    // Never quote variable files, which often contain secrets, or JSON, where one line may be the
    // whole file.
    if Role::from_path(&finding.path) == Some(Role::Values) || finding.path.ends_with(".json") {
        return None;
    }

    let marks_nothing = finding.line == finding.end_line && finding.column == finding.end_column;
    if marks_nothing {
        return None;
    }

    tree.get(&finding.path)?.line(finding.line)
}

/// Returns the bytes that a finding marks in its first line.
fn marked_bytes(finding: &Finding, line: &str) -> Range<usize> {
    let start = byte_offset(line, finding.column);
    if finding.end_line == finding.line {
        start..byte_offset(line, finding.end_column)
    } else {
        start..line.len()
    }
}

/// Converts a column, which counts characters from 1, to an offset in the line.
fn byte_offset(line: &str, column: usize) -> usize {
    match line.char_indices().nth(column - 1) {
        Some((offset, _)) => offset,
        None => line.len(),
    }
}

/// A line below the code, such as `see: main.tf:3: declared here`.
struct Note {
    label: &'static str,
    text: String,
}

impl Note {
    fn new(label: &'static str, text: impl Into<String>) -> Self {
        let text = text.into();
        Self { label, text }
    }
}

/// Builds the notes below a finding: its import ids, related locations and fix status.
fn build_notes(finding: &Finding, report: &Report) -> Vec<Note> {
    let mut notes = Vec::new();
    for import in finding.imports.iter().take(MAX_LIST_ITEMS) {
        let root = display_name(&import.root);
        let text = format!("{} in {root}, from {}", import.id, import.origin);
        notes.push(Note::new("id", text));
    }

    for related in &finding.related {
        let text = format!("{}:{}: {}", related.path, related.line, related.message);
        notes.push(Note::new("see", text));
    }

    if !finding.new {
        notes.push(Note::new("note", "the base has this too"));
    }
    notes.push(build_fix_note(finding, report));
    notes
}

fn build_fix_note(finding: &Finding, report: &Report) -> Note {
    let reason = finding.fix.reason.as_deref().unwrap_or_default();
    match (finding.fix.status, report.patch_of(finding)) {
        (FixStatus::Available, Some(patch)) => {
            let text = format!("patch {} ({})", patch.id, patch.safety.name());
            Note::new("fix", text)
        }
        (FixStatus::Manual, _) => Note::new("manual", reason),
        // The fix is blocked, or it is available but the report lacks its patch.
        _ => Note::new("blocked", reason),
    }
}
