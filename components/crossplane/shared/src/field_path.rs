//! Crossplane's field paths, such as `metadata.labels[a.b/c]` and `spec.rules[0].name`.

use std::fmt;

use regraft_sdk::{Yaml, YamlStep};

#[derive(Clone, Debug, PartialEq)]
pub enum Segment {
    Key(String),
    Index(usize),
    /// `[*]` in a patch, `[]` in a table.
    Each,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct FieldPath(pub Vec<Segment>);

impl FieldPath {
    pub fn parse(text: &str) -> Self {
        let (mut segments, mut rest) = (Vec::new(), text);
        while !rest.is_empty() {
            if let Some((inner, after)) = rest.strip_prefix('[').and_then(|it| it.split_once(']')) {
                segments.push(match inner {
                    "" | "*" => Segment::Each,
                    _ => inner.parse().map_or_else(
                        |_| Segment::Key(inner.trim_matches(['"', '\'']).to_owned()),
                        Segment::Index,
                    ),
                });
                rest = after;
            } else {
                let name = rest.strip_prefix('.').unwrap_or(rest);
                let end = name
                    .find(['.', '['])
                    .filter(|at| *at > 0 || name.len() < rest.len())
                    .unwrap_or(name.len());
                segments.extend((end > 0).then(|| Segment::Key(name[..end].to_owned())));
                rest = &name[end..];
            }
        }
        Self(segments)
    }

    /// The way from `top` down to `node`.
    pub fn between(top: &Yaml, node: &Yaml) -> Self {
        let steps = node.path[top.path.len()..].iter().map(|step| match step {
            YamlStep::Key(key) => Segment::Key(key.clone()),
            YamlStep::Index(index) => Segment::Index(*index as usize),
        });
        Self(steps.collect())
    }

    fn agrees(&self, other: &Self) -> bool {
        self.0.iter().zip(&other.0).all(|pair| match pair {
            (Segment::Each, other) | (other, Segment::Each) => !matches!(other, Segment::Key(_)),
            (one, other) => one == other,
        })
    }

    /// Whether it is `outer`, or lies below it.
    pub fn is_within(&self, outer: &Self) -> bool {
        self.0.len() >= outer.0.len() && self.agrees(outer)
    }

    pub fn is(&self, text: &str) -> bool {
        *self == Self::parse(text)
    }

    pub fn is_under(&self, outer: &str) -> bool {
        self.is_within(&Self::parse(outer))
    }

    /// Whether writing here replaces what is at `inner`.
    pub fn covers(&self, inner: &str) -> bool {
        !self.0.is_empty() && Self::parse(inner).is_within(self)
    }

    pub fn last_key(&self) -> &str {
        self.0
            .iter()
            .rev()
            .find_map(|it| {
                if let Segment::Key(key) = it {
                    Some(key.as_str())
                } else {
                    None
                }
            })
            .unwrap_or("")
    }

    /// The same path with another start, if it starts with `old`.
    pub fn rebased(&self, old: &str, new: &str) -> Option<Self> {
        let old = Self::parse(old);
        self.is_within(&old)
            .then(|| Self([&Self::parse(new).0, &self.0[old.0.len()..]].concat()))
    }

    /// The nodes that it names below `top`.
    pub fn select(&self, top: &Yaml) -> Vec<Yaml> {
        let step = |nodes: Vec<Yaml>, segment: &Segment| {
            let below = nodes.iter().flat_map(|node| match segment {
                Segment::Key(key) => vec![node.key(key)],
                Segment::Index(index) => vec![node.item(*index)],
                Segment::Each => node.items(),
            });
            below.filter(Yaml::is_written).collect()
        };
        self.0.iter().fold(vec![top.clone()], step)
    }
}

impl fmt::Display for FieldPath {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0
            .iter()
            .enumerate()
            .try_for_each(|(position, segment)| match segment {
                Segment::Key(key) if key.contains(['.', '/']) => write!(out, "[{key}]"),
                Segment::Key(key) => write!(out, "{}{key}", if position == 0 { "" } else { "." }),
                Segment::Index(index) => write!(out, "[{index}]"),
                Segment::Each => write!(out, "[*]"),
            })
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
        assert!(
            FieldPath::parse("a[3].b").is_under("a[]") && !FieldPath::parse("a.b").is_under("a[]")
        );
        assert_eq!(FieldPath::parse("a[.b").0.len(), 2);
    }
}
