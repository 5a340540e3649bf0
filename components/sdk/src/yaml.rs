//! YAML as a tree to walk by key, and edits to it.

use std::rc::Rc;

use crate::bindings::regraft::rule::host::parse_yaml;
use crate::{Span, YamlChange, YamlEdit, YamlKind, YamlNode, YamlStep};

struct Document {
    nodes: Vec<YamlNode>,
    children: Vec<Vec<usize>>,
}

/// A place in a document, which may be empty. Aliases and `<<` keys are followed.
#[derive(Clone)]
pub struct Yaml {
    document: Rc<Document>,
    /// The node as it is written, and its key.
    written: Option<(usize, Option<usize>)>,
    /// How edits name it.
    pub path: Vec<YamlStep>,
}

impl Yaml {
    /// The top of each document, or why the text is not plain YAML.
    pub fn parse(text: &str) -> Result<Vec<Self>, String> {
        let documents = parse_yaml(text)?
            .into_iter()
            .filter(|nodes| !nodes.is_empty())
            .map(|nodes| {
                let mut children = vec![Vec::new(); nodes.len()];
                for (index, node) in nodes.iter().enumerate() {
                    node.parent
                        .into_iter()
                        .for_each(|parent| children[parent as usize].push(index));
                }
                Self {
                    document: Rc::new(Document { nodes, children }),
                    written: Some((0, None)),
                    path: Vec::new(),
                }
            });
        Ok(documents.collect())
    }

    /// Any text as a YAML scalar.
    pub fn quote(text: &str) -> String {
        let escaped = text.chars().map(|character| match character {
            '"' | '\\' => format!("\\{character}"),
            _ if character.is_control() => format!("\\u{:04x}", u32::from(character)),
            _ => character.to_string(),
        });
        format!("\"{}\"", escaped.collect::<String>())
    }

    fn index(&self) -> Option<usize> {
        Some(self.document.follow(self.written?.0))
    }

    fn kind(&self) -> Option<&YamlKind> {
        Some(&self.document.nodes[self.index()?].kind)
    }

    fn step(&self, step: YamlStep, written: Option<(usize, Option<usize>)>) -> Self {
        Self {
            document: self.document.clone(),
            written,
            path: self.path.iter().cloned().chain([step]).collect(),
        }
    }

    /// The same node, named by another path: that of a copy, for example.
    pub fn at(&self, path: &[YamlStep]) -> Self {
        Self {
            path: path.to_vec(),
            ..self.clone()
        }
    }

    /// Whether it is there, even if it is null.
    pub fn is_written(&self) -> bool {
        self.written.is_some()
    }

    /// Whether it is there, and not null.
    pub fn exists(&self) -> bool {
        match self.kind() {
            Some(YamlKind::Scalar(text)) => {
                !(self.is_bare() && ["", "~", "null"].contains(&text.as_str()))
            }
            kind => kind.is_some(),
        }
    }

    /// Whether it has neither quotes nor brackets.
    pub fn is_bare(&self) -> bool {
        self.index()
            .is_some_and(|index| self.document.nodes[index].bare)
    }

    pub fn is_mapping(&self) -> bool {
        self.kind() == Some(&YamlKind::Mapping)
    }

    pub fn is_sequence(&self) -> bool {
        self.kind() == Some(&YamlKind::Sequence)
    }

    /// A scalar's text. Anything else has the empty text.
    pub fn text(&self) -> &str {
        match self.kind() {
            Some(YamlKind::Scalar(text)) if self.exists() => text,
            _ => "",
        }
    }

    pub fn span(&self) -> Option<Span> {
        Some(self.document.nodes[self.written?.0].span)
    }

    /// The span of its key, if it is a mapping's value.
    pub fn key_span(&self) -> Option<Span> {
        Some(self.document.nodes[self.written?.1?].span)
    }

    /// The last key of its path.
    pub fn name(&self) -> &str {
        if let Some(YamlStep::Key(key)) = self.path.last() {
            key
        } else {
            ""
        }
    }

    pub fn key(&self, key: &str) -> Self {
        let entries = self
            .index()
            .map(|index| self.document.entries(index))
            .unwrap_or_default();
        let found = entries.into_iter().find(|(name, ..)| *name == key);
        self.step(
            YamlStep::Key(key.to_owned()),
            found.map(|(_, key, value)| (value, Some(key))),
        )
    }

    /// The place at a dotted path of keys.
    pub fn get(&self, keys: &str) -> Self {
        match keys.split_once('.') {
            Some((first, rest)) => self.key(first).get(rest),
            None => self.key(keys),
        }
    }

