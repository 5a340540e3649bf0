//! Determines from the workflow's event which commits a run uses.
//!
//! The *head* is the commit to check, and the *base* is the commit it is compared with to identify
//! new findings. For events that have a write token even for forks, a *trusted* commit supplies the
//! configuration and the rules. `run` calls [`Revisions::find`] before the analysis starts.

use anyhow::{Context as _, Result, bail};

use super::Mode;
use super::api::url_encode;
use super::checkout::Checkout;
use super::context::{Event, ObjectId, Pull, WorkflowContext, WorkflowRun};

const NO_BASE: &str = "cannot get the base to compare with, so nothing was checked. \
    Give the job `contents: read`, or check out with `fetch-depth: 0`";

/// The commits of one run, and the pull request that they belong to.
#[derive(Default)]
pub(super) struct Revisions {
    pub pull: Option<Pull>,
    /// The commit to read from git and check, or `None` to check the files in the working tree.
    pub head: Option<ObjectId>,
    pub base: Option<ObjectId>,
    /// Whether the base fell back to the default branch, because neither the event nor the user
    /// specified one.
    pub base_is_implied: bool,
    pub merge_target: Option<MergeTarget>,
    /// The commit to read the configuration and the rules from, if the head is untrusted.
    pub trusted: Option<ObjectId>,
    pub warnings: Vec<String>,
}

/// The branch that the change will be merged into.
pub(super) enum MergeTarget {
    Fetched { name: String, tip: ObjectId },
    Unavailable { cause: String },
}

/// The base revisions that the user specified with `--base` (`flag`) and in `regraft.toml`
/// (`file`). The flag overrides the event's base, which overrides the file.
pub(super) struct NamedBases<'a> {
    pub flag: Option<&'a str>,
    pub file: Option<&'a str>,
}

