//! Rewrites a cluster-scoped managed resource, or a field path in one, for its namespaced *twin*.
//!
//! The twin is the equivalent kind in Crossplane 2, and [`TwinShape`] describes how its schema
//! differs. Typically, single-item lists become objects and Secret references lose their namespace:
//!
//! ```text
//! versioning: [{enabled: true}]       ->  versioning: {enabled: true}
//! secretRef: {name: a, namespace: b}  ->  secretRef: {name: a}
//! ```

use std::cmp::Reverse;

use regraft_sdk::{Yaml, YamlEdit};

use crate::manifests::field_path::{FieldPath, Segment};
use crate::manifests::kinds::{Kinds, TwinShape};
use crate::manifests::policy::Policies;
use crate::manifests::{PAUSED, Refusal};

pub const CONNECTION_SECRET: &str = "spec.writeConnectionSecretToRef";
pub const COPY_SECRETS_NOTE: &str = "A namespaced resource reads Secrets and ConfigMaps only in \
    its own namespace. Copy them there first: without its Secret, a resource that generates a \
    password makes a new one.";

/// The predecessor of `managementPolicies`, which contains one policy instead of a list.
const SINGLE_POLICY: &str = "spec.managementPolicy";

/// Fields that no twin has, and that are safe to remove.
const DROPPED_FIELDS: [&str; 3] = [
    "metadata.namespace",
    "spec.providerConfigRef.policy",
    "spec.writeConnectionSecretToRef.namespace",
];

/// Fields that no twin has, and that the user must stop using first.
const UNSUPPORTED_FIELDS: [&str; 2] = ["spec.publishConnectionDetailsTo", "spec.providerRef"];

/// The fields of `metadata` that the API server writes.
const SERVER_METADATA: [&str; 7] = [
    "uid",
    "resourceVersion",
    "generation",
    "creationTimestamp",
    "managedFields",
    "finalizers",
    "ownerReferences",
];

/// The result of translating a field path from the old kind to its twin.
pub enum MovedPath {
    /// The field is at this path, which may be the old one.
    To(FieldPath),
    /// The old path named a list of one item, and this one names that item.
    ToItem(FieldPath),
    /// The twin has no such field, and needs none.
    Dropped,
}

impl TwinShape {
    /// Returns whether the old kind has the single `managementPolicy` in place of a list.
    pub fn has_single_policy(&self) -> bool {
        self.removed.iter().any(|path| path.is(SINGLE_POLICY))
    }

    /// Returns whether a resource refers to a Secret or a ConfigMap.
    pub fn reads_secrets(&self, resource: &Yaml) -> bool {
        self.secrets
            .iter()
            .any(|path| !path.select(resource).is_empty())
    }

    /// Translates a field path from the old kind to its twin.
    ///
    /// If `a` was a single-item list, `a[0].b` becomes `a.b`. Returns an error if the twin lacks
    /// the field, or if the value at the path has a different structure in the twin.
    pub fn move_path(&self, path: &FieldPath) -> Result<MovedPath, Refusal> {
        if self
            .dropped_paths()
            .any(|dropped| path.is_at_or_under_path(&dropped))
        {
            return Ok(MovedPath::Dropped);
        }
        if let Some(missing) = self
            .unsupported_paths()
            .find(|missing| path.is_at_or_under_path(missing))
        {
            return Err(self.missing_field_refusal(&missing));
        }
        if let Some(inner) = self.find_reshaped_part(path) {
            return Err(format!(
                "It copies `{path}` as a whole, but `{inner}` has another shape in `{}`. Patch its \
                 fields one by one first.",
                self.api_version
            ));
        }

        // Find the segments that index into a list which is an object in the twin. They are
        // dropped.
        let mut index_positions = Vec::new();
        for list in &self.lists {
            if path.is_at_or_under_path(list) {
                index_positions.push(list.depth());
            }
        }

        let mut new_path = FieldPath::default();
        for (position, segment) in path.segments.iter().enumerate() {
            if segment.is_key() || !index_positions.contains(&position) {
                new_path.segments.push(segment.clone());
            // The list had one item, so `[0]` and `[*]` just go, and a higher index is an error.
            } else if matches!(segment, Segment::Index(1..)) {
                return Err(format!(
                    "`{path}` names a second item of what is one object in `{}`. Remove that patch \
                     first.",
                    self.api_version
                ));
            }
        }

        // The path ends at such a list, with no index after it.
        if index_positions.contains(&path.depth()) {
            Ok(MovedPath::ToItem(new_path))
        } else {
            Ok(MovedPath::To(new_path))
        }
    }

    /// Returns the edits that turn a resource into its twin, which is paused and only observes.
    /// `config_kind` is the kind that its `providerConfigRef` gets.
    pub fn reshape(
        &self,
        kinds: &Kinds,
        resource: &Yaml,
        config_kind: &str,
    ) -> Result<Vec<YamlEdit>, Refusal> {
        for missing in self.unsupported_paths() {
            if missing.select(resource).iter().any(Yaml::exists) {
                return Err(self.missing_field_refusal(&missing));
            }
        }

        let spec = resource.key("spec");
        let mut edits = vec![
            resource.key("apiVersion").set_text(&self.api_version),
            resource
                .get("metadata.annotations")
                .key(PAUSED)
                .set_text("true"),
            spec.key("managementPolicies")
                .set(Policies::OBSERVE.to_string()),
        ];
        for old_policy in [spec.key("deletionPolicy"), spec.key("managementPolicy")] {
            if old_policy.is_written() {
                edits.push(old_policy.remove());
            }
        }

        self.remove_dropped_fields(resource, &mut edits);
        complete_config_reference(&spec, config_kind, &mut edits);
        retarget_references(kinds, &spec, &mut edits);
        self.unwrap_lists(resource, &mut edits)?;
        Ok(edits)
    }

