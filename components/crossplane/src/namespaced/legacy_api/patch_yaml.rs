//! Builds new patches and transforms for function-patch-and-transform.
//!
//! Each is returned as single-line flow-style YAML, which the other `legacy_api` modules insert
//! into compositions.

use crate::manifests::pairing::PairingLabel;
use regraft_sdk::{Yaml, YamlEdit};

use crate::composition::Template;
use crate::namespaced::composite_paths::label_path;
use crate::patch;

/// One case of a `match` transform.
pub(super) struct MatchPattern {
    pub regexp: String,
    /// The result when the pattern matches, as YAML.
    pub result: String,
}

/// Returns a patch that copies a field of the composite to the resource.
///
/// ```yaml
/// {type: FromCompositeFieldPath, fromFieldPath: "spec.a", toFieldPath: "spec.b"}
/// ```
pub(super) fn copy_patch(from: &str, to: &str) -> String {
    format!("{{{}}}", format_copy_fields(from, to))
}

/// Returns a patch that passes a field of the composite through one transform.
pub(super) fn transform_patch(from: &str, to: &str, transform: &str) -> String {
    format!(
        "{{{}, transforms: [{transform}]}}",
        format_copy_fields(from, to)
    )
}

/// Returns a patch that writes a constant string. This restores a field after an earlier patch has
/// overwritten its parent.
///
/// Every patch needs a source, so this one reads the composite's `kind`, which always exists.
pub(super) fn constant_patch(to: &str, text: &str) -> String {
    let value = Yaml::quote(text);
    let any_text = MatchPattern {
        regexp: ".".to_owned(),
        result: value.clone(),
    };
    transform_patch("kind", to, &match_transform(&[any_text], &value))
}

/// Returns a `match` transform that evaluates to the result of the first matching pattern, or to
/// `fallback` if none matches.
pub(super) fn match_transform(patterns: &[MatchPattern], fallback: &str) -> String {
    let mut cases = Vec::new();
    for MatchPattern { regexp, result } in patterns {
        cases.push(format!(
            "{{type: regexp, regexp: {}, result: {result}}}",
            Yaml::quote(regexp)
        ));
    }

    format!(
        "{{type: match, match: {{patterns: [{}], fallbackTo: Value, fallbackValue: {fallback}}}}}",
        cases.join(", ")
    )
}

/// Adds `labels` to the base of a template.
///
/// If an existing patch overwrites all of `metadata.labels`, returns additional patches that
/// restore these labels. Otherwise the result is empty.
pub(super) fn label_template(
    template: &Template,
    labels: &[PairingLabel],
    edits: &mut Vec<YamlEdit>,
) -> Vec<String> {
    for label in labels {
        edits.push(label.set_on(&template.base()));
    }

    if !template.patches_to_resource().any(replaces_all_labels) {
        return Vec::new();
    }
    labels
        .iter()
        .map(|label| constant_patch(&label_path(&label.key), &label.value))
        .collect()
}

/// Returns whether a patch overwrites `metadata.labels` instead of merging into it.
fn replaces_all_labels(patch: &Yaml) -> bool {
    // `MergeObjects` and `MergeObjectsAppendArrays` keep the values that are there already.
    let merges = patch
        .get("policy.toFieldPath")
        .text()
        .starts_with("MergeObject");
    patch::destination(patch).is_at_or_above("metadata.labels") && !merges
}

fn format_copy_fields(from: &str, to: &str) -> String {
    format!(
        "type: FromCompositeFieldPath, fromFieldPath: {}, toFieldPath: {}",
        Yaml::quote(from),
        Yaml::quote(to)
    )
}
