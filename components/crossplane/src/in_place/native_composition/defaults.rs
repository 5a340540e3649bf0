//! Makes the implicit defaults of a native composition explicit.
//!
//! The API server filled these in from the composition's schema, but it does not do so for a
//! function's input. For example, a patch without a `type` gets `type: FromCompositeFieldPath`.

use crate::manifests::object::Object;
use crate::manifests::{FixDraft, Refusal};
use regraft_sdk::{Yaml, YamlEdit};

use super::merge_options;
use crate::{composition, patch};

/// The types of transform. Each has its settings under a key of the same name.
const TRANSFORM_TYPES: [&str; 5] = ["string", "math", "map", "match", "convert"];

const REQUIRED_NOTE: &str = "When a `Required` field is missing, Crossplane left the whole \
    resource alone. The function skips just that patch, if the resource exists.";

/// Where a connection detail takes its value from.
struct DetailSource {
    key: &'static str,
    detail_type: &'static str,
}

/// The possible sources, in order of precedence for a connection detail that has no `type`.
const DETAIL_SOURCES: [DetailSource; 3] = [
    DetailSource {
        key: "value",
        detail_type: "FromValue",
    },
    DetailSource {
        key: "fromConnectionSecretKey",
        detail_type: "FromConnectionSecretKey",
    },
    DetailSource {
        key: "fromFieldPath",
        detail_type: "FromFieldPath",
    },
];

/// Adds explicit defaults to all patches, connection details and readiness checks.
pub(super) fn make_explicit(
    object: &Object,
    edits: &mut Vec<YamlEdit>,
    draft: &mut FixDraft,
) -> Result<(), Refusal> {
    let spec = object.get("spec");

    for patch in composition::declared_patches(&spec) {
        set_default(&patch.key("type"), "FromCompositeFieldPath", edits);
        for transform in patch::transforms(&patch) {
            complete_transform(&transform, edits);
        }
        merge_options::translate(&patch, edits);

        if patch::is_required(&patch) {
            draft.note(REQUIRED_NOTE);
        }
    }

    for template in spec.key("resources").items() {
        for detail in template.key("connectionDetails").items() {
            complete_connection_detail(object, &detail, edits)?;
        }

        for check in template.key("readinessChecks").items() {
            let condition = check.key("matchCondition");
            if condition.exists() {
                set_default(&condition.key("type"), "Ready", edits);
                set_default(&condition.key("status"), "True", edits);
            }
        }
    }
    Ok(())
}

/// Sets a field that is absent or null.
pub(super) fn set_default(field: &Yaml, value: &str, edits: &mut Vec<YamlEdit>) {
    if !field.exists() {
        edits.push(field.set_text(value));
    }
}

/// Adds explicit defaults to one transform.
pub(super) fn complete_transform(transform: &Yaml, edits: &mut Vec<YamlEdit>) {
    if let Some(implied_type) = TRANSFORM_TYPES
        .iter()
        .find(|key| transform.key(key).exists())
    {
        set_default(&transform.key("type"), implied_type, edits);
    }

    if transform.key("string").exists() {
        set_default(&transform.get("string.type"), "Format", edits);
    }
    if transform.key("math").exists() {
        set_default(&transform.get("math.type"), "Multiply", edits);
    }
    if transform.key("match").exists() {
        set_default(&transform.get("match.fallbackTo"), "Value", edits);
    }
    for pattern in transform.get("match.patterns").items() {
        set_default(&pattern.key("type"), "literal", edits);
    }
}

/// Adds an explicit `name` and `type` to a connection detail. Returns an error if either cannot be
/// inferred.
fn complete_connection_detail(
    object: &Object,
    detail: &Yaml,
    edits: &mut Vec<YamlEdit>,
) -> Result<(), Refusal> {
    let Some(source) = DETAIL_SOURCES
        .iter()
        .find(|source| source.is_used_by(detail))
    else {
        return Err(incomplete_detail_refusal(object, detail));
    };

    // The name can only default to the Secret key, so other sources need an explicit name.
    let name = detail.key("name");
    if !name.exists() && source.key != "fromConnectionSecretKey" {
        return Err(incomplete_detail_refusal(object, detail));
    }

    set_default(&name, detail.key(source.key).text(), edits);
    set_default(&detail.key("type"), source.detail_type, edits);
    Ok(())
}

impl DetailSource {
    fn is_used_by(&self, detail: &Yaml) -> bool {
        // Without a `type`, the key alone decides. With one, the key must belong to that type.
        let declared_type = detail.key("type");
        detail.key(self.key).exists()
            && (!declared_type.exists() || declared_type.text() == self.detail_type)
    }
}

fn incomplete_detail_refusal(object: &Object, detail: &Yaml) -> String {
    format!(
        "The connection detail at {} has no name, or nothing to take its value from. Complete it \
         first.",
        object.path_and_line(detail)
    )
}
