//! No function shows a rule what `docs/reference/sandbox.md` says that it cannot read.

use super::Probed;

const FILES: &str = r#"-- main.tf --
variable "names" {
  default = ["default"]
}

variable "release" {}

resource "acme_server" "web" {
  for_each = toset(var.names)
  size     = 1
}

resource "acme_server" "from_file" {
  for_each = toset([file(".env"), file("ignored.txt")])
}

resource "acme_server" "overridden" {}

module "network" {
  source  = "acme/network/aws"
  version = var.release
}
-- terraform.tfvars --
names   = ["hunter2"]
release = "1.0.0-hunter2"
-- .env --
hunter2
-- .gitignore --
ignored*
-- ignored.txt --
hunter2
-- ignored.tf --
resource "acme_server" "hidden" { size = "hunter2" }

module "hidden" {
  source  = "acme/network/aws"
  version = "5.0.0"
}

locals {
  size = acme_server.web[lower("hunter2")].size
  name = lookup(acme_server.web["a"], "name", "hunter2")
  disk = acme_server.web["a"]. /* hunter2 */ disk
  tag  = acme_server.web["a"].tags[ /* hunter2 */ "team"]
}
-- ignored_override.tf --
resource "acme_server" "overridden" { size = "hunter2" }
"#;

#[test]
fn no_key_or_version_comes_from_a_variable_or_a_file() {
    let probed = Probed::new(FILES).trusted();
    assert_eq!(probed.ask("instances|.|acme_server.web"), "[incomplete]");
    assert_eq!(
        probed.ask("instances|.|acme_server.from_file"),
        "[incomplete]"
    );
    assert_no_secret(&probed.ask("module-calls"));
    assert_eq!(
        probed.ask("raise-module|network|6.0.0"),
        "Opaque: `version` is not written out."
    );
}

#[test]
fn the_text_of_an_ignored_file_is_not_shown() {
    let probed = Probed::new(FILES).trusted();
    assert_eq!(probed.ask("overrides"), "[]");

    let reads = probed.ask("reads|acme_server.web");
    assert!(reads.contains("ignored.tf ()[...].size"), "{reads}");
    assert_no_secret(&reads);

    assert_eq!(
        probed.ask("rename-argument|acme_server.web|name|title"),
        "Misfit: ignored.tf reads it, and the rule may not see that file."
    );
}

#[test]
fn no_edit_tells_what_an_ignored_file_holds() {
    let probed = Probed::new(FILES).trusted();
    for (call, file) in [
        (
            "set-argument|acme_server.hidden|size|\"hunter2\"",
            "ignored.tf",
        ),
        (
            "rename-argument|acme_server.hidden|size|shape",
            "ignored.tf",
        ),
        ("raise-module|hidden|1.0.0", "ignored.tf"),
        (
            "set-argument|acme_server.overridden|size|1",
            "ignored_override.tf",
        ),
    ] {
        let refusal = format!("Misfit: It lies in {file}, which no rule may read.");
        assert_eq!(probed.ask(call), refusal);
    }
}

/// The report masks the values of variable files, but by then the rule has seen them.
#[track_caller]
fn assert_no_secret(answer: &str) {
    let has_secret = answer.contains("hunter2") || answer.contains("***");
    assert!(!has_secret, "{answer}");
}
