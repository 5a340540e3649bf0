//! The field of a composite that says which stage its migration is in, and so what its resources
//! may do. The migration adds it to the old definition and to the new one.

use crate::manifests::object::Object;
use regraft_sdk::Yaml;

pub(super) const STAGE_FIELD: &str = "migrationStage";
pub(super) const STAGE_PATH: &str = "spec.migrationStage";

/// Returns whether a definition has the field, as an earlier run wrote it.
pub(super) fn has_stage_field(definition: &Object) -> bool {
    for spec in spec_schemas(definition) {
        let stages = spec.key("properties").key(STAGE_FIELD).key("enum").items();
        if stages.iter().any(|stage| stage.text() == "Observe") {
            return true;
        }
    }
    false
}

/// Returns whether a patch reads the field, and so is one that the migration added.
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
