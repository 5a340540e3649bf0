//! Lines and indentation.

use super::tokens::{Kind, Token, tokens};

pub fn line_start(text: &str, at: usize) -> usize {
    text[..at].rfind('\n').map_or(0, |found| found + 1)
}

/// Before the line break, in either of its forms.
pub fn line_end(text: &str, at: usize) -> usize {
    text[at..]
        .find(['\r', '\n'])
        .map_or(text.len(), |found| at + found)
}

pub fn indent_at(text: &str, at: usize) -> &str {
    let line = &text[line_start(text, at)..];
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

/// Indents every line but the first as `terraform fmt` would, by `unit` for each level below `indent`.
pub fn laid_out(text: &str, indent: &str, unit: &str) -> String {
    let all: Vec<Token> = tokens(text).collect();
    // For each level, how many of the brackets that opened it are still open.
    let mut levels: Vec<i32> = Vec::new();
    let mut lines = Vec::new();
    for line in all.split(|token| token.kind == Kind::Newline) {
        let opened: i32 = line
            .iter()
            .map(|it| i32::from(it.kind == Kind::Open) - i32::from(it.kind == Kind::Close))
            .sum();
        let mut closed = -opened;
        while let Some(open) = levels.pop_if(|_| closed > 0) {
            levels.extend((open > closed).then_some(open - closed));
            closed -= open;
        }
        lines.push(match line.first().zip(line.last()) {
            Some((first, last)) => {
                let own = if lines.is_empty() { "" } else { indent };
                format!(
                    "{own}{}{}",
                    unit.repeat(levels.len()),
                    &text[first.span.start..last.span.end]
                )
            }
            None => String::new(),
        });
        levels.extend((opened > 0).then_some(opened));
    }
    lines.join("\n")
}
