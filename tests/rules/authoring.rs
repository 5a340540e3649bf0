//! `regraft rule`, as far as it goes with no compiler. `.ci/rules` builds the other languages.

use crate::repo::Repo;
use crate::{PROBE, assert_has};

fn started(language: &str) -> Repo {
    let repo = Repo::new("");
    assert_eq!(
        repo.regraft(&format!("rule new acme --lang {language}"))
            .status,
        0
    );
    repo
}

#[test]
fn a_new_rule_passes_and_a_changed_one_shows_a_diff_until_it_is_updated() {
    let repo = started("toml");
    assert_has(&repo.regraft("rule build acme").stdout, "sha256 = ");
    assert_has(&repo.regraft("rule test acme").stdout, "1 passed, 0 failed");

    repo.write(
        "acme/acme.toml",
        repo.read("acme/acme.toml")
            .replace("machine_type", "flavour"),
    );
    let output = repo.regraft("rule test acme");
    assert_eq!(output.status, 1);

    for part in ["-+  machine_type = ", "++  flavour = ", "--update"] {
        assert_has(&output.stdout, part);
    }

    let output = repo.regraft("rule test acme --update").stdout;
    for part in ["updated", "++  flavour = "] {
        assert_has(&output, part);
    }

    assert_eq!(repo.regraft("rule test acme").status, 0);
}

#[test]
fn an_update_says_when_the_rule_did_not_run() {
    let repo = started("toml");
    repo.write(
        "acme/tests/new.txt",
        "-- main.tf --\nresource \"acme_server\" \"web\" {\n  size = 1\n}\n",
    );
    assert_has(
        &repo.regraft("rule test acme --update").stdout,
        "no findings\n    The rule did not run",
    );

    repo.write(
        "acme/acme.toml",
        repo.read("acme/acme.toml")
            .replace("machine_type", "flavour"),
    );
    assert!(
        !repo
            .regraft("rule test acme")
            .stdout
            .contains("did not run")
    );
}

#[test]
fn a_component_beside_a_table_is_not_taken_for_its_build() {
    let repo = started("toml");
    repo.write("acme/probe.wasm", PROBE);
    assert_has(&repo.regraft("rule test acme").stdout, "1 passed, 0 failed");
}

#[test]
fn a_fixture_is_read_as_it_was_meant_or_refused() {
    let repo = started("toml");
    let fixture = repo.read("acme/tests/upgrade.txt");
    let (_, body) = fixture.split_once('\n').unwrap();
    let state = r#"{"version": 4, "terraform_version": "1.9.8", "lineage": "a", "serial": 1, "resources": []}"#;
    for (text, outcome) in [
        (format!("\u{feff}{body}"), "1 passed"),
        (
            body.replace("-- expected --", "-- expected -- "),
            "1 passed",
        ),
        (
            format!("The result follows -- expected --\n{body}"),
            "1 passed",
        ),
        (
            format!("$ --engine 'terraform@1.9.8' --select \"acme\"\n{body}"),
            "1 passed",
        ),
        (
            format!("$ --state .=pulled.json\n-- pulled.json --\n{state}\n{body}"),
            "1 passed",
        ),
        (format!("-- main.tf --\n{body}"), "holds `main.tf` twice"),
        (format!("$ --base main\n{body}"), "-- base:main.tf --"),
        (format!("$ regraft check\n{body}"), "`regraft` is none"),
    ] {
        repo.write("acme/tests/upgrade.txt", text);
        assert_has(&repo.regraft("rule test acme").stdout, outcome);
    }
}

#[test]
fn a_broken_law_fails_even_an_update() {
    let repo = Repo::new("");
    repo.write("probe.wasm", PROBE);
    for (script, law) in [
        ("splice|main.tf|0|0|#", "a second run must change nothing"),
        ("swap|main.tf|#why|", "may lose a comment"),
        ("swap|main.tf|{}|{{", "would not parse"),
        ("read|main.tf", "a comment must change no finding"),
        ("panic", "as told"),
    ] {
        let fixture = format!("$ --set probe.script={script}\n-- main.tf --\n#why\nlocals {{}}\n");
        repo.write("tests/law.txt", &fixture);
        let output = repo.regraft("rule test --update --rule probe.wasm");
        assert_eq!((output.status, repo.read("tests/law.txt")), (1, fixture));
        assert_has(&output.stdout, law);
    }
}

#[test]
fn a_crate_holds_the_sdk_and_the_world() {
    let files = started("rust").files();
    assert_has(&files["acme/Cargo.toml"], "path = \"vendor/regraft-sdk\"");
    assert!(!files["acme/vendor/regraft-sdk/Cargo.toml"].contains("workspace"));
    assert_eq!(files["acme/wit/rule.wit"], regraft::rules::WIT);
    assert_has(
        &files["acme/.github/workflows/release.yml"],
        "FILE: \"acme.wasm\"",
    );
}

#[cfg(unix)]
#[test]
fn a_missing_target_is_named_with_what_to_install() {
    use std::os::unix::fs::PermissionsExt;

    let repo = started("rust");
    repo.write("rustc", "#!/bin/sh\necho rustc 1.95.0\n");
    std::fs::set_permissions(repo.path("rustc"), std::fs::Permissions::from_mode(0o755)).unwrap();
    let output = repo.regraft_with(
        &[("RUSTC", repo.path("rustc").to_str().unwrap())],
        "rule build acme",
    );
    assert_eq!(output.status, 2);
    assert_has(&output.stderr, "rustup target add wasm32-unknown-unknown");
}

#[test]
fn what_cannot_be_done_says_why() {
    let repo = started("js");
    for (command, cause) in [
        ("rule new acme", "exists already"),
        ("rule new Acme!", "cannot name a rule"),
        ("rule new kubernetes", "is a built-in component"),
        ("rule build acme", "npm ci"),
        ("rule build absent", "Name the rule's folder"),
        ("rule test", "holds no rule"),
    ] {
        let output = repo.regraft(command);
        assert_eq!(output.status, 2, "{command}");
        assert_has(&output.stderr, cause);
    }
}
