//! Checks that an in-place update in a plan is caused by the migration, for `regraft verify`.
//!
//! Each changed attribute must be explained by the rules' *tables*, which contain data about each
//! provider. There are three explanations: the resource is imported or changes type (a *retype*),
//! this is the first plan after a major upgrade of the provider, or the old and new values have the
//! same effect.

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
    /// The resource whose object this one imports, which the plan removes from the state.
    pub forgotten: Option<&'p Resource>,
}

impl Update<'_> {
    /// Returns a violation message, to be printed after the address, unless the migration explains
    /// the whole update.
    pub fn find_violation(&self) -> Option<String> {
        if let Some(list) = self.find_ambiguous_list() {
            return Some(format!(
                "may get other values: `{list}` sets one name twice, and the old major chose \
                 between them in an order of its own. Leave only the value that is deployed."
            ));
        }

        let change = &self.resource.change;
        let modified_paths = changed_paths(change);
        // A plan can update a resource with no visible difference, for example if only a value's
        // sensitivity changes. Only an import or a retype explains that.
        if modified_paths.is_empty() && !self.is_imported_or_retyped() {
            return Some(format!("{UNEXPLAINED}. Apply that change apart."));
        }

        let mut unexplained_paths = BTreeSet::new();
        let mut drops_key = false;
        for path in &modified_paths {
            if !self.is_explained(path) {
                unexplained_paths.insert(join_path(path));
                drops_key |= find_lost_entries(change, path).contains(&LostEntry::Dropped);
            }
        }
        if unexplained_paths.is_empty() {
            return None;
        }

        let paths = Vec::from_iter(unexplained_paths).join(", ");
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
    /// A table must list the path, the update must only restore the value from the old address, and
    /// no map entry of the live object may be lost.
    fn is_caused_by_retype(&self, path: &[String]) -> bool {
        let change = &self.resource.change;
        if !self.is_imported_or_retyped() || !self.is_expected_update(&join_path(path)) {
            return false;
        }
        // A value that is "known after apply" cannot be shown to restore the old one.
        if has_mark(value_at(&change.after_unknown, path)) {
            return false;
        }

        let after = value_at(&change.after, path);
        let restores_old_value = match self.value_at_old_address(path) {
            Some(old_value) => are_equivalent(old_value, after),
            // With no old value to compare, the update may only fill in what is unset.
            None => only_adds(value_at(&change.before, path), after),
        };
        restores_old_value && find_lost_entries(change, path).is_empty()
    }

    /// Returns the value at `path` in the forgotten resource, if there is one.
    fn value_at_old_address(&self, path: &[String]) -> Option<&Value> {
        self.forgotten?.change.before.pointer(&json_pointer(path))
    }

    /// Returns whether a table expects a retype or an import to update a dotted path.
    fn is_expected_update(&self, path: &str) -> bool {
        let resource_type = &self.resource.r#type;
        for successor in self.catalog.successors() {
            let has_type =
                successor.old_type == *resource_type || successor.new_type == *resource_type;
            // `data` marks the successor of a data source, and only managed resources are updated.
            if successor.data || !has_type {
                continue;
            }
            if successor
                .expected_updates
                .iter()
                .any(|listed| is_at_or_below(path, listed))
            {
                return true;
            }
        }

        self.catalog
            .trusted_rows("import-updates", resource_type)
            .any(|listed| is_at_or_below(path, listed))
    }

    /// Returns whether the change at `path` is a known side effect of a major provider upgrade.
    fn is_caused_by_new_major(&self, path: &[String]) -> bool {
        let change = &self.resource.change;
        // The tables describe these effects by top-level attribute, which is the path's first step.
        let Some(name) = path.first() else {
            return false;
        };

        // An attribute may become "known after apply" only if a table lists it.
        if has_mark(&change.after_unknown[name]) {
            let updates = self.first_updates();
            return updates.iter().any(|update| update.unknown.contains(name));
        }
        if self.clears_placeholder(name) {
            return true;
        }

        let before = &change.before[name];
        let after = &change.after[name];
        // The new version may store an argument that the old version omitted from the state.
        if before.is_null() && self.is_first_plan() && self.was_not_stored(name) {
            return true;
        }

        self.named_item_lists()
            .any(|list| list.attribute == name && list.have_same_effect(before, after))
    }

    /// Returns whether the provider's previous major version omitted this argument from the state.
    fn was_not_stored(&self, name: &str) -> bool {
        self.catalog
            .trusted_rows("unstored-arguments", &self.resource.r#type)
            .any(|argument| argument == name)
    }

    /// Returns whether the plan changes an attribute from a placeholder to null. A placeholder is a
    /// value that the provider's previous major version stored for an unset attribute.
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

    /// Returns whether this is the first plan since a major provider upgrade.
    ///
    /// This is detected from the plan clearing a placeholder, which only the previous version
    /// stores.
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

    /// Returns the updates that trusted tables expect for this type after a major provider upgrade.
    fn first_updates(&self) -> Vec<&FirstUpdate> {
        let mut updates = Vec::new();
        for (update, trust) in self.catalog.first_updates() {
            if trust != Trust::Untrusted && update.resource_type == self.resource.r#type {
                updates.push(update);
            }
        }
        updates
    }

    /// Returns whether a table declares the old and new values at `path` to have the same effect.
    fn has_same_effect(&self, path: &[String]) -> bool {
        let change = &self.resource.change;
        let Some((name, parent)) = path.split_last() else {
            return false;
        };
        if has_mark(value_at(&change.after_unknown, path)) {
            return false;
        }

        let dotted_path = join_path(path);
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

    /// Returns the name of a list attribute in which two items set the same name, and which the
    /// provider's previous major version treated as an unordered set.
    ///
    /// The state does not record which item took precedence, so even an unchanged list may now have
    /// a different effect.
    fn find_ambiguous_list(&self) -> Option<&str> {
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

/// Returns one element for each entry of the map at `path` that is removed or overwritten.
fn find_lost_entries(change: &PlannedChange, path: &[String]) -> Vec<LostEntry> {
    let Some(before) = value_at(&change.before, path).as_object() else {
        return Vec::new();
    };
    // `after` omits values that are "known after apply", which would look like dropped keys.
    if has_mark(value_at(&change.after_unknown, path)) {
        return Vec::new();
    }

    let after = value_at(&change.after, path);
    let parent = &path[..path.len().saturating_sub(1)];
    let mut lost_entries = Vec::new();
    for (key, value) in before {
        if value.is_null() || after[key] == *value {
            continue;
        }
        // Indexing a JSON value with a missing key yields null.
        if !after[key].is_null() {
            lost_entries.push(LostEntry::Overwritten);
        } else if !moves_to_sibling_map(change, parent, key, value) {
            lost_entries.push(LostEntry::Dropped);
        }
    }
    lost_entries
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

/// Joins a path with dots and omits the list indexes, which is the notation of the tables. For
/// example, `["metadata", "0", "labels"]` becomes `metadata.labels`.
fn join_path(path: &[String]) -> String {
    let mut names: Vec<&str> = path.iter().map(String::as_str).collect();
    names.retain(|step| !is_index(step));
    names.join(".")
}

/// Returns whether a dotted path equals `ancestor` or is nested inside it.
fn is_at_or_below(path: &str, ancestor: &str) -> bool {
    path.strip_prefix(ancestor)
        .is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}
