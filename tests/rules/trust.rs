//! What becomes of a patch that a third party calls `safe`.

use crate::repo::{NAMESPACE, items, text};
use crate::{assert_has, findings_of, with_probe};

const FILES: &str = r#"-- main.tf --
terraform {
  required_version = ">= 1.8"
  required_providers {
    acme = { source = "acme/acme" }
  }
  backend "local" {}
}

provider "acme" {
  region = "north"
}

variable "zone" {
  description = "Where"
  default     = "a"
}

locals {
  name = "web"
  motd = file("motd.md") # As README.md says.
}

# A note
resource "acme_server" "web" {
  count = 2
  name  = local.name
  size  = data.acme_size.small.id

  lifecycle {
    prevent_destroy = true
  }
}

# regraft:ignore acme/old
resource "acme_job" "once" {
  provisioner "local-exec" {
    command = "true"
  }
}

data "acme_size" "small" {}

module "net" {
  source = "./net"
  cidr   = "10.0.0.0/16"
}

module "far" {
  source  = "acme/far/acme"
  version = "1.0.0"
}
-- motd.md --
Hello
-- net/main.tf --
variable "cidr" {}
-- README.md --
Servers
-- claim.yaml --
size: small
command:
  - sleep
-- run.sh --
true
"#;

/// The patch's safety without trust and with it.
#[track_caller]
fn is(script: &str, expected: [&str; 2]) {
    let actual = [false, true].map(|trust| {
        let repo = with_probe(&format!("{FILES}-- apps.tf --\n{NAMESPACE}"), script, trust);
        let report = repo.report("--select probe");
        let patch = items(&report["patches"])
            .next()
            .unwrap_or_else(|| panic!("{script}: {}", report["findings"]));
        let unsafe_patch = patch["safety"] == "unsafe";
        assert_eq!(
            repo.regraft("fix --diff --select probe").stdout.is_empty(),
            unsafe_patch,
            "{script}"
        );
        assert!(
            !unsafe_patch || patch["notes"].to_string().contains("third"),
            "{script}: it must say why"
        );

        text(&patch["safety"]).to_owned()
    });
    assert_eq!(actual, expected, "{script}");
}

#[test]
fn what_reaches_no_resource_needs_no_trust() {
    for edit in [
        "main.tf|A note|A remark",
        "main.tf|Where|The zone",
        "README.md|Servers|Machines",
    ] {
        is(&format!("swap|{edit}"), ["safe", "safe"]);
    }
}

#[test]
fn arguments_and_all_that_feeds_them_need_trust() {
    for edit in [
        "name  = local.name|name  = \"other\"",
        "size  =|kind  =",
        "count = 2|count = 3",
        "prevent_destroy = true|prevent_destroy = false",
        "name = \"web\"|name = \"api\"",
        "= \"a\"|= \"b\"",
        "north|south",
        "10.0.0.0|10.1.0.0",
    ] {
        is(&format!("swap|main.tf|{edit}"), ["unsafe", "safe"]);
    }

    is("swap|claim.yaml|small|large", ["unsafe", "safe"]);
    is(
        "retype|data.acme_size.small|acme_machine_type|moved",
        ["unsafe", "safe"],
    );
}

#[test]
fn so_does_what_steers_a_resource_or_regraft_from_outside_the_blocks() {
    for script in [
        "swap|motd.md|Hello|Welcome",
        "swap|main.tf|>= 1.8|= 1.99.0",
        "swap|main.tf|A note|regraft:ignore terraform/lost-state",
        "swap|main.tf|# regraft:ignore acme/old|",
        "swap|main.tf|A note|regraft:generated",
        "create|backend.tofu|# Hides a generated backend.tf.\n",
    ] {
        is(script, ["unsafe", "safe"]);
    }

    is(
        "swap|main.tf|A note|regraft:pending acme@3",
        ["safe", "safe"],
    );
}

#[test]
fn a_move_needs_no_trust_and_an_id_of_its_own_does() {
    is(
        "retype|acme_server.web|acme_machine|moved",
        ["state", "state"],
    );
    is("retype|acme_job.once|acme_task|moved", ["state", "state"]);
    is(
        "retype|acme_server.web|acme_machine|self.name",
        ["unsafe", "state"],
    );
    is(
        r#"create|disk.tf|resource "acme_disk" "web" {
  count = 2
}
;split|acme_server.web|acme_disk|self.name"#,
        ["unsafe", "state"],
    );
    is(
        "retype|kubernetes_namespace.apps|kubernetes_namespace_v1|import",
        ["state", "state"],
    );
    is(
        "retype|kubernetes_namespace.apps|kubernetes_namespace_v1|\"apps\"",
        ["unsafe", "state"],
    );
}

#[test]
fn code_that_runs_is_unsafe_even_with_trust() {
    for script in [
        r#"swap|main.tf|  lifecycle {|  provisioner "local-exec" {
    command = "id"
  }
  lifecycle {"#,
        "swap|main.tf|command = \"true\"|command = \"id\"",
        "create|new.tf|data \"external\" \"a\" {\n  program = [\"id\"]\n}\n",
        "create|new.tf|module \"a\" {\n  source = \"acme/a/acme\"\n}\n",
        "create|new.tf|data \"other_thing\" \"a\" {}\n",
        "swap|main.tf|acme/acme|other/acme",
        "swap|main.tf|source = \"acme/acme\"|",
        "swap|main.tf|version = \"1.0.0\"|",
        "swap|main.tf|backend \"local\" {}|",
        "swap|main.tf|region = \"north\"|exec = { command = \"id\" }",
        "retype|data.acme_size.small|external|moved",
        "swap|claim.yaml|size: small|image: other",
        "swap|claim.yaml|sleep|id",
        "swap|run.sh|true|id",
    ] {
        is(script, ["unsafe", "unsafe"]);
    }
}

#[test]
fn two_edits_of_a_comment_cannot_add_up_to_code() {
    let code = "resource \"acme_server\" \"web\" {\n  # a #\n}\n";
    let end = code.find(" #\n").unwrap();
    let script = format!(
        "splice|main.tf|{end}|{end}|\n;next;splice|main.tf|{end}|{}| size = 0 ",
        end + 1
    );
    let report = with_probe(&format!("-- main.tf --\n{code}"), &script, false).report("");
    assert!(
        items(&report["patches"]).all(|patch| !text(&patch["diff"]).contains("\n+ size = 0")),
        "{report}"
    );
    assert_has(
        text(&findings_of(&report, "probe")[1]["fix"]["reason"]),
        "together with another fix",
    );
}
