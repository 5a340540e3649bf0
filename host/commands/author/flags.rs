//! Parses the command-line flags of a fixture (a rule's test case).
//!
//! The flags are those of `regraft check`, plus `--unsafe`. They are written above the fixture's
//! first file, on lines that start with `$`:
//!
//! ```text
//! $ --to widget@2 --unsafe
//! -- main.tf --
//! ```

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
                // Keep only the first line. The rest is usage text that does not apply to a
                // fixture.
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

    /// Returns `config` overridden by the flags. Paths that name one of the fixture's files are
    /// resolved against the repository root `top`.
    pub fn override_config(&self, config: Config, top: &Path) -> Result<Config> {
        let mut flags = self.check.clone();
        for file in flags.rule.iter_mut().chain(&mut flags.schema) {
            resolve_in_fixture(file, top);
        }

        let mut config = config.overlay(flags.to_config()?);
        for StateFile { file: state, .. } in &mut config.state {
            resolve_in_fixture(state, top);
        }
        for schema in &mut config.schema {
            resolve_in_fixture(schema, top);
        }
        Ok(config)
    }
}

/// Replaces `file` with `top/file` if the fixture contains that file.
fn resolve_in_fixture(file: &mut PathBuf, top: &Path) {
    let path_in_fixture = top.join(&file);
    if path_in_fixture.is_file() {
        *file = path_in_fixture;
    }
}

/// Splits a line at unquoted whitespace and removes the quotes, so `--set 'a=b c'` becomes
/// `["--set", "a=b c"]`.
fn split_words(line: &str) -> Vec<String> {
    let mut words = Vec::new();
    let mut word = String::new();
    let mut open_quote = None;

    for character in line.chars() {
        match open_quote {
            Some(quote) if character == quote => open_quote = None,
            None if character == '"' || character == '\'' => open_quote = Some(character),
            None if character.is_whitespace() => words.push(std::mem::take(&mut word)),
            // Any character inside quotes, or an ordinary one outside them.
            _ => word.push(character),
        }
    }

    words.push(word);
    words.retain(|word| !word.is_empty());
    words
}
