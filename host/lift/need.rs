//! Defines [`Need`], which describes the parts of a value that an expression reads.
//!
//! The lifter passes a need down as it follows references, much like a liveness analysis.
//!
//! Parts that are never read are omitted from a lifted value, so it does not matter if they
//! cannot be lifted. `var.config.name` needs only the field `name` of `var.config`:
//!
//! ```text
//! { name = "web", arn = aws_iam_role.this.arn }  =>  { name = "web" }
//! ```

use std::collections::BTreeMap;

use crate::syntax::TraversalStep;

/// The set of parts of a value that are read.
///
/// The default value reads only whether the value is null. A scalar is always lifted in full.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Need {
    /// Whether all of the value is read.
    pub whole: bool,
    /// Whether the keys of an object are read. A list keeps its length in any case.
    pub keys: bool,
    /// The parts that are read of specific elements, by key or index.
    pub fields: BTreeMap<String, Need>,
    /// The parts that are read of every element.
    pub elements: Option<Box<Need>>,
    /// The parts that are read of list items at any nesting depth, as after `flatten`.
    pub nested_items: Option<Box<Need>>,
}

impl Need {
    /// Creates a need for the entire value.
    pub fn whole() -> Self {
        Self {
            whole: true,
            ..Self::default()
        }
    }

    /// Creates a need for the element with the key `name`, of which `need` is read.
    pub fn field(name: String, need: Need) -> Self {
        Self {
            fields: BTreeMap::from([(name, need)]),
            ..Self::default()
        }
    }

    /// Creates a need for all keys of a collection, and for the `element` parts of every element.
    pub fn each(element: Option<Need>) -> Self {
        Self {
            keys: true,
            elements: element.map(Box::new),
            ..Self::default()
        }
    }

    /// Creates a need for the `item` parts of every item in a flattened list.
    fn flattened(item: Need) -> Self {
        Self {
            nested_items: Some(Box::new(item)),
            ..Self::default()
        }
    }

    /// Combines two needs into one that covers both.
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

    /// Returns the need for an object's value at `key`, or at any key if `key` is `None`. Returns
    /// `None` if that value is not read.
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

    /// Returns the need for a list's item at `index`, or at any index if `index` is `None`. Returns
    /// `None` if that item is not read.
    pub fn for_item(&self, index: Option<usize>) -> Option<Need> {
        if self.whole {
            return Some(Self::whole());
        }

        let mut needs = Vec::new();
        for (name, need) in &self.fields {
            // `fields` stores the index of `x[0]` as `"0"`. Other names do not apply to a list.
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

    /// Returns the need for the base of a traversal, given that `self` is the need for its result.
    ///
    /// ```text
    /// x.a.b     =>  the field `b` of the field `a` of `x`
    /// x[k].b    =>  all keys of `x`, and the field `b` of every element
    /// ```
    pub fn for_base(&self, steps: &[TraversalStep]) -> Need {
        let Some((step, rest)) = steps.split_first() else {
            return self.clone();
        };

        if *step == TraversalStep::Splat {
            let item = self.for_item(None).unwrap_or_default().for_base(rest);
            // A splat wraps a non-list value in a list, so the base itself may be the item.
            return Self::flattened(item.clone()).union(item);
        }

        match step.key() {
            Some(key) => Self::field(key, self.for_base(rest)),
            None => Self::each(Some(self.for_base(rest))),
        }
    }

    /// Returns the need for a function's argument at `position`, given that `self` is the need for
    /// the function's result.
    pub fn for_argument(&self, function: &str, position: usize) -> Need {
        match (function, position) {
            // The argument, or its entries, can become the result unchanged.
            ("try" | "coalesce" | "merge" | "sensitive" | "nonsensitive", _) | ("lookup", 2) => {
                self.clone()
            }
            // The elements of the argument become the elements of the result.
            ("concat" | "coalescelist", _) | ("tolist" | "reverse" | "slice" | "values", 0) => {
                Self::each(self.for_item(None))
            }
            ("tomap", 0) | ("zipmap", 1) => Self::each(self.for_value(None)),
            // Any one element of the argument can become the result.
            ("element" | "one" | "lookup", 0) => Self::each(Some(self.clone())),
            ("flatten", 0) => Self::flattened(self.for_item(None).unwrap_or_default()),
            // Only the keys are read.
            ("length" | "keys", 0) => Self::each(None),
            // Only whether the argument fails matters, not its contents.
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
