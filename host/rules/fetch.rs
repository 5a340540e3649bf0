//! Loads a third-party rule from a file or URL, and verifies its SHA-256 digest.
//!
//! `Sandbox::load` calls this for each configured rule. A URL must be pinned to a digest, which is
//! also its key in the download cache.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::cache::{Cache, digest};
use crate::workspace::{CONFIG_FILE, RuleLocation, RuleSource};

const LARGEST_RULE: usize = 64 << 20;
const DOWNLOAD_TIME: Duration = Duration::from_secs(300);

/// Returns the bytes of a rule. A relative path starts at `checkout`.
pub fn read_rule(source: &RuleSource, checkout: &Path, cache: &Cache) -> Result<Vec<u8>> {
    match (&source.origin, &source.sha256) {
        (RuleLocation::Path(path), None) => read_file(&checkout.join(path)),
        (RuleLocation::Path(path), Some(pinned)) => {
            verify_digest(source, read_file(&checkout.join(path))?, pinned)
        }
        // This always fails. The download only serves to tell the user which digest to pin.
        (RuleLocation::Url(url), None) => {
            let needed = format!("a `url` needs a `sha256` in {CONFIG_FILE}");
            let served = digest(&download(url).context(needed.clone())?);
            bail!(
                "{needed}. To pin what it serves now, add this line to its `[[rule]]`:\n\n\
                 sha256 = \"{served}\""
            )
        }
        (RuleLocation::Url(url), Some(pinned)) => {
            if let Some(bytes) = cache.download(pinned) {
                return Ok(bytes);
            }
            let bytes = verify_digest(source, download(url)?, pinned)?;
            cache.store_download(&bytes);
            Ok(bytes)
        }
    }
}

/// Returns the bytes if they match the pinned digest, and fails otherwise.
fn verify_digest(source: &RuleSource, bytes: Vec<u8>, pinned: &str) -> Result<Vec<u8>> {
    let actual = digest(&bytes);
    if actual == pinned {
        return Ok(bytes);
    }

    // Retry with LF line endings, since Git for Windows checks out TOML rules with CRLF.
    if source.origin.is_toml()
        && let Ok(text) = str::from_utf8(&bytes)
    {
        let committed = text.replace("\r\n", "\n").into_bytes();
        if digest(&committed) == pinned {
            return Ok(committed);
        }
    }

    bail!(
        "its digest is not the `sha256` in {CONFIG_FILE}, {pinned}. Find out why it changed. \
         If you mean to use it, the line is:\n\nsha256 = \"{actual}\""
    )
}

fn read_file(file: &Path) -> Result<Vec<u8>> {
    let metadata = file.metadata().map_err(unreadable)?;
    ensure!(
        metadata.is_file(),
        "it is not a file. Name a .toml rule, or the .wasm that `regraft rule build` makes"
    );
    ensure!(metadata.len() <= LARGEST_RULE as u64, too_large());
    std::fs::read(file).map_err(unreadable)
}

fn download(url: &str) -> Result<Vec<u8>> {
    tracing::debug!("downloading {url}");
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    runtime.block_on(transfer(url)).map_err(|error| {
        anyhow!(
            "the download failed ({}). Check the URL, or commit the file and use `path`",
            error.root_cause()
        )
    })
}

/// Performs the HTTP request. No credentials are sent, so the server never sees the user's token.
async fn transfer(url: &str) -> Result<Vec<u8>> {
    let client = crate::https::client(url)
        .timeout(DOWNLOAD_TIME)
        .user_agent(concat!("regraft/", env!("CARGO_PKG_VERSION")))
        .build()?;
    let mut response = client.get(url).send().await?;
    let status = response.status();
    ensure!(status.is_success(), "the server answered {status}");

    let mut bytes = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        bytes.extend_from_slice(&chunk);
        ensure!(bytes.len() <= LARGEST_RULE, too_large());
    }
    Ok(bytes)
}

fn unreadable(error: std::io::Error) -> anyhow::Error {
    anyhow!("{error}. Check the path")
}

fn too_large() -> String {
    format!("it is larger than {} MiB", LARGEST_RULE >> 20)
}
