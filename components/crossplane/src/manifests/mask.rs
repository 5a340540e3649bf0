//! Makes a Helm template readable as YAML, by hiding each `{{ action }}` behind a word of the same
//! length. Every offset in the masked text is then valid in the real one.
//!
//! `name: {{ .x }}-b` becomes something like `name: Zq3fa91c-b`. An action that has its line to
//! itself becomes a comment.

use std::cmp::Reverse;
use std::ops::Range;

use crate::manifests::file::line_start;
use crate::manifests::names::hash;

/// The prefix of each placeholder word that masks an action.
pub const MASK_PREFIX: &str = "Zq";

/// The keywords of Go templates that print nothing.
const CONTROL_KEYWORDS: [&str; 8] = [
    "if", "else", "end", "range", "with", "define", "break", "continue",
];

/// Functions whose result is a mapping or a list, and not part of a scalar.
const STRUCTURE_FUNCTIONS: [&str; 3] = ["indent", "toYaml", "toJson"];

/// The template actions that were masked in one file, and their placeholders.
#[derive(Default)]
pub struct Masks {
    /// The placeholders, longest first, so that unmasking never matches a prefix of a longer one.
    words: Vec<MaskWord>,
    pub actions: Vec<Action>,
}

/// A placeholder word and the template text that it replaces.
struct MaskWord {
    word: String,
    hidden_text: String,
}

/// One `{{ action }}`, or several that are separated only by spaces or tabs.
pub struct Action {
    pub range: Range<usize>,
    pub effect: Effect,
}

/// What an action does to the YAML around it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Effect {
    /// The action is part of a scalar, as in `name: {{ .x }}`.
    Value,
    /// The action is alone on its line and prints nothing: `if`, `range`, `end` or an assignment.
    Control,
    /// The action prints keys or items that are not statically known, as `toYaml` does.
    Structure,
}

/// A text whose actions are hidden.
pub struct MaskedText {
    pub text: String,
    pub masks: Masks,
}

/// Replaces each template action with a placeholder of the same length.
///
/// Returns `None` if an action is not closed, or if two different actions get the same placeholder.
pub fn mask(text: &str) -> Option<MaskedText> {
    let mut masks = Masks::default();
    let mut masked = String::with_capacity(text.len());

    // Masking preserves length, so `masked.len()` is also the current offset in `text`.
    while let Some(distance) = text[masked.len()..].find("{{") {
        let start = masked.len() + distance;
        let action_ranges = adjacent_actions(text, start);
        let end = action_ranges.last()?.end;

        let line_start = line_start(text, start);
        let rest_of_line = text[end..].lines().next().unwrap_or_default();
        let is_on_own_line =
            text[line_start..start].trim().is_empty() && rest_of_line.trim().is_empty();

        let action = if is_on_own_line {
            Action {
                range: line_start..end,
                effect: effect_on_own_line(text, &action_ranges),
            }
        } else {
            Action {
                range: start..end,
                effect: effect_within_line(&text[start..end]),
            }
        };
        // An action on its own line is masked as a YAML comment, along with its indentation.
        let prefix = if is_on_own_line { "#" } else { "" };

        masked += text.get(masked.len()..action.range.start)?;
        masked += &masks.add_word(&text[action.range.clone()], prefix)?;
        masks.actions.push(action);
    }
    masked += &text[masked.len()..];

    masks.words.sort_by_key(|mask| Reverse(mask.word.len()));
    Some(MaskedText {
        text: masked,
        masks,
    })
}

impl Masks {
    /// Replaces the placeholders in `text` with the original actions.
    pub fn unmask(&self, text: &str) -> String {
        let mut text = text.to_owned();
        for mask in &self.words {
            text = text.replace(&mask.word, &mask.hidden_text);
        }
        text
    }

    /// Returns whether `text` contains a placeholder.
    pub fn occur_in(&self, text: &str) -> bool {
        self.words.iter().any(|mask| text.contains(&mask.word))
    }

    /// Registers and returns the placeholder for `action`, or `None` on a collision with another.
    ///
    /// Identical actions get identical placeholders in every file, so templated names stay
    /// comparable.
    fn add_word(&mut self, action: &str, prefix: &str) -> Option<String> {
        let digits = format!("{:016x}", hash(action));
        let mut word = format!("{prefix}{MASK_PREFIX}");
        // Repeat the hash until the word is exactly as long as the action.
        while word.len() < action.len() {
            word += &digits;
        }
        word.truncate(action.len());

        match self.words.iter().find(|mask| mask.word == word) {
            Some(mask) if mask.hidden_text != action => return None,
            Some(_) => {}
            None => self.words.push(MaskWord {
                word: word.clone(),
                hidden_text: action.to_owned(),
            }),
        }
        Some(word)
    }
}

/// Returns the action at `start`, and those that follow it with only blanks in between.
fn adjacent_actions(text: &str, start: usize) -> Vec<Range<usize>> {
    let mut actions = Vec::new();
    let mut rest = &text[start..];
    while rest.starts_with("{{")
        && let Some(closing) = rest.find("}}")
    {
        let start = text.len() - rest.len();
        let end = start + closing + "}}".len();
        actions.push(start..end);
        rest = text[end..].trim_start_matches([' ', '\t']);
    }
    actions
}

fn effect_on_own_line(text: &str, actions: &[Range<usize>]) -> Effect {
    if actions
        .iter()
        .all(|range| prints_nothing(&text[range.clone()]))
    {
        Effect::Control
    } else {
        Effect::Structure
    }
}

fn effect_within_line(actions: &str) -> Effect {
    if actions.contains('\n')
        || STRUCTURE_FUNCTIONS
            .iter()
            .any(|name| actions.contains(name))
    {
        Effect::Structure
    } else {
        Effect::Value
    }
}

/// Returns whether an action is a control keyword, a comment or an assignment.
fn prints_nothing(action: &str) -> bool {
    // Strip the braces and the `-` that trims whitespace: `{{- end -}}` yields `end`.
    let mut words = action.trim_start_matches(['{', '-']).split_whitespace();
    let first = words
        .next()
        .unwrap_or_default()
        .trim_end_matches(['}', '-']);
    // The operator is the second word, as in `{{ $name := .Values.name }}`.
    let is_assignment = matches!(words.next(), Some(":=" | "="));

    CONTROL_KEYWORDS.contains(&first) || first.starts_with("/*") || is_assignment
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hiding_keeps_offsets_and_can_be_undone() {
        let text = "{{- if .on }}\na: {{ .x }}-b\n  {{- include \"é\" . | nindent 2 }}\n{{ end \
            }}{{ end }}\n";
        let MaskedText {
            text: masked,
            masks,
        } = mask(text).unwrap();

        assert_eq!(masked.len(), text.len());
        assert_eq!(masks.unmask(&masked), text);
        assert!(!masked.contains('{'));

        let comments = masked.lines().filter(|line| line.starts_with('#'));
        assert_eq!(comments.count(), 3);

        let effects: Vec<Effect> = masks.actions.iter().map(|action| action.effect).collect();
        assert_eq!(
            effects,
            [
                Effect::Control,
                Effect::Value,
                Effect::Structure,
                Effect::Control
            ]
        );

        assert!(mask("a: {{ b").is_none());
    }
}
