//! Compares a resource's JSON values before and after a planned change.
//!
//! `updates` uses this to find the attributes that an in-place update changes. A *path* locates a
//! value within the resource, and each of its *steps* is an attribute name or a list index.

use std::collections::BTreeSet;

use serde_json::Value;

use super::plan::PlannedChange;

/// Returns the paths of the values that a change modifies, such as `["metadata", "0", "labels"]`.
///
/// The paths are shown to the user, so they never descend into sensitive values or into maps, whose
/// keys are user data.
pub(super) fn changed_paths(change: &PlannedChange) -> BTreeSet<Vec<String>> {
    let root_comparison = ValueComparison {
        before: &change.before,
        after: &change.after,
        after_unknown: &change.after_unknown,
        before_sensitive: &change.before_sensitive,
        after_sensitive: &change.after_sensitive,
    };

    let mut changed = BTreeSet::new();
    root_comparison.collect_changes(&mut Vec::new(), &mut changed);
    changed
}

/// The old and new value at one path, with the plan's markers for unknown and sensitive parts.
struct ValueComparison<'p> {
    before: &'p Value,
    after: &'p Value,
    after_unknown: &'p Value,
    before_sensitive: &'p Value,
    after_sensitive: &'p Value,
}

impl ValueComparison<'_> {
    /// Recursively adds the changed paths to `changed`. `path` is the location of this value.
    fn collect_changes(&self, path: &mut Vec<String>, changed: &mut BTreeSet<Vec<String>>) {
        let steps = self.steps_below(path);
        if steps.is_empty() && self.is_changed() {
            changed.insert(path.clone());
        }

        for step in steps {
            let child_comparison = self.descend(&step);
            path.push(step);
            child_comparison.collect_changes(path, changed);
            path.pop();
        }
    }

    /// Returns the keys or indexes to recurse into, or an empty set if the value is compared as a
    /// whole.
    fn steps_below(&self, path: &[String]) -> BTreeSet<String> {
        let is_sensitive = *self.before_sensitive == true || *self.after_sensitive == true;
        if is_sensitive || *self.after_unknown == true {
            return BTreeSet::new();
        }

        // A plan writes nested blocks as lists of objects. Any other inner object is a map.
        let is_block = path.last().is_none_or(|step| is_index(step));

        let mut steps = BTreeSet::new();
        match (self.before, self.after) {
            (Value::Object(before), Value::Object(after)) if is_block => {
                steps.extend(before.keys().cloned());
                steps.extend(after.keys().cloned());
                // An attribute that is "known after apply" is absent from `after`.
                if let Some(unknown) = self.after_unknown.as_object() {
                    steps.extend(unknown.keys().cloned());
                }
            }
            (Value::Array(before), Value::Array(after)) if before.len() == after.len() => {
                for index in 0..before.len() {
                    steps.insert(index.to_string());
                }
            }
            // A scalar, a map, a list whose length changes, or two values of different types.
            _ => {}
        }
        steps
    }

    fn is_changed(&self) -> bool {
        !are_equivalent(self.before, self.after)
            || drops_key(self.before, self.after)
            || has_mark(self.after_unknown)
    }

    fn descend(&self, step: &str) -> Self {
        Self {
            before: child(self.before, step),
            after: child(self.after, step),
            after_unknown: child(self.after_unknown, step),
            before_sensitive: child(self.before_sensitive, step),
            after_sensitive: child(self.after_sensitive, step),
        }
    }
}

/// Returns whether a step of a path is a position in a list.
pub(super) fn is_index(step: &str) -> bool {
    step.parse::<usize>().is_ok()
}

/// Returns the item or field that a step names, or null if there is none.
fn child<'v>(value: &'v Value, step: &str) -> &'v Value {
    if let Ok(index) = step.parse::<usize>()
        && let Some(item) = value.get(index)
    {
        return item;
    }
    &value[step]
}

/// Returns whether a key is removed from a map. This is a change even if its value was empty.
fn drops_key(before: &Value, after: &Value) -> bool {
    let (Value::Object(before), Value::Object(after)) = (before, after) else {
        return false;
    };
    before
        .iter()
        .any(|(key, value)| !value.is_null() && !after.contains_key(key))
}

/// Returns whether a marker tree, such as `after_unknown`, contains `true` at any depth.
pub(super) fn has_mark(marks: &Value) -> bool {
    match marks {
        Value::Array(items) => items.iter().any(has_mark),
        Value::Object(fields) => fields.values().any(has_mark),
        mark => *mark == true,
    }
}

/// Returns whether two values are equal, treating null as equal to `false`, `0`, `""` and other
/// zero values.
pub(super) fn are_equivalent(left: &Value, right: &Value) -> bool {
    match (left, right) {
        (Value::Null, value) | (value, Value::Null) => is_unset(value),
        (Value::Array(left_items), Value::Array(right_items)) => {
            left_items.len() == right_items.len()
                && left_items
                    .iter()
                    .zip(right_items)
                    .all(|(left, right)| are_equivalent(left, right))
        }
        (Value::Object(left_fields), Value::Object(right_fields)) => left_fields
            .keys()
            .chain(right_fields.keys())
            .all(|key| are_equivalent(&left[key], &right[key])),
        _ => left == right,
    }
}

/// Returns whether a value is null or its type's zero. Providers write either for "not set".
pub(super) fn is_unset(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::Bool(flag) => !flag,
        Value::Number(_) => *value == 0,
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.values().all(Value::is_null),
    }
}

/// Returns whether a change only fills in an unset value, or adds keys to a map.
pub(super) fn only_adds(before: &Value, after: &Value) -> bool {
    if is_unset(before) {
        return true;
    }
    let Some(entries) = before.as_object() else {
        return false;
    };
    entries.iter().all(|(key, value)| after[key] == *value)
}
