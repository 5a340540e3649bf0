//! One test of a rule: a small repository, and what the rule is expected to make of it.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::archive::{self, Files};
use super::{Built, laws};
use crate::analysis::Analysis;
use crate::patch::Change;
use crate::report::{Report, Safety};
use crate::workspace::{Config, Origin, RuleSource, Workspace};

const EXPECTED: &str = "-- expected --\n";
const BASE: &str = "base:";

pub struct Fixture {
    path: PathBuf,
    /// All that stands above the expected result.
    input: String,
    pub expected: String,
    /// From the line that starts with `$`.
    pub flags: Vec<String>,
    files: Files,
    base: Files,
}

/// What one run of a rule came to.
pub(super) struct Trial {
    pub before: Files,
    pub report: Report,
    /// With every patch, unsafe ones too.
    pub change: Change,
    pub after: Report,
    pub applied_unsafe: bool,
}

impl Fixture {
    pub fn read(path: &Path) -> Result<Self> {
        let text = std::fs::read_to_string(path).context("it cannot be read")?.replace("\r\n", "\n");
        let (input, expected) = text.split_once(EXPECTED).unwrap_or((&text, ""));
        let input = input.strip_suffix('\n').unwrap_or(input).to_owned() + "\n";
        let (head, all) = archive::split(&input);
        let (base, files): (Files, Files) = all.into_iter().partition(|(path, _)| path.starts_with(BASE));
        ensure!(!files.is_empty(), "it holds no file. Start each with a line such as `-- main.tf --`");
        let flags = head.lines().filter_map(|line| line.strip_prefix('$')).flat_map(str::split_whitespace);
        Ok(Self {
            path: path.to_owned(),
            flags: flags.map(str::to_owned).collect(),
            base: base.into_iter().map(|(path, text)| (path[BASE.len()..].to_owned(), text)).collect(),
            expected: trimmed(expected),
            input,
            files,
        })
    }

    /// The result as a fixture writes it, and each law that the rule broke.
    pub fn run(&self, rule: &Built, flags: &Config) -> Result<(String, Vec<String>)> {
        let run = |files: Files| self.trial(files, rule, flags, true);
        let trial = run(self.files.clone())?;
        let broken = laws::broken(&trial, &run)?;
        let untrusted = self.trial(self.files.clone(), rule, flags, false)?;
        Ok((trimmed(&(summary(&trial.report, &untrusted.report)? + &trial.change.diff())), broken))
    }

    pub fn expect(&self, result: &str) -> Result<()> {
        std::fs::write(&self.path, format!("{}{EXPECTED}{result}", self.input)).context("it cannot be written")
    }

    fn trial(&self, files: Files, rule: &Built, flags: &Config, trust: bool) -> Result<Trial> {
        let ((_folder, workspace), (_base_folder, base)) = (checkout(&files)?, checkout(&self.base)?);
        let mut config = workspace.config()?.overlay(flags.clone());
        config.rule.insert(0, RuleSource { origin: Origin::Path(rule.file.clone()), sha256: None, trust });
        if config.select.is_empty() {
            config.select.push(rule.name.clone());
        }
        let base = (!self.base.is_empty()).then(|| ("base".to_owned(), base.tree));
        let analysis = Analysis::against(workspace, config, base)?;
        let checked = analysis.check();
        let fixed = analysis.fix(&checked, true);
        let applied_unsafe = fixed.applied.iter().any(|patch| patch.safety == Safety::Unsafe);
        Ok(Trial {
            before: files,
            report: checked.report,
            change: fixed.change,
            after: fixed.checked.report,
            applied_unsafe,
        })
    }
}

fn checkout(files: &Files) -> Result<(tempfile::TempDir, Workspace)> {
    let folder = tempfile::tempdir().context("Cannot make a temporary folder. Check TMPDIR")?;
    // This marks the top of a repository, wherever temporary folders lie.
    std::fs::create_dir(folder.path().join(".git"))?;
    archive::write(folder.path(), files)?;
    let workspace = Workspace::open(&[folder.path().to_owned()])?;
    Ok((folder, workspace))
}

/// Editors strip the spaces with which a diff ends its blank lines.
fn trimmed(text: &str) -> String {
    text.trim_end().lines().map(|line| line.trim_end().to_owned() + "\n").collect()
}

fn summary(report: &Report, untrusted: &Report) -> Result<String> {
    let safety_in = |report: &Report, fingerprint: &str| {
        let id = report.findings.iter().find(|it| it.fingerprint == fingerprint)?.fix.patch.as_ref()?;
        report.patches.iter().find(|patch| patch.id == *id).map(|patch| patch.safety)
    };
    let mut text = String::new();
    for finding in &report.findings {
        let (path, line, severity) = (&finding.path, finding.line, word(finding.severity)?);
        writeln!(text, "{path}:{line} {severity} {} {}", finding.rule, finding.message)?;
        for related in &finding.related {
            writeln!(text, "  see {}:{} {}", related.path, related.line, related.message)?;
        }
        let detail = match [report, untrusted].map(|it| safety_in(it, &finding.fingerprint)) {
            [Some(Safety::Unsafe), _] => "unsafe".to_owned(),
            [Some(safety), Some(Safety::Unsafe)] => format!("{} with `trust = true`, else unsafe", word(safety)?),
            [Some(safety), _] => word(safety)?,
            [None, _] => finding.fix.reason.clone().unwrap_or_default(),
        };
        writeln!(text, "  {}: {detail}", word(finding.fix.status)?)?;
    }
    for note in report.patches.iter().flat_map(|patch| &patch.notes) {
        writeln!(text, "note: {note}")?;
    }
    for gap in &report.not_inspected {
        writeln!(text, "not inspected {}: {}", gap.path, gap.reason)?;
    }
    Ok(if text.is_empty() { "no findings\n".to_owned() } else { text })
}

/// As the JSON report spells it.
fn word(value: impl serde::Serialize) -> Result<String> {
    Ok(serde_json::to_value(value)?.as_str().unwrap_or_default().to_owned())
}
