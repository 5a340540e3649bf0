//! Builds the lookup tables that the host uses to assess a plan or a state.
//!
//! `describe` derives them from a provider's table and includes them in the description. Each is
//! plain text, with one row per line and columns separated by spaces. `docs/reference/sdk.md` lists
//! the columns.

use std::collections::BTreeMap;

use super::entry::{Entry, Operation, Retype};
use super::table::{FirstUpdate, Head, SameEffect};

/// The text of each of the host's tables, by its name.
pub struct HostRows(BTreeMap<&'static str, String>);

impl HostRows {
    /// Creates the rows for a table's `[[first-update]]` and `[[same-effect]]` sections.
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

    /// Adds the rows that describe an entry's import. Data sources have none.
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
        self.0
            .into_iter()
            .map(|(name, text)| (name.to_owned(), text))
            .collect()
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
        // Format `with` and `without` using `Debug`, which is valid JSON for plain identifiers.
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
