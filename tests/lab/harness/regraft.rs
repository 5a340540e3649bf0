//! Runs the binary under test, and reads its JSON report.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::Case;
use super::lab::Output;

pub struct Report {
    pub exit_code: i32,
    json: Value,
}

pub fn binary() -> Result<PathBuf> {
    let binary =
        env::var_os("REGRAFT_BIN").or(option_env!("CARGO_BIN_EXE_regraft").map(Into::into));
    Ok(std::path::absolute(
        binary.context("set REGRAFT_BIN to the binary under test")?,
    )?)
}

impl Case {
    pub fn regraft(&self, command: &str, flags: &[&str]) -> Result<Output> {
        self.run(&binary()?, ".", &[&[command], flags].concat())
    }

    /// Runs shell commands in the repository, with `TF` and `REGRAFT` naming this case's programs.
    pub fn run_script(&self, script: &str) -> Result<Output> {
        let programs = [("TF", self.engine_path()), ("REGRAFT", binary()?)]
            .map(|(name, path)| format!("{name}={}", path.display()));
        self.run(
            Path::new("env"),
            ".",
            &[&programs[0], &programs[1], "sh", "-c", script],
        )
    }

    pub fn check(&self, flags: &[&str]) -> Result<Report> {
        let output = self
            .regraft("check", &[&["--format", "json"], flags].concat())?
            .exits_with(&[0, 1])?;
        let json =
            serde_json::from_str(&output.stdout).with_context(|| output.transcript.clone())?;
        Ok(Report {
            exit_code: output.code,
            json,
        })
    }
}

impl Report {
    fn findings(&self) -> impl Iterator<Item = &Value> {
        self.json["findings"].as_array().into_iter().flatten()
    }

    pub fn assert_fixable_error(&self, rule: &str) -> Result<()> {
        let found = self.findings().any(|finding| {
            finding["rule"] == rule
                && finding["severity"] == "error"
                && finding["fix"]["status"] == "available"
        });
        ensure!(
            found,
            "no error of {rule} with a patch in {:#}",
            self.json["findings"]
        );
        ensure!(
            self.exit_code == 1,
            "`check` found an error, yet exited with {}",
            self.exit_code
        );
        Ok(())
    }

    /// Whether a patch says that its first plan may update the resource at `address`.
    pub fn foretells(&self, address: &str) -> bool {
        let items = |list: &Value| list.as_array().cloned().unwrap_or_default();
        let plans = items(&self.json["patches"])
            .into_iter()
            .flat_map(|patch| items(&patch["plans"]));
        let mut updates = plans.flat_map(|plan| items(&plan["updates"]));
        updates
            .any(|update| update.as_str().and_then(|text| text.split(' ').next()) == Some(address))
    }

    /// The reason why the resource at `address` in the file `path` gets no patch. Fails if none is
    /// given.
    pub fn refusal(&self, path: &str, address: &str) -> Result<&str> {
        let here: Vec<_> = self
            .findings()
            .filter(|finding| finding["path"] == path && finding["address"] == address)
            .collect();
        here.iter()
            .map(|finding| &finding["fix"])
            .filter(|fix| fix["status"] == "blocked" || fix["status"] == "manual")
            .find_map(|fix| {
                fix["reason"]
                    .as_str()
                    .filter(|reason| !reason.trim().is_empty())
            })
            .with_context(|| format!("{address} in {path} is not refused with a reason: {here:#?}"))
    }
}
