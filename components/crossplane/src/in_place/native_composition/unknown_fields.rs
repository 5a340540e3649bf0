//! Finds fields that are no part of the schema of a composition.
//!
//! The API server dropped such a field from a native composition. It leaves the input of a function
//! as it is, and the function fails on the field.

use crate::manifests::PatchDraft;
use crate::manifests::object::Object;
use regraft_sdk::{Yaml, YamlEdit};

/// Removes the unknown fields from the templates and patches of a native composition.
pub(super) fn remove(object: &Object, edits: &mut Vec<YamlEdit>, draft: &mut PatchDraft) {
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

/// Returns the unknown fields at any depth of `node`, which is the value of the key `part`, or one
/// of its items.
pub(super) fn find(node: &Yaml, part: &str) -> Vec<Yaml> {
    let Some(known) = known_keys(part) else {
        return Vec::new();
    };

    let mut unknown = Vec::new();
    for item in node.items() {
        unknown.extend(find(&item, part));
    }
    for field in node.values() {
        let name = field.name();
        if part == "combine" && name == "string" {
            // The `string` of a combination is no transform, and has only a format.
            unknown.extend(
                field
                    .values()
                    .into_iter()
                    .filter(|inner| inner.name() != "fmt"),
            );
        } else if known.contains(&name) {
            unknown.extend(find(&field, name));
        } else {
            unknown.push(field);
        }
    }
    unknown
}

/// Returns the keys that a part of a composition may have, or `None` if its content is free.
fn known_keys(part: &str) -> Option<&'static [&'static str]> {
    let keys: &[&str] = match part {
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
        object.cite(field)
    )
}
