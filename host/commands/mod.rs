//! The commands that a user can run.
//!
//! `cli` parses the flags and prints the results, and the other modules implement the commands.
//! Commands call the stages of the analysis, but no stage depends on a command.

mod adopt;
pub mod author;
pub mod cli;
mod github;
pub mod rollout;

use crate::report::secrets::Secrets;
use crate::report::{Patch, Report};

/// Masks the secrets in patches that are printed separately from their report.
fn mask_patches(patches: Vec<Patch>, secrets: &Secrets) -> Vec<Patch> {
    let report = Report {
        patches,
        ..Report::default()
    };
    report.masked(secrets).patches
}
