//! Where the fields of a claim and its composite are on a namespaced composite.

use regraft_crossplane_shared::Refusable;
use regraft_crossplane_shared::field_path::FieldPath;

use super::api::Api;

pub const UNDER_CROSSPLANE: [&str; 6] = [
    "compositionRef",
    "compositionSelector",
    "compositionRevisionRef",
    "compositionRevisionSelector",
    "compositionUpdatePolicy",
    "resourceRefs",
];
pub const CLAIM_NAME: &str = "crossplane.io/claim-name";
pub const CLAIM_NAMESPACE: &str = "crossplane.io/claim-namespace";
/// The name of the topmost composite, on it and on all below it.
pub const COMPOSITE: &str = "crossplane.io/composite";

const GONE: [&str; 6] = [
    "spec.claimRef",
    "spec.resourceRef",
    "spec.compositeDeletePolicy",
    "spec.publishConnectionDetailsTo",
    "spec.environmentConfigRefs",
    "status.connectionDetails",
];

pub fn label(key: &str) -> String {
    format!("metadata.labels[{key}]")
}

/// Where the claim's name is.
pub fn claim_name(api: &Api) -> String {
    if api.is_nested {
        label(COMPOSITE)
    } else {
        "metadata.name".to_owned()
    }
}

pub fn of_composite(api: &Api, path: &FieldPath) -> Refusable<FieldPath> {
    let namespace = || "metadata.namespace".to_owned();
    let mut moves = vec![
        ("spec.claimRef.name".to_owned(), claim_name(api)),
        (label(CLAIM_NAME), claim_name(api)),
        ("spec.claimRef.namespace".to_owned(), namespace()),
        (label(CLAIM_NAMESPACE), namespace()),
        (
            "spec.writeConnectionSecretToRef.namespace".to_owned(),
            namespace(),
        ),
        ("spec.claimRef.kind".to_owned(), "kind".to_owned()),
        (
            "spec.claimRef.apiVersion".to_owned(),
            "apiVersion".to_owned(),
        ),
    ];
    moves.extend(
        UNDER_CROSSPLANE.map(|field| (format!("spec.{field}"), format!("spec.crossplane.{field}"))),
    );
    match moves.iter().find_map(|(old, new)| path.rebased(old, new)) {
        Some(moved) => Ok(moved),
        None if GONE.iter().any(|gone| path.is_under(gone)) => Err(format!(
            "A namespaced composite has no `{path}`. Change that patch first."
        )),
        None => Ok(path.clone()),
    }
}
