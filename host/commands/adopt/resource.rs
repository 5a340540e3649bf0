//! Accessors for a Kubernetes object that was fetched from the cluster.
//!
//! Objects are stored as untyped JSON, because provider kinds are only known at run time.
//! [`Resource`] interprets the fields and annotations that matter to Crossplane, such as the
//! external name and the management policies, for the rest of `adopt`.

use std::fmt;

use k8s_openapi::jiff::Timestamp;
use serde_json::Value;

use super::cluster::ObjectRef;
use super::kinds::Kind;

/// The annotation that names the external object, such as a VPC's id.
pub(super) const EXTERNAL_NAME: &str = "crossplane.io/external-name";
/// The annotation that stops the provider from reconciling a resource.
pub(super) const PAUSED: &str = "crossplane.io/paused";

// The annotations in which a provider records when a creation started and ended.
const CREATE_PENDING: &str = "crossplane.io/external-create-pending";
const CREATE_SUCCEEDED: &str = "crossplane.io/external-create-succeeded";
const CREATE_FAILED: &str = "crossplane.io/external-create-failed";

/// An object as returned by the API server.
#[derive(Clone, Debug)]
pub(super) struct Resource {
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

    pub fn object_ref(&self) -> ObjectRef {
        ObjectRef::new(&self.kind, self.namespace(), self.name())
    }

    pub fn label(&self, key: &str) -> Option<&str> {
        self.json["metadata"]["labels"][key].as_str()
    }

    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.json["metadata"]["annotations"][key].as_str()
    }

    /// Returns the external name, unless it is absent or blank.
    pub fn external_name(&self) -> Option<&str> {
        self.annotation(EXTERNAL_NAME)
            .filter(|name| !name.trim().is_empty())
    }

    /// Returns `spec.forProvider`, the arguments that the resource declares.
    pub fn for_provider(&self) -> &Value {
        &self.json["spec"]["forProvider"]
    }

    /// Returns `status.atProvider`, the observed state of the external object.
    pub fn at_provider(&self) -> &Value {
        &self.json["status"]["atProvider"]
    }

    pub fn condition(&self, name: &str) -> Option<&Value> {
        let conditions = items(&self.json["status"]["conditions"]);
        conditions
            .iter()
            .find(|condition| condition["type"] == name)
    }

    pub fn is_being_deleted(&self) -> bool {
        !self.json["metadata"]["deletionTimestamp"].is_null()
    }

    pub fn has_pause_annotation(&self) -> bool {
        self.annotation(PAUSED) == Some("true")
    }

    /// Returns whether the resource is paused, either by the annotation or by an empty list of
    /// management policies.
    pub fn is_paused(&self) -> bool {
        self.has_pause_annotation() || self.management_policies().is_empty()
    }

    /// Returns the actions that the provider may perform on the external object. The default, `*`,
    /// allows all of them.
    pub fn management_policies(&self) -> Vec<&str> {
        let spec = &self.json["spec"];
        if let Some(policies) = spec["managementPolicies"].as_array() {
            return policies.iter().map(text).collect();
        }

        // The first API version of the Kubernetes provider's `Object` has a single
        // `managementPolicy` string instead, so convert that to the equivalent list.
        match text(&spec["managementPolicy"]) {
            "Observe" => vec!["Observe"],
            "ObserveDelete" => vec!["Observe", "Delete"],
            "ObserveCreateUpdate" => vec!["Observe", "Create", "Update"],
            // The policy is `Default`, or neither field is set.
            _ => vec!["*"],
        }
    }

    /// Returns whether the provider may create, update or delete the external object.
    pub fn can_write(&self) -> bool {
        self.management_policies()
            .iter()
            .any(|policy| !matches!(*policy, "Observe" | "LateInitialize"))
    }

    /// Returns whether the provider started creating the external object and has not yet recorded a
    /// success or a failure.
    pub fn has_create_pending(&self) -> bool {
        if self.annotation(CREATE_PENDING).is_none() {
            return false;
        }

        // Compare the start time with the latest end time. `None` sorts before `Some`, so `max`
        // picks whichever exists. Without two valid times, assume the creation is pending.
        let succeeded = self.timestamp(CREATE_SUCCEEDED);
        let failed = self.timestamp(CREATE_FAILED);
        match (self.timestamp(CREATE_PENDING), succeeded.max(failed)) {
            (Some(started), Some(ended)) => started > ended,
            _ => true,
        }
    }

    fn timestamp(&self, annotation: &str) -> Option<Timestamp> {
        self.annotation(annotation)?.parse().ok()
    }

    /// Returns whether the annotation `key` is managed by server-side apply, which is how a
    /// composition sets it.
    ///
    /// The field's manager would overwrite any change that `adopt` makes to the annotation.
    pub fn has_applied_annotation(&self, key: &str) -> bool {
        // `managedFields` lists each owned field with the prefix `f:`, as in `{"f:metadata":
        // {"f:annotations": {"f:crossplane.io/paused": {}}}}`.
        let field = format!("f:{key}");
        for manager in items(&self.json["metadata"]["managedFields"]) {
            let annotations = &manager["fieldsV1"]["f:metadata"]["f:annotations"];
            if manager["operation"] == "Apply" && annotations[&field].is_object() {
                return true;
            }
        }
        false
    }

    /// Returns whether this is an Object of the Kubernetes provider.
    ///
    /// An Object is identified by its manifest, and not by an external name.
    pub fn is_kubernetes_object(&self) -> bool {
        self.kind.name == "Object" && self.for_provider()["manifest"].is_object()
    }
}

/// Formats the resource as `KIND.GROUP/NAME`, which kubectl accepts as an argument.
impl fmt::Display for Resource {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.object_ref().fmt(out)
    }
}

/// Returns the contents of a JSON string, or `""` for any other value.
pub(super) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// Returns the items of a JSON array, or an empty slice for any other value.
pub(super) fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Converts an empty string to `None`, since Kubernetes treats the two as equivalent.
pub(super) fn non_empty(text: Option<&str>) -> Option<&str> {
    text.filter(|text| !text.is_empty())
}
