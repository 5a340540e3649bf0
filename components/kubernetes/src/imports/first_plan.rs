//! Predicts which arguments the first plan after an import updates, and which attributes change
//! value.
//!
//! An import cannot read everything back. For example, `wait_for_rollout` exists only in Terraform,
//! so the first plan sets it again. The parent module passes these predictions to the host.

use regraft_sdk::Expr;

use super::hidden_keys::MetadataMap;
use super::{Certainty, Resource, hazards};

/// A stateful set's block that an import leaves out of the state.
pub(super) const UPDATE_STRATEGY: &str = "spec.update_strategy";

/// An argument or block that the first plan will or may update.
pub(super) struct Update {
    /// The dotted path from the resource.
    pub path: String,
    pub certainty: Certainty,
}

impl Update {
    fn new(path: &str, certainty: Certainty) -> Self {
        Self {
            path: path.to_owned(),
            certainty,
        }
    }
}

/// Returns what the first plan will or may update, apart from what `ignore_changes` covers.
pub(super) fn find_updates(resource: &Resource, maps: &[MetadataMap]) -> Vec<Update> {
    let mut updates = Vec::new();
    if let Some(setting) = WaitSetting::for_family(resource.family) {
        updates.push(Update::new(setting.name, setting.is_updated(resource)));
    }

    // An import leaves these out of the state, so the plan adds them if the code has them.
    if has_binary_data(resource) {
        updates.push(Update::new("binary_data", Certainty::Yes));
    }
    if resource.family == "pod" && resource.may_set("target_state") {
        updates.push(Update::new("target_state", Certainty::Yes));
    }
    if has_update_strategy(resource) {
        updates.push(Update::new(UPDATE_STRATEGY, Certainty::Yes));
    }
    if resource.block.written("timeouts").next().is_some() {
        updates.push(Update::new("timeouts", Certainty::Yes));
    }

    for map in maps {
        updates.push(Update::new(&map.path, map.is_updated()));
    }

    updates.retain(|update| update.certainty != Certainty::No);
    updates.retain(|update| !resource.ignored.covers(&update.path));
    updates
}

/// Returns the paths of the attributes whose values the import changes for code that reads them.
pub(super) fn find_altered_attributes(resource: &Resource, maps: &[MetadataMap]) -> Vec<String> {
    let mut paths = Vec::new();

    // An import reads every key of a secret into `data`.
    if has_binary_data(resource) {
        paths.push("data");
        // Ignored changes are never applied, so `binary_data` stays as empty as the import left it.
        if resource.ignored.overlaps("binary_data") {
            paths.push("binary_data");
        }
    }
    if has_update_strategy(resource) && resource.ignored.covers(UPDATE_STRATEGY) {
        paths.push(UPDATE_STRATEGY);
    }
    if hazards::lists_default_token(resource) {
        paths.push("default_secret_name");
        paths.push("secret");
    }
    for map in maps {
        if map.loses_key() {
            paths.push(&map.path);
        }
    }

    paths.into_iter().map(str::to_owned).collect()
}

fn has_binary_data(resource: &Resource) -> bool {
    resource.family == "secret" && resource.may_set("binary_data")
}

fn has_update_strategy(resource: &Resource) -> bool {
    resource.family == "stateful_set" && resource.has_block(UPDATE_STRATEGY)
}

/// An argument that tells the provider whether to wait for an object.
///
/// The cluster does not store it, so an import cannot read it.
struct WaitSetting {
    name: &'static str,
    /// The value when the argument is omitted.
    default: bool,
    /// The value in the state after an import.
    imported: bool,
}

impl WaitSetting {
    /// Returns the wait setting of a resource family, such as `deployment`, if it has one.
    fn for_family(family: &str) -> Option<Self> {
        let setting = match family {
            "daemonset" | "deployment" | "stateful_set" => Self::on_by_default("wait_for_rollout"),
            "ingress" => Self::off_by_default("wait_for_load_balancer"),
            "job" => Self::on_by_default("wait_for_completion"),
            "namespace" => Self::off_by_default("wait_for_default_service_account"),
            "persistent_volume_claim" => Self {
                imported: true,
                ..Self::on_by_default("wait_until_bound")
            },
            "secret" => Self::on_by_default("wait_for_service_account_token"),
            "service" => Self::on_by_default("wait_for_load_balancer"),
            _ => return None,
        };
        Some(setting)
    }

    fn on_by_default(name: &'static str) -> Self {
        Self {
            default: true,
            ..Self::off_by_default(name)
        }
    }

    fn off_by_default(name: &'static str) -> Self {
        Self {
            name,
            default: false,
            imported: false,
        }
    }

    /// Returns whether the first plan updates this setting.
    ///
    /// The result is `Maybe` unless all possible values of the argument lead to the same outcome.
    fn is_updated(&self, resource: &Resource) -> Certainty {
        let values = resource.values(self.name);
        let mut outcomes = values.iter().map(|value| self.differs_from_import(value));

        match outcomes.next() {
            Some(first) if outcomes.all(|outcome| outcome == first) => first,
            _ => Certainty::Maybe,
        }
    }

    /// Returns whether a configured value differs from the imported one. Null means the default.
    fn differs_from_import(&self, value: &Expr) -> Certainty {
        let value = if value.is_null() {
            Some(self.default)
        } else {
            value.boolean()
        };

        match value {
            Some(value) if value == self.imported => Certainty::No,
            Some(_) => Certainty::Yes,
            None => Certainty::Maybe,
        }
    }
}
