//! One block's text as entries change it, and the edits to the file that this comes to.
//!
//! Each entry works on the text that the entries before it have left. But each finding needs edits
//! in terms of the file, so that it can be applied alone. The draft keeps both. Where two entries
//! touch the same bytes their changes become one, which belongs to both findings.

use std::cell::OnceCell;
use std::ops::Range;
use std::rc::Rc;

use super::ignored::Ignored;
use crate::{Edit, Hcl, HclBody, HclEdit, Location, Refusal, Span, edit_hcl, stop};

/// New text for a range of the file.
#[derive(Clone)]
pub struct FileChange {
    pub range: Range<usize>,
    pub text: String,
    /// The indexes of the findings that made it.
    pub findings: Vec<usize>,
}

/// It is cheap to copy, so that an entry can be tried.
#[derive(Clone)]
pub struct Draft {
    path: Rc<str>,
    /// Where the block starts in the file.
    start: usize,
    text: Rc<str>,
    parsed: Rc<OnceCell<Rc<ParsedBlock>>>,
    /// In order, and apart.
    changes: Vec<FileChange>,
    /// The finding that new changes belong to.
    pub finding: usize,
}

/// The present text of a draft, as the host has read it.
pub struct ParsedBlock {
    pub text: Rc<str>,
    pub body: HclBody,
    pub comments: Vec<Span>,
    ignored: OnceCell<Ignored>,
}

/// A range of the present text, widened to the changes that it runs into.
struct Widened {
    /// The indexes of those changes.
    changes: Range<usize>,
    in_text: Range<usize>,
    in_file: Range<usize>,
}

/// One place, as an offset in the present text and in the file.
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
        // The host has read the whole file, so only a limit can be in the way.
        let hcl = Hcl::parse(&self.text).unwrap_or_else(|refusal| {
            stop(&format!(
                "it cannot read a block of {}. {}",
                self.path, refusal.cause
            ))
        });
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

    /// Has the host make an edit to the present text.
    pub fn edit(&mut self, edit: HclEdit) -> Result<(), Refusal> {
        for splice in edit_hcl(&self.text, &[edit])?.splices {
            self.splice(splice.span.range(), &splice.text);
        }
        Ok(())
    }

    /// Takes in changes that are in terms of the file. They must come before any other. Of two that
    /// overlap, the later one is kept.
    pub fn start_with(&mut self, mut changes: Vec<FileChange>) {
        if changes.is_empty() {
            return;
        }
        changes.sort_by_key(|change| (change.range.start, change.range.end));

        let mut text = self.text.to_string();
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

    /// Makes the changes in a span of the present text belong to the present finding too.
    pub fn share_changes_in(&mut self, span: Span) {
        let inside = self.widen(&span.range()).changes;
        for change in &mut self.changes[inside] {
            if !change.findings.contains(&self.finding) {
                change.findings.push(self.finding);
            }
        }
    }

    /// Returns the place in the file that a span of the present text came from.
    pub fn location(&self, span: Span) -> Location {
        Location::new(&self.path, self.widen(&span.range()).in_file)
    }

    /// Returns the edits of one finding and of all that share an edit with it, and those findings.
    pub fn edits_of(&self, finding: usize) -> (Vec<Edit>, Vec<usize>) {
        let mut findings = vec![finding];
        let mut next = 0;
        while let Some(&current) = findings.get(next) {
            next += 1;
            for change in self
                .changes
                .iter()
                .filter(|own| own.findings.contains(&current))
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
            if change.findings.iter().any(|own| findings.contains(own)) {
                edits.push(change.to_edit(&self.path));
            }
        }
        (edits, findings)
    }

    /// Puts new text in a range of the present text.
    fn splice(&mut self, range: Range<usize>, new: &str) {
        let widened = self.widen(&range);
        let mut findings = Vec::new();
        for change in &self.changes[widened.changes.clone()] {
            findings.extend(change.findings.iter().filter(|own| **own != self.finding));
        }
        findings.push(self.finding);

        let kept_before = &self.text[widened.in_text.start..range.start];
        let kept_after = &self.text[range.end..widened.in_text.end];
        let joined = FileChange {
            range: widened.in_file,
            text: [kept_before, new, kept_after].concat(),
            findings,
        };
        self.changes.splice(widened.changes, [joined]);
        self.set_text(&[&self.text[..range.start], new, &self.text[range.end..]].concat());
    }

    fn set_text(&mut self, text: &str) {
        self.text = text.into();
        self.parsed = Rc::default();
    }

    /// Widens a range of the present text so that it cuts no change in two.
    ///
    /// If `size` has become `capacity`, the range of `pac` widens to that of `capacity`, which in
    /// the file is that of `size`.
    fn widen(&self, range: &Range<usize>) -> Widened {
        let mut changes = 0..0;
        let mut in_text = range.clone();
        // The end of the last change before the range, and of the last that was passed at all.
        let mut before = Anchor {
            in_text: 0,
            in_file: self.start,
        };
        let mut passed = before;

        for (index, change) in self.changes.iter().enumerate() {
            let start = passed.in_text + (change.range.start - passed.in_file);
            let end = start + change.text.len();
            // Two insertions at one place would have no order.
            let are_insertions = range.is_empty() && change.range.is_empty();
            let touches = are_insertions && (start..=end).contains(&range.start);
            let overlaps = touches || (start < range.end && range.start < end);
            let lies_after = end > range.start || !changes.is_empty();
            if !overlaps && lies_after {
                break;
            }

            passed = Anchor {
                in_text: end,
                in_file: change.range.end,
            };
            changes.end = index + 1;
            if overlaps {
                in_text = in_text.start.min(start)..in_text.end.max(end);
            } else {
                before = passed;
                changes.start = index + 1;
            }
        }

        let in_file = before.to_file(in_text.start)..passed.to_file(in_text.end);
        Widened {
            changes,
            in_text,
            in_file,
        }
    }
}

impl Anchor {
    /// Maps an offset of the present text that follows the anchor with no change between them.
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
        let mut all = Vec::new();
        for start in 0..=last {
            for end in start..=last {
                all.extend(texts.iter().map(|text| (start..end, *text)));
            }
        }
        all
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
