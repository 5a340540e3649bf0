//! Compares lists of name/value items, such as the `set` list of a Helm release. `updates` uses
//! this to accept a plan that only reorders such a list.
//!
//! The last item that sets a name takes precedence, so order only matters between conflicting
//! items: `[a=1, b=2]` is equivalent to `[b=2, a=1]`, but `[a=1, a=2]` differs from `[a=2, a=1]`.

use serde_json::Value;

use super::values::are_equivalent;

/// The description of a list of name/value items, from a component's `named-items` table.
pub(super) struct NamedItems<'c> {
    /// The resource attribute that contains the list.
    pub attribute: &'c str,
    /// The item attribute that contains the item's name, which is a path such as `a.b[0]`.
    name_attribute: &'c str,
    /// Whether the provider's previous major version treated the list as a set, and so applied the
    /// items in an order that the state does not record.
    pub was_set: bool,
}

impl<'c> NamedItems<'c> {
    /// Parses a row of a component's `named-items` table, without the resource type.
    pub fn parse(row: &'c str) -> Option<Self> {
        let columns: Vec<&str> = row.split(' ').collect();
        let [attribute, name_attribute, collection] = columns[..] else {
            return None;
        };
        Some(Self {
            attribute,
            name_attribute,
            was_set: collection == "set",
        })
    }

    /// Returns whether two lists contain the same items, with conflicting items in the same order.
    pub fn have_same_effect(&self, before: &Value, after: &Value) -> bool {
        let before = items(before);
        let after = items(after);
        if !contains_all(before, after) || !contains_all(after, before) {
            return false;
        }

        for item in before {
            for other in before {
                if self.conflicts_with(item, other)
                    && precedes(before, item, other) != precedes(after, item, other)
                {
                    return false;
                }
            }
        }
        true
    }

    /// Returns whether any item of the list overwrites another.
    pub fn has_conflict(&self, list: &Value) -> bool {
        let items = items(list);
        for item in items {
            if items.iter().any(|other| self.conflicts_with(item, other)) {
                return true;
            }
        }
        false
    }

    /// Returns whether `item` differs from `other`, and sets what `other` sets or a part of it.
    fn conflicts_with(&self, item: &Value, other: &Value) -> bool {
        let outer_names = self.names_set_by(other);
        for inner in self.names_set_by(item) {
            if outer_names.iter().any(|outer| is_nested_in(inner, outer)) {
                return !are_equivalent(item, other);
            }
        }
        false
    }

    /// Returns all names that an item sets.
    ///
    /// Helm treats an unescaped comma as the start of another assignment, so this item sets `a` and
    /// `b`:
    ///
    /// ```hcl
    /// { name = "a", value = "1,b=2" }
    /// ```
    fn names_set_by<'v>(&self, item: &'v Value) -> Vec<&'v str> {
        let mut names = vec![item[self.name_attribute].as_str().unwrap_or_default()];
        let Some(fields) = item.as_object() else {
            return names;
        };

        for text in fields.values().filter_map(Value::as_str) {
            // Visit each part after a comma, with the part before it, whose final `\` escapes the
            // comma.
            for (previous, part) in text.split(',').zip(text.split(',').skip(1)) {
                let is_escaped = previous.ends_with('\\');
                if !is_escaped && let Some((name, _)) = part.split_once('=') {
                    names.push(name);
                }
            }
        }
        names
    }
}

/// Returns whether `inner` equals `outer` or is nested in it, as `a.b` and `a[0]` are in `a`.
fn is_nested_in(inner: &str, outer: &str) -> bool {
    inner
        .strip_prefix(outer)
        .is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn contains_all(list: &[Value], required_items: &[Value]) -> bool {
    required_items
        .iter()
        .all(|item| last_position(list, item).is_some())
}

/// Returns whether the last occurrence of `item` is before the last occurrence of `other`. Both
/// must be in the list.
fn precedes(list: &[Value], item: &Value, other: &Value) -> bool {
    last_position(list, item) < last_position(list, other)
}

fn last_position(list: &[Value], item: &Value) -> Option<usize> {
    list.iter().rposition(|other| are_equivalent(item, other))
}
