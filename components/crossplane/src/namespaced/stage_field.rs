//! Helpers for the *stage field*, `spec.migrationStage`.
//!
//! The migration adds this field to both the old and the new definition. Users advance it on each
//! composite (`Paused`, `Observe`, `Update`, `Manage`) to control what the composed resources may
//! do.

use crate::manifests::object::Object;
use regraft_sdk::Yaml;

pub(super) const STAGE_FIELD: &str = "migrationStage";
pub(super) const STAGE_PATH: &str = "spec.migrationStage";

/// Returns whether an earlier run added the stage field to a definition. The `Observe` enum value
/// distinguishes it from a user's field of the same name.
pub(super) fn has_stage_field(definition: &Object) -> bool {
    for spec in spec_schemas(definition) {
        let stages = spec.key("properties").key(STAGE_FIELD).key("enum").items();
        if stages.iter().any(|stage| stage.text() == "Observe") {
            return true;
        }
    }
    false
}

/// Returns whether a patch reads the stage field, which means that the migration added it.
pub(super) fn reads_stage(patch: &Yaml) -> bool {
    patch.key("fromFieldPath").text() == STAGE_PATH
}

/// Returns the schema of `spec` in each version of a definition.
pub(super) fn spec_schemas(definition: &Object) -> Vec<Yaml> {
    let versions = definition.get("spec.versions").items();
    versions
        .iter()
        .map(|version| version.get("schema.openAPIV3Schema.properties.spec"))
        .collect()
}
