//! What the runner says about a run: the `GITHUB_*` variables and the event's payload.

use anyhow::{Context as _, Result, ensure};
use serde::Deserialize;
use serde_json::Value;

pub struct Context {
    pub api_url: String,
    pub server_url: Option<String>,
    /// `owner/name`.
    pub repository: String,
    pub token: Option<String>,
    pub event_name: String,
    pub event: Event,
    /// The branch that the run is for, unless it is for a tag or a pull request.
    pub branch: Option<String>,
    pub default_branch: Option<String>,
}

pub enum Event {
    PullRequest(Pull),
    /// It has a write token even for a fork, so nothing in the pull request may configure the run.
    PullRequestTarget(Pull),
    /// The same holds here.
    WorkflowRun(WorkflowRun),
    /// With the commit that the branch was at, unless it is new.
    Push(Option<Commit>),
    /// With its base.
    MergeGroup(Commit),
    Other,
}

/// A full object id, which is safe to give to git and to put in a route.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct Commit(String);

#[derive(Clone, Debug, Deserialize)]
pub struct Pull {
    pub number: u64,
    pub head: Side,
    pub base: Side,
    pub body: Option<String>,
    pub merged_at: Option<String>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Side {
    pub sha: Commit,
    #[serde(rename = "ref", default)]
    pub branch: String,
    /// Absent if the fork was deleted.
    pub repo: Option<Repository>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Repository {
    #[serde(default)]
    pub full_name: String,
}

#[derive(Deserialize)]
pub struct WorkflowRun {
    pub head_sha: Commit,
    pub head_branch: Option<String>,
    pub head_repository: Option<Repository>,
}

impl Context {
    pub fn from_environment() -> Result<Self> {
        let required = |name: &str| {
            variable(name).with_context(|| {
                format!("{name} is not set. `regraft github` runs in GitHub Actions; elsewhere, use `regraft check`")
            })
        };
        let repository = required("GITHUB_REPOSITORY")?;
        let is_name = |part: &str| {
            !part.is_empty() && super::api::encoded(part) == part && !part.contains('/')
        };
        let is_valid = repository
            .split_once('/')
            .is_some_and(|(owner, name)| is_name(owner) && is_name(name));
        ensure!(
            is_valid,
            "GITHUB_REPOSITORY is `{repository}`; it must be `owner/name`"
        );
        // There is no default, since that would send an enterprise server's token to github.com.
        let api_url = required("GITHUB_API_URL")?.trim_end_matches('/').to_owned();
        let is_url = api_url.starts_with("https://") || api_url.starts_with("http://");
        ensure!(
            is_url,
            "GITHUB_API_URL is `{api_url}`; it must start with https://"
        );

        let event_name = required("GITHUB_EVENT_NAME")?;
        let payload = match variable("GITHUB_EVENT_PATH") {
            Some(path) => read_json(&path)
                .with_context(|| format!("cannot read GITHUB_EVENT_PATH, {path}"))?,
            None => Value::Null,
        };
        let event = event(&event_name, &payload).with_context(|| {
            format!("GITHUB_EVENT_PATH does not hold the payload of a `{event_name}` event")
        })?;
        Ok(Self {
            api_url,
            server_url: variable("GITHUB_SERVER_URL")
                .map(|url| url.trim_end_matches('/').to_owned()),
            repository,
            token: variable("GITHUB_TOKEN"),
            event_name,
            event,
            branch: variable("GITHUB_REF")
                .and_then(|name| Some(name.strip_prefix("refs/heads/")?.to_owned())),
            default_branch: payload["repository"]["default_branch"]
                .as_str()
                .map(str::to_owned),
        })
    }

    pub fn run_url(&self) -> Option<String> {
        let id: u64 = variable("GITHUB_RUN_ID")?.parse().ok()?;
        Some(format!(
            "{}/{}/actions/runs/{id}",
            self.server_url.as_ref()?,
            self.repository
        ))
    }

    /// Whether that side of a pull request is a branch of this repository, and not of a fork.
    pub fn owns(&self, side: &Side) -> bool {
        side.repo
            .as_ref()
            .is_some_and(|repo| repo.full_name.eq_ignore_ascii_case(&self.repository))
    }
}

/// The runner passes an unset input as an empty string.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

fn read_json(path: &str) -> Result<Value> {
    Ok(serde_json::from_slice(&std::fs::read(path)?)?)
}

fn event(name: &str, payload: &Value) -> Result<Event> {
    Ok(match name {
        "pull_request_target" => {
            Event::PullRequestTarget(Pull::deserialize(&payload["pull_request"])?)
        }
        _ if name.starts_with("pull_request") => {
            Event::PullRequest(Pull::deserialize(&payload["pull_request"])?)
        }
        "workflow_run" => Event::WorkflowRun(WorkflowRun::deserialize(&payload["workflow_run"])?),
        "merge_group" => {
            Event::MergeGroup(Commit::deserialize(&payload["merge_group"]["base_sha"])?)
        }
        "push" => {
            let before = Option::<Commit>::deserialize(&payload["before"])?;
            Event::Push(before.filter(|commit| commit.bytes().any(|digit| digit != b'0')))
        }
        _ => Event::Other,
    })
}

impl TryFrom<String> for Commit {
    type Error = anyhow::Error;

    fn try_from(text: String) -> Result<Self> {
        let is_id =
            matches!(text.len(), 40 | 64) && text.bytes().all(|digit| digit.is_ascii_hexdigit());
        ensure!(is_id, "`{text}` is not a commit id");
        Ok(Self(text))
    }
}

impl std::ops::Deref for Commit {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl std::fmt::Display for Commit {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.0.fmt(out)
    }
}
