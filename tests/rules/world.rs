//! World 1.0 is frozen: a component that was built for it keeps loading, and keeps getting the same
//! answers.

use crate::repo::text;
use crate::{findings_of, with_probe};

const FILES: &str = r#"-- main.tf --
terraform {
  required_providers {
    acme = { source = "acme/acme", version = "~> 2.1" }
  }
}

locals {
  name = "web"
}

resource "acme_server" "web" {
  name = local.name
}

module "net" {
  source = "./net"
  cidr   = "10.0.0.0/16"
}
-- net/main.tf --
variable "cidr" {}
-- .terraform-version --
1.9.8
"#;

#[test]
fn a_component_of_world_1_0_gets_an_answer_to_every_call() {
    let report = with_probe(FILES, "survey", false).report("--to kubernetes@3");
    assert_eq!(report["not_inspected"].to_string(), "[]");

    let answers: Vec<&str> = text(&findings_of(&report, "probe")[0]["message"])
        .split("; ")
        .collect();
    let expected = [
        "path=net",
        "kind=true",
        "files=net/main.tf",
        "files-with=0",
        "text=variable \"cidr\" {}",
        "blocks=acme_server.web",
        "outline=8",
        "schema=hashicorp/kubernetes",
        "expression=local.name",
        "resolve=10.0.0.0/16",
        "evaluate=web",
        "lookup=true",
        "references=local.name",
        "inventory=acme_server.web",
        "provider=2.1.0",
        "engines=1.9.8",
        "callers=net",
        "changed-from=false",
        "calls-installed-module=false",
        "in-state=false",
        "generated-file=false",
        "target=3.0.0",
        "parse-yaml=b",
        "edit-yaml=a: d # c",
        "tables=1",
        "successors=true",
        "pinned-releases=1.9.8",
        "definition=false",
    ];
    assert_eq!(answers, expected);
}

#[test]
fn every_type_and_function_is_documented() {
    let mut resolve = wit_parser::Resolve::default();
    resolve.push_str("rule.wit", regraft::rules::WIT).unwrap();

    let mut items = Vec::new();
    for (_, definition) in &resolve.types {
        let is_alias = matches!(definition.kind, wit_parser::TypeDefKind::Type(_));
        if !is_alias && let Some(name) = &definition.name {
            items.push((name, &definition.docs));
        }
    }

    for (_, interface) in &resolve.interfaces {
        for (name, function) in &interface.functions {
            items.push((name, &function.docs));
        }
    }

    items.retain(|(_, docs)| docs.contents.is_none());
    assert_eq!(
        items.into_iter().map(|(name, _)| name).collect::<Vec<_>>(),
        [""; 0]
    );
}
