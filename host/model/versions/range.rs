//! Parses, combines and rewrites version constraints.
//!
//! A Terraform constraint is represented as a half-open [`Range`]: `~> 1.2` is the range from 1.2.0
//! up to, but excluding, 2.0.0. Ranges are used for both provider and engine versions.

use super::version::{Precision, Version, WrittenVersion};

/// The versions from `lowest` up to, but excluding, `below`. An end that is `None` is unbounded, so
/// the default range contains every version.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Range {
    pub lowest: Option<Version>,
    pub below: Option<Version>,
}

impl Range {
    /// Returns the range that contains only `version`.
    pub fn exactly(version: Version) -> Self {
        Self::between(version, version.next_patch())
    }

    /// Parses a version prefix into the range that it matches: `3` is any 3.x, and `1.9.8` is only
    /// that version.
    pub fn parse_prefix(text: &str) -> Option<Self> {
        let WrittenVersion { version, precision } = WrittenVersion::parse(text)?;
        let below = match precision {
            Precision::Major => version.next_major(),
            Precision::Minor => version.next_minor(),
            Precision::Patch => version.next_patch(),
        };
        Some(Self::between(version, below))
    }

    /// Parses a constraint such as `>= 1.2, < 2`. Terms with `!=` are ignored, which only widens
    /// the range.
    pub fn parse_constraint(text: &str) -> Option<Self> {
        let mut range = Self::default();
        for term in text.split(',') {
            range = range.intersection(parse_term(term)?);
        }
        Some(range)
    }

    /// Returns the versions that are in both ranges.
    pub fn intersection(self, other: Self) -> Self {
        let below = match (self.below, other.below) {
            (Some(first), Some(second)) => Some(first.min(second)),
            (first, second) => first.or(second),
        };
        Self {
            // `None` (unbounded) sorts below any `Some`, so `max` picks the stricter bound.
            lowest: self.lowest.max(other.lowest),
            below,
        }
    }

    /// Returns the smallest range that contains both ranges.
    pub fn union(self, other: Self) -> Self {
        let below = match (self.below, other.below) {
            (Some(first), Some(second)) => Some(first.max(second)),
            // One range has no upper bound, so the union has none.
            _ => None,
        };
        Self {
            // `None` (unbounded) sorts below any `Some`, so `min` picks the looser bound.
            lowest: self.lowest.min(other.lowest),
            below,
        }
    }

    /// Returns whether `version` is below the upper bound. The lower bound is ignored.
    pub fn has_upper_bound_above(self, version: Version) -> bool {
        self.below.is_none_or(|below| below > version)
    }

    /// Returns whether `version` is in the range.
    pub fn contains(self, version: Version) -> bool {
        // `None` (unbounded) sorts below any `Some`.
        self.has_upper_bound_above(version) && self.lowest <= Some(version)
    }

    /// Returns the only version in the range, if it contains exactly one.
    pub fn single_version(self) -> Option<Version> {
        let lowest = self.lowest?;
        (self == Self::exactly(lowest)).then_some(lowest)
    }

    /// Rewrites the constraint `text` so that it requires at least `minimum`.
    ///
    /// The style is preserved, as are any upper bounds that allow `minimum`:
    ///
    /// ```text
    /// text          minimum   result
    /// ~> 2.0        2.7.0     ~> 2.7
    /// >= 2.0, < 4   2.7.0     >= 2.7.0, < 4
    /// 2.1.0         2.7.0     2.7.0
    /// 2.1.0         3.0.0     ~> 3.0
    /// ```
    pub fn raise_constraint(text: &str, minimum: Version) -> String {
        let Some(range) = Self::parse_constraint(text) else {
            return format_rest_of_major(minimum);
        };

        if !range.has_upper_bound_above(minimum) {
            // Keep an exact version exact, unless the minimum is only a major version such as
            // 3.0.0.
            let is_start_of_major = matches!(minimum, Version(_, 0, 0));
            if range.single_version().is_some() && !is_start_of_major {
                return minimum.to_string();
            }
            // Within the same major version, keep a constraint limited to one minor version.
            if range.is_one_minor() && range.lowest.is_some_and(|lowest| lowest.0 == minimum.0) {
                return format!("~> {minimum}");
            }
            return format_rest_of_major(minimum);
        }
        // The constraint already requires `minimum` or later.
        if range.lowest >= Some(minimum) {
            return text.to_owned();
        }

        // `~>` also implies an upper bound, which the replacement term must preserve.
        let first_term = match range.below {
            Some(below) if text.contains("~>") => format_bounded(minimum, below),
            _ => format!(">= {minimum}"),
        };

        let mut terms = vec![first_term.as_str()];
        // Keep the terms that set no lower bound: `<`, `<=` and `!=`.
        for term in text.split(',') {
            if parse_term(term).is_some_and(|range| range.lowest.is_none()) {
                terms.push(term.trim());
            }
        }
        terms.join(", ")
    }

