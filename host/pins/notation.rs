//! Parses version strings into ranges, using the syntax of the tool that reads them.
//!
//! Tools interpret one string differently: `~> 1.5` ends below 2.0 for tenv, and below 1.6 for
//! npm.

use crate::model::{Range, Version};

/// The keywords that select the newest release, or leave the choice to `required_version`.
const OPEN_KEYWORDS: [&str; 5] = [
    "",
    "latest",
    "auto",
    "RESOLVE_FROM_TERRAFORM_CODE",
    "RESOLVE_FROM_CODE",
];

/// The regex fragments that are accepted after a dot as matching any number.
const ANY_NUMBER_PATTERNS: [&str; 4] = ["*", "+", "[0-9]", "\\d"];

/// The syntax that a tool uses for version ranges.
#[derive(Clone, Copy)]
pub enum Notation {
    /// The ranges of the setup actions, and those of Spacelift, which add `==` and `!=`.
    Npm,
    /// The keywords and patterns of tfenv, with the constraints of tenv.
    Tfenv,
    /// The prefixes of mise and asdf.
    Mise,
    /// One release. Atlantis fills missing parts with zeros.
    Release,
    /// A release, a prefix, or a constraint in Terraform's notation.
    Constraint,
}

impl Notation {
    /// Parses the range of releases that the tool may select. Returns `None` if the text is not
    /// understood.
    pub fn parse_range(self, text: &str) -> Option<Range> {
        let text = text.trim();
        if OPEN_KEYWORDS.contains(&text) {
            return Some(Range::default());
        }

        match self {
            Self::Npm => parse_npm(text),
            Self::Tfenv => parse_tfenv(text),
            Self::Mise => parse_mise(text),
            Self::Release => Version::parse(text).map(Range::exactly),
            Self::Constraint => parse_prefix_or_constraint(text),
        }
    }
}

/// Removes trailing wildcards from a version, so `1.5.x` becomes `1.5`.
pub(super) fn without_wildcard(text: &str) -> &str {
    text.trim_end_matches(['x', 'X', '*', '.'])
}

fn parse_prefix_or_constraint(text: &str) -> Option<Range> {
    Range::parse_prefix(without_wildcard(text)).or_else(|| Range::parse_constraint(text))
}

fn parse_tfenv(text: &str) -> Option<Range> {
    // `latest:^1.5` selects the newest release that matches the regular expression.
    if let Some(pattern) = text.strip_prefix("latest:") {
        return parse_regex(pattern);
    }
    if let Some(pattern) = text.strip_prefix("min:") {
        return parse_regex(pattern)?.lowest.map(Range::exactly);
    }

    match text {
        // `min-required` depends on the module's constraints, so the caller resolves it.
        "latest-allowed" | "latest-stable" | "latest-pre" | "min-required" => {
            Some(Range::default())
        }
        _ => parse_prefix_or_constraint(text),
    }
}

/// Reads a regular expression that fixes how a version starts, such as `^1.5` or `^1\.5\.[0-9]+$`.
fn parse_regex(pattern: &str) -> Option<Range> {
    let pattern = pattern.strip_prefix('^')?;
    let pattern = pattern.replace("\\.", ".").replace("[.]", ".");

    // Split after the literal digits and dots: `1.5.[0-9]+$` into `1.5.` and `[0-9]+$`.
    let rest = pattern.trim_start_matches(is_digit_or_dot);
    let start = &pattern[..pattern.len() - rest.len()];
    let allows_any_number =
        start.ends_with('.') && ANY_NUMBER_PATTERNS.iter().any(|any| rest.starts_with(any));
    let is_understood = allows_any_number || rest.is_empty() || rest == "$";
    // An alternative, as in `^1.5.*|^1.6.*`, may match releases with another prefix.
    if !is_understood || rest.contains('|') {
        return None;
    }

    let mut range = Range::parse_prefix(start.trim_end_matches('.'))?;
    // `^1.1` matches 1.10 to 1.19 too.
    if let Some(Version(major, 1, 0)) = range.lowest
        && pattern == format!("{major}.1")
    {
        range.below = Some(Version(major, 20, 0));
    }
    Some(range)
}

fn parse_mise(text: &str) -> Option<Range> {
    // `system` uses whichever release is installed, as if there were no pin.
    if text == "system" {
        return Some(Range::default());
    }

    match text.split_once(':') {
        Some(("prefix" | "latest" | "ref", version)) => {
            Range::parse_prefix(version.trim_end_matches('.'))
        }
        _ => parse_npm(text),
    }
}

/// Reads alternatives that are joined by `||`. The newest release that fits any of them runs, so
/// the gaps between them do not matter.
fn parse_npm(text: &str) -> Option<Range> {
    let mut alternatives = Vec::new();
    for alternative in text.split("||") {
        alternatives.push(parse_npm_alternative(alternative)?);
    }
    alternatives.into_iter().reduce(Range::union)
}

/// Parses a hyphen range such as `1.3 - 1.6`, or terms that must all be satisfied, such as
/// `>= 1.3 <1.6`.
fn parse_npm_alternative(text: &str) -> Option<Range> {
    if let Some((first, last)) = text.split_once(" - ") {
        let from_first = parse_npm_term(">=", first.trim())?;
        let up_to_last = parse_npm_term("<=", last.trim())?;
        return Some(from_first.intersection(up_to_last));
    }

    let mut range = Range::default();
    let mut rest = text.trim_matches(is_separator);
    while !rest.is_empty() {
        // Take one term off the front. A space may follow its operator, as in `>= 1.3`.
        let after_operator = rest.trim_start_matches(['<', '>', '=', '!', '~', '^']);
        let operator = &rest[..rest.len() - after_operator.len()];

        let operand = after_operator.trim_start();
        let (version, after_term) = operand.split_once(is_separator).unwrap_or((operand, ""));

        range = range.intersection(parse_npm_term(operator, version)?);
        rest = after_term.trim_start_matches(is_separator);
    }
    Some(range)
}

