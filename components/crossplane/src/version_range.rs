//! Parses version constraints as Helm and Crossplane write them, such as `>=1.15, <2 || ^2.1`.
//!
//! Each constraint is approximated by a single `VersionRange`. The `chart` and `release` modules
//! use these ranges to determine which Crossplane releases a repository may run on.

use regraft_sdk::{Version, VersionRange};

/// A version that may leave out its last parts, such as `1.20` or `2.x`.
struct PartialVersion {
    /// The version, with omitted components set to 0.
    version: Version,
    /// The number of numeric components that were specified: 2 for `1.20`, and 1 for `2.x`.
    precision: usize,
}

/// Returns the smallest range that contains every version that a constraint allows.
///
/// For example, `^1.17 || ^2` becomes `1.17.0..3.0.0`. Returns `None` if the text is not a
/// constraint, or if one of its alternatives is unbounded, like `*`.
pub fn parse(constraint: &str) -> Option<VersionRange> {
    let mut alternatives = Vec::new();
    for alternative in constraint.split("||") {
        alternatives.push(parse_alternative(alternative)?);
    }
    alternatives.into_iter().reduce(union)
}

/// Returns the smallest range that contains both ranges.
pub fn union(one: VersionRange, other: VersionRange) -> VersionRange {
    // `None` compares less than any `Some`, so a missing lower bound wins, as it should.
    let lowest = if one.lowest < other.lowest {
        one.lowest
    } else {
        other.lowest
    };
    let below = match (one.below, other.below) {
        (Some(one), Some(other)) if one < other => Some(other),
        (Some(one), Some(_)) => Some(one),
        // A missing upper bound on either side leaves the union without one.
        _ => None,
    };
    VersionRange { lowest, below }
}

/// Parses one side of a `||`: a conjunction such as `>= 1.15, < 2.0.0`, or a hyphen range such as
/// `1.16 - 1.18`.
fn parse_alternative(text: &str) -> Option<VersionRange> {
    let is_hyphen_range = text.contains(" - ");

    // Join each operator to its version, so that spaces only separate terms.
    let mut terms = text.replace(" - ", " <=");
    for operator in ["<", ">", "=", "~", "^"] {
        terms = terms.replace(&format!("{operator} "), operator);
    }

    let mut range = VersionRange {
        lowest: None,
        below: None,
    };
    for term in terms.split([',', ' ']).filter(|term| !term.is_empty()) {
        // The operator is all before the first digit or letter: `>=` in `>=v1.15`.
        let (operator, version) = term.split_at(term.find(char::is_alphanumeric)?);
        let PartialVersion { version, precision } = PartialVersion::parse(version)?;

        match operator {
            // `>` is treated as `>=`, which can only widen the range.
            ">=" | ">" => range.lowest = Some(version),
            "" if is_hyphen_range => range.lowest = Some(version),
            "<" => range.below = Some(version),
            // The upper bound is exclusive, so `<=1.18` means below 1.19.0.
            "<=" => range.below = Some(next_version(version, precision)),
            "^" => range = range_until_next_version(version, 1),
            // `~1.18.2` stays below 1.19, and `~1` below 2.
            "~" | "~>" => range = range_until_next_version(version, precision.min(2)),
            "" | "=" => range = range_until_next_version(version, precision),
            // Other operators, such as `!=`, do not narrow the range.
            _ => {}
        }
    }

    if range.lowest.is_none() && range.below.is_none() {
        return None;
    }
    Some(range)
}

impl PartialVersion {
    /// Parses `1.20`, `v1.14.1-0` or `2.x`. Returns `None` if the text starts with no number.
    fn parse(text: &str) -> Option<Self> {
        // Drop a pre-release or build suffix, such as `-0` or `+up.1`.
        let numbers = text
            .trim()
            .trim_start_matches('v')
            .split(['-', '+'])
            .next()?;
        let mut parts: Vec<&str> = numbers
            .split('.')
            .take_while(|part| is_number(part))
            .collect();
        parts.truncate(3);

        Some(Self {
            version: Version::parse(&parts.join("."))?,
            precision: parts.len(),
        })
    }
}

fn is_number(text: &str) -> bool {
    text.parse::<u32>().is_ok()
}

/// Returns the range from `version` up to its [`next_version`].
fn range_until_next_version(version: Version, precision: usize) -> VersionRange {
    VersionRange {
        lowest: Some(version),
        below: Some(next_version(version, precision)),
    }
}

/// Returns the next major for a precision of 1, the next minor for 2, and else the next patch.
fn next_version(version: Version, precision: usize) -> Version {
    let Version {
        major,
        minor,
        patch,
    } = version;
    match precision {
        1 => Version::new(major.saturating_add(1), 0, 0),
        2 => Version::new(major, minor.saturating_add(1), 0),
        _ => Version::new(major, minor, patch.saturating_add(1)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn show_bound(bound: Option<Version>) -> String {
        bound.map(|version| version.to_string()).unwrap_or_default()
    }

    #[test]
    fn constraints_are_read_as_ranges() {
        let cases = [
            (">=v1.14.1-0", "1.14.1.."),
            (">= 1.15, < 2.0.0", "1.15.0..2.0.0"),
            ("1.20.0-up.1", "1.20.0..1.20.1"),
            ("~1.19.2", "1.19.2..1.20.0"),
            ("2.x", "2.0.0..3.0.0"),
            ("^1.17 || ^2", "1.17.0..3.0.0"),
            ("1.16 - 1.18", "1.16.0..1.19.0"),
        ];
        for (constraint, expected) in cases {
            let range = parse(constraint).unwrap();
            let actual = format!("{}..{}", show_bound(range.lowest), show_bound(range.below));
            assert_eq!(actual, expected, "{constraint}");
        }

        for text in ["*", "HEAD", ""] {
            assert_eq!(parse(text), None, "{text}");
        }
    }
}
