//! Compares the values in a plan.

use std::collections::BTreeSet;

use serde_json::Value;

/// The paths at which a value changes. They stop above anything sensitive, and above maps, whose keys are data.
pub fn differences(
    [before, after, unknown]: [&Value; 3],
    sensitive: [&Value; 2],
    path: &mut Vec<String>,
    found: &mut BTreeSet<Vec<String>>,
) {
    let in_block = path.last().is_none_or(|last| last.parse::<usize>().is_ok());
    let steps: BTreeSet<String> = match (before, after) {
        _ if sensitive.contains(&&Value::Bool(true)) || *unknown == Value::Bool(true) => {
            BTreeSet::new()
        }
        (Value::Object(old), Value::Object(new)) if in_block => old
            .keys()
            .chain(new.keys())
            .chain(unknown.as_object().into_iter().flat_map(|it| it.keys()))
            .cloned()
            .collect(),
        (Value::Array(old), Value::Array(new)) if old.len() == new.len() => {
            (0..old.len()).map(|index| index.to_string()).collect()
        }
        _ => BTreeSet::new(),
    };
    if steps.is_empty()
        && (!same(before, after) || lacks_key_of(after, before) || has_true(unknown))
    {
        found.insert(path.clone());
    }
    for step in steps {
        let inner = |value| {
            step.parse::<usize>()
                .ok()
                .and_then(|index| Value::get(value, index))
                .or_else(|| Value::get(value, &step))
                .unwrap_or(&Value::Null)
        };
        let (values, marks) = ([before, after, unknown].map(inner), sensitive.map(inner));
        path.push(step);
        differences(values, marks, path, found);
        path.pop();
    }
}

/// In a map, even a key with an empty value is data.
fn lacks_key_of(new: &Value, old: &Value) -> bool {
    let (Some(new), Some(old)) = (new.as_object(), old.as_object()) else {
        return false;
    };
    old.iter()
        .any(|(key, value)| !value.is_null() && !new.contains_key(key))
}

pub fn has_true(marks: &Value) -> bool {
    match marks {
        Value::Array(items) => items.iter().any(has_true),
        Value::Object(entries) => entries.values().any(has_true),
        other => *other == Value::Bool(true),
    }
}

/// Providers write an unset value as null or as its type's zero, as they please.
pub fn same(one: &Value, other: &Value) -> bool {
    let is_zero = |value: &Value| {
        *value == ""
            || *value == false
            || *value == 0
            || value.as_array().is_some_and(Vec::is_empty)
            || value
                .as_object()
                .is_some_and(|it| it.values().all(Value::is_null))
    };
    match (one, other) {
        (Value::Null, value) | (value, Value::Null) => value.is_null() || is_zero(value),
        (Value::Array(one), Value::Array(other)) => {
            one.len() == other.len() && one.iter().zip(other).all(|(one, other)| same(one, other))
        }
        (Value::Object(ours), Value::Object(theirs)) => ours
            .keys()
            .chain(theirs.keys())
            .all(|key| same(&one[key], &other[key])),
        _ => one == other,
    }
}

pub fn only_adds(before: &Value, after: &Value) -> bool {
    same(before, &Value::Null)
        || before
            .as_object()
            .is_some_and(|entries| entries.iter().all(|(key, value)| after[key] == *value))
}
