//! Lists whose items each set the value that they name. Their order matters only between items that set the same one.

use serde_json::Value;

use crate::commands::rollout::values::same;

pub struct NamedItems<'c> {
    pub attribute: &'c str,
    /// The attribute of an item that holds its name, which is a path such as `a.b[0]`.
    name: &'c str,
    /// The provider's old major applied the items in an order that the state does not show.
    pub was_set: bool,
}

impl<'c> NamedItems<'c> {
    /// From a row of a component's table, without its type.
    pub fn parse(row: &'c str) -> Option<Self> {
        let [attribute, name, kind] = row.split(' ').collect::<Vec<_>>()[..] else {
            return None;
        };
        Some(Self {
            attribute,
            name,
            was_set: kind == "set",
        })
    }

    /// Whether two lists have the same items, and let the same ones win.
    pub fn have_one_effect(&self, before: &Value, after: &Value) -> bool {
        let (before, after) = (items(before), items(after));
        let holds_all = |one: &[Value], other: &[Value]| {
            other.iter().all(|item| last_position(one, item).is_some())
        };
        let keeps_order = |(one, other): (&Value, &Value)| {
            let is_earlier = |list| last_position(list, one) < last_position(list, other);
            is_earlier(before) == is_earlier(after)
        };
        holds_all(before, after) && holds_all(after, before) && self.rivals(before).all(keeps_order)
    }

    pub fn has_rivals(&self, list: &Value) -> bool {
        self.rivals(items(list)).next().is_some()
    }

    /// The pairs of different items of which one overwrites the other, or a part of it.
    fn rivals<'v>(&self, items: &'v [Value]) -> impl Iterator<Item = (&'v Value, &'v Value)> {
        let pairs = items
            .iter()
            .flat_map(move |one| items.iter().map(move |other| (one, other)));
        pairs.filter(|(one, other)| {
            let lies_in = |inner: &str, outer: &str| {
                inner
                    .strip_prefix(outer)
                    .is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
            };
            let overlap = self
                .names(one)
                .any(|inner| self.names(other).any(|outer| lies_in(inner, outer)));
            overlap && !same(one, other)
        })
    }

    /// An item's own name, and those that its text sets after a comma, as `b` in `1,b=2`.
    fn names<'v>(&self, item: &'v Value) -> impl Iterator<Item = &'v str> {
        let texts = item
            .as_object()
            .into_iter()
            .flat_map(|fields| fields.values())
            .filter_map(Value::as_str);
        let after_commas = texts.flat_map(|text| {
            let parts = text.split(',').zip(text.split(',').skip(1));
            parts
                .filter(|(before, _)| !before.ends_with('\\'))
                .filter_map(|(_, part)| Some(part.split_once('=')?.0))
        });
        [item[self.name].as_str().unwrap_or_default()]
            .into_iter()
            .chain(after_commas)
    }
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn last_position(items: &[Value], item: &Value) -> Option<usize> {
    items.iter().rposition(|other| same(item, other))
}
