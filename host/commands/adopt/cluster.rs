//! A small Kubernetes API client for `adopt`.
//!
//! Objects are handled as untyped JSON, because their kinds are only known at run time. The client
//! supports get, list and patch requests, and cannot delete anything.

use std::fmt;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use futures_util::{StreamExt, TryStreamExt, stream};
use kube::Client;
use kube::api::{ListParams, Patch, PatchParams};
use kube::core::{Request, Status};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

use super::kinds::Kind;
use super::resource::Resource;

pub(super) const MAX_CONCURRENT_REQUESTS: usize = 16;
const PAGE_SIZE: u32 = 250;
const REQUEST_TIMEOUT: Duration = Duration::from_secs(60);
/// The characters of a name that are escaped in a URL.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.');

/// A connection to a Kubernetes API server.
pub(super) struct Cluster {
    client: Client,
}

/// The server's response to a request: a JSON body on success, or an error status.
pub(super) enum Response {
    Accepted(Value),
    Refused(Box<Status>),
}

/// The result of fetching a single object.
pub(super) enum Fetched {
    Found(Resource),
    Missing,
    /// The request was forbidden, with this message.
    Forbidden(String),
}

/// Whether the server stores a patch.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum PatchMode {
    /// A server-side dry run: the server validates the patch but does not store it.
    DryRun,
    Write,
}

/// The kind, namespace and name of an object, which may not exist.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct ObjectRef {
    pub kind: Kind,
    /// The namespace, which is empty for a cluster-scoped kind.
    pub namespace: String,
    pub name: String,
}

impl Cluster {
    pub fn new(client: Client) -> Self {
        Self { client }
    }

    pub fn default_namespace(&self) -> &str {
        self.client.default_namespace()
    }

    /// Checks that the server is reachable and accepts the credentials.
    pub async fn ping(&self) -> Result<()> {
        self.get_document("/api", "application/json").await?;
        Ok(())
    }

    /// Fetches a JSON document that is not a Kubernetes object, such as the list of API groups.
    pub async fn get_document(&self, path: &str, accept: &str) -> Result<Value> {
        let request = http::Request::get(path)
            .header(http::header::ACCEPT, accept)
            .body(Vec::new())?;

        match self.send(request).await? {
            Response::Accepted(document) => Ok(document),
            Response::Refused(status) => bail!("{} ({})", status.message, status.code),
        }
    }

    pub async fn get(&self, object: &ObjectRef) -> Result<Fetched> {
        let collection = collection_path(&object.kind, &object.namespace);
        let path = format!("{collection}/{}", escape(&object.name));
        let request = http::Request::get(path).body(Vec::new())?;

        let response = self.send(request).await;
        match response.with_context(|| format!("Cannot read {object}"))? {
            Response::Accepted(json) => Ok(Fetched::Found(Resource {
                kind: object.kind.clone(),
                json,
            })),
            Response::Refused(status) => match status.code {
                404 => Ok(Fetched::Missing),
                403 => Ok(Fetched::Forbidden(status.message)),
                _ => bail!("Cannot read {object}: {}", status.message),
            },
        }
    }

