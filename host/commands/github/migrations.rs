//! Implements `pull-request` mode, which opens and updates one pull request for each group of root
//! modules (see `groups`).
//!
//! regraft updates a branch only while the commit at its tip is one that regraft created. It
//! recognizes those commits by their *seal*, a trailer in the commit message that becomes invalid
//! if someone amends or rebases the commit.

use anyhow::{Context as _, Result};
use serde::Deserialize;
use serde_json::json;

use super::api::{ApiError, url_encode};
use super::checkout::{Checkout, Object};
use super::comment::Identity;
use super::context::{ObjectId, Pull};
use super::groups::{Group, group_patches};
use super::notices::Notices;
use super::{commit, short_digest};
use crate::analysis::{Analysis, Checked};
use crate::patch::FileChanges;
use crate::report::escape::{code, truncate_with_ellipsis};
use crate::report::markdown::{COMMENT_BYTES, patch_summary};
use crate::report::{Report, format_count};

/// The key of the trailer that ends each of regraft's commit messages:
///
/// ```text
/// Regraft-Seal: <patch digest> <tree id> <first parent id>
/// ```
///
/// Editing the commit's files or rebasing it changes the tree or the parent, which invalidates the
/// seal.
const SEAL: &str = "Regraft-Seal:";

/// The kind in the hidden marker that starts a pull request's description.
const MARKER_KIND: &str = "migration";

/// The inputs needed to open and update the migration pull requests.
pub(super) struct Migrations<'a> {
    pub checkout: &'a Checkout<'a>,
    pub identity: &'a Identity,
    pub analysis: &'a Analysis,
    pub checked: &'a Checked,
    /// The report with secrets masked.
    pub masked: &'a Report,
    /// The branch to merge into.
    pub base_branch: &'a str,
    /// The commit of `base_branch` that was checked.
    pub base_commit: &'a ObjectId,
    pub max_pull_requests: usize,
}

/// The desired branch, description and changes of one group's pull request.
struct PullProposal {
    branch: String,
    title: String,
    /// The first line of the body, a hidden HTML comment that contains `digest`.
    marker: String,
    body: String,
    /// The digest of the change's diff.
    digest: String,
    change: FileChanges,
}

/// The result of trying to open a pull request.
enum OpenResult {
    Opened { number: u64 },
    Skipped { reason: String },
}

/// The result of trying to update a branch.
#[derive(PartialEq)]
enum BranchUpdate {
    Pushed,
    UpToDate,
    /// Someone else has committed to the branch, so it was not modified.
    TakenOver,
}

