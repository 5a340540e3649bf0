//! Judges a saved plan from its `show -json` form.

use anyhow::{Result, ensure};
use serde_json::Value;

use super::State;
use super::state::Object;

pub struct Plan {
    pub file: String,
    pub json: Value,
}

impl Plan {
    /// Checks that the plan creates, destroys and replaces nothing, and that afterwards each object
    /// of `deployed` has exactly one address: its old one, or a new one that imports it under its
    /// own id.
    pub fn assert_carries(&self, deployed: &State) -> Result<()> {
        let harmful: Vec<_> = self
            .changes()
            .filter(|(_, change)| has_action(change, "create") || has_action(change, "delete"))
            .map(|(address, change)| format!("{address}: {}", change["actions"]))
            .collect();
        ensure!(
            harmful.is_empty(),
            "the plan creates or destroys: {harmful:#?}"
        );

        let mut kept = Vec::new();
        for (address, change) in self
            .changes()
            .filter(|(_, change)| !has_action(change, "forget"))
        {
            let Some(object) = Object::of(&change["before"]) else {
                continue;
            };
            let import = &change["importing"];
            ensure!(
                import.is_null() || import["id"] == *object.id,
                "{address} imports {object:?} as {import}"
            );

            kept.push(object);
        }

        kept.sort();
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

    /// The addresses that are imported, sorted.
    pub fn imports(&self) -> Vec<&str> {
        self.addresses(|change| !change["importing"].is_null())
    }

    /// The addresses that are updated in place, sorted.
    pub fn updates(&self) -> Vec<&str> {
        self.addresses(|change| has_action(change, "update"))
    }

    fn addresses(&self, wanted: impl Fn(&Value) -> bool) -> Vec<&str> {
        let mut found: Vec<_> = self
            .changes()
            .filter(|(_, change)| wanted(change))
            .map(|(at, _)| at)
            .collect();
        found.sort_unstable();
        found
    }

    fn changes(&self) -> impl Iterator<Item = (&str, &Value)> {
        let all = self.json["resource_changes"]
            .as_array()
            .into_iter()
            .flatten();
        all.filter(|resource| resource["mode"] == "managed")
            .map(|resource| {
                (
                    resource["address"].as_str().unwrap_or_default(),
                    &resource["change"],
                )
            })
    }
}

fn has_action(change: &Value, action: &str) -> bool {
    change["actions"]
        .as_array()
        .is_some_and(|actions| actions.iter().any(|planned| planned == action))
}
