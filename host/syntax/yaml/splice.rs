//! The bytes that each kind of edit replaces. A comment inside what goes is kept on a line of its own.

use std::ops::Range;

use super::layout::{Layout, past_properties};
use super::print::{self, Style};
use super::value::Value;
use super::{Kind, Step};

#[derive(Clone, PartialEq)]
pub struct Splice {
    pub range: Range<usize>,
    pub text: String,
}

pub struct Splicer<'l> {
    pub layout: &'l Layout<'l>,
    pub style: Style,
}

fn splice(range: Range<usize>, text: impl Into<String>) -> Splice {
    Splice {
        range,
        text: text.into(),
    }
}

impl Splicer<'_> {
    pub fn replace(&self, index: usize, value: &Value) -> Splice {
        let (layout, span) = (self.layout, self.layout.nodes[index].span);
        if layout.nodes[index].parent.is_none() {
            return splice(
                span.range(),
                self.style.block(value, layout.column(span.start)).trim(),
            );
        }
        let in_brackets = layout.in_brackets(index);
        let from = if in_brackets {
            span.start
        } else {
            layout.slot(index)
        };
        let start = past_properties(layout.text, from).min(span.end);
        let old = &layout.text[start..span.end];
        let line = match (value, old.chars().next()) {
            (Value::Scalar(text, bare), Some(quote @ ('"' | '\'')))
                if !text.contains('\n') && (!bare || super::value::reads_as_text(text)) =>
            {
                Some(if quote == '"' {
                    print::quoted(text)
                } else {
                    format!("'{}'", text.replace('\'', "''"))
                })
            }
            _ if in_brackets => Some(print::flow(value)),
            _ => print::inline(value),
        };
        match line {
            Some(line) if old.is_empty() => splice(span.end..span.end, format!(" {line}")),
            Some(line) if in_brackets || !layout.text[from..span.end].contains('\n') => {
                splice(start..span.end, line)
            }
            _ => {
                let (range, column) = (
                    from..layout.line_end(span.end),
                    layout.column(layout.head(index)),
                );
                let text = self.style.after(layout.key(index).is_none(), value, column);
                splice(range.clone(), text + &self.kept_comments(range, column))
            }
        }
    }

    /// Adds the entries of `more` at the end of a collection, or at its start.
    pub fn extend(&self, collection: usize, more: &Value, at_start: bool) -> Splice {
        let layout = self.layout;
        let children = &layout.children[collection];
        let (Some(first), Some(last)) = (children.first(), children.last()) else {
            return self.replace(collection, more);
        };
        if layout.in_brackets(*last) {
            let bracketed = print::flow(more);
            let entries = &bracketed[1..bracketed.len() - 1];
            let (start, end) = (
                layout.nodes[*first].span.start,
                layout.nodes[*last].span.end,
            );
            return match at_start {
                true => splice(start..start, format!("{entries}, ")),
                false => splice(end..end, format!(", {entries}")),
            };
        }
        let at = if at_start {
            layout.lead(layout.head(*first))
        } else {
            layout.tail(*last)
        };
        splice(
            at..at,
            self.style.block(more, layout.column(layout.head(*last))),
        )
    }

    /// With `moving`, its comments go along.
    pub fn remove(&self, index: usize, moving: bool) -> Option<Splice> {
        let layout = self.layout;
        let (holder, width) = (
            layout.nodes[index].parent?,
            if layout.key(index).is_some() { 2 } else { 1 },
        );
        let (before, after) = (layout.sibling(index, -width), layout.sibling(index, width));
        let (head, end) = (layout.head(index), layout.nodes[index].span.end);
        if layout.in_brackets(index) {
            let range = match (before, after) {
                (_, Some(after)) => head..layout.head(after),
                (Some(before), _) => layout.nodes[before].span.end..end,
                _ => head..end,
            };
            return Some(splice(
                range.clone(),
                self.comments_before(range, layout.column(head)),
            ));
        }
        Some(match after {
            None if before.is_none() && width == 2 => {
                self.replace(holder, &Value::Mapping(Vec::new()))
            }
            None if before.is_none() => self.replace(holder, &Value::Sequence(Vec::new(), false)),
            Some(after) if !layout.starts_line(head) => {
                let range = head..layout.head(after);
                splice(
                    range.clone(),
                    self.comments_before(range, layout.column(head)),
                )
            }
            _ if moving => splice(layout.lead(head)..layout.tail(index), ""),
            _ => {
                let range = layout.line_start(head)..layout.line_end(end);
                splice(
                    range.clone(),
                    self.kept_comments(range, layout.column(head)),
                )
            }
        })
    }

    /// Puts the entry of `source`, as it is written, in the place of the entry of `target`.
    pub fn transfer(&self, source: usize, target: usize) -> Option<[Splice; 2]> {
        let layout = self.layout;
        let (from, to) = (layout.head(source), layout.head(target));
        let has_siblings = layout
            .sibling(source, 2)
            .or(layout.sibling(source, -2))
            .is_some();
        let keys = layout.key(source).zip(layout.key(target));
        let is_plain =
            !layout.in_brackets(source) && !layout.in_brackets(target) && layout.starts_line(from);
        let Some((old_key, new_key)) = keys.filter(|_| is_plain && has_siblings) else {
            return Some([
                self.replace(target, &Value::of(layout, source)),
                self.remove(source, false)?,
            ]);
        };
        let shifted = |range: Range<usize>| {
            print::shifted(&layout.text[range], layout.column(from), layout.column(to))
        };
        let (key_end, tail) = (layout.nodes[old_key].span.end, layout.tail(source));
        let line = layout.line_start(to)..layout.line_end(layout.nodes[target].span.end);
        let text = self.kept_comments(line.clone(), layout.column(to))
            + &shifted(layout.lead(from)..layout.line_start(from))
            + &layout.text[line.start..layout.nodes[new_key].span.end]
            + &layout.text[key_end..layout.line_end(key_end)]
            + &shifted(layout.line_end(key_end)..tail);
        Some([splice(line, text), self.remove(source, true)?])
    }

    pub fn rename(&self, index: usize, to: &Step) -> Option<Splice> {
        let Step::Key(key) = to else { return None };
        Some(splice(
            self.layout.nodes[self.layout.key(index)?].span.range(),
            print::key(key),
        ))
    }

    /// Puts the only item of a sequence in its place.
    pub fn unwrap(&self, sequence: usize) -> Option<Splice> {
        let layout = self.layout;
        let (Kind::Sequence, [item]) =
            (&layout.nodes[sequence].kind, &layout.children[sequence][..])
        else {
            return None;
        };
        if layout.in_brackets(*item) || layout.key(sequence).is_none() {
            return Some(self.replace(sequence, &Value::of(layout, *item)));
        }
        let dash = layout.head(*item);
        let range = layout.line_start(dash)..layout.tail(*item);
        let lines = format!(
            "{} {}",
            &layout.text[range.start..dash],
            &layout.text[dash + 1..range.end]
        );
        let lines = lines
            .trim_start_matches(' ')
            .strip_prefix('\n')
            .unwrap_or(&lines);
        let from = layout.column(past_properties(layout.text, dash + 1));
        Some(splice(
            range,
            print::shifted(
                lines,
                from,
                layout.column(layout.head(sequence)) + self.style.mapping,
            ),
        ))
    }

    fn kept_comments(&self, range: Range<usize>, column: usize) -> String {
        self.layout
            .comments(range)
            .map(|comment| format!("{}{comment}\n", " ".repeat(column)))
            .collect()
    }

    /// For a place in the middle of a line.
    fn comments_before(&self, range: Range<usize>, column: usize) -> String {
        self.layout
            .comments(range)
            .map(|comment| format!(" {comment}\n{}", " ".repeat(column)))
            .collect()
    }
}