/// Parses one comparison. A partial version represents every release with that prefix.
///
/// ```text
/// <=1.6    =>  below 1.7.0
/// ^1.5.2   =>  from 1.5.2, below 2.0.0
/// ~1.5.2   =>  from 1.5.2, below 1.6.0
/// ```
fn parse_npm_term(operator: &str, version: &str) -> Option<Range> {
    let number = without_wildcard(version);
    if number.is_empty() {
        // `*` matches every release, so `<*` and `>*` are invalid.
        if version.is_empty() || operator == "<" || operator == ">" {
            return None;
        }
        return Some(Range::default());
    }

    let prefix_range = Range::parse_prefix(number)?;
    let Version(major, minor, _) = prefix_range.lowest?;

    let mut range = Range::default();
    match operator {
        "" | "=" | "==" => range = prefix_range,
        // Excluding a single release changes neither bound.
        "!" | "!=" => {}
        ">=" => range.lowest = prefix_range.lowest,
        // `>1.6` excludes every 1.6.x, so it starts at 1.7.0.
        ">" => range.lowest = prefix_range.below,
        "<" => range.below = prefix_range.lowest,
        "<=" => range.below = prefix_range.below,
        // A caret fixes the first part that is not zero: `^1.5.2` allows 1.x, `^0.12.3` allows
        // 0.12.x, and `^0.0.3` allows only itself.
        "^" if major > 0 => range = extend_to_prefix(prefix_range, &major.to_string())?,
        "^" if minor == 0 => range = prefix_range,
        "^" | "~" | "~>" => range = extend_to_prefix(prefix_range, &format!("{major}.{minor}"))?,
        _ => return None,
    }
    Some(range)
}

/// Extends a range upwards, to the last release that starts with `prefix`.
fn extend_to_prefix(range: Range, prefix: &str) -> Option<Range> {
    Some(Range {
        lowest: range.lowest,
        below: range.below.max(Range::parse_prefix(prefix)?.below),
    })
}

fn is_digit_or_dot(character: char) -> bool {
    character.is_ascii_digit() || character == '.'
}

fn is_separator(character: char) -> bool {
    character.is_whitespace() || character == ','
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Asserts the exclusive upper bound of each text, which may also be `open` or `unknown`.
    #[track_caller]
    fn assert_upper_limits(notation: Notation, cases: &[(&str, &str)]) {
        for (text, expected) in cases {
            let limit = match notation.parse_range(text) {
                Some(range) => range.below.map_or("open".to_owned(), Version::short),
                None => "unknown".to_owned(),
            };
            assert_eq!(limit, *expected, "{text}");
        }
    }

    #[test]
    fn the_setup_actions_take_npm_ranges() {
        let cases = [
            // Tildes
            ("~1", "2.0"),
            ("~1.x", "2.0"),
            ("~1.5", "1.6"),
            ("~ 1.5.2", "1.6"),
            ("~> 1.5", "1.6"),
            ("~>1", "2.0"),
            // Carets
            ("^1", "2.0"),
            ("^1.5.2", "2.0"),
            ("^0", "1.0"),
            ("^0.13.1", "0.14"),
            // Prefixes
            ("v1.5.7", "1.5.8"),
            ("=1.5", "1.6"),
            ("1.5.x", "1.6"),
            ("1.x.x", "2.0"),
            ("*", "open"),
            // Comparisons
            ("<=1.6", "1.7"),
            ("<= 1", "2.0"),
            ("<1.6.x", "1.6"),
            (">1.5", "open"),
            ("<1.6.0 >= 1.3", "1.6"),
            // Others
            ("1.3 - 1.6", "1.7"),
            ("1.5.7 || ~1.9", "1.10"),
            ("1.5 || >=1.8", "open"),
            ("newest", "unknown"),
        ];
        assert_upper_limits(Notation::Npm, &cases);
    }

    #[test]
    fn tfenv_takes_patterns_and_tenv_constraints() {
        let cases = [
            ("latest:^1.5", "1.6"),
            (r"latest:^1\.5\.[0-9]+$", "1.6"),
            ("latest:^1.1", "1.20"),
            ("latest:^1.1.", "1.2"),
            ("latest:1.5", "unknown"),
            ("latest:^1.(5|9)", "unknown"),
            ("~1", "unknown"),
            ("min:^1.5", "1.5.1"),
            ("~> 1.5", "2.0"),
            (">= 1.3, < 1.6", "1.6"),
            ("latest-allowed", "open"),
        ];
        assert_upper_limits(Notation::Tfenv, &cases);
    }

    #[test]
    fn mise_and_asdf_take_prefixes() {
        let cases = [
            ("1", "2.0"),
            ("prefix:1.5", "1.6"),
            ("latest:1.5", "1.6"),
            ("ref:v1.5.7", "1.5.8"),
            ("system", "open"),
            ("ref:main", "unknown"),
            ("path:/opt/terraform", "unknown"),
            ("sub-0.1:latest", "unknown"),
        ];
        assert_upper_limits(Notation::Mise, &cases);
    }

    #[test]
    fn atlantis_takes_one_release() {
        assert_upper_limits(Notation::Release, &[("v1.5", "1.5.1"), ("~1", "unknown")]);
    }
}
