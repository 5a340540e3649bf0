//! The verbs of a format for Go's `fmt.Sprintf`.

use std::ops::Range;

pub struct Verb<'f> {
    /// Its bytes in the format.
    pub range: Range<usize>,
    /// Its flags, width and precision, as in `03`.
    pub options: &'f str,
    /// An explicit argument number, as in `[2]`.
    pub selector: &'f str,
    pub letter: char,
    /// Which argument it prints, from 0.
    pub argument: usize,
}

pub fn verbs(format: &str) -> Vec<Verb<'_>> {
    let (mut verbs, mut position, mut argument) = (Vec::new(), 0, 0);
    while let Some(start) = format[position..].find('%').map(|offset| position + offset) {
        let rest = &format[start + 1..];
        let Some((length, letter)) = rest
            .char_indices()
            .find(|(_, next)| !"+-# .0123456789[]*".contains(*next))
        else {
            break;
        };
        position = start + 1 + length + letter.len_utf8();
        if letter == '%' {
            continue;
        }
        let (options, selector) =
            rest[..length].split_at(rest[..length].find('[').unwrap_or(length));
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
    /// Whether it prints nothing sensible but for a whole number.
    pub fn needs_integer(&self) -> bool {
        "dobcOU".contains(self.letter)
    }

    /// The verb that prints a whole float as this one prints the integer.
    pub fn for_float(&self) -> Option<String> {
        let has_equivalent = match self.letter {
            'd' => !self.options.contains(['.', '*', '#']),
            // With `%v`, a plus sign asks for field names.
            'v' => !self.options.contains(['.', '*', '#', '+']),
            _ => false,
        };
        has_equivalent.then(|| format!("%{}.0{}f", self.options, self.selector))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_verb_has_its_argument_and_its_form_for_a_float() {
        let found: Vec<_> = verbs("%s-%03d 100%% %[1]v %.2d %é %")
            .iter()
            .map(|verb| (verb.argument, verb.for_float()))
            .collect();
        let float = |text: &str| Some(text.to_owned());
        assert_eq!(
            found,
            [
                (0, None),
                (1, float("%03.0f")),
                (0, float("%.0[1]f")),
                (1, None),
                (2, None)
            ]
        );
    }
}
