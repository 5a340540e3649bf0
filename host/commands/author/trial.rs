//! Runs a *trial*: writes a fixture's files to a temporary repository, runs the rules on them and
//! applies the patches in memory.
//!
//! `Fixture::run` runs one trial to get the fixture's output. The checks in `laws` then reuse the
//! same [`TrialSetup`] on modified copies of the files.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use tempfile::TempDir;

use super::BuiltRule;
use super::archive::{self, Files};
use super::flags::FixtureFlags;
use crate::analysis::Analysis;
use crate::patch::FileChanges;
use crate::report::{Patch, Report, Safety};
use crate::rules::Sandbox;
use crate::workspace::{Base, Baseline, Config, RuleSource, Workspace, path};

/// The name that reports give to a fixture's base.
const BASE_COMMIT: &str = "base";

/// The rules that a fixture tests.
#[derive(Clone, Copy)]
pub enum RulesUnderTest<'a> {
    /// All the built-in rules, in a sandbox that the fixtures share.
    BuiltIn(&'a Arc<Sandbox>),
    ThirdParty(&'a BuiltRule),
}

/// The files of a fixture.
#[derive(Clone, Default)]
pub(super) struct Revisions {
    /// The files to check.
    pub head: Files,
    /// The files of the base revision to compare with. Empty if the fixture has no base.
    pub base: Files,
}

impl Revisions {
    /// Returns a copy in which each file's text is replaced with `rewrite(path, text)`.
    pub fn rewritten(&self, rewrite: fn(&str, &str) -> String) -> Self {
        let mut copy = self.clone();
        for (path, text) in copy.head.iter_mut().chain(&mut copy.base) {
            *text = rewrite(path, text);
        }
        copy
    }
}

/// The rules and flags of a trial, which can be reused with different files.
pub(super) struct TrialSetup<'a> {
    tested: RulesUnderTest<'a>,
    flags: &'a FixtureFlags,
    /// Whether to load a third party's rule as with `trust = true`.
    trust: bool,
    /// The loaded rules, cached by the first trial for the later ones.
    sandbox: OnceCell<Arc<Sandbox>>,
}

/// The result of running the rules once.
pub(super) struct Trial {
    /// The files that the rules were given.
    pub revisions: Revisions,
    /// The temporary repository that contains the input files. `change` is not yet written to it.
    pub repository: Repository,
    pub report: Report,
    /// The combined change of all applied patches.
    pub change: FileChanges,
    pub report_after_fix: Report,
    pub applied_unsafe_patch: bool,
    /// Whether the rule ran at all. False if no directory matches a third-party rule's declared
    /// interests.
    pub rule_ran: bool,
}

impl<'a> TrialSetup<'a> {
    pub fn new(tested: RulesUnderTest<'a>, flags: &'a FixtureFlags) -> Result<Self> {
        if let RulesUnderTest::ThirdParty(_) = tested
            && let Some(word) = flags.check.paths.first()
        {
            let word = word.display();
            bail!("its `$` line takes only flags, and `{word}` is none");
        }

        Ok(Self {
            tested,
            flags,
            trust: true,
            sandbox: OnceCell::new(),
        })
    }

    /// Returns a copy of this setup that loads the rule without `trust = true`.
    pub fn without_trust(&self) -> Self {
        Self {
            trust: false,
            sandbox: OnceCell::new(),
            ..*self
        }
    }

    pub fn tests_built_in_rules(&self) -> bool {
        matches!(self.tested, RulesUnderTest::BuiltIn(_))
    }

    /// Returns whether a trial applies this patch. Unsafe patches of built-in rules need
    /// `--unsafe`.
    pub fn applies(&self, patch: &Patch) -> bool {
        patch.safety != Safety::Unsafe || self.flags.allow_unsafe || !self.tests_built_in_rules()
    }

    /// Checks the files, and applies the patches in memory.
    pub fn run(&self, revisions: Revisions) -> Result<Trial> {
        let repository = Repository::create(&revisions)?;
        let analysis = self.open(&repository)?;
        let checked = analysis.check();
        let fixed = analysis.fix_only(&checked, &|patch| self.applies(patch));

        Ok(Trial {
            applied_unsafe_patch: fixed
                .applied
                .iter()
                .any(|patch| patch.safety == Safety::Unsafe),
            rule_ran: self.rule_ran(&analysis, &revisions.head),
            report: self.normalize_report(checked.report, &analysis, &repository),
            change: fixed.change,
            report_after_fix: fixed.checked.report,
            revisions,
            repository,
        })
    }

    /// Checks the files, and applies nothing.
    pub fn check(&self, revisions: &Revisions) -> Result<Report> {
        self.check_repository(&Repository::create(revisions)?)
    }

    /// Runs the rules on the files that are currently on disk in `repository`.
    pub fn check_repository(&self, repository: &Repository) -> Result<Report> {
        let analysis = self.open(repository)?;
        Ok(self.normalize_report(analysis.check().report, &analysis, repository))
    }