impl Revisions {
    /// Finds the commits, and fetches those that the clone lacks.
    pub fn find(checkout: &Checkout, mode: Mode, named_bases: &NamedBases) -> Result<Self> {
        let mut revisions = match &checkout.context.event {
            Event::PullRequest(pull) => Self::for_pull_request(checkout, mode, pull)?,
            Event::PullRequestTarget(pull) => {
                Self::for_untrusted_head(checkout, &pull.head.sha, Some(pull.clone()))?
            }
            Event::WorkflowRun(run) => {
                let pull = find_pull_of_run(checkout, run)?;
                Self::for_untrusted_head(checkout, &run.head_sha, pull)?
            }
            // Read the files from git rather than the working tree, so that a migration commit
            // contains only the patch and nothing left by an earlier step.
            _ if mode == Mode::PullRequest => Self {
                head: Some(checkout.head()?),
                ..Self::default()
            },
            // A push, a merge group or any other event: check the working tree.
            _ => Self::default(),
        };

        revisions
            .find_base(checkout, mode, named_bases)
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

    /// Selects the head for a `pull_request` event.
    ///
    /// The working tree is normally checked as is. The pull request's head is read from git instead
    /// if the checkout does not include it, or if `commit` mode will commit on top of it.
    fn for_pull_request(checkout: &Checkout, mode: Mode, pull: &Pull) -> Result<Self> {
        let mut revisions = Self {
            pull: Some(pull.clone()),
            ..Self::default()
        };

        let head = &pull.head.sha;
        let checked_out = checkout.head()?;
        // By default, the checkout is GitHub's test merge, which has the head as a parent. In a
        // shallow clone, git cannot see that ancestry, so check the parents directly too.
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

    /// Selects the head and the trusted commit for `pull_request_target` and `workflow_run`.
    ///
    /// These events have a write token, so their workflows check out the base. The head is only
    /// read from git objects, and is never written to the working tree.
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

    /// Sets the base from the first source that provides one: the `--base` flag, the event,
    /// `regraft.toml`, or the default branch.
    fn find_base(
        &mut self,
        checkout: &Checkout,
        mode: Mode,
        named_bases: &NamedBases,
    ) -> Result<()> {
        if let Some(name) = named_bases.flag {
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
        // Only a `workflow_run` without a pull request gets here with a trusted commit.
        if let Some(trusted) = self.trusted.clone() {
            return self.use_trusted_base(checkout, trusted);
        }

        if let Some(name) = named_bases.file {
            return self.use_named_base(checkout, name);
        }

        let Some(default_branch) = other_default_branch(checkout.context) else {
            return Ok(());
        };
        let is_new_branch = matches!(event, Event::Push { base: None });
        if is_new_branch {
            return self.use_named_base(checkout, &default_branch);
        }

        // Fall back to the default branch, except in `pull-request` mode. Its pull requests target
        // the run's own branch, so no comparison is needed.
        if mode != Mode::PullRequest {
            self.base_is_implied = true;
            if let Err(error) = self.use_named_base(checkout, &default_branch) {
                let warning = format!("The default branch could not be fetched: {error:#}");
                self.warnings.push(warning);
            }
        }
        Ok(())
    }

    /// Sets the base to the merge base with the revision `name`, which becomes the merge target.
    fn use_named_base(&mut self, checkout: &Checkout, name: &str) -> Result<()> {
        let tip = checkout
            .resolve(name)
            .with_context(|| format!("the base is `{name}`"))?;

        self.base = Some(self.merge_base_with(checkout, &tip)?);
        let name = name.to_owned();
        self.merge_target = Some(MergeTarget::Fetched { name, tip });
        Ok(())
    }

    /// Sets the base and the merge target from a pull request.
    fn use_base_of_pull(&mut self, checkout: &Checkout, pull: &Pull) -> Result<()> {
        let parents = checkout.parents(&self.checked_commit(checkout)?)?;

        // If the checked commit is GitHub's test merge, whose second parent is the head, use its
        // first parent. That commit can be newer than the base in the event.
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

    /// Sets the base to the merge base with the default branch, whose `tip` is the trusted commit.
    fn use_trusted_base(&mut self, checkout: &Checkout, tip: ObjectId) -> Result<()> {
        let base = self.merge_base_with(checkout, &tip)?;
        let name = checkout.context.default_branch.clone().unwrap_or_default();
        self.merge_target = Some(MergeTarget::Fetched { name, tip });

        // Leave the base unset if the head is on the default branch. The head is then its own merge
        // base, so no finding would count as new.
        if Some(&base) != self.head.as_ref() {
            self.base = Some(base);
        }
        Ok(())
    }

    fn merge_base_with(&self, checkout: &Checkout, other: &ObjectId) -> Result<ObjectId> {
        checkout.merge_base(other, &self.checked_commit(checkout)?)
    }
}

/// Fetches the pull request's base, or the tip of the default branch if there is no pull request.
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

/// Fetches the current tip of `branch`, falling back to `last_known_tip`.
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
fn other_default_branch(context: &WorkflowContext) -> Option<String> {
    let branch = context.branch.as_ref()?;
    let default = context.default_branch.as_ref()?;
    if branch == default {
        return None;
    }
    Some(format!("origin/{default}"))
}

/// Looks up the open pull request that the triggering workflow ran for.
///
/// The event payload omits pull requests from forks, and a number passed along by the triggering
/// workflow could be forged, so this queries the API.
fn find_pull_of_run(checkout: &Checkout, run: &WorkflowRun) -> Result<Option<Pull>> {
    let (Some(repository), Some(branch)) = (&run.head_repository, &run.head_branch) else {
        return Ok(None);
    };
    let owner = repository.full_name.split('/').next().unwrap_or_default();
    // GitHub's `head` filter takes the form `OWNER:BRANCH`.
    let head = url_encode(&format!("{owner}:{branch}"));

    let pulls: Vec<Pull> = checkout
        .api
        .list(&format!("pulls?state=open&head={head}"))
        .context("cannot find the run's pull request. Give the job `pull-requests: write`")?;
    Ok(pulls.into_iter().find(|pull| pull.head.sha == run.head_sha))
}
