//! Reads the command-line options that affect the Crossplane rules.
//!
//! `--to crossplane@2` sets the target version. `--set crossplane.namespaced=true` requests
//! *twins*, the namespaced counterparts of cluster-scoped objects.

use regraft_sdk::{setting, target};

use crate::manifests::Refusal;

/// Returns whether the user asked for namespaced twins.
pub fn wants_namespaced() -> bool {
    setting("crossplane.namespaced").as_deref() == Some("true")
}

/// Returns whether `--to` names Crossplane 2 or later.
pub fn targets_version_2() -> bool {
    target("crossplane").is_some_and(|version| version.major >= 2)
}

/// Returns an error unless `--to` specifies Crossplane 2 or later.
///
/// Namespaced objects are only generated for an explicit target, never for an inferred version.
pub fn require_version_2() -> Result<(), Refusal> {
    if !targets_version_2() {
        return Err("Namespaced resources need Crossplane 2. Pass `--to crossplane@2`.".to_owned());
    }
    Ok(())
}

/// Returns the namespace for the twin of an object that had none.
pub fn default_namespace() -> String {
    setting("crossplane.namespace").unwrap_or_else(|| "default".to_owned())
}
