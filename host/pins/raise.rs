//! Rewrites a pin (a Terraform or OpenTofu version setting) to a newer release, keeping its
//! notation.
//!
//! This is used when a patch needs a newer engine than the repository pins.
//!
//! ```text
//! raised to 1.10.1:   v1.5.7    =>  v1.10.1
//!                     1.5.x     =>  1.10.x
//!                     ~> 1.5.0  =>  ~> 1.10.1
//! ```

use super::notation::without_wildcard;
use crate::model::{Range, Version};

/// The prefixes after which the version number can simply be replaced.
const PLAIN_PREFIXES: [&str; 7] = ["", "v", "^", "~", "latest:", "latest:^", "prefix:"];

/// Returns the text of a pin, raised to `version`, or `None` if it is not a version (a keyword, for
/// example).
///
/// Set `is_constraint` if `1.5` would mean exactly 1.5.0, so that the result needs all three parts.
pub fn raise_pin_text(text: &str, version: Version, is_constraint: bool) -> Option<String> {
    let first_digit = text.find(|character: char| character.is_ascii_digit())?;
    let (prefix, rest) = text.split_at(first_digit);
    let number = without_wildcard(rest);
    // An operator or several terms, as in `>= 1.3, < 1.6`, make the text a constraint.
    if !PLAIN_PREFIXES.contains(&prefix) || Version::parse(number).is_none() {
        return raise_constraint(text, prefix, version);
    }

    // If the pin omits the patch number, omit it in the result too.
    let wildcard = &rest[number.len()..];
    if number.matches('.').count() < 2 && !is_constraint {
        let Version(major, minor, _) = version;
        return Some(format!("{prefix}{major}.{minor}{wildcard}"));
    }
    Some(format!("{prefix}{version}{wildcard}"))
}

/// Raises a constraint in Terraform's notation. `prefix` is its text before the first digit.
fn raise_constraint(text: &str, prefix: &str, version: Version) -> Option<String> {
    let range = Range::parse_constraint(text)?;
    let is_one_minor = range.lowest.is_some() && range.below == range.lowest.map(next_minor);

    // Raised to 1.10.1, `= 1.5.7` stays exact and `~> 1.5.0` becomes `~> 1.10.1`. A range that ends
    // too low, such as `< 1.6`, is replaced by `>= 1.10.1, < 1.11`.
    let raised = if range.single_version().is_some() {
        format!("{prefix}{version}")
    } else if text.contains("~>") && is_one_minor {
        format!("~> {version}")
    } else if range.has_upper_bound_above(version) {
        Range::raise_constraint(text, version)
    } else {
        format!(">= {version}, < {}", next_minor(version).short())
    };
    Some(raised)
}

fn next_minor(Version(major, minor, _): Version) -> Version {
    Version(major, minor.saturating_add(1), 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn raising_keeps_the_notation() {
        for (text, expected) in [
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
            let raised = raise_pin_text(text, Version(1, 10, 1), false);
            assert_eq!(raised.as_deref(), expected, "{text}");
        }
    }
}
