//! Reads the flags of a fixture, from the lines above its files that start with `$`.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use clap::Parser;

use crate::commands::cli::CheckFlags;
use crate::workspace::{Config, StateFile};

#[derive(Parser)]
#[command(no_binary_name = true, disable_help_flag = true)]
pub(super) struct FixtureFlags {
    #[command(flatten)]
    pub check: CheckFlags,
    /// Apply the unsafe patches too. For a third party's rule, they always are.
    #[arg(long = "unsafe")]
    pub allow_unsafe: bool,
    /// The words that these flags were parsed from.
    #[arg(skip)]
    pub words: Vec<String>,
}

impl FixtureFlags {
    /// Parses the words of every line that starts with `$`.
    pub fn from_preamble(preamble: &str) -> Result<Self> {
        let mut words = Vec::new();
        for line in preamble.lines() {
            if let Some(flags) = line.strip_prefix('$') {
                words.extend(split_words(flags));
            }
        }

        match Self::try_parse_from(&words) {
            Ok(flags) => Ok(Self { words, ..flags }),
            Err(error) => {
                // The rest of clap's message is a usage, which does not fit a fixture.
                let message = error.to_string();
                let first_line = message.lines().next().unwrap_or_default();
                let cause = first_line.replacen("error: ", "", 1);
                bail!("its `$` line takes the flags of `check`: {cause}");
            }
        }
    }

    /// Returns the folders to check, in the repository at `top`.
    pub fn folders_in(&self, top: &Path) -> Vec<PathBuf> {
        if self.check.paths.is_empty() {
            return vec![top.to_owned()];
        }
        self.check.paths.iter().map(|path| top.join(path)).collect()
    }

    /// Lays the flags over the fixture's own `regraft.toml`, in the repository at `top`.
    pub fn lay_over(&self, config: Config, top: &Path) -> Result<Config> {
        let mut flags = self.check.clone();
        for file in flags.rule.iter_mut().chain(&mut flags.schema) {
            prefer_file_of_fixture(file, top);
        }

        let mut config = config.overlay(flags.to_config()?);
        for StateFile { file: state, .. } in &mut config.state {
            prefer_file_of_fixture(state, top);
        }
        for schema in &mut config.schema {
            prefer_file_of_fixture(schema, top);
        }
        Ok(config)
    }
}

/// Points a path at the fixture's own file of that name, if it has one.
fn prefer_file_of_fixture(file: &mut PathBuf, top: &Path) {
    let own = top.join(&file);
    if own.is_file() {
        *file = own;
    }
}

/// Splits a line at white space, but not inside quotes. The quotes are dropped.
fn split_words(line: &str) -> Vec<String> {
    let mut words = Vec::new();
    let mut word = String::new();
    let mut open_quote = None;

    for character in line.chars() {
        match open_quote {
            Some(quote) if character == quote => open_quote = None,
            None if character == '"' || character == '\'' => open_quote = Some(character),
            None if character.is_whitespace() => words.push(std::mem::take(&mut word)),
            _ => word.push(character),
        }
    }

    words.push(word);
    words.retain(|word| !word.is_empty());
    words
}
