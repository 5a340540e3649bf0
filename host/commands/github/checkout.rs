//! The runner's clone. It is usually shallow, so this fetches the commits that it lacks.

use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context as _, Result, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;

use super::api::Api;
use super::context::{Commit, Context, variable};
use crate::workspace::git;

pub struct Checkout<'a> {
    pub top: &'a Path,
    pub context: &'a Context,
    pub api: &'a Api,
}

#[derive(Deserialize)]
struct Comparison {
    merge_base_commit: Object,
}

/// What the API says of a commit or a tree.
#[derive(Deserialize)]
pub struct Object {
    pub sha: Commit,
}

impl Checkout<'_> {
    pub fn git(&self, arguments: &[&str]) -> Result<String> {
        Ok(String::from_utf8_lossy(&git::run(self.top, arguments)?)
            .trim_end()
            .to_owned())
    }

    /// The commit of that name, if this clone has it.
    pub fn find(&self, name: &str) -> Result<Commit> {
        self.git(&[
            "rev-parse",
            "--verify",
            "--end-of-options",
            &format!("{name}^{{commit}}"),
        ])?
        .try_into()
    }

    pub fn head(&self) -> Result<Commit> {
        self.find("HEAD").context(
            "this is not a git checkout; run actions/checkout first, on a runner that has git",
        )
    }

    /// From the commit's own text, since a shallow clone hides them from other commands.
    pub fn parents(&self, commit: &Commit) -> Result<Vec<Commit>> {
        let text = self.git(&["cat-file", "commit", commit])?;
        let header = text.lines().take_while(|line| !line.is_empty());
        header
            .filter_map(|line| line.strip_prefix("parent "))
            .map(|id| id.to_owned().try_into())
            .collect()
    }

    pub fn is_ancestor(&self, older: &Commit, newer: &Commit) -> bool {
        self.git(&["merge-base", "--is-ancestor", older, newer])
            .is_ok()
    }

    /// A file's bytes in a commit, if it has that file. A link gives its target's name, and is not followed.
    pub fn read(&self, commit: &Commit, path: &str) -> Result<Option<Vec<u8>>> {
        let listed = self.git(&["--literal-pathspecs", "ls-tree", commit, "--", path])?;
        (!listed.is_empty())
            .then(|| git::run(self.top, &["cat-file", "blob", &format!("{commit}:{path}")]))
            .transpose()
    }

    pub fn obtain(&self, commit: &Commit) -> Result<()> {
        if self.find(commit).is_ok() {
            Ok(())
        } else {
            self.fetch_tip(commit)
        }
    }

    /// A branch, a tag or any other name of a commit.
    pub fn resolve(&self, name: &str) -> Result<Commit> {
        ensure!(!name.contains(':'), "`{name}` does not name a commit");
        self.find(name).or_else(|_| {
            let fetched = self
                .fetch_tip(name.strip_prefix("origin/").unwrap_or(name))
                .and_then(|()| self.find("FETCH_HEAD"));
            // A name such as `HEAD~1` needs history.
            fetched.or_else(|error| {
                self.fetch_history(&[&self.head()?])
                    .and_then(|()| self.find(name))
                    .or(Err(error))
            })
        })
    }

    /// Where a branch is now, which the event may not know: a job that is run again gets the same payload.
    pub fn tip_of(&self, branch: &str) -> Result<Commit> {
        ensure!(
            !branch.is_empty() && !branch.contains([':', '*']),
            "`{branch}` does not name a branch"
        );
        let fetched = self
            .fetch_tip(&format!("refs/heads/{branch}"))
            .and_then(|()| self.find("FETCH_HEAD"));
        fetched.or_else(|error| {
            self.find(&format!("refs/remotes/origin/{branch}"))
                .or(Err(error))
        })
    }

    /// The merge base, which this clone then has.
    pub fn merge_base(&self, base: &Commit, head: &Commit) -> Result<Commit> {
        // With part of the history, git may find no common commit, or too old a one.
        if self.is_shallow() {
            // Only the first page lists the files, which can be megabytes.
            let asked = self
                .api
                .get::<Comparison>(&format!("compare/{base}...{head}?per_page=1&page=2"));
            let found = asked
                .map(|it| it.merge_base_commit.sha)
                .map_err(anyhow::Error::from);
            match found.and_then(|commit| self.obtain(&commit).map(|()| commit)) {
                Ok(commit) => return Ok(commit),
                Err(error) => tracing::info!("{error:#}; fetching the history instead"),
            }
            // A head that was made on the runner is not there to fetch.
            self.fetch_history(&[base, head])
                .or_else(|_| self.fetch_history(&[base]))?;
        }
        self.obtain(base)?;
        self.git(&["merge-base", base, head])
            .with_context(|| format!("{base} and {head} share no history"))?
            .try_into()
    }

    fn is_shallow(&self) -> bool {
        self.git(&["rev-parse", "--is-shallow-repository"])
            .is_ok_and(|answer| answer == "true")
    }

    /// A depth would make a full clone shallow for the steps that follow.
    fn fetch_tip(&self, name: &str) -> Result<()> {
        self.fetch(self.is_shallow().then_some("--depth=1"), &[name])
    }

    fn fetch_history(&self, names: &[&str]) -> Result<()> {
        self.fetch(self.is_shallow().then_some("--unshallow"), names)
    }

    fn fetch(&self, depth: Option<&str>, names: &[&str]) -> Result<()> {
        let mut git = Command::new("git");
        git.arg("-C")
            .arg(self.top)
            .args(["fetch", "--quiet", "--no-tags", "--no-recurse-submodules"])
            .args(depth);
        git.args(["--", "origin"])
            .args(names)
            .env("GIT_TERMINAL_PROMPT", "0")
            .stdin(Stdio::null());
        // The checkout may have kept no credentials. In the environment, ours reach neither the disk nor `ps`.
        if let (Some(token), Some(server)) = (&self.context.token, &self.context.server_url) {
            let first: usize = variable("GIT_CONFIG_COUNT")
                .and_then(|count| count.parse().ok())
                .unwrap_or(0);
            let header = format!(
                "Authorization: Basic {}",
                BASE64_STANDARD.encode(format!("x-access-token:{token}"))
            );
            // The empty value drops the checkout's own header, since GitHub refuses two.
            for (index, value) in (first..).zip(["", &header]) {
                git.env(
                    format!("GIT_CONFIG_KEY_{index}"),
                    format!("http.{server}/.extraheader"),
                );
                git.env(format!("GIT_CONFIG_VALUE_{index}"), value)
                    .env("GIT_CONFIG_COUNT", (index + 1).to_string());
            }
        }
        let output = git.output().context("cannot run git")?;
        if !output.status.success() {
            bail!(
                "git fetch: {}",
                String::from_utf8_lossy(&output.stderr).trim()
            );
        }
        Ok(())
    }
}
