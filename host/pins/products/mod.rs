//! What is known of the products that pin an engine, as tables. No file is read here.
//!
//! To support one more resource type, setup action, image or version file, add a row.

pub(super) mod ci;
pub(super) mod conventions;
pub(super) mod resources;

use crate::model::Engine;

/// A name under which a product takes the version of one engine.
pub struct VersionKey {
    /// A variable's name, or a dotted path of keys.
    pub key: &'static str,
    pub engine: Engine,
}

impl VersionKey {
    const fn terraform(key: &'static str) -> Self {
        Self {
            key,
            engine: Engine::Terraform,
        }
    }

    const fn opentofu(key: &'static str) -> Self {
        Self {
            key,
            engine: Engine::OpenTofu,
        }
    }
}
