//! The rows that the host reads to judge a plan or a state. `docs/reference/sdk.md` has their columns.

use std::collections::BTreeMap;

use super::entry::{Entry, Operation, Retype};
use super::table::{FirstUpdate, Head, SameEffect};

/// The text of each of the host's tables, by its name.
pub struct HostRows(BTreeMap<&'static str, String>);

impl HostRows {
    /// Starts with the rows that the head of a table gives.
    pub fn new(head: &Head) -> Self {
        let mut rows = Self(BTreeMap::new());
        for update in &head.first_updates {
            rows.add_first_update(update);
        }
        for effect in &head.same_effects {
            rows.add_same_effect(&head.provider, effect);
        }
        rows
    }

    pub fn add_entry(&mut self, target: &str, entry: &Entry) {
        match &entry.operation {
            _ if target.starts_with("data.") => {}
            Operation::Retype(Retype {
                to, id: Some(id), ..
            }) => {
                self.add("import-ids", &[target, to, id]);
            }
            Operation::Extract(extract) => {
                for path in &extract.import.updates {
                    self.add("import-updates", &[&extract.to, path]);
                }
            }
            _ => {}
        }
    }

    pub fn into_tables(self) -> Vec<(String, String)> {
        let tables = self.0.into_iter();
        tables.map(|(name, text)| (name.to_owned(), text)).collect()
    }

    fn add_first_update(&mut self, update: &FirstUpdate) {
        let kind = &update.resource_type;
        for argument in &update.unstored {
            self.add("unstored-arguments", &[kind, argument]);
        }
        for argument in &update.resent {
            self.add("resent-arguments", &[kind, argument]);
        }
        for (list, name) in &update.lists {
            self.add("named-items", &[kind, list, name, "list"]);
        }
        for (list, name) in &update.sets {
            self.add("named-items", &[kind, list, name, "set"]);
        }
    }

    fn add_same_effect(&mut self, provider: &str, effect: &SameEffect) {
        let SameEffect {
            path,
            changed,
            from,
            to,
            with,
            without,
            ..
        } = effect;
        // The neighbours are plain words, so Rust quotes them as JSON does.
        let values =
            format!(r#"{{"from":{from},"to":{to},"with":{with:?},"without":{without:?}}}"#);
        for kind in &effect.resource_types {
            self.add(
                "same-effects",
                &[kind, path, provider, &changed.to_string(), &values],
            );
        }
    }

    fn add(&mut self, table: &'static str, columns: &[&str]) {
        let text = self.0.entry(table).or_default();
        text.push_str(&columns.join(" "));
        text.push('\n');
    }
}
