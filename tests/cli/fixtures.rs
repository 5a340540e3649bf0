//! Runs every fixture through the binary, checks the laws on it, and compares the result with its `expected` part.
//!
//! A fixture says what it shows, may give flags on a line that starts with `$`, and then lists its files. Files under
//! `base:` make a base revision. `UPDATE_EXPECT=1` rewrites `expected`, and `FIXTURE=TEXT` runs only the matching paths.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::fs;
use std::panic::catch_unwind;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use serde_json::Value;

use crate::repo::{Files, Repo, items, split, text};

const EXPECTED: &str = "-- expected --\n";

fn paths() -> Vec<PathBuf> {
    let all = ignore::Walk::new(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures"))
        .map(|entry| entry.unwrap().into_path());
    all.filter(|path| path.extension().is_some_and(|ending| ending == "txt"))
        .collect()
}

#[test]
fn every_fixture_keeps_the_laws_and_gives_its_expected_result() {
    let wanted = std::env::var("FIXTURE").unwrap_or_default();
    let paths: Vec<_> = paths()
        .into_iter()
        .filter(|path| path.to_string_lossy().contains(&wanted))
        .collect();
    assert!(!paths.is_empty());
    let failed: Vec<_> = paths
        .par_iter()
        .filter(|path| catch_unwind(|| check(path)).is_err())
        .collect();
    assert!(failed.is_empty(), "{failed:#?}");
}

#[test]
fn every_rule_has_a_fixture() {
    let all: String = paths()
        .iter()
        .map(|path| {
            fs::read_to_string(path)
                .unwrap()
                .split(EXPECTED)
                .skip(1)
                .collect::<String>()
        })
        .collect();
    let listing = Repo::new("").regraft("rules").stdout;
    let rules: Vec<_> = listing
        .lines()
        .take_while(|line| !line.is_empty())
        .filter_map(|line| line.split(' ').next())
        .collect();
    assert!(!rules.is_empty());
    // This one needs a history with dates, which `rollout.rs` makes.
    for rule in rules
        .into_iter()
        .filter(|rule| *rule != "terraform/stale-migration")
    {
        assert!(
            all.contains(&format!(" {rule} ")),
            "no fixture shows {rule}"
        );
    }
}

struct Fixture {
    base: Files,
    files: Files,
    flags: String,
    fix_flags: &'static str,
}

impl Fixture {
    fn parse(input: &str) -> Self {
        let (head, all) = split(input);
        let (base, files): (Files, Files) = all
            .into_iter()
            .partition(|(path, _)| path.starts_with("base:"));
        let mut flags = head
            .lines()
            .find_map(|line| line.strip_prefix('$'))
            .unwrap_or_default()
            .to_owned();
        if !base.is_empty() {
            flags += " --base main";
        }
        let base = base
            .into_iter()
            .map(|(path, text)| (path["base:".len()..].to_owned(), text))
            .collect();
        Self {
            base,
            files,
            fix_flags: if flags.contains("--unsafe") {
                "--unsafe"
            } else {
                ""
            },
            flags: flags.replace("--unsafe", ""),
        }
    }

    /// With each source file's text passed through `save`.
    fn checkout(&self, save: fn(&str) -> String) -> Repo {
        let saved = |files: &Files| -> Files {
            files
                .iter()
                .map(|(path, text)| {
                    (
                        path.clone(),
                        if is_source(path, text) {
                            save(text)
                        } else {
                            text.clone()
                        },
                    )
                })
                .collect()
        };
        let repo = Repo::with(&saved(&self.base));
        if !self.base.is_empty() {
            repo.commit();
            repo.git(&["rm", "-rq", "."]);
        }
        saved(&self.files)
            .iter()
            .for_each(|(path, text)| repo.write(path, text));
        repo
    }

    fn fix(&self, repo: &Repo, more: &str) -> String {
        let output = repo.regraft(&format!("fix {} {} {more}", self.flags, self.fix_flags));
        assert!(output.status < 2, "{}", output.stderr);
        output.stdout
    }
}

fn check(path: &Path) {
    let content = fs::read_to_string(path).unwrap().replace("\r\n", "\n");
    let (input, expected) = content.split_once(EXPECTED).unwrap_or((&content, ""));
    let (fixture, name) = (Fixture::parse(input), path.display());
    let repo = fixture.checkout(str::to_owned);
    let before = repo.files();
    let report = repo.report(&fixture.flags);
    crate::schemas::assert_is_a_report(&report);
    let diff = fixture.fix(&repo, "--diff");
    assert_eq!(
        repo.files(),
        before,
        "{name}: `check` and `fix --diff` must write nothing"
    );
    let actual: String = format!("{}{diff}", summary(&report))
        .lines()
        .map(|line| line.trim_end().to_owned() + "\n")
        .collect();
    match std::env::var_os("UPDATE_EXPECT") {
        Some(_) => fs::write(path, format!("{input}{EXPECTED}{actual}")).unwrap(),
        None => {
            assert!(
                actual == expected,
                "{name}:\n{}",
                similar::TextDiff::from_lines(expected, &actual).unified_diff()
            )
        }
    }
    items(&report["patches"]).for_each(|patch| repo.apply(text(&patch["diff"]), &["--check"]));
    if diff.is_empty() {
        return;
    }

    fixture.fix(&repo, "");
    let after = repo.files();
    assert_eq!(
        fixture.fix(&repo, "--diff"),
        "",
        "{name}: a second run must change nothing"
    );
    let (unread_before, unread_after) = (unread(&report), unread(&repo.report(&fixture.flags)));
    assert!(
        unread_after.is_subset(&unread_before),
        "{name}: the result must parse"
    );
    for (file, comment) in before.iter().flat_map(|(file, text)| {
        text.lines()
            .filter_map(move |line| Some((file, line.split_once("# ")?.1)))
    }) {
        let states_engine =
            file.ends_with("regraft_migrations.tf") && comment.starts_with("Needs ");
        assert!(
            states_engine || after[file].contains(comment),
            "{name}: {file} lost the comment `{comment}`"
        );
    }
    repo.apply(&diff, &["--reverse"]);
    assert_eq!(
        repo.files(),
        before,
        "{name}: the printed patch must be what `fix` writes"
    );

    // Saved as some Windows editors do, the result must differ in just the same way.
    let windows = |text: &str| {
        format!(
            "\u{feff}{}",
            text.trim_end_matches('\n').replace('\n', "\r\n")
        )
    };
    let repo = fixture.checkout(windows);
    repo.apply(&fixture.fix(&repo, "--diff"), &["--whitespace=nowarn"]);
    for (file, text) in repo
        .files()
        .iter()
        .filter(|(file, text)| is_source(file, text))
    {
        let expected = if before.contains_key(file) {
            windows(&after[file])
        } else {
            after[file].replace('\n', "\r\n")
        };
        // Text added at the end brings its own line break.
        let grew = before.get(file).is_some_and(|old| {
            old.lines().last() != after[file].lines().last()
                || file.ends_with("regraft_migrations.tf")
                || old.lines().count() != after[file].lines().count()
        });
        assert_eq!(
            if grew { text.trim_end() } else { text },
            if grew { expected.trim_end() } else { &expected },
            "{name}: {file} with CRLF and a byte order mark"
        );
    }
}

fn is_source(path: &str, text: &str) -> bool {
    let is_manifest =
        path.ends_with(".json") && !path.ends_with(".tf.json") && text.contains("\"apiVersion\"");
    is_manifest
        || [".tf", ".yaml", ".yml"]
            .iter()
            .any(|ending| path.ends_with(ending))
}

fn unread(report: &Value) -> BTreeSet<String> {
    items(&report["findings"])
        .filter(|it| it["rule"] == "terraform/syntax-error")
        .map(|it| text(&it["path"]).to_owned())
        .collect()
}

fn summary(report: &Value) -> String {
    let mut out = String::new();
    for finding in items(&report["findings"]) {
        let [path, severity, rule, message] =
            ["path", "severity", "rule", "message"].map(|key| text(&finding[key]));
        writeln!(
            out,
            "{path}:{} {severity} {rule} {}{message}",
            finding["line"],
            if finding["new"] == true { "" } else { "(old) " }
        )
        .unwrap();
        for related in items(&finding["related"]) {
            writeln!(
                out,
                "  see {}:{} {}",
                text(&related["path"]),
                related["line"],
                text(&related["message"])
            )
            .unwrap();
        }
        let patch = items(&report["patches"]).find(|patch| patch["id"] == finding["fix"]["patch"]);
        writeln!(
            out,
            "  {}: {}",
            text(&finding["fix"]["status"]),
            patch.map_or(text(&finding["fix"]["reason"]), |it| text(&it["safety"]))
        )
        .unwrap();
    }
    for patch in items(&report["patches"]) {
        writeln!(
            out,
            "patch {} {} roots={} units={}",
            text(&patch["rule"]),
            text(&patch["safety"]),
            patch["roots"],
            patch["units"]
        )
        .unwrap();
        items(&patch["plans"])
            .flat_map(|plan| items(&plan["updates"]))
            .for_each(|update| writeln!(out, "  updates {}", text(update)).unwrap());
        items(&patch["notes"]).for_each(|note| writeln!(out, "  note: {}", text(note)).unwrap());
    }
    items(&report["not_inspected"]).for_each(|gap| {
        writeln!(
            out,
            "not inspected {}: {}",
            text(&gap["path"]),
            text(&gap["reason"])
        )
        .unwrap()
    });
    out
}
