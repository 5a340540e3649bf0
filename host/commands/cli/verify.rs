//! The command-line interface of `regraft verify`.
//!
//! `commands::rollout::verify` checks each plan and returns a *verdict*, which lists the changes
//! that the migration does not explain. This file prints the verdicts and sets the exit status.

use std::fmt::Write;
use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;

use super::flags::{ResultFormat, RuleFlags};
use super::{Exit, has_violations, terminal};
use crate::commands::rollout::verify;
use crate::report::{Verdict, Violation};

#[derive(clap::Args)]
pub(super) struct Verify {
    /// The output of `terraform show -json PLAN`, or - for stdin
    #[arg(value_name = "PLAN.json", required = true)]
    plans: Vec<PathBuf>,
    /// Pass over changes at this address, or below it; * stands for any text
    #[arg(long, value_name = "PATTERN")]
    allow: Vec<String>,
    /// How to print the verdict
    #[arg(long, value_enum, default_value_t)]
    format: ResultFormat,
    #[command(flatten)]
    rules: RuleFlags,
}

impl Verify {
    pub fn run(self) -> Result<Exit> {
        let catalog = self.rules.load()?.catalog;

        let mut verdicts = Vec::new();
        for plan in &self.plans {
            verdicts.push(verify::check_plan(plan, &self.allow, &catalog)?);
        }

        match self.format {
            ResultFormat::Text => terminal::print(&render_verdicts(&verdicts)?)?,
            ResultFormat::Json => {
                let json = json!({"version": 1, "verdicts": verdicts});
                terminal::print_exact(&format!("{json:#}\n"))?;
            }
        }
        Ok(Exit::from_success(!has_violations(&verdicts)))
    }
}

fn render_verdicts(verdicts: &[Verdict]) -> Result<String> {
    let mut text = String::new();
    for verdict in verdicts {
        for Violation { address, message } in &verdict.violations {
            writeln!(text, "error: {address} {message}")?;
        }
        writeln!(text, "{}: {}", verdict.plan, verdict.summary())?;
    }

    if has_violations(verdicts) {
        text += "Do not apply it. `--allow ADDRESS` passes over a change that you mean.\n";
    }
    Ok(text)
}
