//! The command-line interface of `regraft github`, which runs in a GitHub Actions workflow.
//!
//! This file converts the flags into a [`Request`] for `commands::github`, which runs the check and
//! posts the results.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::Result;

use super::Exit;
use super::flags::CheckFlags;
use crate::commands::github::{self, Mode, Request};
use crate::workspace::RuleSource;

#[derive(clap::Args)]
#[command(after_help = "It reads the GITHUB_* variables of a workflow's step, and GITHUB_TOKEN.")]
pub(super) struct Github {
    #[command(flatten)]
    flags: CheckFlags,
    /// What to do with the patches
    #[arg(long, value_enum, default_value_t)]
    mode: Mode,
    /// How many migration pull requests may be open at once
    #[arg(long, value_name = "COUNT", default_value = "5")]
    max_pull_requests: NonZeroUsize,
    /// Judge this output of `terraform show -json`, as `regraft verify` does
    #[arg(long, value_name = "PLAN.json")]
    plan: Vec<PathBuf>,
    /// Pass over the plans' changes at this address, or below it
    #[arg(long, value_name = "PATTERN")]
    allow: Vec<String>,
    /// The login that the token posts as
    #[arg(long, value_name = "LOGIN", default_value = "github-actions[bot]")]
    author: String,
}

impl Github {
    pub fn run(self) -> Result<Exit> {
        match github::run(&self.into_request()?) {
            Ok(result) => Ok(Exit::from_report(&result.report, result.fail_on)),
            Err(error) => {
                github::runner::report_error(&error);
                Ok(Exit::CouldNotRun)
            }
        }
    }

    fn into_request(mut self) -> Result<Request> {
        // Make the `--rule` paths absolute without requiring that they exist, unlike `check`. For
        // some workflow events, the rule is read from the base revision instead of the checkout.
        let mut rules = Vec::new();
        for file in std::mem::take(&mut self.flags.rule) {
            rules.push(RuleSource::file(std::path::absolute(file)?));
        }
        let mut flags = self.flags.to_config()?;
        flags.rule = rules;

        Ok(Request {
            paths: self.flags.paths,
            flags,
            mode: self.mode,
            max_pull_requests: self.max_pull_requests.get(),
            author: self.author,
            plans: self.plan,
            allowed: self.allow,
        })
    }
}
