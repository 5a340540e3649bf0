//! `regraft github`.

use std::num::NonZeroUsize;

use anyhow::Result;

use super::Exit;
use super::flags::CheckFlags;
use crate::commands::github::{self, Mode, Request};
use crate::workspace::{Config, RuleSource};

#[derive(clap::Args)]
#[command(after_help = "It reads the GITHUB_* variables of a workflow's step, and GITHUB_TOKEN.")]
pub struct Github {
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
    plan: Vec<std::path::PathBuf>,
    /// Pass over the plans' changes at this address, or below it
    #[arg(long, value_name = "PATTERN")]
    allow: Vec<String>,
    /// The login that the token posts as
    #[arg(long, value_name = "LOGIN", default_value = "github-actions[bot]")]
    author: String,
}

impl Github {
    pub(super) fn run(mut self) -> Result<Exit> {
        // A rule's path is not resolved here: under some events it names a file of the base.
        let files = std::mem::take(&mut self.flags.rule)
            .into_iter()
            .map(std::path::absolute);
        let rule = files
            .map(|file| file.map(RuleSource::file))
            .collect::<Result<_, _>>()?;
        let request = Request {
            flags: Config {
                rule,
                ..self.flags.config()?
            },
            paths: self.flags.paths,
            mode: self.mode,
            most_pull_requests: self.max_pull_requests.get(),
            author: self.author,
            plans: self.plan,
            allowed: self.allow,
        };
        Ok(match github::run(&request) {
            Ok((report, fail_on)) => Exit::of(&report, fail_on),
            Err(error) => {
                github::runner::fail(&error);
                Exit::CouldNotRun
            }
        })
    }
}
