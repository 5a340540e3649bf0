//! Parses an address from HCL text.

use super::{AddressPattern, Key, Segment};
use crate::support::hcl::{is_identifier_char, strip_quotes};

impl AddressPattern {
    /// Parses the address of a module call or a resource. Returns `None` for any other expression.
    pub fn parse(source: &str) -> Option<Self> {
        let mut parser = Parser {
            rest: source.trim(),
        };
        let mut segments = Vec::new();
        loop {
            let name = parser.name()?;
            let key = parser.key()?;
            let segment = Segment { name, key };
            let is_call = segment.is_call();
            segments.push(segment);

            if parser.rest.is_empty() {
                return Some(Self { segments });
            }
            // Only a module call has anything inside it.
            if !is_call {
                return None;
            }
            parser.dot()?;
        }
    }
}

/// Each method reads one part of an address, and the white space after it.
struct Parser<'s> {
    rest: &'s str,
}

impl<'s> Parser<'s> {
    /// Reads the name of a segment. The optional `resource.` in front is dropped.
    fn name(&mut self) -> Option<String> {
        let first = self.word()?;
        self.dot()?;
        let second = self.word()?;
        if !matches!(first, "data" | "resource") {
            return Some(format!("{first}.{second}"));
        }

        self.dot()?;
        let third = self.word()?;
        let mode = if first == "data" { "data." } else { "" };
        Some(format!("{mode}{second}.{third}"))
    }

    /// Reads the key after a name, if there is one. Returns `None` if its bracket is not closed.
    fn key(&mut self) -> Option<Key> {
        // `.0` is the old spelling of `[0]`.
        if let Some(after_dot) = self.rest.strip_prefix('.') {
            let digits = after_dot.bytes().take_while(u8::is_ascii_digit).count();
            if digits > 0 {
                return Some(parse_key(&self.take(1 + digits)[1..]));
            }
        }
        if !self.rest.starts_with('[') {
            return Some(Key::None);
        }

        let closing = find_closing_bracket(self.rest)?;
        Some(parse_key(&self.take(closing + 1)[1..closing]))
    }

    fn word(&mut self) -> Option<&'s str> {
        let after_word = self.rest.trim_start_matches(is_identifier_char);
        let word = self.take(self.rest.len() - after_word.len());
        (!word.is_empty()).then_some(word)
    }

    fn dot(&mut self) -> Option<()> {
        self.rest = self.rest.strip_prefix('.')?.trim_start();
        Some(())
    }

    fn take(&mut self, length: usize) -> &'s str {
        let (taken, rest) = self.rest.split_at(length);
        self.rest = rest.trim_start();
        taken
    }
}

/// Finds the `]` that closes the `[` at the start of `text`.
fn find_closing_bracket(text: &str) -> Option<usize> {
    // The brackets, braces and quotes that are open, from the outermost to the innermost.
    let mut open = Vec::new();
    let mut bytes = text.bytes().enumerate();
    while let Some((index, byte)) = bytes.next() {
        match (open.last(), byte) {
            (Some(b'"'), b'\\') => {
                bytes.next();
            }
            (Some(b'"'), b'"') | (Some(b'{'), b'}') | (Some(b'['), b']') => {
                open.pop();
            }
            (Some(b'"'), b'{') if ends_with_template_sign(&text[..index]) => open.push(byte),
            (Some(b'"'), _) => {}
            (_, b'"' | b'{' | b'[') => open.push(byte),
            _ => {}
        }
        if open.is_empty() {
            return Some(index);
        }
    }
    None
}

/// Returns whether a `{` after `text` would start an interpolation or a directive.
fn ends_with_template_sign(text: &str) -> bool {
    text.ends_with(['$', '%']) && !text.ends_with("$$") && !text.ends_with("%%")
}

/// Parses what stands between the brackets of a key.
fn parse_key(source: &str) -> Key {
    let source = source.trim();
    if let Ok(number) = source.parse() {
        return Key::Number(number);
    }
    match strip_quotes(source).and_then(unescape) {
        Some(text) => Key::Text(text),
        None => Key::Computed(source.to_owned()),
    }
}

/// Decodes the text between the quotes of a string. Returns `None` if it is a template, or more
/// than one string.
fn unescape(mut rest: &str) -> Option<String> {
    let mut text = String::new();
    while let Some(first) = rest.chars().next() {
        let (character, length) = match rest.as_bytes() {
            [b'$', b'$', b'{', ..] | [b'%', b'%', b'{', ..] => (first, 2),
            [b'$' | b'%', b'{', ..] | [b'"', ..] => return None,
            [b'\\', b'n', ..] => ('\n', 2),
            [b'\\', b'r', ..] => ('\r', 2),
            [b'\\', b't', ..] => ('\t', 2),
            [b'\\', b'u', ..] => (parse_code_point(rest.get(2..6)?)?, 6),
            [b'\\', b'U', ..] => (parse_code_point(rest.get(2..10)?)?, 10),
            [b'\\', plain @ (b'"' | b'\\'), ..] => (char::from(*plain), 2),
            _ => (first, first.len_utf8()),
        };
        text.push(character);
        rest = &rest[length..];
    }
    Some(text)
}

fn parse_code_point(hex_digits: &str) -> Option<char> {
    char::from_u32(u32::from_str_radix(hex_digits, 16).ok()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(source: &str) -> AddressPattern {
        AddressPattern::parse(source).unwrap()
    }

    #[test]
    fn addresses_are_read_and_printed_back() {
        for source in [
            r#"module.a["x].y"].module.b[0].t.r"#,
            r#"t.r["${each.value["k"]}-é"]"#,
            r#"data.t.r["a\"$${b}"]"#,
        ] {
            assert_eq!(parse(source).to_string(), source);
        }

        assert_eq!(parse("resource.t.r.1").to_string(), "t.r[1]");
        assert_eq!(*parse(r#"t.r["\u00e9"]"#).key(), Key::Text("é".into()));
    }

    #[test]
    fn other_expressions_are_no_addresses() {
        for source in [
            "",
            "t",
            "t.r.id",
            "\"t.r\"",
            "t.r[0",
            "t.r.t.r",
            "module.a.",
            "f(t.r)",
            "t[0].r",
        ] {
            assert_eq!(AddressPattern::parse(source), None, "{source}");
        }
    }
}
