//! Renders the report as a scorecard in Markdown, for a pull request's comment or a job summary.
//!
//! From the top, it has a headline, the new errors, what the change silences, the verdicts on real
//! plans, the pushed patches, a table, a section for each category, and a footer.
//!
//! GitHub limits the size of both comments and summaries. Each part therefore gets a budget in
//! bytes, called `room`, and shortens its lists to fit. Only whole items are dropped, so every code
//! fence and HTML tag is closed.

mod command;
mod errors;
mod headline;
mod patches;
mod plans;
mod scope;
mod section;
mod table;
#[cfg(test)]
mod tests;

use super::escape::{code, prose};
use super::{Patch, Report, Silenced, format_count};
pub use command::fix_command;
pub use patches::patch_summary;
use scope::ChangeScope;

/// The size budget for a comment. GitHub rejects comments over 65,536 characters.
pub const COMMENT_BYTES: usize = 60_000;

/// The size budget for a job summary. The runner drops summaries over 1 MiB.
pub const SUMMARY_BYTES: usize = 900_000;

/// The estimated size of one list item, used to choose the initial limit on list length.
const BYTES_PER_ITEM: usize = 2_400;

/// The size limit and extra content for one destination, such as a comment or a job summary.
///
/// Markdown in these fields is trusted, and is not escaped.
#[derive(Clone, Debug)]
pub struct Frame {
    /// The maximum size of the whole scorecard.
    pub bytes: usize,
    /// The notices to show under the headline.
    pub notices: Vec<String>,
    /// The patches that the run has pushed, with their secrets masked.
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

/// Renders a scorecard that fits in a comment.
pub fn render(report: &Report) -> String {
    render_in(report, &Frame::default())
}

/// Renders a scorecard that fits in the frame.
pub fn render_in(report: &Report, frame: &Frame) -> String {
    let scope = ChangeScope::new(report);
    let mut card = header(&scope, frame);
    let footer = footer(&scope, frame);
    let room = frame.bytes.saturating_sub(card.len() + footer.len());

    // Render these three sections first, each capped at a fraction of the budget. The errors, which
    // appear above them, may use the rest.
    let mut below_errors = silenced_section(report, room / 5);
    below_errors += &plans::render(report, room / 4);
    below_errors += &patches::render_pushed(&frame.pushed, room / 3);

    card += &errors::render(&scope, room.saturating_sub(below_errors.len()));
    card += &below_errors;

    let room = frame.bytes.saturating_sub(card.len() + footer.len());
    card += &fit_body(&scope, room);
    card + &footer
}

/// Returns the scorecard's headline, as plain text.
pub fn headline(report: &Report) -> String {
    headline::render(&ChangeScope::new(report))
}

/// Returns whether the change has a finding, resolves or silences one, or was not inspected in
/// full.
pub fn has_anything_to_report(report: &Report) -> bool {
    ChangeScope::new(report).has_anything_to_report()
}

fn header(scope: &ChangeScope, frame: &Frame) -> String {
    let mut header = format!("### {}\n\n", headline::render(scope));
    for notice in &frame.notices {
        header += &format!("> {notice}\n\n");
    }
    if let Some(note) = &scope.report.base_note {
        header += &format!("> {}\n\n", prose(note));
    }
    header
}

/// Lists what the change silences, in at most `room` bytes. This list is never collapsed.
fn silenced_section(report: &Report, room: usize) -> String {
    if report.silenced.is_empty() {
        return String::new();
    }

    longest_that_fits(room, |limit| {
        let lines = bullet_list(&report.silenced, limit, describe_silenced);
        format!("#### Silenced by this change\n\n{lines}")
    })
}

fn describe_silenced(silenced: &Silenced) -> String {
    let place = code(&format!("{}:{}", silenced.path, silenced.line));
    format!("{place}: {}", prose(&silenced.describe()))
}

/// Renders the table and the category sections in at most `room` bytes.
///
/// The list limit is halved until the text fits without diffs. Diffs then use the remaining space.
fn fit_body(scope: &ChangeScope, room: usize) -> String {
    let mut limit = (room / BYTES_PER_ITEM).max(1);
    loop {
        let without_diffs = body(scope, limit, 0);
        if let Some(diff_room) = room.checked_sub(without_diffs.len()) {
            return body(scope, limit, diff_room);
        }

        if limit == 0 {
            return String::new();
        }
        limit /= 2;
    }
}

fn body(scope: &ChangeScope, limit: usize, diff_room: usize) -> String {
    table::render(scope, limit) + &section::render(scope, limit, diff_room)
}

/// Renders the footer, which names the checked commits and links to the full report.
fn footer(scope: &ChangeScope, frame: &Frame) -> String {
    let report = scope.report;
    let mut sentences = Vec::new();

    let head = frame.head.as_deref().map(short_commit);
    let base = report.base.as_deref().map(short_commit);
    match (head, base) {
        (Some(head), Some(base)) => sentences.push(format!("Checked {head} against {base}.")),
        (Some(head), None) => sentences.push(format!("Checked {head}.")),
        (None, Some(base)) => sentences.push(format!("Checked against {base}.")),
        (None, None) => {}
    }
    if let Some(target) = &report.merged_with {
        let target = short_commit(target);
        sentences.push(format!("Also judged as merged with {target}."));
    }

    // The findings in scope are a subset of the report's.
    let elsewhere = report.findings.len() - scope.findings.len();
    if elsewhere > 0 {
        let more = format_count(elsewhere, "more finding");
        sentences.push(format!("Code that this change leaves alone has {more}."));
    }

    if let Some(url) = &frame.run_url {
        let contents = if report.patches.is_empty() {
            "the full scorecard"
        } else {
            "the full scorecard and the patch file"
        };
        sentences.push(format!("[The run]({url}) has {contents}."));
    }

    if sentences.is_empty() {
        return String::new();
    }
    format!("<sub>{}</sub>\n", sentences.join(" "))
}

fn short_commit(commit: &str) -> String {
    code(commit.get(..7).unwrap_or(commit))
}

/// Calls `render` with ever lower limits on the length of its lists, until the text fits in `room`
/// bytes. Returns an empty text if it never does.
fn longest_that_fits(room: usize, render: impl Fn(usize) -> String) -> String {
    for limit in [200, 50, 20, 5, 1] {
        let text = render(limit);
        if text.len() <= room {
            return text;
        }
    }
    String::new()
}

/// Renders the first `limit` items as a list, and counts the rest. A blank line ends the list.
fn bullet_list<T>(items: &[T], limit: usize, describe: impl Fn(&T) -> String) -> String {
    let mut list = String::new();
    for item in items.iter().take(limit) {
        list += &format!("- {}\n", describe(item));
    }
    if items.len() > limit {
        list += &format!("- … and {} more\n", items.len() - limit);
    }
    list + "\n"
}
