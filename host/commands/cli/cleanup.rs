//! The command-line interface of `regraft cleanup`, which removes the blocks that regraft generated
//! once a migration has been applied.
//!
//! `commands::rollout::cleanup` decides what can be removed. This file writes that change, or
//! prints it as a diff.

use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::flags::{CheckFlags, parse_root_and_file};
use super::{Exit, terminal};
use crate::commands::rollout::cleanup;
use crate::patch::FileChanges;
use crate::workspace::StateFile;

#[derive(clap::Args)]
pub(super) struct Cleanup {
    /// The roots to clean up [default: .]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Your word that the migration is applied in every workspace and unit of those roots
    #[arg(long)]
    applied: bool,
    /// A pulled state that shows the migration
    #[arg(long, value_name = "ROOT=FILE", value_parser = parse_root_and_file)]
    state: Vec<StateFile>,
    /// Print one patch for `git apply`, and write nothing
    #[arg(long)]
    diff: bool,
}

impl Cleanup {
    pub fn run(self) -> Result<Exit> {
        ensure!(
            self.applied || !self.state.is_empty(),
            "Nothing was changed. Without the generated blocks, a state that has not been applied \
             with them would have its objects destroyed. Pass `--state ROOT=FILE` to have that \
             checked, or `--applied` if you know that every state has."
        );

        let flags = CheckFlags {
            paths: self.paths,
            state: self.state,
            ..CheckFlags::default()
        };
        if !self.diff {
            flags.complete_interrupted_write()?;
        }
        let analysis = flags.open_without_base()?;
        let plan = cleanup::plan(analysis.run(), &analysis.workspace, self.applied)?;

        if self.diff {
            terminal::print_bytes(&plan.change.exact_diff())?;
            terminal::eprint(&render_remarks(&plan));
        } else {
            plan.change.write(&analysis.workspace.top)?;
            terminal::print(&(render_files(&plan.change) + &render_remarks(&plan)))?;
        }
        Ok(Exit::from_success(!plan.refused))
    }
}

/// Formats one line for each edited or deleted file.
fn render_files(change: &FileChanges) -> String {
    let mut text = String::new();
    for path in change.files.keys() {
        if change.deletes(path) {
            text += &format!("Deleted {path}\n");
        } else {
            text += &format!("Edited {path}\n");
        }
    }
    text
}

/// Formats the reasons why any generated blocks were kept, followed by the warnings.
fn render_remarks(plan: &cleanup::Cleanup) -> String {
    let mut text = String::new();
    if plan.change.files.is_empty() {
        text += "Nothing was changed.\n";
    }
    for kept in &plan.kept {
        text += &format!("Kept in {kept}\n");
    }
    for warning in &plan.warnings {
        text += &format!("warning: {warning}\n");
    }
    text
}
