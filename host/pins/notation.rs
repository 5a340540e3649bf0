//! How each tool reads a version. The same text can differ: `~> 1.5` ends below 2.0 for tenv, and below 1.6 for npm.

use crate::model::{Range, Version};

#[derive(Clone, Copy)]
pub enum Notation {
    /// The ranges of the setup actions, and Spacelift's, which add `==` and `!=`.
    Npm,
    /// tfenv's keywords and patterns, with tenv's constraints.
    Tfenv,
    /// mise and asdf.
    Mise,
    /// Atlantis fills missing parts with zeros.
    Release,
    /// A release, a prefix, or a constraint in Terraform's notation.
    Constraint,
}

/// Each takes the newest release, or one that the code's own constraints choose.
const OPEN: [&str; 5] = [
    "",
    "latest",
    "auto",
    "RESOLVE_FROM_TERRAFORM_CODE",
    "RESOLVE_FROM_CODE",
];

impl Notation {
    /// The releases that the tool may take. Nothing if the text is not understood.
    pub fn range(self, text: &str) -> Option<Range> {
        let text = text.trim();
        match self {
            _ if OPEN.contains(&text) => Some(Range::default()),
            Self::Npm => npm(text),
            Self::Tfenv => tfenv(text),
            Self::Mise => mise(text),
            Self::Release => Version::parse(text).map(Range::exactly),
            Self::Constraint => prefix_or_constraint(text),
        }
    }
}

fn prefix_or_constraint(text: &str) -> Option<Range> {
    Range::prefix(without_wildcard(text)).or_else(|| Range::constraint(text))
}

fn tfenv(text: &str) -> Option<Range> {
    match text.split_once(':') {
        Some(("latest", pattern)) => matching(pattern),
        Some(("min", pattern)) => matching(pattern)?.lowest.map(Range::exactly),
        // The caller knows which release `min-required` is.
        None if [
            "latest-allowed",
            "latest-stable",
            "latest-pre",
            "min-required",
        ]
        .contains(&text) =>
        {
            Some(Range::default())
        }
        _ => prefix_or_constraint(text),
    }
}

/// A regular expression that fixes how a version starts, such as `^1.5` or `^1\.5\.[0-9]+$`.
fn matching(pattern: &str) -> Option<Range> {
    let plain = pattern
        .strip_prefix('^')?
        .replace("\\.", ".")
        .replace("[.]", ".");
    let (start, rest) = plain.split_at(
        plain
            .find(|mark: char| !mark.is_ascii_digit() && mark != '.')
            .unwrap_or(plain.len()),
    );
    let is_any_number = start.ends_with('.')
        && ["*", "+", "[0-9]", "\\d"]
            .iter()
            .any(|any| rest.starts_with(any));
    if rest.contains('|') || !(is_any_number || ["", "$"].contains(&rest)) {
        return None;
    }
    let range = Range::prefix(start.trim_end_matches('.'))?;
    match range.lowest {
        // It matches 1.10 to 1.19 too.
        Some(Version(major, 1, 0)) if plain == format!("{major}.1") => Some(Range {
            below: Some(Version(major, 20, 0)),
            ..range
        }),
        _ => Some(range),
    }
}

fn mise(text: &str) -> Option<Range> {
    match text.split_once(':') {
        Some(("prefix" | "latest" | "ref", version)) => {
            Range::prefix(version.trim_end_matches('.'))
        }
        // Whatever is installed, as with no pin.
        None if text == "system" => Some(Range::default()),
        _ => npm(text),
    }
}

/// The newest release that fits any alternative runs, so the gaps between them do not matter.
fn npm(text: &str) -> Option<Range> {
    let alternatives = text
        .split("||")
        .map(npm_alternative)
        .collect::<Option<Vec<_>>>()?;
    alternatives.into_iter().reduce(Range::or)
}

fn npm_alternative(text: &str) -> Option<Range> {
    if let Some((first, last)) = text.split_once(" - ") {
        return Some(npm_term(">=", first.trim())?.and(npm_term("<=", last.trim())?));
    }
    let is_gap = |mark: char| mark.is_whitespace() || mark == ',';
    let mut range = Range::default();
    let mut rest = text.trim_matches(is_gap);
    while !rest.is_empty() {
        let operand = rest.trim_start_matches(['<', '>', '=', '!', '~', '^']);
        let (version, after) = operand
            .trim_start()
            .split_once(is_gap)
            .unwrap_or((operand.trim_start(), ""));
        range = range.and(npm_term(&rest[..rest.len() - operand.len()], version)?);
        rest = after.trim_start_matches(is_gap);
    }
    Some(range)
}

/// A version with missing or wild parts stands for all that start so.
fn npm_term(operator: &str, version: &str) -> Option<Range> {
    let number = without_wildcard(version);
    if number.is_empty() {
        return (!version.is_empty() && !["<", ">"].contains(&operator)).then(Range::default);
    }
    let own = Range::prefix(number)?;
    let Version(major, minor, _) = own.lowest?;
    let up_to = |prefix: String| {
        Some(Range {
            below: own.below.max(Range::prefix(&prefix)?.below),
            ..own
        })
    };
    match operator {
        "" | "=" | "==" => Some(own),
        "!" | "!=" => Some(Range::default()),
        ">=" => Some(Range {
            lowest: own.lowest,
            below: None,
        }),
        ">" => Some(Range {
            lowest: own.below,
            below: None,
        }),
        "<" => Some(Range {
            lowest: None,
            below: own.lowest,
        }),
        "<=" => Some(Range {
            lowest: None,
            below: own.below,
        }),
        "^" if major > 0 => up_to(major.to_string()),
        "^" if minor == 0 => Some(own),
        "^" | "~" | "~>" => up_to(format!("{major}.{minor}")),
        _ => None,
    }
}

