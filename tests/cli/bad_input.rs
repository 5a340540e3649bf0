//! Bad input exits 2, says why and what to do, and changes no file.

use crate::repo::{NAMESPACE, Repo};

fn refuses(config: Option<&[u8]>, arguments: &str, words: &[&str]) {
    let repo = Repo::new(&format!(
        "-- main.tf --\n{NAMESPACE}-- junk.wasm --\nnot wasm\n"
    ));
    if let Some(config) = config {
        repo.write("regraft.toml", config);
    }
    let before = repo.files();
    let output = repo.regraft(&format!("fix {arguments}"));
    assert_eq!(
        (output.status, output.stdout.as_str()),
        (2, ""),
        "{arguments}: {}",
        output.stderr
    );

    for word in words {
        assert!(
            output.stderr.contains(word),
            "`{word}` is not in: {}",
            output.stderr
        );
    }

    assert_eq!(repo.files(), before);
}

#[test]
fn flags() {
    refuses(None, "nowhere", &["nowhere", "Check the path"]);
    refuses(None, "--format yaml", &["yaml", "json"]);
    refuses(None, "--fail-on sometimes", &["sometimes", "warning"]);
    refuses(
        None,
        "--select kubernetes/unversioned",
        &["Did you mean `kubernetes/unversioned-type`?"],
    );
    refuses(
        None,
        "--ignore lost-state",
        &["Did you mean `terraform/lost-state`?"],
    );
    refuses(None, "--engine terraform", &["--engine terraform@1.9.8"]);
    refuses(
        None,
        "--engine terrafrom@1.9",
        &["Did you mean `terraform`?"],
    );
    refuses(None, "--to kubernets@3", &["Did you mean `kubernetes`?"]);
    refuses(None, "--set terraform.import-switch", &["KEY=VALUE"]);
    refuses(
        None,
        "--set terraform.import-swich=true",
        &["Did you mean `terraform.import-switch`?"],
    );
    refuses(
        None,
        "--set terraform.import-switch=maybe",
        &["maybe", "true, false"],
    );
    refuses(None, "--base no-such-branch", &["no-such-branch", "fetch"]);
    refuses(None, "--rule absent.wasm", &["absent.wasm"]);
    refuses(
        None,
        "--rule junk.wasm",
        &["junk.wasm", "not a WebAssembly component"],
    );
}

#[test]
fn configuration() {
    refuses(
        Some(b"\nexlude = []\n"),
        "",
        &["regraft.toml:2", "Did you mean `exclude`?"],
    );
    refuses(Some(b"select = [\n"), "", &["regraft.toml", "line 1"]);
    refuses(
        Some(b"roots = [1]\n"),
        "",
        &["regraft.toml", "a list of strings"],
    );
    refuses(
        Some(b"roots = [\"prod\"]\n"),
        "",
        &["regraft.toml", "`prod` in `roots`"],
    );
    refuses(
        Some(b"exclude = [\"[\"]\n"),
        "",
        &["regraft.toml", "`exclude`"],
    );
    refuses(Some(b"a\0"), "", &["regraft.toml", "UTF-16"]);
}

#[test]
fn a_broken_file_is_an_error_finding_and_its_directory_is_left_alone() {
    let repo = Repo::new(&format!(
        "-- main.tf --\n{NAMESPACE}-- broken.tf --\nlocals {{\n  a =\n}}\n"
    ));
    let before = repo.files();
    let output = repo.regraft("fix");
    assert_eq!(output.status, 1);
    assert!(output.stdout.contains("broken.tf:2"), "{}", output.stdout);
    assert_eq!(repo.files(), before);
}

#[test]
fn a_state_with_an_unknown_mode_is_refused() {
    let state = r#"{"version": 4, "serial": 1, "resources": [{"mode": "Managed", "type": "a_b", "name": "c"}]}"#;
    let repo = Repo::new(&format!("-- main.tf --\n{NAMESPACE}-- s.json --\n{state}"));
    let output = repo.regraft("check --state .=s.json");
    assert!(
        output.status == 2 && output.stderr.contains("s.json: it has an unknown format"),
        "{}",
        output.stderr
    );
}

#[test]
fn a_broken_variable_file_is_not_quoted() {
    let output = Repo::new("-- main.tf --\n-- terraform.tfvars --\npassword = \"hunter2\" oops\n")
        .regraft("check");
    assert_eq!(output.status, 1);
    assert!(
        output.stdout.contains("terraform.tfvars:1") && !output.stdout.contains("hunter2"),
        "{}",
        output.stdout
    );
}
