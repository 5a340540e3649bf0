//! Runs a rule once on some files in a temporary repository, and applies all its patches.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::TempDir;

use super::BuiltRule;
use super::archive::{self, Files};
use crate::analysis::Analysis;
use crate::patch::FileChanges;
use crate::report::{Report, Safety};
use crate::workspace::{Config, Origin, RuleSource, Workspace, path};

/// All that a trial needs but the files.
pub(super) struct TrialSetup<'a> {
    pub rule: &'a BuiltRule,
    pub flags: &'a Config,
    /// The files of the base to compare with. If there are none, there is no base.
    pub base_files: &'a Files,
    /// Whether to load the rule as with `trust = true`.
    pub trust: bool,
}

/// What one run of a rule came to.
pub(super) struct Trial {
    /// The files that the rule was given.
    pub files: Files,
    pub report: Report,
    /// The change that all patches make together, the unsafe ones too.
    pub change: FileChanges,
    pub report_after_fix: Report,
    pub applied_unsafe_patch: bool,
    /// False if no directory has what the rule declared an interest in.
    pub rule_ran: bool,
    /// The temporary folder with a final separator, as messages about a state or a schema name it.
    pub folder_prefix: String,
}

impl TrialSetup<'_> {
    pub fn run(&self, files: Files) -> Result<Trial> {
        let head_folder = write_repository(&files)?;
        let head = Workspace::open(&[head_folder.path().to_owned()])?;
        let base_folder = write_repository(self.base_files)?;
        let base = Workspace::open(&[base_folder.path().to_owned()])?;

        let folder_prefix = head.top.join("").display().to_string();
        let config = self.config_for(&head)?;
        let base = if self.base_files.is_empty() {
            None
        } else {
            Some(("base".to_owned(), base.tree))
        };

        let analysis = Analysis::against(head, config, base)?;
        let checked = analysis.check();
        let mut fixed = analysis.fix(&checked, true);
        for text in fixed.change.files.values_mut() {
            *text = text.replace(&folder_prefix, "");
        }

        let mut applied = fixed.applied.iter();
        Ok(Trial {
            applied_unsafe_patch: applied.any(|patch| patch.safety == Safety::Unsafe),
            rule_ran: self.rule_ran(&analysis, &files),
            files,
            report: checked.report,
            change: fixed.change,
            report_after_fix: fixed.checked.report,
            folder_prefix,
        })
    }

    /// Lays the flags over the fixture's own `regraft.toml`, and adds the rule under test.
    fn config_for(&self, workspace: &Workspace) -> Result<Config> {
        let mut config = workspace.config()?.overlay(self.flags.clone());

        let rule = RuleSource {
            origin: Origin::Path(self.rule.file.clone()),
            sha256: None,
            trust: self.trust,
        };
        config.rule.insert(0, rule);
        if config.select.is_empty() {
            config.select.push(self.rule.name.clone());
        }

        let current_dir = std::env::current_dir()?;
        for (_root, state) in &mut config.state {
            prefer_file_of_fixture(state, &current_dir, &workspace.top);
        }
        for schema in &mut config.schema {
            prefer_file_of_fixture(schema, &current_dir, &workspace.top);
        }
        Ok(config)
    }

    /// Returns whether the rule ran in the folder of any file, or for the whole repository.
    fn rule_ran(&self, analysis: &Analysis, files: &Files) -> bool {
        let components = &analysis.catalog().components;
        let Some(index) = components
            .iter()
            .position(|component| component.description.name == self.rule.name)
        else {
            return false;
        };

        let folders = files.keys().map(|file| path::parent(file));
        folders
            .chain(["."])
            .any(|folder| analysis.run().results(folder).ran.contains(&index))
    }
}

fn write_repository(files: &Files) -> Result<TempDir> {
    let folder = tempfile::tempdir().context("Cannot make a temporary folder. Check TMPDIR")?;

    // This marks the top of a repository, wherever temporary folders lie.
    std::fs::create_dir(folder.path().join(".git"))?;
    archive::write(folder.path(), files)?;
    Ok(folder)
}

/// Points a path from a flag at the fixture's own file of that name, if it has one.
fn prefer_file_of_fixture(file: &mut PathBuf, current_dir: &Path, repository: &Path) {
    let as_written = file.strip_prefix(current_dir).unwrap_or(file);
    let own = repository.join(as_written);
    if own.is_file() {
        *file = own;
    }
}
