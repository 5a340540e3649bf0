//! Reads what the runner says about a run: the `GITHUB_*` variables and the event's payload.

use std::fmt;
use std::ops::Deref;

use anyhow::{Context as _, Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::api::url_encode;

pub(super) struct Context {
    pub api_url: String,
    pub server_url: Option<String>,
    /// The repository that the workflow runs in, as `owner/name`.
    pub repository: String,
    pub token: Option<String>,
    pub event_name: String,
    pub event: Event,
    /// The branch that the run is for, unless it is for a tag or a pull request.
    pub branch: Option<String>,
    pub default_branch: Option<String>,
}

/// The event that started the workflow.
pub(super) enum Event {
    PullRequest(Pull),
    /// This has a write token even for a fork, so the pull request must not configure the run.
    PullRequestTarget(Pull),
    /// This too has a write token, whoever started the workflow that it follows.
    WorkflowRun(WorkflowRun),
    Push {
        /// The commit that the branch was at, unless the branch is new.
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
    /// Absent if the fork was deleted.
    pub repo: Option<Repository>,
}

#[derive(Clone, Debug, Deserialize)]
pub(super) struct Repository {
    #[serde(default)]
    pub full_name: String,
}

/// The run of another workflow, which this one follows.
#[derive(Deserialize)]
pub(super) struct WorkflowRun {
    pub head_sha: ObjectId,
    pub head_branch: Option<String>,
    pub head_repository: Option<Repository>,
}

impl Context {
    pub fn from_environment() -> Result<Self> {
        let repository = required_env_var("GITHUB_REPOSITORY")?;
        ensure!(
            is_repository_name(&repository),
            "GITHUB_REPOSITORY is `{repository}`; it must be `owner/name`"
        );

        // There is no default, since that would send an enterprise server's token to github.com.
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

    /// Returns the address of this run's page.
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

/// Reads a variable. An empty one counts as unset, since the runner passes an unset input so.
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

/// Returns whether a text is `owner/name`, and needs no escaping in a route.
fn is_repository_name(text: &str) -> bool {
    let Some((owner, name)) = text.split_once('/') else {
        return false;
    };
    !owner.is_empty() && !name.is_empty() && !name.contains('/') && url_encode(text) == text
}

fn trim_slashes(url: String) -> String {
    url.trim_end_matches('/').to_owned()
}

/// Reads the event's payload, which is null if the runner gives none.
fn read_payload() -> Result<Value> {
    let Some(path) = env_var("GITHUB_EVENT_PATH") else {
        return Ok(Value::Null);
    };
    read_json(&path).with_context(|| format!("cannot read GITHUB_EVENT_PATH, {path}"))
}

fn read_json(path: &str) -> Result<Value> {
    Ok(serde_json::from_slice(&std::fs::read(path)?)?)
}

/// The full id of a commit, a tree or a blob. It is safe to give to git, and to put in a route.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub(super) struct ObjectId(String);

impl ObjectId {
    /// Returns whether it is all zeros, which is how GitHub writes "no commit".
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
