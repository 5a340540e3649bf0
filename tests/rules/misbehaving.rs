//! A misbehaving rule is stopped or refused by name, the other rules still report, and no file
//! changes.

use crate::repo::{NAMESPACE, Repo, items, text};
use crate::{assert_has, findings_of, with_probe};

const WORKFLOW: &str = r"on: push
jobs:
  plan:
    steps:
      - uses: hashicorp/setup-terraform@v3
        with:
          terraform_version: 1.9.8
      - run: terraform plan
";

/// Trusted, since none of this depends on trust.
fn repo(script: &str) -> Repo {
    let files = format!(
        r"-- main.tf --
{NAMESPACE}-- other/main.tf --
locals {{}}
-- .env --
KEY=1
-- .gitignore --
*.log
-- ci/build.yml --
{WORKFLOW}-- .github/workflows/plan.yml --
{WORKFLOW}"
    );
    with_probe(&files, script, true)
}

#[track_caller]
fn changes_nothing(repo: &Repo, status: i32) -> serde_json::Value {
    let before = repo.files();
    let git_config = repo.read(".git/config");
    let report = repo.report("");
    assert_eq!(
        findings_of(&report, "kubernetes")[0]["fix"]["status"],
        "available",
        "the other rules go on"
    );
    assert_eq!(repo.regraft("fix --unsafe --select probe").status, status);
    assert_eq!(
        (repo.files(), repo.read(".git/config")),
        (before, git_config)
    );
    report
}

#[track_caller]
fn is_stopped(script: &str, cause: &str) {
    let gaps = changes_nothing(&repo(script), 2)["not_inspected"].to_string();
    assert_has(&gaps, "`probe`");
    assert_has(&gaps, cause);
}

#[track_caller]
fn is_refused(script: &str, cause: &str) {
    let report = changes_nothing(&repo(script), 0);
    let fix = &findings_of(&report, "probe")[0]["fix"];
    assert_eq!(fix["status"], "blocked", "{script}");
    assert_has(text(&fix["reason"]), cause);
}

#[test]
fn a_flood_or_a_panic_stops_it() {
    is_stopped("say|a;copies|10001", "more than 10000 findings");
    is_stopped("pad|1000000;copies|40", "more than 64 MiB at once");
    is_stopped("panic", "as told");
}

#[test]
fn a_finding_points_at_real_bytes_that_are_no_secret() {
    is_stopped("say|a;at|main.tf|0|9999", "no span of `main.tf`");
    is_stopped("say|a;at|main.tf|9|3", "no span of `main.tf`");
    is_stopped("say|a;at|../main.tf|0|0", "no file of the repository");
    is_stopped("say|a;at|.env|0|3", "no rule may read");
}

#[test]
fn edits_stay_in_the_files_that_it_was_shown() {
    for path in ["../outside.tf", ".git/config", "other/main.tf", ".env"] {
        is_refused(&format!("splice|{path}|0|0|x"), "that it was not shown");
    }

    for path in [
        "../outside.tf",
        ".git/hooks/a.tf",
        "a/../../b.tf",
        ".hidden.yaml",
        "run.sh",
    ] {
        is_refused(&format!("create|{path}|x"), "it may create only");
    }
}

#[test]
fn spans_are_in_range_and_apart() {
    is_refused("splice|main.tf|0|9999|x", "that it was not shown");
    is_refused("splice|main.tf|9|3|x", "that it was not shown");
    is_refused(
        "splice|main.tf|0|8|x;splice|main.tf|4|12|y",
        "edits to main.tf that overlap",
    );
}

#[test]
fn workflows_and_settings_are_not_its_to_edit() {
    for script in [
        "in|.github/workflows;swap|.github/workflows/plan.yml|terraform plan|terraform apply",
        "in|.github/workflows;swap|.github/workflows/plan.yml|1.9.8|1.9.9",
        "in|ci;swap|ci/build.yml|push|pull_request",
        "splice|regraft.toml|0|0|#",
        "swap|.gitignore|*.log|*.tf",
        "create|atlantis.yaml|version: 3",
    ] {
        is_refused(script, "nothing in a workflow");
    }

    is_refused(
        "in|.github/workflows;create|.github/workflows/new.yml|on: push",
        "it may create only",
    );
}

#[test]
fn an_engine_pin_is_all_that_it_changes_in_a_workflow_and_that_is_unsafe() {
    let repo = with_probe(
        &format!("-- main.tf --\nlocals {{}}\n-- .github/workflows/plan.yml --\n{WORKFLOW}"),
        "raise|1.13.0",
        true,
    );
    assert_eq!(repo.regraft("fix --diff").stdout, "");

    repo.regraft("fix --unsafe");
    assert_eq!(
        repo.read(".github/workflows/plan.yml"),
        WORKFLOW.replace("1.9.8", "1.13.0")
    );
}

