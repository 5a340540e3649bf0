//! Stands between regraft and the lab's API server, so that a test can act between two requests.

use std::process::{Child, Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use serde_json::json;
use tiny_http::{Response, Server};

use super::api;
use super::world::World;
use crate::harness::binary;

/// Runs `adopt`, and calls `before` with each request's method and URL before it passes that on.
pub fn adopt(
    world: &World,
    flags: &str,
    mut before: impl FnMut(&str, &str, &mut Child) -> Result<()>,
) -> Result<(Option<i32>, String)> {
    let server = Server::http("127.0.0.1:0").map_err(|error| anyhow!(error))?;
    let (kubeconfig, stdout) = (world.home.path().join("proxy.json"), world.home.path().join("stdout"));
    let config = json!({
        "current-context": "proxy",
        "contexts": [{"name": "proxy", "context": {"cluster": "proxy", "namespace": world.namespace}}],
        "clusters": [{"name": "proxy", "cluster": {"server": format!("http://{}", server.server_addr())}}],
    });
    std::fs::write(&kubeconfig, config.to_string())?;
    let mut child = Command::new(binary()?)
        .args(["crossplane", "adopt"].into_iter().chain(flags.split_whitespace()))
        .env_clear()
        .env("KUBECONFIG", kubeconfig)
        .stdin(Stdio::null())
        .stdout(std::fs::File::create(&stdout)?)
        .spawn()?;
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok((status.code(), std::fs::read_to_string(stdout)?));
        }
        let Some(mut request) = server.recv_timeout(Duration::from_millis(50))? else { continue };
        let (method, url, mut body) = (request.method().to_string(), request.url().to_owned(), Vec::new());
        request.as_reader().read_to_end(&mut body)?;
        before(&method, &url, &mut child).inspect_err(|_| drop(child.kill()))?;
        let header = if body.is_empty() { "Accept" } else { "Content-Type" };
        let media_type = request.headers().iter().find(|it| it.field.equiv(header)).map(|it| it.value.as_str());
        let (status, body) = api::exchange(&method, &url, media_type.unwrap_or("*/*"), body).context(url)?;
        // tiny_http can leave a connection unserved while others stay open.
        let close: tiny_http::Header = "Connection: close".parse().map_err(|()| anyhow!("bad header"))?;
        // A killed client takes no answer.
        let _ = request.respond(Response::from_data(body).with_status_code(status).with_header(close));
    }
}
