//! Unit tests for `adopt`, and the fixtures that they share.
//!
//! Most tests start from [`safe_pair`], an old and a new resource that pass every check, and modify
//! it with JSON merge patches. No cluster is needed.

mod checks;
mod journal;
mod outcome;
mod pairing;

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::checks::build_checked_row;
use super::dependencies::Dependencies;
use super::kinds::Kind;
use super::outcome::Notes;
use super::pair::Pair;
use super::resource::{EXTERNAL_NAME, PAUSED, Resource};
use super::{Connection, Request, Selection};

const CLUSTER_SCOPED: bool = false;
const NAMESPACED: bool = true;

fn kind(name: &str, group: &str, namespaced: bool) -> Kind {
    Kind {
        name: name.into(),
        group: group.into(),
        version: "v1".into(),
        namespaced,
        ..Kind::default()
    }
}

/// Applies a JSON merge patch, in which null removes a field.
fn merge(target: &mut Value, patch: &Value) {
    let (Some(fields), Some(changes)) = (target.as_object_mut(), patch.as_object()) else {
        *target = patch.clone();
        return;
    };
    for (key, value) in changes {
        if value.is_null() {
            fields.remove(key);
        } else {
            merge(fields.entry(key).or_insert(Value::Null), value);
        }
    }
}

/// Returns a pair that passes every check.
fn safe_pair() -> Pair {
    patched_pair(json!({}), json!({}))
}

/// Returns the safe pair, with a merge patch applied to each side.
fn patched_pair(old_patch: Value, new_patch: Value) -> Pair {
    let mut old = json!({
        "metadata": {"name": "shop-x7k", "uid": "old", "annotations": {EXTERNAL_NAME: "vpc-1"}},
        "spec": {
            "deletionPolicy": "Orphan",
            "managementPolicies": ["*"],
            "forProvider": {"region": "north"},
        },
        "status": {"atProvider": {"id": "vpc-1"}},
    });
    let mut new = json!({
        "metadata": {
            "name": "shop",
            "namespace": "team",
            "uid": "new",
            "resourceVersion": "7",
            "annotations": {PAUSED: "true"},
        },
        "spec": {"managementPolicies": ["Observe"], "forProvider": {"region": "north"}},
    });
    merge(&mut old, &old_patch);
    merge(&mut new, &new_patch);

    let has_manifest = old["spec"]["forProvider"]["manifest"].is_object();
    let name = if has_manifest { "Object" } else { "VPC" };
    Pair {
        template: "vpc".into(),
        old: Resource {
            kind: kind(name, "net.cloud.example.org", CLUSTER_SCOPED),
            json: old,
        },
        new: Resource {
            kind: kind(name, "net.cloud.m.example.org", NAMESPACED),
            json: new,
        },
    }
}

fn spec(spec: Value) -> Value {
    json!({"spec": spec})
}

fn arguments(arguments: Value) -> Value {
    spec(json!({"forProvider": arguments}))
}

fn annotations(annotations: Value) -> Value {
    json!({"metadata": {"annotations": annotations}})
}

/// Builds dependencies in which the old and the new resource have provider configs with the given
/// specs.
fn provider_configs(old_spec: Value, new_spec: Value, new_is_namespaced: bool) -> Dependencies {
    let old = provider_config(old_spec, CLUSTER_SCOPED);
    let new = provider_config(new_spec, new_is_namespaced);
    Dependencies {
        provider_configs: BTreeMap::from([("old".into(), old), ("new".into(), new)]),
        ..Dependencies::default()
    }
}

fn provider_config(spec: Value, namespaced: bool) -> Resource {
    Resource {
        kind: kind("ProviderConfig", "cloud.example.org", namespaced),
        json: json!({"metadata": {"namespace": "team"}, "spec": spec}),
    }
}

fn equal_provider_configs() -> Dependencies {
    provider_configs(json!({}), json!({}), CLUSTER_SCOPED)
}

fn request() -> Request {
    Request {
        connection: Connection::default(),
        namespace: None,
        claim_namespace: None,
        selection: Selection::Labels {
            composition: "net".into(),
            id: "shop".into(),
            kinds: Vec::new(),
        },
        old_domain: None,
        new_domain: None,
        renames: BTreeMap::new(),
        same_account: false,
        remove_paused: true,
        dry_run: false,
        undo: false,
        wait: None,
    }
}

/// Joins the error and warning codes with spaces, and marks each warning with a trailing `?`, as in
/// `old-deletes drift?`.
fn codes(notes: &Notes) -> String {
    let mut codes = Vec::new();
    for error in &notes.errors {
        codes.push(error.code.to_owned());
    }
    for warning in &notes.warnings {
        codes.push(format!("{}?", warning.code));
    }
    codes.join(" ")
}

/// Checks a pair, and returns the codes.
fn check_with(pair: &Pair, dependencies: &Dependencies) -> String {
    codes(&build_checked_row(pair, dependencies, &request()).notes)
}

/// Checks the safe pair with a merge patch on each side, and returns the codes.
fn check(old_patch: Value, new_patch: Value) -> String {
    let pair = patched_pair(old_patch, new_patch);
    check_with(&pair, &equal_provider_configs())
}
