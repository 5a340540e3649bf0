//! The labels by which `regraft crossplane adopt` pairs an old resource with its twin.
//!
//! A *twin* is the namespaced counterpart of a cluster-scoped resource. The two carry labels that
//! identify the composition and template that created them, so that the twin can take over the same
//! cloud resource.

use regraft_sdk::{Yaml, YamlEdit};

use crate::manifests::names::label_value;

/// One side of a pair of resources.
#[derive(Clone, Copy)]
pub enum Side {
    /// The cluster-scoped resource.
    Old,
    /// Its namespaced twin.
    New,
}

impl Side {
    /// Returns the number in the side's label, `resource/v1` or `resource/v2`.
    pub fn number(self) -> u8 {
        match self {
            Self::Old => 1,
            Self::New => 2,
        }
    }
}

/// A label that is used to match a resource with its counterpart.
pub struct PairingLabel {
    pub key: String,
    pub value: String,
}

impl PairingLabel {
    /// Returns the edit that puts the label on a resource.
    pub fn set_on(&self, resource: &Yaml) -> YamlEdit {
        resource
            .get("metadata.labels")
            .key(&self.key)
            .set_text(&self.value)
    }
}

/// Returns the labels that identify the composition and template that created a resource.
///
/// ```yaml
/// resource/v1: <template>
/// <domain>/composition: <composition>
/// ```
pub fn pairing_labels(
    side: Side,
    domain: &str,
    composition: &str,
    template: &str,
) -> [PairingLabel; 2] {
    [
        PairingLabel {
            key: format!("resource/v{}", side.number()),
            value: label_value(template),
        },
        PairingLabel {
            key: format!("{domain}/composition"),
            value: label_value(composition),
        },
    ]
}

/// Returns the key of the label that distinguishes resources created from the same template.
pub fn id_label_key(domain: &str) -> String {
    format!("{domain}/id")
}
