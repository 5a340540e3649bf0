//! Determines which Crossplane releases a file may be deployed to.
//!
//! Rules use the result to choose a finding's severity, and to block a patch whose output would not
//! run on one of those releases.

use crate::manifests::object::Object;
use crate::manifests::path;
use crate::manifests::repository::Repository;
use regraft_sdk::{Fix, Severity, Version, VersionRange, target};

use crate::chart::{self, ChartPin};
use crate::{package, version_range};

pub const VERSION_1: Version = Version::new(1, 0, 0);
pub const VERSION_2: Version = Version::new(2, 0, 0);

/// The Crossplane version constraints found in the repository.
pub struct Releases {
    /// The versions of Crossplane's Helm chart that the repository installs.
    pub chart_pins: Vec<ChartPin>,
    package_constraints: Vec<PackageConstraint>,
}

/// The Crossplane versions allowed by the package that is built from `folder`.
struct PackageConstraint {
    folder: String,
    versions: VersionRange,
}

/// The releases that one file may run on.
#[derive(Clone, Copy)]
pub struct PossibleReleases {
    /// The range of releases, or `None` if it is unknown.
    versions: Option<VersionRange>,
}

impl Releases {
    pub fn read(repository: &Repository) -> Self {
        let chart_pins = chart::find_pins(repository);

        let mut package_constraints = Vec::new();
        for package in package::built_in_repository(repository) {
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

    /// Returns the range of releases that Helm installs, ignoring `--to`.
    pub fn installed(&self) -> Option<VersionRange> {
        self.chart_pins
            .iter()
            .map(|pin| pin.versions)
            .reduce(version_range::union)
    }

    pub fn for_object(&self, object: &Object) -> PossibleReleases {
        self.for_file(&object.file.path)
    }

    /// Returns the releases that a file may run on.
    ///
    /// Uses the first available source: the `--to` option, the Helm chart pins, or the packages'
    /// version constraints.
    pub fn for_file(&self, file_path: &str) -> PossibleReleases {
        let versions = if let Some(target) = target("crossplane") {
            // `--to crossplane@2` stands for 2.0 and every later release before 3.0.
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

    /// Returns the constraint of the innermost package that contains the file. Falls back to the
    /// union of all packages' constraints.
    fn allowed_by_packages(&self, file_path: &str) -> Option<VersionRange> {
        let innermost = self
            .package_constraints
            .iter()
            .filter(|package| path::is_in_folder(file_path, &package.folder))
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
    /// Returns the severity of using a feature that was removed in `removed_in`.
    ///
    /// The result is an error if every possible release lacks the feature. It is a warning if some
    /// release lacks it, or if all have deprecated it. Otherwise it is a note.
    pub fn severity(self, deprecated_in: Option<Version>, removed_in: Version) -> Severity {
        let Some(versions) = self.versions else {
            return Severity::Note;
        };

        let is_deprecated =
            deprecated_in.is_some_and(|version| versions.requires_at_least(version));
        if versions.requires_at_least(removed_in) {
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

    /// Returns the severity for a feature that Crossplane 2 deprecates but still supports.
    pub fn severity_if_deprecated_in_2(self) -> Severity {
        if self.severity_if_removed_in_2() == Severity::Note {
            Severity::Note
        } else {
            Severity::Warning
        }
    }

    /// Blocks a fix unless every possible release is at least `minimum`, the first release that
    /// can run the patched code. Other kinds of fix are returned unchanged.
    pub fn block_unless_at_least(self, minimum: Version, fix: Fix) -> Fix {
        let meets_minimum = self
            .versions
            .is_some_and(|versions| versions.requires_at_least(minimum));
        if meets_minimum || !matches!(fix, Fix::Patch(_)) {
            return fix;
        }

        Fix::Blocked(format!(
            "The result needs Crossplane {}.{} or later, which the repository does not promise. \
             Pass `--to crossplane@2`.",
            minimum.major, minimum.minor
        ))
    }
}
