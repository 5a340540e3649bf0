//! Gets a third party's rule from its file or its URL, and checks its digest.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::cache::{self, Cache};
use crate::workspace::{CONFIG_FILE, Origin, RuleSource};

const LARGEST_RULE: usize = 64 << 20;

/// A relative path starts at `top`.
pub fn bytes(source: &RuleSource, top: &Path, cache: &Cache) -> Result<Vec<u8>> {
    let mut bytes = match (&source.origin, &source.sha256) {
        (Origin::Path(path), _) => read(&top.join(path))?,
        (Origin::Url(url), None) => {
            let needed = format!("a `url` needs a `sha256` in {CONFIG_FILE}");
            let digest = cache::digest(&download(url).context(needed.clone())?);
            bail!(
                "{needed}. To pin what it serves now, add this line to its `[[rule]]`:\n\nsha256 = \"{digest}\""
            );
        }
        (Origin::Url(url), Some(digest)) => match cache.download(digest) {
            Some(bytes) => return Ok(bytes),
            None => download(url)?,
        },
    };
    if let Some(pinned) = &source.sha256 {
        if source.origin.is_toml() && cache::digest(&bytes) != *pinned {
            // Git for Windows checks a committed table out with CRLF.
            let committed =
                str::from_utf8(&bytes).map(|text| text.replace("\r\n", "\n").into_bytes());
            bytes = committed
                .ok()
                .filter(|it| cache::digest(it) == *pinned)
                .unwrap_or(bytes);
        }
        let actual = cache::digest(&bytes);
        ensure!(
            *pinned == actual,
            "its digest is not the `sha256` in {CONFIG_FILE}, {pinned}. Find out why it changed. \
             If you mean to use it, the line is:\n\nsha256 = \"{actual}\""
        );
    }
    if source.path().is_none() {
        cache.keep_download(&bytes);
    }
    Ok(bytes)
}

fn read(file: &Path) -> Result<Vec<u8>> {
    let unreadable = |error| anyhow!("{error}. Check the path");
    let metadata = file.metadata().map_err(unreadable)?;
    ensure!(
        metadata.is_file(),
        "it is not a file. Name a .toml rule, or the .wasm that `regraft rule build` makes"
    );
    ensure!(metadata.len() <= LARGEST_RULE as u64, too_large());
    std::fs::read(file).map_err(unreadable)
}

/// Sends no credential: a rule's host has no claim to the user's token.
fn download(url: &str) -> Result<Vec<u8>> {
    tracing::debug!("downloading {url}");
    let transfer = async {
        let client = crate::https::client(url)
            .timeout(Duration::from_secs(300))
            .user_agent(concat!("regraft/", env!("CARGO_PKG_VERSION")));
        let mut response = client.build()?.get(url).send().await?;
        ensure!(
            response.status().is_success(),
            "the server answered {}",
            response.status()
        );
        let mut bytes = Vec::new();
        while let Some(chunk) = response.chunk().await? {
            bytes.extend_from_slice(&chunk);
            ensure!(bytes.len() <= LARGEST_RULE, too_large());
        }
        Ok(bytes)
    };
    let result = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?
        .block_on(transfer);
    result.map_err(|error| {
        anyhow!(
            "the download failed ({}). Check the URL, or commit the file and use `path`",
            error.root_cause()
        )
    })
}

fn too_large() -> String {
    format!("it is larger than {} MiB", LARGEST_RULE >> 20)
}
