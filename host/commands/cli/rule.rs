//! `regraft rule new`, `build` and `test`.

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, ensure};
use clap::Parser;

use super::flags::CheckFlags;
use super::{Exit, terminal};
use crate::commands::author::{self, Built, Fixture, Language, Project};

const DID_NOT_RUN: &str = "The rule did not run: no directory here has what it declared. \
    Compare its provider, types or patterns with the files, and with their `required_providers`.\n";

#[derive(clap::Subcommand)]
pub enum Rule {
    /// Start a rule in a new folder, with a fixture and a release workflow
    New {
        /// The folder, and the first part of each rule id
        name: PathBuf,
        /// What to write it in
        #[arg(long, value_enum, default_value_t)]
        lang: Language,
    },
    /// Make the component, NAME.wasm
    Build {
        /// The rule's folder
        #[arg(value_name = "DIR", default_value = ".")]
        folder: PathBuf,
    },
    /// Run the fixtures in tests/ through the sandbox, after a build if one is due
    Test(Test),
}

#[derive(clap::Args)]
pub struct Test {
    /// The rule's folder
    #[arg(value_name = "DIR", default_value = ".")]
    folder: PathBuf,
    /// Write each fixture's result as what it expects
    #[arg(long)]
    update: bool,
    /// Test this .wasm or .toml file, and build nothing
    #[arg(long, value_name = "FILE")]
    rule: Option<PathBuf>,
}

/// A fixture's `$` line.
#[derive(Parser)]
#[command(no_binary_name = true, disable_help_flag = true)]
struct FixtureFlags {
    #[command(flatten)]
    flags: CheckFlags,
}

impl Rule {
    pub(super) fn run(self) -> Result<Exit> {
        match self {
            Self::New { name, lang } => {
                author::scaffold(&name, lang)?;
                let steps = match lang {
                    Language::Toml => "",
                    Language::Rust => "    regraft rule build\n",
                    Language::Python => {
                        "    python3 -m venv .venv && .venv/bin/pip install -r requirements.txt\n    regraft rule build\n"
                    }
                    Language::Js => "    npm ci\n    regraft rule build\n",
                };
                let name = name.display();
                terminal::print(&format!(
                    "Started {name}. Next:\n\n    cd {name}\n{steps}    regraft rule test\n"
                ))?;
            }
            Self::Build { folder } => {
                let project = Project::open(&folder)?;
                let built = project.build()?;
                let file = folder.join(built.file.file_name().unwrap_or_default());
                let done = if project.language() == Language::Toml {
                    "Checked"
                } else {
                    "Built"
                };
                terminal::print(&format!(
                    "{done} {}\nsha256 = \"{}\"\n",
                    shown(&file),
                    built.sha256
                ))?;
            }
            Self::Test(test) => return test.run(),
        }
        Ok(Exit::Done)
    }
}

impl Test {
    fn run(self) -> Result<Exit> {
        let project = Project::open(&self.folder)?;
        let rule = self
            .rule
            .clone()
            .or_else(|| project.fresh())
            .map_or_else(|| project.build(), |it| Built::load(&it))?;
        let fixtures = project.fixtures()?;
        let mut failed = 0;
        for path in &fixtures {
            let (verdict, details) = self.try_fixture(path, &rule).unwrap_or_else(|error| {
                failed += 1;
                ("FAILED", format!("{error:#}"))
            });
            let details: String = details
                .lines()
                .map(|line| format!("    {line}\n"))
                .collect();
            terminal::print(&format!("{verdict:7} {}\n{details}", shown(path)))?;
        }
        terminal::print(&format!(
            "{} passed, {failed} failed\n",
            fixtures.len() - failed
        ))?;
        Ok(if failed == 0 {
            Exit::Done
        } else {
            Exit::Findings
        })
    }

    /// The verdict, and what to show below it.
    fn try_fixture(&self, path: &Path, rule: &Built) -> Result<(&'static str, String)> {
        let fixture = Fixture::read(path)?;
        let flags = FixtureFlags::try_parse_from(&fixture.flags).map_err(|error| {
            let cause = error
                .to_string()
                .lines()
                .next()
                .unwrap_or_default()
                .replacen("error: ", "", 1);
            anyhow!("its `$` line takes the flags of `check`: {cause}")
        })?;
        if let Some(word) = flags.flags.paths.first() {
            return Err(anyhow!(
                "its `$` line takes only flags, and `{}` is none",
                word.display()
            ));
        }
        let outcome = fixture.run(rule, &flags.flags.config()?)?;
        ensure!(
            outcome.broken_laws.is_empty(),
            outcome.broken_laws.join("\n")
        );
        if outcome.result == fixture.expected {
            return Ok(("ok", String::new()));
        }
        let diff = similar::TextDiff::from_lines(&fixture.expected, &outcome.result);
        let change = match fixture.expected.is_empty() {
            true => outcome.result.clone(),
            false => diff.unified_diff().header("expected", "actual").to_string(),
        };
        let details = change + if outcome.ran { "" } else { DID_NOT_RUN };
        ensure!(
            self.update,
            "{details}If the result is right, pass `--update`."
        );
        fixture
            .expect(&outcome.result)
            .map(|()| ("updated", details))
    }
}

fn shown(path: &Path) -> std::path::Display<'_> {
    path.strip_prefix(".").unwrap_or(path).display()
}
