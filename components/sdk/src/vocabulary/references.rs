//! What an entry does to an expression that reads its path.

use super::draft::Change;
use super::entry::{Entry, Index, Operation, Shape, Transform, names, shared_depth};
use super::hcl::{self, Range, StepKind};
use super::module::Module;
use super::uses::Use;

const TRIGGERS: &str = "replace_triggered_by";

/// One use, as entries change it.
#[derive(Clone, Default)]
pub struct Reading {
    through: Vec<String>,
    is_followed: bool,
    /// It is the first argument of a function that takes no set, or a `for` takes its indexes.
    is_taken_as_list: bool,
    /// It lies in a list of `lifecycle`, which takes nothing but paths and asks only whether they change.
    is_path: bool,
    before: String,
    pub tail: String,
    after: String,
}

pub enum Effect {
    Untouched,
    Rewritten(Reading),
    /// The old form is still valid, but gives another value. The new one, if any, gives the same as before.
    Altered(Option<Reading>),
    Broken,
}

impl Entry {
    pub fn concerns_references(&self) -> bool {
        match &self.operation {
            Operation::Reference { .. } => true,
            _ if self.readable || self.path.is_empty() => false,
            Operation::Move { to, .. } => !to.contains(&self.path) && self.changed.is_none(),
            Operation::Reshape { to, shape, .. } => {
                *to != self.path || matches!(shape, Shape::Object)
            }
            Operation::Drop | Operation::Flag | Operation::Extract { .. } => {
                self.removed.is_some() && self.when.is_empty()
            }
            Operation::Ensure { .. } | Operation::Decode | Operation::Retype { .. } => false,
        }
    }
}

impl Module<'_> {
    /// Whether a use passes the entry's filter on consumers.
    pub fn is_consumer(&self, entry: &Entry, used: &Use) -> bool {
        let Operation::Reference {
            consumers, except, ..
        } = &entry.operation
        else {
            return true;
        };
        if consumers.is_empty() && except.is_empty() {
            return true;
        }
        let (consumer, is_whole) = self
            .consumer(&used.path, &(used.start..used.tail.end))
            .unwrap_or_default();
        let matches = |pattern: &String| match pattern.split_once('*') {
            Some((start, end)) => consumer.starts_with(start) && consumer.ends_with(end),
            None => *pattern == consumer,
        };
        (consumers.is_empty() || consumers.iter().any(matches))
            && !(is_whole && except.iter().any(matches))
    }
}

impl Reading {
    pub fn path(tail: &str) -> Self {
        Self {
            is_path: true,
            ..Self::new(tail)
        }
    }

    fn new(tail: &str) -> Self {
        Self {
            tail: tail.to_owned(),
            ..Self::default()
        }
    }

    pub fn of(used: &Use, text: &str) -> Self {
        if let Some(indirect) = &used.indirect {
            return Self::new(&indirect.tail);
        }
        let before = text[..used.start].trim_end();
        let names = before.strip_suffix(" in").map(str::trim_end);
        let takes_indexes = names.is_some_and(|it| {
            it[..it.len() - hcl::last_word(it).len()]
                .trim_end()
                .ends_with(',')
        });
        let is_taken_as_list = takes_indexes
            || ["concat(", "element(", "index(", "slice("]
                .iter()
                .any(|call| before.ends_with(call));
        Self {
            through: used.through.clone(),
            is_followed: used.is_followed,
            is_taken_as_list,
            is_path: before.contains(TRIGGERS)
                && hcl::list_argument(text, used.start) == Some(TRIGGERS),
            ..Self::new(&text[used.tail.clone()])
        }
    }

    /// With `x` for the resource.
    pub fn written(&self) -> String {
        format!("{}x{}{}", self.before, self.tail, self.after)
    }

