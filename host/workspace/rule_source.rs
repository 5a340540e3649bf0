//! A third party's rule, as `regraft.toml` or `--rule` names it.

use std::fmt;
use std::path::{Path, PathBuf};

use serde::de::Error;
use serde::{Deserialize, Deserializer};

use super::nearest;

const KEYS: [&str; 4] = ["path", "url", "sha256", "trust"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RuleSource {
    pub origin: Origin,
    /// In lower case.
    pub sha256: Option<String>,
    /// The user takes the rule's word on what its edits do to resources.
    pub trust: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Origin {
    /// Absolute, or relative to the repository.
    Path(PathBuf),
    Url(String),
}

impl RuleSource {
    pub fn file(path: impl Into<PathBuf>) -> Self {
        Self {
            origin: Origin::Path(path.into()),
            sha256: None,
            trust: false,
        }
    }

    pub fn path(&self) -> Option<&Path> {
        if let Origin::Path(path) = &self.origin {
            Some(path)
        } else {
            None
        }
    }

    fn from_toml(value: &toml::Value) -> Result<Self, String> {
        let table = match value {
            toml::Value::String(url) if is_url(url) => {
                return Ok(Self {
                    origin: Origin::Url(url.clone()),
                    sha256: None,
                    trust: false,
                });
            }
            toml::Value::String(path) => return Ok(Self::file(path)),
            toml::Value::Table(table) => table,
            _ => return Err("expected a path, or a `[[rule]]` table".to_owned()),
        };
        if let Some(key) = table.keys().find(|key| !KEYS.contains(&key.as_str())) {
            return Err(format!(
                "unknown key `{key}` in `[[rule]]`. {}",
                nearest(key, KEYS)
            ));
        }
        let text = |key: &str| {
            let value = table.get(key).map(|it| {
                it.as_str()
                    .ok_or(format!("`{key}` in `[[rule]]` must be a string"))
            });
            value.transpose()
        };
        let origin = match (text("path")?, text("url")?) {
            (Some(path), None) => Origin::Path(path.into()),
            (None, Some(url)) if is_url(url) => Origin::Url(url.to_owned()),
            (None, Some(url)) => {
                return Err(format!(
                    "`{url}` must start with `https://`; for a file, use `path`"
                ));
            }
            _ => return Err("a `[[rule]]` needs either `path` or `url`".to_owned()),
        };
        let sha256 = text("sha256")?.map(str::to_ascii_lowercase);
        if let Some(digest) = sha256
            .as_ref()
            .filter(|it| it.len() != 64 || !it.bytes().all(|it| it.is_ascii_hexdigit()))
        {
            return Err(format!(
                "`{digest}`, the `sha256` of {origin}, is not 64 hexadecimal digits"
            ));
        }
        let trust = table.get("trust").map_or(Some(false), toml::Value::as_bool);
        Ok(Self {
            origin,
            sha256,
            trust: trust.ok_or("`trust` in `[[rule]]` must be true or false")?,
        })
    }
}

impl Origin {
    pub fn is_toml(&self) -> bool {
        let name = match self {
            Self::Path(path) => path.to_string_lossy(),
            Self::Url(url) => url.split(['?', '#']).next().unwrap_or_default().into(),
        };
        name.to_ascii_lowercase().ends_with(".toml")
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Path(path) => path.display().fmt(out),
            Self::Url(url) => url.fmt(out),
        }
    }
}

fn is_url(text: &str) -> bool {
    text.starts_with("https://") || text.starts_with("http://")
}

/// One path or table, or a list of them.
pub(super) fn list<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<RuleSource>, D::Error> {
    let items = match toml::Value::deserialize(input)? {
        toml::Value::Array(items) => items,
        one => vec![one],
    };
    // The parser points at the first entry, whichever is at fault.
    let fault = |index: usize, cause: String| match index {
        0 => D::Error::custom(cause),
        _ => D::Error::custom(format!("in entry {} of this list, {cause}", index + 1)),
    };
    items
        .iter()
        .enumerate()
        .map(|(index, item)| RuleSource::from_toml(item).map_err(|it| fault(index, it)))
        .collect()
}
