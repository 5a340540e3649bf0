//! Asks the engine whether formatted code stays formatted, and whether what regraft adds is too.

use std::path::Path;

use anyhow::{Result, ensure};
use regraft::commands::author::{self, archive};

use crate::harness::{Case, Engine, Fixture};

#[test]
fn fixes_keep_every_fixture_formatted() -> Result<()> {
    let mut changed = 0;
    for entry in ignore::Walk::new(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures")) {
        let path = entry?.into_path();
        if path.extension().is_none_or(|ending| ending != "txt") {
            continue;
        }

        let fixture = author::Fixture::read(&path)?;
        if !can_be_formatted(&fixture) {
            continue;
        }

        let files = Fixture::from_files(fixture.files());
        let has_changed = Case::with(files, Engine::Terraform, |case| {
            fix_and_check_format(case, fixture.flag_words(), &path)
        })?;
        changed += usize::from(has_changed);
    }

    ensure!(changed > 20, "only {changed} fixtures were changed");
    Ok(())
}

/// The lab makes no links and no base, and `fmt` stops at a file that does not parse.
fn can_be_formatted(fixture: &author::Fixture) -> bool {
    let has_link = fixture.files().keys().any(|name| archive::is_link(name));
    let has_syntax_error = fixture.expected.contains(" terraform/syntax-error ");
    !has_link && !has_syntax_error && fixture.base_files().is_empty()
}

/// Runs `fix`, and fails if `fmt` then rejects a file that it took before. Returns whether any file
/// has changed.
fn fix_and_check_format(case: &Case, flags: &[String], fixture: &Path) -> Result<bool> {
    let Ok(unformatted_before) = case.unformatted() else {
        return Ok(false);
    };
    let files_before = case.files()?;

    let flags: Vec<&str> = flags.iter().map(String::as_str).collect();
    case.regraft("fix", &flags)?.exits_with(&[0, 1])?;

    let spoiled = &case.unformatted()? - &unformatted_before;
    ensure!(
        spoiled.is_empty(),
        "{}: `fmt -check` now rejects {spoiled:?}",
        fixture.display()
    );

    Ok(case.files()? != files_before)
}
