//! Stands between regraft and the lab's API server, so that a test can act between two requests.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::json;

use super::api;
use super::world::World;
use crate::harness::binary;

/// Runs `adopt`, and calls `before` with each request's method and URL before it passes that on.
pub fn adopt(
    world: &World,
    flags: &str,
    mut before: impl FnMut(&str, &str, &mut Child) -> Result<()>,
) -> Result<(Option<i32>, String)> {
    let server = TcpListener::bind("127.0.0.1:0")?;
    server.set_nonblocking(true)?;
    let kubeconfig = world.home.path().join("proxy.json");
    let stdout = world.home.path().join("stdout");
    let config = json!({
        "current-context": "proxy",
        "contexts": [
            {"name": "proxy", "context": {"cluster": "proxy", "namespace": world.namespace}},
        ],
        "clusters": [
            {"name": "proxy", "cluster": {"server": format!("http://{}", server.local_addr()?)}},
        ],
    });
    std::fs::write(&kubeconfig, config.to_string())?;
    let mut child = Command::new(binary()?)
        .args(
            ["crossplane", "adopt"]
                .into_iter()
                .chain(flags.split_whitespace()),
        )
        .env_clear()
        .env("KUBECONFIG", kubeconfig)
        .stdin(Stdio::null())
        .stdout(std::fs::File::create(&stdout)?)
        .spawn()?;
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok((status.code(), std::fs::read_to_string(stdout)?));
        }
        match server.accept() {
            Ok((stream, _)) => pass_on(stream, |method, url| before(method, url, &mut child))
                .inspect_err(|_| drop(child.kill()))?,
            Err(_) => std::thread::sleep(Duration::from_millis(5)),
        }
    }
}

/// One request for each connection, and one at a time. tiny_http stalls when many connections open
/// at once.
fn pass_on(mut stream: TcpStream, before: impl FnOnce(&str, &str) -> Result<()>) -> Result<()> {
    let mut reader = BufReader::new(&stream);
    let head: Vec<String> = reader
        .by_ref()
        .lines()
        .map_while(Result::ok)
        .take_while(|line| !line.is_empty())
        .collect();
    let mut words = head.first().context("no request")?.split(' ');
    let (method, url) = words.next().zip(words.next()).context("no URL")?;
    let header = |name: &str| {
        head.iter()
            .find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
    };
    let mut body = vec![0; header("content-length").map_or(Ok(0), str::parse)?];
    reader.read_exact(&mut body)?;
    before(method, url)?;
    let media_type = header("content-type").or(header("accept")).unwrap_or("*/*");
    let (status, body) = api::exchange(method, url, media_type, body)?;
    let head = format!(
        "HTTP/1.1 {status} -\r\nConnection: close\r\nContent-Length: {}\r\n\r\n",
        body.len()
    );
    // A killed client takes no answer.
    let _ = stream.write_all(&[head.as_bytes(), &body].concat());
    Ok(())
}
