//! Discovers the resource kinds that the cluster serves, and provides lookups on them.
//!
//! Crossplane providers install their kinds dynamically, so `adopt` queries the discovery API once
//! when it connects. The *twin* of a cluster-scoped managed kind is its namespaced equivalent in
//! Crossplane 2, such as `VPC.ec2.aws.m.upbound.io` for `VPC.ec2.aws.upbound.io`.

use std::collections::BTreeSet;
use std::fmt;

use anyhow::{Context, Result};
use kube::core::discovery::v2::ACCEPT_AGGREGATED_DISCOVERY_V2;
use serde_json::Value;

use super::cluster::Cluster;
use super::resource::{items, text};

/// One kind of object, at one API version.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Kind {
    /// The API group, which is empty for Kubernetes' core group.
    pub group: String,
    pub version: String,
    pub name: String,
    pub plural: String,
    pub namespaced: bool,
    /// The kind's API categories. Crossplane uses `managed`, `composite` and `claim`.
    pub categories: Vec<String>,
}

/// Every served version of every kind outside the core group, with preferred versions first.
pub(super) struct Kinds(pub Vec<Kind>);

impl Kinds {
    /// Lists the cluster's kinds, using aggregated discovery if the server supports it.
    pub async fn discover(cluster: &Cluster) -> Result<Self> {
        const CANNOT_LIST: &str = "Cannot list the cluster's kinds";
        let index = cluster.get_document("/apis", ACCEPT_AGGREGATED_DISCOVERY_V2);
        let index = index.await.context(CANNOT_LIST)?;

        let mut kinds = Vec::new();
        // An aggregated response has `items`, and a legacy one has `groups`, so only one of the two
        // loops finds anything.
        for group in items(&index["items"]) {
            for version in items(&group["versions"]) {
                for resource in items(&version["resources"]) {
                    kinds.push(Kind::from_aggregated_discovery(group, version, resource));
                }
            }
        }

        // A server without aggregated discovery lists only its groups, so request the kinds of each
        // group version separately.
        for group in items(&index["groups"]) {
            for version in items(&group["versions"]) {
                let path = format!("/apis/{}", text(&version["groupVersion"]));
                let list = cluster.get_document(&path, "application/json");
                let list = list.await.context(CANNOT_LIST)?;

                for resource in items(&list["resources"]) {
                    // A subresource is listed as, for example, `vpcs/status`.
                    let is_subresource = text(&resource["name"]).contains('/');
                    if !is_subresource {
                        kinds.push(Kind::from_legacy_discovery(group, version, resource));
                    }
                }
            }
        }
        Ok(Self(kinds))
    }

    /// Returns each kind once, at its preferred version.
    pub fn preferred(&self) -> impl Iterator<Item = &Kind> {
        let mut seen = BTreeSet::new();
        self.0
            .iter()
            .filter(move |kind| seen.insert((&kind.group, &kind.name)))
    }

    /// Finds the kind that an object reference specifies with `apiVersion` and `kind`.
    ///
    /// Falls back to the preferred version if the referenced version is no longer served.
    pub fn find_for_reference(&self, reference: &Value) -> Option<&Kind> {
        let (group, version) = text(&reference["apiVersion"]).split_once('/')?;

        let mut preferred = None;
        for kind in &self.0 {
            if kind.group != group || reference["kind"] != kind.name {
                continue;
            }
            if kind.version == version {
                return Some(kind);
            }
            // Keep the first match, since preferred versions are listed first.
            preferred = preferred.or(Some(kind));
        }
        preferred
    }

    /// Finds the provider config kind called `name` that applies to the `managed` kind.
    ///
    /// A provider defines its configs in the API group of its resources or in a parent group. For
    /// `ec2.aws.upbound.io`, this searches that group, then `aws.upbound.io`, and so on.
    pub fn find_provider_config(&self, managed: &Kind, name: &str) -> Option<&Kind> {
        let mut group = managed.group.as_str();
        loop {
            if let Some(kind) = self
                .0
                .iter()
                .find(|kind| kind.group == group && kind.name == name)
            {
                return Some(kind);
            }
            (_, group) = group.split_once('.')?;
        }
    }
}

impl Kind {
    fn from_aggregated_discovery(group: &Value, version: &Value, resource: &Value) -> Self {
        Self {
            group: text(&group["metadata"]["name"]).to_owned(),
            version: text(&version["version"]).to_owned(),
            name: text(&resource["responseKind"]["kind"]).to_owned(),
            plural: text(&resource["resource"]).to_owned(),
            namespaced: resource["scope"] == "Namespaced",
            categories: read_categories(resource),
        }
    }

    fn from_legacy_discovery(group: &Value, version: &Value, resource: &Value) -> Self {
        Self {
            group: text(&group["name"]).to_owned(),
            version: text(&version["version"]).to_owned(),
            name: text(&resource["kind"]).to_owned(),
            plural: text(&resource["name"]).to_owned(),
            namespaced: resource["namespaced"] == true,
            categories: read_categories(resource),
        }
    }

    pub fn secret() -> Self {
        Self {
            version: "v1".into(),
            name: "Secret".into(),
            plural: "secrets".into(),
            namespaced: true,
            ..Self::default()
        }
    }

    /// Returns `GROUP/VERSION`, for a kind outside the core group.
    pub fn api_version(&self) -> String {
        format!("{}/{}", self.group, self.version)
    }

    pub fn has_category(&self, wanted: &str) -> bool {
        self.categories.iter().any(|category| category == wanted)
    }

    pub fn is_managed(&self) -> bool {
        self.has_category("managed")
    }

    /// Returns whether `wanted` refers to this kind, as it would in a kubectl command.
    ///
    /// The name and the plural match case-insensitively, with or without the group: `VPC`, `vpcs`
    /// and `vpc.ec2.aws.upbound.io` all match the same kind.
    pub fn matches_name(&self, wanted: &str) -> bool {
        let (name, group) = wanted.split_once('.').unwrap_or((wanted, &self.group));
        group == self.group
            && (name.eq_ignore_ascii_case(&self.name) || name.eq_ignore_ascii_case(&self.plural))
    }

    /// Returns whether this kind is the namespaced equivalent of `old`, judging by name and group.
    pub fn is_twin_of(&self, old: &Kind) -> bool {
        self.name == old.name && self.group == old.twin_group()
    }

    /// Returns the group of the namespaced twin, which has `m` before its last two labels.
    ///
    /// For example, `ec2.aws.upbound.io` becomes `ec2.aws.m.upbound.io`.
    pub fn twin_group(&self) -> String {
        let mut labels: Vec<&str> = self.group.split('.').collect();
        labels.insert(labels.len().saturating_sub(2), "m");
        labels.join(".")
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.group.is_empty() {
            write!(out, "{}", self.name)
        } else {
            write!(out, "{}.{}", self.name, self.group)
        }
    }
}

fn read_categories(resource: &Value) -> Vec<String> {
    let categories = items(&resource["categories"]);
    categories.iter().map(text).map(str::to_owned).collect()
}
