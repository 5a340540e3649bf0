//! Parses and compares the versions of providers, modules and Terraform itself.
//!
//! The types are generated from the WIT interface. A [`VersionRange`] is the set of versions that a
//! root module may use, from `lowest` up to but excluding `below`.

use std::cmp::Ordering;
use std::fmt;

use crate::{ProviderUse, Version, VersionRange};

impl Version {
    pub const fn new(major: u32, minor: u32, patch: u32) -> Self {
        Self {
            major,
            minor,
            patch,
        }
    }

    /// Parses `1`, `1.2` or `1.2.3`. An omitted part is 0.
    pub fn parse(text: &str) -> Option<Self> {
        let mut parts = [0; 3];
        for (index, part) in text.split('.').enumerate() {
            *parts.get_mut(index)? = part.parse().ok()?;
        }
        Some(Self::new(parts[0], parts[1], parts[2]))
    }

    /// Reads the version at the end of a tag or of a constraint's term, such as `net-v1.2.0` or
    /// `~> 1.2`. A pre-release counts as its release.
    pub fn find(text: &str) -> Option<Self> {
        Self::parse(Self::numbers_in(text))
    }

    /// Returns the part of a text that [`find`](Self::find) reads: the `1.2` of `>= v1.2-rc1`.
    pub fn numbers_in(text: &str) -> &str {
        let from_first_digit = text.trim_start_matches(|c: char| !c.is_ascii_digit());
        // Cut off a pre-release (`-rc1`) or build metadata (`+abc`).
        let numbers = from_first_digit.split(['-', '+']).next();
        numbers.unwrap_or_default().trim_end()
    }
}

impl PartialOrd for Version {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some((self.major, self.minor, self.patch).cmp(&(other.major, other.minor, other.patch)))
    }
}

impl fmt::Display for Version {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}.{}.{}", self.major, self.minor, self.patch)
    }
}

impl VersionRange {
    /// Returns whether the range contains `version` or a later one.
    pub fn reaches(&self, version: Version) -> bool {
        self.below.is_none_or(|below| below > version)
    }

    /// Returns whether the range has a lower bound of `version` or later.
    pub fn requires_at_least(&self, version: Version) -> bool {
        self.lowest.is_some_and(|lowest| lowest >= version)
    }
}

impl ProviderUse {
    /// Returns whether any root module may use `version` or a later one.
    pub fn may_reach(&self, version: Version) -> bool {
        self.versions.iter().any(|range| range.reaches(version))
    }
}
