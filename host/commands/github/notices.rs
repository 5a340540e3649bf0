//! What a run has to say about itself, in the log and in the scorecard.

use super::api::{ApiError, Cause};
use super::runner;
use crate::report::Severity;
use crate::report::escape::prose;

#[derive(Default)]
pub(super) struct Notices {
    /// The lines for the scorecard, in Markdown.
    pub lines: Vec<String>,
    /// How many of them are warnings, each of which has used up an annotation.
    pub warning_count: usize,
}

impl Notices {
    /// Logs a line of Markdown, and keeps it for the scorecard.
    pub fn say(&mut self, markdown: String) {
        runner::say(&markdown);
        self.lines.push(markdown);
    }

    /// Annotates the run with a warning in plain text, and keeps it for the scorecard.
    pub fn warn(&mut self, text: &str) {
        runner::annotate_run(Severity::Warning, text);
        self.lines.push(format!("⚠️ {}", prose(text)));
        self.warning_count += 1;
    }
}

/// Says what did not happen, why, and what to do. `permissions` are those that it needs.
pub(super) fn describe_failure(
    consequence: &str,
    error: &anyhow::Error,
    permissions: &[&str],
) -> String {
    let cause = error.downcast_ref::<ApiError>().map(|error| error.cause);
    let advice = match cause {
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
