//! Deserializes the output of `terraform show -json PLAN` for `regraft verify`.
//!
//! The types mirror Terraform's JSON plan format, but only include the fields that are checked.

use anyhow::{Result, bail};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use crate::model::Address;
use crate::workspace::json;

const HOW_TO_MAKE_A_PLAN: &str =
    "make it with `terraform plan -out plan`, then `terraform show -json plan`";

/// A Terraform or OpenTofu plan.
#[derive(Deserialize)]
pub(super) struct Plan {
    format_version: Option<String>,
    planned_values: Option<IgnoredAny>,
    resource_changes: Option<Vec<Resource>>,
    pub action_invocations: Option<Vec<Invocation>>,
    #[serde(default)]
    pub errored: bool,
    /// False if the plan covers only part of the code, as with `-target`.
    pub complete: Option<bool>,
    #[serde(default)]
    deferred_changes: Vec<IgnoredAny>,
    #[serde(default)]
    deferred_action_invocations: Vec<IgnoredAny>,
}

/// One run of an `action` block.
#[derive(Deserialize)]
pub(super) struct Invocation {
    pub address: Option<String>,
    lifecycle_action_trigger: Option<Trigger>,
}

#[derive(Deserialize)]
struct Trigger {
    triggering_resource_address: Option<String>,
}

/// One instance of a resource or a data source, with what the plan does to it.
#[derive(Deserialize)]
pub(super) struct Resource {
    pub address: String,
    /// The resource's address before the plan, if a `moved` block moves it.
    pub previous_address: Option<String>,
    mode: Option<String>,
    pub r#type: String,
    pub change: PlannedChange,
}

/// The actions on one resource, and its values.
///
/// The `_unknown` and `_sensitive` fields mirror the shape of the value, with `true` at each part
/// that is unknown or sensitive.
#[derive(Deserialize)]
pub(super) struct PlannedChange {
    pub actions: Vec<String>,
    #[serde(default)]
    pub before: Value,
    #[serde(default)]
    pub after: Value,
    #[serde(default)]
    pub after_unknown: Value,
    #[serde(default)]
    pub before_sensitive: Value,
    #[serde(default)]
    pub after_sensitive: Value,
    importing: Option<Value>,
}

impl Plan {
    /// Parses a plan. Rejects other JSON, such as a state, which would otherwise be accepted as an
    /// empty plan.
    pub fn parse(text: &str) -> Result<Self> {
        let plan: Self = match serde_json::from_str(text) {
            Ok(plan) => plan,
            Err(error) => bail!(
                "{}; {HOW_TO_MAKE_A_PLAN}",
                json::describe_error(text, &error)
            ),
        };

        // The JSON of a state also has a `format_version`, but none of these fields.
        let has_content =
            plan.planned_values.is_some() || plan.resource_changes.is_some() || plan.errored;
        // Major versions 0 and 1 of the JSON format are supported.
        match plan.format_major() {
            Some("0" | "1") if has_content => Ok(plan),
            Some("0" | "1") | None => bail!("it is not a plan; {HOW_TO_MAKE_A_PLAN}"),
            Some(_) => bail!("its format is newer than this regraft knows; upgrade regraft"),
        }
    }

    fn format_major(&self) -> Option<&str> {
        self.format_version.as_deref()?.split('.').next()
    }

    /// Returns the resources in the plan's order, without the data sources.
    pub fn managed_resources(&self) -> Vec<&Resource> {
        let resources = self.resource_changes.as_deref().unwrap_or_default();
        resources
            .iter()
            .filter(|resource| resource.is_managed())
            .collect()
    }

    /// Returns whether the plan leaves any change or action for a later plan.
    pub fn defers_anything(&self) -> bool {
        !self.deferred_changes.is_empty() || !self.deferred_action_invocations.is_empty()
    }
}

impl Invocation {
    /// Returns the address of the resource whose change triggers the action, if any.
    pub fn triggering_resource(&self) -> Option<&str> {
        let trigger = self.lifecycle_action_trigger.as_ref()?;
        trigger.triggering_resource_address.as_deref()
    }
}

impl Resource {
    fn is_managed(&self) -> bool {
        matches!(self.mode.as_deref(), None | Some("managed"))
    }

    pub fn has_action(&self, action: &str) -> bool {
        self.change.actions.iter().any(|planned| planned == action)
    }

    pub fn is_imported(&self) -> bool {
        self.change.importing.is_some()
    }

    /// Returns the `id` specified in the resource's `import` block.
    pub fn requested_id(&self) -> Option<&str> {
        self.change.importing.as_ref()?["id"].as_str()
    }

    /// Returns the `id` attribute, falling back to the id in the `import` block.
    ///
    /// The attribute is preferred because the provider may normalize the imported id.
    pub fn id(&self) -> Option<&str> {
        self.change.before["id"].as_str().or(self.requested_id())
    }

    /// Returns the address without the resource type, for matching a resource across a type change.
    pub fn untyped_address(&self) -> String {
        match Address::parse(&self.address) {
            Some(address) => address.with_type("").to_string(),
            None => self.address.clone(),
        }
    }

    /// Returns whether a `moved` block changes the resource's type.
    pub fn changes_type(&self) -> bool {
        let Some(previous) = self.previous_address.as_deref().and_then(Address::parse) else {
            return false;
        };
        previous
            .resource
            .is_some_and(|step| step.kind != self.r#type)
    }
}
