//! What the first plan on a provider's new major updates, and what that could replace.

use serde_json::{Value, json};

use crate::repo::{Repo, items, text};

const MODULE: &str = r#"-- release/main.tf --
resource "helm_release" "app" {
  name = "app"

  set {
    name  = "a"
    value = "b"
  }
}

output "name" {
  value = helm_release.app.name
}

output "namespace" {
  value = helm_release.app.metadata[0].namespace
}
"#;

/// The one patch of a root that calls the module.
fn upgrade(constraint: &str, flags: &str, code: &str) -> Value {
    let repo = Repo::new(&format!(
        r#"{MODULE}-- main.tf --
terraform {{
  required_providers {{
    helm = {{ source = "hashicorp/helm", version = "{constraint}" }}
  }}
}}

provider "helm" {{}}

module "release" {{
  source = "./release"
}}

{code}
"#
    ));
    let report = repo.report(flags);
    let patches: Vec<&Value> = items(&report["patches"]).collect();
    assert!(
        patches
            .iter()
            .all(|patch| patch["safety"] == patches[0]["safety"]),
        "{patches:#?}"
    );

    patches[0].clone()
}

#[test]
fn each_release_is_predicted_once() {
    let patch = upgrade(
        "~> 2.17",
        "--to helm@3",
        "resource \"a_b\" \"c\" {\n  name = module.release.name\n}",
    );
    assert_eq!(patch["safety"], "safe");

    let update = "module.release.helm_release.app (id, metadata, postrender, set_wo_revision)";
    assert_eq!(patch["plans"][0]["updates"], json!([update]));
}

#[test]
fn an_unknown_value_that_reaches_a_resource_is_unsafe_however_the_bump_comes() {
    let cases = [
        (
            "resource \"a_b\" \"c\" {\n  namespace = module.release.namespace\n}",
            "leaves an argument unknown in `a_b.c`",
        ),
        (
            "resource \"a_b\" \"c\" {\n  triggers = { it = module.release.namespace }\n}",
            "and so replaces `a_b.c`",
        ),
        (
            r#"data "a_b" "d" {
  depends_on = [module.release]
}

resource "a_b" "c" {
  name = data.a_b.d.id
}"#,
            "delays the read of `data.a_b.d`",
        ),
    ];
    for (constraint, flags) in [("~> 2.17", "--to helm@3"), ("~> 3.0", "")] {
        for (code, words) in cases {
            let patch = upgrade(constraint, flags, code);
            assert_eq!(patch["safety"], "unsafe", "{code}");
            assert!(
                items(&patch["notes"]).any(|note| text(note).contains(words)),
                "{patch:#}"
            );
        }
    }
}

#[test]
fn an_action_that_the_update_fires_is_named() {
    let trigger = |event: &str| {
        format!(
            r"lifecycle {{
 action_trigger {{
 events = [{event}]
 actions = [action.a_b.restart]
 }}
 }}"
        )
    };
    let release = |event: &str| {
        format!(
            "resource \"helm_release\" \"own\" {{\n name = \"own\"\n {}\n}}",
            trigger(event)
        )
    };
    let dependent = format!(
        "resource \"a_b\" \"c\" {{\n name = module.release.namespace\n {}\n}}",
        trigger("after_update")
    );
    let in_json = r#"-- own.tf.json --
{ "resource": { "helm_release": { "own": { "name": "own", "lifecycle": {
  "action_trigger": [{ "events": ["after_update"], "actions": ["action.a_b.restart"] }]
} } } } }"#;
    for code in [&release("before_update"), &dependent, in_json] {
        let patch = upgrade("~> 2.17", "--to helm@3", code);
        assert_eq!(patch["safety"], "unsafe", "{code}");
        assert!(
            items(&patch["notes"]).any(|note| text(note).contains("fires `action.a_b.restart`")),
            "{patch:#}"
        );
    }

    assert_eq!(
        upgrade("~> 2.17", "--to helm@3", &release("after_create"))["safety"],
        "safe"
    );
}

#[test]
fn a_bump_within_the_major_updates_nothing() {
    let repo = Repo::new(
        r#"-- main.tf --
terraform {
  required_providers {
    helm = { source = "hashicorp/helm", version = "~> 3.0.0" }
  }
}

provider "helm" {}

resource "helm_release" "app" {
  name = "app"
}

resource "a_b" "c" {
  name = helm_release.app.id
}
"#,
    );
    let patch = &repo.report("--to helm@3.1")["patches"][0];
    assert_eq!(
        (&patch["safety"], &patch["plans"][0]["updates"]),
        (&json!("safe"), &json!([]))
    );
}
