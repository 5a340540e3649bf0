//! Implements `regraft check` and `regraft fix`.
//!
//! Both run the rules and print a report. `fix` also applies the patches and reports on the result,
//! or prints them as one diff with `--diff`.

use anyhow::Result;

use super::flags::CheckFlags;
use super::{Exit, terminal};
use crate::analysis::{Analysis, Checked, Fixed};
use crate::commands::mask_patches;
use crate::patch::FileChanges;
use crate::report::secrets::Secrets;
use crate::report::{Report, markdown, sarif, text};
use crate::workspace::{FailOn, Workspace, git};

#[derive(clap::Args)]
pub(super) struct Check {
    #[command(flatten)]
    flags: CheckFlags,
    /// How to print the report
    #[arg(long, value_enum, default_value_t)]
    format: ReportFormat,
}

#[derive(clap::Args)]
pub(super) struct Fix {
    #[command(flatten)]
    flags: CheckFlags,
    /// Print one patch for `git apply`, and write nothing
    #[arg(long, conflicts_with = "format")]
    diff: bool,
    /// Also apply the patches that need a person's judgement
    #[arg(long = "unsafe")]
    allow_unsafe: bool,
    /// How to print the report on the result
    #[arg(long, value_enum, default_value_t)]
    format: ReportFormat,
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum ReportFormat {
    /// Findings with source excerpts
    #[default]
    Text,
    /// Findings, patches and the scorecard, for programs
    Json,
    /// SARIF 2.1.0, for code scanning
    Sarif,
    /// The scorecard
    Markdown,
}

impl Check {
    pub fn run(self) -> Result<Exit> {
        let analysis = self.flags.open()?;
        let checked = analysis.check();
        print_report(&checked, &analysis.secrets(), self.format)?;
        let exit = Exit::from_report(&checked.report, analysis.config.fail_on);

        // Skip the destructors, which are slow, since the process is about to exit.
        std::mem::forget(analysis);
        std::mem::forget(checked);
        Ok(exit)
    }
}

impl Fix {
    pub fn run(self) -> Result<Exit> {
        if !self.diff {
            self.flags.complete_interrupted_write()?;
        }

        let analysis = self.flags.open()?;
        let checked = analysis.check();
        if !analysis.config.address.is_empty() && checked.report.findings.is_empty() {
            terminal::eprint(
                "No finding matches `--address`. `regraft check` without it shows what is left.\n",
            );
        }

        let fixed = analysis.fix(&checked, self.allow_unsafe);
        let has_held_upgrade = !fixed.checked.report.held_upgrades.is_empty();
        let fail_on = analysis.config.fail_on;
        let exit = if self.diff {
            print_diff(checked.report, &fixed, fail_on)?
        } else {
            write_and_report(&analysis, fixed, self.format)?
        };

        // Fail if an upgrade requested with `--to` was blocked ("held"), even if its findings also
        // exist in the base revision and so do not count as new.
        if exit == Exit::Done && has_held_upgrade && fail_on != Some(FailOn::Never) {
            return Ok(Exit::Findings);
        }
        Ok(exit)
    }
}

/// Prints the fix as a diff for `--diff`.
///
/// No files are written, so the exit status comes from `report`, which predates the fix.
fn print_diff(mut report: Report, fixed: &Fixed, fail_on: Option<FailOn>) -> Result<Exit> {
    terminal::print_bytes(&fixed.change.exact_diff())?;
    terminal::eprint(&text::render_left_out(&fixed.checked.report));

    // Ignore the upgrades that were blocked before the fix, since `--unsafe` may have included them
    // in the diff. The caller checks for upgrades that are still blocked.
    report.held_upgrades.clear();
    Ok(Exit::from_report(&report, fail_on))
}

/// Writes the files, and prints the report on the result with a summary of what was applied.
fn write_and_report(analysis: &Analysis, fixed: Fixed, format: ReportFormat) -> Result<Exit> {
    fixed.change.write(&analysis.workspace.top)?;

    let report = &fixed.checked.report;
    let secrets = analysis.secrets_of(&fixed.checked);
    let applied = mask_patches(fixed.applied, &secrets);
    let mut summary =
        text::render_applied(&applied, fixed.mended, fixed.change.files.keys(), report);
    summary += &ignored_file_warnings(&analysis.workspace, &fixed.change);

    print_report(&fixed.checked, &secrets, format)?;
    if format == ReportFormat::Text {
        terminal::print(&summary)?;
    } else {
        // Keep stdout for the report alone, so that a program can parse it.
        terminal::eprint(&summary);
    }
    Ok(Exit::from_report(report, analysis.config.fail_on))
}

/// Returns a warning for each file that the change creates and git ignores.
fn ignored_file_warnings(workspace: &Workspace, change: &FileChanges) -> String {
    let created_paths = change
        .files
        .keys()
        .filter(|path| !change.originals.contains_key(*path));

    let mut warnings = String::new();
    for path in git::ignored(&workspace.top, created_paths) {
        warnings += &format!(
            "warning: git ignores {path}, and the change is not safe without it. \
             Commit it with `git add --force`.\n"
        );
    }
    warnings
}

/// Prints the report to stdout in the requested format, with secrets masked.
fn print_report(checked: &Checked, secrets: &Secrets, format: ReportFormat) -> Result<()> {
    let report = &checked.report;
    match format {
        ReportFormat::Text => {
            terminal::print(&text::render(report, &checked.model().tree, secrets))
        }
        ReportFormat::Json => terminal::print_json(&report.with_masked_prose(secrets)),
        ReportFormat::Sarif => terminal::print_exact(&sarif::render(&report.masked(secrets))),
        ReportFormat::Markdown => terminal::print_exact(&markdown::render(&report.masked(secrets))),
    }
}
