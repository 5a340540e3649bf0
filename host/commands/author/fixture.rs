//! One test of a rule: a small repository, and what the rule is expected to make of it.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::archive::{self, Files};
use super::{Built, laws};
use crate::analysis::Analysis;
use crate::model::MIGRATIONS_FILE;
use crate::patch::FileChanges;
use crate::patch::marks::BLOCK_MARK;
use crate::report::{Report, Safety};
use crate::workspace::encoding::decode;
use crate::workspace::{Config, Origin, RuleSource, Workspace, path};

const EXPECTED: &str = "expected";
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

/// What a fixture came to.
pub struct Outcome {
    /// As the fixture writes it.
    pub result: String,
    pub broken_laws: Vec<String>,
    /// False if no directory has what the rule declared an interest in.
    pub ran: bool,
}

/// What one run of a rule came to.
pub(super) struct Trial {
    pub before: Files,
    pub report: Report,
    /// With every patch, unsafe ones too.
    pub change: FileChanges,
    pub after: Report,
    pub applied_unsafe: bool,
    ran: bool,
    /// The temporary folder, which messages about a state or a schema name.
    top: String,
}

impl Fixture {
    pub fn read(path: &Path) -> Result<Self> {
        let text = decode(std::fs::read(path).context("it cannot be read")?)
            .without_mark()
            .replace("\r\n", "\n");
        let mut lines = text.lines();
        let input = lines
            .by_ref()
            .take_while(|line| archive::marker(line) != Some(EXPECTED));
        let input: String = input.map(|line| format!("{line}\n")).collect();
        let expected = lines.collect::<Vec<_>>().join("\n");
        let mut seen = BTreeSet::new();
        if let Some(twice) = input
            .lines()
            .filter_map(archive::marker)
            .find(|path| !seen.insert(*path))
        {
            bail!("it holds `{twice}` twice. Give one of the two another name");
        }
        let (head, all) = archive::split(&input);
        let (base, files): (Files, Files) = all
            .into_iter()
            .partition(|(path, _)| path.starts_with(BASE));
        ensure!(
            !files.is_empty(),
            "it holds no file. Start each with a line such as `-- main.tf --`"
        );
        let flags = head
            .lines()
            .filter_map(|line| line.strip_prefix('$'))
            .flat_map(words);
        Ok(Self {
            path: path.to_owned(),
            flags: flags.collect(),
            base: base
                .into_iter()
                .map(|(path, text)| (path[BASE.len()..].to_owned(), text))
                .collect(),
            expected: trimmed(&expected),
            input,
            files,
        })
    }

    pub fn run(&self, rule: &Built, flags: &Config) -> Result<Outcome> {
        ensure!(
            flags.base.is_none(),
            "it has no history for `--base`. Give the base's files as `-- {BASE}main.tf --`"
        );
        let run = |files: Files| self.trial(files, rule, flags, true);
        let trial = run(self.files.clone())?;
        let broken_laws = laws::broken(&trial, &run)?;
        let untrusted = self.trial(self.files.clone(), rule, flags, false)?;
        let result =
            summary(&trial.report, &untrusted.report)? + &without_marks(&trial.change).diff();
        let result = trimmed(&result.replace(&trial.top, ""));
        Ok(Outcome {
            result,
            broken_laws,
            ran: trial.ran,
        })
    }

    pub fn expect(&self, result: &str) -> Result<()> {
        std::fs::write(
            &self.path,
            format!("{}-- {EXPECTED} --\n{result}", self.input),
        )
        .context("it cannot be written")
    }

