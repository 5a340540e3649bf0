//! Collects conflicts and turns them into findings.
//!
//! A *conflict* is a language feature that the code uses, together with a version pin or constraint
//! (a *bound*) that rules it out. One line can cause several conflicts, so redundant ones are
//! dropped before reporting.

use regraft_sdk::{Engine, Finding, Fix, Severity, Version};

use super::ID;
use super::finder::UseSite;
use crate::support::engine::features::Feature;
use crate::support::engine::version::{newer, short_version};
use crate::support::engine::{BOTH_ENGINES, Shortfall, engine_name};

/// The conflicts found in one directory, without duplicates.
#[derive(Default)]
pub(super) struct Conflicts<'e>(Vec<Conflict<'e>>);

/// The uses of one feature that one bound rules out.
struct Conflict<'e> {
    feature: Feature,
    shortfall: Shortfall<'e>,
    /// The places where the feature is used, starting with those that always fail.
    sites: Vec<UseSite>,
}

impl<'e> Conflicts<'e> {
    /// Adds a conflict, unless it is a duplicate.
    ///
    /// Several root modules can share one bound. In that case, a certain conflict replaces an
    /// uncertain one.
    pub fn add(&mut self, feature: &Feature, shortfall: Shortfall<'e>, sites: Vec<UseSite>) {
        let new_conflict = Conflict {
            feature: feature.clone(),
            shortfall,
            sites,
        };
        match self
            .0
            .iter_mut()
            .find(|existing_conflict| existing_conflict.is_same_as(&new_conflict))
        {
            Some(existing_conflict)
                if new_conflict.shortfall.is_certain && !existing_conflict.shortfall.is_certain =>
            {
                *existing_conflict = new_conflict
            }
            Some(_) => {}
            None => self.0.push(new_conflict),
        }
    }

    /// Adds a finding for each conflict that no other conflict supersedes.
    pub fn report(&self, findings: &mut Vec<Finding>) {
        for conflict in &self.0 {
            if self.0.iter().any(|other| other.supersedes(conflict)) {
                continue;
            }
            if let Some(finding) = conflict.to_finding(self.release_for_all_sites(conflict)) {
                findings.push(finding);
            }
        }
    }

    /// Returns the oldest release that supports every feature used at the sites of `conflict`.
    ///
    /// The fix must raise the pin to this release, or the same lines would still fail.
    fn release_for_all_sites(&self, conflict: &Conflict) -> Option<Version> {
        self.0
            .iter()
            .filter(|other| other.shares_engine_and_site(conflict))
            .filter_map(Conflict::needed_release)
            .reduce(newer)
    }
}

impl Conflict<'_> {
    fn is_same_as(&self, other: &Conflict) -> bool {
        self.shares_bound(other)
            && self.feature == other.feature
            && self.sites.first() == other.sites.first()
    }

    /// Returns whether this conflict makes `other` redundant.
    ///
    /// One `moved` or `import` block often uses several features. Only the feature that needs the
    /// newest release is reported, provided that its conflict is at least as severe.
    fn supersedes(&self, other: &Conflict) -> bool {
        let needs_newer_release = match (self.needed_release(), other.needed_release()) {
            // `None` means that no release has the feature, which outranks any version.
            (_, None) => false,
            (None, Some(_)) => true,
            (Some(ours), Some(theirs)) => ours > theirs,
        };
        needs_newer_release
            && self.shares_bound(other)
            // This relies on the variants of `Severity` being declared from least to most severe.
            && self.severity() as u8 >= other.severity() as u8
            && (self.always_fails() || !other.always_fails())
            && other.sites.iter().all(|site| self.has_site(site))
    }

    fn shares_bound(&self, other: &Conflict) -> bool {
        self.shortfall.bound.location == other.shortfall.bound.location
            && self.shortfall.engine == other.shortfall.engine
    }

    fn shares_engine_and_site(&self, other: &Conflict) -> bool {
        self.shortfall.engine == other.shortfall.engine
            && other.sites.iter().any(|site| self.has_site(site))
    }

    fn has_site(&self, site: &UseSite) -> bool {
        self.sites
            .iter()
            .any(|own_site| own_site.location == site.location)
    }

    /// Returns the first release of the engine that supports the feature, or `None` if none does.
    fn needed_release(&self) -> Option<Version> {
        self.feature.since(self.shortfall.engine)
    }

    fn always_fails(&self) -> bool {
        // The sites that always fail are sorted first, so the first site decides.
        self.sites.first().is_some_and(|site| site.caveat.is_none())
    }

    /// Returns whether every release that the bound allows parses the feature but ignores it.
    fn is_silently_ignored(&self) -> bool {
        let Some(ignoring_releases) = &self.feature.silently_ignored else {
            return false;
        };
        let allowed_versions = &self.shortfall.bound.versions;
        self.shortfall.engine == Engine::Terraform
            && allowed_versions.requires_at_least(ignoring_releases.start)
            && !allowed_versions.reaches(ignoring_releases.end)
    }

    fn severity(&self) -> Severity {
        if self.always_fails() && self.shortfall.is_certain && !self.is_silently_ignored() {
            Severity::Error
        } else {
            Severity::Warning
        }
    }

    /// Builds the finding. Its patch raises the bound to `raise_to`, if that is given.
    fn to_finding(&self, raise_to: Option<Version>) -> Option<Finding> {
        let (first, others) = self.sites.split_first()?;
        let fix = match self.needed_release() {
            Some(needed) if self.always_fails() => {
                self.shortfall.build_raise_fix(raise_to.unwrap_or(needed))
            }
            // If the code fails only for some values, give advice instead of a patch. Rewriting the
            // code may be better than upgrading, and those values may never occur.
            Some(needed) => advise_rewrite(self.shortfall.engine, needed),
            None => advise_other_engine(&self.feature)?,
        };

        let location = first.location.clone();
        let mut finding = Finding::new(ID, self.severity(), location, self.message(first), fix);
        finding = self.shortfall.add_related_location(finding);
        for site in others {
            finding = finding.related(site.location.clone(), "also used here");
        }
        Some(finding)
    }

    fn message(&self, site: &UseSite) -> String {
        let name = self.feature.name;
        let engine = engine_name(self.shortfall.engine);
        let need = match self.needed_release() {
            Some(needed) => format!("{name} needs {engine} {} or later", short_version(needed)),
            None => format!("{name} is not part of {engine}"),
        };

        let root = match self.shortfall.bound.root.as_str() {
            "." => "the root",
            path => path,
        };
        // For example: "A `removed` block needs Terraform 1.7 or later, and the root is pinned to
        // Terraform 1.5.7".
        let message = format!("{need}, and {root} {}", self.shortfall.describe_bound());

        if self.is_silently_ignored() {
            format!("{message}: that release silently ignores it")
        } else if let Some(caveat) = site.caveat {
            format!("{message}: {caveat}")
        } else {
            message
        }
    }
}

fn advise_rewrite(engine: Engine, needed: Version) -> Fix {
    Fix::Manual(format!(
        "Write it another way, or run {} {} or later.",
        engine_name(engine),
        short_version(needed)
    ))
}

/// Suggests an engine that supports the feature. Returns `None` if neither does.
fn advise_other_engine(feature: &Feature) -> Option<Fix> {
    for &engine in BOTH_ENGINES {
        if let Some(since) = feature.since(engine) {
            return Some(Fix::Manual(format!(
                "Do without it, or run {} {} or later.",
                engine_name(engine),
                short_version(since)
            )));
        }
    }
    None
}
