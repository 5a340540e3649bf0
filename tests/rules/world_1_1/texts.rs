//! `parse-hcl`, `parse-expression` and `edit-hcl`, which work on any text.

use super::Probed;
use crate::assert_has;

fn probed() -> Probed {
    Probed::new("-- main.tf --\nlocals {}\n")
}

#[test]
fn blocks_and_objects_are_parsed_alike() {
    let text = r#"
disk { size = 1 } # a { brace
dynamic "disk" {
  for_each = var.disks
  content { size = disk.value }
}
disk = [{ size = "3" }]
"#;
    assert_eq!(
        probed().ask(&format!("parse-hcl|{text}|disk.size")),
        "[1; disk.value; \"3\"; # a { brace]"
    );
    assert_has(&probed().ask("parse-hcl|a = {|a"), "Syntax: ");
}

#[test]
fn an_expression_comes_with_the_names_that_it_binds() {
    let probed = probed();
    assert_eq!(
        probed.ask("parse-expression|[for k, v in a : v]"),
        "[v; [for k, v in a : v]]"
    );
    assert_eq!(probed.ask("parse-expression|a + 1"), "[(a + 1)]");
    assert_eq!(probed.ask("parse-expression|a b"), "[]");
}

#[test]
fn each_edit_sees_those_before_it() {
    assert_eq!(
        probed().ask("edit-hcl|a = 1 # one\n|b|2|3"),
        "[a = 1 # one/b = 2/]"
    );
}

#[test]
fn texts_and_edits_are_bounded() {
    let probed = probed();
    for (call, answer) in [
        ("parse-hcl|repeat:5000000: |a", "larger than 4 MiB"),
        ("parse-hcl|repeat:100000:a {\n|a", "Syntax: "),
        ("parse-expression|repeat:5000000:a", "[]"),
        ("parse-expression|repeat:100000:[", "[]"),
        ("edit-hcl||a|1|1000", "[a = 1/]"),
        ("edit-hcl||a|1|1001", "more than 1000 edits"),
        ("edit-hcl||repeat:100:a.|1|1", "more than 100 steps"),
        ("edit-hcl||a|repeat:3000000:1|2", "larger than 4 MiB"),
    ] {
        assert_has(&probed.ask(call), answer);
    }
}
