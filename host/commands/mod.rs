//! What a user can run. The commands use the stages of the engine, and no stage knows a command.
//!
//! `cli` parses the flags and prints the results. The other modules do the work of their commands.

mod adopt;
pub mod author;
pub mod cli;
mod github;
pub mod rollout;

use crate::report::secrets::Secrets;
use crate::report::{Patch, Report};

/// Hides the secrets in patches that are to be shown apart from their report.
fn mask_patches(patches: Vec<Patch>, secrets: &Secrets) -> Vec<Patch> {
    let report = Report {
        patches,
        ..Report::default()
    };
    report.masked(secrets).patches
}
