//! Packs the SDK into one text with `-- path --` markers, for `regraft rule new`.
//!
//! `cargo package` leaves out any folder that has a manifest of its own, so the host cannot embed
//! the SDK's files themselves.

use std::path::Path;

use anyhow::{Context, Result};

use crate::sources::read_folder;

/// Returns the SDK's files and the licence as one text, each preceded by its `-- path --` marker.
pub fn archive() -> Result<String> {
    let repository_root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let workspace: toml::Table =
        std::fs::read_to_string(repository_root.join("Cargo.toml"))?.parse()?;

    let mut archive = String::new();
    for (path, mut text) in read_folder("components/sdk")? {
        let name = path.trim_start_matches("components/sdk/");
        if name == "Cargo.toml" {
            text = standalone_manifest(&text, &workspace)?;
        }
        archive += &format!("-- {name} --\n{text}");
    }

    let licence = std::fs::read_to_string(repository_root.join("LICENSE"))?;
    Ok(format!("{archive}-- LICENSE --\n{licence}"))
}

/// Replaces each `KEY.workspace = true` in the manifest with the workspace's value, and removes the
/// inherited lints. The unpacked SDK is outside this workspace, so it cannot inherit them.
fn standalone_manifest(manifest: &str, workspace: &toml::Table) -> Result<String> {
    let mut standalone = String::new();
    for line in manifest
        .trim_end_matches("\n[lints]\nworkspace = true\n")
        .lines()
    {
        let Some(key) = line.strip_suffix(".workspace = true") else {
            standalone += &format!("{line}\n");
            continue;
        };
        let value = workspace["workspace"]["package"].get(key);
        let value = value.with_context(|| format!("the SDK cannot inherit `{key}`"))?;
        standalone += &format!("{key} = {value}\n");
    }
    Ok(standalone)
}
