//! Blocks that were a set become a list, in which the last of two with one name wins. Finds such pairs.

use super::Rewrite;
use super::reshape::Repetition;
use crate::vocabulary::hcl::{self, Item};
use crate::vocabulary::module::address_of;
use crate::vocabulary::origins::{Scope, Step, each_top, origins, traversal};
use crate::{Directory, Expr, ExpressionKind};

/// What is known of the name that a block gives.
#[derive(Clone)]
enum Name {
    Whole(String),
    Between { start: String, end: String },
}

/// The names that one written block gives for one caller.
struct Names {
    all: Vec<Name>,
    /// It is a `dynamic` block that may give one name twice, though `all` does not show that.
    may_repeat: bool,
}

/// One written block.
struct Source<'a> {
    item: &'a Item,
    /// The name as written, for a `dynamic` block.
    name: Option<Expr>,
    repetition: Option<Repetition>,
}

impl Rewrite<'_> {
    /// Leaves the patch to a person if two of `items` may have the same `key`.
    pub(super) fn weigh_repeats(&mut self, items: &[&Item], key: &str) {
        if let Some(name) = self.repeated_name(items, key) {
            self.doubt = Some(format!(
                "`{}` may set {name} more than once in `{}`. The blocks were applied in an order of the provider's, and \
                 in a list the last one wins. Keep only the value that is live.",
                address_of(self.block),
                items[0].name
            ));
        }
    }

    fn repeated_name(&self, items: &[&Item], key: &str) -> Option<String> {
        let (text, directory) = (self.draft.text(), self.module.directory);
        let (mut sources, mut queries) = (Vec::<Source>::new(), Vec::new());
        for item in items.iter().filter(|item| item.is_block) {
            let Some(name) = item.content().argument(key) else {
                continue;
            };
            // Two blocks that say the same are one item of a set, and harmless in a list.
            let words = |item: &Item| {
                text[item.inside.clone()]
                    .split_whitespace()
                    .collect::<Vec<_>>()
            };
            if sources
                .iter()
                .any(|earlier| words(earlier.item) == words(item))
            {
                continue;
            }
            let (written, repetition) = (&text[name.inside.clone()], Repetition::of(item, &text));
            let query = match &repetition {
                Some(repetition) => format!(
                    "[[{}\n], ({}\n)]",
                    repetition.over(written).ok()?,
                    repetition.collection
                ),
                None => format!("({written}\n)"),
            };
            let name = repetition
                .as_ref()
                .and_then(|_| self.written_name(item, key, written));
            queries.push(query);
            sources.push(Source {
                item,
                name,
                repetition,
            });
        }
        if sources.len() < 2 && sources.iter().all(|source| source.repetition.is_none()) {
            return None;
        }
        // One question, so that each answer holds the names of one caller.
        let answers = directory.values_of(&format!("[{}]", queries.join(", ")));
        let mut found = None;
        each_top(directory, &mut |top| {
            for answer in &answers {
                let names = sources
                    .iter()
                    .enumerate()
                    .map(|(index, it)| it.names(answer.children.get(index), top));
                let after_commas = sources
                    .iter()
                    .map(|source| names_after_commas(&text[source.item.inside.clone()]));
                found = found
                    .take()
                    .or_else(|| first_clash(&names.chain(after_commas).collect::<Vec<_>>()));
            }
        });
        // A name from a variable may be private, so only one that this block spells out is shown.
        found.map(|name| match name {
            Name::Whole(name)
                if text.contains(&format!("\"{name}\""))
                    && hcl::literal(&format!("\"{name}\"")).is_some() =>
            {
                format!("`{name}`")
            }
            _ => "one name".to_owned(),
        })
    }

    fn written_name(&self, item: &Item, key: &str, source: &str) -> Option<Expr> {
        let mut contents = self.block.written(&item.name).map(|block| block.content());
        let (block, name) = contents
            .find_map(|it| Some((it, it.attribute(key).filter(|name| name.source == source)?)))?;
        self.module.directory.written(block, name)
    }
}

