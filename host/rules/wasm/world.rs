//! Checks that a component was built for a compatible version of the rule interface.
//!
//! The interface is the WIT *world* in `wit/rule.wit`. `compiler` checks each of a component's
//! imports before linking it.

use anyhow::{Result, bail};

use crate::model::Version;

/// The world's source, which `regraft rule` hands to authors.
pub const WIT: &str = include_str!("../../../wit/rule.wit");

/// Returns the world's name, such as `regraft:rule@1.1.0`.
pub fn name() -> &'static str {
    let package = WIT.lines().find_map(|line| line.strip_prefix("package "));
    package.unwrap_or_default().trim_end_matches(';')
}

/// Refuses an import from a version of the world that this host does not know.
///
/// Minor versions only add features, so the major version must match and the minor version must not
/// be newer than the host's.
pub fn check_version(import: &str) -> Result<()> {
    if !import.starts_with("regraft:rule/") {
        return Ok(());
    }

    let written = version_of(import);
    let import_version = Version::parse(written);
    let host_version = Version::parse(version_of(name()));
    // `.0` is the major version, and `.1` the minor.
    if let (Some(import_version), Some(host_version)) = (import_version, host_version)
        && import_version.0 == host_version.0
        && import_version.1 <= host_version.1
    {
        return Ok(());
    }

    let step = if import_version > host_version {
        "Upgrade regraft"
    } else {
        "Build it again with this regraft's world"
    };
    bail!(
        "it was built for an unknown world version, `regraft:rule@{written}`; this is `{}`. {step}",
        name()
    )
}

fn version_of(name: &str) -> &str {
    name.split_once('@').map_or("", |(_, version)| version)
}
