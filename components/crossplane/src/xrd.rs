//! Reads a CompositeResourceDefinition, which the code calls a definition or an XRD.

use crate::manifests::object::Object;
use crate::manifests::repository::Repository;

use crate::EXTENSIONS_GROUP;

pub const KIND: &str = "CompositeResourceDefinition";

/// Yields every object of this kind, even one that only patches a definition.
pub fn all<'r>(repository: &'r Repository) -> impl Iterator<Item = &'r Object> {
    repository.objects_of_kind(EXTENSIONS_GROUP, KIND)
}

/// Returns whether an object is a whole definition, and not just a patch to one.
pub fn is_definition(object: &Object) -> bool {
    object.is(EXTENSIONS_GROUP, KIND) && object.get("spec.names").exists()
}

pub fn is_version_2(definition: &Object) -> bool {
    definition.text("apiVersion").ends_with("/v2")
}

/// Returns the scope of a definition, or the default of its API version.
pub fn scope(definition: &Object) -> String {
    let written = definition.text("spec.scope");
    if !written.is_empty() {
        written
    } else if is_version_2(definition) {
        "Namespaced".to_owned()
    } else {
        "LegacyCluster".to_owned()
    }
}

/// Returns the kind of a definition's composites.
pub fn composite_kind(definition: &Object) -> String {
    definition.text("spec.names.kind")
}

/// Returns the kind of a definition's claims, or the empty text if it offers none.
pub fn claim_kind(definition: &Object) -> String {
    definition.text("spec.claimNames.kind")
}

/// Says what is deleted together with a definition, for messages.
pub fn describe_dependents(definition: &Object) -> String {
    let composites = composite_kind(definition);
    let claims = claim_kind(definition);
    if claims.is_empty() {
        format!("every {composites} and all that they compose")
    } else {
        format!("every {composites}, every {claims} and all that they compose")
    }
}
