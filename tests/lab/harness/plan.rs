//! Judges a saved plan from its `show -json` form.

use anyhow::{Result, ensure};
use serde_json::Value;

use super::State;
use super::json::{items, text};
use super::state::Object;

pub struct Plan {
    pub file: String,
    pub json: Value,
}

/// What a plan does to one instance of a managed resource.
struct Change<'a> {
    address: &'a str,
    json: &'a Value,
}

impl Plan {
    /// Checks that the plan creates, destroys and replaces nothing, and that afterwards each object
    /// of `deployed` has exactly one address: its old one, or a new one that imports it under its
    /// own id.
    pub fn assert_carries(&self, deployed: &State) -> Result<()> {
        let mut harmful = Vec::new();
        for change in self.changes() {
            if change.has_action("create") || change.has_action("delete") {
                harmful.push(format!("{}: {}", change.address, change.json["actions"]));
            }
        }
        ensure!(
            harmful.is_empty(),
            "the plan creates or destroys: {harmful:#?}"
        );

        let kept = self.kept_objects()?;
        let deployed = deployed.objects();
        let lost: Vec<_> = deployed
            .iter()
            .filter(|object| !kept.contains(object))
            .collect();
        ensure!(lost.is_empty(), "forgotten, and not imported: {lost:#?}");
        ensure!(
            kept == deployed,
            "an object is adopted or managed twice: {kept:#?}\ndeployed: {deployed:#?}"
        );
        Ok(())
    }

    /// Returns the addresses that are imported, sorted.
    pub fn imports(&self) -> Vec<&str> {
        self.addresses(|change| !change.json["importing"].is_null())
    }

    /// Returns the addresses that are updated in place, sorted.
    pub fn updates(&self) -> Vec<&str> {
        self.addresses(|change| change.has_action("update"))
    }

    /// Returns the objects that the state holds afterwards, sorted. Fails if one is imported under
    /// another id than its own.
    fn kept_objects(&self) -> Result<Vec<Object>> {
        let mut kept = Vec::new();
        for change in self.changes() {
            if change.has_action("forget") {
                continue;
            }
            let Some(object) = Object::from_attributes(&change.json["before"]) else {
                continue;
            };

            let import = &change.json["importing"];
            ensure!(
                import.is_null() || import["id"] == *object.id,
                "{} imports {object:?} as {import}",
                change.address
            );
            kept.push(object);
        }

        kept.sort();
        Ok(kept)
    }

    fn addresses(&self, wanted: impl Fn(&Change) -> bool) -> Vec<&str> {
        let changes = self.changes().filter(wanted);
        let mut addresses: Vec<_> = changes.map(|change| change.address).collect();
        addresses.sort_unstable();
        addresses
    }

    fn changes(&self) -> impl Iterator<Item = Change<'_>> {
        items(&self.json["resource_changes"])
            .filter(|resource| resource["mode"] == "managed")
            .map(|resource| Change {
                address: text(&resource["address"]),
                json: &resource["change"],
            })
    }
}

impl Change<'_> {
    fn has_action(&self, action: &str) -> bool {
        items(&self.json["actions"]).any(|planned| planned == action)
    }
}
