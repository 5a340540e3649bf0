//! How much of a value is read. Parts that nothing reads are left out, so they cannot get in the way.

use std::collections::BTreeMap;

use crate::syntax::Step;

/// The default asks only whether the value exists. A scalar is always lifted in full.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Need {
    pub whole: bool,
    /// The keys of an object are read. A list keeps its length in any case.
    pub keys: bool,
    pub fields: BTreeMap<String, Need>,
    /// What is read of every element.
    pub any: Option<Box<Need>>,
    /// What is read of the elements of lists, at any depth of nesting.
    pub nested: Option<Box<Need>>,
}

impl Need {
    pub fn whole() -> Self {
        Self {
            whole: true,
            ..Self::default()
        }
    }

    pub fn field(name: String, need: Need) -> Self {
        Self {
            fields: BTreeMap::from([(name, need)]),
            ..Self::default()
        }
    }

    /// The keys, and this much of each element.
    pub fn each(element: Option<Need>) -> Self {
        Self {
            keys: true,
            any: element.map(Box::new),
            ..Self::default()
        }
    }

    pub fn flattened(element: Need) -> Self {
        Self {
            nested: Some(Box::new(element)),
            ..Self::default()
        }
    }

    pub fn and(mut self, other: Need) -> Self {
        if self.whole || other.whole {
            return Self::whole();
        }
        for (name, need) in other.fields {
            let both = self.fields.remove(&name).unwrap_or_default().and(need);
            self.fields.insert(name, both);
        }
        let either = |ours: Option<Box<Need>>, theirs| {
            ours.into_iter()
                .chain(theirs)
                .map(|it| *it)
                .reduce(Self::and)
                .map(Box::new)
        };
        Self {
            keys: self.keys || other.keys,
            any: either(self.any, other.any),
            nested: either(self.nested, other.nested),
            ..self
        }
    }

    /// What is read of an object's value under `key`, or under a key that is not known. Nothing if it is not read.
    pub fn of_value(&self, key: Option<&str>) -> Option<Need> {
        let named = self
            .fields
            .iter()
            .filter(|(name, _)| key.is_none_or(|key| key == *name))
            .map(|(_, need)| need.clone());
        named
            .chain(self.any.as_deref().cloned())
            .chain(self.whole.then(Self::whole))
            .reduce(Self::and)
    }

    /// The same for a list's item.
    pub fn of_item(&self, index: Option<usize>) -> Option<Need> {
        let at = |name: &str| {
            name.parse::<usize>()
                .is_ok_and(|position| index.is_none_or(|index| index == position))
        };
        let placed = self
            .fields
            .iter()
            .filter(|(name, _)| at(name))
            .map(|(_, need)| need.clone());
        let nested = self
            .nested
            .as_deref()
            .map(|need| need.clone().and(Self::flattened(need.clone())));
        placed
            .chain(self.any.as_deref().cloned())
            .chain(nested)
            .chain(self.whole.then(Self::whole))
            .reduce(Self::and)
    }

    /// What is read of a value, if this much is read of where the steps lead.
    pub fn before(&self, steps: &[Step]) -> Need {
        match steps {
            [] => self.clone(),
            // A splat also wraps a value that is no list.
            [Step::Splat, rest @ ..] => {
                let element = self.of_item(None).unwrap_or_default().before(rest);
                Self::flattened(element.clone()).and(element)
            }
            [step, rest @ ..] => match step.key() {
                Some(key) => Self::field(key, self.before(rest)),
                None => Self::each(Some(self.before(rest))),
            },
        }
    }

    /// What a function reads of one argument, if this much is read of its result.
    pub fn of_argument(&self, function: &str, position: usize) -> Need {
        match (function, position) {
            ("try" | "coalesce" | "merge" | "sensitive" | "nonsensitive", _) | ("lookup", 2) => {
                self.clone()
            }
            ("concat" | "coalescelist", _) | ("tolist" | "reverse" | "slice" | "values", 0) => {
                Self::each(self.of_item(None))
            }
            ("tomap", 0) | ("zipmap", 1) => Self::each(self.of_value(None)),
            ("element" | "one" | "lookup", 0) => Self::each(Some(self.clone())),
            ("flatten", 0) => Self::flattened(self.of_item(None).unwrap_or_default()),
            ("length" | "keys", 0) => Self::each(None),
            ("can", 0) => Self::default(),
            _ => Self::whole(),
        }
    }
}
