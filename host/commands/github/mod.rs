//! `regraft github`: runs the checks in a GitHub Actions job and publishes the results.
//!
//! The workflow's event determines which commit is checked and which base it is compared with. The
//! main result is the *scorecard*, a Markdown summary of the findings that is posted as a pull
//! request comment and as the job summary. This module only deals with git and GitHub, and contains
//! no HCL logic. Start reading at `run`, which performs the steps in order.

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

/// The command-line options of `regraft github`.
pub(super) struct Request {
    pub paths: Vec<PathBuf>,
    /// The flags shared with `check`, which override the settings in `regraft.toml`.
    pub flags: Config,
    pub mode: Mode,
    pub max_pull_requests: usize,
    /// The login that the token posts as.
    pub author: String,
    /// The plans to verify.
    pub plans: Vec<PathBuf>,
    /// Patterns for the resource addresses that the plans are allowed to change.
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

/// Hashes `parts` to ten hexadecimal digits, for use in comment markers and branch names.
fn short_digest(parts: &[impl AsRef<str>]) -> String {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update(part.as_ref());
        // End each part with a zero byte, so that `["ab", "c"]` and `["a", "bc"]` differ.
        hasher.update([0]);
    }

    let hash = hasher.finalize();
    hash[..5].iter().map(|byte| format!("{byte:02x}")).collect()
}
