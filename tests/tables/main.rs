//! Replays what real engines did with each case, and compares it with what regraft says under the
//! same pin.

#[allow(dead_code, reason = "it is shared with the other end-to-end tests")]
#[path = "../cli/repo.rs"]
mod repo;

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;

use repo::{Files, Repo, items, split, text};

/// Each case and release where regraft does not agree.
const EXCEPTIONS: [(&str, &str); 0] = [];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Verdict {
    /// It failed, or destroyed without being told to.
    Error,
    /// It was silently wrong.
    Warning,
    Fine,
}

struct Cell {
    case: &'static str,
    release: &'static str,
    expected: Verdict,
}

fn rows(table: &'static str) -> impl Iterator<Item = Vec<&'static str>> {
    table.lines().map(|line| line.split('\t').collect())
}

fn refactoring_blocks() -> Vec<Cell> {
    let mut rows = rows(include_str!("refactor-blocks.tsv"));
    let header = rows.next().unwrap();
    let mut cells = Vec::new();
    for row in rows {
        for (column, outcome) in header.iter().zip(&row) {
            let Some(release) = column.strip_suffix(" plan") else {
                continue;
            };
            let told_to_destroy = row[0] == "rem-destroy-true";
            let expected = match () {
                _ if outcome.starts_with("ERR")
                    || (outcome.contains("destroy 1") && !told_to_destroy) =>
                {
                    Verdict::Error
                }
                _ if row[2].starts_with("SILENT") || row[2].starts_with("LATENT") => {
                    Verdict::Warning
                }
                _ => Verdict::Fine,
            };
            cells.push(Cell {
                case: row[0],
                release,
                expected,
            });
        }
    }

    cells
}

fn engine_features() -> Vec<Cell> {
    let mut cells = Vec::new();
    for row in rows(include_str!("engine-features.tsv")).skip(1) {
        let Some(evidence) = row[3]
            .strip_prefix("[ran] ")
            .and_then(|rest| rest.split(". [read]").next())
        else {
            continue;
        };
        for (outcome, releases) in evidence
            .split("; ")
            .map(|group| group.split_once(' ').unwrap())
        {
            cells.extend(releases.split(',').map(|release| {
                let destroyed =
                    row[6].starts_with("Terraform DESTROYS") && release.starts_with("tf-");
                let expected = match outcome {
                    "works" if !destroyed => Verdict::Fine,
                    "ignored" => Verdict::Warning,
                    _ => Verdict::Error,
                };
                Cell {
                    case: row[5],
                    release,
                    expected,
                }
            }));
        }
    }

    cells
}

#[test]
fn every_recorded_outcome_is_judged_as_the_engine_did() {
    let blocks = refactoring_blocks();
    let features = engine_features();
    assert_eq!((blocks.len(), features.len()), (520, 613));

    let cells: Vec<Cell> = blocks.into_iter().chain(features).collect();
    let releases: BTreeSet<&str> = cells.iter().map(|cell| cell.release).collect();
    let verdicts: BTreeMap<&str, _> = releases
        .into_par_iter()
        .map(|release| (release, judge(release)))
        .collect();
    let agrees = |cell: &Cell| match verdicts[cell.release]
        .get(cell.case)
        .copied()
        .unwrap_or(Verdict::Fine)
    {
        Verdict::Warning => cell.expected != Verdict::Error,
        verdict => verdict == cell.expected,
    };
    let is_excepted = |cell: &Cell| EXCEPTIONS.contains(&(cell.case, cell.release));
    let surprises: Vec<String> = cells
        .iter()
        .filter(|cell| agrees(cell) == is_excepted(cell))
        .map(|cell| {
            format!(
                "{} on {}: the engine gave {:?}; listed as an exception: {}",
                cell.case,
                cell.release,
                cell.expected,
                is_excepted(cell)
            )
        })
        .collect();
    assert!(surprises.is_empty(), "{surprises:#?}");

    let agreeing = cells.iter().filter(|cell| agrees(cell)).count();
    println!("{agreeing} of {} agree", cells.len());
    assert!(agreeing * 100 >= cells.len() * 97);
}

/// Returns the worst finding of each case, under a release such as `tf-1.9.8`.
fn judge(release: &str) -> BTreeMap<String, Verdict> {
    let repo = repository_of_cases();
    let (tool, version) = release.split_once('-').unwrap();
    let pin_file = match tool {
        "tf" => ".terraform-version",
        _ => ".opentofu-version",
    };
    repo.write(pin_file, version);

    let mut verdicts = BTreeMap::new();
    for finding in items(&repo.report("--base main")["findings"]) {
        let case = text(&finding["path"]).split('/').next().unwrap().to_owned();
        if finding["severity"] == "error" {
            verdicts.insert(case, Verdict::Error);
        } else if finding["severity"] == "warning" {
            verdicts.entry(case).or_insert(Verdict::Warning);
        }
    }

    verdicts
}

/// Makes each case a root of one repository, whose base holds what was applied before.
fn repository_of_cases() -> Repo {
    let mut base = Files::new();
    let mut head = Files::new();
    for (path, text) in split(include_str!("cases.txt")).files {
        if path.contains("/_before/") {
            base.insert(path.replace("/_before/", "/"), text);
        } else {
            head.insert(path, text);
        }
    }

    let repo = Repo::with(&base);
    repo.commit();
    for (path, text) in &head {
        repo.write(path, text);
    }

    repo
}
