//! Helpers for the versions of engines.

use regraft_sdk::{Version, VersionRange};

/// Writes a version without a patch number of zero: `1.8` for 1.8.0.
pub fn short_version(version: Version) -> String {
    if version.patch == 0 {
        format!("{}.{}", version.major, version.minor)
    } else {
        version.to_string()
    }
}

pub fn next_patch(version: Version) -> Version {
    Version {
        patch: version.patch.saturating_add(1),
        ..version
    }
}

/// Returns the later of two versions.
pub fn newer(one: Version, other: Version) -> Version {
    if other > one { other } else { one }
}

/// Returns the release in a range that holds just one.
pub fn single_release(range: &VersionRange) -> Option<Version> {
    let lowest = range.lowest?;
    (range.below == Some(next_patch(lowest))).then_some(lowest)
}
