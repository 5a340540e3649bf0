//! Reads the details of a workflow run from the `GITHUB_*` environment variables and the event
//! payload.
//!
//! `run` builds a [`WorkflowContext`] first, and the other modules take the repository, the token
//! and the event from it. Values that end up in git commands or API routes, such as commit ids, are
//! validated here.

use std::fmt;
use std::ops::Deref;

use anyhow::{Context as _, Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::api::url_encode;

/// The repository, credentials and event of the current workflow run.
pub(super) struct WorkflowContext {
    pub api_url: String,
    pub server_url: Option<String>,
    /// The repository that the workflow runs in, as `owner/name`.
    pub repository: String,
    pub token: Option<String>,
    pub event_name: String,
    pub event: Event,
    /// The branch that the workflow runs on, or `None` for a tag or a pull request.
    pub branch: Option<String>,
    pub default_branch: Option<String>,
}

/// The event that started the workflow.
pub(super) enum Event {
    PullRequest(Pull),
    /// A `pull_request_target` event. Its token can write even for a fork, so the pull request must
    /// not be able to configure the run.
    PullRequestTarget(Pull),
    /// A `workflow_run` event. Its token can write regardless of who started the triggering
    /// workflow.
    WorkflowRun(WorkflowRun),
    Push {
        /// The tip of the branch before the push, or `None` if the branch is new.
        base: Option<ObjectId>,
    },
    MergeGroup {
        base: ObjectId,
    },
    Other,
}

/// A pull request, in a payload or from the API.
#[derive(Clone, Debug, Deserialize)]
pub(super) struct Pull {
    pub number: u64,
    pub head: Side,
    pub base: Side,
    pub body: Option<String>,
    pub merged_at: Option<String>,
}

/// The head or the base of a pull request.
#[derive(Clone, Debug, Deserialize)]
pub(super) struct Side {
    pub sha: ObjectId,
    #[serde(rename = "ref", default)]
    pub branch: String,
    /// The repository that contains the branch, or `None` if the fork was deleted.
    pub repo: Option<Repository>,
}

#[derive(Clone, Debug, Deserialize)]
pub(super) struct Repository {
    #[serde(default)]
    pub full_name: String,
}

/// The run of another workflow that triggered this one.
#[derive(Deserialize)]
pub(super) struct WorkflowRun {
    pub head_sha: ObjectId,
    pub head_branch: Option<String>,
    pub head_repository: Option<Repository>,
}

impl WorkflowContext {
    pub fn from_environment() -> Result<Self> {
        let repository = required_env_var("GITHUB_REPOSITORY")?;
        ensure!(
            is_repository_name(&repository),
            "GITHUB_REPOSITORY is `{repository}`; it must be `owner/name`"
        );

        // Don't default to github.com, since that could send it an enterprise server's token.
        let api_url = trim_slashes(required_env_var("GITHUB_API_URL")?);
        ensure!(
            api_url.starts_with("https://") || api_url.starts_with("http://"),
            "GITHUB_API_URL is `{api_url}`; it must start with https://"
        );

        let event_name = required_env_var("GITHUB_EVENT_NAME")?;
        let payload = read_payload()?;
        let event = Event::parse(&event_name, &payload).with_context(|| {
            format!("GITHUB_EVENT_PATH does not hold the payload of a `{event_name}` event")
        })?;

        let git_ref = env_var("GITHUB_REF").unwrap_or_default();
        let default_branch = payload["repository"]["default_branch"].as_str();
        Ok(Self {
            api_url,
            server_url: env_var("GITHUB_SERVER_URL").map(trim_slashes),
            repository,
            token: env_var("GITHUB_TOKEN"),
            event_name,
            event,
            branch: git_ref.strip_prefix("refs/heads/").map(str::to_owned),
            default_branch: default_branch.map(str::to_owned),
        })
    }

    /// Returns the URL of this workflow run's page.
    pub fn run_url(&self) -> Option<String> {
        let id: u64 = env_var("GITHUB_RUN_ID")?.parse().ok()?;
        let server_url = self.server_url.as_ref()?;
        Some(format!(
            "{server_url}/{}/actions/runs/{id}",
            self.repository
        ))
    }

    /// Returns whether a side of a pull request is a branch of this repository, and not of a fork.
    pub fn is_own_branch(&self, side: &Side) -> bool {
        let Some(repo) = &side.repo else {
            return false;
        };
        repo.full_name.eq_ignore_ascii_case(&self.repository)
    }
}

impl Event {
    fn parse(name: &str, payload: &Value) -> Result<Self> {
        // This includes `pull_request_review` and `pull_request_review_comment`, whose payloads
        // also contain the pull request.
        if name.starts_with("pull_request") {
            let pull = Pull::deserialize(&payload["pull_request"])?;
            if name == "pull_request_target" {
                return Ok(Self::PullRequestTarget(pull));
            }
            return Ok(Self::PullRequest(pull));
        }

        match name {
            "workflow_run" => {
                let run = WorkflowRun::deserialize(&payload["workflow_run"])?;
                Ok(Self::WorkflowRun(run))
            }
            "merge_group" => {
                let base = ObjectId::deserialize(&payload["merge_group"]["base_sha"])?;
                Ok(Self::MergeGroup { base })
            }
            "push" => {
                let base = Option::<ObjectId>::deserialize(&payload["before"])?;
                let base = base.filter(|commit| !commit.is_zero());
                Ok(Self::Push { base })
            }
            _ => Ok(Self::Other),
        }
    }
}

/// Reads an environment variable. An empty value is treated as unset, because that is how the
/// runner passes an omitted input.
pub(super) fn env_var(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

fn required_env_var(name: &str) -> Result<String> {
    env_var(name).with_context(|| {
        format!(
            "{name} is not set. \
             `regraft github` runs in GitHub Actions; elsewhere, use `regraft check`"
        )
    })
}

/// Returns whether `text` has the form `owner/name` and needs no escaping in a URL.
fn is_repository_name(text: &str) -> bool {
    let Some((owner, name)) = text.split_once('/') else {
        return false;
    };
    !owner.is_empty() && !name.is_empty() && !name.contains('/') && url_encode(text) == text
}

fn trim_slashes(url: String) -> String {
    url.trim_end_matches('/').to_owned()
}

/// Reads the event's JSON payload, or returns `null` if `GITHUB_EVENT_PATH` is not set.
fn read_payload() -> Result<Value> {
    let Some(path) = env_var("GITHUB_EVENT_PATH") else {
        return Ok(Value::Null);
    };
    read_json(&path).with_context(|| format!("cannot read GITHUB_EVENT_PATH, {path}"))
}

fn read_json(path: &str) -> Result<Value> {
    Ok(serde_json::from_slice(&std::fs::read(path)?)?)
}

/// The full id of a commit, a tree or a blob. Ids are validated as hexadecimal, so they are safe to
/// use in git arguments and API routes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub(super) struct ObjectId(String);

impl ObjectId {
    /// Returns whether the id is all zeros, which GitHub uses to mean "no commit".
    fn is_zero(&self) -> bool {
        self.0.bytes().all(|digit| digit == b'0')
    }
}

impl TryFrom<String> for ObjectId {
    type Error = anyhow::Error;

    fn try_from(text: String) -> Result<Self> {
        let is_sha1_or_sha256 = matches!(text.len(), 40 | 64);
        let is_hex = text.bytes().all(|digit| digit.is_ascii_hexdigit());
        ensure!(is_sha1_or_sha256 && is_hex, "`{text}` is not a commit id");
        Ok(Self(text))
    }
}

impl Deref for ObjectId {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for ObjectId {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(out)
    }
}
