//! What the provider's versions make of an entry.

use super::entry::{Entry, Release, Severity};
use crate::{ProviderUse, VersionRange};

pub struct Verdict {
    pub severity: Severity,
    /// Why a person must judge the patch, whatever the entry says.
    pub doubt: Option<String>,
}

/// With no constraint and no lock, the current release is in use.
pub fn has_passed(range: &VersionRange, release: Release) -> bool {
    range.starts_by(release.version()) || (range.lowest.is_none() && range.below.is_none())
}

pub struct Timing<'a> {
    pub name: &'a str,
    pub provider: &'a ProviderUse,
    /// The majors that removed something which the directory still uses.
    pub unfinished: Vec<u32>,
}

impl Timing<'_> {
    /// Nothing if the entry does not concern this code.
    pub fn judge(&self, entry: &Entry) -> Option<Verdict> {
        if let Some(release) = entry.changed {
            return self.judge_change(release, entry.severity.unwrap_or(Severity::Warning));
        }
        let reached = |release: Release| self.provider.may_reach(release.version());
        let passed = |release: Release| {
            self.provider
                .versions
                .iter()
                .any(|range| has_passed(range, release))
        };
        let severity = match entry.release() {
            None => entry.severity.unwrap_or(Severity::Warning),
            _ if entry.removed.is_some_and(passed) => Severity::Error,
            _ if entry
                .removed
                .into_iter()
                .chain(entry.deprecated)
                .any(reached) =>
            {
                Severity::Warning
            }
            _ => Severity::Note,
        };
        Some(Verdict {
            severity: severity.min(entry.severity.unwrap_or(Severity::Error)),
            doubt: None,
        })
    }

    /// Code that is valid on both sides does not show which meaning it was written for. Only its history does.
    pub fn judge_change(&self, release: Release, severity: Severity) -> Option<Verdict> {
        let previous = &self.provider.previous;
        let all_before = previous
            .iter()
            .all(|range| !range.reaches(release.version()));
        let passed = previous
            .iter()
            .filter(|range| has_passed(range, release))
            .count();
        let (asked, unfinished) = (
            self.provider.target.is_some(),
            self.unfinished.contains(&release.0),
        );
        if !self.provider.may_reach(release.version()) {
            return Some(Verdict {
                severity: Severity::Note,
                doubt: None,
            });
        }
        if all_before
            || (unfinished && passed == 0 && (asked || *previous != self.provider.versions))
        {
            return Some(Verdict {
                severity,
                doubt: None,
            });
        }
        let some_before = previous
            .iter()
            .any(|range| !range.reaches(release.version()));
        let has_arrived = self
            .provider
            .versions
            .iter()
            .all(|range| range.starts_by(release.version()));
        let moving = ((asked || has_arrived) && passed < previous.len())
            || (some_before && *previous != self.provider.versions);
        let doubt = format!(
            "The files do not show whether this code was last applied before {} {release}. Take the patch only if it \
             was. A lock file, or `--base`, lets regraft tell.",
            self.name
        );
        let severity = if moving {
            severity
        } else {
            severity.min(Severity::Warning)
        };
        (moving || unfinished).then_some(Verdict {
            severity,
            doubt: Some(doubt),
        })
    }

    /// What to do, if `--to` crosses a major that lies outside those that a table takes code between.
    pub fn gap(&self, majors: &[u32]) -> Option<String> {
        let (name, target) = (self.name, self.provider.target?.major);
        let (first, last) = (*majors.iter().min()?, *majors.iter().max()?);
        let is_before = |major: u32| {
            self.provider
                .previous
                .iter()
                .any(|it| !it.reaches(Release(major, 0, 0).version()))
        };
        if is_before(first.min(target)) {
            return Some(format!(
                "regraft does not know what changed up to {name} {first}. Follow the provider's guides that far, and \
                 apply. Then upgrade."
            ));
        }
        (target > last && is_before(target)).then(|| {
            format!("regraft does not know what changed after {name} {last}. Go that far, and then follow the provider's guide.")
        })
    }

    /// Whether the host will let the floor rise that far.
    pub fn allows(&self, floor: Option<Release>) -> bool {
        floor.is_none_or(|floor| {
            let fits =
                |range: &VersionRange| range.lowest.is_none_or(|lowest| lowest.major >= floor.0);
            self.provider
                .versions
                .iter()
                .all(|range| range.reaches(floor.version()) && fits(range))
        })
    }
}
