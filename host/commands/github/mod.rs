//! `regraft github`: checks what a workflow's event names, and posts the report.
//!
//! Nothing here knows HCL. `run` has the steps in order, and is the place to start reading.

mod api;
mod checkout;
mod comment;
mod commit;
mod context;
mod groups;
mod migrations;
mod notices;
mod outputs;
mod posting;
mod review;
mod revisions;
mod run;
pub(super) mod runner;
mod setup;
mod touched;
mod trust;

use std::path::PathBuf;

use sha2::{Digest, Sha256};

use crate::workspace::Config;
pub(super) use run::run;

/// What the user asked for on the command line.
pub(super) struct Request {
    pub paths: Vec<PathBuf>,
    /// The flags of `check`, to lay over a `regraft.toml`.
    pub flags: Config,
    pub mode: Mode,
    pub max_pull_requests: usize,
    /// The login that the token posts as.
    pub author: String,
    /// The plans to verify.
    pub plans: Vec<PathBuf>,
    /// Patterns of the addresses at which those plans may change anything.
    pub allowed: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub(super) enum Mode {
    /// Post the scorecard and review comments
    #[default]
    Comment,
    /// Also push the patch to the pull request's branch
    Commit,
    /// Open a pull request for each group of roots
    PullRequest,
}

/// Hashes some texts to ten hexadecimal digits, for use in markers and branch names.
fn short_digest(parts: &[impl AsRef<str>]) -> String {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update(part.as_ref());
        hasher.update([0]);
    }

    let hash = hasher.finalize();
    hash[..5].iter().map(|byte| format!("{byte:02x}")).collect()
}
