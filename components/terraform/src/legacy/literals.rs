//! Numbers and strings that 0.11 accepted, and the current grammar does not.

use regraft_sdk::{ExpressionKind as Kind, Span};

use super::change::{Change, Place};
use super::layout::ID;
use super::module::Module;
use super::source::span;

pub fn check<'a>(module: &Module<'a>, changes: &mut Vec<Change<'a>>) {
    for (member, node) in module
        .each_node()
        .filter(|(member, _)| !member.place.source.parses)
    {
        let (place, at) = (&member.place, node.expr.span);
        let text = place.source.slice(at);
        match node.expr.kind {
            Kind::Number(value) if node.string.is_none() && text.contains(['x', 'X']) => {
                let change = place.error(ID, at, "Numbers can no longer be hexadecimal");
                changes.push(change.replacing(at, (value as i64).to_string()));
            }
            Kind::Unknown => changes.push(place.error(ID, at, "This interpolation no longer parses").unmendable(
                "Write `length(a)` for `a.#` and `a.%`. Rename a resource that starts with a digit. Write an index or an unusual key in brackets, \
                 as in `a[0][1]` and `a[\".b\"]`, and `%{` as `%%{`.",
            )),
            _ => {}
        }
        if node.string == Some(at) {
            for part in place.source.literal_parts(at) {
                for (offset, _) in place.source.slice(part).match_indices("%{") {
                    let at = span(part.start + offset as u32, part.start + offset as u32 + 2);
                    changes.push(
                        place
                            .error(ID, at, "`%{` now starts a template directive")
                            .replacing(at, "%%{"),
                    );
                }
                if text.starts_with('"') {
                    escapes(place, part, changes);
                }
            }
        }
    }
}

/// Escapes that gave single bytes. A run of them is taken together, as it may spell one character.
fn escapes<'a>(place: &Place<'a>, part: Span, changes: &mut Vec<Change<'a>>) {
    let text = place.source.slice(part);
    let mut at = 0;
    while let Some(start) = text
        .get(at..)
        .and_then(|rest| rest.find('\\'))
        .map(|offset| at + offset)
    {
        let mut bytes = Vec::new();
        at = start;
        while let Some((byte, length)) = byte_escape(&text[at..]) {
            bytes.push(byte);
            at += length;
        }
        if bytes.is_empty() {
            at += 2;
            continue;
        }
        let run = span(part.start + start as u32, part.start + at as u32);
        let change = place.error(ID, run, "This kind of escape no longer exists");
        let spelt = |it: char| {
            if it.is_ascii_alphanumeric() {
                it.to_string()
            } else {
                unicode_escape(it)
            }
        };
        changes.push(match String::from_utf8(bytes) {
            Ok(text) => change.replacing(run, text.chars().map(spelt).collect::<String>()),
            Err(_) => change
                .unmendable("These bytes are not UTF-8, as a string must be. Pass them as base64."),
        });
    }
}

fn unicode_escape(character: char) -> String {
    match u32::from(character) {
        code @ ..=0xffff => format!("\\u{code:04x}"),
        code => format!("\\U{code:08x}"),
    }
}

/// The byte, and the length of its escape.
fn byte_escape(text: &str) -> Option<(u8, usize)> {
    match text.as_bytes() {
        [b'\\', b'x', ..] => Some((u8::from_str_radix(text.get(2..4)?, 16).ok()?, 4)),
        [b'\\', b'0'..=b'7', ..] => Some((u8::from_str_radix(text.get(1..4)?, 8).ok()?, 4)),
        [b'\\', letter, ..] => Some((
            b"\x07\x08\x0c\x0b"[b"abfv".iter().position(|it| it == letter)?],
            2,
        )),
        _ => None,
    }
}
