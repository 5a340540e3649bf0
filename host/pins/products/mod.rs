//! Tables that describe how each product selects a Terraform or OpenTofu release. The readers in
//! `pins` use them, and no file is read here.
//!
//! To support one more resource type, setup action, image or version file, add a row.

pub(super) mod ci;
pub(super) mod conventions;
pub(super) mod resources;

use crate::model::Engine;

/// A variable or key through which a product accepts the version of one engine.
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
