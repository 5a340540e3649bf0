//! The parser beside the engines, on generated layouts: both accept the same files, and read the
//! same values from them.

mod generate;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, ensure};
use regex::Regex;
use regraft::syntax::{Expr, ExprKind, TraversalStep, parse_body, print};

use crate::harness::{Case, Engine, Fixture};

on_both_engines!(the_parser_agrees);

/// Each file's text, by the name of the local that it sets.
type Files = BTreeMap<String, String>;

fn the_parser_agrees(engine: Engine) -> Result<()> {
    let setting =
        |name: &str, default: u64| std::env::var(name).map_or(Ok(default), |text| text.parse());
    let first = setting("REGRAFT_FIRST_SEED", 0)?;
    let count = setting("REGRAFT_LAYOUTS", 1500)?;
    let mut whole = Files::new();
    let mut damaged = Files::new();
    for seed in first..first + count {
        let name = format!("seed_{seed}");
        let text = generate::file(seed, &name);
        damaged.insert(name.clone(), without_one_mark(seed, &text));
        whole.insert(name, text);
    }

    Case::with(Fixture::default(), engine, |case| {
        let valid = accepted_by_both(case, "whole", &whole)?;
        let still_valid = accepted_by_both(case, "damaged", &damaged)?.len();
        println!(
            "{engine:?}: of {count} layouts, {} are valid, and {still_valid} with one mark less",
            valid.len()
        );
        ensure!(
            valid.len() * 2 > whole.len() && valid.len() < whole.len(),
            "{} layouts are valid",
            valid.len()
        );

        compare_values(case, &valid)
    })
}

/// Most such files are broken, each in another way.
fn without_one_mark(seed: u64, text: &str) -> String {
    let marks: Vec<_> = text
        .match_indices(|mark: char| mark.is_ascii_punctuation() || mark == '\n')
        .collect();
    let (at, _) = marks[fastrand::Rng::with_seed(seed).usize(..marks.len())];
    format!("{} {}", &text[..at], &text[at + 1..])
}

/// Fails if only one of the two accepts a file.
fn accepted_by_both(case: &Case, folder: &str, files: &Files) -> Result<Files> {
    for (name, text) in files {
        case.write(&format!("{folder}/{name}.tf"), text)?;
    }

    // `fmt` judges the syntax alone, and goes on after a file that it refuses.
    let output = case
        .run_engine(folder, &["fmt", "-write=false", "-list=false"])?
        .exits_with(&[0, 2])?;
    let place = Regex::new(r"(?m)^  on (seed_\d+)\.tf line")?;
    let refused: BTreeSet<&str> = place
        .captures_iter(&output.transcript)
        .map(|found| found.extract::<1>().1[0])
        .collect();
    let mut differences = Vec::new();
    for (name, text) in files {
        match (parse_body(text), refused.contains(name.as_str())) {
            (Err(error), false) => differences.push(format!(
                "{folder}/{name}.tf is valid, but {error:?}: {text:?}"
            )),
            (Ok(_), true) => differences.push(format!(
                "{folder}/{name}.tf is not valid, but parses: {text:?}"
            )),
            _ => {}
        }
    }

    ensure_none(differences)?;
    Ok(files
        .clone()
        .into_iter()
        .filter(|(name, _)| !refused.contains(name.as_str()))
        .collect())
}

/// The engine evaluates each layout, and beside it what regraft has read from it.
fn compare_values(case: &Case, files: &Files) -> Result<()> {
    let mut pairs = String::new();
    for (name, text) in files {
        let body = parse_body(text).ok().context("it parsed before")?;
        let read = body.blocks[0]
            .body
            .value(name)
            .with_context(|| format!("{name} is not set"))?;
        pairs += &format!(
            "    {name} = [jsonencode(local.{name}), jsonencode({})]\n",
            print::flat(&explicit(read))
        );
        case.write(&format!("values/{name}.tf"), text)?;
    }

    case.write(
        "values/main.tf",
        &format!(
            "{}output \"pairs\" {{\n  value = {{\n{pairs}  }}\n}}\n",
            generate::LOCALS
        ),
    )?;
    case.run_engine("values", &["apply", "-auto-approve"])?
        .success()?;
    let output = case
        .run_engine("values", &["output", "-json", "pairs"])?
        .success()?;
    let values: BTreeMap<String, [String; 2]> = serde_json::from_str(&output.stdout)?;
    ensure!(
        values.len() == files.len(),
        "only {} values were compared",
        values.len()
    );

    let different = values.iter().filter(|(_, [real, read])| real != read);
    ensure_none(
        different
            .map(|(name, [real, read])| format!("{name} is {real}, not {read}: {:?}", files[name]))
            .collect(),
    )
}

/// Wraps each operation as `[a + b][0]`, so that the printer cannot undo a wrong precedence by
/// sharing it.
fn explicit(expr: &Expr) -> Expr {
    let mapped = Expr::from(expr.kind().map(&mut explicit));
    match expr.kind() {
        ExprKind::Unary(..) | ExprKind::Binary(..) | ExprKind::Conditional(..) => {
            ExprKind::Traversal(
                ExprKind::Tuple(vec![mapped]).into(),
                vec![TraversalStep::Index(Expr::number(0))],
            )
            .into()
        }
        _ => mapped,
    }
}

fn ensure_none(mut differences: Vec<String>) -> Result<()> {
    let count = differences.len();
    differences.sort_by_key(String::len);
    differences.truncate(12);
    ensure!(
        count == 0,
        "{count} differences, of which the shortest are:\n{}",
        differences.join("\n")
    );
    Ok(())
}
