//! The command-line interface of `regraft rule new`, `regraft rule build` and `regraft rule test`.
//!
//! This file defines the flags and prints the results. `commands::author` does the work.

use std::path::{Display, Path, PathBuf};

use anyhow::{Result, bail};

use super::{Exit, terminal};
use crate::commands::author::{self, BuiltRule, Fixture, Language, Project, RulesUnderTest};

#[derive(clap::Subcommand)]
pub(super) enum Rule {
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
pub(super) struct Test {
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

impl Rule {
    pub fn run(self) -> Result<Exit> {
        match self {
            Self::New { name, lang } => start_rule(&name, lang),
            Self::Build { folder } => build_rule(&folder),
            Self::Test(test) => test.run(),
        }
    }
}

/// Creates a rule project, and prints the commands that the author should run next.
fn start_rule(folder: &Path, language: Language) -> Result<Exit> {
    author::scaffold(folder, language)?;

    let name = folder.display();
    let change_folder = format!("cd {name}");
    let mut steps = vec![change_folder.as_str()];
    match language {
        Language::Python => {
            steps.push("python3 -m venv .venv && .venv/bin/pip install -r requirements.txt");
        }
        Language::Js => steps.push("npm ci"),
        Language::Rust | Language::Toml => {}
    }
    if language != Language::Toml {
        steps.push("regraft rule build");
    }
    steps.push("regraft rule test");

    terminal::print(&format!("Started {name}. Next:\n\n{}", indent(steps)))?;
    Ok(Exit::Done)
}

/// Builds the rule, and prints the path and SHA-256 digest of its file.
fn build_rule(folder: &Path) -> Result<Exit> {
    let project = Project::open(folder)?;
    let rule = project.build()?;

    let verb = match project.language() {
        Language::Toml => "Checked",
        Language::Rust | Language::Python | Language::Js => "Built",
    };
    let file = folder.join(rule.file.file_name().unwrap_or_default());
    let file = display_path(&file);
    terminal::print(&format!("{verb} {file}\nsha256 = \"{}\"\n", rule.sha256))?;
    Ok(Exit::Done)
}

/// The outcome of a fixture that did not fail.
enum FixturePass {
    AsExpected,
    /// The output differed, and `--update` saved it as the new expected output.
    Updated {
        difference: String,
    },
}

impl Test {
    fn run(self) -> Result<Exit> {
        let project = Project::open(&self.folder)?;
        let rule = self.load_rule(&project)?;
        let fixtures = project.fixtures()?;

        let mut failed = 0;
        for path in &fixtures {
            match self.run_fixture(path, &rule) {
                Ok(FixturePass::AsExpected) => print_status("ok", path, "")?,
                Ok(FixturePass::Updated { difference }) => {
                    print_status("updated", path, &difference)?
                }
                Err(error) => {
                    failed += 1;
                    print_status("FAILED", path, &format!("{error:#}"))?;
                }
            }
        }

        let passed = fixtures.len() - failed;
        terminal::print(&format!("{passed} passed, {failed} failed\n"))?;
        Ok(Exit::from_success(failed == 0))
    }

    /// Loads the file given with `--rule`. Without that flag, reuses the last build if it is up to
    /// date, and otherwise builds the rule.
    fn load_rule(&self, project: &Project) -> Result<BuiltRule> {
        if let Some(file) = &self.rule {
            return BuiltRule::load(file);
        }
        match project.find_fresh_component() {
            Some(file) => BuiltRule::load(&file),
            None => project.build(),
        }
    }

    /// Runs one fixture. A failing fixture is returned as an error that describes the failure.
    fn run_fixture(&self, path: &Path, rule: &BuiltRule) -> Result<FixturePass> {
        let fixture = Fixture::read(path)?;
        let result = fixture.run(RulesUnderTest::ThirdParty(rule))?;
        if !result.broken_laws.is_empty() {
            bail!(result.broken_laws.join("\n"));
        }

        let Some(difference) = result.difference else {
            return Ok(FixturePass::AsExpected);
        };
        if !self.update {
            bail!("{difference}If the result is right, pass `--update`.");
        }

        fixture.write_expected(&result.actual)?;
        Ok(FixturePass::Updated { difference })
    }
}

fn print_status(status: &str, fixture: &Path, details: &str) -> Result<()> {
    let details = indent(details.lines());
    // The width is that of the longest status, `updated`.
    terminal::print(&format!("{status:7} {}\n{details}", display_path(fixture)))
}

fn indent<'a>(lines: impl IntoIterator<Item = &'a str>) -> String {
    lines
        .into_iter()
        .map(|line| format!("    {line}\n"))
        .collect()
}

/// Shows a path without a leading `./`.
fn display_path(path: &Path) -> Display<'_> {
    path.strip_prefix(".").unwrap_or(path).display()
}
