//! The report, and its formats. Nothing here knows how a finding was found.

pub mod escape;
pub mod markdown;
#[cfg(test)]
pub(crate) mod sample;
pub mod sarif;
pub mod secrets;
mod silenced;
pub mod text;
pub mod unified;

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

pub use silenced::{Silenced, Silencer};

/// Serialises to the JSON format, version 1. Paths are relative to the repository, with `/`.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Report {
    pub version: u32,
    /// The commit that findings were compared with.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub base: Option<String>,
    /// regraft chose the base, so the findings that it has too still count.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub base_is_implied: bool,
    /// One line on which base regraft chose, or on why there is none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub base_note: Option<String>,
    /// The commit that the change was also merged with, if its target has moved on from the base.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub merged_with: Option<String>,
    pub findings: Vec<Finding>,
    pub patches: Vec<Patch>,
    pub scorecard: Vec<Row>,
    pub not_inspected: Vec<NotInspected>,
    /// The paths of those that the change edits.
    #[serde(skip)]
    pub touched_gaps: BTreeSet<String>,
    /// What this change keeps out of the findings, the worst first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub silenced: Vec<Silenced>,
    /// The fingerprint of each constraint that `--to` asks to raise, and whose patch is blocked or unsafe.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub held_upgrades: BTreeSet<String>,
    /// On the plans that were handed in.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub verdicts: Vec<Verdict>,
    /// The rules that ran.
    #[serde(skip)]
    pub rules: Vec<Rule>,
    /// The flags that `regraft fix` needs to make the same patches, unquoted.
    #[serde(skip)]
    pub fix_arguments: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Rule {
    pub id: String,
    pub summary: String,
    /// Markdown.
    pub page: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Note,
    Warning,
    Error,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Safety {
    Safe,
    State,
    Unsafe,
}

#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    pub rule: String,
    pub severity: Severity,
    pub message: String,
    pub path: String,
    /// Lines and columns count from 1. Columns count characters, and the end column is past the last one.
    pub line: usize,
    pub column: usize,
    pub end_line: usize,
    pub end_column: usize,
    pub address: Option<String>,
    /// For a retype, what is at stake.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub risk: Option<Risk>,
    pub fingerprint: String,
    /// True unless the base has it too.
    pub new: bool,
    pub related: Vec<Related>,
    pub fix: Fix,
    /// One for each root and call path that reaches the resource.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub imports: Vec<Import>,
    /// The scorecard rows that count it.
    #[serde(skip)]
    pub rows: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Related {
    pub path: String,
    pub line: usize,
    pub message: String,
}

#[derive(Clone, Debug, Serialize)]
pub struct Fix {
    pub status: FixStatus,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The id of the patch that holds the fix.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub patch: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum FixStatus {
    Available,
    Blocked,
    Manual,
}

#[derive(Clone, Debug, Serialize)]
pub struct Import {
    pub root: String,
    pub to: String,
    /// HCL, in the root's terms.
    pub id: String,
    /// Where the id came from.
    pub origin: String,
}

#[derive(Clone, Debug, Serialize)]
pub struct Patch {
    pub id: String,
    pub rule: String,
    pub safety: Safety,
    pub roots: Vec<String>,
    /// The Terragrunt units that deploy those roots.
    pub units: Vec<String>,
    pub files: Vec<String>,
    /// Applies alone to the checkout, with `git apply`.
    pub diff: String,
    /// The exact diff, where it has bytes that are not UTF-8 and `diff` therefore does not apply.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diff_base64: Option<String>,
    pub plans: Vec<Plan>,
    /// What the person who applies it should know.
    pub notes: Vec<String>,
}

/// What one root's plan should show after a patch. It counts blocks, since only the engine can count instances.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Plan {
    pub root: String,
    pub imports: usize,
    pub forgets: usize,
    pub moves: usize,
    /// Resources whose state must be rewritten before the plan.
    pub rewrites: usize,
    /// Harmless updates in place, as `address (argument, ...)`.
    pub updates: Vec<String>,
    /// Addresses that the root's plan destroys or may destroy, whatever the patch does.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub may_destroy: BTreeSet<String>,
    /// The module calls, files and providers' majors whose part in the plan is unknown.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub not_inspected: BTreeSet<String>,
    /// How many errors the patch leaves in the root.
    pub errors: usize,
    /// How many of its own warnings an upgrade leaves there.
    pub warnings: usize,
    #[serde(skip)]
    pub is_unsafe: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct Row {
    pub path: String,
    pub kind: RowKind,
    /// What the directory was taken for, and why.
    pub role: String,
    /// Whether it, or a module that it calls, differs from the base. True if there is no base.
    pub touched: bool,
    /// By component.
    pub categories: BTreeMap<String, Category>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum RowKind {
    Root,
    Module,
    Crossplane,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Category {
    pub status: Status,
    pub fixable: usize,
    pub blocked: usize,
    pub manual: usize,
    pub not_inspected: usize,
    /// Findings that the base lacks, and findings that only the base has. Both are 0 if there is no base.
    pub added: usize,
    pub resolved: usize,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    Pass,
    Fail,
    Unknown,
    #[default]
    NotApplicable,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct NotInspected {
    pub path: String,
    pub reason: String,
    /// A rule crashed, so the run exits 2.
    #[serde(skip)]
    pub crash: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Risk {
    None,
    Low,
    Medium,
    High,
}

/// What a real plan does, counted in instances.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Verdict {
    /// The file, as the user named it.
    pub plan: String,
    pub violations: Vec<Violation>,
    /// It covers only part of the code, as with `-target`.
    pub partial: bool,
    pub imports: usize,
    pub forgets: usize,
    pub moves: usize,
    pub updates: usize,
    /// Changes that `--allow` passes over.
    pub allowed: usize,
}

#[derive(Clone, Debug, Serialize)]
pub struct Violation {
    pub address: String,
    /// A sentence that goes on from the address.
    pub message: String,
}

impl Verdict {
    pub fn summary(&self) -> String {
        let Self {
            imports,
            forgets,
            moves,
            updates,
            allowed,
            ..
        } = self;
        let counts = format!(
            "{imports} imported, {forgets} forgotten, {moves} moved, {updates} updated as expected, {allowed} allowed"
        );
        match self.violations.len() {
            0 if self.partial => format!(
                "the plan is sound as far as it goes, but leaves out part of the code; judge a full one too ({counts})"
            ),
            0 if imports + forgets + moves + updates + allowed == 0 => {
                "the plan is sound, and shows no migration".to_owned()
            }
            0 => format!("the plan is sound ({counts})"),
            count => format!(
                "the plan is not sound, with {}",
                counted(count, "violation")
            ),
        }
    }
}

impl Report {
    /// Whether a base was named, so that only what the change brings counts.
    pub fn is_about_a_change(&self) -> bool {
        self.base.is_some() && !self.base_is_implied
    }

    /// Whether a finding can fail the run.
    pub fn counts(&self, finding: &Finding) -> bool {
        finding.new || self.base_is_implied
    }

    /// Whether a finding that counts is at or above `threshold`, or holds an upgrade.
    pub fn fails_at(&self, threshold: Severity) -> bool {
        let fails = |finding: &Finding| {
            finding.severity >= threshold || self.held_upgrades.contains(&finding.fingerprint)
        };
        self.findings
            .iter()
            .any(|finding| self.counts(finding) && fails(finding))
    }

    pub fn crashed(&self) -> bool {
        self.not_inspected.iter().any(|unseen| unseen.crash)
    }

    pub fn patch_of(&self, finding: &Finding) -> Option<&Patch> {
        finding
            .fix
            .patch
            .as_ref()
            .and_then(|id| self.patches.iter().find(|patch| patch.id == *id))
    }
}

impl Finding {
    /// The component's name.
    pub fn category(&self) -> &str {
        self.rule.split('/').next().unwrap_or_default()
    }
}

impl Severity {
    pub fn name(self) -> &'static str {
        match self {
            Self::Note => "note",
            Self::Warning => "warning",
            Self::Error => "error",
        }
    }
}

impl Safety {
    pub fn name(self) -> &'static str {
        match self {
            Self::Safe => "safe",
            Self::State => "state",
            Self::Unsafe => "unsafe",
        }
    }
}

impl Plan {
    pub fn add(&mut self, other: &Plan) {
        self.imports += other.imports;
        self.forgets += other.forgets;
        self.moves += other.moves;
        self.rewrites += other.rewrites;
        self.updates.extend_from_slice(&other.updates);
        self.may_destroy.extend(other.may_destroy.iter().cloned());
        self.not_inspected
            .extend(other.not_inspected.iter().cloned());
        self.errors = self.errors.max(other.errors);
        self.warnings = self.warnings.max(other.warnings);
        self.is_unsafe |= other.is_unsafe;
    }

    /// The expectation in one sentence. It speaks of the whole plan only if nothing stands in the way.
    pub fn summary(&self) -> String {
        let counts = [
            (self.imports, "imported"),
            (self.forgets, "forgotten"),
            (self.moves, "moved"),
            (self.updates.len(), "updated in place at most"),
        ];
        let parts: Vec<_> = counts
            .iter()
            .filter(|(count, _)| *count > 0)
            .map(|(count, what)| format!("{count} {what}"))
            .collect();
        let doubts = self.doubts();
        let mut plan = match (parts.is_empty(), doubts.is_empty()) {
            (true, true) => "no changes".to_owned(),
            (false, true) => format!(
                "{}; nothing created, destroyed or replaced",
                parts.join(", ")
            ),
            (true, false) => "no import or move from the patch".to_owned(),
            (false, false) => format!("{} by the patch", parts.join(", ")),
        };
        if self.rewrites > 0 {
            plan += &format!(
                ", once the state of {} is rewritten",
                counted(self.rewrites, "resource")
            );
        }
        if !doubts.is_empty() {
            plan += &format!("; but {}", doubts.join(", and "));
        }
        plan
    }

    /// A clause for each reason why the plan may show more.
    fn doubts(&self) -> Vec<String> {
        let mut doubts = Vec::new();
        if !self.may_destroy.is_empty() {
            doubts.push(format!(
                "the code may destroy {}",
                some_of(&self.may_destroy)
            ));
        }
        if self.errors > 0 {
            doubts.push(format!(
                "the root still has {}",
                counted(self.errors, "error")
            ));
        }
        if self.warnings > 0 {
            doubts.push(format!(
                "the upgrade leaves {} to you",
                counted(self.warnings, "warning")
            ));
        }
        if !self.not_inspected.is_empty() {
            doubts.push(format!(
                "the effect of {} was not checked",
                some_of(&self.not_inspected)
            ));
        }
        if self.is_unsafe {
            doubts.push("the patch is unsafe, so read its notes".to_owned());
        }
        doubts
    }
}

/// The first few names, and a count of the rest.
fn some_of(names: &BTreeSet<String>) -> String {
    const SHOWN: usize = 3;
    let shown = names
        .iter()
        .take(SHOWN)
        .map(|name| format!("`{name}`"))
        .collect::<Vec<_>>()
        .join(", ");
    if names.len() > SHOWN {
        format!("{shown} and {} more", names.len() - SHOWN)
    } else {
        shown
    }
}

/// `1 file`, `2 files`, `2 patches`.
pub fn counted(count: usize, noun: &str) -> String {
    let ending = if noun.ends_with("ch") { "es" } else { "s" };
    format!("{count} {noun}{}", if count == 1 { "" } else { ending })
}
