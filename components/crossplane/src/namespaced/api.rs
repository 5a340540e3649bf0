//! One cluster-scoped API: its definition, its compositions, and the names of its twin.

use crate::manifests::groups::GroupKind;
use crate::manifests::object::Object;
use crate::manifests::{NEW_SUFFIX, Refusable};

/// An API whose definition has the scope `LegacyCluster`.
pub(super) struct LegacyApi<'r> {
    pub group: String,
    /// The kind of its composites.
    pub kind: String,
    /// Empty if it offers no claim.
    pub claim_kind: String,
    pub new_group: String,
    /// The kind of its claims if it has any, and else that of its composites.
    pub new_kind: String,
    /// Never empty. A repository may hold several copies of one definition.
    pub definitions: Vec<&'r Object>,
    pub compositions: Vec<&'r Object>,
    /// Whether the repository has the new definition already.
    pub has_twin: bool,
    /// Whether another API composes it. The name of a composite is then not that of the claim.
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

    /// Returns the name of the twin of one of its compositions. Refuses if it has none of that
    /// name.
    pub fn new_composition_name(&self, name: &str) -> Refusable<String> {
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
