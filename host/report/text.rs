//! The report for a terminal. Its colours are ANSI codes, which the printer strips where they do not belong.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};

use super::secrets::Secrets;
use super::{Finding, FixStatus, Patch, Plan, Report, Risk, RowKind, Safety, Severity, counted};
use crate::model::Role;
use crate::workspace::Tree;
use crate::workspace::path::display_name;

/// Longer lists are cut short. The JSON report has them whole.
const LONGEST_LIST: usize = 20;

pub fn render(report: &Report, tree: &Tree, secrets: &Secrets) -> String {
    let report = &report.masked(secrets);
    let mut text = String::new();
    for finding in &report.findings {
        text += &self::finding(finding, report, tree, secrets);
        text += "\n\n";
    }
    if !report.patches.is_empty() {
        text += "Patches:\n";
        for patch in &report.patches {
            let _ = writeln!(
                text,
                "  {} ({}): {}",
                patch.id,
                patch.safety.name(),
                counted(patch.files.len(), "file")
            );
            let roots = patch
                .plans
                .iter()
                .map(|plan| format!("plan of {}: {}", display_name(&plan.root), plan.summary()));
            let units = patch
                .units
                .iter()
                .map(|unit| format!("Terragrunt unit {unit}"));
            text += &(list(roots, 4)
                + &list(units, 4)
                + &list(patch.notes.iter().map(|note| format!("note: {note}")), 4));
        }
        text += "\n";
    }
    text += &section(
        "Order of work, from harmless to dangerous. `regraft fix --address PATTERN` takes one step:",
        steps(report).into_iter(),
    );
    let concerned: BTreeSet<&String> = report
        .findings
        .iter()
        .flat_map(|finding| &finding.rows)
        .collect();
    let roles = report
        .scorecard
        .iter()
        .filter(|row| concerned.contains(&row.path))
        .map(|row| format!("{}: {}", display_name(&row.path), row.role));
    text += &section("Directories with findings:", roles);
    text += &section(
        "Not inspected:",
        report
            .not_inspected
            .iter()
            .map(|gap| format!("{}: {}", gap.path, gap.reason)),
    );
    let silenced = report
        .silenced
        .iter()
        .map(|it| format!("{}:{}: {}", it.path, it.line, it.sentence()));
    text += &section("Silenced by this change:", silenced);
    text + &base_note(report) + &summary(report) + &held(report)
}

fn finding(finding: &Finding, report: &Report, tree: &Tree, secrets: &Secrets) -> String {
    let level = match finding.severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
        Severity::Note => Level::NOTE,
    };
    let group = Group::with_title(level.primary_title(&finding.message).id(&finding.rule));
    // A variable file's lines hold secrets, and one line of JSON may be the whole file.
    let may_hold_secrets =
        Role::of(&finding.path) == Some(Role::Values) || finding.path.ends_with(".json");
    let shown = tree.get(&finding.path).filter(|_| !may_hold_secrets);
    let line = shown
        .and_then(|file| file.line(finding.line))
        .filter(|_| (finding.line, finding.column) != (finding.end_line, finding.end_column));
    let mut group = match line {
        Some(line) => {
            let offset = |column: usize| {
                line.char_indices()
                    .nth(column - 1)
                    .map_or(line.len(), |(offset, _)| offset)
            };
            let end = if finding.end_line == finding.line {
                offset(finding.end_column)
            } else {
                line.len()
            };
            let (line, marked) =
                secrets.mask_line(&finding.path, line, offset(finding.column)..end);
            let marked = AnnotationKind::Primary.span(marked);
            group.element(
                Snippet::source(line)
                    .line_start(finding.line)
                    .path(&finding.path)
                    .annotation(marked),
            )
        }
        None => group.element(
            Origin::path(&finding.path)
                .line(finding.line)
                .char_column(finding.column),
        ),
    };
    let imports = finding.imports.iter().map(|import| {
        (
            "id",
            format!(
                "{} in {}, from {}",
                import.id,
                display_name(&import.root),
                import.origin
            ),
        )
    });
    let related = finding
        .related
        .iter()
        .map(|it| ("see", format!("{}:{}: {}", it.path, it.line, it.message)));
    let reason = finding.fix.reason.clone().unwrap_or_default();
    let fix = match (finding.fix.status, report.patch_of(finding)) {
        (FixStatus::Available, Some(patch)) => (
            "fix",
            format!("patch {} ({})", patch.id, patch.safety.name()),
        ),
        (FixStatus::Manual, _) => ("manual", reason),
        _ => ("blocked", reason),
    };
    let known = (!finding.new).then(|| ("note", "the base has this too".to_owned()));
    for (name, message) in imports
        .take(LONGEST_LIST)
        .chain(related)
        .chain(known)
        .chain([fix])
    {
        group = group.element(Level::NOTE.with_name(name).message(message));
    }
    Renderer::styled().render(&[group])
}

