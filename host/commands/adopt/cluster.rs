//! The requests that `adopt` makes: get, list and patch. There is no delete.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use futures_util::{StreamExt, TryStreamExt, stream};
use kube::Client;
use kube::api::{ListParams, Patch, PatchParams};
use kube::core::{Request, Status};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

use super::kinds::Kind;
use super::resource::Resource;

/// How many requests are under way at once.
pub const AT_ONCE: usize = 16;
const PAGE_SIZE: u32 = 250;
const PATIENCE: Duration = Duration::from_secs(60);
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.');

pub struct Cluster(Client);

/// The answer to a get.
pub enum Read {
    Found(Resource),
    Missing,
    /// With the server's message.
    Forbidden(String),
}

/// Where an object would be. The namespace is passed over for a cluster-scoped kind.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub kind: Kind,
    pub namespace: String,
    pub name: String,
}

impl Cluster {
    pub fn new(client: Client) -> Self {
        Self(client)
    }

    pub fn default_namespace(&self) -> &str {
        self.0.default_namespace()
    }

    pub async fn ping(&self) -> Result<()> {
        self.document("/api", "application/json").await.map(drop)
    }

    pub async fn document(&self, path: &str, accept: &str) -> Result<Value> {
        let request = http::Request::get(path)
            .header(http::header::ACCEPT, accept)
            .body(Vec::new())?;
        self.send(request)
            .await?
            .map_err(|status| anyhow!("{} ({})", status.message, status.code))
    }

    pub async fn get(&self, place: &Place) -> Result<Read> {
        let cannot = || format!("Cannot read {place}");
        let path = format!(
            "{}/{}",
            collection(&place.kind, &place.namespace),
            escape(&place.name)
        );
        match self
            .send(http::Request::get(path).body(Vec::new())?)
            .await
            .with_context(cannot)?
        {
            Ok(json) => Ok(Read::Found(Resource {
                kind: place.kind.clone(),
                json,
            })),
            Err(status) if status.code == 404 => Ok(Read::Missing),
            Err(status) if status.code == 403 => Ok(Read::Forbidden(status.message)),
            Err(status) => bail!("{}: {}", cannot(), status.message),
        }
    }

    /// The answers are in the order of the places.
    pub async fn get_all<'a>(
        &self,
        places: impl IntoIterator<Item = &'a Place>,
    ) -> Result<Vec<Read>> {
        stream::iter(places)
            .map(|place| self.get(place))
            .buffered(AT_ONCE)
            .try_collect()
            .await
    }

    pub async fn list_all(
        &self,
        kinds: &[&Kind],
        namespace: &str,
        selector: &str,
    ) -> Result<Vec<Resource>> {
        stream::iter(kinds)
            .map(|kind| self.list(kind, namespace, selector))
            .buffered(AT_ONCE)
            .try_concat()
            .await
    }

    async fn list(&self, kind: &Kind, namespace: &str, selector: &str) -> Result<Vec<Resource>> {
        let cannot = || format!("Cannot list {}.{}", kind.plural, kind.group);
        let mut params = ListParams::default().labels(selector).limit(PAGE_SIZE);
        let mut resources = Vec::new();
        loop {
            let request = Request::new(collection(kind, namespace)).list(&params)?;
            let mut page = match self.send(request).await.with_context(cannot)? {
                Ok(page) => page,
                Err(status) if status.code == 403 => bail!(
                    "{}: {}. Grant that, name the kinds to search with --kind, or use --claim.",
                    cannot(),
                    status.message
                ),
                Err(status) => bail!("{}: {}", cannot(), status.message),
            };
            let items = page
                .get_mut("items")
                .and_then(Value::as_array_mut)
                .with_context(cannot)?;
            resources.extend(items.drain(..).map(|json| Resource {
                kind: kind.clone(),
                json,
            }));
            match page["metadata"]["continue"].as_str() {
                None | Some("") => return Ok(resources),
                Some(token) => params = params.continue_token(token),
            }
        }
    }

    /// The inner error is the server's refusal.
    pub async fn merge(
        &self,
        place: &Place,
        patch: &Value,
        dry_run: bool,
    ) -> Result<Result<Value, Box<Status>>> {
        let params = PatchParams {
            dry_run,
            field_manager: Some("regraft".into()),
            ..PatchParams::default()
        };
        let request = Request::new(collection(&place.kind, &place.namespace));
        self.send(request.patch(&escape(&place.name), &params, &Patch::Merge(patch))?)
            .await
    }

    async fn send(&self, request: http::Request<Vec<u8>>) -> Result<Result<Value, Box<Status>>> {
        tracing::debug!("{} {}", request.method(), request.uri());
        let answer = tokio::time::timeout(PATIENCE, self.0.request(request)).await;
        match answer.map_err(|_| anyhow!("no answer in {} seconds", PATIENCE.as_secs()))? {
            Ok(json) => Ok(Ok(json)),
            Err(kube::Error::Api(status)) => Ok(Err(status)),
            // kube's own message only repeats its source.
            Err(kube::Error::Service(source)) => Err(anyhow::Error::from_boxed(source)),
            Err(error) => Err(error.into()),
        }
    }
}

impl Place {
    pub fn new(kind: &Kind, namespace: &str, name: &str) -> Self {
        let namespace = if kind.namespaced { namespace } else { "" };
        Self {
            kind: kind.clone(),
            namespace: namespace.to_owned(),
            name: name.to_owned(),
        }
    }
}

/// In the form that kubectl takes.
impl std::fmt::Display for Place {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{}/{}", self.kind, self.name)
    }
}

fn collection(kind: &Kind, namespace: &str) -> String {
    let root = if kind.group.is_empty() {
        "/api".to_owned()
    } else {
        format!("/apis/{}", kind.group)
    };
    let scope = if kind.namespaced {
        format!("/namespaces/{}", escape(namespace))
    } else {
        String::new()
    };
    format!("{root}/{}{scope}/{}", kind.version, kind.plural)
}

fn escape(name: &str) -> String {
    utf8_percent_encode(name, ESCAPED).to_string()
}
