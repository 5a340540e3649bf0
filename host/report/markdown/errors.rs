//! The new errors. They get their room before anything else does, and lose detail before any is left out.

use std::collections::BTreeMap;

use super::scope::Scope;
use super::section::{finding_line, fix_command};
use crate::report::Finding;
use crate::report::escape::code;

/// Kept for the line that counts what no comment could hold.
const LAST_LINE_BYTES: usize = 120;

pub(super) fn render(scope: &Scope, room: usize) -> String {
    let errors = scope.new_errors();
    if errors.is_empty() {
        return String::new();
    }
    let heading = if scope.report.is_about_a_change() {
        "#### New errors\n\n"
    } else {
        "#### Errors\n\n"
    };
    let in_full: String = errors.iter().map(|error| in_full(scope, error)).collect();
    let in_full = format!("{heading}{in_full}\n");
    if in_full.len() <= room {
        in_full
    } else {
        by_place(heading, &errors, room)
    }
}

fn in_full(scope: &Scope, error: &Finding) -> String {
    let patch = scope.report.patch_of(error);
    let command =
        patch.map(|patch| format!("<br>To fix it: {}", code(&fix_command(scope.report, patch))));
    format!("- {}{}\n", finding_line(error), command.unwrap_or_default())
}

/// Each rule with its files and lines.
fn by_place(heading: &str, errors: &[&Finding], room: usize) -> String {
    let mut rules: BTreeMap<&str, BTreeMap<&str, Vec<String>>> = BTreeMap::new();
    for error in errors {
        rules
            .entry(&error.rule)
            .or_default()
            .entry(&error.path)
            .or_default()
            .push(error.line.to_string());
    }
    let mut out = heading.to_owned();
    let mut left_out = 0;
    for (rule, files) in rules {
        let mut opening = format!("\n- {}:", code(rule));
        for (path, lines) in files {
            let place = code(&format!("{path}:{}", lines.join(",")));
            if out.len() + opening.len() + place.len() + LAST_LINE_BYTES > room {
                left_out += lines.len();
            } else {
                out += &format!("{} {place}", std::mem::take(&mut opening));
            }
        }
    }
    if left_out > 0 {
        out += &format!("\n- **{left_out} more do not fit here.** `regraft check` lists them all.");
    }
    out + "\n\n"
}
