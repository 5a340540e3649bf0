//! What a third party is shown, and how much work it can ask of the host.

use crate::repo::{Repo, items, text};
use crate::{assert_has, findings_of, probe_as, with_probe};

const FILES: &str = r#"-- main.tf --
locals {
  a = "shown"
}
-- README.md --
Text
-- .gitignore --
ignored*
-- ignored.tf --
locals {
  b = "secret"
}
-- a.tfvars --
c = "secret"
-- .env.yaml --
marked: secret
-- ignored.yaml --
marked: secret
-- apis/claim.yaml --
marked: small
-- other/notes.txt --
no secret
-- .github/workflows/plan.yaml --
on: push
"#;

fn repo(interest: &str, script: &str) -> Repo {
    let repo = with_probe(FILES, script, true);
    repo.write("rules/probe.wasm", probe_as("probe", interest));
    repo
}

#[track_caller]
fn answer(interest: &str, script: &str) -> String {
    let report = repo(interest, script).report("");
    let finding = findings_of(&report, "probe").first().copied();
    text(&finding.unwrap_or_else(|| panic!("{}", report["not_inspected"]))["message"])
        .trim()
        .to_owned()
}

#[track_caller]
fn is_stopped(interest: &str, script: &str, cause: &str) {
    let output = repo(interest, script).regraft("check");
    assert_eq!(output.status, 2);
    assert_has(&output.stdout, cause);
}

#[test]
fn blocks_come_only_from_code_that_it_may_read() {
    assert_eq!(answer("everything", "locals"), "\"shown\"");
    assert_eq!(answer("markdown", "locals"), "");
    assert_eq!(answer("markdown", "files"), "README.md");
    assert_has(&answer("everything", "evaluate|local.a||0|1"), "shown");
    assert_has(&answer("markdown", "evaluate|local.a||0|1"), "Unknown");
}

#[test]
fn a_search_of_the_repository_passes_over_secrets() {
    assert_eq!(answer("repository", "files"), "apis/claim.yaml");
    assert_eq!(
        answer("repository", "search|secret|1"),
        "other/notes.txt regraft.toml"
    );
    assert_eq!(
        answer(
            "repository",
            "read|.env.yaml|ignored.yaml|ignored.tf|a.tfvars|other/notes.txt"
        ),
        "no secret"
    );

    is_stopped("repository", "gap|.env.yaml|why", "no rule may read");
    assert!(
        repo("repository", "")
            .regraft("rules")
            .stdout
            .lines()
            .any(|line| line.contains("**/*.yaml") && line.contains("third"))
    );
}

#[test]
fn a_rule_for_the_whole_repository_edits_no_more_than_others() {
    for (script, cause) in [
        (
            "swap|.github/workflows/plan.yaml|push|pull_request",
            "nothing in a workflow",
        ),
        ("splice|.env.yaml|0|0|#", "that it was not shown"),
        (
            "create|.github/workflows/new.yaml|on: push",
            "it may create only",
        ),
        ("create|../outside.yaml|a: b", "it may create only"),
        ("create|/outside.yaml|a: b", "it may create only"),
        ("swap|main.tf|locals {|locals {{", "would not parse"),
    ] {
        let report = repo("repository", script).report("");
        assert_has(
            text(&findings_of(&report, "probe")[0]["fix"]["reason"]),
            cause,
        );
    }
}

#[test]
fn its_questions_are_bounded() {
    is_stopped("repository", "search|ab|600000", "more than 1 MiB of text");
    is_stopped(
        "everything",
        "evaluate|1||0|501",
        "more than 500 expressions",
    );
    for (script, result) in [
        ("evaluate|1|+1|40000|1", "Unknown"),
        ("evaluate|1|+1|32000|1", "ExpressionKind"),
        ("evaluate|local.a|.b|32000|1", "ExpressionKind"),
        ("evaluate||[|60000|1", "Unknown"),
        ("parse-yaml|a|5000000", "larger than 4 MiB"),
        ("parse-yaml|- |100000", "deep"),
        ("edit-yaml|1|101|1", "more than 100 steps"),
        ("edit-yaml|1|1|10001", "more than 10000 edits"),
        ("edit-yaml|[&a b, *a]|1|1", "holds an alias"),
    ] {
        assert_has(&answer("everything", script), result);
    }
}

#[test]
fn the_time_limit_covers_the_work_of_the_host() {
    let script = "evaluate|[for a in range(200) : [for b in range(200) : a + b]]||0|500";
    let output = repo("everything", script).regraft_with(&[("REGRAFT_RULE_SECONDS", "1")], "check");
    assert_eq!(output.status, 2);
    assert_has(&output.stdout, "ran for more than 1 s");
}

#[test]
fn a_patch_that_may_rest_on_an_untrusted_table_is_unsafe() {
    for (trust, safety) in [(false, "unsafe"), (true, "safe")] {
        let repo = repo("everything", "tables;swap|README.md|Text|Words");
        repo.write("other.wasm", probe_as("other", "markdown"));
        repo.write(
            "regraft.toml",
            repo.read("regraft.toml")
                + &format!("[[rule]]\npath = \"other.wasm\"\ntrust = {trust}\n"),
        );
        let report = repo.report("");
        assert_has(text(&findings_of(&report, "probe")[0]["message"]), "other");
        assert_eq!(
            items(&report["patches"])
                .map(|patch| text(&patch["safety"]))
                .collect::<Vec<_>>(),
            [safety]
        );
    }
}
