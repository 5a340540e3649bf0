//! Writes the step outputs of `regraft github`, for use by later steps of the job.
//!
//! The outputs are the finding counts, the run's key, and the paths of the JSON report, the SARIF
//! report and the patch file. `Publisher` writes them before it posts anything to GitHub.

use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};

use super::context::env_var;
use super::runner::{self, Output};
use crate::report::{FixStatus, Report, Severity, sarif};

/// Writes the reports and the patch to files, and sets the step's outputs.
///
/// Secrets are not masked in the patch, either in its own file or in `json_report`, because it
/// would no longer apply. The files are created outside the checkout, so that a later step does not
/// commit them by accident.
pub(super) fn write(json_report: &Report, masked: &Report, patch: &[u8], key: &str) -> Result<()> {
    let folder = create_output_folder()?;

    let json = serde_json::to_string_pretty(json_report)? + "\n";
    let json_file = write_file(&folder, "regraft.json", json.as_bytes())?;
    let sarif_file = write_file(&folder, "regraft.sarif", sarif::render(masked).as_bytes())?;
    let patch_file = if patch.is_empty() {
        String::new()
    } else {
        write_file(&folder, "regraft.patch", patch)?
    };

    let counts = count_findings(json_report);
    runner::write_outputs(&[
        Output::new("findings", json_report.findings.len()),
        Output::new("new-findings", counts.new),
        Output::new("new-errors", counts.new_errors),
        Output::new("fixable", counts.fixable),
        Output::new("blocked", counts.blocked),
        Output::new("manual", counts.manual),
        Output::new("not-inspected", json_report.not_inspected.len()),
        Output::new("json", json_file),
        Output::new("sarif", sarif_file),
        Output::new("patch", patch_file),
        Output::new("key", key),
    ])
}

#[derive(Default)]
struct FindingCounts {
    new: usize,
    new_errors: usize,
    fixable: usize,
    blocked: usize,
    manual: usize,
}

fn count_findings(report: &Report) -> FindingCounts {
    let mut counts = FindingCounts::default();
    for finding in &report.findings {
        counts.new += usize::from(finding.new);
        counts.new_errors += usize::from(finding.new && finding.severity == Severity::Error);
        counts.fixable += usize::from(finding.fix.status == FixStatus::Available);
        counts.blocked += usize::from(finding.fix.status == FixStatus::Blocked);
        counts.manual += usize::from(finding.fix.status == FixStatus::Manual);
    }
    counts
}

/// Writes a file, and returns its path.
fn write_file(folder: &Path, name: &str, content: &[u8]) -> Result<String> {
    let path = folder.join(name);
    std::fs::write(&path, content).with_context(|| format!("cannot write {}", path.display()))?;
    Ok(path.display().to_string())
}

fn create_output_folder() -> Result<PathBuf> {
    let parent = match env_var("RUNNER_TEMP") {
        Some(folder) => PathBuf::from(folder),
        None => std::env::temp_dir(),
    };
    create_unique_folder(&parent)
        .with_context(|| format!("cannot write in {}; check RUNNER_TEMP", parent.display()))
}

/// Creates a uniquely named folder in `parent`, which is kept after this process exits.
fn create_unique_folder(parent: &Path) -> io::Result<PathBuf> {
    std::fs::create_dir_all(parent)?;
    let folder = tempfile::Builder::new()
        .prefix("regraft-")
        .tempdir_in(parent)?;
    Ok(folder.keep())
}
