//! The flags that `check`, `fix` and `github` share.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use super::terminal;
use crate::analysis::Analysis;
use crate::patch::Journal;
use crate::workspace::{Config, FailOn, RuleSource, Workspace};

#[derive(Clone, Default, clap::Args)]
pub struct CheckFlags {
    /// What to report on and fix. The module graph always covers the whole repository [default: .]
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
    #[arg(long, value_name = "ROOT=FILE", value_parser = root_and_file)]
    pub state: Vec<(PathBuf, PathBuf)>,
    /// Compare with the merge base of REF, and fail only on new findings [default: the default branch, failing on all]
    #[arg(long, value_name = "REF")]
    pub base: Option<String>,
    /// The engine that runs the code, such as terraform@1.9.8 or opentofu@1.11.5
    #[arg(long, value_name = "NAME@VERSION")]
    pub engine: Vec<String>,
    /// Judge against this version of a provider or of terraform, and raise the constraint to it
    #[arg(long, value_name = "NAME@VERSION")]
    pub to: Vec<String>,
    /// Set a rule's option; `regraft rules` lists them
    #[arg(long, value_name = "KEY=VALUE", value_parser = key_and_value)]
    pub set: Vec<(String, String)>,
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
    /// The flags alone, to lay over a `regraft.toml`.
    pub fn config(&self) -> Result<Config> {
        Ok(Config {
            select: self.select.clone(),
            ignore: self.ignore.clone(),
            address: self.address.clone(),
            state: self.state.clone(),
            base: self.base.clone(),
            engine: self.engine.clone(),
            to: self.to.clone(),
            set: self.set.iter().cloned().collect(),
            rule: rule_files(&self.rule)?,
            schema: self
                .schema
                .iter()
                .map(std::path::absolute)
                .collect::<Result<_, _>>()?,
            fail_on: self.fail_on,
            ..Config::default()
        })
    }

    /// For a command that writes, before it reads.
    pub fn complete_earlier_run(&self) -> Result<()> {
        let (top, _) = Workspace::locate(&self.paths)?;
        Journal::lock(&top)
            .complete()?
            .into_iter()
            .for_each(|outcome| terminal::remark(&(outcome + "\n")));
        Ok(())
    }

    fn workspace(&self) -> Result<Workspace> {
        let workspace = Workspace::open(&self.paths)?;
        Journal::ensure_whole(&workspace.top)?;
        Ok(workspace)
    }

    pub fn read(&self) -> Result<(Workspace, Config)> {
        let workspace = self.workspace()?;
        let config = workspace.config()?.overlay(self.config()?);
        Ok((workspace, config))
    }

    pub fn open(&self) -> Result<Analysis> {
        let mut analysis = Analysis::open(self.workspace()?, self.config()?)?;
        analysis.progress = terminal::progress();
        Ok(analysis)
    }
}

pub fn rule_files(files: &[PathBuf]) -> Result<Vec<RuleSource>> {
    files
        .iter()
        .map(|file| {
            let shown = file.display().to_string();
            ensure!(
                !shown.contains("://"),
                "`--rule` takes a file. Name {shown} in regraft.toml, as the `url` of a `[[rule]]`."
            );
            dunce::canonicalize(file)
                .map(RuleSource::file)
                .with_context(|| format!("Cannot read the rule {shown}. Check the path"))
        })
        .collect()
}

fn key_and_value(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=')
        .map(|(key, value)| (key.to_owned(), value.to_owned()))
        .ok_or("write it as KEY=VALUE")
}

pub fn root_and_file(text: &str) -> Result<(PathBuf, PathBuf), &'static str> {
    text.split_once('=')
        .map(|(root, file)| (root.into(), file.into()))
        .ok_or("write it as ROOT=FILE, such as .=pulled.json")
}
