//! What the provider's versions make of an entry.

use super::entry::{Entry, Release, Severity};
use super::table::MajorStep;
use crate::{ProviderUse, VersionRange};

/// How an entry concerns the code under check.
pub struct Verdict {
    pub severity: Severity,
    /// Why a person must judge the patch, whatever the entry says.
    pub concern: Option<String>,
}

pub struct Timing<'a> {
    /// The provider's name.
    pub name: &'a str,
    pub provider: &'a ProviderUse,
    /// The majors that removed something which the directory still uses.
    pub unfinished: Vec<u32>,
}

/// Tells whether a range holds only this release and later ones. With no constraint and no lock,
/// the current release is in use.
pub fn has_passed(range: &VersionRange, release: Release) -> bool {
    let is_open = range.lowest.is_none() && range.below.is_none();
    is_open || range.starts_by(release.version())
}

/// Counts the ranges that hold only releases before this one.
pub fn count_before(ranges: &[VersionRange], release: Release) -> usize {
    ranges
        .iter()
        .filter(|range| !range.reaches(release.version()))
        .count()
}

/// Counts the ranges that have passed a release.
pub fn count_passed(ranges: &[VersionRange], release: Release) -> usize {
    ranges
        .iter()
        .filter(|range| has_passed(range, release))
        .count()
}

impl Verdict {
    fn sure(severity: Severity) -> Self {
        Self {
            severity,
            concern: None,
        }
    }
}

impl Timing<'_> {
    /// Returns `None` if the entry does not concern this code.
    pub fn verdict(&self, entry: &Entry) -> Option<Verdict> {
        let own_severity = entry.severity.unwrap_or(Severity::Warning);
        if let Some(release) = entry.changed {
            return self.verdict_on_new_meaning(release, own_severity);
        }
        if entry.release().is_none() {
            return Some(Verdict::sure(own_severity));
        }

        let severity = if self.any_root_has_passed(entry.removed) {
            Severity::Error
        } else if self.may_reach(entry.removed) || self.may_reach(entry.deprecated) {
            Severity::Warning
        } else {
            Severity::Note
        };
        let highest = entry.severity.unwrap_or(Severity::Error);
        Some(Verdict::sure(severity.min(highest)))
    }

    /// Judges code that is valid on both sides of a release, and so does not show which meaning it
    /// was written for. Only its history does.
    ///
    /// Take a default that changes in 4.0. Code that was last applied with 3.9 and is now raised to
    /// 4 needs the old default written down. Code that has long run on 4.2 must not get it. If the
    /// constraint was only `>= 3`, either may be true, and the patch is left to a person.
    pub fn verdict_on_new_meaning(&self, release: Release, severity: Severity) -> Option<Verdict> {
        let ProviderUse {
            previous,
            versions,
            target,
            ..
        } = self.provider;
        if !self.may_reach(Some(release)) {
            return Some(Verdict::sure(Severity::Note));
        }

        let were_before = count_before(previous, release);
        let had_passed = count_passed(previous, release);
        let is_asked_for = target.is_some();
        let has_changed = previous != versions;
        // Code that still uses what this major removed cannot have run with it.
        let is_unfinished = self.unfinished.contains(&release.major);
        let looks_older = is_unfinished && had_passed == 0 && (is_asked_for || has_changed);
        if were_before == previous.len() || looks_older {
            return Some(Verdict::sure(severity));
        }

        let has_arrived = versions
            .iter()
            .all(|range| range.starts_by(release.version()));
        let may_be_crossing = ((is_asked_for || has_arrived) && had_passed < previous.len())
            || (were_before > 0 && has_changed);
        if !may_be_crossing && !is_unfinished {
            return None;
        }

        let concern = format!(
            "The files do not show whether this code was last applied before {} {release}. Take \
             the patch only if it was. A lock file, or `--base`, lets regraft tell.",
            self.name
        );
        Some(Verdict {
            severity: if may_be_crossing {
                severity
            } else {
                severity.min(Severity::Warning)
            },
            concern: Some(concern),
        })
    }

    /// Says what to do, if `--to` crosses a major that none of a table's steps leads to.
    pub fn uncovered_major(&self, steps: &[MajorStep]) -> Option<String> {
        let name = self.name;
        let target = self.provider.target?.major;
        let first = steps.iter().map(|step| step.from).min()?;
        let last = steps.iter().map(|step| step.to).max()?;
        if self.was_before(first.min(target)) {
            return Some(format!(
                "regraft does not know what changed up to {name} {first}. Follow the provider's \
                 guides that far, and apply. Then upgrade."
            ));
        }

        for major in first + 1..=target.min(last) {
            let is_covered = steps
                .iter()
                .any(|step| step.from < major && major <= step.to);
            if !is_covered && self.was_before(major) {
                return Some(unknown_after(name, major - 1));
            }
        }
        (target > last && self.was_before(target)).then(|| unknown_after(name, last))
    }

    /// Tells whether the host will let the constraint's minimum rise to a release.
    pub fn allows_minimum(&self, minimum: Option<Release>) -> bool {
        let Some(minimum) = minimum else {
            return true;
        };
        self.provider.versions.iter().all(|range| {
            let is_on_that_major = range
                .lowest
                .is_none_or(|lowest| lowest.major >= minimum.major);
            is_on_that_major && range.reaches(minimum.version())
        })
    }

    fn may_reach(&self, release: Option<Release>) -> bool {
        release.is_some_and(|release| self.provider.may_reach(release.version()))
    }

    fn any_root_has_passed(&self, release: Option<Release>) -> bool {
        release.is_some_and(|release| count_passed(&self.provider.versions, release) > 0)
    }

    /// Tells whether any root was last applied with an earlier major.
    fn was_before(&self, major: u32) -> bool {
        count_before(&self.provider.previous, Release::first_of(major)) > 0
    }
}

fn unknown_after(provider: &str, major: u32) -> String {
    format!(
        "regraft does not know what changed after {provider} {major}. Go that far, and then follow \
         the provider's guide."
    )
}
