//! Parses and compares Crossplane field paths, such as `spec.rules[0].name`.
//!
//! Composition patches and regraft's kind tables use this syntax to address fields. Brackets
//! contain a list index, a wildcard, or a key that may include dots, as in
//! `metadata.labels[a.b/c]`.

use std::fmt;

use regraft_sdk::{Yaml, YamlStep};

/// One step of a field path.
#[derive(Clone, Debug, PartialEq)]
pub enum Segment {
    Key(String),
    Index(usize),
    /// Every item of a list: `[*]` in a patch, `[]` in a table.
    Each,
}

/// A parsed path from the root of an object to a field.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct FieldPath {
    pub segments: Vec<Segment>,
}

impl Segment {
    pub fn key(name: &str) -> Self {
        Self::Key(name.to_owned())
    }

    pub fn is_key(&self) -> bool {
        matches!(self, Self::Key(_))
    }

    /// Parses the text between `[` and `]`.
    fn parse_bracketed(text: &str) -> Self {
        if text.is_empty() || text == "*" {
            return Self::Each;
        }
        match text.parse() {
            Ok(index) => Self::Index(index),
            Err(_) => Self::key(text.trim_matches(['"', '\''])),
        }
    }

    /// Returns whether two segments can refer to the same child. `Each` matches any index.
    fn matches(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Each, segment) | (segment, Self::Each) => !segment.is_key(),
            _ => self == other,
        }
    }
}

impl FieldPath {
    /// Parses a path. This never fails: a bracket that is not closed becomes part of a key.
    pub fn parse(text: &str) -> Self {
        let mut segments = Vec::new();
        let mut rest = text;
        while !rest.is_empty() {
            if let Some(after_opening) = rest.strip_prefix('[')
                && let Some((bracketed, after_closing)) = after_opening.split_once(']')
            {
                segments.push(Segment::parse_bracketed(bracketed));
                rest = after_closing;
                continue;
            }

            // Read a key up to the next `.` or `[`. An unclosed `[` consumes the rest of the text.
            let follows_dot = rest.starts_with('.');
            rest = rest.strip_prefix('.').unwrap_or(rest);
            let key_length = match rest.find(['.', '[']) {
                // A length of 0 is fine after a dot, as in `a.[0]`. Otherwise it is an unclosed
                // `[`.
                Some(length) if length > 0 || follows_dot => length,
                _ => rest.len(),
            };
            if key_length > 0 {
                segments.push(Segment::key(&rest[..key_length]));
            }
            rest = &rest[key_length..];
        }
        Self { segments }
    }

    /// Returns the path that leads from `ancestor` down to `node`.
    pub fn between(ancestor: &Yaml, node: &Yaml) -> Self {
        let mut segments = Vec::new();
        for step in &node.path[ancestor.path.len()..] {
            segments.push(match step {
                YamlStep::Key(key) => Segment::key(key),
                YamlStep::Index(index) => Segment::Index(*index as usize),
            });
        }
        Self { segments }
    }

    /// Returns the path with one more segment at its end.
    pub fn child(&self, segment: Segment) -> Self {
        let mut child = self.clone();
        child.segments.push(segment);
        child
    }

    /// Returns the path without its last segment.
    pub fn parent(&self) -> Self {
        let mut parent = self.clone();
        parent.segments.pop();
        parent
    }

    /// Returns the number of segments.
    pub fn depth(&self) -> usize {
        self.segments.len()
    }

    /// Returns whether `text` parses to this path.
    pub fn is(&self, text: &str) -> bool {
        *self == Self::parse(text)
    }

    /// Returns whether this path is `outer` or a descendant of it: `a[3].b` is under `a[*]`.
    pub fn is_at_or_under_path(&self, outer: &Self) -> bool {
        self.depth() >= outer.depth()
            && self
                .segments
                .iter()
                .zip(&outer.segments)
                .all(|(segment, outer_segment)| segment.matches(outer_segment))
    }

    /// Parses `outer`, and returns whether this path is equal to it or a descendant of it.
    pub fn is_at_or_under(&self, outer: &str) -> bool {
        self.is_at_or_under_path(&Self::parse(outer))
    }

    /// Returns whether [`Self::is_at_or_under`] is true for any of `outers`.
    pub fn is_at_or_under_any(&self, outers: &[&str]) -> bool {
        outers.iter().any(|outer| self.is_at_or_under(outer))
    }

    /// Returns whether this path is `inner` or an ancestor of it, so that a write to this path
    /// replaces what is at `inner`. Always false for the empty path.
    pub fn is_at_or_above(&self, inner: &str) -> bool {
        !self.segments.is_empty() && Self::parse(inner).is_at_or_under_path(self)
    }

    /// Returns the last key segment, or an empty string if there is none.
    pub fn last_key(&self) -> &str {
        for segment in self.segments.iter().rev() {
            if let Segment::Key(key) = segment {
                return key;
            }
        }
        ""
    }

    /// Replaces the prefix `old` with `new`. Returns `None` if the path does not start with `old`.
    pub fn replace_prefix(&self, old: &str, new: &str) -> Option<Self> {
        let old = Self::parse(old);
        if !self.is_at_or_under_path(&old) {
            return None;
        }

        let mut replaced = Self::parse(new);
        replaced
            .segments
            .extend_from_slice(&self.segments[old.depth()..]);
        Some(replaced)
    }

    /// Returns the nodes under `root` that match the path, expanding wildcards and skipping absent
    /// nodes.
    pub fn select(&self, root: &Yaml) -> Vec<Yaml> {
        let mut nodes = vec![root.clone()];
        for segment in &self.segments {
            let mut children = Vec::new();
            for node in &nodes {
                match segment {
                    Segment::Key(key) => children.push(node.key(key)),
                    Segment::Index(index) => children.push(node.item(*index)),
                    Segment::Each => children.extend(node.items()),
                }
            }
            // `is_written` keeps a key whose value is null.
            children.retain(Yaml::is_written);
            nodes = children;
        }
        nodes
    }
}

impl fmt::Display for FieldPath {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, segment) in self.segments.iter().enumerate() {
            match segment {
                // Such a key goes in brackets, as in `metadata.labels[crossplane.io/composite]`.
                Segment::Key(key) if key.contains(['.', '/']) => write!(out, "[{key}]")?,
                Segment::Key(key) if position == 0 => write!(out, "{key}")?,
                Segment::Key(key) => write!(out, ".{key}")?,
                Segment::Index(index) => write!(out, "[{index}]")?,
                Segment::Each => write!(out, "[*]")?,
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_path_reads_the_same() {
        for text in [
            "a.b[x.y/z][0].c",
            "a[b][\"x.y/z\"][0].c",
            "a.b.['x.y/z'][0][c]",
        ] {
            assert_eq!(FieldPath::parse(text).to_string(), "a.b[x.y/z][0].c");
        }

        assert!(FieldPath::parse("a[3].b").is_at_or_under("a[]"));
        assert!(!FieldPath::parse("a.b").is_at_or_under("a[]"));
        assert_eq!(FieldPath::parse("a[.b").depth(), 2);
    }
}
