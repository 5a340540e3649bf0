//! A change may silence its own findings, and every format says that it does.

use crate::branches::{BACKEND, branched, commit, headline, renamed, rules, store};
use crate::repo::{NAMESPACE, Repo, items, text};

const COMMENT: &str = "# regraft:ignore terraform it is rebuilt\n";

#[track_caller]
fn assert_told(repo: &Repo, flags: &str, parts: &[&str]) {
    for format in ["text", "json", "sarif", "markdown"] {
        let output = repo.regraft(&format!("check --format {format} {flags}"));
        assert_eq!(output.status, 0, "{}{}", output.stdout, output.stderr);

        let (_, told) = output
            .stdout
            .split_once("ilenced")
            .unwrap_or_else(|| panic!("{parts:?}: {}", output.stdout));
        assert!(
            parts.iter().all(|part| told.contains(part)),
            "{parts:?}: {}",
            output.stdout
        );
    }

    crate::json_schema::assert_is_a_report(&repo.report(flags));
    assert!(!headline(repo, flags).contains('✅'));
}

#[test]
fn a_comment_that_hides_a_destroy_is_named_and_fix_repeats_it() {
    let repo = renamed();
    repo.write("prod/main.tf", format!("{COMMENT}{}", store("sales")));
    for flags in ["", "--base main"] {
        assert_told(
            &repo,
            flags,
            &["comment", "terraform/lost-state", "terraform_data.orders"],
        );
    }

    assert_eq!(
        headline(&repo, ""),
        "### ⚠️ regraft: this change silences 1 error"
    );
    assert!(
        repo.regraft("fix")
            .stdout
            .contains("but this change silences 1 error")
    );
}

#[test]
fn an_old_comment_is_named_only_for_what_it_newly_hides() {
    let old = format!(
        "# regraft:ignore kubernetes\n{NAMESPACE}{COMMENT}{}",
        store("orders")
    );
    let repo = branched(&[("root.tf", BACKEND), ("main.tf", &old)]);
    repo.write("more.tf", "locals {}\n");
    assert!(headline(&repo, "--base main").contains('✅'));

    repo.write("main.tf", old.replace("\"orders\" {", "\"sales\" {"));
    assert_eq!(
        headline(&repo, "--base main"),
        "### ⚠️ regraft: this change silences 1 error"
    );
}

#[test]
fn a_silenced_finding_is_not_counted_as_fixed() {
    let repo = branched(&[("root.tf", BACKEND), ("main.tf", NAMESPACE)]);
    repo.write(
        "main.tf",
        format!("# regraft:ignore kubernetes\n{NAMESPACE}"),
    );
    let report = repo.report("--base main");
    assert_eq!(
        report["scorecard"][0]["categories"]["kubernetes"]["resolved"],
        0
    );
    assert_eq!(report["silenced"][0]["rule"], "kubernetes/unversioned-type");
}

#[test]
fn each_key_that_hides_a_destroy_is_named_with_it() {
    for (key, value) in [
        ("ignore", "terraform/lost-state"),
        ("select", "kubernetes"),
        ("address", "module.other"),
        ("exclude", "prod"),
        ("base", "HEAD"),
        ("base", "topic"),
    ] {
        let repo = renamed();
        commit(
            &repo,
            &[("regraft.toml", &format!("{key} = \"{value}\"\n"))],
        );
        assert_told(&repo, "", &[&format!("`{key}`"), "terraform_data.orders"]);
    }
}

#[test]
fn taking_a_module_for_a_root_or_letting_errors_pass_is_named() {
    let repo = renamed();
    repo.write("regraft.toml", "fail-on = \"never\"\n");
    assert_told(&repo, "--base main", &["`fail-on` is now `never`"]);

    for (key, value) in [
        ("calls-nothing", "prod"),
        ("modules", "prod"),
        ("roots", "prod"),
        ("ignore", "terraform/lost-state"),
    ] {
        let repo = branched(&[("prod/root.tf", BACKEND)]);
        repo.write("regraft.toml", format!("{key} = \"{value}\"\n"));
        assert_told(&repo, "--base main", &[&format!("`{key}` gains `{value}`")]);
    }
}

