//! One block's text as entries change it, and the edits to the file that this comes to.

use std::cell::OnceCell;
use std::rc::Rc;

use super::hcl::{self, Item, Range};
use crate::{Edit, Location};

/// New text for a range of the file.
#[derive(Clone)]
pub struct Change {
    pub range: Range,
    pub text: String,
    /// The findings that made it.
    pub causes: Vec<usize>,
}

/// Cheap to copy, so that an entry can be tried.
#[derive(Clone)]
pub struct Draft {
    pub path: Rc<str>,
    /// Where the block starts in the file.
    start: usize,
    text: Rc<str>,
    tree: Rc<OnceCell<Rc<Item>>>,
    /// In order, and apart.
    changes: Vec<Change>,
    /// The finding that new changes belong to.
    pub cause: usize,
}

impl Change {
    pub fn edit(&self, path: &str) -> Edit {
        Edit::replace(Location::new(path, self.range.clone()), &self.text)
    }
}

impl Draft {
    pub fn new(path: &str, start: usize, text: &str) -> Self {
        Self {
            path: path.into(),
            start,
            text: text.into(),
            tree: Rc::default(),
            changes: Vec::new(),
            cause: 0,
        }
    }

    /// Takes in changes that were made to the file's own text. They must come before any other.
    pub fn seed(&mut self, mut changes: Vec<Change>) {
        changes.sort_by_key(|change| (change.range.start, change.range.end));
        let mut text = self.text.to_string();
        for change in changes.into_iter().rev() {
            if self
                .changes
                .first()
                .is_none_or(|next| change.range.end <= next.range.start)
            {
                text.replace_range(
                    change.range.start - self.start..change.range.end - self.start,
                    &change.text,
                );
                self.changes.insert(0, change);
            }
        }
        (self.text, self.tree) = (text.into(), Rc::default());
    }

    pub fn text(&self) -> Rc<str> {
        self.text.clone()
    }

    pub fn tree(&self) -> Rc<Item> {
        self.tree
            .get_or_init(|| Rc::new(Item::parse(&self.text)))
            .clone()
    }

    /// Where a range of the present text came from.
    pub fn location(&self, range: &Range) -> Location {
        Location::new(&self.path, self.widened(range).2)
    }

    /// The changes that a range runs into, the range with them, and the same in the file.
    fn widened(&self, range: &Range) -> (Range, Range, Range) {
        let (mut touched, mut whole) = (0..0, range.clone());
        // The ends of the last change passed, in the present text and in the file.
        let (mut before, mut last) = ((0, self.start), (0, self.start));
        for (index, change) in self.changes.iter().enumerate() {
            let start = last.0 + (change.range.start - last.1);
            let end = start + change.text.len();
            // Two insertions at one place would have no order.
            let joins =
                range.is_empty() && change.range.is_empty() && (start..=end).contains(&range.start);
            let overlaps = joins || (start < range.end && range.start < end);
            if !overlaps && (end > range.start || !touched.is_empty()) {
                break;
            }
            last = (end, change.range.end);
            touched.end = index + 1;
            match overlaps {
                true => whole = whole.start.min(start)..whole.end.max(end),
                false => (before, touched.start) = (last, index + 1),
            }
        }
        let in_file = before.1 + (whole.start - before.0)..last.1 + (whole.end - last.0);
        (touched, whole, in_file)
    }

    pub fn splice(&mut self, range: Range, new: &str) {
        let (touched, whole, in_file) = self.widened(&range);
        let mut causes: Vec<usize> = self.changes[touched.clone()]
            .iter()
            .flat_map(|it| it.causes.clone())
            .collect();
        causes.retain(|cause| *cause != self.cause);
        causes.push(self.cause);
        let text = [
            &self.text[whole.start..range.start],
            new,
            &self.text[range.end..whole.end],
        ]
        .concat();
        self.changes.splice(
            touched,
            [Change {
                range: in_file,
                text,
                causes,
            }],
        );
        self.text = [&self.text[..range.start], new, &self.text[range.end..]]
            .concat()
            .into();
        self.tree = Rc::default();
    }

    /// Leaves the old text untouched if the new one only surrounds it, so that other edits to it still apply.
    pub fn replace(&mut self, range: Range, new: &str) {
        match new
            .split_once(&self.text[range.clone()])
            .filter(|_| new.matches(&self.text[range.clone()]).count() == 1)
        {
            Some((before, after)) => {
                for (at, text) in [(range.end, after), (range.start, before)] {
                    if !text.is_empty() {
                        self.splice(at..at, text);
                    }
                }
            }
            None => self.splice(range, new),
        }
    }

    /// The edits of one finding and of all that share an edit with it, and those findings.
    pub fn edits_of(&self, cause: usize) -> (Vec<Edit>, Vec<usize>) {
        let mut causes = vec![cause];
        let shares =
            |change: &&Change, causes: &[usize]| change.causes.iter().any(|it| causes.contains(it));
        while let Some(more) = (self.changes.iter().filter(|change| shares(change, &causes)))
            .find_map(|change| change.causes.iter().find(|it| !causes.contains(it)))
        {
            causes.push(*more);
        }
        let edits = self
            .changes
            .iter()
            .filter(|change| shares(change, &causes))
            .map(|change| change.edit(&self.path));
        (edits.collect(), causes)
    }

