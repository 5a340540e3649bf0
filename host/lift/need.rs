//! Describes how much of a value is read.
//!
//! The parts that nothing reads are left out of a lifted value, so it does not matter if they
//! cannot be lifted. `var.config.name` needs only the field `name` of `var.config`:
//!
//! ```text
//! { name = "web", arn = aws_iam_role.this.arn }  =>  { name = "web" }
//! ```

use std::collections::BTreeMap;

use crate::syntax::TraversalStep;

/// The parts of a value that are read.
///
/// The default asks only whether the value exists. A scalar is always lifted in full.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Need {
    /// Whether all of the value is read.
    pub whole: bool,
    /// Whether the keys of an object are read. A list keeps its length in any case.
    pub keys: bool,
    /// What is read under single keys or indexes.
    pub fields: BTreeMap<String, Need>,
    /// What is read of every element.
    pub elements: Option<Box<Need>>,
    /// What is read of the items of lists, at any depth of nesting.
    pub nested_items: Option<Box<Need>>,
}

impl Need {
    /// Reads all of a value.
    pub fn whole() -> Self {
        Self {
            whole: true,
            ..Self::default()
        }
    }

    /// Reads `need` of the value under one key.
    pub fn field(name: String, need: Need) -> Self {
        Self {
            fields: BTreeMap::from([(name, need)]),
            ..Self::default()
        }
    }

    /// Reads the keys of a collection, and `element` of each of its elements.
    pub fn each(element: Option<Need>) -> Self {
        Self {
            keys: true,
            elements: element.map(Box::new),
            ..Self::default()
        }
    }

    /// Reads `item` of each item that flattening a list would give.
    fn flattened(item: Need) -> Self {
        Self {
            nested_items: Some(Box::new(item)),
            ..Self::default()
        }
    }

    /// Reads all that either of two needs reads.
    pub fn union(self, other: Need) -> Self {
        if self.whole || other.whole {
            return Self::whole();
        }

        let mut fields = self.fields;
        for (name, theirs) in other.fields {
            let ours = fields.remove(&name).unwrap_or_default();
            fields.insert(name, ours.union(theirs));
        }

        Self {
            whole: false,
            keys: self.keys || other.keys,
            fields,
            elements: optional_union(self.elements, other.elements),
            nested_items: optional_union(self.nested_items, other.nested_items),
        }
    }

    /// Returns what is read of an object's value under `key`, or under any key if that is not
    /// known. Returns `None` if the value is not read.
    pub fn for_value(&self, key: Option<&str>) -> Option<Need> {
        if self.whole {
            return Some(Self::whole());
        }

        let mut needs = Vec::new();
        for (name, need) in &self.fields {
            if key.is_none() || key == Some(name) {
                needs.push(need.clone());
            }
        }
        if let Some(need) = self.elements.as_deref() {
            needs.push(need.clone());
        }

        needs.into_iter().reduce(Self::union)
    }

    /// Returns what is read of a list's item at `index`, or at any index if that is not known.
    /// Returns `None` if the item is not read.
    pub fn for_item(&self, index: Option<usize>) -> Option<Need> {
        if self.whole {
            return Some(Self::whole());
        }

        let mut needs = Vec::new();
        for (name, need) in &self.fields {
            let Ok(position) = name.parse::<usize>() else {
                continue;
            };
            if index.is_none() || index == Some(position) {
                needs.push(need.clone());
            }
        }
        if let Some(need) = self.elements.as_deref() {
            needs.push(need.clone());
        }
        if let Some(need) = self.nested_items.as_deref() {
            // The item may be a list itself.
            needs.push(need.clone().union(Self::flattened(need.clone())));
        }

        needs.into_iter().reduce(Self::union)
    }

    /// Returns what is read of the base of a traversal, if `self` is read of its result.
    pub fn for_base(&self, steps: &[TraversalStep]) -> Need {
        let Some((step, rest)) = steps.split_first() else {
            return self.clone();
        };

        if *step == TraversalStep::Splat {
            let item = self.for_item(None).unwrap_or_default().for_base(rest);
            // A splat also wraps a value that is no list, so the base itself may be the item.
            return Self::flattened(item.clone()).union(item);
        }

        match step.key() {
            Some(key) => Self::field(key, self.for_base(rest)),
            None => Self::each(Some(self.for_base(rest))),
        }
    }

    /// Returns what a function reads of the argument at `position`, if `self` is read of its
    /// result.
    pub fn for_argument(&self, function: &str, position: usize) -> Need {
        match (function, position) {
            ("try" | "coalesce" | "merge" | "sensitive" | "nonsensitive", _) | ("lookup", 2) => {
                self.clone()
            }
            ("concat" | "coalescelist", _) | ("tolist" | "reverse" | "slice" | "values", 0) => {
                Self::each(self.for_item(None))
            }
            ("tomap", 0) | ("zipmap", 1) => Self::each(self.for_value(None)),
            ("element" | "one" | "lookup", 0) => Self::each(Some(self.clone())),
            ("flatten", 0) => Self::flattened(self.for_item(None).unwrap_or_default()),
            ("length" | "keys", 0) => Self::each(None),
            ("can", 0) => Self::default(),
            _ => Self::whole(),
        }
    }
}

fn optional_union(ours: Option<Box<Need>>, theirs: Option<Box<Need>>) -> Option<Box<Need>> {
    match (ours, theirs) {
        (Some(ours), Some(theirs)) => Some(Box::new(ours.union(*theirs))),
        (ours, theirs) => ours.or(theirs),
    }
}
