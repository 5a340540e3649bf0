//! Opens and updates one pull request for each group of roots.

use anyhow::{Context as _, Result};
use http::Method;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use super::api::encoded;
use super::checkout::{Checkout, Object};
use super::comment::Identity;
use super::context::{Commit, Pull};
use super::groups::{self, Group};
use super::{commit, digest};
use crate::patch::FileChanges;
use crate::report::escape::{code, shortened};
use crate::report::markdown::{COMMENT_BYTES, patch_summary};
use crate::report::{Report, counted};

/// Ends a commit's message with its patch's digest, its tree and its first parent.
/// A commit that a person amended, rebased or built on no longer matches it.
const SEAL: &str = "Regraft-Seal:";

pub struct Migrations<'a> {
    pub checkout: &'a Checkout<'a>,
    pub identity: &'a Identity,
    /// The branch to merge into, and its commit that was checked.
    pub base: &'a str,
    pub commit: &'a Commit,
    /// Masked.
    pub report: &'a Report,
    pub limit: usize,
    pub fix: &'a dyn Fn(&Group) -> FileChanges,
}

#[derive(Deserialize)]
struct Tip {
    message: String,
    tree: Object,
    parents: Vec<Object>,
}

/// The pull request of one group.
struct Proposal {
    branch: String,
    title: String,
    marker: String,
    body: String,
    digest: String,
    change: FileChanges,
}

impl Migrations<'_> {
    /// Tells `say` what became of each group, in Markdown.
    pub fn publish(&self, say: &mut dyn FnMut(String)) -> Result<()> {
        let prefix = format!("regraft/{}/", digest(&[&self.identity.key, self.base]));
        let mut open: Vec<Pull> = self
            .checkout
            .api
            .list(&format!("pulls?state=open&base={}", encoded(self.base)))?;
        open.retain(|pull| {
            self.checkout.context.owns(&pull.head) && pull.head.branch.starts_with(&prefix)
        });
        let mut free = self.limit.saturating_sub(open.len());
        let mut waiting = 0;
        for group in groups::of(self.report) {
            let branch = format!("{prefix}{}", branch_name(&group));
            let pull = open
                .iter()
                .position(|pull| pull.head.branch == branch)
                .map(|index| open.swap_remove(index));
            if pull.is_none() && free == 0 {
                waiting += 1;
                continue;
            }
            let proposal = self.propose(&group, branch);
            let place = code(&place(&group));
            match pull {
                _ if proposal.change.files.is_empty() => {
                    say(format!("The patches for {place} change nothing together."))
                }
                Some(pull) => say(format!(
                    "#{} for {place} {}.",
                    pull.number,
                    self.update(&pull, &proposal)?
                )),
                None => match self.open(&proposal)? {
                    Ok(number) => {
                        free -= 1;
                        say(format!("#{number} for {place} was opened."));
                    }
                    Err(reason) => say(format!("No pull request for {place}: {reason}.")),
                },
            }
        }
        // After a crash, a patch that is missing may still be needed.
        for pull in open.iter().filter(|_| !self.report.crashed()) {
            say(format!(
                "#{} matches no patch any more. Close it to free its place.",
                pull.number
            ));
        }
        if waiting > 0 {
            say(format!(
                "{} must wait, since `max-pull-requests` is {}.",
                counted(waiting, "more group"),
                self.limit
            ));
        }
        Ok(())
    }

    fn propose(&self, group: &Group, branch: String) -> Proposal {
        let change = (self.fix)(group);
        let digest = digest(&[&change.diff()]);
        let marker = self.identity.marker("migration", &digest);
        let mut body = format!(
            "{marker}Before you merge this, check that each plan shows what is listed here.\n\n"
        );
        for patch in &group.patches {
            let summary = patch_summary(self.report, patch, 50);
            body += if body.len() + summary.len() < COMMENT_BYTES {
                &summary
            } else {
                ""
            };
        }
        body += "regraft keeps this branch up to date until someone else commits to it.";
        Proposal {
            branch,
            title: format!("Migrate {}", place(group)),
            marker,
            body,
            digest,
            change,
        }
    }

    fn update(&self, pull: &Pull, proposal: &Proposal) -> Result<&'static str> {
        let Some(pushed) = self.push(proposal)? else {
            return Ok("has a person's commits, and was left alone");
        };
        // A person may edit the description, so it is written again only for another patch.
        if pushed
            || pull
                .body
                .as_ref()
                .is_some_and(|body| self.describes_another(body, proposal))
        {
            let body = json!({"title": proposal.title, "body": proposal.body});
            self.checkout.api.send::<IgnoredAny>(
                Method::PATCH,
                &format!("pulls/{}", pull.number),
                Some(&body),
            )?;
            return Ok("was updated");
        }
        Ok("is up to date")
    }

    fn describes_another(&self, body: &str, proposal: &Proposal) -> bool {
        body.starts_with(
            self.identity
                .marker("migration", "")
                .trim_end_matches("-->\n"),
        ) && !describes(body, proposal)
    }

    /// Its number, or why there is none.
    fn open(&self, proposal: &Proposal) -> Result<Result<u64, String>> {
        let (api, context) = (self.checkout.api, self.checkout.context);
        let owner = context.repository.split('/').next().unwrap_or_default();
        let head = encoded(&format!("{owner}:{}", proposal.branch));
        let pulls = |state: &str| api.list::<Pull>(&format!("pulls?state={state}&head={head}"));
        let is_declined = |it: &&Pull| {
            it.merged_at.is_none() && it.body.as_ref().is_some_and(|it| describes(it, proposal))
        };
        if let Some(pull) = pulls("closed")?.iter().find(is_declined) {
            return Ok(Err(format!(
                "#{} had the same patch, and was closed",
                pull.number
            )));
        }
        if self.push(proposal)?.is_none() {
            return Ok(Err(format!(
                "{} has a person's commits. Delete it to start again",
                code(&proposal.branch)
            )));
        }
        let body = json!({"title": proposal.title, "body": proposal.body, "head": proposal.branch, "base": self.base});
        let pull: Pull = api.create("pulls", &body, || Ok(pulls("open")?.pop()))?;
        Ok(Ok(pull.number))
    }

    /// Whether the branch had to change. Nothing if it is a person's now.
    fn push(&self, proposal: &Proposal) -> Result<Option<bool>> {
        let api = self.checkout.api;
        let old = commit::tip(api, &proposal.branch)?;
        if let Some(old) = &old {
            match sealed_digest(&api.get(&format!("git/commits/{old}"))?) {
                None => return Ok(None),
                Some(digest) if digest == proposal.digest => return Ok(Some(false)),
                Some(_) => {}
            }
        }
        // With the old tip as a parent this is a fast-forward, which fails if a person has pushed meanwhile.
        let parents: Vec<&str> = old
            .iter()
            .chain([self.commit])
            .map(|commit| &**commit)
            .collect();
        let tree = commit::write_tree(self.checkout, self.commit, &proposal.change)?;
        let message = format!(
            "{}\n\n{SEAL} {} {tree} {}",
            proposal.title, proposal.digest, parents[0]
        );
        let new = commit::write_commit(api, &tree, &parents, &message)?;
        let moved = match old {
            Some(_) => commit::fast_forward(api, &proposal.branch, &new),
            None => commit::create_branch(api, &proposal.branch, &new),
        };
        match moved {
            Err(_)
                if commit::tip(api, &proposal.branch)?
                    .is_some_and(|tip| Some(&tip) != old.as_ref() && tip != new) =>
            {
                Ok(None)
            }
            moved => moved
                .map(|()| Some(true))
                .with_context(|| format!("cannot push {}", proposal.branch)),
        }
    }
}

