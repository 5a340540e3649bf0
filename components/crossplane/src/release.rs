//! Works out which releases of Crossplane a file may run on. That decides how severe a finding is,
//! and whether its patch is offered.

use crate::manifests::object::Object;
use crate::manifests::path;
use crate::manifests::repository::Repository;
use regraft_sdk::{Fix, Severity, Version, VersionRange, target};

use crate::chart::{self, ChartPin};
use crate::{package, version_range};

pub const VERSION_1: Version = Version::new(1, 0, 0);
pub const VERSION_2: Version = Version::new(2, 0, 0);

/// What the repository says about the releases of Crossplane that it runs on.
pub struct Releases {
    /// What Helm installs.
    pub chart_pins: Vec<ChartPin>,
    package_constraints: Vec<PackageConstraint>,
}

/// The releases that the package in a folder allows.
struct PackageConstraint {
    folder: String,
    versions: VersionRange,
}

/// The releases that one file may run on.
#[derive(Clone, Copy)]
pub struct PossibleReleases {
    /// `None` if the repository does not say.
    versions: Option<VersionRange>,
}

impl Releases {
    pub fn read(repository: &Repository) -> Self {
        let chart_pins = chart::find_pins(repository);

        let mut package_constraints = Vec::new();
        for package in package::built_here(repository) {
            if let Some(versions) = version_range::parse(&package.text("spec.crossplane.version")) {
                let folder = package.file.folder().to_owned();
                package_constraints.push(PackageConstraint { folder, versions });
            }
        }
        Self {
            chart_pins,
            package_constraints,
        }
    }

    /// Returns the releases that Helm installs, whatever `--to` says.
    pub fn installed(&self) -> Option<VersionRange> {
        self.chart_pins
            .iter()
            .map(|pin| pin.versions)
            .reduce(version_range::union)
    }

    pub fn for_object(&self, object: &Object) -> PossibleReleases {
        self.for_file(&object.file.path)
    }

    /// Returns the releases that a file may run on. The first of these that is known counts:
    /// `--to`, what Helm installs, and what the packages allow.
    pub fn for_file(&self, file_path: &str) -> PossibleReleases {
        let versions = if let Some(target) = target("crossplane") {
            let next_major = Version::new(target.major.saturating_add(1), 0, 0);
            Some(VersionRange {
                lowest: Some(target),
                below: Some(next_major),
            })
        } else if let Some(installed) = self.installed() {
            Some(installed)
        } else {
            self.allowed_by_packages(file_path)
        };
        PossibleReleases { versions }
    }

    /// Returns what the innermost package around a file allows, or else what any package does.
    fn allowed_by_packages(&self, file_path: &str) -> Option<VersionRange> {
        let innermost = self
            .package_constraints
            .iter()
            .filter(|package| path::is_within(file_path, &package.folder))
            .max_by_key(|package| package.folder.len());
        if let Some(package) = innermost {
            return Some(package.versions);
        }

        self.package_constraints
            .iter()
            .map(|package| package.versions)
            .reduce(version_range::union)
    }
}

impl PossibleReleases {
    /// Returns the severity for a feature that one release deprecated, if any did, and another
    /// removed.
    pub fn severity(self, deprecated_in: Option<Version>, removed_in: Version) -> Severity {
        let Some(versions) = self.versions else {
            return Severity::Note;
        };

        let is_deprecated = deprecated_in.is_some_and(|version| versions.starts_by(version));
        if versions.starts_by(removed_in) {
            Severity::Error
        } else if versions.reaches(removed_in) || is_deprecated {
            Severity::Warning
        } else {
            Severity::Note
        }
    }

    /// Returns the severity for a feature that Crossplane 2 removed.
    pub fn severity_if_removed_in_2(self) -> Severity {
        self.severity(None, VERSION_2)
    }

    /// Returns the severity for a feature that Crossplane 2 still takes, though it is going.
    pub fn severity_if_deprecated_in_2(self) -> Severity {
        if self.severity_if_removed_in_2() == Severity::Note {
            Severity::Note
        } else {
            Severity::Warning
        }
    }

    /// Blocks a patch, unless every possible release is `minimum` or later and so can run its
    /// result. Other fixes pass as they are.
    pub fn require(self, minimum: Version, fix: Fix) -> Fix {
        let is_promised = self
            .versions
            .is_some_and(|versions| versions.starts_by(minimum));
        if is_promised || !matches!(fix, Fix::Patch(_)) {
            return fix;
        }

        Fix::Blocked(format!(
            "The result needs Crossplane {}.{} or later, which the repository does not promise. \
             Pass `--to crossplane@2`.",
            minimum.major, minimum.minor
        ))
    }
}
