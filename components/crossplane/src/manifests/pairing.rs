//! The labels by which `regraft crossplane adopt` pairs an old resource with its twin.

use regraft_sdk::{Yaml, YamlEdit};

use crate::manifests::names::label_value;

/// Which resource of a pair is meant.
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

/// Returns the labels that say which template of which composition made a resource.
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

/// Returns the key of the label that tells apart the resources which one template made.
pub fn id_label_key(domain: &str) -> String {
    format!("{domain}/id")
}
