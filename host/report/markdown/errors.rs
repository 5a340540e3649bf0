//! Renders the list of errors at the top of the Markdown report.
//!
//! This list takes priority over the table and sections below it. If it exceeds its size budget
//! (`room`, in bytes), the messages are dropped first, and only then individual errors.

use std::collections::BTreeMap;

use super::fix_command;
use super::scope::ChangeScope;
use super::section::describe_finding;
use crate::report::Finding;
use crate::report::escape::code;

/// The bytes reserved for the last line, which counts the errors that did not fit.
const LAST_LINE_BYTES: usize = 120;

/// The numbers of the lines with an error, by file.
type LinesByFile<'a> = BTreeMap<&'a str, Vec<String>>;

/// Lists the errors with their messages if that fits in `room` bytes, and otherwise only their
/// locations.
pub(super) fn render(scope: &ChangeScope, room: usize) -> String {
    let errors = scope.failures();
    if errors.is_empty() {
        return String::new();
    }

    let heading = if scope.report.is_about_a_change() {
        "#### New errors\n\n"
    } else {
        "#### Errors\n\n"
    };

    let in_full = list_in_full(scope, heading, &errors);
    if in_full.len() <= room {
        return in_full;
    }
    list_places(heading, &errors, room)
}

/// Lists each error with its message and, if it has a patch, the command that applies it.
fn list_in_full(scope: &ChangeScope, heading: &str, errors: &[&Finding]) -> String {
    let mut text = heading.to_owned();
    for error in errors {
        text += &format!("- {}", describe_finding(error));
        if let Some(patch) = scope.report.patch_of(error) {
            let command = fix_command(scope.report, patch);
            text += &format!("<br>To fix it: {}", code(&command));
        }
        text += "\n";
    }
    text + "\n"
}

/// Lists each rule with only its files and lines, as in `a/main.tf:3,17`.
fn list_places(heading: &str, errors: &[&Finding], room: usize) -> String {
    let mut by_rule: BTreeMap<&str, LinesByFile> = BTreeMap::new();
    for error in errors {
        let by_file = by_rule.entry(&error.rule).or_default();
        let lines = by_file.entry(&error.path).or_default();
        lines.push(error.line.to_string());
    }

    let mut text = heading.to_owned();
    let mut left_out = 0;
    for (rule, by_file) in by_rule {
        // Write the rule's bullet together with its first location that fits, so that no bullet is
        // empty.
        let mut bullet = format!("\n- {}:", code(rule));

        for (path, lines) in by_file {
            let place = code(&format!("{path}:{}", lines.join(",")));
            if text.len() + bullet.len() + place.len() + LAST_LINE_BYTES > room {
                left_out += lines.len();
                continue;
            }
            text += &format!("{bullet} {place}");
            bullet.clear();
        }
    }

    if left_out > 0 {
        text +=
            &format!("\n- **{left_out} more do not fit here.** `regraft check` lists them all.");
    }
    text + "\n\n"
}
