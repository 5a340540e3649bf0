//! `regraft check` and `regraft fix`.

use anyhow::Result;

use super::flags::CheckFlags;
use super::{Exit, terminal};
use crate::analysis::Checked;
use crate::report::secrets::Secrets;
use crate::report::{Report, markdown, sarif, text};
use crate::workspace::git;

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum Format {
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

#[derive(clap::Args)]
pub struct Check {
    #[command(flatten)]
    flags: CheckFlags,
    /// How to print the report
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(clap::Args)]
pub struct Fix {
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
    format: Format,
}

impl Check {
    pub(super) fn run(self) -> Result<Exit> {
        let analysis = self.flags.open()?;
        let checked = analysis.check();
        print_report(&checked, &analysis.secrets(), self.format)?;
        let exit = Exit::of(&checked.report, analysis.config.fail_on);
        // The process ends sooner than these could be freed.
        std::mem::forget((analysis, checked));
        Ok(exit)
    }
}

impl Fix {
    pub(super) fn run(self) -> Result<Exit> {
        if !self.diff {
            self.flags.complete_earlier_run()?;
        }
        let analysis = self.flags.open()?;
        let mut checked = analysis.check();
        if !analysis.config.address.is_empty() && checked.report.findings.is_empty() {
            terminal::remark(
                "No finding matches `--address`. `regraft check` without it shows what is left.\n",
            );
        }
        let fixed = analysis.fix(&checked, self.allow_unsafe);
        let is_held = !fixed.checked.report.held_upgrades.is_empty();
        if self.diff {
            terminal::print_bytes(&fixed.change.exact_diff())?;
            terminal::remark(&text::left_out(&fixed.checked.report));
            // `--unsafe` may have put the upgrade in the patch.
            checked.report.held_upgrades.clear();
            return Ok(Exit::of_fix(
                &checked.report,
                is_held,
                analysis.config.fail_on,
            ));
        }
        fixed.change.write(&analysis.workspace.top)?;
        let secrets = analysis.secrets_of(&fixed.checked);
        let applied = Report {
            patches: fixed.applied,
            ..Report::default()
        }
        .masked(&secrets)
        .patches;
        let mut summary = text::applied(
            &applied,
            fixed.mended,
            fixed.change.files.keys(),
            &fixed.checked.report,
        );
        let created = fixed
            .change
            .files
            .keys()
            .filter(|path| !fixed.change.originals.contains_key(*path));
        for path in git::ignored(&analysis.workspace.top, created) {
            summary += &format!(
                "warning: git ignores {path}, and the change is not safe without it. Commit it with `git add --force`.\n"
            );
        }
        print_report(&fixed.checked, &secrets, self.format)?;
        match self.format {
            Format::Text => terminal::print(&summary)?,
            _ => terminal::remark(&summary),
        }
        Ok(Exit::of_fix(
            &fixed.checked.report,
            is_held,
            analysis.config.fail_on,
        ))
    }
}

fn print_report(checked: &Checked, secrets: &Secrets, format: Format) -> Result<()> {
    let masked = || checked.report.masked(secrets);
    match format {
        Format::Text => terminal::print(&text::render(
            &checked.report,
            &checked.model().tree,
            secrets,
        )),
        Format::Json => terminal::print_json(&checked.report.with_masked_prose(secrets)),
        Format::Sarif => terminal::print_exact(&sarif::render(&masked())),
        Format::Markdown => terminal::print_exact(&markdown::render(&masked())),
    }
}
