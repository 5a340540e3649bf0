//! The unversioned types and what replaces them. Names leave out the `kubernetes_` prefix.

use regraft_sdk::{Risk, Successor};

pub const PREFIX: &str = "kubernetes_";
pub const AUTOSCALER: &str = "horizontal_pod_autoscaler";
pub const WITHOUT_SUCCESSOR: [&str; 2] = ["pod_security_policy", "pod_security_policy_v1beta1"];

#[derive(Clone, Copy)]
enum Id {
    Cluster,
    Namespaced,
    DefaultAccount,
    /// The provider never reads the object back.
    None,
}

pub struct Type {
    pub old: &'static str,
    suffix: &'static str,
    id: Id,
    /// Of the old and the new type, if their state has one shape.
    schema_versions: Option<(u32, u32)>,
    /// What an import leaves unset.
    unset: &'static [&'static str],
}

const fn v1(old: &'static str, id: Id, schema: u32, unset: &'static [&'static str]) -> Type {
    Type {
        old,
        suffix: "_v1",
        id,
        schema_versions: Some((schema, schema)),
        unset,
    }
}

const RESOURCES: &[Type] = &[
    v1("api_service", Id::Cluster, 0, &[]),
    Type {
        schema_versions: None,
        ..v1("certificate_signing_request", Id::None, 0, &[])
    },
    v1("cluster_role", Id::Cluster, 0, &[]),
    v1("cluster_role_binding", Id::Cluster, 0, &[]),
    v1("config_map", Id::Namespaced, 0, &[]),
    Type {
        schema_versions: Some((1, 0)),
        ..v1("cron_job", Id::Namespaced, 0, &[])
    },
    v1("csi_driver", Id::Cluster, 0, &[]),
    v1("daemonset", Id::Namespaced, 1, &["wait_for_rollout"]),
    v1("default_service_account", Id::DefaultAccount, 0, &[]),
    v1("deployment", Id::Namespaced, 1, &["wait_for_rollout"]),
    v1("endpoints", Id::Namespaced, 0, &[]),
    v1(AUTOSCALER, Id::Namespaced, 0, &[]),
    Type {
        suffix: "_v2",
        ..v1(AUTOSCALER, Id::Namespaced, 0, &[])
    },
    Type {
        suffix: "_v2",
        ..v1("horizontal_pod_autoscaler_v2beta2", Id::Namespaced, 0, &[])
    },
    Type {
        schema_versions: None,
        ..v1("ingress", Id::Namespaced, 0, &["wait_for_load_balancer"])
    },
    v1("ingress_class", Id::Cluster, 0, &[]),
    v1("job", Id::Namespaced, 1, &["wait_for_completion"]),
    v1("limit_range", Id::Namespaced, 0, &[]),
    v1("mutating_webhook_configuration", Id::Cluster, 0, &[]),
    v1(
        "namespace",
        Id::Cluster,
        0,
        &["wait_for_default_service_account"],
    ),
    v1("network_policy", Id::Namespaced, 0, &[]),
    v1("persistent_volume", Id::Cluster, 0, &[]),
    v1(
        "persistent_volume_claim",
        Id::Namespaced,
        0,
        &["wait_until_bound"],
    ),
    v1("pod", Id::Namespaced, 1, &["target_state"]),
    v1("pod_disruption_budget", Id::Namespaced, 0, &[]),
    v1("priority_class", Id::Cluster, 0, &[]),
    v1("replication_controller", Id::Namespaced, 1, &[]),
    v1("resource_quota", Id::Namespaced, 0, &[]),
    v1("role", Id::Namespaced, 0, &[]),
    v1("role_binding", Id::Namespaced, 0, &[]),
    v1(
        "secret",
        Id::Namespaced,
        0,
        &["wait_for_service_account_token", "data", "binary_data"],
    ),
    v1("service", Id::Namespaced, 1, &["wait_for_load_balancer"]),
    v1("service_account", Id::Namespaced, 0, &[]),
    v1(
        "stateful_set",
        Id::Namespaced,
        1,
        &["wait_for_rollout", "spec.update_strategy"],
    ),
    v1("storage_class", Id::Cluster, 0, &[]),
    v1("validating_webhook_configuration", Id::Cluster, 0, &[]),
];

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

impl Type {
    pub fn old_type(&self) -> String {
        format!("{PREFIX}{}", self.old)
    }

    pub fn new_type(&self) -> String {
        let stem = if self.old == "daemonset" {
            "daemon_set"
        } else {
            self.old.trim_end_matches("_v2beta2")
        };
        format!("{PREFIX}{stem}{}", self.suffix)
    }

    pub fn is_v2(&self) -> bool {
        self.suffix == "_v2"
    }

    /// The provider release that first has the new type.
    pub fn since(&self) -> &'static str {
        if self.is_v2() { "2.11.0" } else { "2.7.0" }
    }

    /// Losing a high one loses data, and losing a medium one stops a service. A low one is simply made again.
    fn risk(&self) -> Risk {
        match self.old {
            "namespace" | "persistent_volume" | "persistent_volume_claim" | "stateful_set" => {
                Risk::High
            }
            "limit_range" | "resource_quota" | "priority_class" | "pod_disruption_budget" => {
                Risk::Low
            }
            name if name.contains("role") || name.ends_with("service_account") => Risk::Low,
            _ => Risk::Medium,
        }
    }

    fn successor(&self, data: bool) -> Successor {
        let id = match self.id {
            Id::Cluster => Some("self.metadata[0].name"),
            Id::Namespaced => Some(r#""${self.metadata[0].namespace}/${self.metadata[0].name}""#),
            Id::DefaultAccount => Some(r#""${self.metadata[0].namespace}/default""#),
            Id::None => None,
        };
        let defaults: &[&str] = match self.id {
            Id::Namespaced => &["metadata.namespace"],
            Id::DefaultAccount => &["metadata.namespace", "metadata.name"],
            Id::Cluster | Id::None => &[],
        };
        let updates =
            self.unset
                .iter()
                .chain(&["metadata.labels", "metadata.annotations", "timeouts"]);
        Successor {
            provider: crate::PROVIDER.to_owned(),
            data,
            old_type: self.old_type(),
            new_type: self.new_type(),
            since: self.since().to_owned(),
            moved_since: None,
            id: id.map(str::to_owned),
            unique_attribute: Some("metadata.0.uid".to_owned()),
            defaults: defaults
                .iter()
                .map(|path| ((*path).to_owned(), "\"default\"".to_owned()))
                .collect(),
            schema_versions: self.schema_versions.filter(|_| !data),
            required: crate::stubs::required(self.old)
                .map(str::to_owned)
                .collect(),
            risk: if data { Risk::None } else { self.risk() },
            expected_updates: updates
                .filter(|_| !data)
                .map(|path| (*path).to_owned())
                .collect(),
        }
    }
}

/// The successors of an old type. Only the autoscaler has two.
pub fn replacing(old_type: &str, data: bool) -> impl Iterator<Item = &'static Type> {
    let old = old_type
        .strip_prefix(PREFIX)
        .filter(|old| !data || DATA_SOURCES.contains(old));
    RESOURCES.iter().filter(move |entry| Some(entry.old) == old)
}

/// The entry for a resource type under either of its names.
pub fn family(resource_type: &str) -> Option<&'static Type> {
    replacing(resource_type, false).next().or_else(|| {
        RESOURCES
            .iter()
            .find(|entry| entry.new_type() == resource_type)
    })
}

pub fn successors() -> Vec<Successor> {
    let data_sources = RESOURCES
        .iter()
        .filter(|entry| DATA_SOURCES.contains(&entry.old))
        .map(|entry| entry.successor(true));
    RESOURCES
        .iter()
        .map(|entry| entry.successor(false))
        .chain(data_sources)
        .collect()
}
