//! Reads `regraft.toml`. The flags of the command line fill the same structure.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Result, anyhow, bail};
use serde::de::Error;
use serde::{Deserialize, Deserializer};

use super::{File, RuleSource, Tree, path};
use crate::syntax::without_bom;

pub const CONFIG_FILE: &str = "regraft.toml";

/// The settings of one run. Each field has the name of its key and of its flag.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct Config {
    #[serde(deserialize_with = "deserialize_strings")]
    pub select: Vec<String>,
    #[serde(deserialize_with = "deserialize_strings")]
    pub ignore: Vec<String>,
    #[serde(deserialize_with = "deserialize_strings")]
    pub address: Vec<String>,
    /// Each root and state file of `--state`. The file has no such key, as a state is soon stale.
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
    /// The places whose calls regraft cannot read, and that call no module of this repository.
    #[serde(deserialize_with = "deserialize_strings")]
    pub calls_nothing: Vec<String>,
}

/// The least severity of a finding that makes a run fail.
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
    /// The keys that the file may have.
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

    /// Reads the configuration that a tree holds. Without one, returns the defaults.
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

    /// Lays the flags over the settings of the file. `select`, `address` and `engine` replace what
    /// the file says, and the other lists add to it.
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

/// Returns a sentence that suggests the known word which is most like an unknown one.
pub fn suggest_nearest<'a>(unknown: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let best = known
        .into_iter()
        .max_by(|one, other| similarity(unknown, one).total_cmp(&similarity(unknown, other)));

    match best {
        Some(word) => format!("Did you mean `{word}`?"),
        None => "Leave it out.".to_owned(),
    }
}

/// Scores how alike two words are. A known word such as `aws/tags` also counts as `tags`.
fn similarity(unknown: &str, known: &str) -> f64 {
    let to_whole = strsim::jaro_winkler(unknown, known);
    let to_last_part = strsim::jaro_winkler(unknown, path::name(known));
    to_whole.max(to_last_part)
}

/// Rejects a key that is not known, with its line and a suggestion.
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

/// Deserializes `set`. It is a table, whose keys may be dotted or quoted, or a list of `KEY=VALUE`
/// as on the command line.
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

/// Adds the options in `value`, which is under the dotted `key`. The key is empty at the top.
/// Returns `None` if the value has the wrong shape.
fn collect_options(
    key: &str,
    value: &toml::Value,
    options: &mut BTreeMap<String, String>,
) -> Option<()> {
    match value {
        toml::Value::Table(table) => {
            for (name, value) in table {
                let key = format!("{key}.{name}");
                collect_options(key.trim_start_matches('.'), value, options)?;
            }
        }
        toml::Value::Array(items) if key.is_empty() => {
            for item in items {
                collect_options(key, item, options)?;
            }
        }
        toml::Value::Array(_) => return None,
        _ if key.is_empty() => {
            let (key, text) = value.as_str()?.split_once('=')?;
            options.insert(key.to_owned(), text.to_owned());
        }
        toml::Value::String(text) => {
            options.insert(key.to_owned(), text.clone());
        }
        other => {
            options.insert(key.to_owned(), other.to_string());
        }
    }
    Some(())
}
