//! Classifies Kubernetes objects by their API group, the part of `apiVersion` before the slash.
//!
//! Rules use this to recognize *managed resources*, which represent cloud resources, and to convert
//! a cluster-scoped group to its namespaced form.

use regraft_sdk::Yaml;

/// Prefixes of the API groups of Crossplane's core kinds.
const CORE_GROUP_PREFIXES: [&str; 6] = [
    "apiextensions.",
    "pkg.",
    "meta.",
    "secrets.",
    "protection.",
    "ops.",
];

/// Suffixes of the kinds that configure a provider and do not represent a cloud resource.
const CONFIG_KIND_SUFFIXES: [&str; 3] = ["ProviderConfig", "StoreConfig", "ProviderConfigUsage"];

/// The type of an object, whatever its version.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct GroupKind {
    pub group: String,
    pub kind: String,
}

impl GroupKind {
    pub fn new(group: &str, kind: &str) -> Self {
        Self {
            group: group.to_owned(),
            kind: kind.to_owned(),
        }
    }

    /// Reads the `apiVersion` and `kind` of an object, or of a reference to one.
    pub fn read(object: &Yaml) -> Self {
        Self {
            group: api_group(object),
            kind: object.key("kind").text().to_owned(),
        }
    }
}

/// Returns the group in the `apiVersion` of an object. It is empty for Kubernetes's core group.
pub fn api_group(object: &Yaml) -> String {
    match object.key("apiVersion").text().rsplit_once('/') {
        Some((group, _version)) => group.to_owned(),
        None => String::new(),
    }
}

/// Returns whether a group has `m` before its last two labels, as `s3.aws.m.upbound.io` does.
pub fn is_namespaced(group: &str) -> bool {
    group.split('.').rev().nth(2) == Some("m")
}

/// Inserts `m.` before a group's last two labels: `aws.upbound.io` becomes `aws.m.upbound.io`.
pub fn namespaced_group(group: &str) -> String {
    // The last two labels start after the second dot from the right.
    let domain_start = match group.rmatch_indices('.').nth(1) {
        Some((dot, _)) => dot + 1,
        None => 0,
    };
    let (prefix, domain) = group.split_at(domain_start);
    format!("{prefix}m.{domain}")
}

/// Returns whether a group is a subdomain of `upbound.io` or `crossplane.io`.
pub fn is_under_provider_domain(group: &str) -> bool {
    group.ends_with(".upbound.io") || group.ends_with(".crossplane.io")
}

/// Returns whether an object, or the base of a template, is a managed resource.
pub fn is_managed(object: &Yaml) -> bool {
    if object.get("spec.forProvider").is_written() {
        return true;
    }

    let GroupKind { group, kind } = GroupKind::read(object);
    if !is_under_provider_domain(&group) {
        return false;
    }

    let is_core = CORE_GROUP_PREFIXES
        .iter()
        .any(|prefix| group.starts_with(prefix));
    let is_config = CONFIG_KIND_SUFFIXES
        .iter()
        .any(|suffix| kind.ends_with(suffix));
    // Exclude platform APIs and function inputs, which may use the same domains as providers.
    let is_platform = group.contains(".platform.")
        || group.contains(".fn.")
        || object.get("spec.parameters").exists();
    !is_core && !is_config && !is_platform
}
