//! Keeps equals signs and trailing comments lined up after an edit, as `terraform fmt` has them.

use super::tokens::{Form, Kind, tokens};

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
    if realigned != edited && aligned(original) == original {
        realigned
    } else {
        edited
    }
}

fn aligned(text: &str) -> String {
    let after_code = |text: &str, line: &Line| {
        line.comment.filter(|at| {
            !text[line.start..*at]
                .trim_start_matches('\u{feff}')
                .trim()
                .is_empty()
        })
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
        let cells = run.iter().filter_map(|line| {
            cell(line).map(|at| (line.start, text[line.start..at].trim_end(), at))
        });
        let width = |code: &str| code.trim_start_matches('\u{feff}').chars().count();
        let widest = cells
            .clone()
            .map(|(_, code, _)| width(code))
            .max()
            .unwrap_or(0);
        for (start, code, at) in cells {
            result.push_str(&text[copied..start + code.len()]);
            result.extend(std::iter::repeat_n(' ', widest - width(code) + 1));
            copied = at;
        }
    }
    result + &text[copied..]
}

/// A string or a heredoc counts as part of the line on which it starts.
fn scan(text: &str) -> Vec<Line> {
    let mut lines = Vec::new();
    let mut line = Line::default();
    let mut open_since_equals = 0i32;
    let finished = |line: Line, open: i32| Line {
        equals: line.equals.filter(|_| open == 0),
        ..line
    };
    for token in tokens(text, Form::Body).filter(|token| !token.in_template) {
        match token.kind {
            Kind::Newline => {
                let next = Line {
                    start: token.span.end,
                    ..Line::default()
                };
                lines.push(finished(
                    std::mem::replace(&mut line, next),
                    open_since_equals,
                ));
            }
            Kind::Comment if !token.text.starts_with("/*") => line.comment = Some(token.span.start),
            Kind::Symbol if token.text == "=" && line.equals.is_none() => {
                (line.equals, open_since_equals) = (Some(token.span.start), 0);
            }
            Kind::Open => open_since_equals += 1,
            Kind::Close => open_since_equals -= 1,
            _ => {}
        }
    }
    lines.push(finished(line, open_since_equals));
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn comments_and_keys_line_up_again() {
        let before = "a     = x.y # one\n(x.y) = \"#\" # two\nb     = <<E\nc   = 1\nE\n";
        let after = keep_aligned(before, before.replace("x.y", "x_2.y"));
        assert_eq!(
            after,
            "a       = x_2.y # one\n(x_2.y) = \"#\"   # two\nb       = <<E\nc   = 1\nE\n"
        );
    }

    #[test]
    fn a_marker_inside_a_sequence_leads_to_no_padding_of_the_string() {
        let before = "a = <<E\n${\nE\n}\nb = 1\nE\n";
        let edited = before.replace("b = 1", "b = 1\nlong = 2");
        assert_eq!(keep_aligned(before, edited.clone()), edited);
    }

    #[test]
    fn unformatted_text_is_left_alone() {
        let before = "a = x.y # one\nbb = 1  # two\n";
        assert_eq!(
            keep_aligned(before, before.replace("x.y", "x_2.y")),
            "a = x_2.y # one\nbb = 1  # two\n"
        );
    }
}
