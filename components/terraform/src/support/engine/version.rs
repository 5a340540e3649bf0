//! Helpers for comparing and formatting Terraform and OpenTofu versions. The rules use them to
//! check version bounds and to write messages.

use regraft_sdk::{Version, VersionRange};

/// Formats a version, omitting a patch number of zero: 1.8.0 becomes `1.8`.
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

/// Returns the only release in `range`, or `None` if the range does not contain exactly one.
pub fn single_release(range: &VersionRange) -> Option<Version> {
    let lowest = range.lowest?;
    // `below` is exclusive, so `= 1.5.7` is the range from 1.5.7 to below 1.5.8.
    (range.below == Some(next_patch(lowest))).then_some(lowest)
}
