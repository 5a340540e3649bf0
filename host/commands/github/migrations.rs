//! `pull-request` mode: opens and updates one pull request for each group of roots.
//!
//! regraft keeps such a branch up to date only while its tip is regraft's own commit. It tells
//! that by a seal in the commit's message.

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
use crate::report::escape::{code, shortened};
use crate::report::markdown::{COMMENT_BYTES, patch_summary};
use crate::report::{Report, counted};

/// Starts the last line of a commit's message, which goes on with the digest of the patch, the
/// commit's tree and its first parent. If a person amends or rebases it, it no longer matches.
const SEAL: &str = "Regraft-Seal:";

/// The kind in the marker of a pull request's description.
const MARKER_KIND: &str = "migration";

pub(super) struct Migrations<'a> {
    pub checkout: &'a Checkout<'a>,
    pub identity: &'a Identity,
    pub analysis: &'a Analysis,
    pub checked: &'a Checked,
    /// The report, with its secrets hidden.
    pub masked: &'a Report,
    /// The branch to merge into.
    pub base_branch: &'a str,
    /// The commit of that branch that was checked.
    pub base_commit: &'a ObjectId,
    pub max_pull_requests: usize,
}

/// What the pull request of one group should be.
struct Proposal {
    branch: String,
    title: String,
    /// The first line of the body, which holds the digest.
    marker: String,
    body: String,
    /// The digest of the change's diff.
    digest: String,
    change: FileChanges,
}

/// How the attempt to open a pull request ended.
enum Opening {
    Opened { number: u64 },
    Skipped { reason: String },
}

/// How the attempt to bring a branch up to date ended.
#[derive(PartialEq)]
enum BranchUpdate {
    Pushed,
    UpToDate,
    /// A person has committed to the branch, so it was left alone.
    TakenOver,
}

