//! `rename-argument` changes a name wherever it is written or read, or else refuses.

use super::{NO_EDITS, Probed, assert_answer, assert_edits};

const RENAME_SIZE: &str = "rename-argument|acme_server.web|size|shape";
const RENAME_DISK: &str = "rename-argument|acme_server.web|disk|volume";
const RENAME_DISK_SIZE: &str = "rename-argument|acme_server.web|disk.size|gb";

const SERVER: &str = "-- main.tf --\nresource \"acme_server\" \"web\" {\n  size = 1\n}\n";

/// Returns the files of a server that has this body.
fn server_with(body: &str) -> String {
    format!("-- main.tf --\nresource \"acme_server\" \"web\" {{\n{body}\n}}\n")
}

#[test]
fn every_direct_read_follows() {
    let files = r#"-- main.tf --
resource "acme_server" "web" {
  «size→shape» = 1 # size
  tags« →  »= { size = "größe" }

  provisioner "local-exec" {
    command = "echo ${self.«size→shape»}"
  }

  lifecycle {
    ignore_changes = [«size→shape», tags["size"]]
  }
}

resource "acme_server" "other" {
  size = acme_server.web.«size→shape»

  lifecycle {
    ignore_changes       = [size]
    replace_triggered_by = [acme_server.web.«size→shape»]
  }
}
-- outputs.tf --
output "all" {
  value = [
    acme_server.web["«size→shape»"],
    acme_server.web.tags.size,
    acme_server.web.size_limit,
    acme_server.other.size,
    "acme_server.web.size is ${acme_server.web.«size→shape»}",
    "%{if acme_server.web.«size→shape» > 1}large%{endif}",
    <<-TEXT
      ${acme_server.web.«size→shape»}
    TEXT
  ]
}
"#;
    assert_edits(RENAME_SIZE, files);
}

#[test]
fn reads_follow_through_splats_locals_loops_and_iterators() {
    let files = r#"-- main.tf --
resource "acme_server" "web" {
  count = 2
  «size→shape» = 1
}

locals {
  servers = acme_server.web
  first   = local.servers[0]
  by_id   = { for server in local.servers : server.id => server }
  sizes = [
    acme_server.web[*].«size→shape»,
    acme_server.web.*.«size→shape»,
    acme_server.web.0.«size→shape»,
    local.first.«size→shape»,
    element(acme_server.web, 0).«size→shape»,
    [for server in local.servers : server.«size→shape» if server.«size→shape» > 0],
    [for server in local.servers : [for server in [{ size = 1 }] : server.size]],
    "%{for server in acme_server.web}${server.«size→shape»}%{endfor}",
  ]
}

resource "acme_alarm" "each" {
  for_each = local.by_id
  limit    = each.value.«size→shape»

  dynamic "tag" {
    # A brace { in a comment hides nothing.
    for_each = acme_server.web
    iterator = server
    content {
      value = server.value.«size→shape»
    }
  }
}
"#;
    assert_edits(RENAME_SIZE, files);
}

#[test]
fn an_instance_key_is_no_argument() {
    let files = r#"-- main.tf --
resource "acme_server" "web" {
  for_each = toset(["size"])
  «size→shape» = 1
}

output "size" {
  value = acme_server.web["size"].«size→shape» + acme_server.web.size.«size→shape»
}
"#;
    assert_edits(RENAME_SIZE, files);
}

#[test]
fn a_path_goes_through_blocks_and_dynamic_blocks() {
    let files = r#"-- main.tf --
resource "acme_server" "web" {
  size = 1

  disk { «size→gb» = 2 }

  dynamic "disk" {
    for_each = [{ size = 3 }]
    content {
      «size→gb» = disk.value.size
    }
  }

  lifecycle {
    ignore_changes = [size, disk[0].«size→gb», disk[1]["«size→gb»"]]
  }
}

locals {
  disks = acme_server.web.disk
  sizes = [
    acme_server.web.size,
    acme_server.web.disk[*].«size→gb»,
    one(local.disks).«size→gb»,
    [for disk in local.disks : disk.«size→gb»],
  ]
}
"#;
    assert_edits(RENAME_DISK_SIZE, files);
}

