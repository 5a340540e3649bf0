//! Refuses, before it is parsed, a file that would take the parser minutes or gigabytes.

use super::{Span, SyntaxError};

/// Levels of one expression, counting each step of a reference. Rules walk these on a small stack.
pub const HIGHEST: u32 = 512;
/// The parser compares each key of an object with all before it, so the squares of the objects' sizes share this bound.
const MOST_KEYS: usize = 25_000;
const MOST_MARKS: usize = 2_000_000;
/// No smaller file can reach either bound.
const SMALL: usize = MOST_KEYS * 4;

#[derive(Clone, Copy)]
enum Open<'t> {
    /// Whether an argument's value has begun on this line.
    Block(bool),
    /// The keys so far.
    Object(usize),
    Bracket,
    Quote,
    Heredoc(&'t str),
}

pub fn check(text: &str) -> Result<(), SyntaxError> {
    if text.len() < SMALL {
        return Ok(());
    }
    let (mut open, mut marks, mut comparisons, mut at) = (vec![Open::Block(false)], 0, 0, 0);
    let line = |at: usize| text[at..].split('\n').next().unwrap_or_default();
    while let (Some(innermost), Some(rest @ [_, ..])) = (open.last_mut(), text.as_bytes().get(at..)) {
        let mut length = 1;
        match (*innermost, rest) {
            (Open::Quote, [b'\\', ..]) | (Open::Quote | Open::Heredoc(_), [b'$', b'$', ..] | [b'%', b'%', ..]) => {
                length = 2
            }
            (Open::Quote | Open::Heredoc(_), [b'$' | b'%', b'{', ..]) => {
                open.push(Open::Bracket);
                (length, marks) = (2, marks + 1);
            }
            (Open::Quote, [b'"', ..]) => drop(open.pop()),
            (Open::Heredoc(marker), [b'\n', ..]) if line(at + 1).trim() == marker => drop(open.pop()),
            (Open::Quote | Open::Heredoc(_), _) => {}
            (_, [b'#', ..] | [b'/', b'/', ..]) => length = line(at).len(),
            (_, [b'/', b'*', ..]) => length = text[at + 2..].find("*/").map_or(rest.len(), |end| end + 4),
            (_, [b'"', ..]) => open.push(Open::Quote),
            (_, [b'<', b'<', ..]) => {
                open.push(Open::Heredoc(line(at).trim_start_matches(['<', '-']).trim_end()));
                length = line(at).len();
            }
            (Open::Block(_), [b'\n', ..]) => *innermost = Open::Block(false),
            (_, [b')' | b']' | b'}', ..]) => drop(open.pop()),
            (around, [mark, ..]) if b"{[(=:,.+-*/%!<>&|?".contains(mark) => {
                marks += 1;
                match (around, mark) {
                    (Open::Block(false), b'{') => open.push(Open::Block(false)),
                    (_, b'{') => open.push(Open::Object(0)),
                    (_, b'[' | b'(') => open.push(Open::Bracket),
                    (Open::Block(_), b'=') => *innermost = Open::Block(true),
                    (Open::Object(keys), b'=' | b':') => {
                        *innermost = Open::Object(keys + 1);
                        comparisons += 2 * keys + 1;
                    }
                    _ => {}
                }
            }
            _ => {}
        }
        let past = |what: String| Err(SyntaxError::past_limit(what, Span::at(text.floor_char_boundary(at))));
        if comparisons > MOST_KEYS * MOST_KEYS {
            return past(format!("its objects have too many keys, of which one may hold {MOST_KEYS}"));
        }
        if marks > MOST_MARKS {
            return past(format!("it has more than {MOST_MARKS} operators, commas and brackets"));
        }
        at += length;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_keys_of_objects_count() {
        let keys = |count| "key = 1\n".repeat(count);
        let (most, more) = (keys(MOST_KEYS), keys(MOST_KEYS + 1));
        for fine in [
            format!("a = {{\n{most}}}\n"),
            format!("a = 1\nlocals {{\n{more}}}\n"),
            format!("a = <<E\n{{\n{more}}}\nE\n"),
            format!("/* a = {{\n{more}*/"),
        ] {
            assert!(check(&fine).is_ok(), "{fine:.20}");
        }
        for past in [
            format!("b {{\na = f({{\n{more}}})\n}}\n"),
            format!("a = \"\\\"\"\nb = <<-E\n é\n E\nc = {{\n{more}}}\n"),
            format!("a = <<E\n${{f({{\n{more}}})}}\nE\n"),
            format!("a = {{\n{most}}}\nb = {{\n{most}}}\n"),
        ] {
            assert!(check(&past).is_err(), "{past:.20}");
        }
    }
}