    /// As small as they can be, since the host may rename the type in the same expression.
    pub fn changes(&self, used: &Use, text: &str, causes: &[usize]) -> Vec<Change> {
        let (old, new) = (
            &text[used.tail.clone()],
            format!("{}{}", self.tail, self.after),
        );
        let same = hcl::steps(old)
            .iter()
            .map(|step| step.span.end)
            .take_while(|end| new.get(..*end) == old.get(..*end))
            .last();
        let same = same.unwrap_or(0);
        let parts = [
            (used.start..used.start, self.before.as_str()),
            (used.tail.start + same..used.tail.end, &new[same..]),
        ];
        let real = parts
            .into_iter()
            .filter(|(range, text)| !(range.is_empty() && text.is_empty()));
        real.map(|(range, text)| Change {
            range,
            text: text.to_owned(),
            causes: causes.to_vec(),
        })
        .collect()
    }

    /// Where each name of a path lies in the tail, if the use reads that path. A name behind an alias has no place.
    pub fn find(&self, path: &[&str]) -> Option<Vec<Option<Range>>> {
        let steps = hcl::steps(&self.tail);
        let written = steps
            .iter()
            .filter_map(|step| Some((step.name()?, Some(step.span.clone()))));
        let all = self
            .through
            .iter()
            .map(|name| (name.as_str(), None))
            .chain(written);
        let found: Vec<_> = all
            .zip(path)
            .map_while(|((name, at), wanted)| (name == *wanted).then_some(at))
            .collect();
        (found.len() == path.len() && found.last()?.is_some()).then_some(found)
    }

    pub fn after(&self, entry: &Entry) -> Effect {
        let path = names(&entry.path);
        if matches!(
            entry.operation,
            Operation::Reference {
                index: Index::Unordered,
                ..
            }
        ) {
            return self.ordered(&path);
        }
        let Some(places) = self.find(&path).filter(|_| entry.concerns_references()) else {
            return Effect::Untouched;
        };
        let (to, index, transform) = match &entry.operation {
            Operation::Move { to, transform, .. } => (
                &to[0],
                Index::Keep,
                Some(transform).filter(|it| !it.verbatim.contains(&to[0])),
            ),
            Operation::Reshape {
                to,
                shape: Shape::Object,
                ..
            } => (to, Index::Remove, None),
            Operation::Reshape {
                to,
                shape: Shape::List,
                ..
            } => (to, Index::Keep, None),
            Operation::Reference { to, index, .. } if !to.is_empty() => (to, *index, None),
            _ => return Effect::Broken,
        };
        let Some((new, end)) = self.renamed(&places, &path, to) else {
            return Effect::Broken;
        };
        let next = hcl::steps(&new.tail[end..]).into_iter().next();
        let with = |range: Range, text: &str| {
            let mut new = new.clone();
            new.tail.replace_range(range, text);
            new
        };
        let old_splat = new.tail[..end].contains(".*");
        let first = if old_splat { ".0" } else { "[0]" };
        match (
            index,
            next.as_ref().map(|step| &step.kind),
            next.as_ref().map_or(0, |step| step.span.end),
        ) {
            // Without its index it would look like the old list, and a later run would make a list of it again.
            (Index::Remove, Some(StepKind::Index), length)
                if end + length == new.tail.len() && *to == entry.path && !self.is_path =>
            {
                let call = if new.tail.contains('*') {
                    "flatten("
                } else {
                    "one("
                };
                let mut new = with(end..end + length, "[*])");
                new.before += call;
                if old_splat {
                    Effect::Broken
                } else {
                    Effect::Rewritten(new)
                }
            }
            (Index::Remove, Some(StepKind::Index), length) => {
                Effect::Rewritten(with(end..end + length, ""))
            }
            (Index::Add, Some(StepKind::Name(_)), _) => Effect::Rewritten(with(end..end, first)),
            (Index::Add | Index::Remove, None, _) if self.is_path && *to == entry.path => {
                Effect::Untouched
            }
            // A splat makes a list of the one object again.
            (Index::Remove, None, _) if *to == entry.path => {
                Effect::Altered((!old_splat).then(|| with(end..end, "[*]")))
            }
            (Index::Add, None, _) if self.is_followed => {
                Effect::Altered(Some(with(end..end, first)))
            }
            (Index::Add, None, _) => Effect::Altered(None),
            _ if *to == entry.path => Effect::Untouched,
            _ => match transform.filter(|it| !(it.is_none() || (self.is_path && next.is_none()))) {
                Some(transform) => new
                    .undone(transform)
                    .filter(|_| next.is_none())
                    .map_or(Effect::Broken, Effect::Rewritten),
                None if entry
                    .inner
                    .iter()
                    .any(|inner| self.find(&names(&inner.path)).is_some()) =>
                {
                    self.after_inner(entry)
                }
                None => Effect::Rewritten(new),
            },
        }
    }