impl Source<'_> {
    /// `answer` is in the terms of a root, and `top` gives its variables their defaults.
    fn names(&self, answer: Option<&Expr>, top: &Directory) -> Names {
        let scope = Scope {
            directory: Some(top),
            holder: None,
        };
        let Some(repetition) = &self.repetition else {
            let known = answer
                .and_then(|answer| known_origins(answer, &[], scope))
                .filter(|all| all.len() == 1);
            let name = known.as_ref().and_then(|all| all.first()).or(answer);
            return Names {
                all: vec![Name::of(name)],
                may_repeat: false,
            };
        };
        let (listed, collection) = match answer.map(|answer| &answer.children[..]) {
            Some([listed, collection]) => (Some(listed), Some(collection)),
            _ => (None, None),
        };
        if let Some(listed) = listed.filter(|it| it.kind == ExpressionKind::Sequence) {
            let all: Vec<Name> = listed
                .children
                .iter()
                .map(|name| Name::of(Some(name)))
                .collect();
            if all.iter().all(|name| matches!(name, Name::Whole(_))) {
                return Names {
                    all,
                    may_repeat: false,
                };
            }
        }
        let pattern = Name::of(self.name.as_ref());
        let readings = self.readings(&repetition.iterator);
        let is_by_key = readings
            .iter()
            .any(|steps| steps[..] == [Step::Key("key".to_owned())]);
        let is_of_a_set = collection.is_some_and(|it| it.calls("toset"))
            || repetition.collection.starts_with("toset(");
        let is_distinct =
            is_by_key || (is_of_a_set && readings.iter().any(|steps| steps.len() == 1));
        let Some(collections) =
            collection.and_then(|collection| known_origins(collection, &[], scope))
        else {
            return Names {
                all: vec![pattern],
                may_repeat: !is_distinct,
            };
        };
        if let Some(parts) = self.varying_parts(&collections, &readings, scope) {
            let mut all: Vec<String> = parts.iter().map(|part| pattern.filled(part)).collect();
            if is_distinct {
                all.sort();
                all.dedup();
            }
            return Names {
                all: all.into_iter().map(Name::Whole).collect(),
                may_repeat: false,
            };
        }
        let sizes: Option<Vec<usize>> = collections.iter().map(size).collect();
        match sizes.map(|sizes| sizes.iter().sum::<usize>()) {
            Some(0) => Names {
                all: Vec::new(),
                may_repeat: false,
            },
            total => Names {
                all: vec![pattern],
                may_repeat: !is_distinct && total != Some(1),
            },
        }
    }

    /// The parts of the name that are no plain text.
    fn holes(&self) -> Vec<&Expr> {
        let parts = self.name.iter().flat_map(|name| match name.kind {
            ExpressionKind::Template => name.children.iter().collect(),
            _ => vec![name],
        });
        parts.filter(|part| part.text().is_none()).collect()
    }

    /// The steps after the iterator, in each part of the name that only reads it.
    fn readings(&self, iterator: &str) -> Vec<Vec<Step>> {
        let traversals = self.holes().into_iter().filter_map(traversal);
        traversals
            .filter(|(name, _)| *name == iterator)
            .map(|(_, steps)| steps)
            .collect()
    }

    /// What the name's only hole holds for each element, if the collections show that.
    fn varying_parts(
        &self,
        collections: &[Expr],
        readings: &[Vec<Step>],
        scope: Scope,
    ) -> Option<Vec<String>> {
        let ([_], [reading]) = (&self.holes()[..], readings) else {
            return None;
        };
        let mut parts = Vec::new();
        for collection in collections {
            let found = match &reading[..] {
                [Step::Key(part)] if part == "key" && collection.is_empty() => Vec::new(),
                [Step::Key(part)] if part == "key" => {
                    collection.entries()?.map(|(key, _)| key.clone()).collect()
                }
                [_, rest @ ..] => known_origins(collection, &[&[Step::Any], rest].concat(), scope)?,
                [] => return None,
            };
            for part in found {
                parts.push(part.text()?.to_owned());
            }
        }
        Some(parts)
    }
}

