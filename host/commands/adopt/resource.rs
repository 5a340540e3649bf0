//! A live object, and what Crossplane makes of its fields.

use k8s_openapi::jiff::Timestamp;
use serde_json::Value;

use super::cluster::Place;
use super::kinds::Kind;

pub const EXTERNAL_NAME: &str = "crossplane.io/external-name";
pub const PAUSED: &str = "crossplane.io/paused";

#[derive(Clone, Debug)]
pub struct Resource {
    pub kind: Kind,
    pub json: Value,
}

impl Resource {
    pub fn name(&self) -> &str {
        text(&self.json["metadata"]["name"])
    }

    pub fn namespace(&self) -> &str {
        text(&self.json["metadata"]["namespace"])
    }

    pub fn uid(&self) -> &str {
        text(&self.json["metadata"]["uid"])
    }

    pub fn place(&self) -> Place {
        Place::new(&self.kind, self.namespace(), self.name())
    }

    pub fn label(&self, key: &str) -> Option<&str> {
        self.json["metadata"]["labels"][key].as_str()
    }

    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.json["metadata"]["annotations"][key].as_str()
    }

    pub fn external_name(&self) -> Option<&str> {
        self.annotation(EXTERNAL_NAME)
            .filter(|name| !name.trim().is_empty())
    }

    pub fn for_provider(&self) -> &Value {
        &self.json["spec"]["forProvider"]
    }

    pub fn at_provider(&self) -> &Value {
        &self.json["status"]["atProvider"]
    }

    pub fn condition(&self, name: &str) -> Option<&Value> {
        items(&self.json["status"]["conditions"]).find(|it| it["type"] == name)
    }

    pub fn is_being_deleted(&self) -> bool {
        !self.json["metadata"]["deletionTimestamp"].is_null()
    }

    pub fn is_paused(&self) -> bool {
        self.annotation(PAUSED) == Some("true") || self.policies().is_empty()
    }

    pub fn policies(&self) -> Vec<&str> {
        let spec = &self.json["spec"];
        match (
            spec["managementPolicies"].as_array(),
            text(&spec["managementPolicy"]),
        ) {
            (Some(list), _) => list.iter().map(text).collect(),
            // The first version of the Kubernetes provider's Object has one word for them.
            (None, "Observe") => vec!["Observe"],
            (None, "ObserveDelete") => vec!["Observe", "Delete"],
            (None, "ObserveCreateUpdate") => vec!["Observe", "Create", "Update"],
            (None, _) => vec!["*"],
        }
    }

    pub fn can_write(&self) -> bool {
        self.policies()
            .iter()
            .any(|policy| !matches!(*policy, "Observe" | "LateInitialize"))
    }

    /// Whether the provider asked for a creation and has not recorded how it ended.
    pub fn has_create_pending(&self) -> bool {
        let mark = |event| self.annotation(&format!("crossplane.io/external-create-{event}"));
        let time = |event| mark(event)?.parse::<Timestamp>().ok();
        mark("pending").is_some()
            && time("pending").is_none_or(|it| Some(it) > time("succeeded").max(time("failed")))
    }

    /// Whether something sets this annotation by server-side apply, as a composition does, and so would set it again.
    pub fn is_applied(&self, annotation: &str) -> bool {
        items(&self.json["metadata"]["managedFields"]).any(|it| {
            it["operation"] == "Apply"
                && it["fieldsV1"]["f:metadata"]["f:annotations"][format!("f:{annotation}")]
                    .is_object()
        })
    }

    /// The Kubernetes provider's Object is identified by its manifest, not by an external name.
    pub fn is_kubernetes_object(&self) -> bool {
        self.kind.name == "Object" && self.for_provider()["manifest"].is_object()
    }
}

/// Empty for anything but a string.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// Empty for anything but a list.
pub fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}
