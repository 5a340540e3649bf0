//! Where the parts of one document lie in its text, which has `\n` line breaks and ends with one.

use std::collections::HashSet;
use std::ops::Range;

use super::print::Style;
use super::{Kind, Node, Step};

pub struct Layout<'t> {
    pub text: &'t str,
    pub nodes: Vec<Node>,
    pub children: Vec<Vec<usize>>,
    /// Each node's position among its parent's children.
    positions: Vec<usize>,
    comments: Vec<Range<usize>>,
}

/// The first `mark` from `from` that is in no comment, anchor or tag. Only punctuation may come before it.
pub fn indicator(text: &str, from: usize, mark: char) -> Option<usize> {
    let mut at = from;
    loop {
        at = past_properties(text, at);
        match text[at..].chars().next()? {
            found if found == mark => return Some(at),
            ':' | '-' if mark == '-' => at += 1,
            _ => return None,
        }
    }
}

/// Skips blanks, comments, anchors and tags.
pub fn past_properties(text: &str, from: usize) -> usize {
    let mut rest = text[from..].trim_start();
    loop {
        let end = match rest.chars().next() {
            Some('#') => rest.find('\n'),
            Some('&' | '!') => rest.find(char::is_whitespace),
            _ => return text.len() - rest.len(),
        };
        rest = rest[end.unwrap_or(rest.len())..].trim_start();
    }
}

impl<'t> Layout<'t> {
    pub fn new(text: &'t str) -> Result<Self, String> {
        let [nodes] =
            <[_; 1]>::try_from(super::parse(text)?).map_err(|_| "it is not one document")?;
        let children = super::children(&nodes);
        let mut positions = vec![0; nodes.len()];
        children
            .iter()
            .flat_map(|all| all.iter().enumerate())
            .for_each(|(at, child)| positions[*child] = at);
        let scalars = nodes
            .iter()
            .filter(|node| matches!(node.kind, Kind::Scalar(_)))
            .map(|node| node.span.range());
        let (mut comments, mut from) = (Vec::new(), 0);
        for scalar in scalars.chain(std::iter::once(text.len()..text.len())) {
            while let Some(start) = text
                .get(from..scalar.start)
                .and_then(|gap| gap.find('#'))
                .map(|at| from + at)
            {
                from = text[start..]
                    .find('\n')
                    .map_or(text.len(), |length| start + length);
                comments.push(start..from);
            }
            from = from.max(scalar.end);
        }
        Ok(Self {
            text,
            nodes,
            children,
            positions,
            comments,
        })
    }

    pub fn follow(&self, index: usize) -> usize {
        if let Kind::Alias(anchored) = self.nodes[index].kind {
            anchored
        } else {
            index
        }
    }

    /// A mapping's keys and values. Of two equal keys the last counts, and `<<` fills in what is missing.
    pub fn entries(&self, mapping: usize) -> Vec<(&str, usize)> {
        let pairs = self.children[mapping].chunks_exact(2).filter_map(|pair| {
            match &self.nodes[self.follow(pair[0])].kind {
                Kind::Scalar(key) => Some((key.as_str(), pair[1])),
                _ => None,
            }
        });
        let (merged, own): (Vec<_>, Vec<_>) = pairs.partition(|(key, _)| *key == "<<");
        let mut seen = HashSet::new();
        let mut entries: Vec<_> = own
            .into_iter()
            .rev()
            .filter(|(key, _)| seen.insert(*key))
            .collect();
        entries.reverse();
        let sources = merged
            .into_iter()
            .map(|(_, value)| self.follow(value))
            .flat_map(|value| match self.nodes[value].kind {
                Kind::Sequence => self.children[value]
                    .iter()
                    .map(|item| self.follow(*item))
                    .collect(),
                _ => vec![value],
            });
        let inherited = sources
            .filter(|it| self.nodes[*it].kind == Kind::Mapping)
            .flat_map(|it| self.entries(it));
        entries.extend(inherited.filter(|(key, _)| seen.insert(*key)));
        entries
    }

    fn value(&self, mapping: usize, key: &str) -> Option<usize> {
        let own = |key: &str| {
            let is_key = |node: usize| matches!(&self.nodes[self.follow(node)].kind, Kind::Scalar(text) if text == key);
            self.children[mapping]
                .chunks_exact(2)
                .rfind(|pair| is_key(pair[0]))
                .map(|pair| pair[1])
        };
        let merged = || {
            own("<<").and_then(|_| {
                self.entries(mapping)
                    .iter()
                    .find(|it| it.0 == key)
                    .map(|it| it.1)
            })
        };
        own(key).filter(|_| key != "<<").or_else(merged)
    }