/// One line for each level of risk, if there is more than one.
fn steps(report: &Report) -> Vec<String> {
    let mut levels: BTreeMap<Risk, (usize, BTreeSet<String>)> = BTreeMap::new();
    for (risk, address) in report
        .findings
        .iter()
        .filter_map(|finding| finding.risk.zip(finding.address.as_ref()))
    {
        let (count, patterns) = levels.entry(risk).or_default();
        *count += 1;
        patterns.insert(format!(
            "'{}.*'",
            address
                .rsplit_once('.')
                .map_or(address.as_str(), |(kind, _)| kind)
        ));
    }
    let line = |(risk, (count, patterns)): (&Risk, &(usize, BTreeSet<String>))| {
        let name = ["no", "low", "medium", "high"][*risk as usize];
        format!(
            "{name} risk, {count}: {}",
            patterns.iter().cloned().collect::<Vec<_>>().join(" ")
        )
    };
    levels
        .iter()
        .filter(|_| levels.len() > 1)
        .map(line)
        .collect()
}

fn summary(report: &Report) -> String {
    let roots = report
        .scorecard
        .iter()
        .filter(|row| row.kind == RowKind::Root)
        .count();
    let folders = report
        .scorecard
        .iter()
        .filter(|row| row.kind == RowKind::Crossplane)
        .count();
    let (terraform, crossplane) = (
        report.scorecard.len() - folders,
        counted(folders, "Crossplane folder"),
    );
    let extent = match (counted(roots, "root"), counted(terraform - roots, "module")) {
        (roots, modules) if folders == 0 => format!("{roots} and {modules}"),
        _ if terraform == 0 => crossplane,
        (roots, modules) => format!("{roots}, {modules} and {crossplane}"),
    };
    if report.findings.is_empty() {
        return match report.scorecard.is_empty() {
            true => "No Terraform or Crossplane code was found. Check the path.\n".to_owned(),
            false => format!("No findings in {extent}{}.\n", reservations(report)),
        };
    }
    let with = |status: FixStatus| {
        report
            .findings
            .iter()
            .filter(|finding| finding.fix.status == status)
            .count()
    };
    let errors = report
        .findings
        .iter()
        .filter(|finding| finding.severity == Severity::Error)
        .count();
    let mut text = format!(
        "{} ({}) in {extent}: {} fixable, {} blocked, {} manual.\n",
        counted(report.findings.len(), "finding"),
        counted(errors, "error"),
        with(FixStatus::Available),
        with(FixStatus::Blocked),
        with(FixStatus::Manual),
    );
    let has = |is_unsafe: bool| {
        report
            .patches
            .iter()
            .any(|patch| (patch.safety == Safety::Unsafe) == is_unsafe)
    };
    if has(false) {
        text += "`regraft fix` applies the patches, and `regraft fix --diff` shows them.\n";
    }
    if has(true) {
        text += "Read the notes of the unsafe patches. `regraft fix --unsafe` applies those too.\n";
    }
    text
}

/// What keeps a report with no findings from being clean.
fn reservations(report: &Report) -> String {
    let unseen = report.not_inspected.len();
    let unseen =
        (unseen > 0).then(|| format!("regraft could not inspect {}", counted(unseen, "place")));
    let clauses: Vec<String> = report.silences().into_iter().chain(unseen).collect();
    if clauses.is_empty() {
        String::new()
    } else {
        format!(", but {}", clauses.join(", and "))
    }
}

