//! Decides from the provider's versions whether a table's entry applies, and with what severity.
//!
//! The host reports version ranges for the root modules that use a directory: `previous` for what
//! was last applied, and `versions` for what may be used now. `target` is the version requested
//! with `--to`. For example, a removed argument is an error once a root is on the release that
//! removed it, and a warning if a root may reach that release.

use super::entry::{Entry, Release, Severity};
use super::table::MajorStep;
use crate::{ProviderUse, VersionRange};

/// The severity of an entry's finding for the versions in use.
pub struct Verdict {
    pub severity: Severity,
    /// The reason why the patch needs manual review, regardless of the entry's own safety.
    pub concern: Option<String>,
}

/// The provider's versions in one directory, against which entries are assessed.
pub struct Timing<'a> {
    /// The provider's name.
    pub name: &'a str,
    pub provider: &'a ProviderUse,
    /// The major versions that removed something which the directory still uses.
    pub unfinished: Vec<u32>,
}

/// Returns whether a range contains only `release` and later versions. An unbounded range counts,
/// because without a constraint or a lock file the latest release is used.
pub fn has_passed(range: &VersionRange, release: Release) -> bool {
    let is_open = range.lowest.is_none() && range.below.is_none();
    is_open || range.requires_at_least(release.version())
}

/// Counts the ranges that contain only versions before `release`.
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
    fn without_concern(severity: Severity) -> Self {
        Self {
            severity,
            concern: None,
        }
    }
}

impl Timing<'_> {
    /// Returns the verdict for `entry`, or `None` if the entry does not apply to these versions.
    pub fn verdict(&self, entry: &Entry) -> Option<Verdict> {
        let entry_severity = entry.severity.unwrap_or(Severity::Warning);
        if let Some(release) = entry.changed {
            return self.verdict_on_new_meaning(release, entry_severity);
        }
        // An entry with no release applies to every version.
        if entry.release().is_none() {
            return Some(Verdict::without_concern(entry_severity));
        }

        let severity = if self.any_root_has_passed(entry.removed) {
            Severity::Error
        } else if self.may_reach(entry.removed) || self.may_reach(entry.deprecated) {
            Severity::Warning
        } else {
            Severity::Note
        };
        // The entry's own `severity` is a ceiling. The order is `Note`, `Warning`, `Error`.
        let max_severity = entry.severity.unwrap_or(Severity::Error);
        Some(Verdict::without_concern(severity.min(max_severity)))
    }

    /// Returns the verdict for code that is valid before and after `release`, but changes meaning.
    /// Only the version history shows which meaning was intended.
    ///
    /// For example, suppose a default changes in 4.0. Code that was last applied with 3.9 and is
    /// now upgraded needs the old default set explicitly. Code that already runs on 4.2 must not
    /// get it. If the constraint was only `>= 3`, either may be true, so the patch needs manual
    /// review.
    pub fn verdict_on_new_meaning(&self, release: Release, severity: Severity) -> Option<Verdict> {
        let ProviderUse {
            previous,
            versions,
            target,
            ..
        } = self.provider;
        if !self.may_reach(Some(release)) {
            return Some(Verdict::without_concern(Severity::Note));
        }

        let count_previously_before = count_before(previous, release);
        let count_previously_passed = count_passed(previous, release);
        let has_target = target.is_some();
        let has_changed = previous != versions;
        // Code that still uses what this major removed cannot have run with it.
        let is_unfinished = self.unfinished.contains(&release.major);
        let looks_older =
            is_unfinished && count_previously_passed == 0 && (has_target || has_changed);
        // The code was last applied before the release, so it relies on the old meaning.
        if count_previously_before == previous.len() || looks_older {
            return Some(Verdict::without_concern(severity));
        }

        let has_arrived = versions
            .iter()
            .all(|range| range.requires_at_least(release.version()));
        // Some root may be crossing the release now: it is headed there, or there already, without
        // having provably passed it before, or it was behind and the versions have changed.
        let may_be_crossing = ((has_target || has_arrived)
            && count_previously_passed < previous.len())
            || (count_previously_before > 0 && has_changed);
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

    /// Returns instructions for the user if `--to` crosses a major that the table does not cover.
    pub fn uncovered_major(&self, steps: &[MajorStep]) -> Option<String> {
        let name = self.name;
        let target = self.provider.target?.major;
        let first = steps.iter().map(|step| step.from).min()?;
        let last = steps.iter().map(|step| step.to).max()?;
        // Look for a gap before the table's first major, then between its steps, then after its
        // last major.
        if self.any_root_applied_before(first.min(target)) {
            return Some(format!(
                "regraft does not know what changed up to {name} {first}. Follow the provider's \
                 guides that far, and apply. Then upgrade."
            ));
        }

        for major in first + 1..=target.min(last) {
            let is_covered = steps
                .iter()
                .any(|step| step.from < major && major <= step.to);
            if !is_covered && self.any_root_applied_before(major) {
                return Some(uncovered_message(name, major - 1));
            }
        }
        (target > last && self.any_root_applied_before(target))
            .then(|| uncovered_message(name, last))
    }

    /// Returns whether the host will allow the version constraint's minimum to be raised to
    /// `minimum`.
    pub fn allows_minimum(&self, minimum: Option<Release>) -> bool {
        let Some(minimum) = minimum else {
            return true;
        };
        self.provider.versions.iter().all(|range| {
            // A patch may raise the minimum within a major, as from 5.0 to 5.3, but not to another
            // major or past the upper bound.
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

    /// Returns whether any root was last applied with an earlier major.
    fn any_root_applied_before(&self, major: u32) -> bool {
        count_before(&self.provider.previous, Release::first_of(major)) > 0
    }
}

fn uncovered_message(provider: &str, major: u32) -> String {
    format!(
        "regraft does not know what changed after {provider} {major}. Go that far, and then follow \
         the provider's guide."
    )
}
