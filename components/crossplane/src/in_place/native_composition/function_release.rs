//! Determines which release of function-patch-and-transform a converted composition needs.
//!
//! The `convert` module uses the result when it reuses or declares the function. Each constant is
//! the first release that matches one behaviour of native compositions.

use crate::manifests::object::Object;
use regraft_sdk::{Version, Yaml};

use crate::{composition, patch};

/// The first release that keeps a resource whose patch fails. Earlier releases drop it, and
/// Crossplane then deletes it.
const KEEPS_RESOURCES: Version = Version::new(0, 3, 0);

/// The first release that has `policy.toFieldPath`.
pub(super) const MERGE_POLICIES: Version = Version::new(0, 5, 0);

/// The first release that supports environment patches when no environment was selected.
const ENVIRONMENT_PATCHES: Version = Version::new(0, 6, 0);

/// The first release that has the `Join` transform.
const JOIN: Version = Version::new(0, 7, 0);

/// The first release that keeps a composite unready while a resource waits for a `Required` value.
const WAITS_FOR_REQUIRED: Version = Version::new(0, 8, 0);

/// Returns the first release that supports every feature that a native composition uses.
pub(super) fn minimum_version(object: &Object) -> Version {
    let patches = composition::declared_patches(&object.get("spec"));

    // The checks go from the newest release to the oldest, so the first match covers the rest.
    if patches.iter().any(patch::is_required) {
        WAITS_FOR_REQUIRED
    } else if patches.iter().any(has_join) {
        JOIN
    } else if object.get("spec.environment.patches").exists() {
        ENVIRONMENT_PATCHES
    } else if patches.iter().any(has_merge_options) {
        MERGE_POLICIES
    } else {
        KEEPS_RESOURCES
    }
}

/// Returns whether some composite could make a patch of a native composition fail.
pub(super) fn may_have_failing_patch(object: &Object) -> bool {
    composition::declared_patches(&object.get("spec"))
        .iter()
        .any(may_fail)
}

fn may_fail(patch: &Yaml) -> bool {
    // A format is the only transform that accepts any input value.
    let only_formats = patch::transforms(patch)
        .iter()
        .all(|transform| transform.get("string.fmt").exists());

    // A `[*]` in the destination fails if the resource has no such list to expand.
    patch::is_required(patch) || patch.key("toFieldPath").text().contains("[*]") || !only_formats
}

fn has_join(patch: &Yaml) -> bool {
    patch::transforms(patch)
        .iter()
        .any(|transform| transform.get("string.join").exists())
}

fn has_merge_options(patch: &Yaml) -> bool {
    patch.get("policy.mergeOptions").exists()
}
