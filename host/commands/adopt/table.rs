//! Renders the [`Outcome`] of `adopt` as text for the terminal.
//!
//! The output has up to four sections: a table of resources, the warnings, a table of errors, and a
//! one-line summary. The JSON representation is in `outcome`.

use std::collections::BTreeMap;

use super::cluster::ObjectRef;
use super::outcome::{Outcome, PatchState, Row};
use crate::report::format_count;

/// The maximum number of resources that a warning lists by name.
const MAX_NAMES_IN_WARNING: usize = 3;
const COLUMN_GAP: usize = 2;

impl Outcome {
    pub fn to_text(&self) -> String {
        let mut sections = vec![
            self.render_resources(),
            self.render_warnings(),
            self.render_errors(),
            self.summary() + "\n",
        ];
        sections.retain(|section| !section.is_empty());
        sections.join("\n")
    }

    fn render_resources(&self) -> String {
        let mut rows = Vec::new();
        for row in &self.rows {
            let mut result = self.status(row).to_owned();
            if row.verified {
                result += ", verified";
            }
            rows.push([
                row.template.clone(),
                short_name(row.old.as_ref()),
                short_name(row.new.as_ref()),
                row.external_name.as_deref().unwrap_or("-").to_owned(),
                result,
            ]);
        }
        render_table(["TEMPLATE", "OLD", "NEW", "EXTERNAL NAME", "RESULT"], rows)
    }

    fn render_warnings(&self) -> String {
        let mut text = String::new();
        for note in &self.notes.warnings {
            text += &format!("warning: {}\n", note.message);
        }

        // Group the warnings by message, since most apply to many resources.
        let mut names_by_message: BTreeMap<&str, Vec<String>> = BTreeMap::new();
        for row in &self.rows {
            for note in &row.notes.warnings {
                let names = names_by_message.entry(&note.message).or_default();
                names.push(full_name(row));
            }
        }
        for (message, names) in names_by_message {
            text += &format!("warning: {}: {message}\n", list_first_names(&names));
        }
        text
    }

    fn render_errors(&self) -> String {
        let mut rows = Vec::new();
        for note in &self.notes.errors {
            rows.push(["-".to_owned(), note.code.to_owned(), note.message.clone()]);
        }
        for row in &self.rows {
            for note in &row.notes.errors {
                rows.push([full_name(row), note.code.to_owned(), note.message.clone()]);
            }
        }
        render_table(["RESOURCE", "CHECK", "REASON"], rows)
    }

    fn summary(&self) -> String {
        if !self.succeeded() {
            return self.failure_summary();
        }

        let done = self.action.past_tense();
        let unchanged = self.count(PatchState::Unchanged);
        if self.dry_run {
            let pending = format_count(self.count(PatchState::Pending), "resource");
            return format!(
                "Dry run: {pending} would be {done}, {unchanged} unchanged. Nothing was written."
            );
        }

        let written = format_count(self.count(PatchState::Written), "resource");
        match self.rows.iter().filter(|row| row.verified).count() {
            0 => format!("{written} {done}, {unchanged} unchanged."),
            verified => format!("{written} {done}, {unchanged} unchanged, {verified} verified."),
        }
    }

    fn failure_summary(&self) -> String {
        let written = self.count(PatchState::Written);
        let pending = self.count(PatchState::Pending);
        let unknown = self.count(PatchState::Unknown);
        if written + unknown == 0 {
            return "Failed. Nothing was written.".to_owned();
        }

        let mut summary = format!(
            "Failed, with {} {}, {pending} not written",
            format_count(written, "resource"),
            self.action.past_tense()
        );
        if unknown > 0 {
            summary += &format!(" and {unknown} unknown");
        }
        summary + ". It is safe to run again."
    }
}

/// Formats an object as `KIND/NAME`, or returns `-` for `None`.
fn short_name(object: Option<&ObjectRef>) -> String {
    match object {
        Some(object) => format!("{}/{}", object.kind.name, object.name),
        None => "-".to_owned(),
    }
}

/// Formats a row's new resource as `KIND.GROUP/NAME`, falling back to its old resource.
fn full_name(row: &Row) -> String {
    let object = row.new.as_ref().or(row.old.as_ref());
    object.map(ObjectRef::to_string).unwrap_or_default()
}

/// Joins the first few names and counts the rest, as in `a, b, c and 2 more`.
fn list_first_names(names: &[String]) -> String {
    if names.len() <= MAX_NAMES_IN_WARNING {
        return names.join(", ");
    }
    let (first, rest) = names.split_at(MAX_NAMES_IN_WARNING);
    format!("{} and {} more", first.join(", "), rest.len())
}

/// Aligns the rows in columns below a header. Returns an empty string if there are no rows.
fn render_table<const N: usize>(header: [&str; N], mut rows: Vec<[String; N]>) -> String {
    if rows.is_empty() {
        return String::new();
    }
    rows.insert(0, header.map(String::from));

    let mut widths = [0; N];
    for row in &rows {
        for (width, cell) in widths.iter_mut().zip(row) {
            *width = cell.chars().count().max(*width);
        }
    }

    let mut text = String::new();
    for row in &rows {
        let mut line = String::new();
        for (cell, width) in row.iter().zip(widths) {
            line += &cell.replace(char::is_control, " ");
            line += &" ".repeat(width - cell.chars().count() + COLUMN_GAP);
        }
        text += line.trim_end();
        text.push('\n');
    }
    text
}
