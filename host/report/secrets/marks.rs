//! Records a secret literal twice: by its value, and by its place in its line.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::ops::Range;

use super::names::is_common_word;
use super::{Lines, Source};
use crate::syntax::{Expr, Kind};

/// A shorter value is masked only where it is written.
const SHORTEST_VALUE: usize = 4;

#[derive(Default)]
pub struct Marks {
    pub values: HashSet<String>,
    pub lines: Lines,
}

impl Marks {
    pub fn absorb(&mut self, other: Self) {
        self.values.extend(other.values);
        for (path, lines) in other.lines {
            let known = self.lines.entry(path).or_default();
            for (line, parts) in lines {
                known.entry(line).or_default().extend(parts);
            }
        }
    }

    /// All of a template is secret but its references, which a patch may have to show.
    pub fn literal(&mut self, source: Source, expr: &Expr) {
        let mut references = Vec::new();
        expr.any(&mut |inner| {
            if inner.as_reference().is_some() {
                references.push(inner.span);
            } else if let Some(text) = inner.scalar_text() {
                self.value(&text);
            }
            false
        });

        // Spans in the JSON form only point near a block.
        if source.path.ends_with(".json") {
            return;
        }

        references.sort_by_key(|span| (span.start, Reverse(span.end)));
        let Range { mut start, end } = content(source.text, expr.span.range());
        for reference in references {
            if reference.start < start || reference.end > end {
                continue;
            }
            let before = source.text.get(start..reference.start).unwrap_or_default();
            self.secret(source, start..start + before.trim_end_matches("${").len());
            let is_closed = source.text.get(reference.end..=reference.end) == Some("}");
            start = reference.end + usize::from(is_closed);
        }
        self.secret(source, start..end);
    }

    /// For text that does not parse, and in which any value may be secret: whatever follows a line's key.
    pub fn after_each_key(&mut self, source: Source, range: Range<usize>) {
        let mut start = range.start;
        for line in source
            .text
            .get(range)
            .unwrap_or_default()
            .split_inclusive('\n')
        {
            let key = line.find(['=', ':']).map_or(0, |at| at + 1);
            self.secret(source, start + key..start + line.len());
            for quoted in line[key..].split('"').skip(1).step_by(2) {
                self.value(quoted);
            }
            start += line.len();
        }
    }

    /// Masks these bytes where they are written, and their text anywhere else.
    pub fn secret(&mut self, source: Source, range: Range<usize>) {
        self.value(source.text.get(range.clone()).unwrap_or_default());
        self.place(source, range);
    }

    /// Masks each line of this text wherever it shows.
    pub fn value(&mut self, text: &str) {
        for line in text.lines().map(str::trim) {
            let is_telling = line.contains(char::is_alphanumeric) && !is_common_word(line);
            if line.len() >= SHORTEST_VALUE && is_telling {
                self.values.insert(line.to_owned());
            }
        }
    }

    /// Masks each line's share of these bytes, only there.
    pub fn place(&mut self, source: Source, range: Range<usize>) {
        let mut start = range.start;
        for share in source
            .text
            .get(range)
            .unwrap_or_default()
            .split_inclusive('\n')
        {
            let at = start + share.len() - share.trim_start().len();
            let length = share.trim().len();
            start += share.len();
            if length == 0 {
                continue;
            }

            let line_start = source.text[..at]
                .rfind('\n')
                .map_or(0, |newline| newline + 1);
            let line = source.text[line_start..]
                .split('\n')
                .next()
                .unwrap_or_default();
            let lines = self.lines.entry(source.path.to_owned()).or_default();
            let column = at - line_start;
            // A line may hold thousands of values, so it is copied only once.
            match lines.get_mut(line) {
                Some(parts) => parts.push(column..column + length),
                None => drop(lines.insert(
                    line.to_owned(),
                    Vec::from_iter(Some(column..column + length)),
                )),
            }
        }
    }
}

pub fn is_text(expr: &Expr) -> bool {
    matches!(
        expr.kind(),
        Kind::String(_) | Kind::Template(_) | Kind::Opaque(_)
    )
}

/// A literal without its quotes, or a heredoc without its first and last lines.
pub fn content(text: &str, range: Range<usize>) -> Range<usize> {
    let source = text.get(range.clone()).unwrap_or_default().trim_end();
    match (source.find('\n'), source.rfind('\n')) {
        (Some(first), Some(last)) if source.starts_with("<<") => {
            range.start + first + 1..range.start + last + 1
        }
        _ if source.len() > 1 && source.starts_with('"') && source.ends_with('"') => {
            range.start + 1..range.end - 1
        }
        _ => range,
    }
}
