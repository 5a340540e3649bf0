//! The lab's API server, as its administrator.

use std::sync::LazyLock;

use anyhow::{Result, ensure};
use kube::config::{KubeConfigOptions, Kubeconfig};
use serde_json::Value;
use tokio::runtime::Runtime;

use crate::harness::Lab;

/// A kubectl for each object would be too slow for a thousand.
pub struct Api {
    runtime: Runtime,
    client: kube::Client,
}

thread_local! {
    static API: LazyLock<Api> = LazyLock::new(|| Api::connect().expect("cannot reach the lab"));
}

impl Api {
    fn connect() -> Result<Self> {
        let file = Kubeconfig::read_from(Lab::get()?.kubeconfig())?;
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()?;
        let client = runtime.block_on(async {
            let mut config =
                kube::Config::from_custom_kubeconfig(file, &KubeConfigOptions::default()).await?;
            // The server is on loopback, and kube's own client refuses its self-signed certificate.
            (config.accept_invalid_certs, config.proxy_url) = (true, None);
            anyhow::Ok(kube::Client::try_from(config)?)
        })?;
        Ok(Self { runtime, client })
    }
}

/// The status and the body of the answer. The media type is the body's, or else the one to accept.
pub fn exchange(
    method: &str,
    path: &str,
    media_type: &str,
    body: Vec<u8>,
) -> Result<(u16, Vec<u8>)> {
    let header = if body.is_empty() {
        "Accept"
    } else {
        "Content-Type"
    };
    let request = http::Request::builder()
        .method(method)
        .uri(path)
        .header(header, media_type)
        .body(body.into())?;
    API.with(|api| {
        api.runtime.block_on(async {
            let response = api.client.send(request).await?;
            Ok((
                response.status().as_u16(),
                response.into_body().collect_bytes().await?.to_vec(),
            ))
        })
    })
}

fn call(method: &str, path: &str, media_type: &str, body: Option<&Value>) -> Result<Value> {
    let (status, body) = exchange(
        method,
        path,
        media_type,
        body.map(Value::to_string).unwrap_or_default().into(),
    )?;
    ensure!(
        status < 300,
        "{method} {path}: {}",
        String::from_utf8_lossy(&body)
    );

    Ok(serde_json::from_slice(&body)?)
}

pub fn get(path: &str) -> Result<Value> {
    call("GET", path, "application/json", None)
}

pub fn post(path: &str, object: &Value) -> Result<Value> {
    call("POST", path, "application/json", Some(object))
}

pub fn delete(path: &str) -> Result<()> {
    call("DELETE", path, "application/json", None).map(drop)
}

pub fn merge(path: &str, patch: &Value) -> Result<()> {
    call("PATCH", path, "application/merge-patch+json", Some(patch)).map(drop)
}

/// By server-side apply, as a composition does.
pub fn apply(object: &Value) -> Result<()> {
    let path = format!("{}?fieldManager=composition&force=true", path_of(object));
    call("PATCH", &path, "application/apply-patch+yaml", Some(object)).map(drop)
}

pub fn path_of(object: &Value) -> String {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let root = if object["apiVersion"] == "v1" {
        "api"
    } else {
        "apis"
    };
    let scope = object["metadata"]["namespace"]
        .as_str()
        .map(|namespace| format!("/namespaces/{namespace}"))
        .unwrap_or_default();
    let version = text(&object["apiVersion"]);
    let plural = text(&object["kind"]).to_lowercase() + "s";
    format!(
        "/{root}/{version}{scope}/{plural}/{}",
        text(&object["metadata"]["name"])
    )
}
