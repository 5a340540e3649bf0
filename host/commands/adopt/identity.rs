//! Checks that an external name identifies the same cloud object for the old and the new resource.
//!
//! A provider looks up an external name within a *scope*, such as an account, a region or a
//! project. If the new resource had a different scope, it would find no object, or the wrong one.
//! `checks::build_checked_row` calls [`report_mismatches`] for each pair.

use std::collections::BTreeSet;

use serde_json::Value;

use super::Request;
use super::dependencies::{Dependencies, provider_config_name};
use super::outcome::Notes;
use super::pair::Pair;
use super::resource::{Resource, non_empty, text};

/// The arguments, other than `region`, that determine where an external name is looked up.
const SCOPE_ARGUMENTS: [&str; 5] = [
    "location",
    "zone",
    "project",
    "resourceGroupName",
    "namespace",
];

/// Checks that both resources use the same region, scope arguments and account.
pub(super) fn report_mismatches(
    pair: &Pair,
    dependencies: &Dependencies,
    request: &Request,
    notes: &mut Notes,
) {
    report_region_mismatch(pair, notes);
    for argument in SCOPE_ARGUMENTS {
        report_scope_mismatch(pair, argument, "other-scope", notes);
    }
    if pair.old.is_kubernetes_object() {
        report_manifest_mismatch(pair, notes);
    }

    let Some(concern) = report_provider_config_mismatch(pair, dependencies, notes) else {
        return;
    };
    if request.same_account {
        let message = format!("{concern}. You passed --same-account.");
        notes.warn("other-account", message);
    } else {
        // For example: "The provider configs `a` and `b` differ in spec.credentials.source, so they
        // may reach another account."
        let message = format!(
            "{concern}, so they may reach another account. \
             Correct that, or pass --same-account if they do not."
        );
        notes.refuse("other-account", message);
    }
}

/// Checks that the regions match, and also reports a region that only one resource specifies.
fn report_region_mismatch(pair: &Pair, notes: &mut Notes) {
    report_scope_mismatch(pair, "region", "other-region", notes);

    let old_declared = pair.old.for_provider()["region"].as_str();
    let new_declared = pair.new.for_provider()["region"].as_str();
    match (old_declared, new_declared) {
        (Some(old), None) => {
            let message = format!(
                "The old resource has the region {old}, and the new one none. \
                 Set forProvider.region."
            );
            notes.refuse("other-region", message);
        }
        (None, Some(new)) if declared_or_observed(&pair.old, "region").is_none() => {
            let message = format!("The old resource shows no region. Check that it is in {new}.");
            notes.warn("other-region", message);
        }
        // Neither has a region, or both have one and were compared above.
        _ => {}
    }
}

/// Records an error with the given `code` if both resources have `argument` and its values differ.
fn report_scope_mismatch(pair: &Pair, argument: &str, code: &'static str, notes: &mut Notes) {
    if let Some(old) = declared_or_observed(&pair.old, argument)
        && let Some(new) = pair.new.for_provider()[argument].as_str()
        && normalize_scope(old) != normalize_scope(new)
    {
        let message = format!(
            "The {argument} is {old} for the old resource and {new} for the new. \
             Correct the new XR."
        );
        notes.refuse(code, message);
    }
}

/// Returns the value of `argument` from `spec.forProvider`, falling back to `status.atProvider`.
fn declared_or_observed<'r>(resource: &'r Resource, argument: &str) -> Option<&'r str> {
    let declared = resource.for_provider()[argument].as_str();
    declared.or(resource.at_provider()[argument].as_str())
}

/// Removes spaces and converts to lowercase, since Azure treats `West Europe` as `westeurope`.
fn normalize_scope(name: &str) -> String {
    name.replace(' ', "").to_lowercase()
}

/// Checks that two of the Kubernetes provider's Objects manage the same object.
fn report_manifest_mismatch(pair: &Pair, notes: &mut Notes) {
    let old = describe_manifest(&pair.old);
    let new = describe_manifest(&pair.new);
    if old != new {
        let message = format!(
            "The old manifest is {old}, and the new one {new}. \
             Write the old name and namespace in it."
        );
        notes.refuse("other-object", message);
    }
}

