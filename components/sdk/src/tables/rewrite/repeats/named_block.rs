//! Works out the names that one plain or `dynamic` block gives.

use super::name::Name;
use crate::tables::draft::ParsedBlock;
use crate::tables::values::origins::{Scope, Selector, origins, split_traversal};
use crate::{Directory, Expr, ExpressionKind, HclBody, HclMember, ParsedExpr};

/// A block that has the argument which holds its name.
pub struct NamedBlock<'p> {
    pub body: &'p HclBody,
    name: &'p str,
    repetition: Option<Repetition<'p>>,
}

struct Repetition<'p> {
    iterator: &'p str,
    collection: ParsedExpr,
    /// The block's name, as it is written.
    name: Expr,
}

/// The names that one block gives for one caller.
#[derive(Clone)]
pub struct Names {
    pub all: Vec<Name>,
    /// It is a `dynamic` block that may give one name twice, though `all` does not show that.
    pub may_repeat: bool,
}

impl<'p> NamedBlock<'p> {
    pub fn new(parsed: &'p ParsedBlock, member: &'p HclMember, key: &str) -> Option<Self> {
        if !member.is_block() {
            return None;
        }
        let body = member.bodies.first()?;
        let name = &body.argument(key)?.source;
        let repetition = member.repetition.as_ref().map(|repetition| Repetition {
            iterator: &repetition.iterator,
            collection: ParsedExpr::or_unknown(parsed.source(repetition.collection)),
            name: ParsedExpr::or_unknown(name).tree,
        });
        Some(Self {
            body,
            name,
            repetition,
        })
    }

    pub fn is_dynamic(&self) -> bool {
        self.repetition.is_some()
    }

    pub fn says_the_same(&self, other: &Self) -> bool {
        self.collection() == other.collection() && self.arguments().eq(other.arguments())
    }

    /// Writes what the host is asked: the name, or for a `dynamic` block a pair of all its names and
    /// its collection. The line breaks end a heredoc.
    pub fn question(&self) -> String {
        let name = self.name;
        let Some(Repetition {
            iterator,
            collection,
            ..
        }) = &self.repetition
        else {
            return format!("({name}\n)");
        };
        let collection = &collection.source;
        let elements =
            format!("[for key, value in ({collection}\n) : {{ key = key, value = value }}]");
        format!("[[for {iterator} in {elements} : {name}\n], ({collection}\n)]")
    }

    /// Reads the answer to its question, which is in the terms of `root`.
    pub fn names(&self, answer: Option<&Expr>, root: &Directory) -> Names {
        let scope = Scope::of(root);
        if let Some(repetition) = &self.repetition {
            return match answer.map(|answer| &answer.children[..]) {
                Some([names, collection]) => repetition.names(names, collection, scope),
                _ => repetition.unknown_names(None, None),
            };
        }

        let name = match answer
            .and_then(|answer| known_origins(answer, &[], scope))
            .as_deref()
        {
            Some([only]) => Name::of(Some(only)),
            _ => Name::of(answer),
        };
        Names::distinct(vec![name])
    }

    fn collection(&self) -> Option<&str> {
        Some(&self.repetition.as_ref()?.collection.source)
    }

    fn arguments(&self) -> impl Iterator<Item = (&str, &str)> {
        let members = self.body.members.iter();
        members.map(|member| (member.name.as_str(), member.source.as_str()))
    }
}

impl Names {
    fn distinct(all: Vec<Name>) -> Self {
        Self {
            all,
            may_repeat: false,
        }
    }
}

impl Repetition<'_> {
    /// `listed` and `collection` are what the host has made of all names, and of the `for_each`.
    fn names(&self, listed: &Expr, collection: &Expr, scope: Scope) -> Names {
        let are_constant = listed.children.iter().all(|name| name.text().is_some());
        if listed.kind == ExpressionKind::Sequence && are_constant {
            return Names::distinct(listed.children.iter().map(Some).map(Name::of).collect());
        }

        // The root's defaults may show what the collection is.
        let Some(collections) = known_origins(collection, &[], scope) else {
            return self.unknown_names(Some(collection), None);
        };
        let Some(middles) = self.middles(&collections, scope) else {
            let count = collections.iter().map(size).sum();
            return self.unknown_names(Some(collection), count);
        };

        let pattern = Name::of(Some(&self.name));
        let mut all: Vec<String> = middles.iter().map(|own| pattern.with_middle(own)).collect();
        if self.gives_distinct_names(Some(collection)) {
            all.sort();
            all.dedup();
        }
        Names::distinct(all.into_iter().map(Name::Whole).collect())
    }

    /// Stands for the names where only the block's text, and perhaps their `count`, is known.
    fn unknown_names(&self, collection: Option<&Expr>, count: Option<usize>) -> Names {
        if count == Some(0) {
            return Names::distinct(Vec::new());
        }
        Names {
            all: vec![Name::of(Some(&self.name))],
            may_repeat: count != Some(1) && !self.gives_distinct_names(collection),
        }
    }

    /// A name that holds the key, or the element of a set, differs from one block to the next.
    fn gives_distinct_names(&self, resolved: Option<&Expr>) -> bool {
        let is_set =
            self.collection.tree.calls("toset") || resolved.is_some_and(|own| own.calls("toset"));
        self.iterator_reads().iter().any(|path| match &path[..] {
            [Selector::Key(part)] => part == "key" || is_set,
            _ => false,
        })
    }

    /// Lists what the name's only interpolation holds for each element, if the collections show that.
    fn middles(&self, collections: &[Expr], scope: Scope) -> Option<Vec<String>> {
        let ([_], [read]) = (&self.interpolations()[..], &self.iterator_reads()[..]) else {
            return None;
        };
        let (part, path) = read.split_first()?;

        let mut middles = Vec::new();
        for collection in collections {
            let values = match part {
                Selector::Key(part) if part == "key" && path.is_empty() => keys_of(collection)?,
                _ => known_origins(collection, &[&[Selector::Any], path].concat(), scope)?,
            };
            for value in values {
                middles.push(value.text()?.to_owned());
            }
        }
        Some(middles)
    }

    /// Lists the parts of the name that are no plain text.
    fn interpolations(&self) -> Vec<&Expr> {
        let parts = match self.name.kind {
            ExpressionKind::Template => &self.name.children[..],
            _ => std::slice::from_ref(&self.name),
        };
        parts.iter().filter(|part| part.text().is_none()).collect()
    }

    /// Lists the steps after the iterator, for each part of the name that only reads it.
    fn iterator_reads(&self) -> Vec<Vec<Selector>> {
        let mut reads = Vec::new();
        for (name, path) in self
            .interpolations()
            .into_iter()
            .filter_map(split_traversal)
        {
            if name == self.iterator {
                reads.push(path);
            }
        }
        reads
    }
}

/// Returns `None` if one of the origins is unknown.
fn known_origins(expr: &Expr, path: &[Selector], scope: Scope) -> Option<Vec<Expr>> {
    origins(expr, path, scope).into_iter().collect()
}

fn keys_of(collection: &Expr) -> Option<Vec<Expr>> {
    if collection.is_empty() {
        return Some(Vec::new());
    }
    Some(collection.entries()?.map(|(key, _)| key.clone()).collect())
}

fn size(collection: &Expr) -> Option<usize> {
    match collection.kind {
        ExpressionKind::Null => Some(0),
        ExpressionKind::Sequence => Some(collection.children.len()),
        ExpressionKind::Object => Some(collection.children.len() / 2),
        _ => None,
    }
}
