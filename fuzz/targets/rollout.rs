//! Checks the commands that read plans and states.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use regraft::commands::rollout::{rewrite::rewrite, verify};
use regraft::model::{Model, State};
use regraft::rules::{Catalog, Sandbox};
use regraft::workspace::Tree;
use serde_json::Value;

/// A stub, which asks for the type of one resource to be rewritten in the state.
const STUB: &str = r#"resource "kubernetes_secret" "s" {
  # regraft:becomes kubernetes_secret_v1
  count = 0
}
"#;

static CATALOG: LazyLock<Arc<Catalog>> =
    LazyLock::new(|| Sandbox::load(&[], None).unwrap().catalog);
static MODEL: LazyLock<Model> = LazyLock::new(build_model_with_stub);

/// Checks that a plan is refused, or that each creation and deletion in it is a violation.
pub fn check_plan(data: &[u8]) {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, data).unwrap();
    let Ok(verdict) = verify::check_plan(file.path(), &[], &CATALOG) else {
        return;
    };

    let plan: Value = serde_json::from_slice(data).unwrap_or_default();
    let changes = items(&plan["resource_changes"]).iter();
    let harmful_count = changes.filter(|change| creates_or_deletes(change)).count();
    assert!(verdict.violations.len() >= harmful_count);
}

/// Checks that a rewritten state is still a state, keeps its attributes, and is final.
pub fn check_state(data: &[u8]) {
    let Ok(original) = str::from_utf8(data) else {
        return;
    };
    let was_readable = is_readable(original);
    let Some(rewritten) = rewrite_state(original) else {
        return;
    };

    assert_eq!(is_readable(&rewritten), was_readable);
    assert_eq!(collect_attributes(&rewritten), collect_attributes(original));
    assert_eq!(rewrite_state(&rewritten), Some(rewritten));
}

fn build_model_with_stub() -> Model {
    let files = BTreeMap::from([("regraft_migrations.tf".to_owned(), STUB.to_owned())]);
    Model::build(Tree::default().with_texts(&files), Arc::default(), None)
}

/// Returns whether an item of a plan's `resource_changes` creates or deletes a managed resource.
fn creates_or_deletes(change: &Value) -> bool {
    let is_managed = change["mode"].is_null() || change["mode"] == "managed";
    let mut actions = items(&change["change"]["actions"]).iter();
    is_managed && actions.any(|action| action == "create" || action == "delete")
}

fn is_readable(state: &str) -> bool {
    State::parse("state.json", state).is_ok()
}

/// Rewrites a state as the stub asks. Returns `None` if the state is refused.
fn rewrite_state(state: &str) -> Option<String> {
    let root = MODEL.get(".").unwrap();
    let rewritten = rewrite(state, &MODEL, root, &CATALOG).ok()?;
    Some(rewritten.text)
}

/// Returns the `attributes` of each instance in a state.
fn collect_attributes(state: &str) -> Vec<Value> {
    let state: Value = serde_json::from_str(state).unwrap_or_default();

    let mut attributes = Vec::new();
    for resource in items(&state["resources"]) {
        for instance in items(&resource["instances"]) {
            attributes.push(instance["attributes"].clone());
        }
    }
    attributes
}

/// Returns the items of an array, or none for any other value.
fn items(value: &Value) -> &[Value] {
    match value {
        Value::Array(items) => items,
        _ => &[],
    }
}