    /// Makes a list of a set, where the use needs one.
    fn ordered(&self, path: &[&str]) -> Effect {
        let own_end = self
            .find(path)
            .and_then(|places| Some(places.last()?.as_ref()?.end));
        let Some(end) = own_end.or((self.through == path).then_some(0)) else {
            return Effect::Untouched;
        };
        match hcl::steps(&self.tail[end..]).first().map(|step| &step.kind) {
            Some(StepKind::Index) if self.tail[..end].contains('*') => return Effect::Broken,
            Some(StepKind::Index) if self.is_path => {
                return Effect::Rewritten(Self {
                    tail: self.tail[..end].to_owned(),
                    ..self.clone()
                });
            }
            Some(StepKind::Index) => {}
            None if self.is_taken_as_list && !self.tail.contains('*') => {}
            _ => return Effect::Untouched,
        }
        let mut new = self.clone();
        new.before += "tolist(";
        new.tail.insert(end, ')');
        Effect::Rewritten(new)
    }

    /// The changes inside a moved block come first, as they do in the block itself.
    fn after_inner(&self, entry: &Entry) -> Effect {
        let outer = Entry {
            inner: Vec::new(),
            ..entry.clone()
        };
        self.after_all(&entry.inner)
            .map_or(Effect::Broken, |reading| reading.after(&outer))
    }

    /// Nothing if one of them breaks it.
    pub fn after_all(&self, entries: &[Entry]) -> Option<Self> {
        entries
            .iter()
            .try_fold(self.clone(), |reading, entry| match reading.after(entry) {
                Effect::Untouched => Some(reading),
                Effect::Rewritten(new) | Effect::Altered(Some(new)) => Some(new),
                Effect::Altered(None) | Effect::Broken => None,
            })
    }

    /// With `to` for the path, and where that ends.
    pub fn renamed(
        &self,
        places: &[Option<Range>],
        path: &[&str],
        to: &str,
    ) -> Option<(Self, usize)> {
        let to = names(to);
        let depth = shared_depth(path, &to);
        let range = places[depth].as_ref()?.start..places.last()?.as_ref()?.end;
        if self.tail[range.clone()].contains('*') {
            return None;
        }
        let joint = if self.tail[..range.start].contains(".*") {
            ".0."
        } else {
            "[0]."
        };
        let text = if to == path {
            self.tail[range.clone()].to_owned()
        } else {
            format!(".{}", to[depth..].join(joint))
        };
        let mut new = self.clone();
        new.tail.replace_range(range.clone(), &text);
        Some((new, range.start + text.len()))
    }

    /// Gives the old value, from the new attribute.
    fn undone(mut self, transform: &Transform) -> Option<Self> {
        let mapped = |key: &str| {
            transform
                .map
                .iter()
                .find(|(old, _)| old == key)
                .map(|(_, new)| new)
        };
        if self.tail.contains('*') {
            return None;
        }
        if transform.negate {
            self.before.insert(0, '!');
        } else {
            let yes = mapped("true").filter(|_| mapped("false").is_some())?;
            self.before.insert(0, '(');
            self.after += &format!(" == {yes})");
        }
        Some(self)
    }
}
