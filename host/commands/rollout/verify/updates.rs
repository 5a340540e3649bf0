//! Tells the in-place updates that a migration causes by itself from all others.
//!
//! Each changed path needs one of three explanations, all of which come from the rules' tables:
//! a retype or an import, the first plan on a provider's new major, or two values with one effect.

use std::collections::BTreeSet;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

use super::named_items::NamedItems;
use super::plan::{PlannedChange, Resource};
use super::values::{are_equivalent, changed_paths, has_mark, is_index, is_unset, only_adds};
use crate::rules::wit::catalog::FirstUpdate;
use crate::rules::{Catalog, SameEffect};
use crate::trust::Trust;

const UNEXPLAINED: &str = "would be updated in a way that the migration does not explain";

/// One resource that a plan updates in place.
pub(super) struct Update<'p> {
    pub catalog: &'p Catalog,
    pub resource: &'p Resource,
    /// The forgotten resource that it is imported for.
    pub forgotten: Option<&'p Resource>,
}

impl Update<'_> {
    /// Returns what is wrong with the update, as a sentence that goes on from the address.
    pub fn check(&self) -> Option<String> {
        if let Some(list) = self.find_list_with_unknown_winner() {
            return Some(format!(
                "may get other values: `{list}` sets one name twice, and the old major chose \
                 between them in an order of its own. Leave only the value that is deployed."
            ));
        }

        let change = &self.resource.change;
        let changed = changed_paths(change);
        if changed.is_empty() && !self.is_imported_or_retyped() {
            return Some(format!("{UNEXPLAINED}. Apply that change apart."));
        }

        let mut unexplained = BTreeSet::new();
        let mut drops_key = false;
        for path in &changed {
            if !self.is_explained(path) {
                unexplained.insert(dotted(path));
                drops_key |= find_lost_entries(change, path).contains(&LostEntry::Dropped);
            }
        }
        if unexplained.is_empty() {
            return None;
        }

        let paths = Vec::from_iter(unexplained).join(", ");
        let loss = if drops_key {
            " It drops a key that the live object has."
        } else {
            ""
        };
        Some(format!(
            "{UNEXPLAINED}: {paths}.{loss} Apply that change apart."
        ))
    }

    fn is_explained(&self, path: &[String]) -> bool {
        self.is_caused_by_retype(path)
            || self.is_caused_by_new_major(path)
            || self.has_same_effect(path)
    }

    fn is_imported_or_retyped(&self) -> bool {
        self.resource.is_imported() || self.resource.changes_type()
    }

    /// Returns whether a retype or an import explains the change at `path`.
    ///
    /// A table must list the path, the change must only put back what the old address had, and
    /// the live object must keep all its keys.
    fn is_caused_by_retype(&self, path: &[String]) -> bool {
        let change = &self.resource.change;
        if !self.is_imported_or_retyped() || !self.is_listed(&dotted(path)) {
            return false;
        }
        if has_mark(value_at(&change.after_unknown, path)) {
            return false;
        }

        let after = value_at(&change.after, path);
        let restores = match self.value_at_old_address(path) {
            Some(old_value) => are_equivalent(old_value, after),
            // With no old value to compare, the update may only fill in what is unset.
            None => only_adds(value_at(&change.before, path), after),
        };
        restores && find_lost_entries(change, path).is_empty()
    }

    fn value_at_old_address(&self, path: &[String]) -> Option<&Value> {
        self.forgotten?.change.before.pointer(&json_pointer(path))
    }

    /// Returns whether a table expects a retype or an import to update a dotted path.
    fn is_listed(&self, path: &str) -> bool {
        let resource_type = &self.resource.r#type;
        for successor in self.catalog.successors() {
            let has_type =
                successor.old_type == *resource_type || successor.new_type == *resource_type;
            if successor.data || !has_type {
                continue;
            }
            let mut expected = successor.expected_updates.iter();
            if expected.any(|listed| is_at_or_below(path, listed)) {
                return true;
            }
        }

        self.catalog
            .trusted_rows("import-updates", resource_type)
            .any(|listed| is_at_or_below(path, listed))
    }

    /// Returns whether the first plan on a provider's new major makes this change by itself.
    fn is_caused_by_new_major(&self, path: &[String]) -> bool {
        let change = &self.resource.change;
        let Some(name) = path.first() else {
            return false;
        };

        if has_mark(&change.after_unknown[name]) {
            let updates = self.first_updates();
            return updates.iter().any(|update| update.unknown.contains(name));
        }
        if self.clears_placeholder(name) {
            return true;
        }

        let before = &change.before[name];
        let after = &change.after[name];
        if before.is_null() && self.is_first_plan() && self.was_not_stored(name) {
            return true;
        }

        self.named_item_lists()
            .any(|list| list.attribute == name && list.have_same_effect(before, after))
    }

    /// Returns whether the old major kept an argument out of the state.
    fn was_not_stored(&self, name: &str) -> bool {
        self.catalog
            .trusted_rows("unstored-arguments", &self.resource.r#type)
            .any(|argument| argument == name)
    }

    /// Returns whether the plan sets an attribute to null that holds the old major's placeholder.
    fn clears_placeholder(&self, name: &str) -> bool {
        let change = &self.resource.change;
        if !change.after[name].is_null() {
            return false;
        }

        for update in self.first_updates() {
            for (attribute, json) in &update.placeholders {
                if attribute == name
                    && let Ok(placeholder) = serde_json::from_str(json)
                    && are_equivalent(&change.before[name], &placeholder)
                {
                    return true;
                }
            }
        }
        false
    }

    /// Returns whether the old major wrote the state. Only such a state has placeholders.
    fn is_first_plan(&self) -> bool {
        for update in self.first_updates() {
            for (name, _) in &update.placeholders {
                if !self.resource.change.before[name].is_null() && self.clears_placeholder(name) {
                    return true;
                }
            }
        }
        false
    }

    /// Returns what trusted tables say about this type's first plan on a new major.
    fn first_updates(&self) -> Vec<&FirstUpdate> {
        let mut updates = Vec::new();
        for (update, trust) in self.catalog.first_updates() {
            if trust != Trust::Untrusted && update.resource_type == self.resource.r#type {
                updates.push(update);
            }
        }
        updates
    }

    /// Returns whether a table says that the object acts the same with both values at `path`.
    fn has_same_effect(&self, path: &[String]) -> bool {
        let change = &self.resource.change;
        let Some((name, parent)) = path.split_last() else {
            return false;
        };
        if has_mark(value_at(&change.after_unknown, path)) {
            return false;
        }

        let dotted_path = dotted(path);
        let before = value_at(&change.before, parent);
        let after = value_at(&change.after, parent);
        self.catalog
            .same_effects(&self.resource.r#type)
            .any(|effect| {
                effect.path == dotted_path && matches_effect(&effect, name, before, after)
            })
    }

    fn named_item_lists(&self) -> impl Iterator<Item = NamedItems<'_>> {
        self.catalog
            .trusted_rows("named-items", &self.resource.r#type)
            .filter_map(NamedItems::parse)
    }

    /// Finds a list that was a set on the old major, and in which two items set the same name.
    ///
    /// The state does not show which of the two won, so even an unchanged list may act differently.
    fn find_list_with_unknown_winner(&self) -> Option<&str> {
        let before = &self.resource.change.before;
        for list in self.named_item_lists() {
            if list.was_set && self.is_first_plan() && list.has_conflict(&before[list.attribute]) {
                return Some(list.attribute);
            }
        }
        None
    }
}

