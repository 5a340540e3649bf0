//! A collapsible section for each category, with its patches and what has none.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::list;
use super::scope::{Scope, ancestors, is_failure};
use crate::report::escape::{code, fenced, html_code, prose};
use crate::report::{Finding, FixStatus, Patch, Report, Safety, Severity, counted};

/// A command with more paths than this names the directory above them instead.
const MOST_PATHS: usize = 8;
/// Each of this many pushed patches keeps its share of the room, however long the others are.
const MOST_PUSHED: usize = 20;
/// The diffs of a category start folded if they are longer than this together.
const OPEN_DIFF_LINES: usize = 30;

/// Shows up to `limit` items of each list, and the diffs that fit in `for_diffs` bytes.
pub(super) fn render(scope: &Scope, limit: usize, for_diffs: &mut usize) -> String {
    let mut categories: BTreeMap<&str, Vec<&Finding>> = BTreeMap::new();
    for finding in &scope.findings {
        categories
            .entry(finding.category())
            .or_default()
            .push(finding);
    }
    let mut categories: Vec<_> = categories.into_iter().collect();
    categories.sort_by_key(|(_, findings)| {
        !findings
            .iter()
            .any(|finding| is_failure(scope.report, finding))
    });
    let mut out: String = categories
        .iter()
        .map(|(name, findings)| category(scope.report, name, findings, limit, for_diffs))
        .collect();
    if !scope.unseen.is_empty() {
        let lines = list(&scope.unseen, limit, |unseen| {
            format!("{}: {}", code(&unseen.path), prose(&unseen.reason))
        });
        out += &details(
            scope.report.crashed(),
            &format!("❔ Not inspected: {}", scope.unseen.len()),
            &lines,
        );
    }
    out
}

fn category(
    report: &Report,
    name: &str,
    findings: &[&Finding],
    limit: usize,
    for_diffs: &mut usize,
) -> String {
    let with = |status| {
        findings
            .iter()
            .copied()
            .filter(|it| it.fix.status == status)
            .collect::<Vec<_>>()
    };
    let (fixable, blocked, manual) = (
        with(FixStatus::Available),
        with(FixStatus::Blocked),
        with(FixStatus::Manual),
    );

    let patches = by_patch(report, &fixable);
    let is_short = patches
        .iter()
        .flat_map(|(patch, _)| patch.diff.lines())
        .nth(OPEN_DIFF_LINES)
        .is_none();
    let mut body = String::new();
    // A patch is far taller than a line of a list.
    let most = limit.div_ceil(2);
    for (patch, fixed) in patches.iter().take(most) {
        body += &patch_summary(report, patch, limit);
        let lines = list(fixed, limit, |finding| listed(report, finding));
        body += &details(
            false,
            &format!("Fixes {}", counted(fixed.len(), "finding")),
            &lines,
        );
        body += &diff(patch, is_short, for_diffs);
    }
    if patches.len() > most {
        body += &format!(
            "**… and {}.** To apply them all:\n\n",
            counted(patches.len() - most, "more patch")
        );
        body += &fenced(
            "sh",
            &command(report.fix_arguments.iter().map(String::as_str)),
        );
    }
    for (heading, findings) in [("Blocked", &blocked), ("Manual", &manual)] {
        if !findings.is_empty() {
            body += &format!(
                "\n#### {heading}\n\n{}",
                list(findings, limit, |finding| listed(report, finding))
            );
        }
    }

    let fails = findings
        .iter()
        .any(|finding| finding.severity >= Severity::Warning);
    let counts = format!(
        "{} fixable, {} blocked, {} manual",
        fixable.len(),
        blocked.len(),
        manual.len()
    );
    details(
        fails,
        &format!(
            "{} <b>{}</b>: {counts}",
            if fails { "❌" } else { "ℹ️" },
            html_code(name)
        ),
        &body,
    )
}

/// The patches in the order of their worst findings.
fn by_patch<'a>(
    report: &'a Report,
    findings: &[&'a Finding],
) -> Vec<(&'a Patch, Vec<&'a Finding>)> {
    let known: HashMap<_, _> = report
        .patches
        .iter()
        .map(|patch| (&patch.id, patch))
        .collect();
    let mut places = HashMap::new();
    let mut patches = Vec::new();
    for finding in findings {
        let Some(patch) = finding.fix.patch.as_ref().and_then(|id| known.get(id)) else {
            continue;
        };
        let place = *places.entry(&patch.id).or_insert_with(|| {
            patches.push((*patch, Vec::new()));
            patches.len() - 1
        });
        patches[place].1.push(*finding);
    }
    patches
}

/// A patch's heading, what its plans will show, and the command that applies it.
pub fn patch_summary(report: &Report, patch: &Patch, limit: usize) -> String {
    described("Patch", patch, limit) + &fenced("sh", &fix_command(report, patch)) + "\n"
}

/// The patches that are on the branch now, in about `room` bytes at most.
pub(super) fn pushed(patches: &[Patch], room: usize) -> String {
    let mut out = String::new();
    for (index, patch) in patches.iter().enumerate() {
        let texts = [50, 5, 1]
            .into_iter()
            .map(|limit| described("Pushed patch", patch, limit));
        let share = room / patches.len().min(MOST_PUSHED);
        match texts
            .filter(|text| out.len() + text.len() <= room)
            .min_by_key(|text| text.len() > share)
        {
            Some(text) => out += &text,
            None => {
                return out
                    + &format!(
                        "**… and {} pushed.**\n\n",
                        counted(patches.len() - index, "more patch")
                    );
            }
        }
    }
    out
}

