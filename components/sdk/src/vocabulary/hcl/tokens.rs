//! Splits HCL into tokens. A string or a heredoc is one token.

use super::Range;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Word,
    Text,
    Open,
    Close,
    Comment,
    Newline,
    Other,
}

#[derive(Clone, Debug)]
pub struct Token {
    pub kind: Kind,
    pub span: Range,
}

pub fn tokens(text: &str) -> impl Iterator<Item = Token> {
    let mut at = 0;
    std::iter::from_fn(move || {
        let rest = text[at..].trim_start_matches([' ', '\t', '\r']);
        let start = text.len() - rest.len();
        let (kind, length) = match rest.as_bytes() {
            [] => return None,
            [b'\n', ..] => (Kind::Newline, 1),
            [b'#', ..] | [b'/', b'/', ..] => (Kind::Comment, super::line_end(rest, 0)),
            [b'/', b'*', ..] => (
                Kind::Comment,
                rest[2..].find("*/").map_or(rest.len(), |end| end + 4),
            ),
            [b'"', ..] => (Kind::Text, template(rest, true).0),
            [b'<', b'<', ..] => (Kind::Text, heredoc_length(rest)),
            [b'(' | b'[' | b'{', ..] => (Kind::Open, 1),
            [b')' | b']' | b'}', ..] => (Kind::Close, 1),
            [b'=' | b'!' | b'<' | b'>', b'=', ..] | [b'=', b'>', ..] => (Kind::Other, 2),
            _ => match word_length(rest) {
                0 => (Kind::Other, rest.chars().next().map_or(1, char::len_utf8)),
                length => (Kind::Word, length),
            },
        };
        at = start + length;
        Some(Token {
            kind,
            span: start..at,
        })
    })
}

pub fn word_length(text: &str) -> usize {
    let is_part = |it: char| it.is_alphanumeric() || it == '_' || it == '-';
    if text.starts_with('-') {
        0
    } else {
        text.len() - text.trim_start_matches(is_part).len()
    }
}

pub fn last_word(text: &str) -> &str {
    &text[text
        .trim_end_matches(|it: char| it.is_alphanumeric() || it == '_' || it == '-')
        .len()..]
}

/// Up to the bracket that closes what `text` lies in.
pub fn enclosed_length(text: &str) -> usize {
    let mut depth = 0;
    let closing = tokens(text).find(|token| {
        depth += i32::from(token.kind == Kind::Open) - i32::from(token.kind == Kind::Close);
        depth < 0
    });
    closing.map_or(text.len(), |token| token.span.start)
}

pub fn comments(text: &str) -> impl Iterator<Item = &str> {
    tokens(text)
        .filter(|token| token.kind == Kind::Comment)
        .map(|token| &text[token.span])
}

/// Where an expression starts with `name`, in templates too. Where a `for` binds the name anew, it is another one.
pub fn variables(text: &str, name: &str) -> Vec<Range> {
    let all: Vec<Token> = tokens(text)
        .filter(|token| token.kind != Kind::Comment)
        .collect();
    let says = |index: Option<usize>| {
        index
            .and_then(|index| all.get(index))
            .map_or("", |it| &text[it.span.clone()])
    };
    let (mut found, mut hidden) = (Vec::new(), Vec::<Range>::new());
    for (index, Token { kind, span }) in all.iter().enumerate() {
        let own = &text[span.clone()];
        if hidden.iter().any(|range| range.contains(&span.start)) {
            continue;
        }
        if *kind == Kind::Text {
            found.extend(
                in_template(own, name)
                    .into_iter()
                    .map(|it| it.start + span.start..it.end + span.start),
            );
        } else if own == name
            && says(index.checked_sub(1)) != "."
            && !["=", "("].contains(&says(Some(index + 1)))
        {
            found.push(span.clone());
        } else if let Some(names) = (own == "for")
            .then(|| binding(&text[span.start..], name))
            .flatten()
        {
            let rest = &text[span.start..][..enclosed_length(&text[span.start..])];
            hidden.extend([
                span.start..span.start + names,
                span.start + body_start(rest)..span.start + rest.len(),
            ]);
        }
    }
    found
}

