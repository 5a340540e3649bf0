//! Renders the collapsible sections of the Markdown report.
//!
//! There is one section for each *category*, meaning the findings of one component. It shows the
//! patches first, and then the blocked and manual findings. A last section lists the code that was
//! not inspected.

use std::collections::{BTreeMap, HashMap};

use super::scope::ChangeScope;
use super::{bullet_list, command, patch_summary};
use crate::report::escape::{code, fenced, html_code, prose};
use crate::report::{Finding, FixStatus, NotInspected, Patch, Report, Severity, format_count};

/// The diffs of a category start collapsed if together they have more lines than this.
const OPEN_DIFF_LINES: usize = 30;

/// Renders the sections, with up to `limit` items in each list, and with the diffs that fit in
/// `diff_room` bytes together.
pub(super) fn render(scope: &ChangeScope, limit: usize, diff_room: usize) -> String {
    let mut renderer = SectionRenderer {
        report: scope.report,
        limit,
        diff_room,
    };

    let mut text = String::new();
    for category in group_by_category(scope) {
        text += &renderer.category(&category);
    }

    if !scope.not_inspected.is_empty() {
        let summary = format!("❔ Not inspected: {}", scope.not_inspected.len());
        let gaps = bullet_list(&scope.not_inspected, limit, |gap| describe_gap(gap));
        text += &details(Fold::open_if(scope.report.crashed()), &summary, &gaps);
    }
    text
}

/// Describes a finding in one item of a list: its place, its message, and why it has no patch.
pub(super) fn describe_finding(finding: &Finding) -> String {
    let place = code(&format!("{}:{}", finding.path, finding.line));
    let mut text = format!("{place}: {}", prose(&finding.message));

    // The heading and the command of a patch name the rule already.
    if finding.fix.patch.is_none() {
        text += &format!(" ({})", code(&finding.rule));
    }
    if let Some(reason) = &finding.fix.reason {
        text += &format!("<br>↳ {}", prose(reason));
    }
    text
}

fn describe_gap(gap: &NotInspected) -> String {
    format!("{}: {}", code(&gap.path), prose(&gap.reason))
}

/// The findings of one component.
struct CategoryFindings<'a> {
    name: &'a str,
    findings: Vec<&'a Finding>,
}

impl<'a> CategoryFindings<'a> {
    fn with_status(&self, status: FixStatus) -> Vec<&'a Finding> {
        let mut findings = self.findings.clone();
        findings.retain(|finding| finding.fix.status == status);
        findings
    }
}

/// Groups the findings by category. The categories with an error that fails the run come first.
fn group_by_category<'a>(scope: &ChangeScope<'a>) -> Vec<CategoryFindings<'a>> {
    let mut by_name: BTreeMap<&str, Vec<&Finding>> = BTreeMap::new();
    for finding in &scope.findings {
        by_name.entry(finding.category()).or_default().push(finding);
    }

    let mut failing = Vec::new();
    let mut others = Vec::new();
    for (name, findings) in by_name {
        if findings.iter().any(|finding| scope.is_failure(finding)) {
            failing.push(CategoryFindings { name, findings });
        } else {
            others.push(CategoryFindings { name, findings });
        }
    }

    failing.append(&mut others);
    failing
}

/// A patch, and the findings of one category that it fixes.
struct PatchFindings<'a> {
    patch: &'a Patch,
    findings: Vec<&'a Finding>,
}

/// Groups findings by their patch. The patches are in the order of their first findings.
fn group_by_patch<'a>(report: &'a Report, findings: &[&'a Finding]) -> Vec<PatchFindings<'a>> {
    let mut patch_by_id = HashMap::new();
    for patch in &report.patches {
        patch_by_id.insert(&patch.id, patch);
    }

    let mut groups = Vec::new();
    let mut group_by_id = HashMap::new();
    for finding in findings {
        let Some(id) = &finding.fix.patch else {
            continue;
        };
        let Some(patch) = patch_by_id.get(id) else {
            continue;
        };

        // A patch that is seen for the first time gets the next free index.
        let index = *group_by_id.entry(id).or_insert(groups.len());
        if index == groups.len() {
            groups.push(PatchFindings {
                patch,
                findings: Vec::new(),
            });
        }
        groups[index].findings.push(finding);
    }
    groups
}

/// Renders category sections, and tracks the size budget that their diffs share.
struct SectionRenderer<'a> {
    report: &'a Report,
    /// How many items each list may show.
    limit: usize,
    /// How many bytes are left for diffs.
    diff_room: usize,
}

