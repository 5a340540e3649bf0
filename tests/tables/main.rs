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

/// What one release of an engine did with one case.
struct Cell {
    case: &'static str,
    release: &'static str,
    expected: Verdict,
}

impl Cell {
    /// Returns whether regraft's verdict fits. It may warn of what the engine got right.
    fn agrees_with(&self, verdict: Verdict) -> bool {
        match verdict {
            Verdict::Warning => self.expected != Verdict::Error,
            _ => verdict == self.expected,
        }
    }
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
            let expected = verdict_on_plan(&row, outcome);
            cells.push(Cell {
                case: row[0],
                release,
                expected,
            });
        }
    }
    cells
}

/// Judges the outcome of one plan in a row of `refactor-blocks.tsv`.
fn verdict_on_plan(row: &[&str], outcome: &str) -> Verdict {
    let told_to_destroy = row[0] == "rem-destroy-true";
    if outcome.starts_with("ERR") || (outcome.contains("destroy 1") && !told_to_destroy) {
        Verdict::Error
    } else if row[2].starts_with("SILENT") || row[2].starts_with("LATENT") {
        Verdict::Warning
    } else {
        Verdict::Fine
    }
}

fn engine_features() -> Vec<Cell> {
    let mut cells = Vec::new();
    for row in rows(include_str!("engine-features.tsv")).skip(1) {
        // The evidence reads `[ran] OUTCOME RELEASE,RELEASE; OUTCOME RELEASE. [read] ...`.
        let Some(evidence) = row[3].strip_prefix("[ran] ") else {
            continue;
        };
        let runs = evidence.split(". [read]").next().unwrap();

        for group in runs.split("; ") {
            let (outcome, releases) = group.split_once(' ').unwrap();
            for release in releases.split(',') {
                let expected = verdict_on_feature(&row, outcome, release);
                cells.push(Cell {
                    case: row[5],
                    release,
                    expected,
                });
            }
        }
    }
    cells
}

/// Judges the outcome on one release in a row of `engine-features.tsv`.
fn verdict_on_feature(row: &[&str], outcome: &str, release: &str) -> Verdict {
    let destroyed = row[6].starts_with("Terraform DESTROYS") && release.starts_with("tf-");
    match outcome {
        "works" if !destroyed => Verdict::Fine,
        "ignored" => Verdict::Warning,
        _ => Verdict::Error,
    }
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

    let mut agreeing = 0;
    let mut surprises = Vec::new();
    for cell in &cells {
        let verdict = verdicts[cell.release].get(cell.case).copied();
        let agrees = cell.agrees_with(verdict.unwrap_or(Verdict::Fine));
        agreeing += usize::from(agrees);

        let is_excepted = EXCEPTIONS.contains(&(cell.case, cell.release));
        if agrees == is_excepted {
            surprises.push(format!(
                "{} on {}: the engine gave {:?}; listed as an exception: {is_excepted}",
                cell.case, cell.release, cell.expected
            ));
        }
    }
    assert!(surprises.is_empty(), "{surprises:#?}");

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