fn described(title: &str, patch: &Patch, limit: usize) -> String {
    let place = match &patch.roots[..] {
        [] => counted(patch.files.len(), "file"),
        [root] => code(root),
        [root, others @ ..] => format!("{} and {}", code(root), counted(others.len(), "more root")),
    };
    let mut out = format!("#### {title} for {place}\n\n{} · ", code(&patch.rule));
    let is_known = patch
        .plans
        .iter()
        .all(|plan| plan.may_destroy.is_empty() && plan.not_inspected.is_empty());
    out += match patch.safety {
        Safety::Safe if !is_known => {
            "**safe**: the edit keeps the meaning of the code that was read.\n\n"
        }
        Safety::State if !is_known => "**state**: the edit moves or imports.\n\n",
        Safety::Safe => "**safe**: the plan stays as it was.\n\n",
        Safety::State => "**state**: it moves or imports, and destroys nothing.\n\n",
        Safety::Unsafe => "**unsafe**: judge it before you apply it.\n\n",
    };
    // No plan can be promised for an unsafe patch.
    if patch.safety != Safety::Unsafe && !patch.plans.is_empty() {
        out += &list(&patch.plans, limit, |plan| {
            let updates: Vec<_> = plan
                .updates
                .iter()
                .take(limit)
                .map(|update| code(update))
                .collect();
            let more = if plan.updates.len() > limit {
                ", …"
            } else {
                ""
            };
            let updates = if updates.is_empty() {
                String::new()
            } else {
                format!(" Updates: {}{more}.", updates.join(", "))
            };
            format!(
                "The plan of {} will show: {}.{updates}",
                code(&plan.root),
                prose(&plan.summary())
            )
        });
        out.truncate(out.len() - usize::from(!patch.notes.is_empty()));
    }
    if !patch.notes.is_empty() {
        out += &list(&patch.notes, limit, |note| prose(note));
    }
    out
}

fn diff(patch: &Patch, open: bool, room: &mut usize) -> String {
    let files = counted(patch.files.len(), "file");
    let shown = details(
        open,
        &format!("Diff of {files}"),
        &fenced("diff", &patch.diff),
    );
    if shown.len() > *room {
        return format!(
            "The diff of {files} does not fit here. Add `--diff` to that command to see it.\n\n"
        );
    }
    *room -= shown.len();
    shown
}

/// The one command that applies `patch`, at the top of the repository.
pub fn fix_command(report: &Report, patch: &Patch) -> String {
    let mut words = vec!["--select", &patch.rule];
    if patch.safety == Safety::Unsafe {
        words.push("--unsafe");
    }
    // Selections and paths add up, so the run's own would bring in other patches.
    let flags = report
        .fix_arguments
        .chunks(2)
        .take_while(|pair| pair[0].starts_with("--"));
    words.extend(
        flags
            .filter(|pair| pair[0] != "--select")
            .flatten()
            .map(String::as_str),
    );
    let paths = paths(patch);
    command(words.into_iter().chain(paths.iter().map(String::as_str)))
}

/// The fewest directories that hold the patch's roots and files.
fn paths(patch: &Patch) -> Vec<String> {
    let folders = patch.files.iter().filter_map(|file| ancestors(file).nth(1));
    let all: BTreeSet<&str> = patch
        .roots
        .iter()
        .map(String::as_str)
        .chain(folders)
        .collect();
    let is_outermost =
        |path: &&str| *path == "." || !ancestors(path).skip(1).any(|above| all.contains(above));
    let mut outermost: Vec<&str> = all.iter().copied().filter(is_outermost).collect();
    if outermost.len() > MOST_PATHS {
        let holds_all = |above: &&str| {
            outermost
                .iter()
                .all(|path| ancestors(path).any(|it| it == *above))
        };
        outermost = Vec::from_iter(ancestors(outermost[0]).find(holds_all));
    }
    let not_a_flag = |path: &str| {
        if path.starts_with('-') {
            format!("./{path}")
        } else {
            path.to_owned()
        }
    };
    outermost
        .into_iter()
        .filter(|path| *path != ".")
        .map(not_a_flag)
        .collect()
}

fn command<'a>(words: impl Iterator<Item = &'a str>) -> String {
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "-_./=@:,+".contains(letter);
    words.fold("regraft fix".to_owned(), |line, word| {
        match !word.is_empty() && word.chars().all(is_plain) {
            true => format!("{line} {word}"),
            false => format!("{line} '{}'", word.replace('\'', r"'\''")),
        }
    })
}

fn listed(report: &Report, finding: &Finding) -> String {
    let severity = finding.severity.name();
    let label = if finding.new && report.base.is_some() {
        format!("**new {severity}**")
    } else {
        severity.to_owned()
    };
    format!("{label} at {}", finding_line(finding))
}

/// A patch's heading and its command name the rule, so only a finding with no patch does.
pub(super) fn finding_line(finding: &Finding) -> String {
    let place = code(&format!("{}:{}", finding.path, finding.line));
    let reason = finding
        .fix
        .reason
        .as_ref()
        .map(|reason| format!("<br>↳ {}", prose(reason)))
        .unwrap_or_default();
    let rule = if finding.fix.patch.is_some() {
        String::new()
    } else {
        format!(" ({})", code(&finding.rule))
    };
    format!("{place}: {}{rule}{reason}", prose(&finding.message))
}

fn details(open: bool, summary: &str, body: &str) -> String {
    format!(
        "<details{}>\n<summary>{summary}</summary>\n\n{}\n\n</details>\n\n",
        if open { " open" } else { "" },
        body.trim()
    )
}
