//! Parses the `rule` setting, which specifies where third-party rules are loaded from.
//!
//! Each entry in `regraft.toml` is a path, a URL, or a table that can also pin a digest and mark
//! the rule as trusted. The `--rule` flag produces the same [`RuleSource`] type.
//!
//! ```toml
//! rule = ["rules/tags.toml", { url = "https://example.com/acme.wasm", sha256 = "..." }]
//! ```

use std::fmt;
use std::path::{Path, PathBuf};

use serde::Deserializer;
use serde::de::Error;

use super::config::one_or_many;
use super::suggest_nearest;

/// The keys of a `[[rule]]` table.
const KEYS: [&str; 4] = ["path", "url", "sha256", "trust"];
/// The hexadecimal digits in a SHA-256 digest.
const DIGEST_LENGTH: usize = 64;

/// The location and trust settings of one third-party rule.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RuleSource {
    pub origin: RuleLocation,
    /// The expected SHA-256 digest of the rule, in lowercase hexadecimal.
    pub sha256: Option<String>,
    /// Whether the user trusts the rule's own claims about how its edits affect resources.
    pub trust: bool,
}

/// Where a rule is read from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RuleLocation {
    /// A path that is absolute, or relative to the repository.
    Path(PathBuf),
    Url(String),
}

impl RuleSource {
    /// Creates the source for an untrusted rule in a local file.
    pub fn file(path: impl Into<PathBuf>) -> Self {
        Self::untrusted(RuleLocation::Path(path.into()))
    }

    /// Returns the path of the rule, unless it comes from a URL.
    pub fn path(&self) -> Option<&Path> {
        match &self.origin {
            RuleLocation::Path(path) => Some(path),
            RuleLocation::Url(_) => None,
        }
    }

    fn untrusted(origin: RuleLocation) -> Self {
        Self {
            origin,
            sha256: None,
            trust: false,
        }
    }

    fn from_toml(value: &toml::Value) -> Result<Self, String> {
        match value {
            toml::Value::String(url) if is_url(url) => {
                Ok(Self::untrusted(RuleLocation::Url(url.clone())))
            }
            toml::Value::String(path) => Ok(Self::file(path)),
            toml::Value::Table(table) => Self::from_table(table),
            _ => Err("expected a path, or a `[[rule]]` table".to_owned()),
        }
    }

    fn from_table(table: &toml::Table) -> Result<Self, String> {
        if let Some(key) = table.keys().find(|key| !KEYS.contains(&key.as_str())) {
            let suggestion = suggest_nearest(key, KEYS);
            return Err(format!("unknown key `{key}` in `[[rule]]`. {suggestion}"));
        }

        let origin = RuleLocation::from_table(table)?;

        let sha256 = optional_string(table, "sha256")?.map(str::to_ascii_lowercase);
        if let Some(digest) = &sha256
            && !is_digest(digest)
        {
            return Err(format!(
                "`{digest}`, the `sha256` of {origin}, is not 64 hexadecimal digits"
            ));
        }

        let trust = match table.get("trust") {
            None => false,
            Some(toml::Value::Boolean(trust)) => *trust,
            Some(_) => return Err("`trust` in `[[rule]]` must be true or false".to_owned()),
        };

        Ok(Self {
            origin,
            sha256,
            trust,
        })
    }
}

impl RuleLocation {
    /// Returns whether the path or URL has a `.toml` extension, ignoring any query string or
    /// fragment.
    pub fn is_toml(&self) -> bool {
        let name = match self {
            Self::Path(path) => path.to_string_lossy(),
            Self::Url(url) => url.split(['?', '#']).next().unwrap_or_default().into(),
        };
        name.to_ascii_lowercase().ends_with(".toml")
    }

    fn from_table(table: &toml::Table) -> Result<Self, String> {
        let path = optional_string(table, "path")?;
        let url = optional_string(table, "url")?;

        match (path, url) {
            (Some(path), None) => Ok(Self::Path(path.into())),
            (None, Some(url)) if is_url(url) => Ok(Self::Url(url.to_owned())),
            (None, Some(url)) => Err(format!(
                "`{url}` must start with `https://`; for a file, use `path`"
            )),
            _ => Err("a `[[rule]]` needs either `path` or `url`".to_owned()),
        }
    }
}

impl fmt::Display for RuleLocation {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Path(path) => path.display().fmt(formatter),
            Self::Url(url) => url.fmt(formatter),
        }
    }
}

/// Deserializes one path or table, or a list of them.
pub(super) fn deserialize_list<'de, D: Deserializer<'de>>(
    input: D,
) -> Result<Vec<RuleSource>, D::Error> {
    let mut sources = Vec::new();

    for (number, item) in (1..).zip(one_or_many(input)?) {
        match RuleSource::from_toml(&item) {
            Ok(source) => sources.push(source),
            Err(cause) if number == 1 => return Err(D::Error::custom(cause)),
            // Add the entry's number, because the TOML parser always points at the first entry.
            Err(cause) => {
                let message = format!("in entry {number} of this list, {cause}");
                return Err(D::Error::custom(message));
            }
        }
    }
    Ok(sources)
}

fn optional_string<'t>(table: &'t toml::Table, key: &str) -> Result<Option<&'t str>, String> {
    match table.get(key) {
        None => Ok(None),
        Some(toml::Value::String(text)) => Ok(Some(text)),
        Some(_) => Err(format!("`{key}` in `[[rule]]` must be a string")),
    }
}

fn is_url(text: &str) -> bool {
    text.starts_with("https://") || text.starts_with("http://")
}

fn is_digest(text: &str) -> bool {
    text.len() == DIGEST_LENGTH && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}