/// A value such as `"1,b=2"` sets `b` too, unless the comma is escaped.
fn names_after_commas(block: &str) -> Names {
    let is_name = |name: &&str| {
        !name.is_empty()
            && name
                .chars()
                .all(|letter| letter.is_alphanumeric() || "._-[]".contains(letter))
    };
    let parts = block
        .split(',')
        .zip(block.split(',').skip(1))
        .filter(|(before, _)| !before.ends_with('\\'));
    let names = parts
        .filter_map(|(_, part)| Some(part.split_once('=')?.0))
        .filter(is_name);
    Names {
        all: names.map(|name| Name::Whole(name.to_owned())).collect(),
        may_repeat: false,
    }
}

/// Nothing if one of them is unknown.
fn known_origins(expr: &Expr, steps: &[Step], scope: Scope) -> Option<Vec<Expr>> {
    origins(expr, steps, scope).into_iter().collect()
}

fn size(collection: &Expr) -> Option<usize> {
    match collection.kind {
        ExpressionKind::Null => Some(0),
        ExpressionKind::Sequence => Some(collection.children.len()),
        ExpressionKind::Object => Some(collection.children.len() / 2),
        _ => None,
    }
}

fn first_clash(blocks: &[Names]) -> Option<Name> {
    if let Some(block) = blocks.iter().find(|block| block.may_repeat) {
        return block.all.first().cloned();
    }
    let all: Vec<&Name> = blocks.iter().flat_map(|block| &block.all).collect();
    let clashes = |(index, name): &(usize, &&Name)| {
        all[index + 1..].iter().any(|later| name.may_overlap(later))
    };
    all.iter()
        .enumerate()
        .find(clashes)
        .map(|(_, name)| (*name).clone())
}

impl Name {
    fn of(expr: Option<&Expr>) -> Self {
        if let Some(text) = expr.and_then(Expr::text) {
            return Self::Whole(text.to_owned());
        }
        let parts = expr
            .filter(|it| it.kind == ExpressionKind::Template)
            .map_or(&[][..], |it| &it.children);
        let text = |part: Option<&Expr>| part.and_then(Expr::text).unwrap_or_default().to_owned();
        Self::Between {
            start: text(parts.first()),
            end: text(parts.last()),
        }
    }

    fn ends(&self) -> (&str, &str) {
        match self {
            Self::Whole(name) => (name, name),
            Self::Between { start, end } => (start, end),
        }
    }

    fn filled(&self, part: &str) -> String {
        let (start, end) = self.ends();
        format!("{start}{part}{end}")
    }

    /// Whether both may be one name, or one may be a path into the other, as `a.b` and `a[0]` are into `a`.
    fn may_overlap(&self, other: &Self) -> bool {
        let is_inside = |inner: &str, outer: &str| {
            inner
                .strip_prefix(outer)
                .is_some_and(|it| it.starts_with(['.', '[']))
        };
        match (self, other) {
            (Self::Whole(one), Self::Whole(other)) => {
                one == other || is_inside(one, other) || is_inside(other, one)
            }
            (Self::Whole(name), Self::Between { start, end })
            | (Self::Between { start, end }, Self::Whole(name)) => {
                name.strip_prefix(start)
                    .is_some_and(|rest| rest.ends_with(end))
                    || is_inside(start, name)
            }
            (
                Self::Between { start, end },
                Self::Between {
                    start: other_start,
                    end: other_end,
                },
            ) => {
                (start.starts_with(other_start) || other_start.starts_with(start))
                    && (end.ends_with(other_end) || other_end.ends_with(end))
            }
        }
    }
}
