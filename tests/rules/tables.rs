//! Rules in TOML, from `rule new` to `fix`.

use crate::repo::{Repo, items, text};
use crate::{assert_has, findings_of};

const RULE: &str = include_str!("../../examples/rules/toml/my-rules.toml");
const SERVER: &str = "resource \"acme_server\" \"web\" {\n  size = \"small\"\n}\n";

fn repo(files: &str) -> Repo {
    let required = r#"terraform {
  required_providers {
    acme = { source = "acme/acme", version = "~> 2.1" }
  }
}
"#;
    let repo = Repo::new(&format!("-- versions.tf --\n{required}{files}"));
    repo.write("acme.toml", RULE);
    repo
}

fn trust(repo: &Repo) {
    repo.write(
        "regraft.toml",
        "[[rule]]\npath = \"acme.toml\"\ntrust = true\n",
    );
}

#[test]
fn a_file_is_a_third_party_like_any_other() {
    let repo = repo(&format!(
        "-- main.tf --\n{SERVER}-- bucket.tf --\nresource \"acme_bucket\" \"logs\" {{}}\n"
    ));
    assert_eq!(repo.regraft("fix --rule acme.toml").status, 0);
    assert_has(
        &repo.read("regraft_migrations.tf"),
        "to   = acme_storage_bucket.logs",
    );
    assert_eq!(
        repo.read("main.tf"),
        SERVER,
        "an edit of an argument needs trust"
    );

    trust(&repo);
    assert_eq!(repo.regraft("fix").status, 0);
    assert_eq!(repo.read("main.tf"), SERVER.replace("size", "machine_type"));
    assert_has(&repo.regraft("rules").stdout, "my-rules/old-argument");
}

#[test]
fn a_mistake_is_reported_by_line() {
    let repo = repo("");
    let line = RULE
        .lines()
        .position(|line| line.starts_with("path = "))
        .unwrap()
        + 1;
    for (rule, cause) in [
        (
            RULE.replace("path = ", "pth = "),
            format!("line {line}: there is no key `pth`; did you mean `path`?"),
        ),
        (RULE.replace("\"size\"", "\"size"), format!("line {line}: ")),
        (
            RULE.replace("my-rules", "kubernetes"),
            "is already taken. Give the component another `name`".to_owned(),
        ),
        (
            RULE.replace(
                "to = \"machine_type\"",
                "template = { hcl = \"lower(value\" }",
            ),
            format!("line {}: ", line + 1),
        ),
        (String::new(), "line 1: `provider` is missing".to_owned()),
    ] {
        repo.write("acme.toml", rule);
        let output = repo.regraft("check --rule acme.toml");
        assert_eq!(output.status, 2);

        for part in ["acme.toml", &cause] {
            assert_has(&output.stderr, part);
        }
    }

    repo.write("acme.toml", b"provider = \"gr\xfcn\"");
    assert_has(&repo.regraft("check --rule acme.toml").stderr, "not UTF-8");

    repo.write(
        "acme.toml",
        format!("\u{feff}{}", RULE.replace('\n', "\r\n")),
    );
    assert_eq!(repo.regraft("check --rule acme.toml").status, 0);
}

#[test]
fn an_upgrade_waits_for_every_table_of_its_provider() {
    let repo = repo(&format!("-- main.tf --\n{SERVER}"));
    trust(&repo);
    let flag = "[[flag]]\non = \"acme_server\"\nremoved = \"3.0\"\nreason = \"It is gone.\"\n";
    repo.write("more.toml", format!("provider = \"acme/acme\"\n{flag}"));
    repo.regraft("fix --to acme@3 --rule more.toml");
    assert_has(&repo.read("versions.tf"), "~> 2.1");

    repo.regraft("fix --to acme@3");
    assert_has(&repo.read("versions.tf"), "~> 3.0");
}

#[test]
fn a_use_in_a_file_that_it_cannot_read_makes_its_patch_unsafe() {
    let hidden = r#"-- .gitignore --
local.tf
-- local.tf --
output "size" {
  value = acme_server.web.size
}
"#;
    let repo = repo(&format!(
        "-- main.tf --\n{SERVER}{hidden}{}",
        SERVER.replace("web", "own")
    ));
    trust(&repo);
    let report = repo.report("");
    let [read, _argument] = findings_of(&report, "my-rules")[..] else {
        panic!("{report}");
    };
    assert_has(
        text(&read["fix"]["reason"]),
        "It is read in local.tf, which the rule may not see.",
    );

    let patch = items(&report["patches"]).next().unwrap();
    assert_eq!(text(&patch["safety"]), "unsafe");
    assert_has(&patch["notes"].to_string(), "cannot read local.tf");
}

#[test]
fn its_pin_holds_in_a_checkout_with_crlf() {
    let repo = repo(&format!("-- main.tf --\n{SERVER}"));
    let digest = regraft::rules::digest(RULE.as_bytes());
    repo.write(
        "regraft.toml",
        format!("[[rule]]\npath = \"acme.toml\"\nsha256 = \"{digest}\"\n"),
    );
    repo.write("acme.toml", RULE.replace('\n', "\r\n"));
    assert_has(&repo.regraft("check").stdout, "my-rules/old-argument");

    repo.write("acme.toml", RULE.replace('\n', " \r\n"));
    assert_has(&repo.regraft("check").stderr, "its digest is not");
}