    /// Fetches several objects concurrently, and returns the results in the order of `objects`.
    pub async fn get_all<'a>(
        &self,
        objects: impl IntoIterator<Item = &'a ObjectRef>,
    ) -> Result<Vec<Fetched>> {
        stream::iter(objects)
            .map(|object| self.get(object))
            .buffered(MAX_CONCURRENT_REQUESTS)
            .try_collect()
            .await
    }

    /// Lists the objects of several kinds that match a label selector.
    pub async fn list_all(
        &self,
        kinds: &[&Kind],
        namespace: &str,
        selector: &str,
    ) -> Result<Vec<Resource>> {
        stream::iter(kinds)
            .map(|kind| self.list(kind, namespace, selector))
            .buffered(MAX_CONCURRENT_REQUESTS)
            .try_concat()
            .await
    }

    /// Lists the objects of one kind, page by page.
    async fn list(&self, kind: &Kind, namespace: &str, selector: &str) -> Result<Vec<Resource>> {
        let cannot_list = format!("Cannot list {}.{}", kind.plural, kind.group);
        let mut params = ListParams::default().labels(selector).limit(PAGE_SIZE);
        let mut resources = Vec::new();

        loop {
            let request = Request::new(collection_path(kind, namespace)).list(&params)?;
            let mut page = match self.send(request).await.context(cannot_list.clone())? {
                Response::Accepted(page) => page,
                Response::Refused(status) if status.code == 403 => bail!(
                    "{cannot_list}: {}. \
                     Grant that, name the kinds to search with --kind, or use --claim.",
                    status.message
                ),
                Response::Refused(status) => bail!("{cannot_list}: {}", status.message),
            };

            let Some(Value::Array(items)) = page.get_mut("items") else {
                bail!(cannot_list);
            };
            for json in items.drain(..) {
                let kind = kind.clone();
                resources.push(Resource { kind, json });
            }

            // Kubernetes returns a `continue` token with every page but the last.
            match page["metadata"]["continue"].as_str() {
                None | Some("") => return Ok(resources),
                Some(token) => params = params.continue_token(token),
            }
        }
    }

    /// Sends a JSON merge patch.
    pub async fn patch(
        &self,
        object: &ObjectRef,
        body: &Value,
        mode: PatchMode,
    ) -> Result<Response> {
        let params = PatchParams {
            dry_run: mode == PatchMode::DryRun,
            field_manager: Some("regraft".into()),
            ..PatchParams::default()
        };
        let collection = Request::new(collection_path(&object.kind, &object.namespace));
        let request = collection.patch(&escape(&object.name), &params, &Patch::Merge(body))?;
        self.send(request).await
    }

    /// Sends a request. An API error is returned as [`Response::Refused`]; `Err` means that there
    /// was no readable response.
    async fn send(&self, request: http::Request<Vec<u8>>) -> Result<Response> {
        tracing::debug!("{} {}", request.method(), request.uri());
        let pending = self.client.request(request);
        let Ok(result) = tokio::time::timeout(REQUEST_TIMEOUT, pending).await else {
            bail!("no answer in {} seconds", REQUEST_TIMEOUT.as_secs());
        };

        match result {
            Ok(json) => Ok(Response::Accepted(json)),
            Err(kube::Error::Api(status)) => Ok(Response::Refused(status)),
            // Unwrap the error, since kube's message only repeats that of its source.
            Err(kube::Error::Service(source)) => Err(anyhow::Error::from_boxed(source)),
            Err(error) => Err(error.into()),
        }
    }
}

impl ObjectRef {
    /// Creates a reference. The namespace is ignored for a cluster-scoped kind.
    pub fn new(kind: &Kind, namespace: &str, name: &str) -> Self {
        let namespace = if kind.namespaced { namespace } else { "" };
        Self {
            kind: kind.clone(),
            namespace: namespace.to_owned(),
            name: name.to_owned(),
        }
    }
}

/// Formats the reference as `KIND.GROUP/NAME`, which kubectl accepts as an argument.
impl fmt::Display for ObjectRef {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}/{}", self.kind, self.name)
    }
}

/// Returns the URL path of a kind's collection, such as `/api/v1/namespaces/a/secrets`.
fn collection_path(kind: &Kind, namespace: &str) -> String {
    // Kubernetes serves the core group, whose name is empty, under `/api` instead of `/apis`.
    let mut path = if kind.group.is_empty() {
        format!("/api/{}", kind.version)
    } else {
        format!("/apis/{}", kind.api_version())
    };
    if kind.namespaced {
        path += &format!("/namespaces/{}", escape(namespace));
    }
    format!("{path}/{}", kind.plural)
}

fn escape(name: &str) -> String {
    utf8_percent_encode(name, ESCAPED).to_string()
}
