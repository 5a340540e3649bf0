//! Checks version constraints against the plain meaning of each operator.

use regraft::model::{Range, Version};
use regraft::pins::raise_pin_text;

use super::Choices;

const OPERATORS: [&str; 8] = ["", "=", "!=", ">=", ">", "<=", "<", "~>"];

/// Checks that a range holds what its terms allow, and that it is raised correctly.
///
/// A raised range allows the new minimum version and nothing below it. It keeps an upper bound that
/// lies above that minimum.
pub fn check_constraints(data: &[u8]) {
    check_arbitrary_text(&String::from_utf8_lossy(data));

    let mut choices = Choices::new(data);
    let Constraint { text, terms } = Constraint::generate(&mut choices);
    let minimum = Version(
        generate_part(&mut choices),
        generate_part(&mut choices),
        generate_part(&mut choices),
    );

    let range = Range::parse_constraint(&text).expect(&text);
    let raised_text = Range::raise_constraint(&text, minimum);
    let raised = Range::parse_constraint(&raised_text).expect(&raised_text);

    // Each version from 0.0.0 to 4.4.4, which is one past the highest part that is generated.
    for number in 0..125 {
        let version = Version(number / 25, number / 5 % 5, number % 5);
        let is_allowed = terms.iter().all(|term| term.allows(version));
        assert_eq!(range.contains(version), is_allowed, "{text} and {version}");

        if range.contains(minimum) {
            assert_eq!(
                raised.contains(version),
                is_allowed && version >= minimum,
                "{text} to {raised_text}: {version}"
            );
        }
    }

    if range.lowest < Some(minimum) {
        assert_eq!(raised.lowest, Some(minimum), "{text} to {raised_text}");
        assert!(raised.contains(minimum), "{text} to {raised_text}");
    }
}

/// Checks that no text makes the parsers panic, and that raising any text gives a constraint.
fn check_arbitrary_text(text: &str) {
    let version = Version::parse(text).unwrap_or(Version(1, 2, 3));
    assert_eq!(Version::parse(&version.to_string()), Some(version));
    assert!(Range::parse_constraint(&Range::raise_constraint(text, version)).is_some());
    raise_pin_text(text, version, Range::parse_prefix(text).is_none());
}

/// A constraint as it is written, and the terms that it was made from.
struct Constraint {
    text: String,
    terms: Vec<Term>,
}

impl Constraint {
    /// Generates one to three terms, in any of the spellings that the engines accept.
    fn generate(choices: &mut Choices) -> Self {
        let mut terms = Vec::new();
        let mut written = Vec::new();
        for _ in 0..=choices.below(3) {
            let term = Term::generate(choices);
            let gap = choices.one_of(&["", " ", " v"]);
            let parts: Vec<String> = term.parts.iter().map(u32::to_string).collect();

            written.push(format!("{}{gap}{}", term.operator, parts.join(".")));
            terms.push(term);
        }

        let text = written.join(*choices.one_of(&[",", ", "]));
        Self { text, terms }
    }
}

/// One comparison in a constraint, such as `~> 1.2`.
struct Term {
    operator: &'static str,
    /// The one to three numbers of its version.
    parts: Vec<u32>,
}

impl Term {
    fn generate(choices: &mut Choices) -> Self {
        let operator = *choices.one_of(&OPERATORS);
        let mut parts = Vec::new();
        for _ in 0..=choices.below(3) {
            parts.push(generate_part(choices));
        }
        Self { operator, parts }
    }

    fn allows(&self, Version(major, minor, patch): Version) -> bool {
        let version = vec![major, minor, patch];
        let mut bound = self.parts.clone();
        bound.resize(3, 0);

        match self.operator {
            ">=" => version >= bound,
            ">" => version > bound,
            "<=" => version <= bound,
            "<" => version < bound,
            "~>" => {
                // Only the last part that is written may grow, and never the major.
                let fixed = (self.parts.len() - 1).max(1);
                version >= bound && version[..fixed] == bound[..fixed]
            }
            // A range has no holes, so it leaves this operator out.
            "!=" => true,
            _ => version == bound,
        }
    }
}

/// Chooses a major, minor or patch number from 0 to 3.
fn generate_part(choices: &mut Choices) -> u32 {
    choices.below(4) as u32
}
