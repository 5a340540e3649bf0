//! One test of a rule: a small repository, and what the rule is expected to make of it.
//!
//! A fixture is an archive. Only its files are required:
//!
//! ```text
//! $ --to widget@2
//! -- base:main.tf --
//! The file as the base has it.
//! -- main.tf --
//! The file to check.
//! -- expected --
//! The findings and the diff.
//! ```

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::archive::{self, Files};
use super::trial::TrialSetup;
use super::{BuiltRule, laws, snapshot};
use crate::workspace::Config;
use crate::workspace::encoding::decode;

/// The name in the marker above the expected result.
const EXPECTED: &str = "expected";
/// Starts the path of a file that belongs to the base.
const BASE_PREFIX: &str = "base:";

pub(crate) struct Fixture {
    path: PathBuf,
    /// All the text above the expected result.
    input: String,
    pub expected: String,
    /// The words of the line that starts with `$`.
    pub flags: Vec<String>,
    files: Files,
    base_files: Files,
}

/// What a rule made of a fixture.
pub(crate) struct FixtureResult {
    /// The findings and the diff, in the form of the expected result.
    pub actual: String,
    pub broken_laws: Vec<String>,
    /// False if no directory has what the rule declared an interest in.
    pub rule_ran: bool,
}

impl Fixture {
    pub fn read(path: &Path) -> Result<Self> {
        let bytes = std::fs::read(path).context("it cannot be read")?;
        let text = decode(bytes).without_mark().replace("\r\n", "\n");

        let mut lines = text.lines();
        let mut input = String::new();
        for line in lines.by_ref() {
            if archive::parse_marker(line) == Some(EXPECTED) {
                break;
            }
            input += line;
            input += "\n";
        }
        let expected = Vec::from_iter(lines).join("\n");

        ensure_paths_are_unique(&input)?;
        let (preamble, all_files) = archive::split(&input);
        let mut files = Files::new();
        let mut base_files = Files::new();
        for (path, text) in all_files {
            match path.strip_prefix(BASE_PREFIX) {
                Some(path) => base_files.insert(path.to_owned(), text),
                None => files.insert(path, text),
            };
        }
        ensure!(
            !files.is_empty(),
            "it holds no file. Start each with a line such as `-- main.tf --`"
        );

        Ok(Self {
            path: path.to_owned(),
            input,
            expected: snapshot::trim_line_ends(&expected),
            flags: parse_flags(&preamble),
            files,
            base_files,
        })
    }

    /// Runs a rule on the fixture's files, and checks the laws.
    pub fn run(&self, rule: &BuiltRule, flags: &Config) -> Result<FixtureResult> {
        ensure!(
            flags.base.is_none(),
            "it has no history for `--base`. Give the base's files as `-- {BASE_PREFIX}main.tf --`"
        );

        let trusted_setup = TrialSetup {
            rule,
            flags,
            base_files: &self.base_files,
            trust: true,
        };
        let trusted = trusted_setup.run(self.files.clone())?;
        let broken_laws = laws::find_broken(&trusted, &trusted_setup)?;

        // The result also shows what becomes of each patch for a user who does not trust the rule.
        let untrusted_setup = TrialSetup {
            trust: false,
            ..trusted_setup
        };
        let untrusted = untrusted_setup.run(self.files.clone())?;

        Ok(FixtureResult {
            actual: snapshot::render(&trusted, &untrusted)?,
            broken_laws,
            rule_ran: trusted.rule_ran,
        })
    }

    /// Rewrites the fixture's file, so that it expects this result.
    pub fn write_expected(&self, result: &str) -> Result<()> {
        let text = format!("{}-- {EXPECTED} --\n{result}", self.input);
        std::fs::write(&self.path, text).context("it cannot be written")
    }
}

fn ensure_paths_are_unique(input: &str) -> Result<()> {
    let mut seen = BTreeSet::new();
    for path in input.lines().filter_map(archive::parse_marker) {
        ensure!(
            seen.insert(path),
            "it holds `{path}` twice. Give one of the two another name"
        );
    }
    Ok(())
}

/// Returns the words of every line that starts with `$`.
fn parse_flags(preamble: &str) -> Vec<String> {
    let mut flags = Vec::new();
    for line in preamble.lines() {
        if let Some(words) = line.strip_prefix('$') {
            flags.extend(split_words(words));
        }
    }
    flags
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
