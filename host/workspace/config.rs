//! Parses `regraft.toml`, the optional configuration file at the repository root.
//!
//! Command-line flags are collected into the same [`Config`] type, and [`Config::overlay`] merges
//! them with the settings from the file.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Result, anyhow, bail};
use serde::de::Error;
use serde::{Deserialize, Deserializer};

use super::{File, RuleSource, Tree, path};
use crate::syntax::without_bom;

pub const CONFIG_FILE: &str = "regraft.toml";

/// The settings of one run. Each field is named after its TOML key and its command-line flag.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct Config {
    #[serde(deserialize_with = "deserialize_strings")]
    pub select: Vec<String>,
    #[serde(deserialize_with = "deserialize_strings")]
    pub ignore: Vec<String>,
    #[serde(deserialize_with = "deserialize_strings")]
    pub address: Vec<String>,
    /// The values of `--state`. `regraft.toml` has no such key, because state files quickly go
    /// stale.
    #[serde(skip)]
    pub state: Vec<StateFile>,
    pub base: Option<String>,
    #[serde(deserialize_with = "deserialize_strings")]
    pub engine: Vec<String>,
    #[serde(deserialize_with = "deserialize_strings")]
    pub to: Vec<String>,
    #[serde(deserialize_with = "deserialize_options")]
    pub set: BTreeMap<String, String>,
    #[serde(deserialize_with = "super::rule_source::deserialize_list")]
    pub rule: Vec<RuleSource>,
    /// The files with provider schemas. A path is absolute, or relative to the repository.
    #[serde(deserialize_with = "deserialize_strings")]
    pub schema: Vec<PathBuf>,
    pub fail_on: Option<FailOn>,
    #[serde(deserialize_with = "deserialize_strings")]
    pub exclude: Vec<String>,
    #[serde(deserialize_with = "deserialize_strings")]
    pub roots: Vec<String>,
    #[serde(deserialize_with = "deserialize_strings")]
    pub modules: Vec<String>,
    /// The paths whose module calls regraft cannot read, but which the user declares to call no
    /// module of this repository.
    #[serde(deserialize_with = "deserialize_strings")]
    pub calls_nothing: Vec<String>,
}

/// The minimum severity at which a finding makes the run fail.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum FailOn {
    #[default]
    Error,
    Warning,
    Note,
    Never,
}

/// One value of `--state ROOT=FILE`.
#[derive(Clone, Debug)]
pub struct StateFile {
    pub root: PathBuf,
    pub file: PathBuf,
}

impl Config {
    /// The valid top-level keys of `regraft.toml`.
    pub const KEYS: [&str; 14] = [
        "address",
        "select",
        "ignore",
        "base",
        "engine",
        "to",
        "set",
        "rule",
        "schema",
        "fail-on",
        "exclude",
        "roots",
        "modules",
        "calls-nothing",
    ];

    /// Reads `regraft.toml` from a tree. Returns the defaults if the file does not exist.
    pub fn from_tree(tree: &Tree) -> Result<Self> {
        Self::read(tree.get(CONFIG_FILE).map(AsRef::as_ref))
    }

    pub(super) fn read(file: Option<&File>) -> Result<Self> {
        let Some(file) = file else {
            return Ok(Self::default());
        };

        match file.text() {
            Ok(text) => Self::parse(text),
            Err(cause) => bail!("{CONFIG_FILE}: {cause}"),
        }
    }

    /// Parses the text of a `regraft.toml`.
    pub fn parse(text: &str) -> Result<Self> {
        let text = without_bom(text);
        check_keys(text)?;
        toml::from_str(text).map_err(describe_toml_error)
    }

    /// Merges command-line flags into the settings from the file.
    ///
    /// `select`, `address`, `engine`, `base` and `fail-on` replace the file's value. The other
    /// flags extend it.
    pub fn overlay(mut self, flags: Self) -> Self {
        replace_unless_empty(&mut self.select, flags.select);
        replace_unless_empty(&mut self.address, flags.address);
        replace_unless_empty(&mut self.engine, flags.engine);

        self.ignore.extend(flags.ignore);
        self.state.extend(flags.state);
        self.to.extend(flags.to);
        self.set.extend(flags.set);
        self.rule.extend(flags.rule);
        self.schema.extend(flags.schema);

        self.base = flags.base.or(self.base);
        self.fail_on = flags.fail_on.or(self.fail_on);
        self
    }
}

