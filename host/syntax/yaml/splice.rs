//! Computes the text replacements (*splices*) that implement each kind of YAML edit.
//!
//! [`passes`](super::passes) resolves an edit's path and calls [`Splicer`] with the index of the
//! node. An *entry* is a `key: value` pair or a `- value` item, identified by the index of its
//! value. Comments inside removed text are preserved on their own lines.

use std::cmp::Reverse;
use std::ops::Range;

use super::layout::Layout;
use super::print::{self, Style};
use super::scan::{Indicator, skip_properties};
use super::value::{Value, reads_as_string};
use super::{NodeKind, YamlStep};

/// A replacement of the bytes in `range` with `text`.
#[derive(Clone, PartialEq)]
pub(super) struct Splice {
    range: Range<usize>,
    text: String,
}

impl Splice {
    fn new(range: Range<usize>, text: impl Into<String>) -> Self {
        Self {
            range,
            text: text.into(),
        }
    }

    fn insert(offset: usize, text: String) -> Self {
        Self::new(offset..offset, text)
    }

    /// Returns a key that sorts splices by position.
    ///
    /// For insertions at the same offset, more deeply indented text comes first, and then sequence
    /// items before mapping keys. This keeps each insertion attached to its own collection.
    fn sort_key(&self) -> impl Ord + use<> {
        let margin = self.text.len() - self.text.trim_start_matches(' ').len();
        let is_key = !self.text.trim_start().starts_with('-');
        (self.range.start, self.range.end, Reverse(margin), is_key)
    }
}

/// Applies the splices to `text`. Returns `None` if two of them overlap.
pub(super) fn apply_splices(text: &str, mut splices: Vec<Splice>) -> Option<String> {
    splices.sort_by_key(Splice::sort_key);

    let mut result = String::new();
    let mut copied_to = 0;
    for splice in splices {
        // If this splice overlaps the previous one, the range is reversed and `get` fails.
        result.push_str(text.get(copied_to..splice.range.start)?);
        result.push_str(&splice.text);
        copied_to = splice.range.end;
    }
    result.push_str(text.get(copied_to..)?);
    Some(result)
}

/// The end of a collection at which new entries are inserted.
#[derive(Clone, Copy)]
pub(super) enum Side {
    Start,
    End,
}

/// How to treat the comments of a removed entry.
#[derive(Clone, Copy, PartialEq)]
enum Comments {
    /// Leave the comments where the entry was.
    Keep,
    /// Remove the comments, because they are copied to the entry's new position.
    Move,
}

/// Makes the splices for one document.
pub(super) struct Splicer<'l> {
    pub layout: &'l Layout<'l>,
    pub style: Style,
}

