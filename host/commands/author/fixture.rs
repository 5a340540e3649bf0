//! Reads and runs *fixtures*, for `regraft rule test` and the tests of the built-in rules. A
//! fixture is a test case: a small repository, and the findings and diff that are expected for it.
//!
//! A fixture is stored as an [`archive`]. The `$` line of flags, the files of the base revision
//! and the expected output are optional:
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
use similar::TextDiff;

use super::archive::{self, Files};
use super::flags::FixtureFlags;
use super::trial::{Revisions, RulesUnderTest, TrialSetup};
use super::{laws, snapshot};
use crate::report::Report;
use crate::workspace::encoding::decode;

/// The name in the marker above the expected result.
const EXPECTED: &str = "expected";
/// The path prefix of the files in the base revision, which the other files are compared with.
const BASE_PREFIX: &str = "base:";

const DID_NOT_RUN: &str = "The rule did not run: no directory here has what it declared. \
    Compare its provider, types or patterns with the files, and with their `required_providers`.\n";

/// A parsed fixture file.
pub struct Fixture {
    path: PathBuf,
    /// All the text above the expected result.
    input: String,
    pub expected: String,
    flags: FixtureFlags,
    revisions: Revisions,
}

/// The result of running the rules on a fixture.
pub struct FixtureResult {
    /// The findings and the diff, in the same format as the expected output.
    pub actual: String,
    /// The difference between the expected and actual output, or `None` if they match.
    pub difference: Option<String>,
    /// A message for each violation of a law (an invariant that applies to every fixture).
    pub broken_laws: Vec<String>,
    pub report: Report,
}

impl Fixture {
    /// Reads and parses a fixture file.
    pub fn read(path: &Path) -> Result<Self> {
        let bytes = std::fs::read(path).context("it cannot be read")?;
        let text = decode(bytes).text_without_bom().replace("\r\n", "\n");

        // Split at `-- expected --`. Everything below it is output, even a line that looks like a
        // marker.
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
        let archive = archive::split(&input);
        let revisions = split_into_revisions(archive.files);
        ensure!(
            !revisions.head.is_empty(),
            "it holds no file. Start each with a line such as `-- main.tf --`"
        );

        let flags = FixtureFlags::from_preamble(&archive.preamble)?;
        ensure!(
            flags.check.base.is_none(),
            "it has no history for `--base`. Give the base's files as `-- {BASE_PREFIX}main.tf --`"
        );

        Ok(Self {
            path: path.to_owned(),
            input,
            expected: snapshot::trim_line_ends(&expected),
            flags,
            revisions,
        })
    }

    /// Returns the files to check.
    pub fn files(&self) -> &Files {
        &self.revisions.head
    }

    /// Returns the files of the base revision, which are empty if the fixture has no base.
    pub fn base_files(&self) -> &Files {
        &self.revisions.base
    }

    /// Returns the command-line arguments on the fixture's `$` lines.
    pub fn flag_words(&self) -> &[String] {
        &self.flags.words
    }

    /// Runs the rules on the fixture's files, checks the laws, and compares the result.
    pub fn run(&self, tested: RulesUnderTest) -> Result<FixtureResult> {
        let setup = TrialSetup::new(tested, &self.flags)?;
        let trial = setup.run(self.revisions.clone())?;
        let broken_laws = laws::find_violations(&trial, &setup)?;

        let actual = match tested {
            RulesUnderTest::BuiltIn(_) => snapshot::render_built_in(&trial)?,
            RulesUnderTest::ThirdParty(_) => {
                let untrusted_report = setup.without_trust().check(&self.revisions)?;
                snapshot::render_third_party(&trial, &untrusted_report)?
            }
        };

        let mut difference = describe_difference(&self.expected, &actual);
        if let Some(difference) = &mut difference
            && !trial.rule_ran
        {
            *difference += DID_NOT_RUN;
        }

        Ok(FixtureResult {
            actual,
            difference,
            broken_laws,
            report: trial.report,
        })
    }

    /// Replaces the expected output in the fixture's file with `result`.
    pub fn write_expected(&self, result: &str) -> Result<()> {
        let text = format!("{}-- {EXPECTED} --\n{result}", self.input);
        std::fs::write(&self.path, text).context("it cannot be written")
    }
}

fn ensure_paths_are_unique(input: &str) -> Result<()> {
    let mut seen_paths = BTreeSet::new();
    for path in input.lines().filter_map(archive::parse_marker) {
        ensure!(
            seen_paths.insert(path),
            "it holds `{path}` twice. Give one of the two another name"
        );
    }
    Ok(())
}

/// Splits an archive's files into the base revision (`base:` paths) and the head revision.
fn split_into_revisions(files: Files) -> Revisions {
    let mut revisions = Revisions::default();
    for (path, text) in files {
        match path.strip_prefix(BASE_PREFIX) {
            Some(path) => revisions.base.insert(path.to_owned(), text),
            None => revisions.head.insert(path, text),
        };
    }
    revisions
}

/// Returns a diff of the expected and actual output, or `None` if they match. If there is no
/// expected output yet, returns the actual output instead of a diff.
fn describe_difference(expected: &str, actual: &str) -> Option<String> {
    if expected == actual {
        return None;
    }
    if expected.is_empty() {
        return Some(actual.to_owned());
    }
    let diff = TextDiff::from_lines(expected, actual);
    Some(diff.unified_diff().header("expected", "actual").to_string())
}