fn without_wildcard(text: &str) -> &str {
    text.trim_end_matches(['x', 'X', '*', '.'])
}

/// A pin's text at `version`, in the notation that it has. Nothing if it is no version, as with a keyword.
pub fn raised_pin(text: &str, version: Version, is_constraint: bool) -> Option<String> {
    let start = text.find(|mark: char| mark.is_ascii_digit())?;
    let (lead, rest) = text.split_at(start);
    let number = without_wildcard(rest);
    let is_plain = ["", "v", "^", "~", "latest:", "latest:^", "prefix:"].contains(&lead)
        && Version::parse(number).is_some();
    if !is_plain {
        return raised_constraint(text, lead, version);
    }
    let is_line = number.matches('.').count() < 2 && !is_constraint;
    let written = if is_line {
        format!("{}.{}", version.0, version.1)
    } else {
        version.to_string()
    };
    Some(format!("{lead}{written}{}", &rest[number.len()..]))
}

fn raised_constraint(text: &str, lead: &str, version: Version) -> Option<String> {
    let next_minor = |from: Version| Version(from.0, from.1.saturating_add(1), 0);
    let range = Range::constraint(text)?;
    let within_minor = range.lowest.is_some() && range.below == range.lowest.map(next_minor);
    Some(match range.only() {
        Some(_) => format!("{lead}{version}"),
        None if text.contains("~>") && within_minor => format!("~> {version}"),
        None if range.reaches(version) => Range::raised(text, version),
        None => format!(">= {version}, < {}", next_minor(version).short()),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each text with its ceiling, `open`, or `unknown`.
    #[track_caller]
    fn assert_ceilings(notation: Notation, cases: &[(&str, &str)]) {
        for (text, expected) in cases {
            let ceiling = notation
                .range(text)
                .map(|range| range.below.map_or("open".to_owned(), Version::short));
            assert_eq!(ceiling.as_deref().unwrap_or("unknown"), *expected, "{text}");
        }
    }

    #[test]
    fn the_setup_actions_take_npm_ranges() {
        let tildes = [
            ("~1", "2.0"),
            ("~1.x", "2.0"),
            ("~1.5", "1.6"),
            ("~ 1.5.2", "1.6"),
            ("~> 1.5", "1.6"),
            ("~>1", "2.0"),
        ];
        let carets = [
            ("^1", "2.0"),
            ("^1.5.2", "2.0"),
            ("^0", "1.0"),
            ("^0.13.1", "0.14"),
        ];
        let prefixes = [
            ("v1.5.7", "1.5.8"),
            ("=1.5", "1.6"),
            ("1.5.x", "1.6"),
            ("1.x.x", "2.0"),
            ("*", "open"),
        ];
        let comparisons = [
            ("<=1.6", "1.7"),
            ("<= 1", "2.0"),
            ("<1.6.x", "1.6"),
            (">1.5", "open"),
            ("<1.6.0 >= 1.3", "1.6"),
        ];
        let others = [
            ("1.3 - 1.6", "1.7"),
            ("1.5.7 || ~1.9", "1.10"),
            ("1.5 || >=1.8", "open"),
            ("newest", "unknown"),
        ];
        assert_ceilings(
            Notation::Npm,
            &[&tildes[..], &carets, &prefixes, &comparisons, &others].concat(),
        );
    }

    #[test]
    fn tfenv_takes_patterns_and_tenv_constraints() {
        let patterns = [
            ("latest:^1.5", "1.6"),
            (r"latest:^1\.5\.[0-9]+$", "1.6"),
            ("latest:^1.1", "1.20"),
            ("latest:^1.1.", "1.2"),
        ];
        let unknown = [
            ("latest:1.5", "unknown"),
            ("latest:^1.(5|9)", "unknown"),
            ("~1", "unknown"),
        ];
        let others = [
            ("min:^1.5", "1.5.1"),
            ("~> 1.5", "2.0"),
            (">= 1.3, < 1.6", "1.6"),
            ("latest-allowed", "open"),
        ];
        assert_ceilings(
            Notation::Tfenv,
            &[&patterns[..], &unknown, &others].concat(),
        );
    }

    #[test]
    fn mise_and_asdf_take_prefixes() {
        let known = [
            ("1", "2.0"),
            ("prefix:1.5", "1.6"),
            ("latest:1.5", "1.6"),
            ("ref:v1.5.7", "1.5.8"),
            ("system", "open"),
        ];
        let unknown = [
            ("ref:main", "unknown"),
            ("path:/opt/terraform", "unknown"),
            ("sub-0.1:latest", "unknown"),
        ];
        assert_ceilings(Notation::Mise, &[&known[..], &unknown].concat());
    }

    #[test]
    fn atlantis_takes_one_release() {
        assert_ceilings(Notation::Release, &[("v1.5", "1.5.1"), ("~1", "unknown")]);
    }

    #[test]
    fn raising_keeps_the_notation() {
        for (before, after) in [
            ("1.5.7", Some("1.10.1")),
            ("v1.5.7", Some("v1.10.1")),
            ("1.5", Some("1.10")),
            ("1.5.x", Some("1.10.x")),
            ("~1.5.2", Some("~1.10.1")),
            ("= 1.5.7", Some("= 1.10.1")),
            ("~> 1.5.0", Some("~> 1.10.1")),
            (">= 1.3, < 1.6", Some(">= 1.10.1, < 1.11")),
            ("min-required", None),
        ] {
            assert_eq!(
                raised_pin(before, Version(1, 10, 1), false).as_deref(),
                after,
                "{before}"
            );
        }
    }
}