/// With no code, there is nothing for the guard to miss.
fn base_note(report: &Report) -> String {
    report
        .base_note
        .iter()
        .filter(|_| !report.scorecard.is_empty())
        .map(|note| format!("{note}\n"))
        .collect()
}

fn held(report: &Report) -> String {
    match report.held_upgrades.len() {
        0 => String::new(),
        count => {
            format!(
                "The upgrade is held at {}, whose patch is blocked or unsafe.\n",
                counted(count, "constraint")
            )
        }
    }
}

/// What `fix` did, ending with what each root's plan should show.
pub fn applied<'a>(
    patches: &[Patch],
    mended: usize,
    files: impl ExactSizeIterator<Item = &'a String>,
    left: &Report,
) -> String {
    if patches.is_empty() {
        return "Nothing was changed.\n".to_owned();
    }
    let mut text = format!(
        "\nFixed {} in {}:\n",
        counted(mended, "finding"),
        counted(files.len(), "file")
    );
    text += &(list(files.cloned(), 2) + "\n");
    let mut seen = BTreeSet::new();
    text += &section(
        "Before you apply:",
        patches
            .iter()
            .flat_map(|patch| &patch.notes)
            .filter(|note| seen.insert(*note))
            .cloned(),
    );
    text += &section(
        "Terragrunt units to apply:",
        patches
            .iter()
            .flat_map(|patch| &patch.units)
            .collect::<BTreeSet<_>>()
            .into_iter()
            .cloned(),
    );
    let mut plans: BTreeMap<&str, Plan> = BTreeMap::new();
    patches
        .iter()
        .flat_map(|patch| &patch.plans)
        .for_each(|plan| plans.entry(&plan.root).or_default().add(plan));
    if !plans.is_empty() {
        text += "Each root's plan should show this. A resource with count or for_each counts once here.\n";
    }
    for (root, mut plan) in plans {
        let errors = left
            .findings
            .iter()
            .filter(|it| it.severity == Severity::Error && it.rows.iter().any(|row| row == root));
        // The line says so in its own words.
        plan.errors = 0;
        let _ = match errors.count() {
            0 => writeln!(text, "  {}: {}", display_name(root), plan.summary()),
            count => writeln!(
                text,
                "  {}: do not apply yet. Mend the {} above first, and then expect: {}",
                display_name(root),
                counted(count, "error"),
                plan.summary()
            ),
        };
        text += &list(
            plan.updates
                .iter()
                .map(|update| format!("may update {update}")),
            4,
        );
    }
    text
}

/// What a combined patch does not mend, and what the check behind it did not cover.
pub fn left_out(report: &Report) -> String {
    let mut text =
        match report.findings.len() + report.not_inspected.iter().filter(|gap| gap.crash).count() {
            0 => String::new(),
            count => format!(
                "The patch leaves {}. `regraft check` gives the reasons.\n",
                counted(count, "finding")
            ),
        };
    text.extend(
        report
            .silences()
            .map(|clause| format!("Besides, {clause}. `regraft check` says how.\n")),
    );
    text + &held(report) + &base_note(report)
}

fn section(title: &str, items: impl Iterator<Item = String>) -> String {
    let lines = list(items, 2);
    if lines.is_empty() {
        lines
    } else {
        format!("{title}\n{lines}\n")
    }
}

fn list(mut items: impl Iterator<Item = String>, indent: usize) -> String {
    let mut lines: Vec<String> = items.by_ref().take(LONGEST_LIST).collect();
    lines.extend(
        Some(items.count())
            .filter(|rest| *rest > 0)
            .map(|rest| format!("and {rest} more, which `regraft check --format json` lists")),
    );
    lines
        .iter()
        .flat_map(|item| item.lines())
        .map(|line| {
            format!("{:indent$}{}", "", line.replace(char::is_control, " "))
                .trim_end()
                .to_owned()
                + "\n"
        })
        .collect()
}
