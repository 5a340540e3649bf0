//! Reads the syntax of Terraform 0.11, for files that the current grammar rejects.

use super::{Expr, Kind, Span, parse_expr};

const DEEPEST: usize = 64;

/// The file in the form of [`outline`](super::outline()), if 0.11 could read it.
/// An interpolation that the current grammar rejects is an empty [`Kind::Opaque`].
pub fn parse_legacy(text: &str) -> Option<Expr> {
    let mut reader = Reader {
        text,
        at: text.len() - text.trim_start_matches('\u{feff}').len(),
    };
    let entries = reader.entries(0)?;
    reader
        .rest()
        .is_empty()
        .then(|| Expr::from(Kind::Object(entries)).at(Span::new(0, text.len())))
}

/// The first byte from `at` on that is neither white space nor part of a comment.
pub(super) fn skip_trivia(text: &str, at: usize) -> usize {
    let mut rest = text.get(at..).unwrap_or_default().trim_start();
    loop {
        rest = match rest.as_bytes() {
            [b'#', ..] | [b'/', b'/', ..] => rest.split_once('\n').map_or("", |(_, after)| after),
            [b'/', b'*', ..] if let Some((_, after)) = rest[2..].split_once("*/") => after,
            _ => return text.len() - rest.len(),
        }
        .trim_start();
    }
}

struct Reader<'t> {
    text: &'t str,
    at: usize,
}

impl<'t> Reader<'t> {
    /// What follows the white space and the comments.
    fn rest(&mut self) -> &'t str {
        self.at = skip_trivia(self.text, self.at);
        &self.text[self.at..]
    }

    fn eat(&mut self, token: char) -> bool {
        let found = self.rest().starts_with(token);
        self.at += usize::from(found);
        found
    }

    fn word(&mut self) -> &'t str {
        let rest = self.rest();
        let length = rest
            .find(|it: char| !it.is_alphanumeric() && !"_-.".contains(it))
            .unwrap_or(rest.len());
        self.at += length;
        &rest[..length]
    }

    /// Line breaks mean nothing, and a comma may follow any entry.
    fn entries(&mut self, depth: usize) -> Option<Vec<(Expr, Expr)>> {
        let mut entries = Vec::new();
        while !self.rest().is_empty() && !self.rest().starts_with('}') {
            let mut key = self.key()?;
            if !self.eat('=') {
                let (mut header, mut words) = (key.span, vec![key]);
                while !self.rest().starts_with('{') {
                    words.push(self.key()?);
                    header.end = self.at;
                }
                key = Expr::from(Kind::Tuple(words)).at(header);
            }
            entries.push((key, self.value(depth + 1)?));
            self.eat(',');
        }
        Some(entries)
    }

    fn key(&mut self) -> Option<Expr> {
        if self.rest().starts_with('"') {
            return self.value(0);
        }
        let (start, word) = (self.at, self.word());
        word.starts_with(|it: char| it.is_alphabetic() || it == '_')
            .then(|| Expr::string(word).at(Span::new(start, self.at)))
    }

    fn value(&mut self, depth: usize) -> Option<Expr> {
        let (rest, start) = (self.rest(), self.at);
        let value = match rest.as_bytes() {
            _ if depth > DEEPEST => return None,
            [b'"', ..] => {
                self.at += length_of(rest)?;
                let parts = self.parts(Span::new(start + 1, self.at - 1), true)?;
                <[Expr; 1]>::try_from(parts).map_or_else(template, |[only]| only)
            }
            [b'<', b'<', ..] => self.heredoc()?,
            _ if self.eat('{') => {
                let entries = self.entries(depth)?;
                self.eat('}').then_some(Kind::Object(entries))?.into()
            }
            _ if self.eat('[') => {
                let mut items = Vec::new();
                while !self.eat(']') {
                    items.push(self.value(depth + 1)?);
                    (self.eat(',') || self.rest().starts_with(']')).then_some(())?;
                }
                Kind::Tuple(items).into()
            }
            _ => scalar(self.word())?.into(),
        };
        Some(value.at(Span::new(start, self.at)))
    }

    fn heredoc(&mut self) -> Option<Expr> {
        let mut lines = self.text[self.at..].split_inclusive('\n');
        let opening = lines.next()?;
        let marker =
            Some(opening.trim_start_matches(['<', '-']).trim_end()).filter(|it| !it.is_empty())?;
        let mut content = Span::at(self.at + opening.len());
        for line in lines {
            // The marker did not need a line of its own.
            if let Some(before) = line.trim_end().strip_suffix(marker) {
                self.at = content.end + line.trim_end().len();
                content.end += before.trim_end().len();
                return self.parts(content, false).map(template);
            }
            content.end += line.len();
        }
        None
    }

    /// Literal text keeps its escapes, as a rule that mends them reads the source anyway.
    fn parts(&self, content: Span, quoted: bool) -> Option<Vec<Expr>> {
        let literal = |span: Span| {
            (span.start < span.end).then(|| Expr::string(&self.text[span.range()]).at(span))
        };
        let mut parts = Vec::new();
        let (mut copied, mut at) = (content.start, content.start);
        while let Some(rest @ [_, ..]) = self.text.as_bytes().get(at..content.end) {
            at += match rest {
                [b'\\', ..] if quoted => 2,
                [b'$', b'$', ..] => 2,
                [b'$', b'{', ..] => {
                    let length = 1 + length_of(&self.text[at + 1..content.end])?;
                    parts.extend(literal(Span::new(copied, at)));
                    parts.push(interpolation(&self.text[at + 2..at + length - 1], at + 2));
                    copied = at + length;
                    length
                }
                _ => 1,
            };
        }
        parts.extend(literal(Span::new(copied, content.end)));
        Some(parts)
    }
}

