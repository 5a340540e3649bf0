//! `deployments`, `instances`, `module-calls` and `overrides`.

use super::{Probed, assert_answer};

const TWO_ROOTS: &str = r#"-- prod/main.tf --
module "app" {
  source   = "../app"
  for_each = { blue = 2, green = 0, "a \"b\"" = 1 }
  copies   = each.value
}

module "spare" {
  source = "../app"
  copies = 1
}
-- test/main.tf --
variable "copies" {
  default = 1
}

module "known" {
  source = "../app"
  copies = 1
}

module "unknown" {
  source = "../app"
  copies = var.copies
}
-- app/main.tf --
variable "copies" {}

module "server" {
  source = "../server"
  count  = var.copies
  name   = "web-${count.index}"
}
-- server/main.tf --
variable "name" {}

resource "acme_server" "web" {
  for_each = toset([var.name])
}
"#;

const TWO_UNITS: &str = r#"-- app/main.tf --
variable "copies" {}

resource "acme_server" "one" {}

resource "acme_server" "web" {
  count = var.copies
}
-- live/prod/terragrunt.hcl --
terraform {
  source = "../../app"
}
inputs = { copies = 2 }
-- live/test/terragrunt.hcl --
terraform {
  source = "../../app"
}
inputs = { copies = 1 }
"#;

#[test]
fn each_root_above_a_module_is_a_deployment() {
    let probed = Probed::new(TWO_ROOTS).within("server");
    assert_eq!(
        probed.ask("deployments"),
        "[prod runs prod; test runs test]"
    );
}

#[test]
fn a_deployment_says_why_it_may_be_several() {
    let files = "-- main.tf --\nresource \"acme_server\" \"web\" { name = terraform.workspace }\n";
    let answer = "[. runs ., and it reads `terraform.workspace`]";
    assert_answer("deployments", files, answer);
}

#[test]
fn each_terragrunt_unit_is_one_deployment() {
    let probed = Probed::new(TWO_UNITS).within("app");
    assert_eq!(
        probed.ask("deployments"),
        "[live/prod runs app; live/test runs app]"
    );
    assert_eq!(
        probed.ask("instances|live/test|acme_server.one"),
        "[acme_server.one; complete]"
    );
    assert_eq!(probed.ask("instances|app|acme_server.one"), "[incomplete]");

    // A unit's inputs are the values of root variables.
    assert_eq!(
        probed.ask("instances|live/prod|acme_server.web"),
        "[incomplete]"
    );
}

#[test]
fn instances_have_the_keys_of_count_and_for_each() {
    let files = r#"-- main.tf --
locals {
  zones = ["a", "b"]
}
resource "acme_server" "counted" { count = length(local.zones) }
resource "acme_server" "none" { count = 0 }
resource "acme_server" "computed" { for_each = toset(data.acme_zone.each["a"].names) }
resource "acme_server" "overridden" { count = 1 }
data "acme_zone" "each" { for_each = toset(local.zones) }
-- override.tf --
resource "acme_server" "overridden" { count = 2 }
"#;
    let probed = Probed::new(files);
    for (address, answer) in [
        (
            "acme_server.counted",
            "[acme_server.counted[0]; acme_server.counted[1]; complete]",
        ),
        (
            "data.acme_zone.each",
            r#"[data.acme_zone.each["a"]; data.acme_zone.each["b"]; complete]"#,
        ),
        ("acme_server.none", "[complete]"),
        ("acme_server.computed", "[incomplete]"),
        ("acme_server.overridden", "[incomplete]"),
        ("acme_server.undeclared", "[incomplete]"),
        ("local.zones", "[incomplete]"),
    ] {
        assert_eq!(probed.ask(&format!("instances|.|{address}")), answer);
    }
}

#[test]
fn instances_have_the_keys_of_every_call_above() {
    let instances = [
        r#"module.app["a \"b\""].module.server[0].acme_server.web["web-0"]"#,
        r#"module.app["blue"].module.server[0].acme_server.web["web-0"]"#,
        r#"module.app["blue"].module.server[1].acme_server.web["web-1"]"#,
        r#"module.spare.module.server[0].acme_server.web["web-0"]"#,
    ];
    let probed = Probed::new(TWO_ROOTS).within("server");
    assert_eq!(
        probed.ask("instances|prod|acme_server.web"),
        format!("[{}; complete]", instances.join("; "))
    );
}

#[test]
fn unknown_keys_on_one_path_leave_those_of_another() {
    let probed = Probed::new(TWO_ROOTS).within("app");
    assert_eq!(
        probed.ask("instances|test|module.server"),
        "[module.known.module.server[0]; incomplete]"
    );
}

#[test]
fn a_long_list_of_instances_is_cut_short() {
    let files = r#"-- main.tf --
module "a" {
  source = "./app"
  count  = 60
}

module "b" {
  source = "./app"
  count  = 60
}
-- app/main.tf --
resource "acme_server" "web" {
  count = 100
}
"#;
    let probed = Probed::new(files).within("app");
    assert_eq!(
        probed.ask("count-instances|.|acme_server.web"),
        "[10000; incomplete]"
    );
}

#[test]
fn module_calls_are_listed_as_the_overrides_leave_them() {
    let files = r#"-- main.tf --
module "app" {
  source = "./app"
}

module "network" {
  source  = "acme/network/aws"
  version = "~> 5.0"
}
-- override.tf --
module "network" {
  version = "5.1.0"
}
-- app/main.tf --
module "disk" {
  source  = "acme/disk/aws"
  version = var.release
}
"#;
    let calls = [
        "main.tf module.app ./app -",
        "main.tf module.network acme/network/aws 5.1.0",
        "app/main.tf module.app.module.disk acme/disk/aws -",
    ];
    assert_answer("module-calls", files, &format!("[{}]", calls.join("; ")));

    let overrides = "[override.tf network version=\"5.1.0\"]";
    assert_answer("overrides", files, overrides);
}
