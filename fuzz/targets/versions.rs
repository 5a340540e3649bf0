//! Version constraints, against the plain meaning of each operator.

use regraft::model::{Range, Version};
use regraft::pins::raised_pin;

use super::Choices;

struct Term {
    operator: &'static str,
    parts: Vec<u32>,
}

impl Term {
    fn allows(&self, Version(major, minor, patch): Version) -> bool {
        let (given, mut own) = (vec![major, minor, patch], self.parts.clone());
        own.resize(3, 0);
        let fixed = (self.parts.len() - 1).max(1);
        match self.operator {
            ">=" => given >= own,
            ">" => given > own,
            "<=" => given <= own,
            "<" => given < own,
            "~>" => given >= own && given[..fixed] == own[..fixed],
            // A range has no holes, so it leaves this operator out.
            "!=" => true,
            _ => given == own,
        }
    }
}

/// A range holds what its terms allow. Raising it allows the floor and nothing below, and keeps an upper bound above.
pub fn run(data: &[u8]) {
    any_text(&String::from_utf8_lossy(data));
    let mut choices = Choices(data.iter());
    let (mut terms, mut written) = (Vec::new(), Vec::new());
    for _ in 0..=choices.below(3) {
        let operator = *choices.one_of(&["", "=", "!=", ">=", ">", "<=", "<", "~>"]);
        let parts: Vec<u32> = (0..=choices.below(3))
            .map(|_| choices.below(4) as u32)
            .collect();
        let number = parts
            .iter()
            .map(u32::to_string)
            .collect::<Vec<_>>()
            .join(".");
        written.push(format!(
            "{operator}{}{number}",
            choices.one_of(&["", " ", " v"])
        ));
        terms.push(Term { operator, parts });
    }
    let text = written.join(*choices.one_of(&[",", ", "]));
    let range = Range::constraint(&text).expect(&text);
    let floor = Version(
        choices.below(4) as u32,
        choices.below(4) as u32,
        choices.below(4) as u32,
    );
    let raised = Range::raised(&text, floor);
    let new = Range::constraint(&raised).expect(&raised);
    for version in (0..125).map(|it| Version(it / 25, it / 5 % 5, it % 5)) {
        assert_eq!(
            range.holds(version),
            terms.iter().all(|term| term.allows(version)),
            "{text} and {version}"
        );
        if range.holds(floor) {
            assert_eq!(
                new.holds(version),
                range.holds(version) && version >= floor,
                "{text} to {raised}: {version}"
            );
        }
    }
    if range.lowest < Some(floor) {
        assert_eq!(new.lowest, Some(floor), "{text} to {raised}");
        assert!(new.holds(floor), "{text} to {raised}");
    }
}

fn any_text(text: &str) {
    let version = Version::parse(text).unwrap_or(Version(1, 2, 3));
    assert_eq!(Version::parse(&version.to_string()), Some(version));
    assert!(Range::constraint(&Range::raised(text, version)).is_some());
    raised_pin(text, version, Range::prefix(text).is_none());
}