#[test]
fn a_destructive_patch_is_withheld_though_it_is_called_safe() {
    is_refused(
        &format!("swap|main.tf|{NAMESPACE}|"),
        "terraform/lost-state would report",
    );
    is_refused(
        "swap|main.tf|\"apps\" {|\"renamed\" {",
        "terraform/lost-state would report",
    );
    is_refused(
        &format!("swap|main.tf|{NAMESPACE}|removed {{\n  from = kubernetes_namespace.apps\n}}\n"),
        "a `removed` block that destroys",
    );
    is_refused(
        "retype|kubernetes_namespace.apps|kubernetes_namespace_v1|undeployed",
        "carries no state",
    );
}

#[test]
fn it_hides_no_file_from_opentofu_and_no_text_from_a_reader() {
    is_refused(
        "create|main.tofu|# Nothing\n",
        "OpenTofu would pass over main.tf",
    );
    is_refused(
        "create|regraft_migrations.tofu|# Nothing\n",
        "would pass over regraft_migrations.tf",
    );
    is_refused(
        "splice|main.tf|0|0|# \u{1b}[2J\n",
        "a character that can hide text",
    );
    is_refused(
        "create|notes.md|a \u{202e}b",
        "a character that can hide text",
    );
}

#[test]
fn a_refusal_quotes_it_harmlessly() {
    let words = "a\n::error::b ##[group]c";
    for script in [
        format!("splice|{words}|0|0|x"),
        format!("retype|kubernetes_namespace.apps|{words}|moved"),
    ] {
        let output = repo(&script).regraft("check --select probe").stdout;
        assert_has(&output, "a ::error::b ## [group]c");
    }
}

#[test]
fn a_report_quotes_no_ignored_code_for_it() {
    let files = "-- main.tf --\nlocals {}\n-- .gitignore --\nlocal.tf\n-- local.tf --\n# hunter2\n";
    let output = with_probe(files, "say|here;at|local.tf|0|9", false)
        .regraft("check")
        .stdout;
    assert!(
        output.contains("local.tf") && !output.contains("hunter2"),
        "{output}"
    );
}

#[test]
fn its_words_drive_no_terminal_runner_or_page() {
    let repo = repo("read|words.txt");
    repo.write(
        "words.txt",
        "::error::a\n::add-mask::b ##[group]c \u{1b}[2J <img src=x> [d](https://example.com) \
         @octocat",
    );
    for command in ["check", "check --format markdown", "explain probe/act"] {
        let output = repo.regraft(command).stdout;
        assert_has(&output, "add-mask");
        assert!(
            !output.contains('\u{1b}') && !output.contains("##["),
            "{output}"
        );
        assert!(
            output
                .lines()
                .all(|line| !line.trim_start().starts_with("::")),
            "{output}"
        );
    }

    let mut page = String::new();
    pulldown_cmark::html::push_html(
        &mut page,
        pulldown_cmark::Parser::new(&repo.regraft("check --format markdown").stdout),
    );
    assert!(
        !page.contains("<img") && !page.contains("href=\"https://example.com"),
        "{page}"
    );
}

#[test]
fn no_pattern_opens_a_secret() {
    let state = r#"{"version": 4, "terraform_version": "1.9.8", "lineage": "secret"}"#;
    let plan = r#"{"format_version": "1.2", "terraform_version": "1.9.8", "variables": "secret"}"#;
    let secrets = [
        (".env", "secret"),
        (".env.local", "secret"),
        ("a.tfvars", "a = \"secret\""),
        ("a.auto.tfvars.json", r#"{"a": "secret"}"#),
        ("terraform.tfstate", "secret"),
        ("terraform.tfstate.backup", "secret"),
        ("pulled.json", state),
        ("shown.json", plan),
        ("tfplan", "secret"),
        ("ignored.yaml", "secret"),
        ("ignored_override.tf", "# secret"),
        (".git/secret", "secret"),
        (".terraform/secret", "secret"),
    ];
    let names: Vec<&str> = secrets.iter().map(|(name, _)| *name).collect();
    let script = format!("read|open.txt|link.txt|link.tf|{}", names.join("|"));
    let repo = with_probe(
        "-- main.tf --\nlocals {}\n-- .gitignore --\nignored*\n-- open.txt --\nopen\n",
        &script,
        true,
    );
    for (name, text) in secrets.iter() {
        repo.write(name, text);
    }

    if cfg!(unix) {
        repo.write("link.txt -> .env", "");
        repo.write("link.tf -> a.tfvars", "");
    }
    assert_eq!(
        findings_of(&repo.report(""), "probe")[0]["message"],
        "open "
    );
    assert!(
        repo.regraft("rules")
            .stdout
            .lines()
            .any(|line| line.starts_with("probe ") && line.contains("**/*"))
    );
}

#[test]
fn the_text_of_an_installed_module_is_not_given() {
    let files = r#"-- main.tf --
module "a" {
  source = "acme/a/acme"
}
-- .terraform/modules/a/main.tf --
locals {}
-- .terraform/modules/modules.json --
{"Modules": [{"Key": "a", "Source": "registry.terraform.io/acme/a/acme", "Version": "1.0.0", "Dir": ".terraform/modules/a"}]}
"#;
    let report = with_probe(files, "read-module|a", true).report("");
    assert!(
        items(&report["not_inspected"]).all(|gap| gap["crash"] != true),
        "{report}"
    );
    assert_eq!(findings_of(&report, "probe")[0]["message"], "");
}
