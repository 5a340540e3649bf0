//! What the XRDs of a repository say about the fields of a composite.

use regraft_crossplane_shared::field_path::{FieldPath, Segment};
use regraft_crossplane_shared::object::group_of;
use regraft_crossplane_shared::repository::Repository;
use regraft_sdk::Yaml;

use crate::{EXTENSIONS, XRD};

/// The fields that Crossplane adds to every XRD's schema. They hold no numbers.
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

/// What a composite has from its first day to its last, or never.
const PERMANENT_FIELDS: [&str; 6] = [
    "metadata.name",
    "metadata.uid",
    "metadata.labels[crossplane.io/composite]",
    "metadata.labels[crossplane.io/claim-name]",
    "metadata.labels[crossplane.io/claim-namespace]",
    "spec.claimRef",
];

#[derive(Clone, Copy, PartialEq)]
pub enum FieldType {
    Integer,
    /// A number that may have a fraction.
    Number,
    NoNumber,
    /// The schema has no such field, so the API server never stores one.
    Undeclared,
    Unknown,
}

/// One kind's schema, from each copy of its XRD. With none, nothing is known but the metadata.
#[derive(Clone, Default)]
pub struct Schema(Vec<Yaml>);

impl Schema {
    /// `reference` holds an `apiVersion` and a `kind`.
    pub fn of(repository: &Repository, reference: &Yaml) -> Self {
        let (group, kind, api_version) = (
            group_of(reference),
            reference.key("kind"),
            reference.key("apiVersion"),
        );
        let version = api_version.text().rsplit('/').next().unwrap_or_default();
        let mut schemas = Vec::new();
        for definition in repository.of_kind(EXTENSIONS, XRD) {
            if definition.text("spec.names.kind") != kind.text()
                || definition.text("spec.group") != group
            {
                continue;
            }
            let versions = definition.get("spec.versions").items();
            let written = versions
                .iter()
                .find(|candidate| candidate.key("name").text() == version);
            let is_final = !definition.is_open()
                && repository
                    .unpatched(definition, &["spec.versions"], "")
                    .is_ok();
            match written.map(|version| version.get("schema.openAPIV3Schema")) {
                Some(schema)
                    if is_final && schema.exists() && !definition.is_templated(&schema) =>
                {
                    schemas.push(schema)
                }
                _ => return Self::default(),
            }
        }
        Self(schemas)
    }

    pub fn type_at(&self, path: &FieldPath) -> FieldType {
        if path.is("metadata.generation") {
            return FieldType::Integer;
        }
        if ["apiVersion", "kind", "metadata"]
            .iter()
            .any(|field| path.is_under(field))
        {
            return FieldType::NoNumber;
        }
        if !self.0.is_empty() && CROSSPLANE_FIELDS.iter().any(|field| path.is_under(field)) {
            return FieldType::NoNumber;
        }
        let mut types = self.0.iter().map(|schema| type_in(schema, path));
        let first = types.next().unwrap_or(FieldType::Unknown);
        if types.all(|other| other == first) {
            first
        } else {
            FieldType::Unknown
        }
    }

    /// Whether the field is known to hold a map.
    pub fn is_map(&self, path: &FieldPath) -> bool {
        let is_map_in = |schema: &Yaml| {
            let field = path
                .0
                .iter()
                .fold(schema.clone(), |node, segment| match segment {
                    Segment::Key(key) => node.key("properties").key(key),
                    _ => node.key("items"),
                });
            field.key("type").text() == "object"
        };
        path.is_under("metadata") || (!self.0.is_empty() && self.0.iter().all(is_map_in))
    }

    /// Whether a composite that had a value here cannot lose it.
    pub fn is_permanent(&self, path: &FieldPath) -> bool {
        PERMANENT_FIELDS.iter().any(|field| path.is_under(field))
            || (!self.0.is_empty() && self.0.iter().all(|schema| is_required_in(schema, path)))
    }
}

fn type_in(schema: &Yaml, path: &FieldPath) -> FieldType {
    let mut node = schema.clone();
    for (depth, segment) in path.0.iter().enumerate() {
        let inner = match segment {
            Segment::Key(key) if node.key("properties").key(key).exists() => {
                node.key("properties").key(key)
            }
            _ if node.key("type").text() == "array" => node.key("items"),
            _ => node.key("additionalProperties"),
        };
        if inner.exists() {
            node = inner;
            continue;
        }
        // Crossplane adds `spec` and `status` where the XRD has none.
        let is_closed = node.key("type").text() == "object"
            && !node.key("x-kubernetes-preserve-unknown-fields").exists()
            && !node.key("x-kubernetes-embedded-resource").exists()
            && depth > 0;
        return if is_closed {
            FieldType::Undeclared
        } else {
            FieldType::Unknown
        };
    }
    match node.key("type").text() {
        "integer" => FieldType::Integer,
        "number" => FieldType::Number,
        "string" | "boolean" | "object" | "array" => FieldType::NoNumber,
        _ => FieldType::Unknown,
    }
}

/// Whether every field on the way down from `spec` is required or has a default.
fn is_required_in(schema: &Yaml, path: &FieldPath) -> bool {
    if !path.is_under("spec") {
        return false;
    }
    let mut node = schema.get("properties.spec");
    for segment in &path.0[1..] {
        let Segment::Key(key) = segment else {
            return false;
        };
        let inner = node.key("properties").key(key);
        if !inner.key("default").exists()
            && node
                .key("required")
                .items()
                .iter()
                .all(|name| name.text() != key)
        {
            return false;
        }
        node = inner;
    }
    true
}
