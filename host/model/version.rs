//! Versions, and the ranges that constraints allow.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version(pub u32, pub u32, pub u32);

/// An absent end is open.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Range {
    pub lowest: Option<Version>,
    pub below: Option<Version>,
}

impl Version {
    /// The version, and how many of its parts are written. A pre-release counts as its release.
    fn parts(text: &str) -> Option<(Self, usize)> {
        let core = text
            .trim()
            .trim_start_matches('v')
            .split(['-', '+'])
            .next()?;
        let parts = core
            .split('.')
            .map(|part| part.parse().ok())
            .collect::<Option<Vec<u32>>>()
            .filter(|parts| parts.len() <= 3)?;
        let part = |index: usize| parts.get(index).copied().unwrap_or(0);
        Some((Self(part(0), part(1), part(2)), parts.len()))
    }

    pub fn parse(text: &str) -> Option<Self> {
        Self::parts(text).map(|(version, _)| version)
    }

    /// The first version that differs within this many parts.
    fn next(self, parts: usize) -> Self {
        match parts {
            0 | 1 => Self(self.0.saturating_add(1), 0, 0),
            2 => Self(self.0, self.1.saturating_add(1), 0),
            _ => Self(self.0, self.1, self.2.saturating_add(1)),
        }
    }

    /// Without a patch part of zero.
    pub fn short(self) -> String {
        if self.2 == 0 {
            format!("{}.{}", self.0, self.1)
        } else {
            self.to_string()
        }
    }
}

impl fmt::Display for Version {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}.{}.{}", self.0, self.1, self.2)
    }
}

impl Range {
    pub fn exactly(version: Version) -> Self {
        Self {
            lowest: Some(version),
            below: Some(version.next(3)),
        }
    }

    /// Every release that starts so: `3` is any 3.x, and `1.9.8` is itself.
    pub fn prefix(text: &str) -> Option<Self> {
        Version::parts(text).map(|(version, parts)| Self {
            lowest: Some(version),
            below: Some(version.next(parts)),
        })
    }

    /// A constraint in Terraform's notation. `!=` is left out, which only widens the range.
    pub fn constraint(text: &str) -> Option<Self> {
        text.split(',').try_fold(Self::default(), |range, term| {
            Some(range.and(Self::term(term)?))
        })
    }

    fn term(term: &str) -> Option<Self> {
        let (operator, version) = split_term(term);
        let (version, parts) = Version::parts(version)?;
        Some(match operator {
            "" | "=" => Self::exactly(version),
            "!=" => Self::default(),
            ">=" => Self {
                lowest: Some(version),
                below: None,
            },
            ">" => Self {
                lowest: Some(version.next(3)),
                below: None,
            },
            "<" => Self {
                lowest: None,
                below: Some(version),
            },
            "<=" => Self {
                lowest: None,
                below: Some(version.next(3)),
            },
            "~>" => Self {
                lowest: Some(version),
                below: Some(version.next(parts - 1)),
            },
            _ => return None,
        })
    }

    pub fn and(self, other: Self) -> Self {
        Self {
            lowest: self.lowest.max(other.lowest),
            below: self.below.into_iter().chain(other.below).min(),
        }
    }

    /// The least range that holds both.
    pub fn or(self, other: Self) -> Self {
        let below = self
            .below
            .zip(other.below)
            .map(|(ours, theirs)| ours.max(theirs));
        Self {
            lowest: self.lowest.min(other.lowest),
            below,
        }
    }

    /// Whether it holds `version` or a later one.
    pub fn reaches(self, version: Version) -> bool {
        self.below.is_none_or(|below| below > version)
    }

    pub fn holds(self, version: Version) -> bool {
        self.reaches(version) && self.lowest <= Some(version)
    }

    pub fn only(self) -> Option<Version> {
        self.lowest
            .filter(|version| self == Self::exactly(*version))
    }

    /// A constraint that starts at `floor`, and keeps the style and what it can of the upper bounds of `text`.
    pub fn raised(text: &str, floor: Version) -> String {
        let Some(range) = Self::constraint(text).filter(|range| range.reaches(floor)) else {
            let exact = Self::constraint(text).and_then(Self::only).is_some()
                && floor != Version(floor.0, 0, 0);
            return match floor {
                _ if exact => floor.to_string(),
                Version(major, minor, 0) => format!("~> {major}.{minor}"),
                _ => format!(">= {floor}, < {}", floor.next(1)),
            };
        };
        if range.lowest >= Some(floor) {
            return text.to_owned();
        }
        let mut terms: Vec<String> = text
            .split(',')
            .filter(|term| Self::term(term).is_some_and(|it| it.lowest.is_none()))
            .map(|it| it.trim().to_owned())
            .collect();
        let pessimistic = text.contains("~>");
        let lower = match range.below {
            Some(below) if pessimistic && below == floor.next(1) && floor.2 == 0 => {
                format!("~> {}", floor.short())
            }
            Some(below) if pessimistic && below == floor.next(2) => format!("~> {floor}"),
            Some(below) if pessimistic => format!(">= {floor}, < {below}"),
            _ => format!(">= {floor}"),
        };
        terms.insert(0, lower);
        terms.join(", ")
    }
}

fn split_term(term: &str) -> (&str, &str) {
    let term = term.trim();
    term.split_at(term.len() - term.trim_start_matches(['<', '>', '=', '!', '~']).len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn constraints_become_ranges() {
        let range = |text| {
            Range::constraint(text)
                .map(|it| (it.lowest.map(Version::short), it.below.map(Version::short)))
        };
        assert_eq!(
            range("~> 2.3"),
            Some((Some("2.3".into()), Some("3.0".into())))
        );
        assert_eq!(
            range("~>2.3.1"),
            Some((Some("2.3.1".into()), Some("2.4".into())))
        );
        assert_eq!(
            range("> 1.0, <= 1.6, != 1.2"),
            Some((Some("1.0.1".into()), Some("1.6.1".into())))
        );
        assert_eq!(range("latest"), None);
    }

    #[test]
    fn raising_keeps_the_style() {
        for (before, floor, after) in [
            ("~> 2.0", Version(2, 7, 0), "~> 2.7"),
            (">= 2.0, < 4", Version(2, 7, 0), ">= 2.7.0, < 4"),
            ("~> 2.38.0", Version(3, 0, 0), "~> 3.0"),
            ("~> 2.0", Version(3, 0, 1), ">= 3.0.1, < 4.0.0"),
            ("2.38.0", Version(3, 1, 0), "3.1.0"),
            ("2.38.0", Version(3, 0, 0), "~> 3.0"),
        ] {
            assert_eq!(Range::raised(before, floor), after);
        }
    }
}