impl SectionRenderer<'_> {
    /// Renders the section of one category. It starts closed if it has only notes.
    fn category(&mut self, category: &CategoryFindings) -> String {
        let fixable = category.with_status(FixStatus::Available);
        let blocked = category.with_status(FixStatus::Blocked);
        let manual = category.with_status(FixStatus::Manual);

        let mut body = self.render_patches(&fixable);
        if !blocked.is_empty() {
            body += &format!("\n#### Blocked\n\n{}", self.render_finding_list(&blocked));
        }
        if !manual.is_empty() {
            body += &format!("\n#### Manual\n\n{}", self.render_finding_list(&manual));
        }

        let fails = category
            .findings
            .iter()
            .any(|finding| finding.severity >= Severity::Warning);
        let icon = if fails { "❌" } else { "ℹ️" };
        let summary = format!(
            "{icon} <b>{}</b>: {} fixable, {} blocked, {} manual",
            html_code(category.name),
            fixable.len(),
            blocked.len(),
            manual.len()
        );
        details(Fold::open_if(fails), &summary, &body)
    }

    /// Renders the patches of these findings, each with the findings that it fixes and its diff.
    fn render_patches(&mut self, fixable: &[&Finding]) -> String {
        let groups = group_by_patch(self.report, fixable);
        let mut diff_lines = groups.iter().flat_map(|group| group.patch.diff.lines());
        // Expand the diffs only if they are short. `nth` avoids counting every line of a long diff.
        let diff_fold = Fold::open_if(diff_lines.nth(OPEN_DIFF_LINES).is_none());

        // A patch is far taller than an item of a list, so fewer of them are shown.
        let most_patches = self.limit.div_ceil(2);

        let mut text = String::new();
        for PatchFindings { patch, findings } in groups.iter().take(most_patches) {
            let summary = format!("Fixes {}", format_count(findings.len(), "finding"));
            text += &patch_summary(self.report, patch, self.limit);
            text += &details(Fold::Closed, &summary, &self.render_finding_list(findings));
            text += &self.render_diff(patch, diff_fold);
        }

        if groups.len() > most_patches {
            let rest = format_count(groups.len() - most_patches, "more patch");
            text += &format!("**… and {rest}.** To apply them all:\n\n");
            text += &fenced("sh", &command::fix_all_command(self.report));
        }
        text
    }

    /// Renders a patch's diff if it fits in the remaining budget, and otherwise a hint on how to
    /// see it.
    fn render_diff(&mut self, patch: &Patch, fold: Fold) -> String {
        let files = format_count(patch.files.len(), "file");
        let summary = format!("Diff of {files}");
        let text = details(fold, &summary, &fenced("diff", &patch.diff));

        if text.len() > self.diff_room {
            return format!(
                "The diff of {files} does not fit here. Add `--diff` to that command to see it.\n\n"
            );
        }
        self.diff_room -= text.len();
        text
    }

    fn render_finding_list(&self, findings: &[&Finding]) -> String {
        bullet_list(findings, self.limit, |finding| {
            self.render_finding_item(finding)
        })
    }

    fn render_finding_item(&self, finding: &Finding) -> String {
        let severity = finding.severity.name();
        let description = describe_finding(finding);

        if finding.new && self.report.base.is_some() {
            format!("**new {severity}** at {description}")
        } else {
            format!("{severity} at {description}")
        }
    }
}

/// How a collapsible section looks before the reader clicks on it.
#[derive(Clone, Copy)]
enum Fold {
    Open,
    Closed,
}

impl Fold {
    fn open_if(condition: bool) -> Self {
        if condition { Self::Open } else { Self::Closed }
    }
}

/// Wraps `body` in a collapsible HTML `<details>` element.
fn details(fold: Fold, summary: &str, body: &str) -> String {
    let tag = match fold {
        Fold::Open => "<details open>",
        Fold::Closed => "<details>",
    };
    let body = body.trim();
    format!("{tag}\n<summary>{summary}</summary>\n\n{body}\n\n</details>\n\n")
}
