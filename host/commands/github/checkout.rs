//! The runner's clone. It is usually shallow, so this fetches the commits that it lacks.

use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context as _, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;

use super::api::Api;
use super::context::{Context, ObjectId, env_var};
use crate::workspace::git;

pub(super) struct Checkout<'a> {
    /// The repository's top folder.
    pub top: &'a Path,
    pub context: &'a Context,
    pub api: &'a Api,
}

/// What the API says of a commit, a tree or a blob.
#[derive(Deserialize)]
pub(super) struct Object {
    pub sha: ObjectId,
}

/// What the API says of two commits.
#[derive(Deserialize)]
struct Comparison {
    merge_base_commit: Object,
}

impl Checkout<'_> {
    /// Runs git, and returns its output without the last line break.
    pub fn git(&self, arguments: &[&str]) -> Result<String> {
        let output = git::run(self.top, arguments)?;
        Ok(String::from_utf8_lossy(&output).trim_end().to_owned())
    }

    pub fn head(&self) -> Result<ObjectId> {
        self.find_commit("HEAD").context(
            "this is not a git checkout; run actions/checkout first, on a runner that has git",
        )
    }

    /// Reads a commit's parents from its own text. A shallow clone hides them from other commands.
    pub fn parents(&self, commit: &ObjectId) -> Result<Vec<ObjectId>> {
        let text = self.git(&["cat-file", "commit", commit])?;
        let header = text.lines().take_while(|line| !line.is_empty());

        let mut parents = Vec::new();
        for line in header {
            if let Some(id) = line.strip_prefix("parent ") {
                parents.push(ObjectId::try_from(id.to_owned())?);
            }
        }
        Ok(parents)
    }

    pub fn is_ancestor(&self, older: &ObjectId, newer: &ObjectId) -> bool {
        self.git(&["merge-base", "--is-ancestor", older, newer])
            .is_ok()
    }

    /// Reads a file from a commit. Returns `None` if the commit has no such file.
    ///
    /// A symbolic link gives the name of its target, and is not followed.
    pub fn read_file(&self, commit: &ObjectId, path: &str) -> Result<Option<Vec<u8>>> {
        let listing = self.git(&["--literal-pathspecs", "ls-tree", commit, "--", path])?;
        if listing.is_empty() {
            return Ok(None);
        }

        let bytes = git::run(self.top, &["cat-file", "blob", &format!("{commit}:{path}")])?;
        Ok(Some(bytes))
    }

    /// Fetches a commit, unless this clone has it.
    pub fn ensure_fetched(&self, commit: &ObjectId) -> Result<()> {
        if self.find_commit(commit).is_ok() {
            return Ok(());
        }
        self.fetch_tip(commit)
    }

    /// Resolves a branch, a tag or any other name of a commit, and fetches it if need be.
    pub fn resolve(&self, name: &str) -> Result<ObjectId> {
        ensure!(!name.contains(':'), "`{name}` does not name a commit");
        if let Ok(commit) = self.find_commit(name) {
            return Ok(commit);
        }

        let remote_name = name.strip_prefix("origin/").unwrap_or(name);
        let fetch_error = match self.fetch_and_find(remote_name) {
            Ok(commit) => return Ok(commit),
            Err(error) => error,
        };

        // A name such as `HEAD~1` needs history.
        if self.fetch_history(&[&self.head()?]).is_ok()
            && let Ok(commit) = self.find_commit(name)
        {
            return Ok(commit);
        }
        Err(fetch_error)
    }

    /// Returns where a branch is now. If it cannot be fetched, returns where this clone saw it.
    ///
    /// The event may be out of date, since a job that is run again gets the same payload.
    pub fn current_tip(&self, branch: &str) -> Result<ObjectId> {
        ensure!(
            !branch.is_empty() && !branch.contains([':', '*']),
            "`{branch}` does not name a branch"
        );

        let fetched = self.fetch_and_find(&format!("refs/heads/{branch}"));
        if fetched.is_err()
            && let Ok(commit) = self.find_commit(&format!("refs/remotes/origin/{branch}"))
        {
            return Ok(commit);
        }
        fetched
    }

    /// Finds the merge base of two commits, and makes sure that this clone has it.
    pub fn merge_base(&self, base: &ObjectId, head: &ObjectId) -> Result<ObjectId> {
        // With part of the history, git may find no common commit, or too old a one.
        if self.is_shallow() {
            match self.merge_base_from_api(base, head) {
                Ok(commit) => return Ok(commit),
                Err(error) => tracing::info!("{error:#}; fetching the history instead"),
            }
            // A head that was made on the runner is not there to fetch.
            if self.fetch_history(&[base, head]).is_err() {
                self.fetch_history(&[base])?;
            }
        }

        self.ensure_fetched(base)?;
        let id = self
            .git(&["merge-base", base, head])
            .with_context(|| format!("{base} and {head} share no history"))?;
        ObjectId::try_from(id)
    }

    fn merge_base_from_api(&self, base: &ObjectId, head: &ObjectId) -> Result<ObjectId> {
        // Only the first page lists the files, which can be megabytes.
        let route = format!("compare/{base}...{head}?per_page=1&page=2");
        let comparison: Comparison = self.api.get(&route)?;

        let commit = comparison.merge_base_commit.sha;
        self.ensure_fetched(&commit)?;
        Ok(commit)
    }

    /// Resolves a name to a commit that this clone has already.
    fn find_commit(&self, name: &str) -> Result<ObjectId> {
        let revision = format!("{name}^{{commit}}");
        let id = self.git(&["rev-parse", "--verify", "--end-of-options", &revision])?;
        ObjectId::try_from(id)
    }

    fn is_shallow(&self) -> bool {
        self.git(&["rev-parse", "--is-shallow-repository"])
            .is_ok_and(|answer| answer == "true")
    }

    fn fetch_and_find(&self, name: &str) -> Result<ObjectId> {
        self.fetch_tip(name)?;
        self.find_commit("FETCH_HEAD")
    }

    fn fetch_tip(&self, name: &str) -> Result<()> {
        self.fetch("--depth=1", &[name])
    }

    fn fetch_history(&self, names: &[&str]) -> Result<()> {
        self.fetch("--unshallow", names)
    }

    /// Fetches from `origin`. `depth_flag` is passed only in a shallow clone.
    fn fetch(&self, depth_flag: &str, names: &[&str]) -> Result<()> {
        let mut git = Command::new("git");
        git.arg("-C").arg(self.top);
        git.args(["fetch", "--quiet", "--no-tags", "--no-recurse-submodules"]);
        // A depth would make a full clone shallow for the steps that follow.
        if self.is_shallow() {
            git.arg(depth_flag);
        }
        git.args(["--", "origin"]).args(names);
        git.env("GIT_TERMINAL_PROMPT", "0").stdin(Stdio::null());

        // The checkout may have kept no credentials.
        if let Some(token) = &self.context.token
            && let Some(server_url) = &self.context.server_url
        {
            authenticate(&mut git, server_url, token);
        }

        let output = git.output().context("cannot run git")?;
        ensure!(
            output.status.success(),
            "git fetch: {}",
            String::from_utf8_lossy(&output.stderr).trim()
        );
        Ok(())
    }
}

/// Gives git the token through its environment, from where it reaches neither the disk nor `ps`.
fn authenticate(git: &mut Command, server_url: &str, token: &str) {
    let key = format!("http.{server_url}/.extraheader");
    let credentials = BASE64_STANDARD.encode(format!("x-access-token:{token}"));
    let header = format!("Authorization: Basic {credentials}");

    // The workflow may pass settings of its own in this way, so ours go after them.
    let mut count: usize = env_var("GIT_CONFIG_COUNT")
        .and_then(|count| count.parse().ok())
        .unwrap_or(0);

    // The empty value drops the checkout's own header, since GitHub refuses two.
    for value in ["", &header] {
        git.env(format!("GIT_CONFIG_KEY_{count}"), &key);
        git.env(format!("GIT_CONFIG_VALUE_{count}"), value);
        count += 1;
    }
    git.env("GIT_CONFIG_COUNT", count.to_string());
}