/// Returns a "Did you mean" sentence that suggests the known word closest to `unknown`.
pub fn suggest_nearest<'a>(unknown: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let best = known
        .into_iter()
        .max_by(|one, other| similarity(unknown, one).total_cmp(&similarity(unknown, other)));

    match best {
        Some(word) => format!("Did you mean `{word}`?"),
        None => "Leave it out.".to_owned(),
    }
}

/// Scores the similarity of two words from 0 to 1. A known word such as `aws/tags` is also compared
/// by its last segment, `tags`.
fn similarity(unknown: &str, known: &str) -> f64 {
    let to_whole = strsim::jaro_winkler(unknown, known);
    let to_last_part = strsim::jaro_winkler(unknown, path::name(known));
    to_whole.max(to_last_part)
}

/// Returns an error for the first unknown key, with its line number and a suggested correction.
fn check_keys(text: &str) -> Result<()> {
    let table: BTreeMap<toml::Spanned<String>, toml::Value> =
        toml::from_str(text).map_err(describe_toml_error)?;

    for key in table.keys() {
        let name = key.get_ref().as_str();
        if !Config::KEYS.contains(&name) {
            let line = text[..key.span().start].matches('\n').count() + 1;
            let suggestion = suggest_nearest(name, Config::KEYS);
            bail!("{CONFIG_FILE}:{line}: unknown key `{name}`. {suggestion}");
        }
    }
    Ok(())
}

fn describe_toml_error(error: toml::de::Error) -> anyhow::Error {
    anyhow!(
        "{CONFIG_FILE}: {}\nMend that line, and run regraft again.",
        error.to_string().trim_end()
    )
}

fn replace_unless_empty(setting: &mut Vec<String>, flag: Vec<String>) {
    if !flag.is_empty() {
        *setting = flag;
    }
}

/// Deserializes a list, or a single value as a list of one.
pub(super) fn one_or_many<'de, D: Deserializer<'de>>(
    input: D,
) -> Result<Vec<toml::Value>, D::Error> {
    match toml::Value::deserialize(input)? {
        toml::Value::Array(items) => Ok(items),
        single => Ok(vec![single]),
    }
}

/// Deserializes one string, or a list of them.
fn deserialize_strings<'de, D: Deserializer<'de>, T: From<String>>(
    input: D,
) -> Result<Vec<T>, D::Error> {
    let mut strings = Vec::new();
    for item in one_or_many(input)? {
        let toml::Value::String(text) = item else {
            return Err(D::Error::custom("expected a string, or a list of strings"));
        };
        strings.push(text.into());
    }
    Ok(strings)
}

/// Deserializes the `set` key into a map from dotted option names to values.
///
/// These forms are equivalent:
///
/// ```text
/// set = { terraform.import-switch = true }
/// set = { "terraform.import-switch" = true }
/// set = ["terraform.import-switch=true"]
/// ```
fn deserialize_options<'de, D: Deserializer<'de>>(
    input: D,
) -> Result<BTreeMap<String, String>, D::Error> {
    let value = toml::Value::deserialize(input)?;

    let mut options = BTreeMap::new();
    match collect_options("", &value, &mut options) {
        Some(()) => Ok(options),
        None => Err(D::Error::custom(
            "expected a table of options, such as `terraform.import-switch = true`",
        )),
    }
}

/// Recursively flattens `value` into `options`. Returns `None` if the value has an invalid shape.
///
/// `key` is the dotted path to `value`, and is empty at the top level.
fn collect_options(
    key: &str,
    value: &toml::Value,
    options: &mut BTreeMap<String, String>,
) -> Option<()> {
    match value {
        toml::Value::Table(table) => {
            for (name, value) in table {
                let key = format!("{key}.{name}");
                // At the top level `key` is empty, which leaves a leading dot.
                collect_options(key.trim_start_matches('.'), value, options)?;
            }
        }
        toml::Value::Array(items) if key.is_empty() => {
            for item in items {
                collect_options(key, item, options)?;
            }
        }
        // A list is allowed only at the top level, not as the value of an option.
        toml::Value::Array(_) => return None,
        // A top-level string has the form `NAME=VALUE`, as on the command line.
        _ if key.is_empty() => {
            let (key, text) = value.as_str()?.split_once('=')?;
            options.insert(key.to_owned(), text.to_owned());
        }
        toml::Value::String(text) => {
            options.insert(key.to_owned(), text.clone());
        }
        // A boolean, a number or a date is stored as its TOML text.
        other => {
            options.insert(key.to_owned(), other.to_string());
        }
    }
    Some(())
}