impl Migrations<'_> {
    /// Brings the pull requests up to date, and says what became of each group.
    pub fn publish(&self, notices: &mut Notices) -> Result<()> {
        let digest = short_digest(&[&*self.identity.key, self.base_branch]);
        let prefix = format!("regraft/{digest}/");

        // Each group takes its pull request from this list, so those that remain have no group.
        let mut unmatched = self.list_open_pulls(&prefix)?;
        let mut free_slots = self.max_pull_requests.saturating_sub(unmatched.len());
        let mut waiting_groups = 0;

        for group in group_patches(self.masked) {
            let branch = format!("{prefix}{}", branch_name(&group));
            let pull = take_pull(&mut unmatched, &branch);
            if pull.is_none() && free_slots == 0 {
                waiting_groups += 1;
                continue;
            }

            let proposal = self.propose(&group, branch);
            let roots = code(&describe_roots(&group));
            if proposal.change.files.is_empty() {
                notices.say(format!("The patches for {roots} change nothing together."));
            } else if let Some(pull) = pull {
                let result = self.update_pull(&pull, &proposal)?;
                notices.say(format!("#{} for {roots} {result}.", pull.number));
            } else {
                match self.open_pull(&proposal)? {
                    Opening::Opened { number } => {
                        free_slots -= 1;
                        notices.say(format!("#{number} for {roots} was opened."));
                    }
                    Opening::Skipped { reason } => {
                        notices.say(format!("No pull request for {roots}: {reason}."));
                    }
                }
            }
        }

        self.report_leftovers(&unmatched, waiting_groups, notices);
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

    /// Tells of the pull requests that have no group, and of the groups that have no pull request.
    fn report_leftovers(&self, unmatched: &[Pull], waiting_groups: usize, notices: &mut Notices) {
        // After a crash, a patch that is missing may still be needed.
        if !self.masked.crashed() {
            for pull in unmatched {
                notices.say(format!(
                    "#{} matches no patch any more. Close it to free its place.",
                    pull.number
                ));
            }
        }

        if waiting_groups > 0 {
            notices.say(format!(
                "{} must wait, since `max-pull-requests` is {}.",
                counted(waiting_groups, "more group"),
                self.max_pull_requests
            ));
        }
    }

    fn propose(&self, group: &Group, branch: String) -> Proposal {
        let change = self
            .analysis
            .fix_only(self.checked, &|patch| group.includes(patch))
            .change;
        let digest = short_digest(&[change.diff()]);
        let marker = self.identity.marker(MARKER_KIND, &digest);

        let mut body = marker.clone();
        body += "Before you merge this, check that each plan shows what is listed here.\n\n";
        for patch in &group.patches {
            let summary = patch_summary(self.masked, patch, 50);
            if body.len() + summary.len() < COMMENT_BYTES {
                body += &summary;
            }
        }
        body += "regraft keeps this branch up to date until someone else commits to it.";

        Proposal {
            branch,
            title: format!("Migrate {}", describe_roots(group)),
            marker,
            body,
            digest,
            change,
        }
    }

    /// Updates an open pull request. Returns the result, as a sentence that goes on from its name.
    fn update_pull(&self, pull: &Pull, proposal: &Proposal) -> Result<&'static str> {
        let update = self.update_branch(proposal)?;
        if update == BranchUpdate::TakenOver {
            return Ok("has a person's commits, and was left alone");
        }

        // A person may edit the description, so it is written again only for another patch.
        if update == BranchUpdate::UpToDate && !self.describes_another_patch(pull, proposal) {
            return Ok("is up to date");
        }

        let route = format!("pulls/{}", pull.number);
        let body = json!({"title": proposal.title, "body": proposal.body});
        self.checkout.api.patch(&route, &body)?;
        Ok("was updated")
    }

    /// Returns whether a pull request's description has our marker, but with another digest.
    fn describes_another_patch(&self, pull: &Pull, proposal: &Proposal) -> bool {
        let marker = self.identity.marker(MARKER_KIND, "");
        let before_digest = marker.trim_end_matches("-->\n");
        description_starts_with(pull, before_digest) && !proposal.is_described_by(pull)
    }

    /// Opens a pull request, unless a person has declined the same patch or taken the branch over.
    fn open_pull(&self, proposal: &Proposal) -> Result<Opening> {
        for closed in self.list_pulls_from(&proposal.branch, "closed")? {
            if closed.merged_at.is_none() && proposal.is_described_by(&closed) {
                let reason = format!("#{} had the same patch, and was closed", closed.number);
                return Ok(Opening::Skipped { reason });
            }
        }

        if self.update_branch(proposal)? == BranchUpdate::TakenOver {
            let branch = code(&proposal.branch);
            let reason = format!("{branch} has a person's commits. Delete it to start again");
            return Ok(Opening::Skipped { reason });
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
        Ok(Opening::Opened { number })
    }

    fn list_pulls_from(&self, branch: &str, state: &str) -> Result<Vec<Pull>, ApiError> {
        let Checkout { api, context, .. } = self.checkout;
        let owner = context.repository.split('/').next().unwrap_or_default();
        let head = url_encode(&format!("{owner}:{branch}"));
        api.list(&format!("pulls?state={state}&head={head}"))
    }

    /// Makes the proposal's branch hold its change, unless a person has committed to it.
    fn update_branch(&self, proposal: &Proposal) -> Result<BranchUpdate> {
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
        let moved = match old_tip {
            Some(_) => commit::fast_forward(api, branch, &new_tip),
            None => commit::create_branch(api, branch, &new_tip),
        };
        let Err(error) = moved else {
            return Ok(BranchUpdate::Pushed);
        };

        // If the branch is now at a third commit, a person has pushed meanwhile.
        if let Some(tip) = commit::branch_tip(api, branch)?
            && Some(&tip) != old_tip.as_ref()
            && tip != new_tip
        {
            return Ok(BranchUpdate::TakenOver);
        }
        Err(error).context(format!("cannot push {branch}"))
    }

    /// Writes a commit whose tree is the base's with the proposal's change.
    fn write_sealed_commit(
        &self,
        proposal: &Proposal,
        old_tip: Option<&ObjectId>,
    ) -> Result<ObjectId> {
        // With the old tip as a parent the push is a fast-forward, which fails if a person has
        // pushed meanwhile.
        let parents = match old_tip {
            Some(old_tip) => vec![old_tip, self.base_commit],
            None => vec![self.base_commit],
        };
        let tree = commit::write_tree(self.checkout, self.base_commit, &proposal.change)?;

        let Proposal { title, digest, .. } = proposal;
        let message = format!("{title}\n\n{SEAL} {digest} {tree} {}", parents[0]);
        let commit = commit::write_commit(self.checkout.api, &tree, &parents, &message)?;
        Ok(commit)
    }
}

impl Proposal {
    /// Returns whether a pull request's description was written for this very patch.
    fn is_described_by(&self, pull: &Pull) -> bool {
        description_starts_with(pull, self.marker.trim_end())
    }
}

/// What the API says of the commit at the tip of a branch.
#[derive(Deserialize)]
struct Tip {
    message: String,
    tree: Object,
    parents: Vec<Object>,
}

impl Tip {
    /// Returns the digest in the commit's seal, or `None` if it has no seal that matches it.
    fn sealed_digest(&self) -> Option<&str> {
        let last_line = self.message.trim_end().lines().last()?;
        let words: Vec<&str> = last_line.split(' ').collect();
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

/// Names a group for a title, such as `envs/prod and 2 more roots`.
fn describe_roots(group: &Group) -> String {
    // A title and a commit's subject have no code spans. So only the characters that GitHub gives
    // no meaning may get there.
    let first = match group.first_root() {
        "." => "the top directory".to_owned(),
        root => shortened(&root.replace(may_be_markup, "_"), 150),
    };
    match group.roots.len() {
        0 | 1 => first,
        count => format!("{first} and {}", counted(count - 1, "more root")),
    }
}

fn may_be_markup(character: char) -> bool {
    !character.is_alphanumeric() && !"/._-".contains(character)
}

/// Names a group's branch after its first root: `envs/prod` gives `envs-prod-` and a digest.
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
    name + &short_digest(&[root])
}