fn describes(body: &str, proposal: &Proposal) -> bool {
    body.starts_with(proposal.marker.trim_end())
}

fn sealed_digest(tip: &Tip) -> Option<&str> {
    let words: Vec<_> = tip.message.trim_end().lines().last()?.split(' ').collect();
    let [SEAL, digest, tree, parent] = words[..] else {
        return None;
    };
    (tree == &*tip.tree.sha && parent == &*tip.parents.first()?.sha).then_some(digest)
}

/// A title and a commit's subject have no code spans, so only letters that GitHub gives no meaning get there.
fn place(group: &Group) -> String {
    let plain = |letter: char| {
        if letter.is_alphanumeric() || "/._-".contains(letter) {
            letter
        } else {
            '_'
        }
    };
    let first = match group.roots.first().copied().unwrap_or(".") {
        "." => "the top directory".to_owned(),
        root => shortened(&root.chars().map(plain).collect::<String>(), 150),
    };
    match group.roots.len() {
        0 | 1 => first,
        count => format!("{first} and {}", counted(count - 1, "more root")),
    }
}

fn branch_name(group: &Group) -> String {
    let root = group.roots.first().copied().unwrap_or(".");
    let words = root
        .split(|letter: char| !letter.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty());
    let mut name: String = words.flat_map(|word| [word, "-"]).collect();
    name.truncate(60);
    name + &digest(&[root])
}
