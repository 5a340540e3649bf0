//! Reads and changes the live objects, without Terraform.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::sample::Object;
use crate::harness::{Case, Lab};

/// What the server and its controllers keep for themselves. They count each change, even one that
/// is taken back.
const BOOKKEEPING: [&str; 6] = [
    "/status",
    "/metadata/generation",
    "/metadata/managedFields",
    "/metadata/resourceVersion",
    "/metadata/annotations/deployment.kubernetes.io~1revision",
    "/metadata/annotations/deprecated.daemonset.template.generation",
];

/// An object's values, by JSON pointer.
pub type Content = BTreeMap<String, Value>;

pub fn create_namespaces(case: &Case, objects: &[Object]) -> Result<()> {
    let names: BTreeSet<_> = objects.iter().filter_map(Object::namespace).collect();
    let namespaces = names.iter().map(
        |name| json!({ "apiVersion": "v1", "kind": "Namespace", "metadata": { "name": name } }),
    );
    kubectl(case, &["create", "--validate=false"], namespaces).map(drop)
}

pub fn change_from_outside(case: &Case, objects: &[Object]) -> Result<()> {
    let changed = objects.iter().filter(|object| object.is_changed_outside);
    let manifests = changed
        .map(Object::outside_change)
        .chain(objects.iter().filter_map(Object::token));
    kubectl(
        case,
        &[
            "apply",
            "--server-side",
            "--force-conflicts",
            "--validate=false",
        ],
        manifests,
    )?;
    for object in objects {
        for label in object.removed_labels() {
            kubectl(case, &["label", &format!("{label}-")], [object.reference()])?;
        }
    }
    Ok(())
}

/// In the order of `objects`.
pub fn contents(case: &Case, objects: &[Object]) -> Result<Vec<Content>> {
    let list: Value = serde_json::from_str(&kubectl(
        case,
        &["get", "--output=json"],
        objects.iter().map(Object::reference),
    )?)?;
    let items = list["items"]
        .as_array()
        .filter(|items| items.len() == objects.len())
        .context("objects are missing")?;
    let content = |item: &Value| {
        let mut content = Content::new();
        flatten(item, "", &mut content);
        content
    };
    Ok(items.iter().map(content).collect())
}

/// An API service with nothing behind it slows the discovery of every other test.
pub fn delete_api_services(case: &Case, objects: &[Object]) -> Result<()> {
    let services = objects
        .iter()
        .map(Object::reference)
        .filter(|reference| reference["kind"] == "APIService");
    kubectl(case, &["delete", "--ignore-not-found"], services).map(drop)
}

fn flatten(value: &Value, pointer: &str, content: &mut Content) {
    match value {
        _ if BOOKKEEPING.contains(&pointer) => {}
        Value::Object(fields) if !fields.is_empty() => {
            for (key, field) in fields {
                flatten(
                    field,
                    &format!("{pointer}/{}", key.replace('/', "~1")),
                    content,
                );
            }
        }
        _ => {
            content.insert(pointer.to_owned(), value.clone());
        }
    }
}

fn kubectl(
    case: &Case,
    args: &[&str],
    manifests: impl IntoIterator<Item = Value>,
) -> Result<String> {
    let items: Vec<_> = manifests.into_iter().collect();
    case.write(
        "../objects.json",
        &json!({ "apiVersion": "v1", "kind": "List", "items": items }).to_string(),
    )?;
    let args = [args, &["--filename=../objects.json"]].concat();
    Ok(case
        .run(&Lab::get()?.program("kubectl"), ".", &args)?
        .success()?
        .stdout)
}
