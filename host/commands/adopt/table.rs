//! The outcome as text.

use std::collections::BTreeMap;

use super::cluster::Place;
use super::outcome::{Action, Outcome, Row, State};
use crate::report::counted;

/// How many resources one warning names.
const NAMED: usize = 3;

impl Outcome {
    pub fn text(&self) -> String {
        let short = |place: &Option<Place>| {
            place
                .as_ref()
                .map_or("-".into(), |it| format!("{}/{}", it.kind.name, it.name))
        };
        let resources = self.rows.iter().map(|row| {
            let result = format!(
                "{}{}",
                self.status(row),
                if row.verified { ", verified" } else { "" }
            );
            let name = row.external_name.clone().unwrap_or("-".into());
            [
                row.template.clone(),
                short(&row.old),
                short(&row.new),
                name,
                result,
            ]
        });
        let of_rows = self
            .rows
            .iter()
            .flat_map(|row| row.notes.errors.iter().map(|note| (subject(row), note)));
        let errors = self
            .notes
            .errors
            .iter()
            .map(|note| ("-".to_owned(), note))
            .chain(of_rows);
        let reasons =
            errors.map(|(subject, note)| [subject, note.code.to_owned(), note.message.clone()]);
        let parts = [
            table(
                ["TEMPLATE", "OLD", "NEW", "EXTERNAL NAME", "RESULT"],
                resources,
            ),
            self.warnings(),
            table(["RESOURCE", "CHECK", "REASON"], reasons),
            self.summary() + "\n",
        ];
        parts
            .into_iter()
            .filter(|part| !part.is_empty())
            .collect::<Vec<_>>()
            .join("\n")
    }

    /// Most warnings hold for many resources at once, so each is given once.
    fn warnings(&self) -> String {
        let mut subjects: BTreeMap<&str, Vec<String>> = BTreeMap::new();
        for row in &self.rows {
            row.notes.warnings.iter().for_each(|note| {
                subjects
                    .entry(&note.message)
                    .or_default()
                    .push(subject(row))
            });
        }
        let of_rows = subjects.into_iter().map(|(message, names)| {
            match names.split_at(names.len().min(NAMED)) {
                (names, []) => format!("warning: {}: {message}\n", names.join(", ")),
                (names, rest) => format!(
                    "warning: {} and {} more: {message}\n",
                    names.join(", "),
                    rest.len()
                ),
            }
        });
        self.notes
            .warnings
            .iter()
            .map(|note| format!("warning: {}\n", note.message))
            .chain(of_rows)
            .collect()
    }

    fn summary(&self) -> String {
        let [written, pending, unchanged, unknown] = [
            State::Written,
            State::Pending,
            State::Unchanged,
            State::Unknown,
        ]
        .map(|state| self.count(state));
        let done = if self.action == Action::Undo {
            "undone"
        } else {
            "adopted"
        };
        let resources = |count| counted(count, "resource");
        match self.rows.iter().filter(|row| row.verified).count() {
            _ if !self.succeeded() && written + unknown == 0 => {
                "Failed. Nothing was written.".into()
            }
            _ if !self.succeeded() && unknown == 0 => {
                format!(
                    "Failed, with {} {done}, {pending} not written. It is safe to run again.",
                    resources(written)
                )
            }
            _ if !self.succeeded() => format!(
                "Failed, with {} {done}, {pending} not written and {unknown} unknown. It is safe to run again.",
                resources(written)
            ),
            _ if self.dry_run => {
                format!(
                    "Dry run: {} would be {done}, {unchanged} unchanged. Nothing was written.",
                    resources(pending)
                )
            }
            0 => format!("{} {done}, {unchanged} unchanged.", resources(written)),
            verified => format!(
                "{} {done}, {unchanged} unchanged, {verified} verified.",
                resources(written)
            ),
        }
    }
}

fn subject(row: &Row) -> String {
    row.new
        .as_ref()
        .or(row.old.as_ref())
        .map(Place::to_string)
        .unwrap_or_default()
}

/// Empty if there are no rows.
fn table<const N: usize>(head: [&str; N], rows: impl Iterator<Item = [String; N]>) -> String {
    let rows: Vec<[String; N]> = std::iter::once(head.map(String::from))
        .chain(rows)
        .collect();
    let widths: [usize; N] = std::array::from_fn(|column| {
        rows.iter()
            .map(|row| row[column].chars().count())
            .max()
            .unwrap_or(0)
    });
    let line = |row: &[String; N]| {
        let cells = row.iter().zip(widths).map(|(cell, width)| {
            cell.replace(char::is_control, " ") + &" ".repeat(width - cell.chars().count() + 2)
        });
        cells.collect::<String>().trim_end().to_owned() + "\n"
    };
    if rows.len() == 1 {
        String::new()
    } else {
        rows.iter().map(line).collect()
    }
}