    fn trial(&self, files: Files, rule: &Built, flags: &Config, trust: bool) -> Result<Trial> {
        let ((_folder, workspace), (_base_folder, base)) =
            (checkout(&files)?, checkout(&self.base)?);
        let mut config = workspace.config()?.overlay(flags.clone());
        config.rule.insert(
            0,
            RuleSource {
                origin: Origin::Path(rule.file.clone()),
                sha256: None,
                trust,
            },
        );
        if config.select.is_empty() {
            config.select.push(rule.name.clone());
        }
        let (top, here) = (workspace.top.clone(), std::env::current_dir()?);
        for file in config
            .state
            .iter_mut()
            .map(|(_, file)| file)
            .chain(&mut config.schema)
        {
            let own = top.join(file.strip_prefix(&here).unwrap_or(file));
            if own.is_file() {
                *file = own;
            }
        }
        let base = (!self.base.is_empty()).then(|| ("base".to_owned(), base.tree));
        let analysis = Analysis::against(workspace, config, base)?;
        let checked = analysis.check();
        let mut fixed = analysis.fix(&checked, true);
        let top = top.join("").display().to_string();
        fixed
            .change
            .files
            .values_mut()
            .for_each(|text| *text = text.replace(&top, ""));
        let applied_unsafe = fixed
            .applied
            .iter()
            .any(|patch| patch.safety == Safety::Unsafe);
        let component = analysis
            .catalog()
            .components
            .iter()
            .position(|it| it.description.name == rule.name);
        let ran_in =
            |folder| component.is_some_and(|it| analysis.run().results(folder).ran.contains(&it));
        let ran = files
            .keys()
            .map(|file| path::parent(file))
            .chain(["."])
            .any(ran_in);
        Ok(Trial {
            ran,
            top,
            before: files,
            report: checked.report,
            change: fixed.change,
            after: fixed.checked.report,
            applied_unsafe,
        })
    }
}

/// Splits at spaces, but not at those inside quotes.
fn words(line: &str) -> Vec<String> {
    let (mut words, mut quote) = (vec![String::new()], None);
    for character in line.chars() {
        match (quote, character) {
            (None, '"' | '\'') => quote = Some(character),
            (Some(open), _) if open == character => quote = None,
            (None, _) if character.is_whitespace() => words.push(String::new()),
            _ => words
                .last_mut()
                .into_iter()
                .for_each(|word| word.push(character)),
        }
    }
    words.retain(|word| !word.is_empty());
    words
}

fn checkout(files: &Files) -> Result<(tempfile::TempDir, Workspace)> {
    let folder = tempfile::tempdir().context("Cannot make a temporary folder. Check TMPDIR")?;
    // This marks the top of a repository, wherever temporary folders lie.
    std::fs::create_dir(folder.path().join(".git"))?;
    archive::write(folder.path(), files)?;
    let workspace = Workspace::open(&[folder.path().to_owned()])?;
    Ok((folder, workspace))
}

/// The marks in a generated file are the host's bookkeeping, and no part of a rule's result.
fn without_marks(change: &FileChanges) -> FileChanges {
    let mut change = change.clone();
    for (file, text) in change.files.iter_mut().chain(&mut change.originals) {
        if file.ends_with(MIGRATIONS_FILE) {
            *text = text
                .split_inclusive('\n')
                .filter(|line| !line.contains(BLOCK_MARK))
                .collect();
        }
    }
    change
}

/// Editors strip the spaces with which a diff ends its blank lines.
fn trimmed(text: &str) -> String {
    text.trim_end()
        .lines()
        .map(|line| line.trim_end().to_owned() + "\n")
        .collect()
}

fn summary(report: &Report, untrusted: &Report) -> Result<String> {
    let safety_in = |report: &Report, fingerprint: &str| {
        let id = report
            .findings
            .iter()
            .find(|it| it.fingerprint == fingerprint)?
            .fix
            .patch
            .as_ref()?;
        report
            .patches
            .iter()
            .find(|patch| patch.id == *id)
            .map(|patch| patch.safety)
    };
    let mut text = String::new();
    for finding in &report.findings {
        let (path, line, severity) = (&finding.path, finding.line, word(finding.severity)?);
        writeln!(
            text,
            "{path}:{line} {severity} {} {}",
            finding.rule, finding.message
        )?;
        for related in &finding.related {
            writeln!(
                text,
                "  see {}:{} {}",
                related.path, related.line, related.message
            )?;
        }
        let detail = match [report, untrusted].map(|it| safety_in(it, &finding.fingerprint)) {
            [Some(Safety::Unsafe), _] => "unsafe".to_owned(),
            [Some(safety), Some(Safety::Unsafe)] => {
                format!("{} with `trust = true`, else unsafe", word(safety)?)
            }
            [Some(safety), None] => format!("{} with `trust = true`, else blocked", word(safety)?),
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
    Ok(if text.is_empty() {
        "no findings\n".to_owned()
    } else {
        text
    })
}

/// As the JSON report spells it.
fn word(value: impl serde::Serialize) -> Result<String> {
    Ok(serde_json::to_value(value)?
        .as_str()
        .unwrap_or_default()
        .to_owned())
}