/// Returns whether the attribute `name` of a block changes as `effect` describes, and the
/// attributes beside it are set or unset as `effect` requires.
fn matches_effect(effect: &SameEffect, name: &str, before: &Value, after: &Value) -> bool {
    let values = &effect.values;
    are_equivalent(&before[name], &values.from)
        && are_equivalent(&after[name], &values.to)
        && values.with.iter().all(|other| !is_unset(&before[other]))
        && values.without.iter().all(|other| is_unset(&before[other]))
}

/// How a key of a map loses its value.
#[derive(PartialEq)]
enum LostEntry {
    Dropped,
    Overwritten,
}

/// Finds the keys of the map at `path` that lose their value, and returns how each does.
fn find_lost_entries(change: &PlannedChange, path: &[String]) -> Vec<LostEntry> {
    let Some(before) = value_at(&change.before, path).as_object() else {
        return Vec::new();
    };
    if has_mark(value_at(&change.after_unknown, path)) {
        return Vec::new();
    }

    let after = value_at(&change.after, path);
    let parent = &path[..path.len().saturating_sub(1)];
    let mut lost = Vec::new();
    for (key, value) in before {
        if value.is_null() || after[key] == *value {
            continue;
        }
        if !after[key].is_null() {
            lost.push(LostEntry::Overwritten);
        } else if !moves_to_sibling_map(change, parent, key, value) {
            lost.push(LostEntry::Dropped);
        }
    }
    lost
}

/// Returns whether an entry newly appears in a map of the block at `parent`, as it is or in base64.
///
/// Such an entry is not lost. For example, a Secret's key may move from `data` to `binary_data`.
fn moves_to_sibling_map(
    change: &PlannedChange,
    parent: &[String],
    key: &str,
    value: &Value,
) -> bool {
    let Some(siblings) = value_at(&change.after, parent).as_object() else {
        return false;
    };
    let before = value_at(&change.before, parent);
    let encoded = value.as_str().map(|text| BASE64_STANDARD.encode(text));

    for (name, map) in siblings {
        let is_new = before[name][key].is_null();
        let is_encoded = encoded.is_some() && map[key].as_str() == encoded.as_deref();
        if is_new && (map[key] == *value || is_encoded) {
            return true;
        }
    }
    false
}

/// Returns the value at a path, or null if there is none.
fn value_at<'v>(value: &'v Value, path: &[String]) -> &'v Value {
    value.pointer(&json_pointer(path)).unwrap_or(&Value::Null)
}

fn json_pointer(path: &[String]) -> String {
    path.iter().map(|step| format!("/{step}")).collect()
}

/// Writes a path as tables do, with dots and without indexes: `metadata.labels`.
fn dotted(path: &[String]) -> String {
    let mut names: Vec<&str> = path.iter().map(String::as_str).collect();
    names.retain(|step| !is_index(step));
    names.join(".")
}

/// Returns whether one dotted path is the other, or lies inside it.
fn is_at_or_below(path: &str, ancestor: &str) -> bool {
    path.strip_prefix(ancestor)
        .is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}
