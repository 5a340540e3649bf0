//! Writes new patches and transforms for function-patch-and-transform, as YAML on one line.

use crate::manifests::pairing::PairingLabel;
use regraft_sdk::{Yaml, YamlEdit};

use crate::composition::Template;
use crate::namespaced::composite_paths::label_path;
use crate::patch;

/// One case of a `match` transform.
pub(super) struct MatchPattern {
    pub regexp: String,
    /// The value that it gives, as YAML.
    pub result: String,
}

/// Returns a patch that copies a field of the composite to the resource.
pub(super) fn copy_patch(from: &str, to: &str) -> String {
    format!("{{{}}}", copy_fields(from, to))
}

/// Returns a patch that passes a field of the composite through one transform.
pub(super) fn transform_patch(from: &str, to: &str, transform: &str) -> String {
    format!("{{{}, transforms: [{transform}]}}", copy_fields(from, to))
}

/// Returns a patch that writes a fixed text, for use after a patch that replaced all around it.
///
/// A patch must read something. This one reads the composite's `kind`, which is always there.
pub(super) fn constant_patch(to: &str, text: &str) -> String {
    let value = Yaml::quote(text);
    let any_text = MatchPattern {
        regexp: ".".to_owned(),
        result: value.clone(),
    };
    transform_patch("kind", to, &match_transform(&[any_text], &value))
}

/// Returns a transform that gives the result of the first pattern that matches, or else `fallback`.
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

/// Puts labels in the base of a template. If one of its patches replaces all labels, returns the
/// patches that put these back.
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

fn replaces_all_labels(patch: &Yaml) -> bool {
    let merges = patch
        .get("policy.toFieldPath")
        .text()
        .starts_with("MergeObject");
    patch::destination(patch).covers("metadata.labels") && !merges
}

fn copy_fields(from: &str, to: &str) -> String {
    format!(
        "type: FromCompositeFieldPath, fromFieldPath: {}, toFieldPath: {}",
        Yaml::quote(from),
        Yaml::quote(to)
    )
}