    fn open(&self, repository: &Repository) -> Result<Analysis> {
        let workspace = Workspace::open(&self.flags.folders_in(&repository.top))?;
        let config = self.config_for(&workspace)?;
        let sandbox = self.sandbox_for(&config, &workspace)?;

        let mut baseline = Baseline::default();
        if let Some(folder) = &repository.base_folder {
            let mut base = Workspace::open(&[folder.path().to_owned()])?;
            base.tree.share_equal_files(&workspace.tree);
            baseline = Baseline::from_base(Base::new(BASE_COMMIT.to_owned(), base.tree));
        }
        Analysis::in_sandbox(sandbox, workspace, config, baseline)
    }

    /// Builds the configuration from the fixture's `regraft.toml`, its flags and the rule under
    /// test.
    fn config_for(&self, workspace: &Workspace) -> Result<Config> {
        let mut config = self
            .flags
            .override_config(workspace.config()?, &workspace.top)?;

        if let RulesUnderTest::ThirdParty(rule) = self.tested {
            let mut source = RuleSource::file(&rule.file);
            source.trust = self.trust;
            config.rule.insert(0, source);

            // Run only the rule under test, unless the fixture selects rules itself.
            if config.select.is_empty() {
                config.select.push(rule.name.clone());
            }
        }
        Ok(config)
    }

    /// Returns the shared sandbox if only built-in rules are needed, or else loads and caches one.
    fn sandbox_for(&self, config: &Config, workspace: &Workspace) -> Result<Arc<Sandbox>> {
        if let RulesUnderTest::BuiltIn(shared) = self.tested
            && config.rule.is_empty()
        {
            return Ok(shared.clone());
        }
        if let Some(loaded) = self.sandbox.get() {
            return Ok(loaded.clone());
        }

        let loaded = Sandbox::load(&config.rule, Some(&workspace.top))?;
        Ok(self.sandbox.get_or_init(|| Arc::new(loaded)).clone())
    }

    /// Removes the temporary folder's path from a report's messages, so that reports can be
    /// compared.
    ///
    /// For built-in rules, also masks secrets, so that their fixtures test the masking too.
    fn normalize_report(
        &self,
        mut report: Report,
        analysis: &Analysis,
        repository: &Repository,
    ) -> Report {
        if self.tests_built_in_rules() {
            report = report.with_masked_prose(&analysis.secrets());
        }
        for finding in &mut report.findings {
            finding.message = repository.without_folder(&finding.message);
        }
        report
    }

    /// Returns whether the rule ran in the folder of any file, or for the whole repository.
    fn rule_ran(&self, analysis: &Analysis, files: &Files) -> bool {
        let RulesUnderTest::ThirdParty(rule) = self.tested else {
            return true;
        };
        let catalog = analysis.catalog();
        let Some(id) = catalog.find(|component| component.description.name == rule.name) else {
            return false;
        };

        files
            .keys()
            .map(|file| path::parent(file))
            .chain(["."])
            .any(|folder| analysis.run().results(folder).ran.contains(&id))
    }
}

/// A fixture's files in temporary folders, which are removed when it is dropped.
pub(super) struct Repository {
    /// The canonical path of the folder that contains the head revision.
    pub top: PathBuf,
    _head_folder: TempDir,
    base_folder: Option<TempDir>,
}

impl Repository {
    fn create(revisions: &Revisions) -> Result<Self> {
        let head_folder = write_folder(&revisions.head)?;
        let mut base_folder = None;
        if !revisions.base.is_empty() {
            base_folder = Some(write_folder(&revisions.base)?);
        }

        Ok(Self {
            top: dunce::canonicalize(head_folder.path())?,
            _head_folder: head_folder,
            base_folder,
        })
    }

    /// Reads every regular file of the head revision from disk.
    pub fn read_files(&self) -> Result<Files> {
        let mut files = Files::new();
        read_folder(&self.top, ".", &mut files)?;
        Ok(files)
    }

    /// Removes the temporary folder's path from `text`. Messages about a state or schema file
    /// contain it.
    pub fn without_folder(&self, text: &str) -> String {
        // Joining an empty path appends the platform's separator.
        let prefix = self.top.join("").display().to_string();
        text.replace(&prefix, "")
    }
}

fn write_folder(files: &Files) -> Result<TempDir> {
    let folder = tempfile::tempdir().context("Cannot make a temporary folder. Check TMPDIR")?;

    // Create `.git` so that this folder is the repository root, even if it is inside another
    // repository.
    std::fs::create_dir(folder.path().join(".git"))?;
    archive::write(folder.path(), files)?;
    Ok(folder)
}

/// Recursively adds the regular files in `folder`, which is relative to `top`, to `files`.
fn read_folder(top: &Path, folder: &str, files: &mut Files) -> Result<()> {
    for entry in top.join(folder).read_dir()? {
        let entry = entry?;
        let path = path::child(folder, &entry.file_name().to_string_lossy());
        let kind = entry.file_type()?;

        if kind.is_dir() && path != ".git" {
            read_folder(top, &path, files)?;
        } else if kind.is_file() {
            files.insert(path, std::fs::read_to_string(entry.path())?);
        }
    }
    Ok(())
}
