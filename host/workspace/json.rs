//! Reads the plans and states that a person hands over as JSON.

use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, bail};
use serde_json::error::Category;

use super::encoding::{SavedAs, decode};

/// The first bytes of a zip archive, which is what a saved plan is.
const ZIP_SIGNATURE: &[u8] = b"PK\x03\x04";

/// Reads the text of a file, or of stdin for `-`. It may be UTF-16, since PowerShell saves
/// redirected output that way.
pub fn read(file: &Path) -> Result<String> {
    let bytes = read_bytes(file).context("it cannot be read; check the path")?;
    if bytes.starts_with(ZIP_SIGNATURE) {
        bail!("it is a saved plan, not JSON; pass it through `terraform show -json`");
    }

    // The engines write only UTF-8. Other bytes mean that something has altered the values, and a
    // rewritten state would keep the damage.
    let decoded = decode(bytes);
    if matches!(decoded.saved_as, SavedAs::PartlyUtf8(_)) {
        bail!("it is not UTF-8; save the engine's output unchanged");
    }

    Ok(decoded.without_mark().to_owned())
}

/// Describes why `text` could not be parsed. It avoids serde's own message, which can quote a
/// secret value.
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
