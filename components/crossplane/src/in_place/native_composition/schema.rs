//! Looks up a composite's fields in the OpenAPI schema of its XRD.
//!
//! The conversion uses this to learn whether a field is numeric, is declared at all, or is always
//! present. Each of these affects whether a patch behaves the same in a pipeline.

use crate::manifests::field_path::{FieldPath, Segment};
use crate::manifests::groups::GroupKind;
use crate::manifests::object::Object;
use crate::manifests::repository::Repository;
use regraft_sdk::Yaml;

use crate::xrd;

/// The fields that Crossplane adds to every XRD's schema. None of them contains a number.
const CROSSPLANE_FIELDS: [&str; 14] = [
    "spec.claimRef",
    "spec.compositionRef",
    "spec.compositionRevisionRef",
    "spec.compositionRevisionSelector",
    "spec.compositionSelector",
    "spec.compositionUpdatePolicy",
    "spec.crossplane",
    "spec.environmentConfigRefs",
    "spec.publishConnectionDetailsTo",
    "spec.resourceRefs",
    "spec.writeConnectionSecretToRef",
    "status.claimConditionTypes",
    "status.conditions",
    "status.connectionDetails",
];

/// The fields that are never removed from a composite once they are set.
const PERMANENT_FIELDS: [&str; 6] = [
    "metadata.name",
    "metadata.uid",
    "metadata.labels[crossplane.io/composite]",
    "metadata.labels[crossplane.io/claim-name]",
    "metadata.labels[crossplane.io/claim-namespace]",
    "spec.claimRef",
];

/// The type of a field, as far as it matters to the conversion.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum FieldType {
    Integer,
    /// A number that may have a fraction.
    Number,
    NotANumber,
    /// The schema has no such field, so the API server never stores one.
    Undeclared,
    Unknown,
}

/// The schema of one kind and version. The default value only knows the standard metadata fields.
#[derive(Clone, Default)]
pub(super) struct Schema {
    /// The OpenAPI schema from each copy of the XRD. A lookup is only conclusive if all copies
    /// agree.
    copies: Vec<Yaml>,
}

impl FieldType {
    pub fn is_numeric(self) -> bool {
        matches!(self, Self::Integer | Self::Number)
    }
}

impl Schema {
    /// Finds the schema for the `apiVersion` and the `kind` in `reference`.
    pub fn find(repository: &Repository, reference: &Yaml) -> Self {
        let GroupKind { group, kind } = GroupKind::read(reference);
        let api_version = reference.key("apiVersion");
        let version = api_version.text().rsplit('/').next().unwrap_or_default();

        let mut copies = Vec::new();
        for definition in xrd::all(repository) {
            if xrd::composite_kind(definition) != kind || definition.text("spec.group") != group {
                continue;
            }
            match read_final_schema(repository, definition, version) {
                Some(schema) => copies.push(schema),
                // One copy with an unknown schema makes every lookup inconclusive.
                None => return Self::default(),
            }
        }
        Self { copies }
    }

    /// Returns the type of the field at `path`, or `Unknown` if the copies of the XRD disagree.
    pub fn type_at(&self, path: &FieldPath) -> FieldType {
        if path.is("metadata.generation") {
            return FieldType::Integer;
        }
        if path.is_at_or_under_any(&["apiVersion", "kind", "metadata"]) {
            return FieldType::NotANumber;
        }

        let Some((first, others)) = self.copies.split_first() else {
            return FieldType::Unknown;
        };
        if path.is_at_or_under_any(&CROSSPLANE_FIELDS) {
            return FieldType::NotANumber;
        }

        let field_type = type_in(first, path);
        if others
            .iter()
            .any(|other| type_in(other, path) != field_type)
        {
            return FieldType::Unknown;
        }
        field_type
    }