#[test]
fn a_path_goes_through_objects_and_lists_of_objects() {
    for value in [
        "{ «size→gb» = 1, kind = { size = 2 } }",
        "{ \"«size→gb»\" : 1 }",
        "[{ «size→gb» = 1 }, { kind = 2 }, { «size→gb» = 3 }]",
        "[for size in [1, 2] : { «size→gb» = size }]",
        "true ? { «size→gb» = 1 } : null",
        "concat([{ «size→gb» = 1 }], [{ «size→gb» = 2 }])",
    ] {
        assert_edits(RENAME_DISK_SIZE, &server_with(&format!("  disk = {value}")));
    }
}

#[test]
fn a_renamed_dynamic_block_keeps_its_iterator() {
    let files = r#"-- main.tf --
resource "acme_server" "web" {
  «disk→volume» {}

  dynamic "«disk→volume»" {
    for_each = [1]
«→    iterator = disk
»    content {
      size = disk.value
    }
  }
}

locals {
  disks = acme_server.web.«disk→volume»
  size  = local.disks[0].size
}
"#;
    assert_edits(RENAME_DISK, files);
}

#[test]
fn overrides_and_shadowing_files_follow() {
    let files = r#"-- main.tf --
resource "acme_server" "web" {
  «size→shape» = 1
}
-- main.tofu --
resource "acme_server" "web" {
  «size→shape» = 1
}
-- override.tf --
resource "acme_server" "web" {
  «size→shape» = 2

  lifecycle {
    ignore_changes = ["«size→shape»"]
  }
}
"#;
    assert_edits(RENAME_SIZE, files);
}

#[test]
fn a_read_follows_though_the_argument_is_not_set() {
    let files = r#"-- main.tf --
data "acme_image" "base" {}

resource "acme_image" "base" {
  size = data.acme_image.base.«size→shape»
}
"#;
    assert_edits("rename-argument|data.acme_image.base|size|shape", files);
}

#[test]
fn the_input_of_a_call_is_not_its_output() {
    let files = r#"-- main.tf --
module "network" {
  source = "acme/network/aws"
  «name→prefix» = "a"
}

output "name" {
  value = module.network.name
}
"#;
    assert_edits("rename-argument|module.network|name|prefix", files);
}

#[test]
fn every_configuration_of_a_provider_follows() {
    let files = r#"-- main.tf --
provider "acme" {
  «zone→region» = "a"
}

provider "acme" {
  alias = "far"
  «zone→region» = "b"
}
"#;
    assert_edits("rename-argument|provider.acme|zone|region", files);
}

#[test]
fn there_are_no_edits_if_no_name_changes() {
    assert_answer(RENAME_DISK_SIZE, SERVER, NO_EDITS);
    assert_answer(
        "rename-argument|acme_server.web|size|size",
        SERVER,
        NO_EDITS,
    );
}

#[test]
fn a_name_that_is_taken_is_refused() {
    let both = server_with("  size = 1\n  shape = 2");
    assert_answer(RENAME_SIZE, &both, "Misfit: `shape` is set as well.");

    let in_object = server_with("  disk = [{ size = 1 }, { size = 1, gb = 2 }]");
    assert_answer(RENAME_DISK_SIZE, &in_object, "Misfit: `gb` is set as well.");
}

#[test]
fn a_name_that_an_override_has_is_refused() {
    let files =
        format!("{SERVER}-- override.tf --\nresource \"acme_server\" \"web\" {{ shape = 2 }}\n");
    let refusal = "Misfit: `shape` is set as well, in override.tf.";
    assert_answer(RENAME_SIZE, &files, refusal);
}

#[test]
fn a_value_that_is_not_written_out_is_refused() {
    for value in [
        "var.disk",
        "[{ size = 1 }, var.disk]",
        "merge(var.disk, { size = 1 })",
        "{ (var.key) = 1 }",
    ] {
        let files = server_with(&format!("  disk = {value}"));
        assert_answer(
            RENAME_DISK_SIZE,
            &files,
            "Opaque: `disk` is not written out.",
        );
    }
}

#[test]
fn a_read_that_no_edit_can_change_is_refused() {
    let mixed = "Misfit: A read of it in main.tf may get other values too.";
    for (read, refusal) in [
        ("try(acme_server.web, var.other).size", mixed),
        (
            "[for one in [acme_server.web, var.other] : one.size]",
            mixed,
        ),
        (
            "lookup(acme_server.web, \"size\", 0)",
            "Misfit: main.tf reads it in `lookup(acme_server.web, \"size\", 0)`.",
        ),
    ] {
        let files = format!("{SERVER}locals {{ size = {read} }}\n");
        assert_answer(RENAME_SIZE, &files, refusal);
    }
}

