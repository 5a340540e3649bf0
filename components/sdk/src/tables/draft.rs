//! A *draft* is a working copy of one block's text, which a table's entries edit one after another.
//!
//! Each entry sees the text that earlier entries produced. But each finding needs edits against the
//! original file, so that it can be applied alone. The draft therefore tracks both the current text
//! and the equivalent changes to the file. If two entries touch the same bytes, their changes are
//! merged into one that belongs to both findings.

use std::cell::OnceCell;
use std::ops::Range;
use std::rc::Rc;

use super::ignored::Ignored;
use crate::{Edit, Hcl, HclBody, HclEdit, Location, Refusal, Span, edit_hcl, stop};

/// A replacement for a byte range of the original file.
#[derive(Clone)]
pub struct FileChange {
    pub range: Range<usize>,
    pub text: String,
    /// The indexes of the findings that this change belongs to.
    pub findings: Vec<usize>,
}

/// A block's current text and the changes that produced it. Cloning is cheap, so an entry can be
/// tried on a copy and discarded if it fails.
#[derive(Clone)]
pub struct Draft {
    path: Rc<str>,
    /// The offset of the block in the file.
    start: usize,
    text: Rc<str>,
    parsed: Rc<OnceCell<Rc<ParsedBlock>>>,
    /// The changes so far, sorted by position and not overlapping.
    changes: Vec<FileChange>,
    /// The finding that new changes belong to.
    pub finding: usize,
}

/// The parsed form of a draft's current text.
pub struct ParsedBlock {
    pub text: Rc<str>,
    pub body: HclBody,
    pub comments: Vec<Span>,
    ignored: OnceCell<Ignored>,
}

/// A range of the current text, extended to cover every change that it overlaps.
struct WidenedRange {
    /// The indexes of the overlapped changes.
    changes: Range<usize>,
    in_text: Range<usize>,
    in_file: Range<usize>,
}

/// A position, as an offset in both the current text and the original file.
#[derive(Clone, Copy)]
struct Anchor {
    in_text: usize,
    in_file: usize,
}

impl FileChange {
    pub fn to_edit(&self, path: &str) -> Edit {
        Edit::replace(Location::new(path, self.range.clone()), &self.text)
    }
}

impl ParsedBlock {
    pub fn source(&self, span: Span) -> &str {
        &self.text[span.range()]
    }

    pub fn ignored(&self) -> &Ignored {
        self.ignored.get_or_init(|| Ignored::of(&self.body))
    }
}

