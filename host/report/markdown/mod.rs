//! The scorecard: a verdict, the new errors, a table, and a section for each category.

mod errors;
mod plans;
mod scope;
mod section;
mod table;
#[cfg(test)]
mod tests;

use super::escape::{code, prose};
use super::{Patch, Report, counted};
use scope::Scope;
pub use section::{fix_command, patch_summary};

/// GitHub refuses a comment of more than 65,536 characters.
pub const COMMENT_BYTES: usize = 60_000;
/// The runner drops a job summary of more than 1 MiB.
pub const SUMMARY_BYTES: usize = 900_000;

/// What the place that shows a scorecard adds to it. Its Markdown is trusted.
#[derive(Clone, Debug)]
pub struct Frame {
    pub bytes: usize,
    /// Shown under the verdict.
    pub notices: Vec<String>,
    /// The patches that the run has pushed, masked.
    pub pushed: Vec<Patch>,
    /// The commit that was checked.
    pub head: Option<String>,
    /// The page that has the longer scorecard and the patch file.
    pub run_url: Option<String>,
}

impl Default for Frame {
    fn default() -> Self {
        Self {
            bytes: COMMENT_BYTES,
            notices: Vec::new(),
            pushed: Vec::new(),
            head: None,
            run_url: None,
        }
    }
}

/// A scorecard that fits in a comment.
pub fn render(report: &Report) -> String {
    render_in(report, &Frame::default())
}

pub fn verdict(report: &Report) -> String {
    Scope::of(report).verdict()
}

/// Whether the change has a finding, resolves or silences one, or could not be inspected in full.
pub fn has_news(report: &Report) -> bool {
    Scope::of(report).has_news()
}

pub fn render_in(report: &Report, frame: &Frame) -> String {
    let scope = Scope::of(report);
    let mut top = format!("### {}\n\n", scope.verdict());
    top.extend(frame.notices.iter().map(|notice| format!("> {notice}\n\n")));
    top.extend(
        report
            .base_note
            .iter()
            .map(|note| format!("> {}\n\n", prose(note))),
    );
    let footer = footer(&scope, frame);
    let room = frame.bytes.saturating_sub(top.len() + footer.len());
    let below = silenced(report, room / 5)
        + &plans::render(report, room / 4)
        + &section::pushed(&frame.pushed, room / 3);
    top += &errors::render(&scope, room.saturating_sub(below.len()));
    top += &below;
    let room = frame.bytes.saturating_sub(top.len() + footer.len());
    format!("{top}{}{footer}", body(&scope, room))
}

/// Never folded away, and at most `room` bytes.
fn silenced(report: &Report, room: usize) -> String {
    if report.silenced.is_empty() {
        return String::new();
    }
    let compose = |limit: usize| {
        let lines = list(&report.silenced, limit, |it| {
            format!(
                "{}: {}",
                code(&format!("{}:{}", it.path, it.line)),
                prose(&it.sentence())
            )
        });
        format!("#### Silenced by this change\n\n{lines}")
    };
    [200, 50, 20, 5, 1]
        .into_iter()
        .map(compose)
        .find(|text| text.len() <= room)
        .unwrap_or_default()
}

/// Lists shrink until they fit, and diffs take what room is left. Only whole items go, so every fence is closed.
fn body(scope: &Scope, room: usize) -> String {
    let compose = |items, mut for_diffs| {
        table::render(scope, items) + &section::render(scope, items, &mut for_diffs)
    };
    let mut items = (room / 2_400).max(1);
    loop {
        if let Some(spare) = room.checked_sub(compose(items, 0).len()) {
            return compose(items, spare);
        }
        if items == 0 {
            return String::new();
        }
        items /= 2;
    }
}

fn footer(scope: &Scope, frame: &Frame) -> String {
    let short = |commit: &str| code(commit.get(..7).unwrap_or(commit));
    let mut parts = Vec::new();
    match (&frame.head, &scope.report.base) {
        (Some(head), Some(base)) => {
            parts.push(format!("Checked {} against {}.", short(head), short(base)))
        }
        (Some(head), None) => parts.push(format!("Checked {}.", short(head))),
        (None, Some(base)) => parts.push(format!("Checked against {}.", short(base))),
        (None, None) => {}
    }
    parts.extend(
        scope
            .report
            .merged_with
            .as_ref()
            .map(|target| format!("Also judged as merged with {}.", short(target))),
    );
    let elsewhere = scope.report.findings.len() - scope.findings.len();
    if elsewhere > 0 {
        parts.push(format!(
            "Code that this change leaves alone has {}.",
            counted(elsewhere, "more finding")
        ));
    }
    if let Some(url) = &frame.run_url {
        let patch = if scope.report.patches.is_empty() {
            ""
        } else {
            " and the patch file"
        };
        parts.push(format!("[The run]({url}) has the full scorecard{patch}."));
    }
    if parts.is_empty() {
        String::new()
    } else {
        format!("<sub>{}</sub>\n", parts.join(" "))
    }
}

/// The first `limit` items as a list, and a count of the rest.
fn list<T>(items: &[T], limit: usize, line: impl Fn(&T) -> String) -> String {
    let mut out: String = items
        .iter()
        .take(limit)
        .map(|item| format!("- {}\n", line(item)))
        .collect();
    if items.len() > limit {
        out += &format!("- … and {} more\n", items.len() - limit);
    }
    out + "\n"
}
