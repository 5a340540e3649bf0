//! Runs the binary under test, and reads its JSON report.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use super::Case;
use super::json::{items, text};
use super::lab::Output;

/// The result of `regraft check`.
pub struct Report {
    pub exit_code: i32,
    json: Value,
}

/// Finds the binary under test: the one that `REGRAFT_BIN` names, or else the one that cargo built.
pub fn binary() -> Result<PathBuf> {
    let built = option_env!("CARGO_BIN_EXE_regraft").map(Into::into);
    let binary = env::var_os("REGRAFT_BIN")
        .or(built)
        .context("set REGRAFT_BIN to the binary under test")?;
    Ok(std::path::absolute(binary)?)
}

impl Case {
    pub fn regraft(&self, command: &str, flags: &[&str]) -> Result<Output> {
        self.run(&binary()?, ".", &[&[command], flags].concat())
    }

    /// Runs shell commands in the repository, with `TF` and `REGRAFT` naming this case's programs.
    pub fn run_script(&self, script: &str) -> Result<Output> {
        let engine = format!("TF={}", self.engine_path().display());
        let regraft = format!("REGRAFT={}", binary()?.display());
        let arguments = [&engine, &regraft, "sh", "-c", script];
        self.run(Path::new("env"), ".", &arguments)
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
        items(&self.json["findings"])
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

    /// Returns whether a patch says that its first plan may update the resource at `address`.
    pub fn foretells(&self, address: &str) -> bool {
        items(&self.json["patches"])
            .flat_map(|patch| items(&patch["plans"]))
            .flat_map(|plan| items(&plan["updates"]))
            .any(|update| text(update).split(' ').next() == Some(address))
    }

    /// Returns why the resource at `address` in the file `path` gets no patch. Fails if the report
    /// gives no reason.
    pub fn refusal(&self, path: &str, address: &str) -> Result<&str> {
        let findings: Vec<_> = self
            .findings()
            .filter(|finding| finding["path"] == path && finding["address"] == address)
            .collect();

        for finding in &findings {
            let fix = &finding["fix"];
            let is_refused = fix["status"] == "blocked" || fix["status"] == "manual";
            let reason = text(&fix["reason"]);
            if is_refused && !reason.trim().is_empty() {
                return Ok(reason);
            }
        }
        bail!("{address} in {path} is not refused with a reason: {findings:#?}")
    }
}
