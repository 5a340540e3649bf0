//! Reads the plans and states that a person hands over.

use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::encoding::{SavedAs, decode};

/// The text of a file, or of stdin for `-`. PowerShell saves redirected output as UTF-16, so that is read too.
pub fn read(file: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    match file == Path::new("-") {
        true => std::io::stdin().read_to_end(&mut bytes),
        false => std::fs::File::open(file).and_then(|mut open| open.read_to_end(&mut bytes)),
    }
    .context("it cannot be read; check the path")?;
    ensure!(
        !bytes.starts_with(b"PK\x03\x04"),
        "it is a saved plan, not JSON; pass it through `terraform show -json`"
    );
    let decoded = decode(bytes);
    // The engines write only UTF-8, so something has altered the values, and a rewritten state would keep the damage.
    ensure!(
        !matches!(decoded.saved_as, SavedAs::PartlyUtf8(_)),
        "it is not UTF-8; save the engine's output unchanged"
    );
    Ok(decoded.without_mark().to_owned())
}

/// The cause of a parse error, without serde's own words, which can quote a value.
pub fn fault(text: &str, error: &serde_json::Error) -> String {
    let place = format!("line {}, column {}", error.line(), error.column());
    match error.classify() {
        _ if text.trim().is_empty() => "it is empty".to_owned(),
        serde_json::error::Category::Eof => "it is truncated".to_owned(),
        serde_json::error::Category::Data => format!("it has an unknown format ({place})"),
        _ => format!("it is not JSON ({place})"),
    }
}
