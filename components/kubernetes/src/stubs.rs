//! Lists the minimal content that the provider accepts in a resource block of each type.
//!
//! A *stub* is a block with `count = 0` that regraft leaves at a resource's old address until the
//! state has been rewritten. It has no instances, but the provider still validates its contents.

/// Returns the content that a stub must have. `family` is a type without the `kubernetes_` prefix.
///
/// Each item is the dotted path of a block, or `PATH = VALUE` for an argument.
pub(crate) fn required_content(family: &str) -> Vec<String> {
    let mut content = vec!["metadata".to_owned()];
    for &item in required_beside_metadata(family) {
        content.push(item.to_owned());
    }
    content
}

/// Returns the required content other than `metadata`, which every type needs.
fn required_beside_metadata(family: &str) -> &'static [&'static str] {
    match family {
        "api_service" => &[
            r#"spec.group = "stub""#,
            "spec.group_priority_minimum = 1",
            r#"spec.version = "v1""#,
            "spec.version_priority = 1",
        ],
        "cluster_role_binding" | "role_binding" => &[
            r#"role_ref.api_group = "rbac.authorization.k8s.io""#,
            r#"role_ref.kind = "ClusterRole""#,
            r#"role_ref.name = "stub""#,
            r#"subject.kind = "User""#,
            r#"subject.name = "stub""#,
        ],
        "cron_job" => &[
            r#"spec.schedule = "0 0 1 1 *""#,
            "spec.job_template.metadata",
            "spec.job_template.spec.template.metadata",
        ],
        "daemonset" | "job" => &["spec.template.metadata"],
        "deployment" => &["spec.template.metadata", "spec.template.spec"],
        "horizontal_pod_autoscaler" | "horizontal_pod_autoscaler_v2beta2" => &[
            "spec.max_replicas = 1",
            r#"spec.scale_target_ref.kind = "Deployment""#,
            r#"spec.scale_target_ref.name = "stub""#,
        ],
        "ingress_class" | "pod" | "service" => &["spec"],
        "mutating_webhook_configuration" | "validating_webhook_configuration" => {
            &[r#"webhook.name = "stub""#, "webhook.client_config"]
        }
        "network_policy" => &[r#"spec.policy_types = ["Ingress"]"#, "spec.pod_selector"],
        "persistent_volume" => &[
            r#"spec.access_modes = ["ReadWriteOnce"]"#,
            r#"spec.capacity = { storage = "1Gi" }"#,
            "spec.persistent_volume_source",
        ],
        "persistent_volume_claim" => {
            &[r#"spec.access_modes = ["ReadWriteOnce"]"#, "spec.resources"]
        }
        "pod_disruption_budget" => &["spec.selector"],
        "priority_class" => &["value = 0"],
        "replication_controller" => &[
            r#"spec.selector = { stub = "stub" }"#,
            "spec.template.metadata",
            "spec.template.spec",
        ],
        "role" => &[
            r#"rule.api_groups = [""]"#,
            r#"rule.resources = ["pods"]"#,
            r#"rule.verbs = ["get"]"#,
        ],
        "stateful_set" => &[
            r#"spec.service_name = "stub""#,
            "spec.selector",
            "spec.template.metadata",
        ],
        "storage_class" => &[r#"storage_provisioner = "stub""#],
        _ => &[],
    }
}
