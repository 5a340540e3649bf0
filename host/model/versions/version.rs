//! Parses and formats the version numbers of providers, Terraform and OpenTofu.
//!
//! [`Version`] always has three components. [`WrittenVersion`] also records how many were written,
//! which `range.rs` needs in order to interpret the `~>` operator.

use std::fmt;

/// A major, a minor and a patch number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version(pub u32, pub u32, pub u32);

impl Version {
    pub const fn new(major: u32, minor: u32, patch: u32) -> Self {
        Self(major, minor, patch)
    }

    /// Parses a version such as `v1.2`. Missing parts are 0, and a pre-release counts as its
    /// release.
    pub fn parse(text: &str) -> Option<Self> {
        Some(WrittenVersion::parse(text)?.version)
    }

    /// Formats the version, and leaves out a patch number of 0.
    pub fn short(self) -> String {
        match self {
            Self(major, minor, 0) => format!("{major}.{minor}"),
            _ => self.to_string(),
        }
    }

    pub(super) fn next_major(self) -> Self {
        Self(self.0.saturating_add(1), 0, 0)
    }

    pub(super) fn next_minor(self) -> Self {
        Self(self.0, self.1.saturating_add(1), 0)
    }

    pub(crate) fn next_patch(self) -> Self {
        Self(self.0, self.1, self.2.saturating_add(1))
    }
}

impl fmt::Display for Version {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self(major, minor, patch) = self;
        write!(out, "{major}.{minor}.{patch}")
    }
}

/// A version with the precision at which it was written. The precision matters because `~> 1.2`
/// allows more than `~> 1.2.0`.
pub(super) struct WrittenVersion {
    pub version: Version,
    pub precision: Precision,
}

/// The last part of a version that is written.
pub(super) enum Precision {
    Major,
    Minor,
    Patch,
}

impl WrittenVersion {
    pub fn parse(text: &str) -> Option<Self> {
        let without_prefix = text.trim().trim_start_matches('v');
        // Drop any pre-release or build suffix, as in `1.2.0-rc1` or `1.2.0+abc`.
        let release = without_prefix.split(['-', '+']).next()?;

        let mut numbers: Vec<u32> = Vec::new();
        for part in release.split('.') {
            numbers.push(part.parse().ok()?);
        }

        let (version, precision) = match numbers[..] {
            [major] => (Version(major, 0, 0), Precision::Major),
            [major, minor] => (Version(major, minor, 0), Precision::Minor),
            [major, minor, patch] => (Version(major, minor, patch), Precision::Patch),
            _ => return None,
        };
        Some(Self { version, precision })
    }
}
