//! A throwaway git repository in which an example runs.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use tempfile::TempDir;

use crate::example::{Changes, Files};

const LONG_AGO: &str = "2020-01-01T00:00:00Z";

pub struct Repo(TempDir);

impl Repo {
    pub fn new() -> Result<Self> {
        let repo = Self(TempDir::new()?);
        repo.git("init --quiet --initial-branch main")?;
        Ok(repo)
    }

    pub fn write(&self, changes: &Changes) -> Result<()> {
        for (path, text) in changes {
            let path = self.0.path().join(path);
            let Some(text) = text else {
                fs::remove_file(path)?;
                continue;
            };

            fs::create_dir_all(path.parent().context("a file has no folder")?)?;
            fs::write(path, text)?;
        }
        Ok(())
    }

    /// Reads every file of the working tree.
    pub fn read(&self) -> Result<Files> {
        let entries = ignore::WalkBuilder::new(self.0.path())
            .standard_filters(false)
            .filter_entry(|entry| entry.file_name() != ".git")
            .build();

        let mut files = Files::new();
        for entry in entries {
            let path = entry?.into_path();
            if path.is_file() {
                let relative = path.strip_prefix(self.0.path())?.to_string_lossy();
                files.insert(relative.replace('\\', "/"), fs::read_to_string(&path)?);
            }
        }
        Ok(files)
    }

    /// Commits the working tree with a date that is years past.
    pub fn commit_long_ago(&self) -> Result<()> {
        self.git("add --all")?;
        self.git("-c user.name=test -c user.email=test@example.com commit --quiet -m example")
    }

    /// Runs `regraft check` with every rule, and returns the findings of one.
    pub fn check(&self, rule: &str, flags: &str) -> Result<Vec<Value>> {
        let output = self.regraft(&format!("check --format json {flags}"))?;
        let mut report: Value = serde_json::from_str(&output)?;

        let mut findings: Vec<Value> = serde_json::from_value(report["findings"].take())?;
        findings.retain(|finding| finding["rule"] == rule);
        Ok(findings)
    }

    /// Runs regraft and returns what it prints. The arguments are split at spaces.
    pub fn regraft(&self, arguments: &str) -> Result<String> {
        let cache = Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache");
        let output = self
            .command(env!("CARGO_BIN_EXE_regraft"), arguments)
            .env("REGRAFT_CACHE_DIR", cache)
            .output()?;

        // Status 1 only says that there are findings.
        ensure!(
            matches!(output.status.code(), Some(0 | 1)),
            "`regraft {arguments}` failed: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        Ok(String::from_utf8(output.stdout)?)
    }

    fn git(&self, arguments: &str) -> Result<()> {
        let status = self
            .command("git", arguments)
            .env("GIT_AUTHOR_DATE", LONG_AGO)
            .env("GIT_COMMITTER_DATE", LONG_AGO)
            .status()?;
        ensure!(status.success(), "`git {arguments}` failed");
        Ok(())
    }

    /// Prepares a command that runs in the repository, and reads none of the user's git settings.
    fn command(&self, program: &str, arguments: &str) -> Command {
        let mut command = Command::new(program);
        command
            .args(arguments.split_whitespace())
            .current_dir(self.0.path())
            .env("GIT_CONFIG_GLOBAL", self.0.path().join("no-config"))
            .env("GIT_CONFIG_NOSYSTEM", "1");
        command
    }
}
