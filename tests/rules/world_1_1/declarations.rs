//! What a component declares counts only in `describe`, and only as far as it is trusted.

use super::Probed;
use crate::assert_has;

const FILES: &str = "-- main.tf --\nresource \"acme_server\" \"web\" {}\n";

#[test]
fn only_a_trusted_component_says_what_replaces_an_object() {
    let call = "replacement|acme/acme|acme_server";
    assert_eq!(Probed::new(FILES).ask(call), "[]");

    let trusted = Probed::new(FILES).trusted();
    let answer = "[2.1.0; Precious; disk.size if new < old]";
    assert_eq!(trusted.ask(call), answer);
    assert_eq!(
        trusted.ask("replacement|registry.terraform.io/Acme/acme|acme_server"),
        answer
    );
    assert_eq!(trusted.ask("replacement|other/acme|acme_server"), "[]");
    assert_eq!(trusted.ask("replacement|acme/acme|acme_disk"), "[]");
}

#[test]
fn what_a_check_declares_or_keeps_is_dropped() {
    let probed = Probed::new(FILES).trusted();
    assert_eq!(probed.ask("declare-late|acme_disk"), "[from describe]");
}

#[test]
fn only_the_upgrade_of_describe_covers_a_bump() {
    // The probe declares the step from 1 to 2 in `describe`, and that from 2 to 3 in `check`.
    assert_eq!(not_inspected_in_bump(1, 2), "[]");
    assert_has(&not_inspected_in_bump(2, 3), "acme");
}

fn not_inspected_in_bump(from: u32, to: u32) -> String {
    let probed = Probed::new(FILES).trusted();
    probed.prepare("declare-late|acme_disk");
    probed.repo.write("versions.tf", requirement(from));
    probed.repo.commit();

    probed.repo.write("versions.tf", requirement(to));
    probed.repo.report("--base HEAD")["not_inspected"].to_string()
}

fn requirement(major: u32) -> String {
    let entry = format!("acme = {{ source = \"acme/acme\", version = \"~> {major}.0\" }}");
    format!("terraform {{\n  required_providers {{\n    {entry}\n  }}\n}}\n")
}

#[test]
fn declarations_are_bounded() {
    let probed = Probed::new(FILES);
    probed.prepare("declare-often|repeat:1000000:a|70");

    let output = probed.repo.regraft("check");
    assert_eq!(output.status, 2);
    assert_has(&output.stdout, "it declared more than 64 MiB");
}

#[test]
fn a_component_that_was_loaded_as_itself_has_no_data_files() {
    assert_eq!(Probed::new(FILES).ask("data-files"), "[]");
}