fn interpolation(source: &str, start: usize) -> Expr {
    let span = Span::new(
        start + source.len() - source.trim_start().len(),
        start + source.trim_end().len(),
    );
    // Parentheses let it run over several lines.
    let parsed = parse_expr(&format!("({source})"), start - 1);
    parsed
        .unwrap_or_else(|| Kind::Opaque(Vec::new()).into())
        .at(Span::new(span.start.min(span.end), span.end))
}

fn template(parts: Vec<Expr>) -> Expr {
    parts
        .iter()
        .map(Expr::as_str)
        .collect::<Option<String>>()
        .map_or(Kind::Template(parts).into(), Expr::string)
}

fn scalar(word: &str) -> Option<Kind> {
    if let Ok(value) = word.parse() {
        return Some(Kind::Bool(value));
    }
    let (sign, digits) = word
        .strip_prefix('-')
        .map_or((1, word), |digits| (-1, digits));
    let number = match digits.as_bytes() {
        [b'0', b'x' | b'X', ..] => (sign
            * i64::from_str_radix(&digits[2..], 16)
                .ok()
                .filter(|it| *it >= 0)?)
        .into(),
        [b'0'..=b'9', ..] => hcl::Number::from_f64(word.parse().ok()?)?,
        _ => return None,
    };
    Some(Kind::Number(number))
}

/// The length of the string or the braces that start `text`.
fn length_of(text: &str) -> Option<usize> {
    let mut open = vec![*text.as_bytes().first()?];
    let mut at = 1;
    while let Some(&innermost) = open.last() {
        match (innermost, text.as_bytes().get(at..)?) {
            (_, []) | (b'"', [b'\n', ..]) => return None,
            (b'"', [b'\\', ..] | [b'$', b'$', ..]) => at += 1,
            (b'"', [b'$', b'{', ..]) => {
                open.push(b'{');
                at += 1;
            }
            (b'"', [b'"', ..]) | (b'{', [b'}', ..]) => drop(open.pop()),
            (b'{', [opener @ (b'"' | b'{'), ..]) => open.push(*opener),
            _ => {}
        }
        at += 1;
    }
    Some(at)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::syntax::{outline, parse_body};

    fn spans(expr: &Expr) -> Vec<Span> {
        let mut all = vec![expr.span];
        expr.kind()
            .each_child(&mut |child| all.extend(spans(child)));
        all
    }

    #[test]
    fn both_readers_agree_on_text_that_both_dialects_accept() {
        let text = "a \"é\" { # c\n  b = \"${f(x.y, \"}\") / (2 + z)}\"\n  c {}\n  d = [1.5, true, \"x${y}\"]\n  \
                    e = <<E\n${x}\nE\n}\n";
        let (old, current) = (
            parse_legacy(text).unwrap(),
            outline(&parse_body(text).unwrap(), text),
        );
        assert_eq!(old, current);
        let without_label = |tree: &Expr| [&spans(tree)[..3], &spans(tree)[4..]].concat();
        assert_eq!(without_label(&old), without_label(&current));
    }

    #[test]
    fn layouts_that_no_longer_parse_are_read() {
        let tree =
            parse_legacy("\u{feff}\"a\"\n{ b.c =\n 0x1F, d = { e = \"%{x}\" f = 2 } }").unwrap();
        let Kind::Object(entries) = tree.kind() else {
            panic!("not an object")
        };
        assert_eq!(entries[0].1.field("b.c").unwrap().as_integer(), Some(31));
        assert_eq!(
            entries[0]
                .1
                .field("d")
                .unwrap()
                .field("e")
                .unwrap()
                .as_str(),
            Some("%{x}")
        );
    }

    #[test]
    fn what_0_11_rejected_is_not_read() {
        let deep = format!("a = {}", "[".repeat(100_000));
        for text in [
            "a = b",
            "a = [1 2]",
            "a {",
            "a = \"x",
            "a = \"${x\"",
            "a = <<E\nx",
            "}",
            "a = \"\\",
            "/* x",
            &deep,
        ] {
            assert!(parse_legacy(text).is_none(), "{text:.20}");
        }
    }
}
