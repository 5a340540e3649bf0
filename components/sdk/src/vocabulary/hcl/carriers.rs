//! The expression around a value that passes that value on, such as `try(VALUE, null)`.

use super::tokens::{Kind, enclosed_length, last_word, tokens};
use super::{Range, literal, outermost};

/// What a value lies in.
#[derive(Clone, Debug, PartialEq)]
pub enum Layer {
    List,
    Map,
    /// An object, under this key.
    Key(String),
}

/// What a carrier does to the layers around the value.
#[derive(Debug, PartialEq)]
pub enum Wrapping {
    Keep,
    /// Gives one of its operands as it is, whatever its type.
    Choose,
    Add(Layer),
    /// Takes out one element.
    Pick,
    /// Takes out what has this name.
    Lookup(String),
    Values,
    Flatten,
}

pub struct Carrier {
    pub range: Range,
    /// Other values come out of it too.
    pub is_mixed: bool,
    pub wrapping: Wrapping,
}

/// An operand between brackets, and the separator before it. Only a conditional's colon counts as `:`; others are `=`.
struct Part<'t> {
    separator: &'t str,
    range: Range,
}

const KEEP: [&str; 7] = [
    "coalescelist",
    "concat",
    "merge",
    "setunion",
    "tolist",
    "tomap",
    "toset",
];
const CHOOSE: [&str; 5] = ["", "coalesce", "nonsensitive", "sensitive", "try"];

pub fn carrier(text: &str, value: &Range) -> Option<Carrier> {
    let open = innermost_open(text, value.start)?;
    let close = open + 1 + enclosed_length(&text[open + 1..]);
    let (ahead, bracket) = (&text[..open], text.as_bytes()[open]);
    let first = tokens(&text[open + 1..])
        .find(|token| !matches!(token.kind, Kind::Comment | Kind::Newline))?;
    let is_for = &text[open + 1..][first.span] == "for";
    let parts = parts(text, open + 1..close, bracket == b'{' && !is_for, is_for);
    let own = parts.iter().position(|part| part.range == *value)?;
    // Nothing can be read from an empty value, so it mixes nothing in.
    let is_other = |part: &Part| {
        part.range != *value && !["null", "{}", "[]"].contains(&&text[part.range.clone()])
    };
    let mut runs = parts.chunk_by(|_, next| ["?", ":"].contains(&next.separator));
    if let Some(run @ [first, .., last]) =
        runs.find(|run| run.iter().any(|part| part.range == *value))
    {
        let is_branch = |at: &usize| run.get(at + 1).is_none_or(|next| next.separator != "?");
        let branches: Vec<&Part> = (0..run.len())
            .filter(is_branch)
            .map(|at| &run[at])
            .collect();
        let (range, is_mixed) = (
            first.range.start..last.range.end,
            branches.iter().any(|part| is_other(part)),
        );
        let found = Carrier {
            range,
            is_mixed,
            wrapping: Wrapping::Choose,
        };
        return branches
            .iter()
            .any(|part| part.range == *value)
            .then_some(found);
    }
    let found = |start: usize, is_mixed, wrapping| {
        Some(Carrier {
            range: start..text.len().min(close + 1),
            is_mixed,
            wrapping,
        })
    };
    let has_others = parts.iter().any(is_other);
    match (bracket, is_for, parts[own].separator) {
        (b'(', ..) => {
            let call = last_word(ahead);
            let start = open - call.len();
            let key = parts
                .get(1)
                .map(|part| &text[part.range.clone()])
                .filter(|key| key.starts_with('"'));
            match call {
                "element" | "lookup" | "one" if own == 0 => {
                    let wrapping = key
                        .and_then(literal)
                        .map_or(Wrapping::Pick, |key| Wrapping::Lookup(key.to_owned()));
                    found(start, parts.iter().skip(2).any(is_other), wrapping)
                }
                "lookup" if own == 2 => found(start, true, Wrapping::Choose),
                "values" => found(start, false, Wrapping::Values),
                "flatten" => found(start, false, Wrapping::Flatten),
                _ if KEEP.contains(&call) => found(start, has_others, Wrapping::Keep),
                _ if CHOOSE.contains(&call) => found(start, has_others, Wrapping::Choose),
                _ => None,
            }
        }
        (b'[', true, "=") => found(open, false, Wrapping::Add(Layer::List)),
        (b'[', false, _) => found(open, has_others, Wrapping::Add(Layer::List)),
        (b'{', true, "=>") => found(open, false, Wrapping::Add(Layer::Map)),
        (b'{', false, "=") if starts_object(ahead) => {
            let key = &text[parts.get(own.checked_sub(1)?)?.range.clone()];
            match literal(key).or((last_word(key) == key).then_some(key)) {
                Some(key) => found(open, false, Wrapping::Add(Layer::Key(key.to_owned()))),
                None => found(open, parts.len() > 2, Wrapping::Add(Layer::Map)),
            }
        }
        _ => None,
    }
}