    fn remove_dropped_fields(&self, resource: &Yaml, edits: &mut Vec<YamlEdit>) {
        for path in self.dropped_paths() {
            for parent in path.parent().select(resource) {
                let field = parent.key(path.last_key());
                if !field.is_written() {
                    continue;
                }

                // Remove the whole reference if only `namespace` is set, because it would be left
                // empty. This happens when its name comes from a patch.
                let has_only_namespace =
                    parent.values().len() == 1 && parent.key("namespace").is_written();
                if has_only_namespace && parent.name().ends_with("Ref") {
                    edits.push(parent.remove());
                } else {
                    edits.push(field.remove());
                }
            }
        }
    }

    /// Replaces each list that is an object in the twin with its only item.
    fn unwrap_lists(&self, resource: &Yaml, edits: &mut Vec<YamlEdit>) -> Result<(), Refusal> {
        let mut lists = Vec::new();
        for path in &self.lists {
            if path.is_at_or_under("spec") {
                lists.extend(path.select(resource));
            }
        }
        lists.retain(Yaml::is_sequence);
        // Unwrap inner lists first, because unwrapping a list changes the paths below it.
        lists.sort_by_key(|list| Reverse(list.path.len()));

        for list in &lists {
            match list.items().len() {
                0 => edits.push(list.remove()),
                1 => edits.push(list.unwrap_item()),
                count => {
                    let path = FieldPath::between(resource, list);
                    return Err(format!(
                        "`{path}` has {count} items, but is one object in `{}`. Merge them first.",
                        self.api_version
                    ));
                }
            }
        }
        Ok(())
    }

    /// Returns a field that prevents copying the value at `path` unchanged: a reshaped list nested
    /// below `path`, or a Secret reference at or below it.
    fn find_reshaped_part(&self, path: &FieldPath) -> Option<&FieldPath> {
        for reshaped in self.lists.iter().chain(&self.secrets) {
            if reshaped.is_at_or_under_path(path) && reshaped.depth() > path.depth() {
                return Some(reshaped);
            }
        }
        self.secrets
            .iter()
            .find(|secret| secret.is_at_or_under_path(path))
    }

    fn dropped_paths(&self) -> impl Iterator<Item = FieldPath> {
        let namespaces = self
            .secrets
            .iter()
            .map(|secret| secret.child(Segment::key("namespace")));
        DROPPED_FIELDS
            .into_iter()
            .map(FieldPath::parse)
            .chain(namespaces)
    }

    fn unsupported_paths(&self) -> impl Iterator<Item = FieldPath> {
        // Exclude `managementPolicy`: it is translated, so it does not block the conversion.
        let removed = self.removed.iter().filter(|path| !path.is(SINGLE_POLICY));
        UNSUPPORTED_FIELDS
            .into_iter()
            .map(FieldPath::parse)
            .chain(removed.cloned())
    }

    fn missing_field_refusal(&self, path: &FieldPath) -> String {
        format!(
            "`{}` has no `{path}` of the old kind. Move the old resource to its newest version, or \
             stop using that field, first.",
            self.api_version
        )
    }
}

/// Returns the edits that remove server-generated fields, such as `uid` and `status`, from an
/// object that was exported from a cluster.
pub fn remove_server_fields(object: &Yaml) -> Vec<YamlEdit> {
    let metadata = object.key("metadata");

    let mut fields = Vec::new();
    for key in SERVER_METADATA {
        fields.push(metadata.key(key));
    }
    for annotation in metadata.key("annotations").values() {
        let name = annotation.name();
        // kubectl and Crossplane write these annotations to record the live object's history.
        if name.ends_with("last-applied-configuration")
            || name.starts_with("crossplane.io/external-create-")
        {
            fields.push(annotation);
        }
    }
    fields.push(object.key("status"));

    fields.retain(Yaml::is_written);
    fields.iter().map(Yaml::remove).collect()
}

/// Sets the `kind` that a namespaced resource requires in `providerConfigRef`, and a default
/// `name`.
fn complete_config_reference(spec: &Yaml, config_kind: &str, edits: &mut Vec<YamlEdit>) {
    let reference = spec.key("providerConfigRef");
    if !reference.exists() {
        return;
    }

    if !reference.key("name").exists() {
        edits.push(reference.key("name").set("default"));
    }
    edits.push(reference.key("kind").set(config_kind));
}

/// Points each reference to another managed resource at the twin of that resource.
fn retarget_references(kinds: &Kinds, spec: &Yaml, edits: &mut Vec<YamlEdit>) {
    for field in spec.values() {
        // Skip `forProvider` and `initProvider`, whose content is sent to the cloud unchanged.
        if field.name().ends_with("Provider") {
            continue;
        }

        for node in field.descendants() {
            if let Ok(shape) = kinds.twin_shape_of(&node) {
                edits.push(node.key("apiVersion").set_text(&shape.api_version));
            }
        }
    }
}
