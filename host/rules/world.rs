//! The version of the rule world that this host speaks.

use anyhow::{Result, bail};

use crate::model::Version;

/// The world's source, which `regraft rule` hands to authors.
pub const WIT: &str = include_str!("../../wit/rule.wit");

/// Such as `regraft:rule@1.0.0`.
pub fn name() -> &'static str {
    WIT.lines()
        .find_map(|line| line.strip_prefix("package "))
        .unwrap_or_default()
        .trim_end_matches(';')
}

/// A minor version only adds, so a host runs whatever was built for its own or an earlier one.
pub fn check_version<'a>(imports: impl Iterator<Item = &'a str>) -> Result<()> {
    let ours = name()
        .split_once('@')
        .and_then(|(_, version)| Version::parse(version));
    for import in imports.filter(|import| import.starts_with("regraft:rule/")) {
        let written = import.split_once('@').map_or("", |(_, version)| version);
        let theirs = Version::parse(written);
        if !theirs
            .zip(ours)
            .is_some_and(|(theirs, ours)| theirs.0 == ours.0 && theirs.1 <= ours.1)
        {
            let step = if theirs > ours {
                "Upgrade regraft"
            } else {
                "Build it again with this regraft's world"
            };
            bail!(
                "it was built for an unknown world version, `regraft:rule@{written}`; this is `{}`. {step}",
                name()
            );
        }
    }
    Ok(())
}
