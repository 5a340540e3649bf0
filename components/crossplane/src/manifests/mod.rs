//! Reads the Kubernetes objects of a repository, and makes their namespaced twins.

mod draft;
pub mod field_path;
pub mod file;
pub mod groups;
pub mod kinds;
pub mod kustomize;
mod mask;
pub mod names;
pub mod object;
pub mod pairing;
pub mod path;
pub mod policy;
pub mod repository;
pub mod reshape;
pub mod settings;
pub mod sibling_file;

pub use draft::{PatchDraft, Refusable, to_fix};
pub use mask::MASK_PREFIX;

/// The files that may hold Kubernetes objects.
pub const MANIFEST_FILES: [&str; 3] = ["**/*.yaml", "**/*.yml", "**/*.json"];

/// The annotation that stops Crossplane from reconciling a resource.
pub const PAUSED: &str = "crossplane.io/paused";

/// The annotation that holds the name of a resource in the cloud.
pub const EXTERNAL_NAME: &str = "crossplane.io/external-name";

/// Ends the name of each new file, composition and connection secret.
pub const NEW_SUFFIX: &str = "-v2";
