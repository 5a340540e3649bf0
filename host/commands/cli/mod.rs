//! The command line: parses the flags, runs the command, and turns its result into an exit status.
//!
//! In this folder, the doc comments on clap's types are the text of `--help`.

mod author;
mod check;
mod cleanup;
mod crossplane;
mod flags;
mod github;
mod list;
mod state;
mod terminal;
mod upgrade_page;
mod verify;

use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};

use crate::report::{Report, Severity, Verdict};
use crate::rules::STACK_SIZE;
use crate::workspace::FailOn;
pub(super) use flags::CheckFlags;

/// Migrates Terraform and OpenTofu code without destroying what it manages.
#[derive(Parser)]
#[command(
    name = "regraft",
    version,
    after_help = "Exit status: 0 done, 1 findings at or above --fail-on, a held upgrade or an \
        unsound plan, 2 could not run."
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
    Verify(verify::Verify),
    /// Carry a retype through the state file
    #[command(subcommand)]
    State(state::State),
    /// Remove the generated blocks once they are applied
    Cleanup(cleanup::Cleanup),
    /// Move live Crossplane resources from a claim to a namespaced XR
    #[command(subcommand)]
    Crossplane(crossplane::Crossplane),
    /// List the rules and their options
    Rules(list::List),
    /// Print a rule's page
    Explain(list::Explain),
    /// Write a rule of your own
    #[command(subcommand)]
    Rule(author::Rule),
    /// Print the script that completes commands and flags in a shell
    Completions { shell: clap_complete::Shell },
}

/// Runs the command that the process was started with.
pub fn main() -> ExitCode {
    let exit = match run(Arguments::parse()) {
        Ok(exit) => exit,
        Err(error) => {
            terminal::eprint(&format!("error: {error:#}\n"));
            Exit::CouldNotRun
        }
    };
    ExitCode::from(exit as u8)
}

/// Returns the definition of every command and flag.
pub fn command() -> clap::Command {
    Arguments::command()
}

fn run(arguments: Arguments) -> Result<Exit> {
    terminal::start_logs(arguments.verbose)?;

    // Run the command itself in the thread pool, so that it also gets the larger stack.
    let pool = rayon::ThreadPoolBuilder::new()
        .stack_size(STACK_SIZE)
        .build()?;
    pool.install(|| arguments.command.run())
}

impl Command {
    fn run(self) -> Result<Exit> {
        match self {
            Self::Check(command) => command.run(),
            Self::Fix(command) => command.run(),
            Self::Github(command) => command.run(),
            Self::Verify(command) => command.run(),
            Self::State(command) => command.run(),
            Self::Cleanup(command) => command.run(),
            Self::Crossplane(command) => command.run(),
            Self::Rules(command) => command.run(),
            Self::Explain(command) => command.run(),
            Self::Rule(command) => command.run(),
            Self::Completions { shell } => print_completions(shell),
        }
    }
}

fn print_completions(shell: clap_complete::Shell) -> Result<Exit> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command(), "regraft", &mut script);

    terminal::print_exact(&String::from_utf8(script)?)?;
    Ok(Exit::Done)
}

/// The exit status of the process.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Exit {
    Done = 0,
    /// The command ran, and found or refused something.
    Findings = 1,
    CouldNotRun = 2,
}

impl Exit {
    fn from_success(succeeded: bool) -> Self {
        if succeeded {
            Self::Done
        } else {
            Self::Findings
        }
    }

    /// Returns the exit status for a report.
    ///
    /// A crashed rule or a plan with violations is a failure regardless of `--fail-on`.
    fn from_report(report: &Report, fail_on: Option<FailOn>) -> Self {
        if report.crashed() {
            return Self::CouldNotRun;
        }
        if has_violations(&report.verdicts) {
            return Self::Findings;
        }

        let threshold = match fail_on.unwrap_or_default() {
            FailOn::Error => Severity::Error,
            FailOn::Warning => Severity::Warning,
            FailOn::Note => Severity::Note,
            FailOn::Never => return Self::Done,
        };
        Self::from_success(!report.fails_at(threshold))
    }
}

fn has_violations(verdicts: &[Verdict]) -> bool {
    verdicts
        .iter()
        .any(|verdict| !verdict.violations.is_empty())
}
