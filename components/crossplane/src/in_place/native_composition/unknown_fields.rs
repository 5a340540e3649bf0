//! Finds fields that are not in the schema of a composition, such as misspelled keys.
//!
//! The API server silently dropped these from a native composition. It does not prune a function's
//! input, and the function fails on unknown fields, so the conversion must remove them.

use crate::manifests::FixDraft;
use crate::manifests::object::Object;
use regraft_sdk::{Yaml, YamlEdit};

/// Removes the unknown fields from the templates and patches of a native composition.
pub(super) fn remove(object: &Object, edits: &mut Vec<YamlEdit>, draft: &mut FixDraft) {
    for keys in [
        "spec.resources",
        "spec.patchSets",
        "spec.environment.patches",
    ] {
        let list = object.get(keys);
        for field in find(&list, list.name()) {
            edits.push(field.remove());
            draft.note(removal_note(object, &field));
        }
    }
}

/// Recursively collects the unknown fields under `node`.
///
/// `parent_key` is the key that `node` is found under, such as `patches`. It determines which
/// fields are allowed.
pub(super) fn find(node: &Yaml, parent_key: &str) -> Vec<Yaml> {
    let Some(allowed_keys) = known_keys(parent_key) else {
        return Vec::new();
    };

    let mut unknown_fields = Vec::new();
    for item in node.items() {
        unknown_fields.extend(find(&item, parent_key));
    }
    for field in node.values() {
        let name = field.name();
        if parent_key == "combine" && name == "string" {
            // Unlike a `string` transform, `combine.string` only allows `fmt`.
            unknown_fields.extend(
                field
                    .values()
                    .into_iter()
                    .filter(|inner| inner.name() != "fmt"),
            );
        } else if allowed_keys.contains(&name) {
            unknown_fields.extend(find(&field, name));
        } else {
            unknown_fields.push(field);
        }
    }
    unknown_fields
}

/// Returns the keys allowed under `parent_key`, or `None` if its content is free-form.
fn known_keys(parent_key: &str) -> Option<&'static [&'static str]> {
    let keys: &[&str] = match parent_key {
        "resources" => &[
            "name",
            "base",
            "patches",
            "connectionDetails",
            "readinessChecks",
        ],
        "patchSets" => &["name", "patches"],
        "patches" => &[
            "type",
            "fromFieldPath",
            "toFieldPath",
            "combine",
            "patchSetName",
            "transforms",
            "policy",
        ],
        "policy" => &["fromFieldPath", "mergeOptions"],
        "combine" => &["variables", "strategy", "string"],
        "variables" => &["fromFieldPath"],
        "transforms" => &["type", "string", "math", "map", "match", "convert"],
        "string" => &["type", "fmt", "convert", "trim", "regexp", "join"],
        "regexp" => &["match", "group"],
        "join" => &["separator"],
        "math" => &["type", "multiply", "clampMin", "clampMax"],
        "match" => &["patterns", "fallbackValue", "fallbackTo"],
        "patterns" => &["type", "literal", "regexp", "result"],
        "convert" => &["toType", "format"],
        "connectionDetails" => &[
            "name",
            "type",
            "fromConnectionSecretKey",
            "fromFieldPath",
            "value",
        ],
        "readinessChecks" => &[
            "type",
            "fieldPath",
            "matchString",
            "matchInteger",
            "matchCondition",
        ],
        "matchCondition" => &["type", "status"],
        _ => return None,
    };
    Some(keys)
}

fn removal_note(object: &Object, field: &Yaml) -> String {
    format!(
        "`{}` at {} is no field there. Crossplane ignored it, and the function would fail on it, \
         so it goes.",
        field.name(),
        object.path_and_line(field)
    )
}