    fn is_one_minor(self) -> bool {
        self.lowest
            .is_some_and(|lowest| self.below == Some(lowest.next_minor()))
    }

    /// Returns whether the range contains no version.
    pub(super) fn is_empty(self) -> bool {
        self.lowest
            .is_some_and(|lowest| !self.has_upper_bound_above(lowest))
    }

    fn between(lowest: Version, below: Version) -> Self {
        Self {
            lowest: Some(lowest),
            below: Some(below),
        }
    }

    fn at_least(lowest: Version) -> Self {
        Self {
            lowest: Some(lowest),
            below: None,
        }
    }

    fn less_than(below: Version) -> Self {
        Self {
            lowest: None,
            below: Some(below),
        }
    }
}

/// Parses one term of a constraint, such as `>= 1.2`.
fn parse_term(term: &str) -> Option<Range> {
    let term = term.trim();
    let version_text = term.trim_start_matches(['<', '>', '=', '!', '~']);
    let operator = &term[..term.len() - version_text.len()];
    let WrittenVersion { version, precision } = WrittenVersion::parse(version_text)?;

    let range = match operator {
        "" | "=" => Range::exactly(version),
        "!=" => Range::default(),
        ">=" => Range::at_least(version),
        ">" => Range::at_least(version.next_patch()),
        "<" => Range::less_than(version),
        "<=" => Range::less_than(version.next_patch()),
        // `~>` lets only the last written number grow: `~> 1.2` allows 1.9, but `~> 1.2.0` only
        // 1.2.x. `~> 1` is treated like `~> 1.0`.
        "~>" => match precision {
            Precision::Major | Precision::Minor => Range::between(version, version.next_major()),
            Precision::Patch => Range::between(version, version.next_minor()),
        },
        _ => return None,
    };
    Some(range)
}

/// Formats a constraint that allows `minimum` and later releases of the same major version.
///
/// Before 1.0, any minor release may be breaking, so only the same minor version is allowed.
fn format_rest_of_major(minimum: Version) -> String {
    match minimum {
        Version(0, ..) => format!("~> {minimum}"),
        Version(major, minor, 0) => format!("~> {major}.{minor}"),
        // `~> 2.7.1` would exclude 2.8 and `~> 2.7` would allow 2.7.0, so write both bounds.
        _ => format!(">= {minimum}, < {}", minimum.next_major()),
    }
}

/// Formats a constraint from `minimum` up to `below`, using `~>` where that is equivalent.
fn format_bounded(minimum: Version, below: Version) -> String {
    if below == minimum.next_major() && matches!(minimum, Version(_, _, 0)) {
        format!("~> {}", minimum.short())
    } else if below == minimum.next_minor() {
        format!("~> {minimum}")
    } else {
        format!(">= {minimum}, < {below}")
    }
}

#[cfg(test)]
mod tests {
    use super::{Range, Version};

    #[test]
    fn constraints_become_ranges() {
        for (constraint, lowest, below) in [
            ("~> 2.3", "2.3", "3.0"),
            ("~>2.3.1", "2.3.1", "2.4"),
            ("> 1.0, <= 1.6, != 1.2", "1.0.1", "1.6.1"),
        ] {
            let range = Range::parse_constraint(constraint).unwrap();
            assert_eq!(range.lowest.map(Version::short).as_deref(), Some(lowest));
            assert_eq!(range.below.map(Version::short).as_deref(), Some(below));
        }

        assert_eq!(Range::parse_constraint("latest"), None);
    }

    #[test]
    fn raising_keeps_the_style() {
        for (constraint, minimum, raised) in [
            ("~> 2.0", Version(2, 7, 0), "~> 2.7"),
            (">= 2.0, < 4", Version(2, 7, 0), ">= 2.7.0, < 4"),
            ("~> 2.38.0", Version(3, 0, 0), "~> 3.0"),
            ("~> 2.0", Version(3, 0, 1), ">= 3.0.1, < 4.0.0"),
            ("2.38.0", Version(3, 1, 0), "3.1.0"),
            ("2.38.0", Version(3, 0, 0), "~> 3.0"),
            ("~> 2.38.0", Version(2, 39, 0), "~> 2.39.0"),
            ("~> 0.23.0", Version(0, 24, 0), "~> 0.24.0"),
            (">= 0.20, < 0.24", Version(0, 24, 1), "~> 0.24.1"),
        ] {
            assert_eq!(Range::raise_constraint(constraint, minimum), raised);
        }
    }
}
