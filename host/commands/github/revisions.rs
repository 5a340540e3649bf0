//! Works out from the event which commit to check, and which base to compare it with.

use anyhow::{Context as _, Result, bail};

use super::Mode;
use super::api::url_encode;
use super::checkout::Checkout;
use super::context::{Context, Event, ObjectId, Pull, WorkflowRun};

const NO_BASE: &str = "cannot get the base to compare with, so nothing was checked. \
    Give the job `contents: read`, or check out with `fetch-depth: 0`";

/// The commits of one run, and the pull request that they belong to.
#[derive(Default)]
pub(super) struct Revisions {
    pub pull: Option<Pull>,
    /// The commit to read from git and check. `None` if the files of the checkout will do.
    pub head: Option<ObjectId>,
    pub base: Option<ObjectId>,
    /// Whether the base is only the default branch, which neither the event nor the user named.
    pub base_is_implied: bool,
    pub merge_target: Option<MergeTarget>,
    /// The commit that gives the configuration and the rules, where the head must not.
    pub trusted: Option<ObjectId>,
    pub warnings: Vec<String>,
}

/// The branch that the change goes into.
pub(super) enum MergeTarget {
    Fetched { name: String, tip: ObjectId },
    Unavailable { cause: String },
}

/// The bases that the user named. The flag overrules the event, and the event overrules the file.
pub(super) struct NamedBases<'a> {
    pub flag: Option<&'a str>,
    pub file: Option<&'a str>,
}

impl Revisions {
    /// Finds the commits, and fetches those that the clone lacks.
    pub fn find(checkout: &Checkout, mode: Mode, named: &NamedBases) -> Result<Self> {
        let mut revisions = match &checkout.context.event {
            Event::PullRequest(pull) => Self::for_pull_request(checkout, mode, pull)?,
            Event::PullRequestTarget(pull) => {
                Self::for_untrusted_head(checkout, &pull.head.sha, Some(pull.clone()))?
            }
            Event::WorkflowRun(run) => {
                let pull = find_pull_of_run(checkout, run)?;
                Self::for_untrusted_head(checkout, &run.head_sha, pull)?
            }
            // A migration's commit must hold the patch alone, and nothing that a previous step
            // left in the checkout.
            _ if mode == Mode::PullRequest => Self {
                head: Some(checkout.head()?),
                ..Self::default()
            },
            _ => Self::default(),
        };

        revisions
            .find_base(checkout, mode, named)
            .context(NO_BASE)?;
        Ok(revisions)
    }

    /// Returns the commit that is checked, whether it is read from git or from the checkout.
    pub fn checked_commit(&self, checkout: &Checkout) -> Result<ObjectId> {
        match &self.head {
            Some(head) => Ok(head.clone()),
            None => checkout.head(),
        }
    }

    /// Takes the checkout, unless it lacks the pull request's head or a commit is to go on that.
    fn for_pull_request(checkout: &Checkout, mode: Mode, pull: &Pull) -> Result<Self> {
        let mut revisions = Self {
            pull: Some(pull.clone()),
            ..Self::default()
        };

        let head = &pull.head.sha;
        let checked_out = checkout.head()?;
        let includes_head = checkout.parents(&checked_out)?.contains(head)
            || checkout.is_ancestor(head, &checked_out);

        if mode == Mode::Commit || !includes_head {
            match checkout.ensure_fetched(head) {
                Ok(()) => revisions.head = Some(head.clone()),
                Err(error) => revisions.warnings.push(format!(
                    "The pull request's head could not be fetched, \
                     so the checkout was checked in its place: {error:#}"
                )),
            }
        }
        Ok(revisions)
    }

    /// Takes the head only as data, which never reaches the disk as files.
    ///
    /// This is for the events that have a write token, and so check out the base.
    fn for_untrusted_head(
        checkout: &Checkout,
        head: &ObjectId,
        pull: Option<Pull>,
    ) -> Result<Self> {
        checkout
            .ensure_fetched(head)
            .context("cannot fetch the commit to check. Give the job `contents: read`")?;
        let trusted = fetch_trusted_commit(checkout, pull.as_ref()).context(NO_BASE)?;

        Ok(Self {
            pull,
            head: Some(head.clone()),
            trusted: Some(trusted),
            ..Self::default()
        })
    }

