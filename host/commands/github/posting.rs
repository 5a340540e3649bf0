//! What a run does to a pull request: push the patch, post the scorecard, and review.
//!
//! A failure here is only a warning, since the exit status belongs to the findings.

use anyhow::{Result, ensure};

use super::api::{ApiError, Cause};
use super::checkout::Checkout;
use super::comment::{Identity, ScorecardComment};
use super::context::{ObjectId, Pull};
use super::notices::{Notices, describe_failure};
use super::{commit, review, runner};
use crate::patch::FileChanges;
use crate::report::markdown::{self, Frame};
use crate::report::{Patch, Report, counted};

const COMMIT_MESSAGE: &str = "Apply regraft's patch\n\n\
    The scorecard on the pull request says what each plan should show.";

/// One report, and the pull request that it is about.
pub(super) struct Posting<'a> {
    pub checkout: &'a Checkout<'a>,
    pub identity: &'a Identity,
    pub pull: &'a Pull,
    /// The commit that was read from git and checked. `None` if the checkout's files were.
    pub checked_commit: Option<&'a ObjectId>,
    /// The report as it is. It may hold secrets, so none of it may be posted.
    pub exact: &'a Report,
    /// The report with its secrets hidden.
    pub masked: &'a Report,
}

/// What `commit` mode adds to the branch.
pub(super) struct Push {
    pub change: FileChanges,
    /// The patches in that change, with their secrets hidden.
    pub patches: Vec<Patch>,
}

impl Posting<'_> {
    /// Pushes if there is anything to push, and then comments. What it pushed goes into `frame`.
    pub fn publish(&self, push: Option<Push>, frame: &mut Frame, notices: &mut Notices) {
        if self.checkout.context.token.is_none() {
            notices.warn(
                "GITHUB_TOKEN is not set, so nothing was posted. Pass it in the step's `env`.",
            );
            return;
        }

        let pushed = match push {
            Some(push) => self.push_and_report(push, frame, notices),
            None => None,
        };

        // A slow run must not write over what a newer one has said.
        match self.current_head() {
            Ok(head) if head == self.pull.head.sha || Some(&head) == pushed.as_ref() => {}
            Ok(_) => {
                let notice = "The pull request has a newer commit, so nothing was posted.";
                notices.say(notice.to_owned());
                return;
            }
            Err(error) if error.cause == Cause::RateLimited => {
                warn_of_unposted_scorecard(error, notices);
                return;
            }
            // The scorecard names its commit, so a late one is better than none.
            Err(error) => tracing::info!("{error}"),
        }

        if let Err(error) = self.post_scorecard(frame, notices) {
            warn_of_unposted_scorecard(error, notices);
            return;
        }

        // After a push, the lines that were checked are gone.
        if pushed.is_none() {
            self.post_review(notices);
        }
    }

    /// Pushes the patch, and says how that went. Returns the new commit, if there is one.
    fn push_and_report(
        &self,
        push: Push,
        frame: &mut Frame,
        notices: &mut Notices,
    ) -> Option<ObjectId> {
        match self.push(&push.change) {
            Ok(commit) => {
                notices.say(format!(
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

        ensure!(
            self.checkout.context.is_own_branch(head),
            "the branch is in a fork. Run the command below there"
        );
        ensure!(
            self.checked_commit == Some(&head.sha),
            "it was not made from the pull request's head"
        );
        // A branch that a person has reset would fast-forward, and get back the dropped commits.
        ensure!(self.current_head()? == head.sha, "the branch has moved");

        let tree = commit::write_tree(self.checkout, &head.sha, change)?;
        let commit = commit::write_commit(api, &tree, &[&head.sha], COMMIT_MESSAGE)?;
        commit::fast_forward(api, &head.branch, &commit)?;
        Ok(commit)
    }

    /// Asks GitHub where the pull request's head is now.
    fn current_head(&self) -> Result<ObjectId, ApiError> {
        let route = format!("pulls/{}", self.pull.number);
        let pull: Pull = self.checkout.api.get(&route)?;
        Ok(pull.head.sha)
    }

    /// Updates the scorecard's comment. If there is none, posts one only if there is news.
    fn post_scorecard(&self, frame: &Frame, notices: &mut Notices) -> Result<(), ApiError> {
        let frame = Frame {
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
        if !markdown::has_news(self.masked) && notices.lines.is_empty() {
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
            Ok(count) => runner::say(&format!("Added {}.", counted(count, "review comment"))),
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