#[test]
fn a_setting_that_stands_or_grows_stricter_silences_nothing() {
    let repo = branched(&[
        ("root.tf", BACKEND),
        ("main.tf", NAMESPACE),
        ("regraft.toml", "ignore = ['kubernetes', 'helm']\n"),
    ]);
    repo.write(
        "regraft.toml",
        "# Later.\nignore = ['kubernetes']\nfail-on = 'warning'\nengine = 'opentofu@1.11.5'\n",
    );
    assert!(repo.report("")["silenced"].is_null());
    assert!(renamed().report("--ignore terraform")["silenced"].is_null());
}

#[test]
fn a_move_into_an_excluded_folder_is_named() {
    let second = |name| store(name).replace("\"orders\"\n", "\"kept\"\n");
    let files = [
        ("prod/root.tf", BACKEND),
        ("prod/kept.tf", &second("kept")),
        ("prod/main.tf", &store("orders")),
    ];
    let repo = branched(&[&files[..], &[("regraft.toml", "exclude = 'sandbox'\n")]].concat());
    repo.git(&["mv", "prod", "sandbox"]);
    repo.write("sandbox/main.tf", store("sales"));
    assert_told(&repo, "--base main", &["move", "terraform_data.orders"]);
}

#[test]
fn a_removed_block_that_destroys_is_named_in_the_change_that_adds_it() {
    let removed = |destroy| {
        format!(
            r"removed {{
  from = terraform_data.orders
  lifecycle {{
    destroy = {destroy}
  }}
}}
"
        )
    };
    let repo = branched(&[("root.tf", BACKEND), ("main.tf", &store("orders"))]);
    repo.write("main.tf", removed(false));
    assert!(headline(&repo, "--base main").contains('✅'));

    commit(&repo, &[("main.tf", &removed(true))]);
    assert_told(
        &repo,
        "--base main",
        &[
            "removed",
            "`terraform_data.orders` left the code, and will be destroyed",
        ],
    );

    repo.write("more.tf", "locals {}\n");
    assert!(headline(&repo, "--base HEAD").contains('✅'));
}

#[test]
fn a_directory_that_cannot_be_judged_fails_only_the_change_that_touches_it() {
    let files = [
        ("prod/root.tf", BACKEND),
        ("prod/main.tf", &store("orders")),
        ("prod/odd.tf", "locals {\n"),
    ];
    let repo = branched(&[&files[..], &[("dev/root.tf", BACKEND)]].concat());
    repo.write("dev/main.tf", store("orders"));
    assert_eq!(repo.regraft("check --base main").status, 0);

    repo.write("prod/main.tf", store("sales"));
    let report = repo.report("--base main");
    let new = items(&report["findings"]).filter(|finding| finding["new"] == true);
    assert_eq!(
        new.map(|finding| text(&finding["rule"]))
            .collect::<Vec<_>>(),
        ["terraform/unjudged-change"]
    );
    assert_eq!(repo.regraft("check --base main").status, 1);

    repo.write(
        "prod/odd.tf",
        "# regraft:ignore terraform/unjudged-change the plan is read\nlocals {\n",
    );
    assert_told(&repo, "--base main", &["terraform/unjudged-change"]);
}

#[test]
fn excluding_an_unread_file_does_not_pass_its_directory() {
    let files = [
        ("main.tf", &*store("orders")),
        ("odd.tf", "locals {\n"),
        ("regraft.toml", "exclude = 'odd.tf'\n"),
    ];
    let repo = branched(&files);
    repo.write("main.tf", store("sales"));
    assert_eq!(
        rules(&repo.report("--base main")),
        ["terraform/unjudged-change"]
    );
}
