//! Collects the conflicts between features and bounds, and reports those that say something new.

use regraft_sdk::{Engine, Finding, Fix, Severity, Version};

use super::ID;
use super::finder::UseSite;
use crate::support::engine::features::Feature;
use crate::support::engine::version::{newer, short_version};
use crate::support::engine::{BOTH_ENGINES, Shortfall, engine_name};

#[derive(Default)]
pub(super) struct Conflicts<'e>(Vec<Conflict<'e>>);

/// The uses of one feature that one bound keeps from working.
struct Conflict<'e> {
    feature: Feature,
    shortfall: Shortfall<'e>,
    /// Where the feature is used. Those that always fail come first.
    sites: Vec<UseSite>,
}

impl<'e> Conflicts<'e> {
    /// Adds a conflict. Many roots may share one bound, and then only the most certain of their
    /// conflicts is kept.
    pub fn add(&mut self, feature: &Feature, shortfall: Shortfall<'e>, sites: Vec<UseSite>) {
        let new = Conflict {
            feature: feature.clone(),
            shortfall,
            sites,
        };
        match self.0.iter_mut().find(|known| known.is_same_as(&new)) {
            Some(known) if new.shortfall.is_certain && !known.shortfall.is_certain => *known = new,
            Some(_) => {}
            None => self.0.push(new),
        }
    }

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

    /// Returns the first release that has every feature which is used at the sites of a conflict.
    /// A pin must be raised that far, or the same lines would still fail.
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

    /// Returns whether this conflict says all that `other` does. One move or import is often
    /// several features at once, and only the one that needs the latest release is reported.
    fn supersedes(&self, other: &Conflict) -> bool {
        let needs_more = match (self.needed_release(), other.needed_release()) {
            (_, None) => false,
            (None, Some(_)) => true,
            (Some(ours), Some(theirs)) => ours > theirs,
        };
        needs_more
            && self.shares_bound(other)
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
        self.sites.iter().any(|own| own.location == site.location)
    }

    /// Returns the first release of the engine that has the feature, if any has.
    fn needed_release(&self) -> Option<Version> {
        self.feature.since(self.shortfall.engine)
    }

    fn always_fails(&self) -> bool {
        self.sites.first().is_some_and(|site| site.caveat.is_none())
    }

    /// Returns whether every release that the bound allows accepts the feature and does nothing.
    fn is_silently_ignored(&self) -> bool {
        let Some(ignoring) = &self.feature.silently_ignored else {
            return false;
        };
        let allowed = &self.shortfall.bound.versions;
        self.shortfall.engine == Engine::Terraform
            && allowed.starts_by(ignoring.start)
            && !allowed.reaches(ignoring.end)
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
                self.shortfall.raise_to(raise_to.unwrap_or(needed))
            }
            // Code that fails only for some values may be better rewritten, or never meet them.
            Some(needed) => advise_rewrite(self.shortfall.engine, needed),
            None => advise_other_engine(&self.feature)?,
        };

        let location = first.location.clone();
        let mut finding = Finding::new(ID, self.severity(), location, self.message(first), fix);
        finding = self.shortfall.relate_to(finding);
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
