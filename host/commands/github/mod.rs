//! Posts a report to GitHub, from a workflow. Nothing here knows HCL.

mod api;
mod checkout;
mod comment;
mod commit;
mod context;
mod groups;
mod migrations;
mod outputs;
mod posting;
mod review;
mod run;
pub mod runner;
mod subject;
mod suggestion;
mod touched;
mod trust;

use sha2::{Digest, Sha256};

pub use run::{Request, run};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Mode {
    /// Post the scorecard and review comments
    #[default]
    Comment,
    /// Also push the patch to the pull request's branch
    Commit,
    /// Open a pull request for each group of roots
    PullRequest,
}

/// A short name for these texts.
fn digest(parts: &[&str]) -> String {
    let hash = parts
        .iter()
        .fold(Sha256::new(), |hash, part| {
            hash.chain_update(part).chain_update([0])
        })
        .finalize();
    hash[..5].iter().map(|byte| format!("{byte:02x}")).collect()
}
