//! No report prints a secret. Each `hidden-` value lies on a line that a report shows, and each
//! `open-` one beside it.

use crate::repo::{Repo, items, text};

/// The retype edits the `seed` lines, so their neighbours are in the diff.
const SHOP: &str = r#"
-- main.tf --
terraform {
  backend "local" {}
}

resource "kubernetes_namespace" "apps" {
  metadata {
    name = "apps"
  }
}

locals {
  login = { user = "open-user", word = "hidden-local" }
  seed  = kubernetes_namespace.apps.id
  extra = "hidden-passed-on"
}

resource "kubernetes_secret_v1" "db" {
  metadata {
    name = "db"
  }
  data = { key = local.login.word, other = module.app.made }
}

resource "aws_ssm_parameter" "pin" {
  value = "hidden-schema"
  name  = kubernetes_namespace.apps.id
  tier  = "open-tier"
}

resource "azurerm_key_vault_secret" "pin" {
  value = "hidden-azure"
  name  = kubernetes_namespace.apps.id
}

module "app" {
  source = "./app"
  pin    = "hidden-input"
  stored = ["hidden-deep", local.extra]
  seed   = kubernetes_namespace.apps.id
  size   = "open-size"
  echoed = "hidden-output"
}

module "remote" {
  source      = "acme/db/aws"
  db_password = "hidden-remote"
  seed        = kubernetes_namespace.apps.id
}
-- app/main.tf --
variable "pin" {
  sensitive = true
}
variable "stored" {}
variable "seed" {}
variable "size" {}
variable "echoed" {}

module "inner" {
  source = "./inner"
  values = var.stored
}

output "made" {
  value = var.echoed
}
-- app/inner/main.tf --
variable "values" {}

resource "aws_secretsmanager_secret_version" "all" {
  secret_string = jsonencode(var.values)
}
"#;

fn assert_hidden(repo: &Repo, command: &str) -> String {
    let output = repo.regraft(command);
    let shown = output.stdout + &output.stderr;
    assert!(
        output.status < 2 && !shown.contains("hidden-"),
        "{command}:\n{shown}"
    );
    shown
}

#[test]
fn the_scorecard_hides_what_reaches_a_secret_and_no_more() {
    let repo = Repo::new(SHOP);
    let shown = assert_hidden(&repo, "check --format markdown");
    for open in ["open-user", "open-tier", "open-size"] {
        assert!(shown.contains(open), "{open}:\n{shown}");
    }

    let exact = repo.regraft("fix --diff").stdout;
    assert_eq!(
        exact.matches("hidden-").count(),
        SHOP.matches("hidden-").count(),
        "{exact}"
    );

    let report = repo.report("");
    for patch in items(&report["patches"]) {
        repo.apply(text(&patch["diff"]), &["--check"]);
    }
}

#[test]
fn an_excerpt_hides_its_secret() {
    let dotted_key = r#"resource "kubernetes_secret_v1" "db" {
  data = {
    db.word = "hidden-one"
  }
}
"#;
    let unparsed = "resource \"acme_db\" \"a\" {\n  pin = \"hidden-two\" oops\n}\n";
    let legacy = r#"resource "aws_ssm_parameter" "a" {
  value = "hidden-three", "name" = "open-name"
}
"#;
    for code in [dotted_key, unparsed, legacy] {
        let repo = Repo::new(&format!("-- main.tf --\n{code}"));
        let shown = assert_hidden(&repo, "check");
        assert!(shown.contains("***"), "{shown}");
        assert_eq!(shown.contains("open-name"), code == legacy, "{shown}");

        for command in [
            "check --format sarif",
            "check --format markdown --to terraform@1.13",
            "fix",
        ] {
            assert_hidden(&repo, command);
        }
    }
}

#[test]
fn a_schema_file_says_what_is_sensitive() {
    let database = r#"resource "acme_db" "a" {
  login { pin = "hidden-one" }
  seed = kubernetes_namespace.a.id
}
"#;
    let namespace = "resource \"kubernetes_namespace\" \"a\" {\n  metadata { name = \"a\" }\n}\n";
    let repo = Repo::new(&format!("-- main.tf --\n{database}{namespace}"));
    let login = r#"{"nesting_mode": "list", "block": {"attributes": {"pin": {"type": "string", "sensitive": true}}}}"#;
    let types = format!(r#"{{"acme_db": {{"block": {{"block_types": {{"login": {login}}}}}}}}}"#);
    repo.write(
        "schema.json",
        format!(r#"{{"provider_schemas": {{"acme/acme": {{"resource_schemas": {types}}}}}}}"#),
    );

    assert!(
        repo.regraft("check --format markdown")
            .stdout
            .contains("hidden-one")
    );
    assert!(assert_hidden(&repo, "check --format markdown --schema schema.json").contains("***"));
}

#[test]
fn terragrunt_inputs_are_followed_too() {
    let unit = "terraform {\n  source = \"../app\"\n}\nterraform_version_constraint = \"= 1.4.0\"\n\
                inputs = { pin = \"hidden-input\", size = \"open-size\" }\n";
    let app = r#"variable "pin" {
  sensitive = true
}
variable "size" {}
import {
  to = terraform_data.a
  id = "a"
}
resource "terraform_data" "a" {}
"#;
    let repo = Repo::new(&format!(
        "-- unit/terragrunt.hcl --\n{unit}-- app/main.tf --\n{app}"
    ));
    let shown = assert_hidden(&repo, "check --format markdown");
    assert!(shown.contains("open-size"), "{shown}");
}
