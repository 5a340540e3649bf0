//! `regraft.toml`. Flags fill the same structure.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Result, anyhow, bail};
use serde::{Deserialize, Deserializer};

use super::{File, RuleSource, Tree};

pub const CONFIG_FILE: &str = "regraft.toml";

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct Config {
    #[serde(deserialize_with = "strings")]
    pub select: Vec<String>,
    #[serde(deserialize_with = "strings")]
    pub ignore: Vec<String>,
    #[serde(deserialize_with = "strings")]
    pub address: Vec<String>,
    /// Each root and state file of `--state`. A state is too fleeting for the file.
    #[serde(skip)]
    pub state: Vec<(PathBuf, PathBuf)>,
    pub base: Option<String>,
    #[serde(deserialize_with = "strings")]
    pub engine: Vec<String>,
    #[serde(deserialize_with = "strings")]
    pub to: Vec<String>,
    #[serde(deserialize_with = "options")]
    pub set: BTreeMap<String, String>,
    #[serde(deserialize_with = "super::rule_source::list")]
    pub rule: Vec<RuleSource>,
    /// Absolute, or relative to the repository.
    #[serde(deserialize_with = "strings")]
    pub schema: Vec<PathBuf>,
    pub fail_on: Option<FailOn>,
    #[serde(deserialize_with = "strings")]
    pub exclude: Vec<String>,
    #[serde(deserialize_with = "strings")]
    pub roots: Vec<String>,
    #[serde(deserialize_with = "strings")]
    pub modules: Vec<String>,
    /// Places whose calls regraft cannot read, and that call no module of this repository.
    #[serde(deserialize_with = "strings")]
    pub calls_nothing: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum FailOn {
    #[default]
    Error,
    Warning,
    Note,
    Never,
}

impl Config {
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

    /// The configuration that a tree holds, or the defaults.
    pub fn of(tree: &Tree) -> Result<Self> {
        Self::read(tree.get(CONFIG_FILE).map(|file| &**file))
    }

    pub(super) fn read(file: Option<&File>) -> Result<Self> {
        match file.map(File::text) {
            None => Ok(Self::default()),
            Some(Ok(text)) => Self::parse(text),
            Some(Err(cause)) => bail!("{CONFIG_FILE}: {cause}"),
        }
    }

    pub fn parse(text: &str) -> Result<Self> {
        let text = text.trim_start_matches('\u{feff}');
        let invalid = |error: toml::de::Error| {
            anyhow!(
                "{CONFIG_FILE}: {}\nMend that line, and run regraft again.",
                error.to_string().trim_end()
            )
        };
        let table: BTreeMap<toml::Spanned<String>, toml::Value> =
            toml::from_str(text).map_err(invalid)?;
        if let Some(key) = table
            .keys()
            .find(|key| !Self::KEYS.contains(&key.get_ref().as_str()))
        {
            let line = text[..key.span().start].matches('\n').count() + 1;
            bail!(
                "{CONFIG_FILE}:{line}: unknown key `{}`. {}",
                key.get_ref(),
                nearest(key.get_ref(), Self::KEYS)
            );
        }
        toml::from_str(text).map_err(invalid)
    }

    /// `select`, `address` and `engine` replace what the file says. The other lists add to it.
    pub fn overlay(mut self, flags: Self) -> Self {
        for (ours, theirs) in [
            (&mut self.select, flags.select),
            (&mut self.address, flags.address),
            (&mut self.engine, flags.engine),
        ] {
            if !theirs.is_empty() {
                *ours = theirs;
            }
        }
        self.ignore.extend(flags.ignore);
        self.state.extend(flags.state);
        self.to.extend(flags.to);
        self.set.extend(flags.set);
        self.rule.extend(flags.rule);
        self.schema.extend(flags.schema);
        Self {
            base: flags.base.or(self.base),
            fail_on: flags.fail_on.or(self.fail_on),
            ..self
        }
    }
}

/// A sentence that names the known word nearest to an unknown one.
pub fn nearest<'a>(unknown: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let likeness = |word: &&str| {
        strsim::jaro_winkler(unknown, word)
            .max(strsim::jaro_winkler(unknown, super::path::name(word)))
    };
    match known
        .into_iter()
        .max_by(|one, other| likeness(one).total_cmp(&likeness(other)))
    {
        Some(word) => format!("Did you mean `{word}`?"),
        None => "Leave it out.".to_owned(),
    }
}

/// One string, or a list of them.
fn strings<'de, D: Deserializer<'de>, T: From<String>>(input: D) -> Result<Vec<T>, D::Error> {
    let items = match toml::Value::deserialize(input)? {
        toml::Value::Array(items) => items,
        one => vec![one],
    };
    let strings = items
        .iter()
        .map(|item| item.as_str().map(|text| text.to_owned().into()));
    strings
        .collect::<Option<_>>()
        .ok_or_else(|| serde::de::Error::custom("expected a string, or a list of strings"))
}

/// A table, whose keys may be dotted or quoted, or a list of `KEY=VALUE` as on the command line.
fn options<'de, D: Deserializer<'de>>(input: D) -> Result<BTreeMap<String, String>, D::Error> {
    fn flatten(key: &str, value: &toml::Value, into: &mut BTreeMap<String, String>) -> Option<()> {
        match value {
            toml::Value::Table(table) => {
                return table.iter().try_for_each(|(name, value)| {
                    flatten(format!("{key}.{name}").trim_start_matches('.'), value, into)
                });
            }
            toml::Value::Array(items) if key.is_empty() => {
                return items.iter().try_for_each(|item| flatten(key, item, into));
            }
            toml::Value::Array(_) => return None,
            _ if key.is_empty() => value
                .as_str()?
                .split_once('=')
                .map(|(key, value)| into.insert(key.to_owned(), value.to_owned()))?,
            _ => into.insert(
                key.to_owned(),
                value
                    .as_str()
                    .map_or_else(|| value.to_string(), str::to_owned),
            ),
        };
        Some(())
    }
    let mut options = BTreeMap::new();
    flatten("", &toml::Value::deserialize(input)?, &mut options).ok_or_else(|| {
        serde::de::Error::custom(
            "expected a table of options, such as `terraform.import-switch = true`",
        )
    })?;
    Ok(options)
}