impl Draft {
    pub fn new(path: &str, start: usize, text: &str) -> Self {
        Self {
            path: path.into(),
            start,
            text: text.into(),
            parsed: Rc::default(),
            changes: Vec::new(),
            finding: 0,
        }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn parsed(&self) -> Rc<ParsedBlock> {
        self.parsed.get_or_init(|| Rc::new(self.parse())).clone()
    }

    fn parse(&self) -> ParsedBlock {
        // The host has already parsed the whole file, so this only fails if a limit is exceeded.
        let hcl = Hcl::parse(&self.text).unwrap_or_else(|refusal| {
            stop(&format!(
                "it cannot read a block of {}. {}",
                self.path, refusal.cause
            ))
        });
        // The text is one top-level block, so the first body is that block's.
        let mut bodies = hcl.top.members.into_iter().flat_map(|block| block.bodies);
        ParsedBlock {
            text: self.text.clone(),
            body: bodies
                .next()
                .unwrap_or_else(|| stop("it found no block in a block's text")),
            comments: hcl.comments,
            ignored: OnceCell::new(),
        }
    }

    /// Applies an edit to the current text, and records it for the current finding.
    pub fn edit(&mut self, edit: HclEdit) -> Result<(), Refusal> {
        for splice in edit_hcl(&self.text, &[edit])?.splices {
            self.splice(splice.span.range(), &splice.text);
        }
        Ok(())
    }

    /// Applies changes whose ranges refer to the original file. Must be called before any other
    /// edit. If two changes overlap, the later one is kept.
    pub fn start_with(&mut self, mut changes: Vec<FileChange>) {
        if changes.is_empty() {
            return;
        }
        changes.sort_by_key(|change| (change.range.start, change.range.end));

        let mut text = self.text.to_string();
        // Apply the changes from the end backwards, so that earlier offsets stay valid.
        for change in changes.into_iter().rev() {
            let Range { start, end } = change.range;
            if self
                .changes
                .first()
                .is_none_or(|next| end <= next.range.start)
            {
                text.replace_range(start - self.start..end - self.start, &change.text);
                self.changes.insert(0, change);
            }
        }
        self.set_text(&text);
    }

    /// Adds the current finding to every change within `span` of the current text.
    pub fn share_changes_in(&mut self, span: Span) {
        let overlapped_changes = self.widen(&span.range()).changes;
        for change in &mut self.changes[overlapped_changes] {
            if !change.findings.contains(&self.finding) {
                change.findings.push(self.finding);
            }
        }
    }

    /// Maps a span of the current text to its location in the original file.
    pub fn location(&self, span: Span) -> Location {
        Location::new(&self.path, self.widen(&span.range()).in_file)
    }

    /// Returns the edits of `finding` and of every finding that shares a change with it, directly
    /// or transitively. Also returns the indexes of all those findings.
    pub fn edits_of(&self, finding: usize) -> (Vec<Edit>, Vec<usize>) {
        let mut findings = vec![finding];
        let mut next = 0;
        while let Some(&current) = findings.get(next) {
            next += 1;
            for change in self
                .changes
                .iter()
                .filter(|candidate| candidate.findings.contains(&current))
            {
                for other in &change.findings {
                    if !findings.contains(other) {
                        findings.push(*other);
                    }
                }
            }
        }

        let mut edits = Vec::new();
        for change in &self.changes {
            if change
                .findings
                .iter()
                .any(|candidate| findings.contains(candidate))
            {
                edits.push(change.to_edit(&self.path));
            }
        }
        (edits, findings)
    }

    /// Replaces a range of the current text, merging the replacement with any changes it overlaps.
    fn splice(&mut self, range: Range<usize>, new: &str) {
        let widened = self.widen(&range);
        let mut findings = Vec::new();
        for change in &self.changes[widened.changes.clone()] {
            findings.extend(
                change
                    .findings
                    .iter()
                    .filter(|candidate| **candidate != self.finding),
            );
        }
        findings.push(self.finding);

        let kept_before = &self.text[widened.in_text.start..range.start];
        let kept_after = &self.text[range.end..widened.in_text.end];
        let merged_change = FileChange {
            range: widened.in_file,
            text: [kept_before, new, kept_after].concat(),
            findings,
        };
        self.changes.splice(widened.changes, [merged_change]);
        self.set_text(&[&self.text[..range.start], new, &self.text[range.end..]].concat());
    }

    fn set_text(&mut self, text: &str) {
        self.text = text.into();
        self.parsed = Rc::default();
    }

    /// Extends a range of the current text to cover each change that it overlaps.
    ///
    /// For example, if `size` was replaced by `capacity`, the range of `pac` is extended to that of
    /// `capacity`, which maps to the range of `size` in the file.
    fn widen(&self, range: &Range<usize>) -> WidenedRange {
        let mut changes = 0..0;
        let mut in_text = range.clone();
        // Track the end of the last change before the range, and of the last change visited.
        let mut last_before_range = Anchor {
            in_text: 0,
            in_file: self.start,
        };
        let mut last_visited = last_before_range;

        for (index, change) in self.changes.iter().enumerate() {
            // The text between two changes is unchanged, so it has the same length in both.
            let start = last_visited.in_text + (change.range.start - last_visited.in_file);
            let end = start + change.text.len();
            // Treat two insertions at the same position as overlapping, since their order would
            // otherwise be undefined.
            let are_insertions = range.is_empty() && change.range.is_empty();
            let touches = are_insertions && (start..=end).contains(&range.start);
            let overlaps = touches || (start < range.end && range.start < end);
            let is_after_range = end > range.start || !changes.is_empty();
            if !overlaps && is_after_range {
                break;
            }

            last_visited = Anchor {
                in_text: end,
                in_file: change.range.end,
            };
            changes.end = index + 1;
            if overlaps {
                in_text = in_text.start.min(start)..in_text.end.max(end);
            } else {
                last_before_range = last_visited;
                changes.start = index + 1;
            }
        }

        let in_file = last_before_range.to_file(in_text.start)..last_visited.to_file(in_text.end);
        WidenedRange {
            changes,
            in_text,
            in_file,
        }
    }
}

impl Anchor {
    /// Maps an offset in the current text to the file. The offset must follow the anchor, with no
    /// change in between.
    fn to_file(self, offset: usize) -> usize {
        self.in_file + (offset - self.in_text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FILE: &str = "..0123456789";

    /// Lists every range up to an offset, with each of these texts.
    fn splices(last: usize, texts: &[&'static str]) -> Vec<(Range<usize>, &'static str)> {
        let mut combinations = Vec::new();
        for start in 0..=last {
            for end in start..=last {
                combinations.extend(texts.iter().map(|text| (start..end, *text)));
            }
        }
        combinations
    }

    fn check(splices: [&(Range<usize>, &str); 3]) {
        let mut draft = Draft::new("f", 2, &FILE[2..]);
        for (range, text) in splices {
            if range.end <= draft.text.len() {
                draft.splice(range.clone(), text);
            }
        }

        let mut edited = FILE.to_owned();
        for change in draft.changes.iter().rev() {
            edited.replace_range(change.range.clone(), &change.text);
        }
        assert_eq!(&edited[2..], draft.text());
        assert!(
            draft
                .changes
                .is_sorted_by(|one, next| one.range.end <= next.range.start)
        );
    }

    #[test]
    fn the_edits_always_give_the_present_text() {
        for first in splices(6, &["", "ab"]) {
            for second in splices(4, &["", "c"]) {
                for third in splices(2, &["d"]) {
                    check([&first, &second, &third]);
                }
            }
        }
    }
}
