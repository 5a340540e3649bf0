//! Lists the provider's unversioned types, and the *successor* types that replace them.
//!
//! A *family* is the name of an unversioned type without the `kubernetes_` prefix, such as
//! `config_map`. It identifies both that type and its successor. The rules look types up here, and
//! the host receives the list so that it can write imports and migrate state.

use regraft_sdk::{Risk, Successor};

use crate::{PROVIDER, stubs};
use ImportId::{Name, NamespaceAndName};

const PREFIX: &str = "kubernetes_";

/// The only family with two successors.
pub(crate) const AUTOSCALER: &str = "horizontal_pod_autoscaler";

/// The families that provider 3 drops.
const WITHOUT_SUCCESSOR: [&str; 2] = ["pod_security_policy", "pod_security_policy_v1beta1"];

/// The families that have an unversioned data source too.
const DATA_SOURCES: [&str; 9] = [
    "config_map",
    "ingress",
    "namespace",
    "persistent_volume_claim",
    "pod",
    "secret",
    "service",
    "service_account",
    "storage_class",
];

/// What the first plan after an import may update in a resource of any type.
const UPDATED_IN_ALL_TYPES: [&str; 3] = ["metadata.labels", "metadata.annotations", "timeouts"];

/// Every pair of an unversioned type and a successor.
const MIGRATIONS: &[TypeMigration] = &[
    v1("api_service", Name),
    v1("certificate_signing_request", ImportId::None).with_incompatible_state(),
    v1("cluster_role", Name),
    v1("cluster_role_binding", Name),
    v1("config_map", NamespaceAndName),
    v1("cron_job", NamespaceAndName).with_schema_versions(1, 0),
    v1("csi_driver", Name),
    v1("daemonset", NamespaceAndName)
        .with_schema_versions(1, 1)
        .with_unset_by_import(&["wait_for_rollout"]),
    v1("default_service_account", ImportId::DefaultAccount),
    v1("deployment", NamespaceAndName)
        .with_schema_versions(1, 1)
        .with_unset_by_import(&["wait_for_rollout"]),
    v1("endpoints", NamespaceAndName),
    v1(AUTOSCALER, NamespaceAndName),
    v2(AUTOSCALER, NamespaceAndName),
    v2("horizontal_pod_autoscaler_v2beta2", NamespaceAndName),
    v1("ingress", NamespaceAndName)
        .with_incompatible_state()
        .with_unset_by_import(&["wait_for_load_balancer"]),
    v1("ingress_class", Name),
    v1("job", NamespaceAndName)
        .with_schema_versions(1, 1)
        .with_unset_by_import(&["wait_for_completion"]),
    v1("limit_range", NamespaceAndName),
    v1("mutating_webhook_configuration", Name),
    v1("namespace", Name).with_unset_by_import(&["wait_for_default_service_account"]),
    v1("network_policy", NamespaceAndName),
    v1("persistent_volume", Name),
    v1("persistent_volume_claim", NamespaceAndName).with_unset_by_import(&["wait_until_bound"]),
    v1("pod", NamespaceAndName)
        .with_schema_versions(1, 1)
        .with_unset_by_import(&["target_state"]),
    v1("pod_disruption_budget", NamespaceAndName),
    v1("priority_class", Name),
    v1("replication_controller", NamespaceAndName).with_schema_versions(1, 1),
    v1("resource_quota", NamespaceAndName),
    v1("role", NamespaceAndName),
    v1("role_binding", NamespaceAndName),
    v1("secret", NamespaceAndName).with_unset_by_import(&[
        "wait_for_service_account_token",
        "data",
        "binary_data",
    ]),
    v1("service", NamespaceAndName)
        .with_schema_versions(1, 1)
        .with_unset_by_import(&["wait_for_load_balancer"]),
    v1("service_account", NamespaceAndName),
    v1("stateful_set", NamespaceAndName)
        .with_schema_versions(1, 1)
        .with_unset_by_import(&["wait_for_rollout", "spec.update_strategy"]),
    v1("storage_class", Name),
    v1("validating_webhook_configuration", Name),
];

/// Returns the entries for an unversioned type, one for each of its successors.
pub(crate) fn find_by_old_name(name: &str) -> impl Iterator<Item = &'static TypeMigration> {
    let family = name.strip_prefix(PREFIX);
    MIGRATIONS
        .iter()
        .filter(move |entry| Some(entry.family) == family)
}

/// Returns the first entry that has `name` as its unversioned type or as its successor.
pub(crate) fn find_by_either_name(name: &str) -> Option<&'static TypeMigration> {
    if let Some(entry) = find_by_old_name(name).next() {
        return Some(entry);
    }
    MIGRATIONS.iter().find(|entry| entry.new_name() == name)
}

/// Returns whether provider 3 removes a resource type without a replacement.
pub(crate) fn lacks_successor(name: &str) -> bool {
    WITHOUT_SUCCESSOR.contains(&name.trim_start_matches(PREFIX))
}

/// Describes every successor to the host: first the resources, and then the data sources.
pub(crate) fn successors() -> Vec<Successor> {
    let mut successors: Vec<Successor> = MIGRATIONS
        .iter()
        .map(TypeMigration::resource_successor)
        .collect();
    for entry in MIGRATIONS {
        if entry.has_data_source() {
            successors.push(entry.data_source_successor());
        }
    }
    successors
}

/// An unversioned type, and one type that replaces it.
pub(crate) struct TypeMigration {
    pub family: &'static str,
    /// The version suffix of the successor's name: `_v1` or `_v2`.
    suffix: &'static str,
    import_id: ImportId,
    /// The schema versions of both types, or `None` if their states have different structures.
    schema_versions: Option<SchemaVersions>,
    /// The arguments that an import leaves unset.
    unset_by_import: &'static [&'static str],
}

