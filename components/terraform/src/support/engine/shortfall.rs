//! Describes a *shortfall*, and builds the fix for it.
//!
//! A shortfall is a version pin or constraint (a *bound*) that rules out a feature that the code
//! needs, such as a pin to Terraform 1.5.7 in code with a `removed` block. `engine-too-old` and
//! `faulty-release` use it in their findings.

use regraft_sdk::{Edit, Engine, EngineBound, Finding, Fix, Patch, Version, VersionRange};

use super::features::FAULTY_RELEASES;
use super::version::{newer, next_patch, short_version, single_release};
use super::{RootBounds, engine_name};

/// A bound that rules out a feature on one engine.
pub struct Shortfall<'e> {
    pub root: &'e RootBounds,
    pub bound: &'e EngineBound,
    pub engine: Engine,
    /// Whether the failure is certain. `false` if another engine or release may run instead.
    pub is_certain: bool,
}

impl Shortfall<'_> {
    /// Describes the bound in a clause such as "is pinned to Terraform 1.5.7".
    pub fn describe_bound(&self) -> String {
        let name = engine_name(self.engine);
        let verb = if self.bound.certain { "is" } else { "may be" };
        let versions = &self.bound.versions;

        // A constraint "holds" the engine at a version, whereas a pin selects it. A pin without an
        // upper limit only selects the engine.
        match (single_release(versions), versions.below) {
            (Some(version), _) if self.bound.pin => format!("{verb} pinned to {name} {version}"),
            (Some(version), _) => format!("{verb} held at {name} {version}"),
            (None, Some(below)) => format!("{verb} held below {name} {}", short_version(below)),
            (None, None) => format!("{verb} run by {name}"),
        }
    }

    /// Adds the bound's location to a finding as a related location. A bound from `--engine` has no
    /// location, so the finding is returned unchanged.
    pub fn add_related_location(&self, finding: Finding) -> Finding {
        let Some(location) = &self.bound.location else {
            return finding;
        };
        let label = if !self.bound.pin {
            "the constraint"
        } else if self.bound.certain {
            "the pin"
        } else {
            "this may be what runs it; `--engine` settles that"
        };
        finding.related(location.clone(), label)
    }

    /// Builds a fix that raises the bound to `needed` or later.
    ///
    /// Prefers a release that the repository already uses, and skips releases with known bugs.
    pub fn build_raise_fix(&self, needed: Version) -> Fix {
        let Some(location) = self.bound.location.clone() else {
            return Fix::Manual(format!(
                "Upgrade the engine that `--engine` names to {} or later.",
                short_version(needed)
            ));
        };

        // The new version must also satisfy the minimum of every constraint.
        let minimum = self
            .constraints()
            .filter_map(|range| range.lowest)
            .fold(needed, newer);
        let release_in_use = self.find_release_in_use(minimum);
        let version = match release_in_use {
            Some(release) => release,
            None if self.is_faulty(minimum) => next_patch(minimum),
            None => minimum,
        };

        let mut patch = Patch::new(vec![Edit::raise_engine(location, version)]);
        if release_in_use.is_some() && version != minimum {
            let name = engine_name(self.engine);
            patch = patch.note(format!("The repository already uses {name} {version}."));
        }
        patch.into()
    }

    /// Finds a release of at least `minimum` that the repository pins elsewhere.
    ///
    /// Returns the newest patch of the lowest minor version. For example, with a minimum of 1.7 and
    /// pins of 1.8.2, 1.8.5 and 1.9.0, returns 1.8.5.
    fn find_release_in_use(&self, minimum: Version) -> Option<Version> {
        let mut candidates = Vec::new();
        for (engine, release) in regraft_sdk::pinned_releases() {
            if engine == self.engine
                && release >= minimum
                && !self.is_faulty(release)
                && self.constraints_allow(release, minimum)
            {
                candidates.push(release);
            }
        }

        // This and `rfind` rely on `pinned_releases` being sorted from oldest to newest.
        let lowest = *candidates.first()?;
        candidates
            .into_iter()
            .rfind(|release| release.major == lowest.major && release.minor == lowest.minor)
    }

    /// Returns whether the root's constraints allow `release`.
    ///
    /// Ignores a constraint that also excludes `minimum`, since it has to be changed anyway.
    fn constraints_allow(&self, release: Version, minimum: Version) -> bool {
        self.constraints()
            .all(|range| range.reaches(release) || !range.reaches(minimum))
    }

    /// Returns the ranges of the root's constraints on this engine.
    fn constraints(&self) -> impl Iterator<Item = VersionRange> {
        self.root
            .bounds
            .iter()
            .filter(|bound| is_constraint_on(bound, self.engine))
            .map(|bound| bound.versions)
    }

    fn is_faulty(&self, release: Version) -> bool {
        self.engine == Engine::Terraform && FAULTY_RELEASES.contains(&release)
    }
}

fn is_constraint_on(bound: &EngineBound, engine: Engine) -> bool {
    !bound.pin && (bound.engine.is_none() || bound.engine == Some(engine))
}
