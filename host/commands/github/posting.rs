//! What a run does to a pull request. A failure here is a warning: the exit status belongs to the findings.

use anyhow::{Result, bail};

use super::api::{Cause, Failure};
use super::checkout::Checkout;
use super::comment::{self, Identity};
use super::context::{Commit, Pull};
use super::review::Review;
use super::{commit, runner};
use crate::patch::FileChanges;
use crate::report::escape::prose;
use crate::report::markdown::{self, Frame};
use crate::report::{Patch, Report, Severity, counted};

pub struct Posting<'a> {
    pub checkout: &'a Checkout<'a>,
    pub identity: &'a Identity,
    pub pull: &'a Pull,
    /// The commit that was read from git, if the checkout was not.
    pub commit: Option<&'a Commit>,
    pub exact: &'a Report,
    pub masked: &'a Report,
}

/// What `commit` mode adds to the branch.
pub struct Push {
    pub change: FileChanges,
    /// The patches in it, masked.
    pub patches: Vec<Patch>,
}

/// What a run has to say of itself, in the scorecard and in the log.
#[derive(Default)]
pub struct Notices {
    /// Markdown.
    pub lines: Vec<String>,
    /// How many of them are annotations too.
    pub warnings: usize,
}

impl Notices {
    pub fn say(&mut self, markdown: String) {
        runner::say(&markdown);
        self.lines.push(markdown);
    }

    pub fn warn(&mut self, text: &str) {
        runner::announce(Severity::Warning, text);
        self.lines.push(format!("⚠️ {}", prose(text)));
        self.warnings += 1;
    }
}

impl Posting<'_> {
    /// Pushes if there is anything to push, and then comments. What it pushed goes into `frame`.
    pub fn publish(&self, push: Option<Push>, frame: &mut Frame, notices: &mut Notices) {
        if self.checkout.context.token.is_none() {
            return notices.warn(
                "GITHUB_TOKEN is not set, so nothing was posted. Pass it in the step's `env`.",
            );
        }
        let pushed = match push
            .as_ref()
            .map(|push| self.push(&push.change))
            .transpose()
        {
            Ok(pushed) => pushed,
            Err(error) => {
                notices.warn(&failed("The patch was not pushed", &error, &["contents"]));
                None
            }
        };
        if let Some((commit, push)) = pushed.as_ref().zip(push) {
            notices.say(format!(
                "The patch was pushed as {commit}. The findings below are those of the commit before it."
            ));
            frame.pushed = push.patches;
        }
        // A slow run must not write over what a newer one has said.
        match self.head_now() {
            Ok(now) if now != self.pull.head.sha && Some(&now) != pushed.as_ref() => {
                return notices
                    .say("The pull request has a newer commit, so nothing was posted.".to_owned());
            }
            Err(failure) if failure.cause == Cause::RateLimited => {
                return only_in_summary(failure, notices);
            }
            // The scorecard names its commit, so a late one is better than none.
            Err(failure) => tracing::info!("{failure}"),
            Ok(_) => {}
        }
        if let Err(failure) = self.scorecard(frame, notices) {
            return only_in_summary(failure, notices);
        }
        // After a push, the lines that were checked are gone.
        if pushed.is_some() {
            return;
        }
        match self.review() {
            Ok(0) => {}
            Ok(count) => runner::say(&format!("Added {}.", counted(count, "review comment"))),
            Err(failure) => notices.warn(&failed(
                "The review comments are not up to date",
                &failure.into(),
                &["pull-requests"],
            )),
        }
    }

    fn head_now(&self) -> Result<Commit, Failure> {
        Ok(self
            .checkout
            .api
            .get::<Pull>(&format!("pulls/{}", self.pull.number))?
            .head
            .sha)
    }

    fn push(&self, change: &FileChanges) -> Result<Commit> {
        let (api, head) = (self.checkout.api, &self.pull.head);
        if !self.checkout.context.owns(head) {
            bail!("the branch is in a fork. Run the command below there");
        }
        if self.commit != Some(&head.sha) {
            bail!("it was not made from the pull request's head");
        }
        // A branch that a person has reset would fast-forward, and get back the commits that they dropped.
        if self.head_now()? != head.sha {
            bail!("the branch has moved");
        }
        let tree = commit::write_tree(self.checkout, &head.sha, change)?;
        let message = "Apply regraft's patch\n\nThe scorecard on the pull request says what each plan should show.";
        let commit = commit::write_commit(api, &tree, &[&head.sha], message)?;
        commit::fast_forward(api, &head.branch, &commit)?;
        Ok(commit)
    }

    fn scorecard(&self, frame: &Frame, notices: &mut Notices) -> Result<(), Failure> {
        let bytes = frame.bytes - self.identity.marker("scorecard", "").len();
        let card = markdown::render_in(
            self.masked,
            &Frame {
                bytes,
                notices: notices.lines.clone(),
                ..frame.clone()
            },
        );
        let has_news = markdown::has_news(self.masked) || !notices.lines.is_empty();
        let author = comment::publish(
            self.checkout.api,
            self.identity,
            self.pull.number,
            &card,
            has_news,
        )?;
        if let Some(login) = author
            .map(|it| it.login)
            .filter(|it| !it.eq_ignore_ascii_case(&self.identity.author))
        {
            notices.warn(&format!(
                "Set `author` to `{login}`, whom the token posts as, or each run will add new comments."
            ));
        }
        Ok(())
    }

    fn review(&self) -> Result<usize, Failure> {
        let blob = |path: &str| match self.commit {
            Some(commit) => self
                .checkout
                .git(&["rev-parse", &format!("{commit}:{path}")])
                .ok(),
            None => self.checkout.git(&["hash-object", "--", path]).ok(),
        };
        let Self {
            identity,
            pull,
            exact,
            masked,
            ..
        } = *self;
        Review {
            api: self.checkout.api,
            identity,
            pull,
            exact,
            masked,
            blob: &blob,
        }
        .publish()
    }
}

fn only_in_summary(failure: Failure, notices: &mut Notices) {
    notices.warn(&failed(
        "The scorecard is only in the job summary",
        &failure.into(),
        &["pull-requests"],
    ));
}

/// What did not happen, why, and what to do. `permissions` are those that it needs.
pub fn failed(what: &str, error: &anyhow::Error, permissions: &[&str]) -> String {
    let advice = match error.downcast_ref::<Failure>().map(|failure| failure.cause) {
        Some(Cause::Denied | Cause::NotFound) => {
            let needed = permissions.join(": write` and `");
            format!(
                " This needs `{needed}: write`, which a run for a fork or for Dependabot does not get."
            )
        }
        Some(Cause::RateLimited) => " The rate limit is spent; run the job again later.".to_owned(),
        Some(Cause::Uncertain) => " Check the network, or run the job again.".to_owned(),
        Some(Cause::Rejected) | None => String::new(),
    };
    format!("{what}: {error:#}.{advice}")
}