/// The format of a type's import id.
#[derive(Clone, Copy)]
enum ImportId {
    Name,
    NamespaceAndName,
    /// The namespace, and the fixed name `default`.
    DefaultAccount,
    /// There is no id, because the provider never reads the object back.
    None,
}

/// The schema versions that the state records for the old type and for the new one.
#[derive(Clone, Copy)]
struct SchemaVersions {
    old: u32,
    new: u32,
}

/// Creates the entry for a type whose successor ends in `_v1`, with both schemas at version 0.
const fn v1(family: &'static str, import_id: ImportId) -> TypeMigration {
    TypeMigration {
        family,
        suffix: "_v1",
        import_id,
        schema_versions: Some(SchemaVersions { old: 0, new: 0 }),
        unset_by_import: &[],
    }
}

/// Like [`v1`], for a successor that ends in `_v2`.
const fn v2(family: &'static str, import_id: ImportId) -> TypeMigration {
    TypeMigration {
        suffix: "_v2",
        ..v1(family, import_id)
    }
}

impl TypeMigration {
    /// Sets the schema versions of the old type and the new one.
    const fn with_schema_versions(mut self, old: u32, new: u32) -> Self {
        self.schema_versions = Some(SchemaVersions { old, new });
        self
    }

    /// Records that the old type's state is incompatible with the new type.
    const fn with_incompatible_state(mut self) -> Self {
        self.schema_versions = None;
        self
    }

    /// Sets the arguments that an import leaves unset.
    const fn with_unset_by_import(mut self, arguments: &'static [&'static str]) -> Self {
        self.unset_by_import = arguments;
        self
    }

    /// Returns the family without its API version, so that all autoscaler types compare equal.
    pub fn object_kind(&self) -> &'static str {
        self.family.trim_end_matches("_v2beta2")
    }

    /// Returns the successor's full name, such as `kubernetes_config_map_v1`.
    pub fn new_name(&self) -> String {
        let stem = match self.family {
            // This is the only successor whose name differs by more than the suffix.
            "daemonset" => "daemon_set",
            _ => self.object_kind(),
        };
        format!("{PREFIX}{stem}{}", self.suffix)
    }

    /// Returns whether the old type calls `autoscaling/v2beta2`, which Kubernetes has removed.
    pub fn uses_removed_api(&self) -> bool {
        self.family.ends_with("beta2")
    }

    pub fn becomes_v2(&self) -> bool {
        self.suffix == "_v2"
    }

    pub fn has_data_source(&self) -> bool {
        DATA_SOURCES.contains(&self.family)
    }

    /// Returns the first release of the provider that has the successor.
    pub fn successor_since(&self) -> &'static str {
        if self.becomes_v2() { "2.11.0" } else { "2.7.0" }
    }

    /// Rates the harm of destroying an object of this type.
    fn risk(&self) -> Risk {
        match self.family {
            // Data is lost.
            "namespace" | "persistent_volume" | "persistent_volume_claim" | "stateful_set" => {
                Risk::High
            }
            // The object can be recreated without loss.
            "limit_range" | "resource_quota" | "priority_class" | "pod_disruption_budget" => {
                Risk::Low
            }
            family if family.contains("role") || family.ends_with("service_account") => Risk::Low,
            // A service is interrupted.
            _ => Risk::Medium,
        }
    }

    /// Builds the description of the successor resource type for the host.
    fn resource_successor(&self) -> Successor {
        let mut defaults = Vec::new();
        for &path in self.import_id.parts_with_default() {
            defaults.push((path.to_owned(), "\"default\"".to_owned()));
        }

        let mut expected_updates = Vec::new();
        for &path in self.unset_by_import.iter().chain(&UPDATED_IN_ALL_TYPES) {
            expected_updates.push(path.to_owned());
        }

        Successor {
            provider: PROVIDER.to_owned(),
            data: false,
            old_type: format!("{PREFIX}{}", self.family),
            new_type: self.new_name(),
            since: self.successor_since().to_owned(),
            moved_since: None,
            id: self.import_id.expression().map(str::to_owned),
            unique_attribute: Some("metadata.0.uid".to_owned()),
            defaults,
            schema_versions: self
                .schema_versions
                .map(|versions| (versions.old, versions.new)),
            required: stubs::required_content(self.family),
            risk: self.risk(),
            expected_updates,
        }
    }

    /// Builds the description of the successor data source, which has no state to migrate.
    fn data_source_successor(&self) -> Successor {
        Successor {
            data: true,
            schema_versions: None,
            risk: Risk::None,
            expected_updates: Vec::new(),
            ..self.resource_successor()
        }
    }
}

impl ImportId {
    /// Returns the id as an HCL expression, in which `self` is the resource.
    fn expression(self) -> Option<&'static str> {
        match self {
            Self::Name => Some("self.metadata[0].name"),
            Self::NamespaceAndName => {
                Some(r#""${self.metadata[0].namespace}/${self.metadata[0].name}""#)
            }
            Self::DefaultAccount => Some(r#""${self.metadata[0].namespace}/default""#),
            Self::None => None,
        }
    }

    /// Returns the arguments in the id that default to `"default"` when they are omitted.
    fn parts_with_default(self) -> &'static [&'static str] {
        match self {
            Self::NamespaceAndName => &["metadata.namespace"],
            Self::DefaultAccount => &["metadata.namespace", "metadata.name"],
            Self::Name | Self::None => &[],
        }
    }
}
