//! What an event asks to have checked, and against what.

use anyhow::{Context as _, Result};

use super::Mode;
use super::api::encoded;
use super::checkout::Checkout;
use super::context::{Commit, Event, Pull, WorkflowRun};

const NO_BASE: &str = "cannot get the base to compare with, so nothing was checked. \
    Give the job `contents: read`, or check out with `fetch-depth: 0`";

#[derive(Default)]
pub struct Subject {
    pub pull: Option<Pull>,
    /// The commit to read from git, if the files of the checkout will not do.
    pub commit: Option<Commit>,
    pub base: Option<Commit>,
    /// Neither the event nor the user named the base.
    pub base_is_implied: bool,
    /// The name and the tip of the branch that the change goes into, or why it could not be fetched.
    pub target: Option<Result<(String, Commit), String>>,
    /// The commit that gives the configuration and the rules, if the one that is checked may not.
    pub trusted: Option<Commit>,
    pub warnings: Vec<String>,
}

/// Where a base can be named. The flag overrules the event, and the event overrules the file.
pub struct Bases<'a> {
    pub flag: Option<&'a str>,
    pub file: Option<&'a str>,
}

impl Subject {
    pub fn of(checkout: &Checkout, mode: Mode, bases: &Bases) -> Result<Self> {
        let mut subject = Self::default();
        match &checkout.context.event {
            Event::PullRequest(pull) => subject.pull_request(checkout, mode, pull)?,
            Event::PullRequestTarget(pull) => {
                subject.distrust(checkout, &pull.head.sha, Some(pull.clone()))?
            }
            Event::WorkflowRun(run) => {
                subject.distrust(checkout, &run.head_sha, pull_of(checkout, run)?)?
            }
            // A commit must hold the patch alone, and nothing that an earlier step left in the checkout.
            _ if mode == Mode::PullRequest => subject.commit = Some(checkout.head()?),
            _ => {}
        }
        subject.base = subject.find_base(checkout, mode, bases).context(NO_BASE)?;
        Ok(subject)
    }

    fn pull_request(&mut self, checkout: &Checkout, mode: Mode, pull: &Pull) -> Result<()> {
        self.pull = Some(pull.clone());
        let (here, head) = (checkout.head()?, &pull.head.sha);
        let has_head = checkout.parents(&here)?.contains(head) || checkout.is_ancestor(head, &here);
        if mode == Mode::Commit || !has_head {
            match checkout.obtain(head) {
                Ok(()) => self.commit = Some(head.clone()),
                Err(error) => self.warnings.push(format!(
                    "The pull request's head could not be fetched, so the checkout was checked in its place: {error:#}"
                )),
            }
        }
        Ok(())
    }

    /// These events check out the base. The head is read as data, and never reaches the disk as files.
    fn distrust(&mut self, checkout: &Checkout, head: &Commit, pull: Option<Pull>) -> Result<()> {
        checkout
            .obtain(head)
            .context("cannot fetch the commit to check. Give the job `contents: read`")?;
        let trusted = match (&pull, &checkout.context.default_branch) {
            (Some(pull), _) => checkout
                .obtain(&pull.base.sha)
                .map(|()| pull.base.sha.clone()),
            (None, Some(branch)) => checkout.resolve(&format!("origin/{branch}")),
            (None, None) => Err(anyhow::anyhow!("the event names no default branch")),
        };
        (self.trusted, self.commit, self.pull) =
            (Some(trusted.context(NO_BASE)?), Some(head.clone()), pull);
        Ok(())
    }

    fn find_base(
        &mut self,
        checkout: &Checkout,
        mode: Mode,
        bases: &Bases,
    ) -> Result<Option<Commit>> {
        let context = checkout.context;
        if let Some(name) = bases.flag {
            return self.named_base(checkout, name);
        }
        if let Some(pull) = self.pull.clone() {
            return self.base_of_pull(checkout, &pull).map(Some);
        }
        let is_on_a_branch = context.branch.is_some() && context.branch != context.default_branch;
        let default = context
            .default_branch
            .as_ref()
            .filter(|_| is_on_a_branch)
            .map(|branch| format!("origin/{branch}"));
        match (&context.event, self.trusted.clone(), bases.file, default) {
            (Event::MergeGroup(base), ..) | (Event::Push(Some(base)), ..) => {
                self.parting_from(checkout, base).map(Some)
            }
            (_, Some(trusted), ..) => {
                let base = self.parting_from(checkout, &trusted)?;
                self.target = Some(Ok((
                    context.default_branch.clone().unwrap_or_default(),
                    trusted,
                )));
                // A commit of the default branch is its own merge base, and would have nothing new.
                Ok(Some(base).filter(|base| Some(base) != self.commit.as_ref()))
            }
            (_, _, Some(name), _) => self.named_base(checkout, name),
            (Event::Push(None), _, _, Some(default)) => self.named_base(checkout, &default),
            // Migration pull requests go into this branch, so what it does to the default branch is not their matter.
            (.., Some(default)) if mode != Mode::PullRequest => {
                self.base_is_implied = true;
                let base = self.named_base(checkout, &default);
                Ok(base
                    .inspect_err(|error| {
                        self.warnings.push(format!(
                            "The default branch could not be fetched: {error:#}"
                        ))
                    })
                    .unwrap_or(None))
            }
            _ => Ok(None),
        }
    }

    fn head(&self, checkout: &Checkout) -> Result<Commit> {
        self.commit.clone().map_or_else(|| checkout.head(), Ok)
    }

    fn parting_from(&self, checkout: &Checkout, other: &Commit) -> Result<Commit> {
        checkout.merge_base(other, &self.head(checkout)?)
    }

    fn named_base(&mut self, checkout: &Checkout, name: &str) -> Result<Option<Commit>> {
        let tip = checkout
            .resolve(name)
            .with_context(|| format!("the base is `{name}`"))?;
        let base = self.parting_from(checkout, &tip)?;
        self.target = Some(Ok((name.to_owned(), tip)));
        Ok(Some(base))
    }

    fn base_of_pull(&mut self, checkout: &Checkout, pull: &Pull) -> Result<Commit> {
        let (base, known_tip) = match &checkout.parents(&self.head(checkout)?)?[..] {
            // GitHub's test merge. Its first parent can be newer than the base that the event names.
            [base, merged] if *merged == pull.head.sha => {
                (checkout.obtain(base).map(|()| base.clone())?, base.clone())
            }
            _ => (
                self.parting_from(checkout, &pull.base.sha)?,
                pull.base.sha.clone(),
            ),
        };
        let name = &pull.base.branch;
        let tip = checkout
            .tip_of(name)
            .or_else(|_| checkout.obtain(&known_tip).map(|()| known_tip));
        let tip = tip.map_err(|error| format!("`{name}` could not be fetched: {error:#}"));
        self.target = Some(tip.map(|tip| (name.clone(), tip)));
        Ok(base)
    }
}

/// The payload lists no pull request for a fork, and a number that the first run hands over could be forged.
fn pull_of(checkout: &Checkout, run: &WorkflowRun) -> Result<Option<Pull>> {
    let (Some(repository), Some(branch)) = (&run.head_repository, &run.head_branch) else {
        return Ok(None);
    };
    let owner = repository.full_name.split('/').next().unwrap_or_default();
    let pulls = checkout.api.list::<Pull>(&format!(
        "pulls?state=open&head={}",
        encoded(&format!("{owner}:{branch}"))
    ));
    let pulls =
        pulls.context("cannot find the run's pull request. Give the job `pull-requests: write`")?;
    Ok(pulls.into_iter().find(|pull| pull.head.sha == run.head_sha))
}
