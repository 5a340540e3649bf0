//! Defines the flags that several commands share, and opens the analysis or loads the rules that
//! they specify.
//!
//! Flags override the settings in the repository's `regraft.toml`. The clap types have `//`
//! comments because clap would use a doc comment as help text.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use super::terminal;
use crate::analysis::Analysis;
use crate::patch::Journal;
use crate::rules::Sandbox;
use crate::workspace::{Config, ConfigAtTop, FailOn, RuleSource, StateFile, Workspace};

// The flags of `check`, `fix` and `github`.
#[derive(Clone, Default, clap::Args)]
pub(in crate::commands) struct CheckFlags {
    /// What to report on and fix. The module graph always covers the whole repository
    /// [default: .]
    #[arg(value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// Run only this rule or component
    #[arg(long, value_name = "ID", value_delimiter = ',')]
    pub select: Vec<String>,
    /// Leave out this rule or component
    #[arg(long, value_name = "ID", value_delimiter = ',')]
    pub ignore: Vec<String>,
    /// Take only the resources that match, such as 'module.db' or '*role*'
    #[arg(long, value_name = "PATTERN")]
    pub address: Vec<String>,
    /// A root's pulled state: check each id against it, and take from it those that the code lacks
    #[arg(long, value_name = "ROOT=FILE", value_parser = parse_root_and_file)]
    pub state: Vec<StateFile>,
    /// Compare with the merge base of REF, and fail only on new findings
    /// [default: the default branch, failing on all]
    #[arg(long, value_name = "REF")]
    pub base: Option<String>,
    /// The engine that runs the code, such as terraform@1.9.8 or opentofu@1.11.5
    #[arg(long, value_name = "NAME@VERSION")]
    pub engine: Vec<String>,
    /// Judge against this version of a provider or of terraform, and raise the constraint to it
    #[arg(long, value_name = "NAME@VERSION")]
    pub to: Vec<String>,
    /// Set a rule's option; `regraft rules` lists them
    #[arg(long, value_name = "KEY=VALUE", value_parser = parse_key_and_value)]
    pub set: Vec<Setting>,
    /// Load a third party's rule: a .wasm component or a .toml file
    #[arg(long, value_name = "FILE")]
    pub rule: Vec<PathBuf>,
    /// Read provider schemas from the output of `terraform providers schema -json`
    #[arg(long, value_name = "FILE")]
    pub schema: Vec<PathBuf>,
    /// Exit 1 on findings of this severity or above [default: error]
    #[arg(long, value_name = "SEVERITY")]
    pub fail_on: Option<FailOn>,
}

impl CheckFlags {
    /// Opens an analysis of the repository, configured by the flags and `regraft.toml`.
    pub fn open(&self) -> Result<Analysis> {
        let mut analysis = Analysis::open(self.open_workspace()?, self.to_config()?)?;
        analysis.progress = terminal::progress();
        Ok(analysis)
    }

    /// Opens an analysis without a base revision to compare with, even if one is configured.
    pub fn open_without_base(&self) -> Result<Analysis> {
        let workspace = self.open_workspace()?;
        let config = workspace.config()?.overlay(self.to_config()?);
        Analysis::with_base_commit(workspace, config, None)
    }

    /// Converts the flags into a [`Config`] that can be merged over the one from `regraft.toml`.
    pub fn to_config(&self) -> Result<Config> {
        let rule = resolve_rule_files(&self.rule)?;
        let mut schema = Vec::new();
        for file in &self.schema {
            schema.push(std::path::absolute(file)?);
        }

        Ok(Config {
            select: self.select.clone(),
            ignore: self.ignore.clone(),
            address: self.address.clone(),
            state: self.state.clone(),
            base: self.base.clone(),
            engine: self.engine.clone(),
            to: self.to.clone(),
            set: self
                .set
                .iter()
                .map(|setting| (setting.key.clone(), setting.value.clone()))
                .collect(),
            rule,
            schema,
            fail_on: self.fail_on,
            ..Config::default()
        })
    }

    /// Finishes writing the files of a previous run that was killed partway through.
    ///
    /// Commands that modify files call this before they read the repository.
    pub fn complete_interrupted_write(&self) -> Result<()> {
        let top = Workspace::locate(&self.paths)?.top;
        if let Some(message) = Journal::lock(&top).complete()? {
            terminal::eprint(&format!("{message}\n"));
        }
        Ok(())
    }

    /// Reads the repository. Fails if a killed run left its changes partially written.
    fn open_workspace(&self) -> Result<Workspace> {
        let workspace = Workspace::open(&self.paths)?;
        Journal::ensure_no_interrupted_write(&workspace.top)?;
        Ok(workspace)
    }
}

// The flags of the commands that need the rules, but read no code.
#[derive(clap::Args)]
pub(super) struct RuleFlags {
    /// Load a third party's rule: a .wasm component or a .toml file
    #[arg(long, value_name = "FILE")]
    rule: Vec<PathBuf>,
}

impl RuleFlags {
    /// Loads the built-in rules, the rules in `regraft.toml` and the rules given with `--rule`.
    pub fn load(&self) -> Result<Sandbox> {
        let ConfigAtTop { top, config } =
            Workspace::find_enclosing_config(&std::env::current_dir()?)?;
        let mut sources = config.rule;
        sources.extend(resolve_rule_files(&self.rule)?);
        Sandbox::load(&sources, Some(&top))
    }
}

// The `--format` of the commands that print no report.
#[derive(Clone, Copy, Default, clap::ValueEnum)]
pub(super) enum ResultFormat {
    #[default]
    Text,
    Json,
}

/// Resolves the values of `--rule` to absolute paths. Fails on a URL or a missing file.
fn resolve_rule_files(files: &[PathBuf]) -> Result<Vec<RuleSource>> {
    let mut sources = Vec::new();
    for file in files {
        let name = file.display().to_string();
        ensure!(
            !name.contains("://"),
            "`--rule` takes a file. Name {name} in regraft.toml, as the `url` of a `[[rule]]`."
        );

        let absolute = dunce::canonicalize(file)
            .with_context(|| format!("Cannot read the rule {name}. Check the path"))?;
        sources.push(RuleSource::file(absolute));
    }
    Ok(sources)
}

/// One value of `--set`.
#[derive(Clone)]
pub(in crate::commands) struct Setting {
    key: String,
    value: String,
}

fn parse_key_and_value(text: &str) -> Result<Setting, &'static str> {
    let Some((key, value)) = text.split_once('=') else {
        return Err("write it as KEY=VALUE");
    };
    Ok(Setting {
        key: key.to_owned(),
        value: value.to_owned(),
    })
}

pub(super) fn parse_root_and_file(text: &str) -> Result<StateFile, &'static str> {
    let Some((root, file)) = text.split_once('=') else {
        return Err("write it as ROOT=FILE, such as .=pulled.json");
    };
    Ok(StateFile {
        root: root.into(),
        file: file.into(),
    })
}
