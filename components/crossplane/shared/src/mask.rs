//! Hides a template's actions behind words of the same length, so that the rest reads as YAML at the same offsets.

use std::ops::Range;

/// Starts each word that hides an action.
pub const MASK: &str = "Zq";

#[derive(Default)]
pub struct Masks {
    /// Each word, and what it hides.
    words: Vec<(String, String)>,
    pub actions: Vec<Action>,
}

pub struct Action {
    pub range: Range<usize>,
    pub effect: Effect,
}

#[derive(PartialEq)]
pub enum Effect {
    /// It is part of a scalar.
    Value,
    /// It has its lines to itself, and prints nothing: `if`, `range`, `end`, an assignment.
    Control,
    /// It prints keys or items that cannot be seen here.
    Structure,
}

fn prints_nothing(action: &str) -> bool {
    let words: Vec<&str> = action
        .trim_start_matches(['{', '-'])
        .split_whitespace()
        .take(2)
        .collect();
    let first = words
        .first()
        .map_or("", |word| word.trim_end_matches(['}', '-']));
    [
        "if", "else", "end", "range", "with", "define", "break", "continue",
    ]
    .contains(&first)
        || first.starts_with("/*")
        || words
            .get(1)
            .is_some_and(|second| [":=", "="].contains(second))
}

impl Masks {
    /// Nothing if an action has no end, or cannot be hidden.
    pub fn hide(text: &str) -> Option<(String, Self)> {
        let (mut masks, mut hidden) = (Self::default(), String::with_capacity(text.len()));
        while let Some(start) = text[hidden.len()..].find("{{").map(|at| at + hidden.len()) {
            let first = start..start + text[start..].find("}}")? + 2;
            let mut actions = vec![first];
            while let Some(next) = actions.last().and_then(|last| {
                let rest = text[last.end..].trim_start_matches([' ', '\t']);
                let start = rest.starts_with("{{").then_some(text.len() - rest.len())?;
                Some(start..start + rest.find("}}")? + 2)
            }) {
                actions.push(next);
            }
            let end = actions.last()?.end;
            let line_start = text[..start].rfind('\n').map_or(
                text.len() - text.trim_start_matches('\u{feff}').len(),
                |at| at + 1,
            );
            let stands_alone = text[line_start..start].trim().is_empty()
                && text[end..]
                    .lines()
                    .next()
                    .is_none_or(|rest| rest.trim().is_empty());
            let source = &text[start..end];
            let (range, effect) = match stands_alone {
                true if actions.iter().all(|it| prints_nothing(&text[it.clone()])) => {
                    (line_start..end, Effect::Control)
                }
                true => (line_start..end, Effect::Structure),
                false
                    if source.contains('\n')
                        || ["indent", "toYaml", "toJson"]
                            .iter()
                            .any(|it| source.contains(it)) =>
                {
                    (start..end, Effect::Structure)
                }
                false => (start..end, Effect::Value),
            };
            hidden += text.get(hidden.len()..range.start)?;
            hidden += &masks.word(&text[range.clone()], stands_alone)?;
            masks.actions.push(Action { range, effect });
        }
        hidden += &text[hidden.len()..];
        masks
            .words
            .sort_by_key(|(word, _)| std::cmp::Reverse(word.len()));
        Some((hidden, masks))
    }

    /// Equal actions get equal words, in any file, so that names can still be compared.
    fn word(&mut self, action: &str, as_comment: bool) -> Option<String> {
        let digits = format!("{:016x}", crate::hash(action));
        let characters = as_comment
            .then_some('#')
            .into_iter()
            .chain(MASK.chars())
            .chain(digits.chars().cycle());
        let word: String = characters.take(action.len()).collect();
        match self.words.iter().find(|(other, _)| *other == word) {
            Some((_, hidden)) if hidden != action => return None,
            Some(_) => {}
            None => self.words.push((word.clone(), action.to_owned())),
        }
        Some(word)
    }

    pub fn show(&self, text: &str) -> String {
        self.words
            .iter()
            .fold(text.to_owned(), |text, (word, action)| {
                text.replace(word, action)
            })
    }

    pub fn are_in(&self, text: &str) -> bool {
        self.words.iter().any(|(word, _)| text.contains(word))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hiding_keeps_offsets_and_can_be_undone() {
        let text = "{{- if .on }}\na: {{ .x }}-b\n  {{- include \"é\" . | nindent 2 }}\n{{ end }}{{ end }}\n";
        let (hidden, masks) = Masks::hide(text).unwrap();
        assert_eq!(
            (hidden.len(), masks.show(&hidden).as_str()),
            (text.len(), text)
        );
        assert!(
            !hidden.contains('{')
                && hidden.lines().filter(|line| line.starts_with('#')).count() == 3
        );
        let effects: Vec<_> = masks.actions.iter().map(|it| &it.effect).collect();
        assert!(
            effects
                == [
                    &Effect::Control,
                    &Effect::Value,
                    &Effect::Structure,
                    &Effect::Control
                ]
        );
        assert!(Masks::hide("a: {{ b").is_none());
    }
}
