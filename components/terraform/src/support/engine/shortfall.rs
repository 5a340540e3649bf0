//! A bound on the engine that keeps a feature from working, and the fix that raises it.

use regraft_sdk::{Edit, Engine, EngineBound, Finding, Fix, Patch, Version, VersionRange};

use super::features::FAULTY_RELEASES;
use super::version::{newer, next_patch, short_version, single_release};
use super::{RootBounds, engine_name};

pub struct Shortfall<'e> {
    pub root: &'e RootBounds,
    pub bound: &'e EngineBound,
    pub engine: Engine,
    /// False if another engine, or another release, may be what runs.
    pub is_certain: bool,
}

impl Shortfall<'_> {
    /// Describes the bound in a clause such as "is pinned to Terraform 1.5.7".
    pub fn describe_bound(&self) -> String {
        let name = engine_name(self.engine);
        let verb = if self.bound.certain { "is" } else { "may be" };
        let versions = &self.bound.versions;

        match (single_release(versions), versions.below) {
            (Some(version), _) if self.bound.pin => format!("{verb} pinned to {name} {version}"),
            (Some(version), _) => format!("{verb} held at {name} {version}"),
            (None, Some(below)) => format!("{verb} held below {name} {}", short_version(below)),
            (None, None) => format!("{verb} run by {name}"),
        }
    }

    /// Adds the bound to the related places of a finding, unless it comes from `--engine`.
    pub fn relate_to(&self, finding: Finding) -> Finding {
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

    /// Builds a fix that raises the bound to `needed` or later. It prefers a release that the
    /// repository already uses.
    pub fn raise_to(&self, needed: Version) -> Fix {
        let Some(location) = self.bound.location.clone() else {
            return Fix::Manual(format!(
                "Upgrade the engine that `--engine` names to {} or later.",
                short_version(needed)
            ));
        };

        let minimum = self
            .constraints()
            .filter_map(|range| range.lowest)
            .fold(needed, newer);
        let in_use = self.find_release_in_use(minimum);
        let version = match in_use {
            Some(release) => release,
            None if self.is_faulty(minimum) => next_patch(minimum),
            None => minimum,
        };

        let mut patch = Patch::new(vec![Edit::raise_engine(location, version)]);
        if in_use.is_some() && version != minimum {
            let name = engine_name(self.engine);
            patch = patch.note(format!("The repository already uses {name} {version}."));
        }
        patch.into()
    }

    /// Finds a release from `minimum` on that the repository pins elsewhere. Of the lowest minor
    /// version that has any, it returns the newest.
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

        let lowest = *candidates.first()?;
        candidates
            .into_iter()
            .rfind(|release| release.major == lowest.major && release.minor == lowest.minor)
    }

    /// Returns whether the root's constraints allow a release. One that excludes even `minimum`
    /// has to change anyway, so it does not count.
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
