//! Reads the JSON plan and state files that the user passes on the command line.
//!
//! This module only loads the text and words the errors; the callers deserialize it. Plans and
//! states can contain secrets, so error messages never quote their content.

use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, bail};
use serde_json::error::Category;

use super::encoding::{SavedAs, decode};

/// The magic bytes of a zip archive, which is the format of a binary plan file.
const ZIP_SIGNATURE: &[u8] = b"PK\x03\x04";

/// Reads the text of a file, or of stdin for `-`. It may be UTF-16, since PowerShell saves
/// redirected output that way.
pub fn read(file: &Path) -> Result<String> {
    let bytes = read_bytes(file).context("it cannot be read; check the path")?;
    if bytes.starts_with(ZIP_SIGNATURE) {
        bail!("it is a saved plan, not JSON; pass it through `terraform show -json`");
    }

    // Reject invalid UTF-8. Terraform and OpenTofu never write it, so the values must be corrupted,
    // and a rewritten state would preserve the corruption.
    let decoded = decode(bytes);
    if matches!(decoded.saved_as, SavedAs::PartlyUtf8(_)) {
        bail!("it is not UTF-8; save the engine's output unchanged");
    }

    Ok(decoded.text_without_bom().to_owned())
}

/// Describes why `text` could not be parsed.
///
/// Serde's own message is not used, because it can quote a secret value.
pub fn describe_error(text: &str, error: &serde_json::Error) -> String {
    if text.trim().is_empty() {
        return "it is empty".to_owned();
    }

    let place = format!("line {}, column {}", error.line(), error.column());
    match error.classify() {
        Category::Eof => "it is truncated".to_owned(),
        Category::Data => format!("it has an unknown format ({place})"),
        Category::Io | Category::Syntax => format!("it is not JSON ({place})"),
    }
}

fn read_bytes(file: &Path) -> std::io::Result<Vec<u8>> {
    if file != Path::new("-") {
        return std::fs::read(file);
    }

    let mut bytes = Vec::new();
    std::io::stdin().read_to_end(&mut bytes)?;
    Ok(bytes)
}
