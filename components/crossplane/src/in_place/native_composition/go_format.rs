//! Parses the verbs of a format for Go's `fmt.Sprintf`, such as `%s` and `%03[2]d`.
//!
//! Crossplane's string transforms use these formats. The `transforms` module inspects the verbs to
//! find those that would print differently when given a float instead of an integer.

use std::ops::Range;

/// The characters that may appear between a verb's percent sign and its letter.
const MODIFIER_CHARACTERS: &str = "+-# .0123456789[]*";

/// One placeholder in a format string, such as `%03d`.
pub(super) struct Verb<'f> {
    /// The verb's byte range in the format string.
    pub range: Range<usize>,
    /// The flags, width and precision, such as `03`.
    options: &'f str,
    /// An explicit argument number, as in `[2]`.
    selector: &'f str,
    pub letter: char,
    /// The zero-based index of the argument that the verb prints.
    pub argument: usize,
}

/// Returns the verbs of a format string, skipping `%%` and an incomplete verb at the end.
pub(super) fn parse_verbs(format: &str) -> Vec<Verb<'_>> {
    let mut verbs = Vec::new();
    let mut position = 0;
    let mut argument = 0;

    while let Some(distance) = format[position..].find('%') {
        let start = position + distance;
        let after_percent = &format[start + 1..];
        let from_letter =
            after_percent.trim_start_matches(|next| MODIFIER_CHARACTERS.contains(next));
        let Some(letter) = from_letter.chars().next() else {
            break;
        };

        let modifiers = &after_percent[..after_percent.len() - from_letter.len()];
        position = start + 1 + modifiers.len() + letter.len_utf8();
        // `%%` prints a percent sign, and consumes no argument.
        if letter == '%' {
            continue;
        }

        // In `%03[2]d`, the options are `03` and the selector is `[2]`.
        let (options, selector) =
            modifiers.split_at(modifiers.find('[').unwrap_or(modifiers.len()));
        // Go counts arguments from 1, and later verbs go on from the selected one.
        if let Ok(number) = selector.trim_matches(['[', ']']).parse::<usize>() {
            argument = number.saturating_sub(1);
        }
        verbs.push(Verb {
            range: start..position,
            options,
            selector,
            letter,
            argument,
        });
        argument = argument.saturating_add(1);
    }
    verbs
}

impl Verb<'_> {
    /// Returns whether the verb is only valid for an integer.
    pub fn needs_integer(&self) -> bool {
        matches!(self.letter, 'd' | 'o' | 'b' | 'c' | 'O' | 'U')
    }

    pub fn is_hexadecimal(&self) -> bool {
        matches!(self.letter, 'x' | 'X')
    }

    /// Returns whether the verb is `%v`, which prints a value of any type.
    pub fn prints_any_type(&self) -> bool {
        self.letter == 'v'
    }

    /// Returns a verb that prints a whole-number float the way this verb prints an integer, such as
    /// `%03.0f` for `%03d`. Returns `None` if there is no such verb.
    pub fn float_equivalent(&self) -> Option<String> {
        // A precision (`.`), a dynamic width (`*`) and the `#` flag do not carry over to `%.0f`.
        let untranslatable: &[char] = match self.letter {
            'd' => &['.', '*', '#'],
            // With `%v`, a plus sign asks for field names.
            'v' => &['.', '*', '#', '+'],
            _ => return None,
        };
        if self.options.contains(untranslatable) {
            return None;
        }

        Some(format!("%{}.0{}f", self.options, self.selector))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_verb_has_its_argument_and_its_form_for_a_float() {
        let verbs = parse_verbs("%s-%03d 100%% %[1]v %.2d %é %");

        let arguments: Vec<usize> = verbs.iter().map(|verb| verb.argument).collect();
        assert_eq!(arguments, [0, 1, 0, 1, 2]);

        let expected = [None, Some("%03.0f"), Some("%.0[1]f"), None, None];
        for (verb, float_verb) in verbs.iter().zip(expected) {
            assert_eq!(verb.float_equivalent().as_deref(), float_verb);
        }
    }
}
