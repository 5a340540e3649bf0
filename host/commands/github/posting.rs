//! Publishes the results of a run to a pull request.
//!
//! [`Posting::publish`] pushes the patch (in `commit` mode), posts the scorecard (the summary
//! comment), and adds review comments. Failures are reported as warnings, so that the exit status
//! depends only on the findings.

use anyhow::{Result, ensure};

use super::api::{ApiError, Cause};
use super::checkout::Checkout;
use super::comment::{Identity, ScorecardComment};
use super::context::{ObjectId, Pull};
use super::notices::{Notices, describe_failure};
use super::{commit, review, runner};
use crate::patch::FileChanges;
use crate::report::markdown::{self, Frame};
use crate::report::{Patch, Report, format_count};

const COMMIT_MESSAGE: &str = "Apply regraft's patch\n\n\
    The scorecard on the pull request says what each plan should show.";

/// A report, and the pull request to publish it to.
pub(super) struct Posting<'a> {
    pub checkout: &'a Checkout<'a>,
    pub identity: &'a Identity,
    pub pull: &'a Pull,
    /// The commit that was read from git and checked, or `None` if the working tree was checked.
    pub checked_commit: Option<&'a ObjectId>,
    /// The unmasked report, which may contain secrets and must never be posted.
    pub exact: &'a Report,
    /// The report with secrets masked.
    pub masked: &'a Report,
}

/// The changes that `commit` mode pushes to the pull request's branch.
pub(super) struct Push {
    pub change: FileChanges,
    /// The patches that make up `change`, with secrets masked.
    pub patches: Vec<Patch>,
}

impl Posting<'_> {
    /// Pushes the changes, if any, and then posts the comments.
    ///
    /// The pushed patches are recorded in `frame`, so that the scorecard can list them.
    pub fn publish(&self, push: Option<Push>, frame: &mut Frame, notices: &mut Notices) {
        if self.checkout.context.token.is_none() {
            notices.warn(
                "GITHUB_TOKEN is not set, so nothing was posted. Pass it in the step's `env`.",
            );
            return;
        }

        let pushed_commit = match push {
            Some(push) => self.push_and_report(push, frame, notices),
            None => None,
        };

        // Stop if the pull request has a newer commit, so that a slow run does not overwrite the
        // comments of a more recent one.
        match self.current_head() {
            Ok(head) if head == self.pull.head.sha || Some(&head) == pushed_commit.as_ref() => {}
            Ok(_) => {
                let notice = "The pull request has a newer commit, so nothing was posted.";
                notices.inform(notice.to_owned());
                return;
            }
            Err(error) if error.cause == Cause::RateLimited => {
                warn_of_unposted_scorecard(error, notices);
                return;
            }
            // Post anyway if the head is unknown. The scorecard shows which commit it describes, so
            // an outdated one is better than none.
            Err(error) => tracing::info!("{error}"),
        }

        if let Err(error) = self.post_scorecard(frame, notices) {
            warn_of_unposted_scorecard(error, notices);
            return;
        }

        // Skip the review after a push, since the findings' line numbers refer to the old commit.
        if pushed_commit.is_none() {
            self.post_review(notices);
        }
    }

    /// Pushes the patch and adds a notice about the result. Returns the new commit on success.
    fn push_and_report(
        &self,
        push: Push,
        frame: &mut Frame,
        notices: &mut Notices,
    ) -> Option<ObjectId> {
        match self.push(&push.change) {
            Ok(commit) => {
                notices.inform(format!(
                    "The patch was pushed as {commit}. \
                     The findings below are those of the commit before it."
                ));
                frame.pushed = push.patches;
                Some(commit)
            }
            Err(error) => {
                let warning = describe_failure("The patch was not pushed", &error, &["contents"]);
                notices.warn(&warning);
                None
            }
        }
    }

    /// Commits a change to the pull request's branch, if that is still at the checked commit.
    fn push(&self, change: &FileChanges) -> Result<ObjectId> {
        let api = self.checkout.api;
        let head = &self.pull.head;

        // Each of these messages completes "The patch was not pushed: ...".
        ensure!(
            self.checkout.context.is_own_branch(head),
            "the branch is in a fork. Run the command below there"
        );
        ensure!(
            self.checked_commit == Some(&head.sha),
            "it was not made from the pull request's head"
        );
        // Check the head explicitly. If someone reset the branch to an earlier commit, the
        // fast-forward would succeed and restore the commits that they dropped.
        ensure!(self.current_head()? == head.sha, "the branch has moved");

        let tree = commit::write_tree(self.checkout, &head.sha, change)?;
        let commit = commit::write_commit(api, &tree, &[&head.sha], COMMIT_MESSAGE)?;
        commit::fast_forward(api, &head.branch, &commit)?;
        Ok(commit)
    }

    /// Fetches the pull request's current head commit from the API.
    fn current_head(&self) -> Result<ObjectId, ApiError> {
        let route = format!("pulls/{}", self.pull.number);
        let pull: Pull = self.checkout.api.get(&route)?;
        Ok(pull.head.sha)
    }

    /// Updates the existing scorecard comment, or creates one if there is anything to report.
    fn post_scorecard(&self, frame: &Frame, notices: &mut Notices) -> Result<(), ApiError> {
        let frame = Frame {
            // Leave room for the marker, which is prepended to the comment.
            bytes: frame.bytes - self.identity.scorecard_marker().len(),
            notices: notices.lines.clone(),
            ..frame.clone()
        };
        let scorecard = markdown::render_in(self.masked, &frame);

        let comment = ScorecardComment {
            api: self.checkout.api,
            identity: self.identity,
            pull_number: self.pull.number,
        };
        if let Some(existing) = comment.find()? {
            return comment.update(&existing, &scorecard);
        }
        if !markdown::has_anything_to_report(self.masked) && notices.lines.is_empty() {
            return Ok(());
        }

        let created = comment.create(&scorecard)?;
        if let Some(user) = created.user
            && !self.identity.is_author(&user)
        {
            notices.warn(&format!(
                "Set `author` to `{}`, whom the token posts as, or each run will add new comments.",
                user.login
            ));
        }
        Ok(())
    }

    fn post_review(&self, notices: &mut Notices) {
        match review::publish(self) {
            Ok(0) => {}
            Ok(count) => {
                runner::log_info(&format!("Added {}.", format_count(count, "review comment")))
            }
            Err(error) => notices.warn(&describe_failure(
                "The review comments are not up to date",
                &error.into(),
                &["pull-requests"],
            )),
        }
    }
}

fn warn_of_unposted_scorecard(error: ApiError, notices: &mut Notices) {
    notices.warn(&describe_failure(
        "The scorecard is only in the job summary",
        &error.into(),
        &["pull-requests"],
    ));
}
