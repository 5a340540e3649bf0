//! Reads the plans and states that a person hands over.

use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, bail};

/// The text of a file, or of stdin for `-`. PowerShell saves redirected output as UTF-16, so that is read too.
pub fn read(file: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    match file == Path::new("-") {
        true => std::io::stdin().read_to_end(&mut bytes),
        false => std::fs::File::open(file).and_then(|mut open| open.read_to_end(&mut bytes)),
    }
    .context("it cannot be read; check the path")?;
    let wide = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
        String::from_utf16(&rest.chunks_exact(2).map(|pair| unit([pair[0], pair[1]])).collect::<Vec<_>>()).ok()
    };
    let text = match &bytes[..] {
        [b'P', b'K', 3, 4, ..] => bail!("it is a saved plan, not JSON; pass it through `terraform show -json`"),
        [0xff, 0xfe, rest @ ..] => wide(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => wide(rest, u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => String::from_utf8(rest.to_vec()).ok(),
    };
    text.context("it is not text in UTF-8 or UTF-16; save it again")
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
