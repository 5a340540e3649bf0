//! Keeps equals signs and trailing comments lined up after an edit, as `terraform fmt` has them.

use super::{outline, parse_body};

/// What alignment needs to know of a line. Offsets are into the whole text.
#[derive(Default)]
struct Line {
    start: usize,
    /// The `=` of an assignment whose value ends on this line.
    equals: Option<usize>,
    /// A comment that runs to the end of the line.
    comment: Option<usize>,
}

pub fn comment_starts(text: &str) -> Vec<usize> {
    scan(text).iter().filter_map(|line| line.comment).collect()
}

/// Aligns `edited` if `original` was aligned throughout, and else leaves it alone.
pub fn keep_aligned(original: &str, edited: String) -> String {
    let realigned = aligned(&edited);
    if realigned != edited && aligned(original) == original && means_the_same(&realigned, &edited) {
        realigned
    } else {
        edited
    }
}

/// The scan ends a heredoc at its first marker. The parser may read on, and padding would then change a string.
fn means_the_same(one: &str, other: &str) -> bool {
    let meaning = |text: &str| parse_body(text).ok().map(|body| outline(&body, text));
    !one.contains("<<") || meaning(one) == meaning(other)
}

fn aligned(text: &str) -> String {
    let after_code = |text: &str, line: &Line| {
        line.comment.filter(|at| !text[line.start..*at].trim_start_matches('\u{feff}').trim().is_empty())
    };
    let lines = scan(text);
    let result = align(text, &lines, |_, line| line.equals);
    match lines.iter().any(|line| after_code(text, line).is_some()) {
        true => align(&result, &scan(&result), after_code),
        false => result,
    }
}

fn align(text: &str, lines: &[Line], cell: fn(&str, &Line) -> Option<usize>) -> String {
    let cell = |line: &Line| cell(text, line);
    let mut result = String::with_capacity(text.len());
    let mut copied = 0;
    for run in lines.chunk_by(|above, below| cell(above).is_some() && cell(below).is_some()) {
        let cells =
            run.iter().filter_map(|line| cell(line).map(|at| (line.start, text[line.start..at].trim_end(), at)));
        let width = |code: &str| code.trim_start_matches('\u{feff}').chars().count();
        let widest = cells.clone().map(|(_, code, _)| width(code)).max().unwrap_or(0);
        for (start, code, at) in cells {
            result.push_str(&text[copied..start + code.len()]);
            result.extend(std::iter::repeat_n(' ', widest - width(code) + 1));
            copied = at;
        }
    }
    result + &text[copied..]
}

fn scan(text: &str) -> Vec<Line> {
    let bytes = text.as_bytes();
    let mut lines = Vec::new();
    let mut line = Line::default();
    let is_plain = |byte: &u8| matches!(byte, b'a'..=b'z' | b' ' | b'_' | b'.' | b'-');
    let mut open_since_equals = 0i32;
    let mut at = 0;
    while at <= bytes.len() {
        let rest = &bytes[at..];
        at += match rest {
            [] | [b'\n', ..] => {
                line.equals = line.equals.filter(|_| open_since_equals == 0);
                lines.push(std::mem::replace(&mut line, Line { start: at + 1, ..Line::default() }));
                1
            }
            [byte, ..] if is_plain(byte) => rest.iter().position(|it| !is_plain(it)).unwrap_or(rest.len()),
            [b'#', ..] | [b'/', b'/', ..] => {
                line.comment = Some(at);
                text[at..].find('\n').unwrap_or(rest.len())
            }
            [b'/', b'*', ..] => text[at + 2..].find("*/").map_or(rest.len(), |end| end + 4),
            [b'"', ..] => string_length(rest),
            [b'<', b'<', ..] => heredoc_length(&text[at..]),
            [b'=' | b'!' | b'<' | b'>', b'=', ..] | [b'=', b'>', ..] => 2,
            [byte, ..] => {
                match byte {
                    b'=' if line.equals.is_none() => (line.equals, open_since_equals) = (Some(at), 0),
                    b'(' | b'[' | b'{' => open_since_equals += 1,
                    b')' | b']' | b'}' => open_since_equals -= 1,
                    _ => {}
                }
                1
            }
        };
    }
    lines
}

/// The length of the quoted string that starts `bytes`, with the strings inside its interpolations.
fn string_length(bytes: &[u8]) -> usize {
    let mut open = vec![b'"'];
    let mut at = 1;
    while let (Some(&innermost), Some(rest @ [_, ..])) = (open.last(), bytes.get(at..)) {
        at += 1;
        match (innermost, rest) {
            (b'"', [b'\\', ..]) => at += 1,
            (b'"', [b'$', b'$', b'{', ..] | [b'%', b'%', b'{', ..]) => at += 2,
            (b'"', [b'$' | b'%', b'{', ..]) => {
                open.push(b'{');
                at += 1;
            }
            (b'"', [b'"', ..]) | (b'{', [b'}', ..]) => drop(open.pop()),
            (b'{', [opener @ (b'"' | b'{'), ..]) => open.push(*opener),
            _ => {}
        }
    }
    at.min(bytes.len())
}

/// Up to the line break after the closing marker.
fn heredoc_length(text: &str) -> usize {
    let mut lines = text.split_inclusive('\n');
    let opening = lines.next().unwrap_or_default();
    let marker = opening.trim_start_matches(['<', '-']).trim_end();
    let mut length = opening.len();
    for line in lines {
        if line.trim() == marker {
            return length + line.trim_end().len();
        }
        length += line.len();
    }
    length
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn comments_and_keys_line_up_again() {
        let before = "a     = x.y # one\n(x.y) = \"#\" # two\nb     = <<E\nc   = 1\nE\n";
        let after = keep_aligned(before, before.replace("x.y", "x_2.y"));
        assert_eq!(after, "a       = x_2.y # one\n(x_2.y) = \"#\"   # two\nb       = <<E\nc   = 1\nE\n");
    }

    #[test]
    fn a_marker_inside_a_directive_leads_to_no_padding_of_the_string() {
        let before = "a = <<E\n%{if x}\nE\nb = 1\n%{endif}\nE\n";
        let edited = before.replace("a =", "long =");
        assert!(parse_body(&edited).is_ok());
        assert_eq!(keep_aligned(before, edited.clone()), edited);
    }

    #[test]
    fn unformatted_text_is_left_alone() {
        let before = "a = x.y # one\nbb = 1  # two\n";
        assert_eq!(keep_aligned(before, before.replace("x.y", "x_2.y")), "a = x_2.y # one\nbb = 1  # two\n");
    }
}
