//! `raise-module` takes a call to a release, and keeps the way in which the call names one.

use super::{NO_EDITS, Probed, assert_answer, assert_edits};

const RAISE: &str = "raise-module|network|6.0.0";
const NO_RELEASE: &str = "Misfit: `module.network` names no release in a `version` or a `ref`.";

fn registry_call(version: &str) -> String {
    let arguments = format!("  source  = \"acme/network/aws\"\n  version = {version}\n");
    format!("-- main.tf --\nmodule \"network\" {{\n{arguments}}}\n")
}

fn git_call(query: &str) -> String {
    let source = format!("git::https://example.com/network.git//vpc{query}");
    format!("-- main.tf --\nmodule \"network\" {{\n  source = \"{source}\"\n}}\n")
}

#[test]
fn a_constraint_keeps_its_style() {
    for version in [
        "\"~> «5.1→6.0»\" # reviewed",
        "\">= «5.1→6.0.0»\"",
        "\">= «5.1→6.0.0», < 7\"",
    ] {
        assert_edits(RAISE, &registry_call(version));
    }
}

#[test]
fn an_exact_pin_stays_exact() {
    assert_edits(RAISE, &registry_call("\"«5.1.2→6.0.0»\""));
    assert_edits(RAISE, &registry_call("\"= «5.1.2→6.0.0»\""));
    assert_edits(
        "raise-module|network|6.2.1",
        &registry_call("\"«5.1.2→6.2.1»\""),
    );
}

#[test]
fn a_ref_keeps_its_prefix_and_the_other_parameters() {
    assert_edits(RAISE, &git_call("?ref=v«5.1.2→6.0.0»"));
    assert_edits(RAISE, &git_call("?depth=1&ref=«5.1→6.0.0»&xref=v1.0"));
}

#[test]
fn no_release_is_lowered() {
    assert_answer(RAISE, &registry_call("\"~> 6.0\""), NO_EDITS);
    assert_answer(RAISE, &registry_call("\"10.0.0\""), NO_EDITS);
    assert_answer(RAISE, &git_call("?ref=v10.0.0"), NO_EDITS);
}

#[test]
fn each_declaration_is_raised_by_itself() {
    let overriding = "-- override.tf --\nmodule \"network\" { version = \"«5.3.0→6.0.0»\" }\n";
    assert_edits(RAISE, &(registry_call("\"~> «5.1→6.0»\"") + overriding));

    let shadowing = registry_call("\"7.0.0\"").replace("main.tf", "main.tofu");
    assert_edits(RAISE, &(registry_call("\"~> «5.1→6.0»\"") + &shadowing));
}

#[test]
fn a_call_that_names_no_release_is_refused() {
    for query in ["", "?ref=main", "?ref=1234567", "?ref=5.1-stable"] {
        assert_answer(RAISE, &git_call(query), NO_RELEASE);
    }
    assert_answer(RAISE, &registry_call("\"latest\""), NO_RELEASE);

    let computed = registry_call("var.release");
    assert_answer(RAISE, &computed, "Opaque: `version` is not written out.");

    let missing = "Misfit: No block has the address `module.other`.";
    assert_answer("raise-module|other|6.0.0", &computed, missing);
}

#[test]
fn to_takes_a_module_that_a_component_declares() {
    let probed = Probed::new(&registry_call("\"~> 5.1\""));
    assert_eq!(probed.ask("raise-to-target|network"), NO_EDITS);
    assert_eq!(probed.repo.regraft("check --to other@6").status, 2);

    // A third party's change to what a call runs needs a person's judgement.
    let report = probed.repo.report("--to network@6");
    assert_eq!(report["patches"][0]["rule"], "probe/upgrade");
    assert_eq!(report["patches"][0]["safety"], "unsafe");

    let output = probed.repo.regraft("fix --unsafe --to network@6");
    assert_eq!(output.status, 0, "{}", output.stdout);
    let raised = registry_call("\"~> 6.0\"");
    assert!(raised.ends_with(&probed.repo.read("main.tf")));
}