    pub fn item(&self, position: usize) -> Self {
        let found = self
            .index()
            .filter(|_| self.is_sequence())
            .and_then(|it| self.document.children[it].get(position));
        self.step(
            YamlStep::Index(position as u32),
            found.map(|item| (*item, None)),
        )
    }

    pub fn items(&self) -> Vec<Self> {
        (0..)
            .map(|position| self.item(position))
            .take_while(Self::is_written)
            .collect()
    }

    /// A mapping's values. `name` gives the key of each.
    pub fn values(&self) -> Vec<Self> {
        let entries = self
            .index()
            .map(|index| self.document.entries(index))
            .unwrap_or_default()
            .into_iter();
        entries
            .map(|(name, key, value)| {
                self.step(YamlStep::Key(name.to_owned()), Some((value, Some(key))))
            })
            .collect()
    }

    /// Itself and all that it holds, parents first.
    pub fn descendants(&self) -> Vec<Self> {
        let (mut all, mut waiting) = (Vec::new(), vec![self.clone()]);
        while let Some(node) = waiting.pop() {
            waiting.extend(node.values().into_iter().chain(node.items()).rev());
            all.push(node);
        }
        all
    }

    /// Its data on one line, to compare, or to give to an edit.
    pub fn data(&self) -> String {
        let joined = |parts: Vec<String>| parts.join(", ");
        let is_word = self
            .text()
            .chars()
            .all(|it| it.is_ascii_alphanumeric() || "+-._".contains(it));
        match self.kind() {
            Some(YamlKind::Mapping) => {
                let entries = self
                    .values()
                    .into_iter()
                    .map(|it| format!("{}: {}", Self::quote(it.name()), it.data()));
                format!("{{{}}}", joined(entries.collect()))
            }
            Some(YamlKind::Sequence) => format!(
                "[{}]",
                joined(self.items().iter().map(Self::data).collect())
            ),
            _ if !self.exists() => "null".to_owned(),
            _ if self.is_bare() && is_word => self.text().to_owned(),
            _ => Self::quote(self.text()),
        }
    }

    fn edit(&self, change: YamlChange) -> YamlEdit {
        YamlEdit {
            path: self.path.clone(),
            change,
        }
    }

    /// `value` is YAML, here and below.
    pub fn set(&self, value: impl Into<String>) -> YamlEdit {
        self.edit(YamlChange::Set(value.into()))
    }

    pub fn set_text(&self, text: &str) -> YamlEdit {
        self.set(Self::quote(text))
    }

    pub fn append(&self, value: impl Into<String>) -> YamlEdit {
        self.edit(YamlChange::Append(value.into()))
    }

    pub fn prepend(&self, value: impl Into<String>) -> YamlEdit {
        self.edit(YamlChange::Prepend(value.into()))
    }

    pub fn remove(&self) -> YamlEdit {
        self.edit(YamlChange::Remove)
    }

    pub fn move_to(&self, target: &Self) -> YamlEdit {
        self.edit(YamlChange::MoveTo(target.path.clone()))
    }

    /// Puts the only item of this sequence in its place.
    pub fn unwrap_item(&self) -> YamlEdit {
        self.edit(YamlChange::Unwrap)
    }
}

impl Document {
    fn follow(&self, index: usize) -> usize {
        if let YamlKind::Alias(anchored) = self.nodes[index].kind {
            anchored as usize
        } else {
            index
        }
    }

    /// Each key's text, its node and its value. Of two equal keys the last counts, and `<<` fills in the rest.
    fn entries(&self, mapping: usize) -> Vec<(&str, usize, usize)> {
        let (mut entries, mut merged) = (Vec::new(), Vec::new());
        let pairs = self.children[mapping]
            .chunks_exact(2)
            .filter(|_| self.nodes[mapping].kind == YamlKind::Mapping);
        for pair in pairs {
            match &self.nodes[self.follow(pair[0])].kind {
                YamlKind::Scalar(key) if key == "<<" => merged.push(self.follow(pair[1])),
                YamlKind::Scalar(key) => entries.push((key.as_str(), pair[0], pair[1])),
                _ => {}
            }
        }
        entries.reverse();
        let own = entries.len();
        for value in merged {
            let many = self.children[value]
                .iter()
                .filter(|_| self.nodes[value].kind == YamlKind::Sequence);
            [value]
                .iter()
                .chain(many)
                .for_each(|source| entries.extend(self.entries(self.follow(*source))));
        }
        let mut seen = std::collections::BTreeSet::new();
        let mut firsts: Vec<_> = entries
            .into_iter()
            .enumerate()
            .filter(|(_, entry)| seen.insert(entry.0))
            .collect();
        let kept = firsts
            .iter()
            .take_while(|(position, _)| *position < own)
            .count();
        firsts[..kept].reverse();
        firsts.into_iter().map(|(_, entry)| entry).collect()
    }
}