    /// Sets the base from the first of these that has one: flag, event, file, default branch.
    fn find_base(&mut self, checkout: &Checkout, mode: Mode, named: &NamedBases) -> Result<()> {
        if let Some(name) = named.flag {
            return self.use_named_base(checkout, name);
        }

        if let Some(pull) = self.pull.clone() {
            return self.use_base_of_pull(checkout, &pull);
        }
        let event = &checkout.context.event;
        if let Event::MergeGroup { base } | Event::Push { base: Some(base) } = event {
            self.base = Some(self.merge_base_with(checkout, base)?);
            return Ok(());
        }
        if let Some(trusted) = self.trusted.clone() {
            return self.use_trusted_base(checkout, trusted);
        }

        if let Some(name) = named.file {
            return self.use_named_base(checkout, name);
        }

        let Some(default_branch) = other_default_branch(checkout.context) else {
            return Ok(());
        };
        let is_new_branch = matches!(event, Event::Push { base: None });
        if is_new_branch {
            return self.use_named_base(checkout, &default_branch);
        }

        // Migration pull requests go into the run's branch, so they need no comparison with the
        // default branch.
        if mode != Mode::PullRequest {
            self.base_is_implied = true;
            if let Err(error) = self.use_named_base(checkout, &default_branch) {
                let warning = format!("The default branch could not be fetched: {error:#}");
                self.warnings.push(warning);
            }
        }
        Ok(())
    }

    fn use_named_base(&mut self, checkout: &Checkout, name: &str) -> Result<()> {
        let tip = checkout
            .resolve(name)
            .with_context(|| format!("the base is `{name}`"))?;

        self.base = Some(self.merge_base_with(checkout, &tip)?);
        let name = name.to_owned();
        self.merge_target = Some(MergeTarget::Fetched { name, tip });
        Ok(())
    }

    fn use_base_of_pull(&mut self, checkout: &Checkout, pull: &Pull) -> Result<()> {
        let parents = checkout.parents(&self.checked_commit(checkout)?)?;

        // GitHub's test merge has the head as its second parent. Its first parent can be newer
        // than the base that the event names.
        let last_known_tip = if let [base, merged] = &parents[..]
            && *merged == pull.head.sha
        {
            checkout.ensure_fetched(base)?;
            self.base = Some(base.clone());
            base
        } else {
            self.base = Some(self.merge_base_with(checkout, &pull.base.sha)?);
            &pull.base.sha
        };

        let target = fetch_merge_target(checkout, &pull.base.branch, last_known_tip);
        self.merge_target = Some(target);
        Ok(())
    }

    /// Compares with the default branch, whose tip is the trusted commit.
    fn use_trusted_base(&mut self, checkout: &Checkout, tip: ObjectId) -> Result<()> {
        let base = self.merge_base_with(checkout, &tip)?;
        let name = checkout.context.default_branch.clone().unwrap_or_default();
        self.merge_target = Some(MergeTarget::Fetched { name, tip });

        // A commit of the default branch is its own merge base, and would have nothing new.
        if Some(&base) != self.head.as_ref() {
            self.base = Some(base);
        }
        Ok(())
    }

    fn merge_base_with(&self, checkout: &Checkout, other: &ObjectId) -> Result<ObjectId> {
        checkout.merge_base(other, &self.checked_commit(checkout)?)
    }
}

/// Fetches the pull request's base, or else the tip of the default branch.
fn fetch_trusted_commit(checkout: &Checkout, pull: Option<&Pull>) -> Result<ObjectId> {
    if let Some(pull) = pull {
        checkout.ensure_fetched(&pull.base.sha)?;
        return Ok(pull.base.sha.clone());
    }

    let Some(branch) = &checkout.context.default_branch else {
        bail!("the event names no default branch");
    };
    checkout.resolve(&format!("origin/{branch}"))
}

/// Fetches where a branch is now, or else where it was last known to be.
fn fetch_merge_target(checkout: &Checkout, branch: &str, last_known_tip: &ObjectId) -> MergeTarget {
    let name = branch.to_owned();
    if let Ok(tip) = checkout.current_tip(branch) {
        return MergeTarget::Fetched { name, tip };
    }

    match checkout.ensure_fetched(last_known_tip) {
        Ok(()) => MergeTarget::Fetched {
            name,
            tip: last_known_tip.clone(),
        },
        Err(error) => MergeTarget::Unavailable {
            cause: format!("`{name}` could not be fetched: {error:#}"),
        },
    }
}

/// Returns the default branch as `origin/NAME`, if the run is for another branch.
fn other_default_branch(context: &Context) -> Option<String> {
    let branch = context.branch.as_ref()?;
    let default = context.default_branch.as_ref()?;
    if branch == default {
        return None;
    }
    Some(format!("origin/{default}"))
}

/// Asks GitHub for the open pull request that another workflow ran for.
///
/// The payload lists no pull request for a fork, and a number that the other workflow hands over
/// could be forged.
fn find_pull_of_run(checkout: &Checkout, run: &WorkflowRun) -> Result<Option<Pull>> {
    let (Some(repository), Some(branch)) = (&run.head_repository, &run.head_branch) else {
        return Ok(None);
    };
    let owner = repository.full_name.split('/').next().unwrap_or_default();
    let head = url_encode(&format!("{owner}:{branch}"));

    let pulls: Vec<Pull> = checkout
        .api
        .list(&format!("pulls?state=open&head={head}"))
        .context("cannot find the run's pull request. Give the job `pull-requests: write`")?;
    Ok(pulls.into_iter().find(|pull| pull.head.sha == run.head_sha))
}