impl Migrations<'_> {
    /// Opens or updates the pull request of each group, and reports each result in `notices`.
    pub fn publish(&self, notices: &mut Notices) -> Result<()> {
        let digest = short_digest(&[&*self.identity.key, self.base_branch]);
        let prefix = format!("regraft/{digest}/");

        // Each group removes its pull request from this list, which leaves the obsolete ones.
        let mut unmatched_pulls = self.list_open_pulls(&prefix)?;
        let mut free_slots = self.max_pull_requests.saturating_sub(unmatched_pulls.len());
        let mut waiting_groups = 0;

        for group in group_patches(self.masked) {
            let branch = format!("{prefix}{}", branch_name(&group));
            let pull = take_pull(&mut unmatched_pulls, &branch);
            if pull.is_none() && free_slots == 0 {
                waiting_groups += 1;
                continue;
            }

            let proposal = self.build_proposal(&group, branch);
            let roots = code(&describe_roots(&group));
            if proposal.change.files.is_empty() {
                notices.inform(format!("The patches for {roots} change nothing together."));
            } else if let Some(pull) = pull {
                let result = self.update_pull(&pull, &proposal)?;
                // For example: "#12 for `envs/prod` was updated."
                notices.inform(format!("#{} for {roots} {result}.", pull.number));
            } else {
                match self.open_pull(&proposal)? {
                    OpenResult::Opened { number } => {
                        free_slots -= 1;
                        notices.inform(format!("#{number} for {roots} was opened."));
                    }
                    OpenResult::Skipped { reason } => {
                        notices.inform(format!("No pull request for {roots}: {reason}."));
                    }
                }
            }
        }

        self.report_leftovers(&unmatched_pulls, waiting_groups, notices);
        Ok(())
    }

    /// Lists the open pull requests whose branches are in this repository, and start with `prefix`.
    fn list_open_pulls(&self, prefix: &str) -> Result<Vec<Pull>, ApiError> {
        let Checkout { api, context, .. } = self.checkout;
        let route = format!("pulls?state=open&base={}", url_encode(self.base_branch));

        let mut pulls: Vec<Pull> = api.list(&route)?;
        pulls.retain(|pull| {
            context.is_own_branch(&pull.head) && pull.head.branch.starts_with(prefix)
        });
        Ok(pulls)
    }

    /// Reports open pull requests that no longer match a group, and the number of groups that were
    /// skipped because of `max-pull-requests`.
    fn report_leftovers(
        &self,
        unmatched_pulls: &[Pull],
        waiting_groups: usize,
        notices: &mut Notices,
    ) {
        // Don't suggest closing anything after a crash, since a missing patch may still be needed.
        if !self.masked.crashed() {
            for pull in unmatched_pulls {
                notices.inform(format!(
                    "#{} matches no patch any more. Close it to free its place.",
                    pull.number
                ));
            }
        }

        if waiting_groups > 0 {
            notices.inform(format!(
                "{} must wait, since `max-pull-requests` is {}.",
                format_count(waiting_groups, "more group"),
                self.max_pull_requests
            ));
        }
    }

    /// Applies a group's patches in memory, and builds the title and description for the result.
    fn build_proposal(&self, group: &Group, branch: String) -> PullProposal {
        let change = self
            .analysis
            .fix_only(self.checked, &|patch| group.includes(patch))
            .change;
        let digest = short_digest(&[change.diff()]);
        let marker = self.identity.marker(MARKER_KIND, &digest);

        let mut body = marker.clone();
        body += "Before you merge this, check that each plan shows what is listed here.\n\n";
        for patch in &group.patches {
            // Show at most 50 items in each list of the summary.
            let summary = patch_summary(self.masked, patch, 50);
            // GitHub limits the size of a description, so omit any summary that does not fit.
            if body.len() + summary.len() < COMMENT_BYTES {
                body += &summary;
            }
        }
        body += "regraft keeps this branch up to date until someone else commits to it.";

        PullProposal {
            branch,
            title: format!("Migrate {}", describe_roots(group)),
            marker,
            body,
            digest,
            change,
        }
    }

    /// Updates an open pull request, and returns a phrase for the notice, such as `was updated`.
    fn update_pull(&self, pull: &Pull, proposal: &PullProposal) -> Result<&'static str> {
        let update = self.update_branch(proposal)?;
        if update == BranchUpdate::TakenOver {
            return Ok("has a person's commits, and was left alone");
        }

        // Rewrite the description only if the patch has changed, to preserve manual edits.
        if update == BranchUpdate::UpToDate && !self.describes_another_patch(pull, proposal) {
            return Ok("is up to date");
        }

        let route = format!("pulls/{}", pull.number);
        let body = json!({"title": proposal.title, "body": proposal.body});
        self.checkout.api.patch(&route, &body)?;
        Ok("was updated")
    }

    /// Returns whether a pull request's description has our marker, but with another digest.
    fn describes_another_patch(&self, pull: &Pull, proposal: &PullProposal) -> bool {
        // A marker ends in `KEY DIGEST -->`. Without the digest and the `-->`, it is a prefix of
        // the marker for any patch.
        let marker = self.identity.marker(MARKER_KIND, "");
        let before_digest = marker.trim_end_matches("-->\n");
        description_starts_with(pull, before_digest) && !proposal.is_described_by(pull)
    }

    /// Opens a pull request, unless one with the same patch was closed without being merged, or
    /// someone else has committed to the branch.
    fn open_pull(&self, proposal: &PullProposal) -> Result<OpenResult> {
        for closed in self.list_pulls_from(&proposal.branch, "closed")? {
            if closed.merged_at.is_none() && proposal.is_described_by(&closed) {
                let reason = format!("#{} had the same patch, and was closed", closed.number);
                return Ok(OpenResult::Skipped { reason });
            }
        }

        if self.update_branch(proposal)? == BranchUpdate::TakenOver {
            let branch = code(&proposal.branch);
            let reason = format!("{branch} has a person's commits. Delete it to start again");
            return Ok(OpenResult::Skipped { reason });
        }

        let body = json!({
            "title": proposal.title,
            "body": proposal.body,
            "head": proposal.branch,
            "base": self.base_branch,
        });
        let Pull { number, .. } = self.checkout.api.post_once("pulls", &body, || {
            Ok(self.list_pulls_from(&proposal.branch, "open")?.pop())
        })?;
        Ok(OpenResult::Opened { number })
    }

    fn list_pulls_from(&self, branch: &str, state: &str) -> Result<Vec<Pull>, ApiError> {
        let Checkout { api, context, .. } = self.checkout;
        let owner = context.repository.split('/').next().unwrap_or_default();
        // GitHub's `head` filter takes the form `OWNER:BRANCH`.
        let head = url_encode(&format!("{owner}:{branch}"));
        api.list(&format!("pulls?state={state}&head={head}"))
    }

    /// Creates or updates the proposal's branch so that it contains the change, unless someone else
    /// has committed to it.
    fn update_branch(&self, proposal: &PullProposal) -> Result<BranchUpdate> {
        let api = self.checkout.api;
        let branch = &proposal.branch;

        let old_tip = commit::branch_tip(api, branch)?;
        if let Some(old_tip) = &old_tip {
            let tip: Tip = api.get(&format!("git/commits/{old_tip}"))?;
            let Some(digest) = tip.sealed_digest() else {
                return Ok(BranchUpdate::TakenOver);
            };
            if digest == proposal.digest {
                return Ok(BranchUpdate::UpToDate);
            }
        }

        let new_tip = self.write_sealed_commit(proposal, old_tip.as_ref())?;
        let push_result = match old_tip {
            Some(_) => commit::fast_forward(api, branch, &new_tip),
            None => commit::create_branch(api, branch, &new_tip),
        };
        let Err(error) = push_result else {
            return Ok(BranchUpdate::Pushed);
        };

        // The update failed. If the tip is now neither the old commit nor ours, someone else pushed
        // in the meantime.
        if let Some(tip) = commit::branch_tip(api, branch)?
            && Some(&tip) != old_tip.as_ref()
            && tip != new_tip
        {
            return Ok(BranchUpdate::TakenOver);
        }
        Err(error).context(format!("cannot push {branch}"))
    }

    /// Creates a commit that applies the proposal's change to the base, with a seal in its message.
    fn write_sealed_commit(
        &self,
        proposal: &PullProposal,
        old_tip: Option<&ObjectId>,
    ) -> Result<ObjectId> {
        // Make the old tip a parent so that the update is a fast-forward, which fails if someone
        // else has pushed in the meantime.
        let parents = match old_tip {
            Some(old_tip) => vec![old_tip, self.base_commit],
            None => vec![self.base_commit],
        };
        let tree = commit::write_tree(self.checkout, self.base_commit, &proposal.change)?;

        let PullProposal { title, digest, .. } = proposal;
        // The first parent is the old tip, or the base commit if the branch is new.
        let message = format!("{title}\n\n{SEAL} {digest} {tree} {}", parents[0]);
        let commit = commit::write_commit(self.checkout.api, &tree, &parents, &message)?;
        Ok(commit)
    }
}