/// Describes the object that an `Object` resource manages, as in `Deployment.apps/web in shop`.
///
/// A manifest without a name inherits the name of the `Object`. The API version is omitted, because
/// it does not affect which object is meant.
fn describe_manifest(object: &Resource) -> String {
    let manifest = &object.for_provider()["manifest"];
    let metadata = &manifest["metadata"];
    let name = non_empty(metadata["name"].as_str()).unwrap_or(object.name());

    let mut description = text(&manifest["kind"]).to_owned();
    // `apps/v1` has the group `apps`. The core group's `v1` has no slash.
    if let Some((group, _version)) = text(&manifest["apiVersion"]).split_once('/') {
        description += &format!(".{group}");
    }
    description += &format!("/{name}");
    if let Some(namespace) = non_empty(metadata["namespace"].as_str()) {
        description += &format!(" in {namespace}");
    }
    description
}

/// Compares the provider configs of a pair, and returns a message if they may refer to different
/// accounts. Less serious concerns are added to `notes` as warnings.
fn report_provider_config_mismatch(
    pair: &Pair,
    dependencies: &Dependencies,
    notes: &mut Notes,
) -> Option<String> {
    let old_name = provider_config_name(&pair.old);
    let new_name = provider_config_name(&pair.new);

    let old = dependencies.provider_config(&pair.old);
    let new = dependencies.provider_config(&pair.new);
    let (Some(old), Some(new)) = (old, new) else {
        if old_name != new_name {
            return Some(format!(
                "The provider configs `{old_name}` and `{new_name}` cannot both be read"
            ));
        }
        let message = format!(
            "The provider configs named `{old_name}` cannot both be read. \
             Check that they are for one account."
        );
        notes.warn("unread-config", message);
        return None;
    };

    let mut paths = differing_paths(&old.json["spec"], &new.json["spec"], "spec");
    // The reconciliation policy has no bearing on which account a config reaches.
    paths.retain(|path| !path.starts_with("spec.reconciliationPolicy"));
    if new.kind.namespaced {
        // Ignore the namespaces of Secret references, since a namespaced config always reads
        // credentials from its own namespace. The suffix omits the first letter to match both
        // `secretRef` and `...SecretRef`.
        paths.retain(|path| !path.ends_with("ecretRef.namespace"));
        report_credentials_namespace_mismatch(old, new, notes);
    }

    if paths.is_empty() {
        return None;
    }
    Some(format!(
        "The provider configs `{old_name}` and `{new_name}` differ in {}",
        paths.join(", ")
    ))
}

/// Warns if the two configs read their credentials from different namespaces.
fn report_credentials_namespace_mismatch(
    old_config: &Resource,
    new_config: &Resource,
    notes: &mut Notes,
) {
    let secret = &old_config.json["spec"]["credentials"]["secretRef"];
    let new_namespace = new_config.namespace();

    if let Some(old_namespace) = secret["namespace"].as_str()
        && old_namespace != new_namespace
    {
        let message = format!(
            "The new provider config reads its credentials from the namespace {new_namespace}, \
             and the old one from {old_namespace}. Check that they are for one account."
        );
        notes.warn("other-credentials", message);
    }
}

/// Returns the paths at which two JSON values differ, such as `spec.credentials.source`.
///
/// Only paths are returned, because the values may be confidential.
fn differing_paths(old: &Value, new: &Value, path: &str) -> Vec<String> {
    let mut paths = Vec::new();
    if let (Value::Object(old_fields), Value::Object(new_fields)) = (old, new) {
        let keys: BTreeSet<&String> = old_fields.keys().chain(new_fields.keys()).collect();
        for key in keys {
            let inner_path = format!("{path}.{key}");
            paths.extend(differing_paths(&old[key], &new[key], &inner_path));
        }
    } else if old != new {
        paths.push(path.to_owned());
    }
    paths
}
