//! Accessors for a `CompositeResourceDefinition`, called a *definition* or *XRD* in this crate.
//!
//! An XRD declares the kind and schema of a composite resource, and optionally of the claim through
//! which users request one.

use crate::manifests::object::Object;
use crate::manifests::repository::Repository;

use crate::EXTENSIONS_GROUP;

pub const KIND: &str = "CompositeResourceDefinition";

/// Yields every XRD in the repository, including partial documents that only patch one.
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

/// Returns a definition's `spec.scope`, or the default scope for its API version.
pub fn scope(definition: &Object) -> String {
    let declared_scope = definition.text("spec.scope");
    if !declared_scope.is_empty() {
        declared_scope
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

/// Returns the kind of a definition's claims, or an empty string if it offers none.
pub fn claim_kind(definition: &Object) -> String {
    definition.text("spec.claimNames.kind")
}

/// Describes the objects that are deleted along with a definition, for use in messages.
pub fn describe_dependents(definition: &Object) -> String {
    let composites = composite_kind(definition);
    let claims = claim_kind(definition);
    if claims.is_empty() {
        format!("every {composites} and all that they compose")
    } else {
        format!("every {composites}, every {claims} and all that they compose")
    }
}