impl PullProposal {
    /// Returns whether a pull request's description was generated for this proposal's patch.
    fn is_described_by(&self, pull: &Pull) -> bool {
        description_starts_with(pull, self.marker.trim_end())
    }
}

/// The commit at the tip of a branch, as returned by the API.
#[derive(Deserialize)]
struct Tip {
    message: String,
    tree: Object,
    parents: Vec<Object>,
}

impl Tip {
    /// Returns the patch digest from the commit's seal, or `None` if the seal is missing or does
    /// not match the commit's tree and first parent.
    fn sealed_digest(&self) -> Option<&str> {
        let last_line = self.message.trim_end().lines().last()?;
        let words: Vec<&str> = last_line.split(' ').collect();
        // `SEAL` is a constant, so the pattern requires the first word to equal it.
        let [SEAL, digest, tree, parent] = words[..] else {
            return None;
        };

        let is_intact = tree == &*self.tree.sha && parent == &*self.parents.first()?.sha;
        is_intact.then_some(digest)
    }
}

/// Removes the pull request of a branch from the list, and returns it.
fn take_pull(pulls: &mut Vec<Pull>, branch: &str) -> Option<Pull> {
    let index = pulls.iter().position(|pull| pull.head.branch == branch)?;
    Some(pulls.swap_remove(index))
}

fn description_starts_with(pull: &Pull, prefix: &str) -> bool {
    let body = pull.body.as_deref().unwrap_or_default();
    body.starts_with(prefix)
}

/// Describes a group's roots for use in a title, as in `envs/prod and 2 more roots`.
fn describe_roots(group: &Group) -> String {
    // Replace characters that GitHub could interpret as markup, since titles and commit subjects
    // cannot escape them with code spans.
    let first = match group.first_root() {
        "." => "the top directory".to_owned(),
        root => truncate_with_ellipsis(&root.replace(may_be_markup, "_"), 150),
    };
    match group.roots.len() {
        0 | 1 => first,
        count => format!("{first} and {}", format_count(count - 1, "more root")),
    }
}

/// Returns whether GitHub might interpret `character` specially, as it does `@` and `#`. Only
/// letters, digits and common path punctuation are considered safe.
fn may_be_markup(character: char) -> bool {
    !character.is_alphanumeric() && !"/._-".contains(character)
}

/// Derives a branch name from a group's first root: `envs/prod` becomes `envs-prod-<digest>`.
fn branch_name(group: &Group) -> String {
    let root = group.first_root();

    let mut name = String::new();
    for word in root.split(|character: char| !character.is_ascii_alphanumeric()) {
        if !word.is_empty() {
            name += word;
            name += "-";
        }
    }
    name.truncate(60);
    // The digest separates roots that yield the same words, such as `a/b` and `a-b`.
    name + &short_digest(&[root])
}
