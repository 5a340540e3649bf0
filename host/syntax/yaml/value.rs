//! A document as data, with aliases and `<<` keys worked in. An edit of the text must do just what it does here.

use super::layout::Layout;
use super::{Change, Edit, Kind, Step};

#[derive(Clone, Debug)]
pub enum Value {
    /// The text, and whether it has no quotes.
    Scalar(String, bool),
    /// The items, and whether they have no brackets.
    Sequence(Vec<Value>, bool),
    Mapping(Vec<(String, Value)>),
}

/// Whether a scalar is text even with no quotes, in YAML 1.1 too.
pub fn reads_as_text(text: &str) -> bool {
    let words = [
        "", "~", "null", "true", "false", "yes", "no", "on", "off", "y", "n", ".inf", ".nan",
    ];
    let digits = text.trim_start_matches(['+', '-']).replace('_', "");
    !words.contains(&text.to_lowercase().as_str())
        && digits.parse::<f64>().is_err()
        && !digits.starts_with("0x")
        && !digits.starts_with("0o")
}

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Scalar(one, bare), Self::Scalar(two, also)) => {
                (self.is_null() && other.is_null())
                    || (one == two && (bare == also || reads_as_text(one)))
            }
            (Self::Sequence(one, _), Self::Sequence(two, _)) => one == two,
            (Self::Mapping(one), Self::Mapping(two)) => {
                one.len() == two.len() && sorted(one) == sorted(two)
            }
            _ => false,
        }
    }
}

fn sorted(entries: &[(String, Value)]) -> Vec<&(String, Value)> {
    let mut entries: Vec<_> = entries.iter().collect();
    entries.sort_by_key(|(key, _)| key);
    entries
}

impl Value {
    pub const NULL: Self = Self::Scalar(String::new(), true);

    pub fn read(text: &str) -> Result<Self, String> {
        Ok(Self::of(&Layout::new(text)?, 0))
    }

    pub fn of(layout: &Layout, index: usize) -> Self {
        let (node, children) = (&layout.nodes[index], &layout.children[index]);
        match &node.kind {
            Kind::Scalar(text) => Self::Scalar(text.clone(), node.bare),
            Kind::Alias(anchored) => Self::of(layout, *anchored),
            Kind::Sequence => Self::Sequence(
                children.iter().map(|it| Self::of(layout, *it)).collect(),
                node.bare,
            ),
            Kind::Mapping => {
                let entries = layout.entries(index).into_iter();
                Self::Mapping(
                    entries
                        .map(|(key, value)| (key.to_owned(), Self::of(layout, value)))
                        .collect(),
                )
            }
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Self::Scalar(text, true) if ["", "~", "null"].contains(&text.as_str()))
    }

    /// The collections that hold `self` at `path`.
    pub fn under(self, path: &[Step]) -> Self {
        path.iter().rev().fold(self, |inner, step| match step {
            Step::Key(key) => Self::Mapping(vec![(key.clone(), inner)]),
            Step::Index(_) => Self::Sequence(vec![inner], true),
        })
    }

    pub fn apply(&mut self, Edit { path, change }: &Edit) -> Option<()> {
        match change {
            Change::Set(text) => *self.reach(path)? = Self::read(text).ok()?,
            Change::Append(text) => self.reach(path)?.items()?.push(Self::read(text).ok()?),
            Change::Prepend(text) => self.reach(path)?.items()?.insert(0, Self::read(text).ok()?),
            Change::Remove => drop(self.take(path)),
            Change::MoveTo(to) => {
                if let Some(value) = self.take(path) {
                    *self.reach(to)? = value;
                }
            }
            Change::Unwrap => {
                let place = self.reach(path)?;
                *place = Some(place.items()?)
                    .filter(|items| items.len() == 1)?
                    .pop()?;
            }
        }
        Some(())
    }

    fn items(&mut self) -> Option<&mut Vec<Self>> {
        if self.is_null() {
            *self = Self::Sequence(Vec::new(), true);
        }
        if let Self::Sequence(items, _) = self {
            Some(items)
        } else {
            None
        }
    }

    fn child(&mut self, step: &Step) -> Option<&mut Self> {
        match (self, step) {
            (Self::Mapping(entries), Step::Key(key)) => entries
                .iter_mut()
                .find(|it| it.0 == *key)
                .map(|it| &mut it.1),
            (Self::Sequence(items, _), Step::Index(index)) => items.get_mut(*index),
            _ => None,
        }
    }

    /// The place at a path, made if it is missing.
    fn reach(&mut self, path: &[Step]) -> Option<&mut Self> {
        path.iter().try_fold(self, |value, step| {
            match (value.child(step).is_some(), &mut *value, step) {
                (true, ..) => {}
                (_, Self::Mapping(entries), Step::Key(key)) => {
                    entries.push((key.clone(), Self::NULL))
                }
                (_, Self::Sequence(items, _), Step::Index(_)) => items.push(Self::NULL),
                (_, null, _) if null.is_null() => {
                    *null = Self::NULL.under(std::slice::from_ref(step))
                }
                _ => {}
            }
            value.child(step)
        })
    }

    fn take(&mut self, path: &[Step]) -> Option<Self> {
        let (last, above) = path.split_last()?;
        match (above.iter().try_fold(self, Self::child)?, last) {
            (Self::Mapping(entries), Step::Key(key)) => entries
                .iter()
                .position(|it| it.0 == *key)
                .map(|at| entries.remove(at).1),
            (Self::Sequence(items, _), Step::Index(index)) => {
                (*index < items.len()).then(|| items.remove(*index))
            }
            _ => None,
        }
    }
}