    /// One level of indentation, as this block has it.
    pub fn unit(&self) -> String {
        let first = self
            .tree()
            .items
            .first()
            .map_or("", |item| hcl::indent_at(&self.text, item.span.start));
        if first.is_empty() { "  " } else { first }.to_owned()
    }

    /// New text, indented for the line at an offset.
    pub fn laid_out(&self, at: usize, text: &str) -> String {
        hcl::laid_out(text, hcl::indent_at(&self.text, at), &self.unit())
    }

    /// Takes out an argument or a block, and leaves its comments.
    pub fn remove(&mut self, range: Range) {
        let text = self.text();
        match hcl::comments(&text[range.clone()])
            .collect::<Vec<_>>()
            .join("\n")
        {
            kept if kept.is_empty() => self.cut(range),
            kept => self.splice(range.clone(), &self.laid_out(range.start, &kept)),
        }
    }

    /// Takes out a range, with its lines if nothing else is on them, and a blank line that would be left over.
    pub fn cut(&mut self, range: Range) {
        let text = self.text();
        let next_line = |at: usize| {
            text[at..]
                .find('\n')
                .map_or(text.len(), |found| at + found + 1)
        };
        let (start, end) = (hcl::line_start(&text, range.start), next_line(range.end));
        if start == 0
            || !text[start..range.start].trim().is_empty()
            || !text[range.end..end].trim().is_empty()
        {
            let rest = text[range.end..].trim_start_matches([' ', '\t']);
            return self.splice(range.start..text.len() - rest.len(), "");
        }
        let (above, below) = (hcl::line_start(&text, start - 1), next_line(end));
        self.splice(
            match (text[above..start].trim(), text[end..below].trim()) {
                ("", "" | "}") => above..end,
                (line, "") if line.ends_with('{') => start..below,
                _ => start..end,
            },
            "",
        );
    }

    /// Adds an argument after the leading ones of the block that starts at `block`, or a block at its end.
    pub fn insert(&mut self, block: usize, new: &str, is_block: bool) {
        self.open_up(block);
        let (text, tree) = (self.text(), self.tree());
        let body = tree.starting_at(block);
        let indent = format!("{}{}", hcl::indent_at(&text, block), self.unit());
        let lines = format!("{indent}{}\n", hcl::laid_out(new, &indent, &self.unit()));
        let gap = if body.items.is_empty() { "" } else { "\n" };
        let after = |at: usize| text[at..].find('\n').map_or(at, |found| at + found + 1);
        let leading = body
            .items
            .iter()
            .take_while(|item| !item.is_block && item.name != "depends_on")
            .last();
        let (at, lines) = match leading {
            _ if is_block => (
                hcl::line_start(&text, body.inside.end),
                format!("{gap}{lines}"),
            ),
            Some(last) => (after(last.span.end), lines),
            None => (after(body.inside.start), format!("{lines}{gap}")),
        };
        self.splice(at..at, &lines);
    }

    /// Puts the braces of a one-line block on lines of their own.
    pub fn open_up(&mut self, block: usize) {
        let (text, tree) = (self.text(), self.tree());
        let inside = tree.starting_at(block).inside.clone();
        if !text[inside.start..hcl::line_start(&text, inside.end).max(inside.start)].is_empty()
            && text[hcl::line_start(&text, inside.end)..inside.end]
                .trim()
                .is_empty()
        {
            return;
        }
        let indent = hcl::indent_at(&text, block);
        match text[inside.clone()].trim() {
            "" => self.splice(inside, &format!("\n{indent}")),
            only => self.splice(
                inside,
                &format!("\n{indent}{}{only}\n{indent}", self.unit()),
            ),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_edits_always_give_the_present_text() {
        let file = "..0123456789";
        let ranges = |length: usize| {
            (0..=length).flat_map(move |start| (start..=length).map(move |end| start..end))
        };
        for (first, one) in ranges(6).flat_map(|range| ["", "ab"].map(|text| (range.clone(), text)))
        {
            for (second, two) in
                ranges(4).flat_map(|range| ["", "c"].map(|text| (range.clone(), text)))
            {
                for third in ranges(2) {
                    let mut draft = Draft::new("f", 2, &file[2..]);
                    [(first.clone(), one), (second.clone(), two)]
                        .into_iter()
                        .for_each(|(at, it)| draft.splice(at, it));
                    if third.end <= draft.text.len() {
                        draft.splice(third, "d");
                    }
                    let mut edited = file.to_owned();
                    draft
                        .changes
                        .iter()
                        .rev()
                        .for_each(|it| edited.replace_range(it.range.clone(), &it.text));
                    assert_eq!(&edited[2..], &*draft.text);
                    assert!(
                        draft
                            .changes
                            .is_sorted_by(|one, next| one.range.end <= next.range.start)
                    );
                }
            }
        }
    }
}