    /// The last node that a path reaches, and how many steps lead there.
    pub fn walk(&self, path: &[Step]) -> (usize, usize) {
        let mut node = 0;
        for (depth, step) in path.iter().enumerate() {
            let holder = self.follow(node);
            let next = match (&self.nodes[holder].kind, step) {
                (Kind::Mapping, Step::Key(key)) => self.value(holder, key),
                (Kind::Sequence, Step::Index(index)) => self.children[holder].get(*index).copied(),
                _ => None,
            };
            match next {
                Some(next) => node = next,
                None => return (holder, depth),
            }
        }
        (node, path.len())
    }

    /// The node `offset` places from this one in their collection.
    pub fn sibling(&self, index: usize, offset: isize) -> Option<usize> {
        self.children[self.nodes[index].parent?]
            .get(self.positions[index].checked_add_signed(offset)?)
            .copied()
    }

    pub fn key(&self, value: usize) -> Option<usize> {
        self.nodes[value]
            .parent
            .filter(|it| self.nodes[*it].kind == Kind::Mapping)
            .and_then(|_| self.sibling(value, -1))
    }

    pub fn in_brackets(&self, index: usize) -> bool {
        std::iter::successors(self.nodes[index].parent, |it| self.nodes[*it].parent)
            .any(|it| !self.nodes[it].bare)
    }

    /// Just past the `:` or `-` that introduces a node.
    pub fn slot(&self, index: usize) -> usize {
        let Some(parent) = self.nodes[index].parent else {
            return self.nodes[index].span.start;
        };
        let from = self
            .sibling(index, -1)
            .map_or_else(|| self.slot(parent), |before| self.nodes[before].span.end);
        let mark = if self.key(index).is_some() { ':' } else { '-' };
        indicator(self.text, from, mark).map_or(self.nodes[index].span.start, |at| at + 1)
    }

    /// Where a value's entry starts: at its key, at its dash, or at itself between brackets.
    pub fn head(&self, index: usize) -> usize {
        match self.key(index) {
            Some(key) => self.nodes[key].span.start,
            None if self.in_brackets(index) => self.nodes[index].span.start,
            None => self.slot(index).saturating_sub(1),
        }
    }

    pub fn line_start(&self, at: usize) -> usize {
        self.text[..at].rfind('\n').map_or(0, |found| found + 1)
    }

    pub fn line_end(&self, at: usize) -> usize {
        self.text[at..]
            .find('\n')
            .map_or(self.text.len(), |length| at + length + 1)
    }

    pub fn column(&self, at: usize) -> usize {
        at - self.line_start(at)
    }

    pub fn starts_line(&self, at: usize) -> bool {
        self.text[self.line_start(at)..at].trim().is_empty()
    }

    /// The end of an entry's lines, with the comments that are indented under it.
    pub fn tail(&self, index: usize) -> usize {
        let column = self.column(self.head(index));
        let mut end = self.line_end(self.nodes[index].span.end);
        let mut at = end;
        for line in self.text[end..].split_inclusive('\n') {
            at += line.len();
            match line.trim_start() {
                "" => {}
                rest if rest.starts_with('#') && line.len() - rest.len() > column => end = at,
                _ => break,
            }
        }
        end
    }

    /// The start of the comments that stand right above an entry, in its column.
    pub fn lead(&self, head: usize) -> usize {
        let mut start = self.line_start(head);
        while start > 0 {
            let above = self.line_start(start - 1);
            let comment = above + self.column(head);
            if self
                .comments
                .binary_search_by_key(&comment, |it| it.start)
                .is_err()
                || !self.starts_line(comment)
            {
                break;
            }
            start = above;
        }
        start
    }

    pub fn comments(&self, within: Range<usize>) -> impl Iterator<Item = &'t str> {
        let first = self.comments.partition_point(|it| it.start < within.start);
        self.comments[first..]
            .iter()
            .take_while(move |it| it.start < within.end)
            .map(|it| &self.text[it.clone()])
    }

    /// How the document indents the first block of each kind.
    pub fn style(&self) -> Style {
        let step = |kind: Kind| {
            let is_block = |it: &usize| {
                self.nodes[*it].kind == kind && self.nodes[*it].bare && !self.in_brackets(*it)
            };
            let block = (0..self.nodes.len())
                .filter(is_block)
                .find(|it| self.key(*it).is_some())?;
            self.column(self.head(*self.children[block].last()?))
                .checked_sub(self.column(self.head(block)))
        };
        let mapping = step(Kind::Mapping).unwrap_or(2).max(1);
        Style {
            mapping,
            sequence: step(Kind::Sequence).unwrap_or(mapping),
        }
    }
}
