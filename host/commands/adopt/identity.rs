//! Whether one external name means the same thing to both resources: the account, the region, the manifest.

use std::collections::BTreeSet;

use serde_json::Value;

use super::outcome::Notes;
use super::pair::Pair;
use super::resource::{Resource, text};
use super::surroundings::{Surroundings, config_name};

/// The arguments that say where an external name is looked up.
const SCOPES: [&str; 6] = [
    "region",
    "location",
    "zone",
    "project",
    "resourceGroupName",
    "namespace",
];

pub fn compare(pair: &Pair, surroundings: &Surroundings, same_account: bool, notes: &mut Notes) {
    scopes(pair, notes);
    if pair.old.is_kubernetes_object() {
        let (old, new) = (manifest(&pair.old), manifest(&pair.new));
        if old != new {
            let message = format!(
                "The old manifest is {old}, and the new one {new}. Write the old name and namespace in it."
            );
            notes.refuse("other-object", message);
        }
    }
    match account(pair, surroundings, notes) {
        Some(doubt) if same_account => notes.warn("other-account", format!("{doubt}. You passed --same-account.")),
        Some(doubt) => notes.refuse(
            "other-account",
            format!("{doubt}, so they may reach another account. Correct that, or pass --same-account if they do not."),
        ),
        None => {}
    }
}

fn scopes(Pair { old, new, .. }: &Pair, notes: &mut Notes) {
    // Azure takes `West Europe` for `westeurope`.
    let plain = |name: &str| name.replace(' ', "").to_lowercase();
    for field in SCOPES {
        let (declared, after) = (
            old.for_provider()[field].as_str(),
            new.for_provider()[field].as_str(),
        );
        let code = if field == "region" {
            "other-region"
        } else {
            "other-scope"
        };
        match (declared.or(old.at_provider()[field].as_str()), after) {
            (Some(before), Some(after)) if plain(before) != plain(after) => notes.refuse(
                code,
                format!("The {field} is {before} for the old resource and {after} for the new. Correct the new XR."),
            ),
            (Some(before), None) if field == "region" && declared.is_some() => notes.refuse(
                code,
                format!("The old resource has the region {before}, and the new one none. Set forProvider.region."),
            ),
            (None, Some(after)) if field == "region" => {
                notes.warn(code, format!("The old resource shows no region. Check that it is in {after}."))
            }
            _ => {}
        }
    }
}

/// A manifest with no name takes its Object's. The version is no part of the identity.
fn manifest(object: &Resource) -> String {
    let manifest = &object.for_provider()["manifest"];
    let group = text(&manifest["apiVersion"])
        .split_once('/')
        .map(|(group, _)| format!(".{group}"));
    let given = |field| Some(text(&manifest["metadata"][field])).filter(|it| !it.is_empty());
    let namespace = given("namespace").map(|it| format!(" in {it}"));
    let name = given("name").unwrap_or(object.name());
    format!(
        "{}{}/{name}{}",
        text(&manifest["kind"]),
        group.unwrap_or_default(),
        namespace.unwrap_or_default()
    )
}

/// Why the two provider configs may not be for one account.
fn account(
    Pair { old, new, .. }: &Pair,
    surroundings: &Surroundings,
    notes: &mut Notes,
) -> Option<String> {
    let (old_name, new_name) = (config_name(old), config_name(new));
    let (Some(before), Some(after)) = (surroundings.config(old), surroundings.config(new)) else {
        if old_name != new_name {
            return Some(format!(
                "The provider configs `{old_name}` and `{new_name}` cannot both be read"
            ));
        }
        let message = format!(
            "The provider configs named `{old_name}` cannot both be read. Check that they are for one account."
        );
        notes.warn("unread-config", message);
        return None;
    };
    let mut paths = differences(&before.json["spec"], &after.json["spec"], "spec");
    paths.retain(|path| !path.starts_with("spec.reconciliationPolicy"));
    if after.kind.namespaced {
        // Such a config reads its credentials from its own namespace, whatever it says.
        paths.retain(|path| !path.ends_with("ecretRef.namespace"));
        let home = before.json["spec"]["credentials"]["secretRef"]["namespace"].as_str();
        if let Some(home) = home.filter(|it| *it != after.namespace()) {
            let message = format!(
                "The new provider config reads its credentials from the namespace {}, and the old one from {home}. \
                 Check that they are for one account.",
                after.namespace()
            );
            notes.warn("other-credentials", message);
        }
    }
    (!paths.is_empty()).then(|| {
        format!(
            "The provider configs `{old_name}` and `{new_name}` differ in {}",
            paths.join(", ")
        )
    })
}

/// Only the paths: the values may be confidential.
fn differences(old: &Value, new: &Value, path: &str) -> Vec<String> {
    match (old.as_object(), new.as_object()) {
        (Some(before), Some(after)) => (before
            .keys()
            .chain(after.keys())
            .collect::<BTreeSet<_>>()
            .into_iter())
        .flat_map(|key| differences(&old[key], &new[key], &format!("{path}.{key}")))
        .collect(),
        _ if old == new => Vec::new(),
        _ => vec![path.to_owned()],
    }
}