    /// Returns whether the field is known to be a map.
    pub fn is_map(&self, path: &FieldPath) -> bool {
        path.is_at_or_under("metadata") || self.is_true_for_all_copies(is_map_in, path)
    }

    /// Returns whether the field at `path` can never become unset once it has a value.
    pub fn stays_set_once_set(&self, path: &FieldPath) -> bool {
        path.is_at_or_under_any(&PERMANENT_FIELDS)
            || self.is_true_for_all_copies(is_required_in, path)
    }

    fn is_true_for_all_copies(
        &self,
        test: fn(&Yaml, &FieldPath) -> bool,
        path: &FieldPath,
    ) -> bool {
        !self.copies.is_empty() && self.copies.iter().all(|schema| test(schema, path))
    }
}

/// Returns the schema of one version of a definition. Returns `None` if it has none, or if a
/// template or an overlay may change it.
fn read_final_schema(repository: &Repository, definition: &Object, version: &str) -> Option<Yaml> {
    if definition.has_templated_keys()
        || repository.is_touched_by_overlay(definition, &["spec.versions"])
    {
        return None;
    }

    let versions = definition.get("spec.versions").items();
    let entry = versions
        .iter()
        .find(|entry| entry.key("name").text() == version)?;
    let schema = entry.get("schema.openAPIV3Schema");
    if !schema.exists() || definition.is_templated(&schema) {
        return None;
    }
    Some(schema)
}

fn type_in(schema: &Yaml, path: &FieldPath) -> FieldType {
    let mut node = schema.clone();
    for (depth, segment) in path.segments.iter().enumerate() {
        let child = child_schema(&node, segment);
        if child.exists() {
            node = child;
            continue;
        }

        // A missing top-level field is not undeclared: Crossplane adds `spec` and `status` itself.
        if depth > 0 && drops_unknown_fields(&node) {
            return FieldType::Undeclared;
        }
        return FieldType::Unknown;
    }

    match node.key("type").text() {
        "integer" => FieldType::Integer,
        "number" => FieldType::Number,
        "string" | "boolean" | "object" | "array" => FieldType::NotANumber,
        _ => FieldType::Unknown,
    }
}

/// Returns the schema of a property, list item or map value. The returned node may be absent.
fn child_schema(schema: &Yaml, segment: &Segment) -> Yaml {
    if let Segment::Key(key) = segment {
        let property = schema.key("properties").key(key);
        if property.exists() {
            return property;
        }
    }

    // `additionalProperties` describes the values of a map with arbitrary keys.
    if schema.key("type").text() == "array" {
        schema.key("items")
    } else {
        schema.key("additionalProperties")
    }
}

fn drops_unknown_fields(schema: &Yaml) -> bool {
    // The API server prunes the undeclared fields of an object, unless it opts out.
    schema.key("type").text() == "object"
        && !schema.key("x-kubernetes-preserve-unknown-fields").exists()
        && !schema.key("x-kubernetes-embedded-resource").exists()
}

fn is_map_in(schema: &Yaml, path: &FieldPath) -> bool {
    let mut node = schema.clone();
    for segment in &path.segments {
        node = match segment {
            Segment::Key(key) => node.key("properties").key(key),
            Segment::Index(_) | Segment::Each => node.key("items"),
        };
    }
    node.key("type").text() == "object"
}

/// Returns whether every field along `path`, below `spec`, is required or has a default.
fn is_required_in(schema: &Yaml, path: &FieldPath) -> bool {
    if !path.is_at_or_under("spec") {
        return false;
    }

    let mut node = schema.get("properties.spec");
    // The first segment is `spec`, where `node` already is.
    for segment in &path.segments[1..] {
        let Segment::Key(key) = segment else {
            return false;
        };

        let property = node.key("properties").key(key);
        let is_required = node
            .key("required")
            .items()
            .iter()
            .any(|name| name.text() == key);
        if !is_required && !property.key("default").exists() {
            return false;
        }
        node = property;
    }
    true
}
