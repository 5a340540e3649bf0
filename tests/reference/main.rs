//! Runs the example on every rule's page, and generates the rule reference from the pages.
//!
//! `example.rs` says how to write an example. After you edit a page, write the reference anew with
//! `UPDATE_EXPECT=1 cargo test --test reference`.

mod document;
mod example;
mod pages;
mod repo;

use std::path::Path;
use std::{env, fs};

use anyhow::{Result, bail, ensure};
use rayon::prelude::*;
use similar::TextDiff;

use crate::example::{Example, Files, Remedy};
use crate::pages::{Catalog, Page};
use crate::repo::Repo;

const REFERENCE: &str = "docs/reference/rules.md";

/// The rule that needs an old commit, which a page cannot show.
const STALE_MIGRATION: &str = "terraform/stale-migration";

#[test]
fn every_rule_has_an_example_that_holds() -> Result<()> {
    let catalog = Catalog::load()?;

    let failures: Vec<String> = catalog
        .pages
        .par_iter()
        .filter_map(describe_failure)
        .collect();

    ensure!(failures.is_empty(), "{}", failures.join("\n\n"));
    Ok(())
}

#[test]
fn the_reference_matches_the_pages() -> Result<()> {
    let expected = document::render(&Catalog::load()?);
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(REFERENCE);

    if env::var_os("UPDATE_EXPECT").is_some() {
        fs::write(&path, &expected)?;
    }

    ensure!(
        fs::read_to_string(&path)? == expected,
        "{REFERENCE} is stale: run `UPDATE_EXPECT=1 cargo test --test reference`"
    );
    Ok(())
}

fn describe_failure(page: &Page) -> Option<String> {
    let error = run_example(page).err()?;
    Some(format!("{}: {error:#}", page.path.display()))
}

/// Checks that the rule reports the before, that the remedy leads to the after, and that the rule
/// does not report the after.
fn run_example(page: &Page) -> Result<()> {
    let rule = page.example_rule()?;
    let example = Example::parse(&page.text)?;

    let repo = set_up(&example, rule)?;
    let findings = repo.check(rule, &example.flags_before)?;
    ensure!(!findings.is_empty(), "{rule} does not report the before");

    match &example.remedy {
        Remedy::ByHand => {
            let has_patch = findings
                .iter()
                .any(|finding| finding["fix"]["status"] == "available");
            ensure!(!has_patch, "{rule} has a patch, so the after must show it");
            repo.write(&example.after)?;
        }
        Remedy::Command(arguments) => expect_after(&repo, arguments, &example)?,
        Remedy::Fix(arguments) => {
            expect_after(&repo, arguments, &example)?;

            // The page's command runs every rule, so make sure that the patch is this rule's.
            let flags = &example.flags_after;
            let this_rule_alone = format!("fix --unsafe --select {rule} {flags}");
            expect_after(&set_up(&example, rule)?, &this_rule_alone, &example)?;
        }
    }

    if let Some(finding) = repo.check(rule, &example.flags_after)?.first() {
        bail!("{rule} reports the after: {}", finding["message"]);
    }
    Ok(())
}

/// Makes a repository that has the example's base on `main`, and its before in the working tree.
fn set_up(example: &Example, rule: &str) -> Result<Repo> {
    let repo = Repo::new()?;
    if !example.base.is_empty() {
        repo.write(&example.base)?;
        repo.commit_long_ago()?;
    }

    repo.write(&example.before)?;
    if rule == STALE_MIGRATION {
        repo.commit_long_ago()?;
    }
    Ok(repo)
}

/// Runs regraft, and checks that it leaves just the files that the example shows.
fn expect_after(repo: &Repo, arguments: &str, example: &Example) -> Result<()> {
    repo.regraft(arguments)?;

    let expected = example.final_files();
    let actual = repo.read()?;
    if actual != expected {
        let diff = TextDiff::from_lines(concatenate(&expected), concatenate(&actual))
            .unified_diff()
            .header("the page", "the result")
            .to_string();
        bail!("`regraft {arguments}` does not give the after:\n{diff}");
    }
    Ok(())
}

fn concatenate(files: &Files) -> String {
    let mut text = String::new();
    for (path, content) in files {
        text += &format!("-- {path} --\n{content}");
    }
    text
}
