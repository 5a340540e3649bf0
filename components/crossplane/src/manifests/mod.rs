//! Reads and edits the Kubernetes manifests of a repository, on behalf of all rules.
//!
//! Start with `repository` and `object`, which load YAML, JSON and Helm templates. `kinds`,
//! `reshape` and `sibling_file` generate *twins*: the namespaced Crossplane 2 counterparts of
//! cluster-scoped objects.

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

pub use draft::{FixDraft, Refusal, to_fix};
pub use mask::MASK_PREFIX;

/// Globs for the files that may contain Kubernetes objects.
pub const MANIFEST_FILES: [&str; 3] = ["**/*.yaml", "**/*.yml", "**/*.json"];

/// The annotation that stops Crossplane from reconciling a resource.
pub const PAUSED: &str = "crossplane.io/paused";

/// The annotation that contains a resource's name in the cloud.
pub const EXTERNAL_NAME: &str = "crossplane.io/external-name";

/// The suffix appended to the name of each new file, composition and connection secret.
pub const NEW_SUFFIX: &str = "-v2";
