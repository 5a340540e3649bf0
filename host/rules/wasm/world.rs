//! The version of the rule world that this host speaks.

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
/// A minor version only adds, so a host runs whatever was built for its own or an earlier one.
pub fn check_version(import: &str) -> Result<()> {
    if !import.starts_with("regraft:rule/") {
        return Ok(());
    }

    let written = version_of(import);
    let theirs = Version::parse(written);
    let ours = Version::parse(version_of(name()));
    if let (Some(theirs), Some(ours)) = (theirs, ours)
        && theirs.0 == ours.0
        && theirs.1 <= ours.1
    {
        return Ok(());
    }

    let step = if theirs > ours {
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
