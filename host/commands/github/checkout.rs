//! Runs git commands in the repository that the workflow checked out.
//!
//! `actions/checkout` creates a shallow clone by default, so the commits that a comparison needs
//! are often missing. [`Checkout`] fetches them on demand, and asks the GitHub API for merge bases
//! to avoid downloading the full history.

use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context as _, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;

use super::api::Api;
use super::context::{ObjectId, WorkflowContext, env_var};
use crate::workspace::git;

/// The runner's clone of the repository, with the API client and context needed to fetch into it.
pub(super) struct Checkout<'a> {
    /// The repository's top folder.
    pub top: &'a Path,
    pub context: &'a WorkflowContext,
    pub api: &'a Api,
}

/// A commit, a tree or a blob, as returned by the API.
#[derive(Deserialize)]
pub(super) struct Object {
    pub sha: ObjectId,
}

/// The response of the API endpoint that compares two commits.
#[derive(Deserialize)]
struct CommitComparison {
    merge_base_commit: Object,
}

impl Checkout<'_> {
    /// Runs git, and returns its output without trailing whitespace.
    pub fn git(&self, arguments: &[&str]) -> Result<String> {
        let output = git::run(self.top, arguments)?;
        Ok(String::from_utf8_lossy(&output).trim_end().to_owned())
    }

    pub fn head(&self) -> Result<ObjectId> {
        self.find_commit("HEAD").context(
            "this is not a git checkout; run actions/checkout first, on a runner that has git",
        )
    }

    /// Returns the parents of a commit.
    ///
    /// This parses the raw commit object, because other git commands hide the parents at the
    /// boundary of a shallow clone.
    pub fn parents(&self, commit: &ObjectId) -> Result<Vec<ObjectId>> {
        let text = self.git(&["cat-file", "commit", commit])?;
        // A blank line ends the header. The message below it could also start a line with `parent
        // `.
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

    /// Reads a file from a commit, or returns `None` if the commit has no such file.
    ///
    /// Symbolic links are not followed: the result is the link's target path.
    pub fn read_file(&self, commit: &ObjectId, path: &str) -> Result<Option<Vec<u8>>> {
        let listing = self.git(&["--literal-pathspecs", "ls-tree", commit, "--", path])?;
        if listing.is_empty() {
            return Ok(None);
        }

        let bytes = git::run(self.top, &["cat-file", "blob", &format!("{commit}:{path}")])?;
        Ok(Some(bytes))
    }

    /// Fetches a commit, unless the clone already contains it.
    pub fn ensure_fetched(&self, commit: &ObjectId) -> Result<()> {
        if self.find_commit(commit).is_ok() {
            return Ok(());
        }
        self.fetch_tip(commit)
    }

    /// Resolves a branch, a tag or any other revision to a commit, fetching it if necessary.
    pub fn resolve(&self, name: &str) -> Result<ObjectId> {
        // `git fetch` would read `a:b` as a refspec, and write to the local ref `b`.
        ensure!(!name.contains(':'), "`{name}` does not name a commit");
        if let Ok(commit) = self.find_commit(name) {
            return Ok(commit);
        }

        let remote_name = name.strip_prefix("origin/").unwrap_or(name);
        let fetch_error = match self.fetch_and_find(remote_name) {
            Ok(commit) => return Ok(commit),
            Err(error) => error,
        };

        // Fetch the history and try again, since a revision such as `HEAD~1` needs it.
        if self.fetch_history(&[&self.head()?]).is_ok()
            && let Ok(commit) = self.find_commit(name)
        {
            return Ok(commit);
        }
        Err(fetch_error)
    }

    /// Fetches the current tip of a branch, falling back to the clone's remote-tracking branch.
    ///
    /// The tip in the event may be out of date, since a re-run job receives the original payload.
    pub fn current_tip(&self, branch: &str) -> Result<ObjectId> {
        // In a refspec, `:` names a local ref to write to, and `*` is a wildcard.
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
        // In a shallow clone, git may find no common ancestor or one that is too old. Ask the API
        // first, and fall back to fetching the full history.
        if self.is_shallow() {
            match self.merge_base_from_api(base, head) {
                Ok(commit) => return Ok(commit),
                Err(error) => tracing::info!("{error:#}; fetching the history instead"),
            }
            // A head commit that was created on the runner cannot be fetched, so retry without it.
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
        // Request the second page, because the first includes the changed files and can be
        // megabytes in size.
        let route = format!("compare/{base}...{head}?per_page=1&page=2");
        let comparison: CommitComparison = self.api.get(&route)?;

        let commit = comparison.merge_base_commit.sha;
        self.ensure_fetched(&commit)?;
        Ok(commit)
    }

    /// Resolves a revision to a commit in the local clone, without fetching.
    fn find_commit(&self, name: &str) -> Result<ObjectId> {
        // `^{commit}` resolves a tag to its commit, and fails if the clone lacks the object.
        let revision = format!("{name}^{{commit}}");
        let id = self.git(&["rev-parse", "--verify", "--end-of-options", &revision])?;
        ObjectId::try_from(id)
    }

    fn is_shallow(&self) -> bool {
        self.git(&["rev-parse", "--is-shallow-repository"])
            .is_ok_and(|output| output == "true")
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
        // Passing `--depth` in a full clone would make it shallow for the job's later steps.
        if self.is_shallow() {
            git.arg(depth_flag);
        }
        git.args(["--", "origin"]).args(names);
        git.env("GIT_TERMINAL_PROMPT", "0").stdin(Stdio::null());

        // Supply the token, since the checkout may not have persisted its credentials.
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

/// Configures `git` to authenticate with `token`.
///
/// The setting is passed in environment variables, so the token is neither written to disk nor
/// visible in `ps`.
fn authenticate(git: &mut Command, server_url: &str, token: &str) {
    let key = format!("http.{server_url}/.extraheader");
    let credentials = BASE64_STANDARD.encode(format!("x-access-token:{token}"));
    let header = format!("Authorization: Basic {credentials}");

    // Append our settings after any `GIT_CONFIG_*` variables that the workflow has set.
    let mut count: usize = env_var("GIT_CONFIG_COUNT")
        .and_then(|count| count.parse().ok())
        .unwrap_or(0);

    // Set an empty value first to clear the checkout's own header, since GitHub rejects requests
    // with two.
    for value in ["", &header] {
        git.env(format!("GIT_CONFIG_KEY_{count}"), &key);
        git.env(format!("GIT_CONFIG_VALUE_{count}"), value);
        count += 1;
    }
    git.env("GIT_CONFIG_COUNT", count.to_string());
}
