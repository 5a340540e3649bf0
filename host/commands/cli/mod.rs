//! Flags, exit codes, logs and progress.

mod check;
mod crossplane;
mod flags;
mod github;
mod rollout;
mod rule;
mod rules;
mod terminal;

use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};

use crate::report::{Report, Severity};
use crate::workspace::FailOn;

use crate::rules::STACK_SIZE;

/// Migrates Terraform and OpenTofu code without destroying what it manages.
#[derive(Parser)]
#[command(
    name = "regraft",
    version,
    after_help = "Exit status: 0 done, 1 findings at or above --fail-on, a held upgrade or an unsound plan, 2 could not run."
)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// Log to stderr; twice for more. REGRAFT_LOG=LEVEL does the same
    #[arg(short, long, action = clap::ArgAction::Count, global = true)]
    verbose: u8,
}

#[derive(Subcommand)]
enum Command {
    /// Report what needs migrating, and change nothing
    Check(check::Check),
    /// Apply the patches
    Fix(check::Fix),
    /// Check, and post the result from a GitHub workflow
    Github(github::Github),
    /// Judge a plan: fail if it creates, destroys or loses anything
    Verify(rollout::Verify),
    /// Carry a retype through the state file
    #[command(subcommand)]
    State(rollout::State),
    /// Remove the generated blocks once they are applied
    Cleanup(rollout::Cleanup),
    /// Move live Crossplane resources from a claim to a namespaced XR
    #[command(subcommand)]
    Crossplane(crossplane::Crossplane),
    /// List the rules and their options
    Rules(rules::List),
    /// Print a rule's page
    Explain(rules::Explain),
    /// Write a rule of your own
    #[command(subcommand)]
    Rule(rule::Rule),
    /// Print the script that completes commands and flags in a shell
    Completions { shell: clap_complete::Shell },
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Exit {
    Done = 0,
    Findings = 1,
    CouldNotRun = 2,
}

impl Exit {
    fn of(report: &Report, fail_on: Option<FailOn>) -> Self {
        let threshold = match fail_on.unwrap_or_default() {
            FailOn::Error => Some(Severity::Error),
            FailOn::Warning => Some(Severity::Warning),
            FailOn::Note => Some(Severity::Note),
            FailOn::Never => None,
        };
        match threshold {
            _ if report.crashed() => Self::CouldNotRun,
            _ if report
                .verdicts
                .iter()
                .any(|verdict| !verdict.violations.is_empty()) =>
            {
                Self::Findings
            }
            Some(threshold) if report.fails_at(threshold) => Self::Findings,
            _ => Self::Done,
        }
    }

    /// An upgrade that was asked for and not made fails `fix`, even if the base is as far behind.
    fn of_fix(report: &Report, upgrade_is_held: bool, fail_on: Option<FailOn>) -> Self {
        match Self::of(report, fail_on) {
            Self::Done if upgrade_is_held && fail_on != Some(FailOn::Never) => Self::Findings,
            exit => exit,
        }
    }
}

/// Every command and flag.
pub fn command() -> clap::Command {
    Arguments::command()
}

pub fn main() -> ExitCode {
    let arguments = Arguments::parse();
    let exit = run(arguments).unwrap_or_else(|error| {
        terminal::remark(&format!("error: {error:#}\n"));
        Exit::CouldNotRun
    });
    ExitCode::from(exit as u8)
}

fn run(arguments: Arguments) -> Result<Exit> {
    terminal::start_logs(arguments.verbose)?;
    rayon::ThreadPoolBuilder::new()
        .stack_size(STACK_SIZE)
        .build()?
        .install(|| match arguments.command {
            Command::Check(command) => command.run(),
            Command::Fix(command) => command.run(),
            Command::Github(command) => command.run(),
            Command::Verify(command) => command.run(),
            Command::State(command) => command.run(),
            Command::Cleanup(command) => command.run(),
            Command::Crossplane(command) => command.run(),
            Command::Rules(command) => command.run(),
            Command::Explain(command) => command.run(),
            Command::Rule(command) => command.run(),
            Command::Completions { shell } => print_completions(shell),
        })
}

fn print_completions(shell: clap_complete::Shell) -> Result<Exit> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command(), "regraft", &mut script);
    terminal::print_exact(&String::from_utf8(script)?).map(|()| Exit::Done)
}
