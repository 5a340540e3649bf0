//! Describes one cluster-scoped API: its definition (XRD), its compositions, and the group and kind
//! of its twin, the namespaced API that replaces it.
//!
//! `api_index` builds these descriptions, and the migration rules read them.

use crate::manifests::groups::GroupKind;
use crate::manifests::object::Object;
use crate::manifests::{NEW_SUFFIX, Refusal};

/// An API whose definition has the scope `LegacyCluster`.
pub(super) struct LegacyApi<'r> {
    pub group: String,
    /// The kind of its composites.
    pub kind: String,
    /// The kind of its claims, or an empty string if the API offers no claim.
    pub claim_kind: String,
    /// The API group of the twin.
    pub new_group: String,
    /// The kind of the twin: the claim kind if there is one, otherwise the composite kind.
    pub new_kind: String,
    /// The copies of the API's definition in the repository. There is at least one.
    pub definitions: Vec<&'r Object>,
    pub compositions: Vec<&'r Object>,
    /// Whether the repository has the new definition already.
    pub has_twin: bool,
    /// Whether another API composes this one. If so, its composites are not named after the claim.
    pub is_nested: bool,
    /// Whether some of its composites have no claim.
    pub has_unclaimed_composites: bool,
    /// Whether its composites may write connection details to a Secret.
    pub has_connection_secret: bool,
}

impl LegacyApi<'_> {
    pub fn composite_type(&self) -> GroupKind {
        GroupKind::new(&self.group, &self.kind)
    }

    pub fn claim_type(&self) -> GroupKind {
        GroupKind::new(&self.group, &self.claim_kind)
    }

    pub fn new_type(&self) -> GroupKind {
        GroupKind::new(&self.new_group, &self.new_kind)
    }

    pub fn offers_claim(&self) -> bool {
        !self.claim_kind.is_empty()
    }

    /// Returns the twin's API version for an old API version, or for a bare version such as `v1`.
    pub fn new_api_version(&self, old: &str) -> String {
        let version = old.rsplit('/').next().unwrap_or_default();
        format!("{}/{version}", self.new_group)
    }

    /// Returns the name of the twin of the composition `name`, or an error if the API has no such
    /// composition in the repository.
    pub fn new_composition_name(&self, name: &str) -> Result<String, Refusal> {
        if !self
            .compositions
            .iter()
            .any(|composition| composition.name() == name)
        {
            return Err(format!(
                "The composition `{name}` is not in this repository, so its resources cannot be \
                 orphaned. Bring it in first."
            ));
        }
        Ok(format!("{name}{NEW_SUFFIX}"))
    }
}