/// The argument whose value is the written list that a place lies in.
pub fn list_argument(text: &str, at: usize) -> Option<&str> {
    let open = innermost_open(text, at).filter(|open| text[*open..].starts_with('['))?;
    Some(last_word(
        text[..open].trim_end().strip_suffix('=')?.trim_end(),
    ))
}

/// Whether a brace after this text opens an object, and not a block.
fn starts_object(ahead: &str) -> bool {
    let last = tokens(ahead)
        .filter(|token| !matches!(token.kind, Kind::Comment | Kind::Newline))
        .last();
    last.is_some_and(|token| {
        !matches!(token.kind, Kind::Word | Kind::Text) || &ahead[token.span] == "in"
    })
}

fn parts(text: &str, inside: Range, lines_count: bool, is_for: bool) -> Vec<Part<'_>> {
    let (mut parts, mut separator, mut conditionals) = (Vec::<Part>::new(), Some(""), 0);
    for token in outermost(&text[inside.clone()]) {
        let range = inside.start + token.span.start..inside.start + token.span.end;
        match &text[range.clone()] {
            "\n" if lines_count => separator = Some(","),
            _ if matches!(token.kind, Kind::Comment | Kind::Newline) => {}
            "?" => (separator, conditionals) = (Some("?"), conditionals + 1),
            ":" if conditionals > 0 => (separator, conditionals) = (Some(":"), conditionals - 1),
            ":" => separator = Some("="),
            word @ ("," | "=" | "=>") => separator = Some(word),
            word @ ("in" | "if") if is_for => separator = Some(word),
            _ => match (separator.take(), parts.last_mut()) {
                (None, Some(part)) => part.range.end = range.end,
                (separator, _) => parts.push(Part {
                    separator: separator.unwrap_or_default(),
                    range,
                }),
            },
        }
    }
    parts
}

/// The bracket that a place lies in, also inside a template.
fn innermost_open(text: &str, at: usize) -> Option<usize> {
    let mut open = Vec::new();
    for token in tokens(text).take_while(|token| token.span.start < at) {
        match token.kind {
            Kind::Open => open.push(token.span.start),
            Kind::Close => drop(open.pop()),
            Kind::Text if token.span.end > at => {
                let code = token.span.start + text[token.span.start..at].rfind("${")? + 2;
                return Some(code + innermost_open(&text[code..], at - code)?);
            }
            _ => {}
        }
    }
    open.pop()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn around(expression: &str) -> Option<(String, bool, Wrapping)> {
        let text = format!("locals {{\n  a = {expression}\n  b = 1\n}}\n");
        let start = text.find("IT")?;
        carrier(&text, &(start..start + 2))
            .map(|it| (text[it.range].to_owned(), it.is_mixed, it.wrapping))
    }

    #[test]
    fn only_what_passes_a_value_on_carries_it() {
        let key = || Wrapping::Add(Layer::Key("key".to_owned()));
        for (expression, is_mixed, wrapping) in [
            ("one(IT)", false, Wrapping::Pick),
            ("lookup(IT, f(1, 2))", false, Wrapping::Pick),
            ("lookup(IT, k, m)", true, Wrapping::Pick),
            (
                "lookup(IT, \"id\", null)",
                false,
                Wrapping::Lookup("id".to_owned()),
            ),
            ("(IT)", false, Wrapping::Choose),
            ("try(IT, null)", false, Wrapping::Choose),
            ("merge(m, IT)", true, Wrapping::Keep),
            ("c ? IT : {}", false, Wrapping::Choose),
            ("c == 1 ? null : d ? m : IT", true, Wrapping::Choose),
            (
                "{ for k, v in m : k => IT if k }",
                false,
                Wrapping::Add(Layer::Map),
            ),
            (
                "[for v in c ? m : n : IT]",
                false,
                Wrapping::Add(Layer::List),
            ),
            ("[m, IT]", true, Wrapping::Add(Layer::List)),
            ("{ other = m, key = IT }", false, key()),
            ("{\n\"key\" : IT # why\nother = m\n}", false, key()),
            ("{ (k) = IT, other = m }", true, Wrapping::Add(Layer::Map)),
        ] {
            assert_eq!(
                around(expression),
                Some((expression.to_owned(), is_mixed, wrapping))
            );
        }
        for none in [
            "IT",
            "length(IT)",
            "IT ? a : b",
            "try(IT == null, true)",
            "[for v in IT : 1]",
            "\"${IT}\"",
        ] {
            assert_eq!(around(none), None, "{none}");
        }
        assert_eq!(
            around("\"a${one(IT).id}\""),
            Some(("one(IT)".to_owned(), false, Wrapping::Pick))
        );
        assert_eq!(
            around("{ a = c ? IT : m, b = 1 }"),
            Some(("c ? IT : m".to_owned(), true, Wrapping::Choose))
        );
    }
}
