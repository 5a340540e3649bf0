//! Law 4, judged by the engine: in every fixture, formatted code stays formatted, and so is what regraft adds.

use anyhow::{Result, ensure};

use crate::harness::{Case, Engine, Fixture};

#[test]
fn fixes_keep_every_fixture_formatted() -> Result<()> {
    let mut changed = 0;
    for entry in ignore::Walk::new(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures")) {
        let path = entry?.into_path();
        let Ok(text) = std::fs::read_to_string(&path) else {
            continue;
        };
        let input = text.split("-- expected --\n").next().unwrap_or_default();
        let flags = input
            .lines()
            .take_while(|line| !line.starts_with("-- "))
            .find_map(|line| line.strip_prefix('$'))
            .unwrap_or_default();
        // Links and base revisions are for the other harness, and `fmt` stops at a file that does not parse.
        if input.contains(" -> ")
            || input.contains("-- base:")
            || text.contains(" terraform/syntax-error ")
        {
            continue;
        }
        Case::with(Fixture::parse(input), Engine::Terraform, |case| {
            let Ok(before) = case.unformatted() else {
                return Ok(());
            };
            let files = case.files()?;
            case.regraft("fix", &flags.split_whitespace().collect::<Vec<_>>())?
                .exits_with(&[0, 1])?;
            changed += usize::from(case.files()? != files);
            let spoiled = &case.unformatted()? - &before;
            ensure!(
                spoiled.is_empty(),
                "{}: `fmt -check` now rejects {spoiled:?}",
                path.display()
            );
            Ok(())
        })?;
    }
    ensure!(changed > 20, "only {changed} fixtures were changed");
    Ok(())
}
