//! Collects *notices*: status messages about the run itself, as opposed to findings about the code.
//!
//! An example is a warning that a patch could not be pushed. Each notice is printed to the job log
//! immediately, and is also kept for the scorecard, the Markdown summary of the run.

use super::api::{ApiError, Cause};
use super::runner;
use crate::report::Severity;
use crate::report::escape::prose;

/// The notices that a run has produced so far.
#[derive(Default)]
pub(super) struct Notices {
    /// The lines for the scorecard, in Markdown.
    pub lines: Vec<String>,
    /// The number of warnings, each of which counts towards the runner's annotation limit.
    pub warning_count: usize,
}

impl Notices {
    /// Logs a line of Markdown, and keeps it for the scorecard.
    pub fn inform(&mut self, markdown: String) {
        runner::log_info(&markdown);
        self.lines.push(markdown);
    }

    /// Annotates the run with a warning in plain text, and keeps it for the scorecard.
    pub fn warn(&mut self, text: &str) {
        runner::annotate_run(Severity::Warning, text);
        self.lines.push(format!("⚠️ {}", prose(text)));
        self.warning_count += 1;
    }
}

/// Builds a message that states the consequence of an error, its cause, and how to fix it.
///
/// `permissions` lists the token permissions that the failed operation needs, such as `contents`.
pub(super) fn describe_failure(
    consequence: &str,
    error: &anyhow::Error,
    permissions: &[&str],
) -> String {
    let cause = error.downcast_ref::<ApiError>().map(|error| error.cause);
    let advice = match cause {
        // GitHub also answers 404 for what a token may not see. With two permissions, the advice
        // reads "This needs `contents: write` and `pull-requests: write`, which ...".
        Some(Cause::Denied | Cause::NotFound) => &format!(
            " This needs `{}: write`, which a run for a fork or for Dependabot does not get.",
            permissions.join(": write` and `")
        ),
        Some(Cause::RateLimited) => " The rate limit is spent; run the job again later.",
        Some(Cause::Uncertain) => " Check the network, or run the job again.",
        Some(Cause::Rejected) | None => "",
    };
    format!("{consequence}: {error:#}.{advice}")
}
