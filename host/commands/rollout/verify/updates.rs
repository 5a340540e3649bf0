//! Tells the updates that a migration makes by itself from all others.

use std::collections::BTreeSet;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

use super::named_items::NamedItems;
use super::plan::{Change, Resource};
use crate::commands::rollout::values::{differences, has_true, only_adds, same};
use crate::rules::Catalog;
use crate::rules::wit::catalog::FirstUpdate;
use crate::trust::Trust;

/// One resource that a plan updates in place.
pub struct Update<'p> {
    pub catalog: &'p Catalog,
    pub resource: &'p Resource,
    /// The forgotten resource that it is imported for.
    pub old: Option<&'p Resource>,
}

impl Update<'_> {
    /// What is wrong with it, as a sentence that goes on from the address.
    pub fn fault(&self) -> Option<String> {
        const UNEXPLAINED: &str = "would be updated in a way that the migration does not explain";
        let change = &self.resource.change;
        let mut changed = BTreeSet::new();
        differences(
            [&change.before, &change.after, &change.after_unknown],
            [&change.before_sensitive, &change.after_sensitive],
            &mut Vec::new(),
            &mut changed,
        );
        if let Some(list) = self.list_with_unknown_winner() {
            return Some(format!(
                "may get other values: `{list}` sets one name twice, and the old major chose between them in an order of \
                 its own. Leave only the value that is deployed."
            ));
        }
        if changed.is_empty() && !self.resource.is_imported() && !self.resource.changes_type() {
            return Some(format!("{UNEXPLAINED}. Apply that change apart."));
        }
        changed.retain(|steps| {
            !self.is_expected(steps)
                && !self.comes_with_a_major(steps)
                && !self.has_same_effect(steps)
        });
        if changed.is_empty() {
            return None;
        }
        let paths: BTreeSet<String> = changed.iter().map(|steps| dotted(steps)).collect();
        let drops_key = changed
            .iter()
            .any(|steps| lost_entries(change, steps).any(|(_, new)| new.is_null()));
        let loss = if drops_key {
            " It drops a key that the live object has."
        } else {
            ""
        };
        Some(format!(
            "{UNEXPLAINED}: {}.{loss} Apply that change apart.",
            Vec::from_iter(paths).join(", ")
        ))
    }

    /// An update is expected if a table lists it, if it only puts back what the old address had, and if the live object
    /// keeps all its keys. Where the plan does not show the old address, it may only fill in what is unset.
    fn is_expected(&self, steps: &[String]) -> bool {
        let change = &self.resource.change;
        if !self.is_listed(&dotted(steps)) || has_true(at(&change.after_unknown, steps)) {
            return false;
        }
        let (before, after) = (at(&change.before, steps), at(&change.after, steps));
        let restores = match self
            .old
            .and_then(|old| old.change.before.pointer(&pointer(steps)))
        {
            Some(had) => same(had, after),
            None => only_adds(before, after),
        };
        restores && lost_entries(change, steps).next().is_none()
    }

    fn is_listed(&self, path: &str) -> bool {
        if !self.resource.is_imported() && !self.resource.changes_type() {
            return false;
        }
        let kind = &self.resource.r#type;
        let retypes = self
            .catalog
            .successors()
            .filter(|it| !it.data && [&it.old_type, &it.new_type].contains(&kind));
        let of_retypes = retypes
            .flat_map(|entry| &entry.expected_updates)
            .map(String::as_str);
        let mut listed = of_retypes.chain(self.catalog.trusted_rows("import-updates", kind));
        listed.any(|listed| format!("{path}.").starts_with(&format!("{listed}.")))
    }

    fn first_updates(&self) -> impl Iterator<Item = &FirstUpdate> {
        let trusted = self
            .catalog
            .first_updates()
            .filter(|(_, trust)| *trust != Trust::Untrusted);
        trusted
            .map(|(update, _)| update)
            .filter(|update| update.resource_type == self.resource.r#type)
    }

    /// Whether the first plan on a provider's new major makes this change by itself.
    fn comes_with_a_major(&self, steps: &[String]) -> bool {
        let (change, Some(name)) = (&self.resource.change, steps.first()) else {
            return false;
        };
        if has_true(&change.after_unknown[name]) {
            return self
                .first_updates()
                .any(|update| update.unknown.contains(name));
        }
        let (before, after) = (&change.before[name], &change.after[name]);
        let was_unstored = || {
            self.catalog
                .trusted_rows("unstored-arguments", &self.resource.r#type)
                .any(|it| it == name)
        };
        self.clears_placeholder(name)
            || (before.is_null() && self.is_first_plan() && was_unstored())
            || self
                .named_items()
                .any(|list| list.attribute == name && list.have_one_effect(before, after))
    }

    /// Whether a table says that the object acts the same with both values, given what stands beside them.
    fn has_same_effect(&self, steps: &[String]) -> bool {
        let (change, Some((name, parent))) = (&self.resource.change, steps.split_last()) else {
            return false;
        };
        if has_true(at(&change.after_unknown, steps)) {
            return false;
        }
        let (before, after, path) = (
            at(&change.before, parent),
            at(&change.after, parent),
            dotted(steps),
        );
        let is_set = |neighbour: &String| !same(&before[neighbour], &Value::Null);
        let mut effects = self
            .catalog
            .same_effects(&self.resource.r#type)
            .filter(|effect| effect.path == path);
        effects.any(|effect| {
            let values = effect.values;
            same(&before[name], &values.from)
                && same(&after[name], &values.to)
                && values.with.iter().all(is_set)
                && !values.without.iter().any(is_set)
        })
    }

    fn clears_placeholder(&self, name: &str) -> bool {
        let change = &self.resource.change;
        let is_held = |(attribute, json): &(String, String)| {
            attribute == name
                && serde_json::from_str(json).is_ok_and(|value| same(&change.before[name], &value))
        };
        change.after[name].is_null()
            && self
                .first_updates()
                .flat_map(|update| &update.placeholders)
                .any(is_held)
    }

    /// Only a state that the old major wrote has placeholders.
    fn is_first_plan(&self) -> bool {
        let mut placeholders = self.first_updates().flat_map(|update| &update.placeholders);
        placeholders.any(|(name, _)| {
            !self.resource.change.before[name].is_null() && self.clears_placeholder(name)
        })
    }

    fn named_items(&self) -> impl Iterator<Item = NamedItems<'_>> {
        self.catalog
            .trusted_rows("named-items", &self.resource.r#type)
            .filter_map(NamedItems::parse)
    }

    /// The state does not show which of two rival items the old major let win, so even an unchanged list may act anew.
    fn list_with_unknown_winner(&self) -> Option<&str> {
        let before = &self.resource.change.before;
        let mut lists = self
            .named_items()
            .filter(|list| list.was_set && self.is_first_plan());
        lists
            .find(|list| list.has_rivals(&before[list.attribute]))
            .map(|list| list.attribute)
    }
}

/// The keys of the map at a path that lose their value, each with what it has afterwards.
/// A key that moves to a map beside it, as it is or in base64, loses nothing.
fn lost_entries<'c>(
    change: &'c Change,
    steps: &'c [String],
) -> impl Iterator<Item = (&'c String, &'c Value)> {
    let parent = &steps[..steps.len().saturating_sub(1)];
    let arrives_beside = move |key: &str, value: &Value| {
        let encoded = value
            .as_str()
            .map(|text| Value::from(BASE64_STANDARD.encode(text)));
        let mut siblings = at(&change.after, parent).as_object().into_iter().flatten();
        siblings.any(|(name, map)| {
            at(&change.before, parent)[name][key].is_null()
                && (map[key] == *value || Some(&map[key]) == encoded.as_ref())
        })
    };
    let (after, is_unknown) = (
        at(&change.after, steps),
        has_true(at(&change.after_unknown, steps)),
    );
    let entries = at(&change.before, steps)
        .as_object()
        .filter(|_| !is_unknown)
        .into_iter()
        .flatten();
    entries
        .filter(move |(key, value)| !value.is_null() && after[key] != **value)
        .filter(move |(key, value)| !(after[key].is_null() && arrives_beside(key, value)))
        .map(move |(key, _)| (key, &after[key]))
}

fn pointer(steps: &[String]) -> String {
    steps.iter().map(|step| format!("/{step}")).collect()
}

fn at<'v>(value: &'v Value, steps: &[String]) -> &'v Value {
    value.pointer(&pointer(steps)).unwrap_or(&Value::Null)
}

/// A path without its indexes.
fn dotted(steps: &[String]) -> String {
    steps
        .iter()
        .filter(|step| step.parse::<usize>().is_err())
        .cloned()
        .collect::<Vec<_>>()
        .join(".")
}