fn in_template(text: &str, name: &str) -> Vec<Range> {
    // For each open `for` directive, whether it binds the name.
    let (mut found, mut loops) = (Vec::new(), Vec::new());
    for code in template(text, text.starts_with('"')).1 {
        let own = &text[code.clone()];
        if !loops.contains(&true) {
            found.extend(
                variables(own, name)
                    .into_iter()
                    .map(|it| it.start + code.start..it.end + code.start),
            );
        }
        let directive = if text[..code.start].ends_with("%{") {
            own.trim_start_matches('~').trim_start()
        } else {
            ""
        };
        match &directive[..word_length(directive)] {
            "for" => loops.push(binding(directive, name).is_some()),
            "endfor" => drop(loops.pop()),
            _ => {}
        }
    }
    found
}

/// Where `for KEY, VALUE in` ends, if the text starts so and one of the two is `name`.
fn binding(text: &str, name: &str) -> Option<usize> {
    let head: Vec<Token> = tokens(text)
        .filter(|it| !matches!(it.kind, Kind::Comment | Kind::Newline))
        .take(5)
        .collect();
    let words: Vec<&str> = head.iter().map(|token| &text[token.span.clone()]).collect();
    match words[..] {
        [_, value, "in", ..] if value == name => Some(head[2].span.end),
        [_, key, ",", value, "in"] if key == name || value == name => Some(head[4].span.end),
        _ => None,
    }
}

/// The colon that ends the collection of a `for`.
fn body_start(text: &str) -> usize {
    let mut conditionals = 0;
    let colon = super::outermost(text).find(|token| {
        let own = &text[token.span.clone()];
        conditionals += i32::from(own == "?") - i32::from(own == ":");
        conditionals < 0
    });
    colon.map_or(text.len(), |token| token.span.start)
}

/// The length of the string or heredoc that starts `text`, and the code in it.
fn template(text: &str, quoted: bool) -> (usize, Vec<Range>) {
    let mut code = Vec::new();
    let mut at = 1;
    while let Some(rest @ [_, ..]) = text.as_bytes().get(at..) {
        at += match rest {
            [b'"', ..] if quoted => return (at + 1, code),
            [b'\\', ..] if quoted => 2,
            [b'$', b'$', b'{', ..] | [b'%', b'%', b'{', ..] => 3,
            [b'$' | b'%', b'{', ..] => {
                let length = enclosed_length(&text[at + 2..]);
                code.push(at + 2..at + 2 + length);
                length + 3
            }
            _ => 1,
        };
    }
    (text.len(), code)
}

/// Up to the end of the closing marker. That must stand alone on a line that starts outside any `${ }`.
fn heredoc_length(text: &str) -> usize {
    let line = |at: usize| text[at..].lines().next().unwrap_or_default();
    let marker = line(0).trim_start_matches(['<', '-']).trim_end();
    let mut at = line(0).len();
    while let Some(rest @ [_, ..]) = text.as_bytes().get(at..) {
        at += match rest {
            [b'\n', ..] if line(at + 1).trim() == marker => {
                return at + 1 + line(at + 1).trim_end().len();
            }
            [b'$', b'$', b'{', ..] | [b'%', b'%', b'{', ..] => 3,
            [b'$' | b'%', b'{', ..] => enclosed_length(&text[at + 2..]) + 3,
            _ => 1,
        };
    }
    text.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_heredoc_ends_only_at_its_own_marker_alone_on_a_line() {
        let heredoc = "<<-E\r\nE\"\n$${\n${f(\nE\n, <<E\nE\n)}E\n \tE";
        assert_eq!(heredoc_length(&format!("{heredoc} \r\nE\n")), heredoc.len());
    }
}