#[test]
fn a_read_in_another_module_is_refused() {
    let files = r#"-- main.tf --
module "servers" {
  source = "./servers"
}

output "size" {
  value = module.servers.web.size
}
-- servers/main.tf --
resource "acme_server" "web" {}

output "web" {
  value = acme_server.web
}

module "alarm" {
  source = "../alarm"
  server = acme_server.web
}
-- alarm/main.tf --
variable "server" {}

output "limit" {
  value = var.server.disk[0].size
}
"#;
    let probed = Probed::new(files).within("servers");
    assert_eq!(
        probed.ask(RENAME_SIZE),
        "Misfit: main.tf reads it in `module.servers.web.size`."
    );
    assert_eq!(
        probed.ask(RENAME_DISK_SIZE),
        "Misfit: alarm/main.tf reads it in `var.server.disk[0].size`."
    );
    assert_eq!(
        probed.ask("rename-argument|acme_server.web|name|title"),
        NO_EDITS
    );
}

/// This holds a known limit: `reads` does not search test files, so the assertion is left behind.
#[test]
fn a_read_in_a_test_file_keeps_the_old_name() {
    let files = r#"-- main.tf --
resource "acme_server" "web" {
  «size→shape» = 1
}
-- tests/size.tftest.hcl --
run "size" {
  assert {
    condition     = acme_server.web.size == 1
    error_message = "Too large."
  }
}
"#;
    assert_edits(RENAME_SIZE, files);
}

#[test]
fn json_is_never_edited() {
    let declared = r#"-- main.tf.json --
{"resource": {"acme_server": {"web": {"size": 1, "disk": [{"size": 2}]}}}}
"#;
    let refusal = "Misfit: main.tf.json is JSON, which regraft does not edit.";
    assert_answer(RENAME_SIZE, declared, refusal);
    assert_answer(RENAME_DISK_SIZE, declared, refusal);

    let read = r#"-- read.tf.json --
{"output": {"size": {"value": "${acme_server.web.size}"}}}
"#;
    let refusal = "Misfit: read.tf.json reads it in `acme_server.web.size`.";
    assert_answer(RENAME_SIZE, &format!("{SERVER}{read}"), refusal);
}

#[test]
fn a_dynamic_block_in_json_is_not_passed_over() {
    let files = r#"-- main.tf.json --
{"resource": {"acme_server": {"web": {"dynamic": {"disk": {"for_each": [1], "content": {}}}}}}}
"#;
    let refusal = "Misfit: main.tf.json is JSON, which regraft does not edit.";
    assert_answer(RENAME_DISK, files, refusal);
}

#[test]
fn the_new_name_must_be_a_name() {
    let only_read = r#"-- main.tf.json --
{"resource": {"acme_server": {"web": {}}}}
-- outputs.tf --
output "size" { value = acme_server.web.size }
"#;
    for files in [SERVER, only_read] {
        let call = "rename-argument|acme_server.web|size|a + b";
        assert_answer(call, files, "Syntax: `a + b` is not an argument's name.");
    }
}

#[test]
fn the_address_must_be_that_of_a_block() {
    let files = format!("{SERVER}locals {{ size = 1 }}\n");
    for address in ["acme_server.other", "local.size", ""] {
        let call = format!("rename-argument|{address}|size|shape");
        let refusal = format!("Misfit: No block has the address `{address}`.");
        assert_answer(&call, &files, &refusal);
    }
}

#[test]
fn reads_tells_how_each_place_comes_by_the_value() {
    let files = r#"-- main.tf --
resource "acme_server" "web" {
  lifecycle {
    ignore_changes = [tags]
  }
}

resource "acme_alarm" "a" {
  limit = element(local.disks, 0).size
  name  = try(acme_server.web, var.other)["name"]

  lifecycle {
    replace_triggered_by = [acme_server.web.id]
  }
}

locals {
  disks = acme_server.web.disk
}
"#;
    let reads = [
        "main.tf ().disk Value followed",
        "main.tf ().id Trigger",
        "main.tf ()[\"name\"] Value mixed",
        "main.tf ()tags Ignored",
        "main.tf (disk) Sequence",
        "main.tf (disk).size Value",
    ];
    let answer = format!("[{}]", reads.join("; "));
    assert_answer("reads|acme_server.web", files, &answer);
}
