//! The files and the counts that later steps of a job can use.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};

use super::context::variable;
use super::runner;
use crate::report::{Finding, FixStatus, Report, Severity, sarif};

/// The patch is exact, in its file and in the JSON report. They go outside the checkout, where no later step commits them.
pub fn write(exact: &Report, masked: &Report, patch: &[u8], key: &str) -> Result<()> {
    let folder = new_folder()?;
    let file = |name: &str, content: &[u8]| {
        let path = folder.join(name);
        std::fs::write(&path, content)
            .with_context(|| format!("cannot write {}", path.display()))?;
        anyhow::Ok(path.display().to_string())
    };
    let count = |test: &dyn Fn(&Finding) -> bool| {
        exact
            .findings
            .iter()
            .filter(|it| test(it))
            .count()
            .to_string()
    };
    runner::write_outputs(&[
        ("findings", count(&|_| true)),
        ("new-findings", count(&|it| it.new)),
        (
            "new-errors",
            count(&|it| it.new && it.severity == Severity::Error),
        ),
        (
            "fixable",
            count(&|it| it.fix.status == FixStatus::Available),
        ),
        ("blocked", count(&|it| it.fix.status == FixStatus::Blocked)),
        ("manual", count(&|it| it.fix.status == FixStatus::Manual)),
        ("not-inspected", exact.not_inspected.len().to_string()),
        (
            "json",
            file(
                "regraft.json",
                (serde_json::to_string_pretty(exact)? + "\n").as_bytes(),
            )?,
        ),
        (
            "sarif",
            file("regraft.sarif", sarif::render(masked).as_bytes())?,
        ),
        (
            "patch",
            if patch.is_empty() {
                String::new()
            } else {
                file("regraft.patch", patch)?
            },
        ),
        ("key", key.to_owned()),
    ])
}

fn new_folder() -> Result<PathBuf> {
    let parent = variable("RUNNER_TEMP").map_or_else(std::env::temp_dir, PathBuf::from);
    let make = |parent: &Path| {
        std::fs::create_dir_all(parent)?;
        tempfile::Builder::new()
            .prefix("regraft-")
            .tempdir_in(parent)
    };
    Ok(make(&parent)
        .with_context(|| format!("cannot write in {}; check RUNNER_TEMP", parent.display()))?
        .keep())
}
