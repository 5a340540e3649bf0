//! Translates field paths in a cluster-scoped composite to their namespaced equivalents.
//!
//! A namespaced composite replaces the claim, and keeps Crossplane's own fields under
//! `spec.crossplane`. The `legacy-api` rule uses this module to update patches and printer columns.

use crate::manifests::Refusal;
use crate::manifests::field_path::FieldPath;

use super::api::LegacyApi;

/// The fields of `spec` that move to `spec.crossplane`.
pub(super) const CROSSPLANE_FIELDS: [&str; 6] = [
    "compositionRef",
    "compositionSelector",
    "compositionRevisionRef",
    "compositionRevisionSelector",
    "compositionUpdatePolicy",
    "resourceRefs",
];

pub(super) const CLAIM_NAME_LABEL: &str = "crossplane.io/claim-name";
pub(super) const CLAIM_NAMESPACE_LABEL: &str = "crossplane.io/claim-namespace";

/// The label that contains the name of the outermost composite. It is set on that composite and on
/// everything it composes, at any depth.
pub(super) const COMPOSITE_LABEL: &str = "crossplane.io/composite";

/// The fields that a namespaced composite does not have.
const REMOVED_FIELDS: [&str; 6] = [
    "spec.claimRef",
    "spec.resourceRef",
    "spec.compositeDeletePolicy",
    "spec.publishConnectionDetailsTo",
    "spec.environmentConfigRefs",
    "status.connectionDetails",
];

/// Returns the field path of a label.
pub(super) fn label_path(key: &str) -> String {
    format!("metadata.labels[{key}]")
}

/// Translates `path` to the equivalent path in a namespaced composite. Returns an error if the
/// field has no equivalent.
///
/// ```text
/// spec.claimRef.namespace   ->  metadata.namespace
/// spec.compositionRef.name  ->  spec.crossplane.compositionRef.name
/// spec.region               ->  spec.region
/// spec.resourceRef          ->  error
/// ```
pub(super) fn translate(api: &LegacyApi, path: &FieldPath) -> Result<FieldPath, Refusal> {
    // The outermost composite takes the claim's name. A nested composite has to read that name from
    // a label.
    let claim_name = if api.is_nested {
        label_path(COMPOSITE_LABEL)
    } else {
        "metadata.name".to_owned()
    };
    let moves: [(&str, &str); 7] = [
        ("spec.claimRef.name", &claim_name),
        (&label_path(CLAIM_NAME_LABEL), &claim_name),
        ("spec.claimRef.namespace", "metadata.namespace"),
        (&label_path(CLAIM_NAMESPACE_LABEL), "metadata.namespace"),
        (
            "spec.writeConnectionSecretToRef.namespace",
            "metadata.namespace",
        ),
        ("spec.claimRef.kind", "kind"),
        ("spec.claimRef.apiVersion", "apiVersion"),
    ];
    for (old, new) in moves {
        if let Some(new_path) = path.replace_prefix(old, new) {
            return Ok(new_path);
        }
    }

    for field in CROSSPLANE_FIELDS {
        if let Some(new_path) = path.replace_prefix(
            &format!("spec.{field}"),
            &format!("spec.crossplane.{field}"),
        ) {
            return Ok(new_path);
        }
    }

    if path.is_at_or_under_any(&REMOVED_FIELDS) {
        return Err(format!(
            "A namespaced composite has no `{path}`. Change that patch first."
        ));
    }
    Ok(path.clone())
}
