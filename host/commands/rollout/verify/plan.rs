//! The parts of `show -json` that a verdict rests on.

use anyhow::{Result, anyhow, bail};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use crate::model::Address;
use crate::workspace::json;

const SHOW: &str = "make it with `terraform plan -out plan`, then `terraform show -json plan`";

#[derive(Deserialize)]
pub struct Plan {
    format_version: Option<String>,
    planned_values: Option<IgnoredAny>,
    pub resource_changes: Option<Vec<Resource>>,
    pub action_invocations: Option<Vec<Invocation>>,
    #[serde(default)]
    pub errored: bool,
    pub complete: Option<bool>,
    #[serde(default)]
    pub deferred_changes: Vec<IgnoredAny>,
    #[serde(default)]
    pub deferred_action_invocations: Vec<IgnoredAny>,
}

/// One run of an `action` block.
#[derive(Deserialize)]
pub struct Invocation {
    pub address: Option<String>,
    pub lifecycle_action_trigger: Option<Trigger>,
}

#[derive(Deserialize)]
pub struct Trigger {
    pub triggering_resource_address: Option<String>,
}

#[derive(Deserialize)]
pub struct Resource {
    pub address: String,
    pub previous_address: Option<String>,
    pub mode: Option<String>,
    pub r#type: String,
    pub change: Change,
}

#[derive(Deserialize)]
pub struct Change {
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
    pub importing: Option<Value>,
}

impl Plan {
    pub fn parse(text: &str) -> Result<Self> {
        let plan: Self = serde_json::from_str(text)
            .map_err(|error| anyhow!("{}; {SHOW}", json::fault(text, &error)))?;
        let has_content =
            plan.planned_values.is_some() || plan.resource_changes.is_some() || plan.errored;
        match plan
            .format_version
            .as_deref()
            .and_then(|version| version.split('.').next())
        {
            Some("0" | "1") if has_content => Ok(plan),
            Some("0" | "1") | None => bail!("it is not a plan; {SHOW}"),
            Some(_) => bail!("its format is newer than this regraft knows; upgrade regraft"),
        }
    }
}

impl Resource {
    pub fn does(&self, action: &str) -> bool {
        self.change.actions.iter().any(|planned| planned == action)
    }

    pub fn is_imported(&self) -> bool {
        self.change.importing.is_some()
    }

    /// The id that its import gives the provider.
    pub fn asked_id(&self) -> Option<&str> {
        self.change.importing.as_ref()?["id"].as_str()
    }

    /// The provider may tidy the id that an import gives it, so the one that it read comes first.
    pub fn id(&self) -> Option<&str> {
        self.change.before["id"]
            .as_str()
            .or_else(|| self.asked_id())
    }

    /// Its address without the type.
    pub fn place(&self) -> String {
        Address::parse(&self.address).map_or_else(
            || self.address.clone(),
            |address| address.with_type("").to_string(),
        )
    }

    /// Whether a `moved` block brings it from another type.
    pub fn changes_type(&self) -> bool {
        let previous = self.previous_address.as_deref().and_then(Address::parse);
        previous
            .and_then(|address| address.resource)
            .is_some_and(|step| step.kind != self.r#type)
    }
}
