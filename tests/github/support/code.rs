//! Terraform code for the tests.

use super::World;

/// A root's settings, for a provider that deprecates the unversioned types.
pub const ROOT: &str = r#"terraform {
  backend "local" {}
  required_providers {
    kubernetes = {
      source  = "hashicorp/kubernetes"
      version = "~> 3.0"
    }
  }
}
"#;

fn block(kind: &str, type_name: &str, name: &str) -> String {
    format!(
        "{kind} \"{type_name}\" \"{name}\" {{\n  metadata {{\n    name = \"{name}\"\n  }}\n}}\n"
    )
}

/// A warning, whose patch has two files.
pub fn old(name: &str) -> String {
    block("resource", "kubernetes_namespace", name)
}

/// Clean, unless it takes the place of [`old`] with no state blocks.
pub fn new(name: &str) -> String {
    block("resource", "kubernetes_namespace_v1", name)
}

/// A warning, whose patch is one line.
pub fn lookup(name: &str) -> String {
    block("data", "kubernetes_namespace", name)
}

/// The pull request touches a root that has one old warning.
pub fn backlog() -> World {
    World::with_pull(
        &[("prod/root.tf", ROOT), ("prod/main.tf", &old("apps"))],
        &[("prod/more.tf", &new("more"))],
    )
}

/// The pull request retypes a resource with no state blocks, which is a new error.
pub fn destructive() -> World {
    World::with_pull(
        &[("prod/root.tf", ROOT), ("prod/main.tf", &old("apps"))],
        &[("prod/main.tf", &new("apps"))],
    )
}