impl Splicer<'_> {
    /// Replaces the value of `node` with `value`, preserving the quoting style where possible.
    pub fn replace(&self, node: usize, value: &Value) -> Splice {
        let layout = self.layout;
        let span = layout.tree.nodes[node].span;
        // The top node has no `:` or `-` before it, so the whole document is printed anew.
        if layout.tree.nodes[node].parent.is_none() {
            let document = self.style.print_block(value, layout.column(span.start));
            return Splice::new(span.range(), document.trim());
        }

        let in_brackets = layout.in_brackets(node);
        let from = if in_brackets {
            span.start
        } else {
            layout.after_indicator(node)
        };
        // Skip an anchor or a tag, as in `a: &name 1`. If the value is omitted, the skip runs on
        // into the next entry, so stop it at the value's end.
        let old_start = skip_properties(layout.text, from).min(span.end);
        let old_text = &layout.text[old_start..span.end];

        // For a single-line value, replace only the old value, preserving its anchor and comment.
        let line = match print_in_same_quotes(value, old_text) {
            Some(quoted) => Some(quoted),
            None if in_brackets => Some(print::print_flow(value)),
            None => print::print_inline(value),
        };
        if let Some(line) = line {
            // The value is omitted, as in `key:`, so there is no space after the colon yet.
            if old_text.is_empty() {
                return Splice::insert(span.end, format!(" {line}"));
            }
            if in_brackets || !layout.text[from..span.end].contains('\n') {
                return Splice::new(old_start..span.end, line);
            }
        }

        // Otherwise replace everything from the `:` or `-` to the end of the value's last line.
        let range = from..layout.line_end(span.end);
        let column = layout.entry_column(node);
        let lines = self
            .style
            .print_after(layout.indicator_of(node), value, column);
        let comments = self.print_comment_lines(range.clone(), column);
        Splice::new(range, lines + &comments)
    }

    /// Inserts `new_entries` at the start or the end of a collection.
    pub fn extend(&self, collection: usize, new_entries: &Value, side: Side) -> Splice {
        let layout = self.layout;
        let children = &layout.tree.children[collection];
        // The collection is `[]` or `{}`, so there is no entry to line up with.
        let (Some(&first), Some(&last)) = (children.first(), children.last()) else {
            return self.replace(collection, new_entries);
        };

        if layout.in_brackets(last) {
            let flow_text = print::print_flow(new_entries);
            // Strip the printed brackets: `[a, b]` becomes `a, b`.
            let entries = &flow_text[1..flow_text.len() - 1];
            return match side {
                Side::Start => {
                    Splice::insert(layout.tree.nodes[first].span.start, format!("{entries}, "))
                }
                Side::End => {
                    Splice::insert(layout.tree.nodes[last].span.end, format!(", {entries}"))
                }
            };
        }

        let offset = match side {
            Side::Start => layout.entry_lines_start(first),
            Side::End => layout.entry_lines_end(last),
        };
        let lines = self
            .style
            .print_block(new_entries, layout.entry_column(last));
        Splice::insert(offset, lines)
    }

    /// Removes the entry of a value, and keeps its comments. Returns `None` for the top node.
    pub fn remove(&self, value: usize) -> Option<Splice> {
        self.remove_entry(value, Comments::Keep)
    }

    fn remove_entry(&self, value: usize, comments: Comments) -> Option<Splice> {
        let layout = self.layout;
        let parent = layout.tree.nodes[value].parent?;
        let previous = self.neighbour(value, Side::Start);
        let next = self.neighbour(value, Side::End);

        let start = layout.entry_start(value);
        let end = layout.tree.nodes[value].span.end;
        let column = layout.column(start);

        // In a flow collection (`[a, b]` or `{a: 1}`), also remove one adjacent comma.
        if layout.in_brackets(value) {
            let range = match (previous, next) {
                (_, Some(next)) => start..layout.entry_start(next),
                (Some(previous), None) => layout.tree.nodes[previous].span.end..end,
                (None, None) => start..end,
            };
            return Some(self.remove_within_line(range, column));
        }

        // A block with no entries would read as null, so it becomes `{}` or `[]`.
        if previous.is_none() && next.is_none() {
            let empty = match layout.indicator_of(value) {
                Indicator::Colon => Value::Mapping(Vec::new()),
                Indicator::Dash => Value::block_sequence(Vec::new()),
            };
            return Some(self.replace(parent, &empty));
        }

        // The entry shares its line with a dash, as in `- a: 1`, so the next one moves up.
        if let Some(next) = next
            && !layout.starts_line(start)
        {
            return Some(self.remove_within_line(start..layout.entry_start(next), column));
        }

        if comments == Comments::Move {
            let range = layout.entry_lines_start(value)..layout.entry_lines_end(value);
            return Some(Splice::new(range, ""));
        }

        let range = layout.line_start(start)..layout.line_end(end);
        let kept_comments = self.print_comment_lines(range.clone(), column);
        Some(Splice::new(range, kept_comments))
    }

    /// Moves the value of `source` to the existing entry `target`, and removes the source entry.
    ///
    /// Between block mappings, the source lines are copied with their comments and formatting.
    /// Otherwise the value is printed from its data.
    pub fn transfer(&self, source: usize, target: usize) -> Option<Vec<Splice>> {
        let layout = self.layout;
        if let Some(source_key) = layout.key_of(source)
            && let Some(target_key) = layout.key_of(target)
            && self.can_move_lines(source, target)
        {
            let copy = self.copy_lines(source_key, source, target_key, target);
            return Some(vec![copy, self.remove_entry(source, Comments::Move)?]);
        }

        let copy = self.replace(target, &Value::from_node(layout, source));
        Some(vec![copy, self.remove(source)?])
    }

    /// Returns whether `source` can be moved as whole lines without leaving its mapping empty.
    fn can_move_lines(&self, source: usize, target: usize) -> bool {
        let layout = self.layout;
        let has_neighbour = self.neighbour(source, Side::Start).is_some()
            || self.neighbour(source, Side::End).is_some();

        has_neighbour
            && !layout.in_brackets(source)
            && !layout.in_brackets(target)
            && layout.starts_line(layout.entry_start(source))
    }

    /// Replaces the `target` entry with the lines of `source`, reindented and under the target's
    /// key.
    fn copy_lines(
        &self,
        source_key: usize,
        source: usize,
        target_key: usize,
        target: usize,
    ) -> Splice {
        let layout = self.layout;
        let source_key = layout.tree.nodes[source_key].span;
        let target_key = layout.tree.nodes[target_key].span;
        let source_column = layout.column(source_key.start);
        let target_column = layout.column(target_key.start);

        let first_line_end = layout.line_end(source_key.end);
        let comments_above = layout.entry_lines_start(source)..layout.line_start(source_key.start);
        let remaining_lines = first_line_end..layout.entry_lines_end(source);
        let target_lines = layout.line_start(target_key.start)
            ..layout.line_end(layout.tree.nodes[target].span.end);

        // Assemble, in order: the target's own comments, the comments above the source, the
        // target's line through its key, the source's line after its key, and its later lines.
        let mut text = self.print_comment_lines(target_lines.clone(), target_column);
        text += &print::reindent(&layout.text[comments_above], source_column, target_column);
        text += &layout.text[target_lines.start..target_key.end];
        text += &layout.text[source_key.end..first_line_end];
        text += &print::reindent(&layout.text[remaining_lines], source_column, target_column);
        Splice::new(target_lines, text)
    }

    /// Renames the key of `value`. Returns `None` unless it is in a mapping and `new_step` is a
    /// key.
    pub fn rename(&self, value: usize, new_step: &YamlStep) -> Option<Splice> {
        let YamlStep::Key(new_key) = new_step else {
            return None;
        };
        let old_key = self.layout.key_of(value)?;

        let range = self.layout.tree.nodes[old_key].span.range();
        Some(Splice::new(range, print::print_key(new_key)))
    }

    /// Replaces a single-item sequence with its item. Returns `None` for any other node.
    ///
    /// ```text
    /// disk:                  disk:
    ///   - size: 1      ->      size: 1
    ///     type: ssd            type: ssd
    /// ```
    pub fn unwrap_sequence(&self, sequence: usize) -> Option<Splice> {
        let layout = self.layout;
        if layout.tree.nodes[sequence].kind != NodeKind::Sequence {
            return None;
        }
        let [item] = layout.tree.children[sequence][..] else {
            return None;
        };
        // Only a block sequence under a key keeps its lines. For `[item]`, a top-level sequence or
        // a sequence in a sequence, print the item from its data.
        if layout.in_brackets(item) || layout.key_of(sequence).is_none() {
            return Some(self.replace(sequence, &Value::from_node(layout, item)));
        }

        // Blank out the dash, and drop its line if nothing else is on it.
        let dash = layout.entry_start(item);
        let range = layout.line_start(dash)..layout.entry_lines_end(item);
        let before_dash = &layout.text[range.start..dash];
        let after_dash = &layout.text[dash + 1..range.end];
        let without_dash = format!("{before_dash} {after_dash}");
        let lines = match without_dash.trim_start_matches(' ').strip_prefix('\n') {
            Some(later_lines) => later_lines,
            None => &without_dash,
        };

        // Shift the item's content from its column after the dash to one level below the key.
        let old_column = layout.column(skip_properties(layout.text, dash + 1));
        let new_column = layout.entry_column(sequence) + self.style.mapping_indent;
        let reindented = print::reindent(lines, old_column, new_column);
        Some(Splice::new(range, reindented))
    }

    /// Returns the value of the previous (`Side::Start`) or next (`Side::End`) entry.
    fn neighbour(&self, value: usize, side: Side) -> Option<usize> {
        // A mapping's children alternate between keys and values, so skip over the key.
        let distance = match self.layout.indicator_of(value) {
            Indicator::Colon => 2,
            Indicator::Dash => 1,
        };
        match side {
            Side::Start => self.layout.sibling(value, -distance),
            Side::End => self.layout.sibling(value, distance),
        }
    }

    /// Prints the comments in `range` as whole lines that start in `column`.
    fn print_comment_lines(&self, range: Range<usize>, column: usize) -> String {
        let margin = " ".repeat(column);
        let mut lines = String::new();
        for comment in self.layout.comments_in(range) {
            lines.push_str(&format!("{margin}{comment}\n"));
        }
        lines
    }

    /// Removes a range that starts in the middle of a line, and keeps the comments in it.
    ///
    /// After each comment, the text continues in `column` of the next line.
    fn remove_within_line(&self, range: Range<usize>, column: usize) -> Splice {
        let margin = " ".repeat(column);
        let mut kept_comments = String::new();
        for comment in self.layout.comments_in(range.clone()) {
            kept_comments.push_str(&format!(" {comment}\n{margin}"));
        }
        Splice::new(range, kept_comments)
    }
}

/// Prints a string of one line in the quotes that `old_text` has. Returns `None` if it has none.
fn print_in_same_quotes(value: &Value, old_text: &str) -> Option<String> {
    let Value::Scalar { text, bare } = value else {
        return None;
    };
    // Quotes would turn a bare `1` or `true` into a string.
    let is_string = !bare || reads_as_string(text);
    if !is_string || text.contains('\n') {
        return None;
    }

    match old_text.chars().next()? {
        '"' => Some(print::double_quote(text)),
        '\'' => Some(print::single_quote(text)),
        _ => None,
    }
}
