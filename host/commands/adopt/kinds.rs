//! The kinds that the cluster serves.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use kube::core::discovery::v2::ACCEPT_AGGREGATED_DISCOVERY_V2;
use serde_json::Value;

use super::cluster::Cluster;
use super::resource::{items, text};

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Kind {
    pub group: String,
    pub version: String,
    pub name: String,
    pub plural: String,
    pub namespaced: bool,
    pub categories: Vec<String>,
}

/// Every served version outside the core group, each group's preferred one first.
pub struct Kinds(pub Vec<Kind>);

impl Kinds {
    pub async fn discover(cluster: &Cluster) -> Result<Self> {
        const CANNOT: &str = "Cannot list the cluster's kinds";
        let index = cluster
            .document("/apis", ACCEPT_AGGREGATED_DISCOVERY_V2)
            .await
            .context(CANNOT)?;
        let mut kinds = Vec::new();
        for group in items(&index["items"]) {
            for version in items(&group["versions"]) {
                kinds.extend(items(&version["resources"]).map(|it| Kind {
                    name: text(&it["responseKind"]["kind"]).to_owned(),
                    plural: text(&it["resource"]).to_owned(),
                    namespaced: it["scope"] == "Namespaced",
                    ..Kind::within(&group["metadata"]["name"], version, it)
                }));
            }
        }
        // A server without aggregated discovery names only its groups.
        for group in items(&index["groups"]) {
            for version in items(&group["versions"]) {
                let path = format!("/apis/{}", text(&version["groupVersion"]));
                let list = cluster
                    .document(&path, "application/json")
                    .await
                    .context(CANNOT)?;
                kinds.extend(
                    items(&list["resources"])
                        .filter(|it| !text(&it["name"]).contains('/'))
                        .map(|it| Kind {
                            name: text(&it["kind"]).to_owned(),
                            plural: text(&it["name"]).to_owned(),
                            namespaced: it["namespaced"] == true,
                            ..Kind::within(&group["name"], version, it)
                        }),
                );
            }
        }
        Ok(Self(kinds))
    }

    /// Each kind once.
    pub fn preferred(&self) -> impl Iterator<Item = &Kind> {
        let mut seen = BTreeSet::new();
        self.0
            .iter()
            .filter(move |kind| seen.insert((&kind.group, &kind.name)))
    }

    /// The kind that a reference names: at its own version, unless that is no longer served.
    pub fn referred_to(&self, reference: &Value) -> Option<&Kind> {
        let (group, version) = text(&reference["apiVersion"]).split_once('/')?;
        let versions = self
            .0
            .iter()
            .filter(|kind| kind.group == group && reference["kind"] == kind.name);
        versions.min_by_key(|kind| kind.version != version)
    }

    /// A provider keeps its configs in the group of its resources, or in one above it.
    pub fn provider_config(&self, resource: &Kind, name: &str) -> Option<&Kind> {
        let above = std::iter::successors(Some(resource.group.as_str()), |group| {
            Some(group.split_once('.')?.1)
        });
        above.into_iter().find_map(|group| {
            self.0
                .iter()
                .find(|kind| kind.group == group && kind.name == name)
        })
    }
}

impl Kind {
    fn within(group: &Value, version: &Value, resource: &Value) -> Self {
        Self {
            group: text(group).to_owned(),
            version: text(&version["version"]).to_owned(),
            categories: items(&resource["categories"])
                .map(|it| text(it).to_owned())
                .collect(),
            ..Self::default()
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

    pub fn is_in(&self, category: &str) -> bool {
        self.categories.iter().any(|it| it == category)
    }

    /// As kubectl takes it: the kind or its plural, in any case, with or without the group.
    pub fn is_called(&self, wanted: &str) -> bool {
        let (name, group) = wanted.split_once('.').unwrap_or((wanted, &self.group));
        group == self.group
            && (name.eq_ignore_ascii_case(&self.name) || name.eq_ignore_ascii_case(&self.plural))
    }

    /// The namespaced group has `m` before its last two labels.
    pub fn twin_group(&self) -> String {
        let mut labels: Vec<&str> = self.group.split('.').collect();
        labels.insert(labels.len().saturating_sub(2), "m");
        labels.join(".")
    }
}

impl std::fmt::Display for Kind {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            out,
            "{}{}{}",
            self.name,
            if self.group.is_empty() { "" } else { "." },
            self.group
        )
    }
}
