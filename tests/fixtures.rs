//! Runs each fixture in `tests/fixtures/` as a test, through the harness of `regraft rule test`.
//!
//! `cargo test --test fixtures NAME` runs those whose path holds NAME. With `UPDATE_EXPECT=1`, each
//! one's result is written as what it expects.

#[path = "cli/json_schema.rs"]
mod json_schema;

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use libtest_mimic::{Arguments, Failed, Trial};
use regraft::commands::author::{Fixture, RulesUnderTest};
use regraft::rules::{STACK_SIZE, Sandbox};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures");
const CACHE: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/cache");

/// It needs a history with dates, which `cli/rollout.rs` makes.
const RULE_WITHOUT_FIXTURE: &str = "terraform/stale-migration";

fn main() -> Result<ExitCode> {
    // SAFETY: no other thread has started yet.
    unsafe { std::env::set_var("REGRAFT_CACHE_DIR", CACHE) };
    let sandbox = Arc::new(Sandbox::load(&[], None)?);

    let mut tests = vec![Trial::test("every_rule_has_a_fixture", || {
        every_rule_has_a_fixture().map_err(to_failure)
    })];
    for path in find_fixtures()? {
        let sandbox = sandbox.clone();
        tests.push(Trial::test(test_name(&path)?, move || {
            run_fixture(&path, &sandbox).map_err(to_failure)
        }));
    }

    Ok(libtest_mimic::run(&Arguments::from_args(), tests).exit_code())
}

fn run_fixture(path: &Path, sandbox: &Arc<Sandbox>) -> Result<()> {
    let fixture = Fixture::read(path)?;

    // As in the binary, the rules run in a pool whose threads have a larger stack.
    let pool = rayon::ThreadPoolBuilder::new()
        .stack_size(STACK_SIZE)
        .build()?;
    let result = pool.install(|| fixture.run(RulesUnderTest::BuiltIn(sandbox)))?;
    json_schema::assert_is_a_report(&serde_json::to_value(&result.report)?);

    let mut failures = result.broken_laws;
    if let Some(difference) = result.difference {
        if std::env::var_os("UPDATE_EXPECT").is_some() {
            fixture.write_expected(&result.actual)?;
        } else {
            failures.push(format!(
                "{difference}If this is right, set UPDATE_EXPECT=1."
            ));
        }
    }
    if !failures.is_empty() {
        bail!(failures.join("\n"));
    }
    Ok(())
}

fn every_rule_has_a_fixture() -> Result<()> {
    let mut expected_results = String::new();
    for path in find_fixtures()? {
        expected_results += &Fixture::read(&path)?.expected;
    }

    let rules = list_rules()?;
    ensure!(!rules.is_empty());

    for rule in rules {
        let is_shown = expected_results.contains(&format!(" {rule} "));
        ensure!(
            is_shown || rule == RULE_WITHOUT_FIXTURE,
            "no fixture shows {rule}"
        );
    }
    Ok(())
}

/// Returns the ids that `regraft rules` prints above its first blank line.
fn list_rules() -> Result<Vec<String>> {
    let empty_folder = tempfile::tempdir()?;
    let output = Command::new(env!("CARGO_BIN_EXE_regraft"))
        .arg("rules")
        .current_dir(&empty_folder)
        .output()?;

    let mut rules = Vec::new();
    for line in String::from_utf8(output.stdout)?.lines() {
        let Some(id) = line.split_whitespace().next() else {
            break;
        };
        rules.push(id.to_owned());
    }
    Ok(rules)
}

fn find_fixtures() -> Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for entry in ignore::Walk::new(FOLDER) {
        let path = entry?.into_path();
        if path.extension().is_some_and(|ending| ending == "txt") {
            paths.push(path);
        }
    }

    ensure!(!paths.is_empty(), "{FOLDER} holds no fixture");

    paths.sort();
    Ok(paths)
}

/// Names a test after its fixture, as in `kubernetes/ingress`.
fn test_name(path: &Path) -> Result<String> {
    let name = path.strip_prefix(FOLDER)?.with_extension("");
    Ok(name.to_string_lossy().replace('\\', "/"))
}

fn to_failure(error: anyhow::Error) -> Failed {
    Failed::from(format!("{error:#}"))
}
