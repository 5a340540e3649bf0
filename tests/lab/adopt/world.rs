//! A claim named `shop`, its new XR and their resources, in a namespace of their own.

use std::path::Path;
use std::sync::OnceLock;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::api;
use crate::harness::{Lab, Output, binary};

pub const NAME: &str = "crossplane.io/external-name";
pub const PAUSED: &str = "crossplane.io/paused";
pub const OLD_DOMAIN: &str = "platform.lab.test";
pub const NEW_DOMAIN: &str = "platform.m.lab.test";
pub const BY_LABELS: &str =
    "--composition net --id shop --old-domain platform.lab.test --new-domain platform.m.lab.test";
pub const BY_CLAIM: &str = "--claim Network/shop";

/// Kind, group, scope and category.
const KINDS: [[&str; 4]; 9] = [
    ["VPC", "net.cloud.lab.test", "Cluster", "managed"],
    ["Disk", "store.cloud.lab.test", "Cluster", "managed"],
    ["VPC", "net.cloud.m.lab.test", "Namespaced", "managed"],
    ["Disk", "store.cloud.m.lab.test", "Namespaced", "managed"],
    [
        "ProviderConfig",
        "cloud.lab.test",
        "Cluster",
        "providerconfig",
    ],
    [
        "ClusterProviderConfig",
        "cloud.m.lab.test",
        "Cluster",
        "providerconfig",
    ],
    ["Network", OLD_DOMAIN, "Namespaced", "claim"],
    ["XNetwork", OLD_DOMAIN, "Cluster", "composite"],
    ["Network", NEW_DOMAIN, "Namespaced", "composite"],
];

pub struct World {
    pub namespace: String,
    pub home: TempDir,
}

impl World {
    /// With the templates `disk` and `vpc`.
    pub fn new() -> Result<Self> {
        Self::with(&["disk".into(), "vpc".into()])
    }

    /// A template is a Disk if its name starts so, and else a VPC. Its external name is
    /// `id-NAMESPACE-TEMPLATE`.
    pub fn with(templates: &[String]) -> Result<Self> {
        static INSTALLED: OnceLock<Result<()>> = OnceLock::new();
        Lab::get()?;
        INSTALLED
            .get_or_init(install)
            .as_ref()
            .map_err(|error| anyhow!("{error:#}"))?;
        let world = Self {
            namespace: format!("t{:08x}", fastrand::u32(..)),
            home: TempDir::new()?,
        };
        let namespace = &world.namespace;
        api::apply(
            &json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}}),
        )?;
        let old: Vec<_> = templates
            .iter()
            .map(|template| world.old(template))
            .collect();
        let new: Vec<_> = templates
            .iter()
            .map(|template| world.twin(template))
            .collect();
        let claim = json!({
            "apiVersion": format!("{OLD_DOMAIN}/v1"), "kind": "Network",
            "metadata": {"name": "shop", "namespace": namespace},
            "spec": {"resourceRef": reference(&world.old_xr("shop", &[]))},
        });
        let owners = [
            claim,
            world.old_xr("shop", &old),
            world.new_xr("shop", &new),
        ];
        old.iter()
            .chain(&new)
            .chain(&owners)
            .try_for_each(api::apply)?;
        Ok(world)
    }

    pub fn old(&self, template: &str) -> Value {
        let (kind, service) = kind_of(template);
        let namespace = &self.namespace;
        json!({
            "apiVersion": format!("{service}.cloud.lab.test/v1"), "kind": kind,
            "metadata": {
                "name": format!("{namespace}-{template}"),
                "annotations": {
                    NAME: self.id(template),
                    "crossplane.io/composition-resource-name": template,
                },
                "labels": {
                    "resource/v1": template, "crossplane.io/claim-namespace": namespace,
                    format!("{OLD_DOMAIN}/composition"): "net", format!("{OLD_DOMAIN}/id"): "shop",
                },
            },
            "spec": {
                "deletionPolicy": "Orphan",
                "managementPolicies": ["*"],
                "forProvider": {"region": "north"},
            },
            "status": {"atProvider": {"id": self.id(template)}},
        })
    }

    pub fn twin(&self, template: &str) -> Value {
        let (kind, service) = kind_of(template);
        json!({
            "apiVersion": format!("{service}.cloud.m.lab.test/v1"), "kind": kind,
            "metadata": {
                "name": template, "namespace": self.namespace,
                "annotations": {
                    PAUSED: "true",
                    "crossplane.io/composition-resource-name": template,
                },
                "labels": {
                    "resource/v2": template,
                    format!("{NEW_DOMAIN}/composition"): "net",
                    format!("{NEW_DOMAIN}/id"): "shop",
                },
            },
            "spec": {"managementPolicies": ["Observe"], "forProvider": {"region": "north"}},
        })
    }

    pub fn old_xr(&self, name: &str, children: &[Value]) -> Value {
        json!({
            "apiVersion": format!("{OLD_DOMAIN}/v1"), "kind": "XNetwork",
            "metadata": {
                "name": format!("{}-{name}", self.namespace),
                "annotations": {"crossplane.io/composition-resource-name": name},
            },
            "spec": {
                "claimRef": {"name": "shop", "namespace": self.namespace},
                "resourceRefs": children.iter().map(reference).collect::<Value>(),
            },
        })
    }

    pub fn new_xr(&self, name: &str, children: &[Value]) -> Value {
        json!({
            "apiVersion": format!("{NEW_DOMAIN}/v1"), "kind": "Network",
            "metadata": {
                "name": name,
                "namespace": self.namespace,
                "annotations": {"crossplane.io/composition-resource-name": name},
            },
            "spec": {
                "crossplane": {"resourceRefs": children.iter().map(reference).collect::<Value>()},
            },
        })
    }

    pub fn id(&self, template: &str) -> String {
        format!("id-{}-{template}", self.namespace)
    }

    pub fn edit_old(&self, template: &str, patch: Value) -> Result<()> {
        api::merge(&api::path_of(&self.old(template)), &patch)
    }

    pub fn edit_new(&self, template: &str, patch: Value) -> Result<()> {
        api::merge(&api::path_of(&self.twin(template)), &patch)
    }

    /// Does the provider's part.
    pub fn observe(&self, template: &str, id: &str) -> Result<()> {
        let conditions =
            ["Ready", "Synced"].map(|condition| json!({"type": condition, "status": "True"}));
        self.edit_new(
            template,
            json!({"status": {"conditions": conditions, "atProvider": {"id": id}}}),
        )
    }

    pub fn annotations(&self, template: &str) -> Result<Value> {
        Ok(api::get(&api::path_of(&self.twin(template)))?["metadata"]["annotations"].take())
    }

    /// The managed resources of one side, whole.
    pub fn resources(&self, new: bool) -> Result<Vec<Value>> {
        let mut resources = Vec::new();
        for (service, plural) in [("net", "vpcs"), ("store", "disks")] {
            let namespace = &self.namespace;
            let url = if new {
                format!("/apis/{service}.cloud.m.lab.test/v1/namespaces/{namespace}/{plural}")
            } else {
                let selector = format!("crossplane.io/claim-namespace={namespace}");
                format!("/apis/{service}.cloud.lab.test/v1/{plural}?labelSelector={selector}")
            };
            let list = api::get(&url)?;
            resources.extend(
                list["items"]
                    .as_array()
                    .context("no items")?
                    .iter()
                    .cloned(),
            );
        }
        Ok(resources)
    }

    /// How many new resources have an external name. Fails if one has another's.
    pub fn adopted(&self) -> Result<usize> {
        let mut count = 0;
        for resource in self.resources(true)? {
            let name = &resource["metadata"]["annotations"][NAME];
            let template = &resource["metadata"]["name"];
            ensure!(
                name.is_null() || *name == self.id(template.as_str().context("no name")?),
                "{resource}"
            );

            count += usize::from(!name.is_null());
        }
        Ok(count)
    }

    pub fn run(&self, program: &Path, args: &[&str]) -> Result<Output> {
        Lab::get()?.run(program, args, self.home.path(), self.home.path())
    }

    pub fn adopt(&self, flags: &str) -> Result<Output> {
        let args = ["crossplane", "adopt", "--namespace", &self.namespace]
            .into_iter()
            .chain(flags.split_whitespace());
        self.run(&binary()?, &args.collect::<Vec<_>>())
    }

    pub fn report(&self, flags: &str, code: i32) -> Result<Value> {
        Ok(serde_json::from_str(
            &self
                .adopt(&format!("{flags} --format json"))?
                .exits_with(&[code])?
                .stdout,
        )?)
    }

    /// Expects exit status 1, the check's name in the table, and no resource changed.
    pub fn refuses(&self, flags: &str, check: &str) -> Result<()> {
        let snapshot = || anyhow::Ok((self.resources(false)?, self.resources(true)?));
        let before = snapshot()?;
        let output = self.adopt(flags)?.exits_with(&[1])?;
        let reasons = output.stdout.split_once("REASON").unwrap_or_default().1;
        ensure!(
            reasons.contains(&format!("  {check}  ")),
            "no {check} in {}",
            output.transcript
        );
        ensure!(
            snapshot()? == before,
            "something was written: {}",
            output.transcript
        );
        Ok(())
    }
}

fn kind_of(template: &str) -> (&'static str, &'static str) {
    if template.starts_with("disk") {
        ("Disk", "store")
    } else {
        ("VPC", "net")
    }
}

fn reference(object: &Value) -> Value {
    json!({
        "apiVersion": object["apiVersion"],
        "kind": object["kind"],
        "name": object["metadata"]["name"],
    })
}

pub fn config(new: bool, name: &str, role: &str) -> Value {
    let (kind, group) = if new {
        ("ClusterProviderConfig", "cloud.m.lab.test")
    } else {
        ("ProviderConfig", "cloud.lab.test")
    };
    json!({
        "apiVersion": format!("{group}/v1"),
        "kind": kind,
        "metadata": {"name": name},
        "spec": {"role": role},
    })
}

pub fn eventually(what: &str, mut holds: impl FnMut() -> Result<bool>) -> Result<()> {
    for _ in 0..600 {
        if holds()? {
            return Ok(());
        }
        std::thread::sleep(Duration::from_millis(100));
    }

    bail!("gave up waiting for {what}")
}

fn install() -> Result<()> {
    for [kind, group, scope, category] in KINDS {
        let plural = kind.to_lowercase() + "s";
        let schema = json!({
            "openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true},
        });
        api::apply(&json!({
            "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
            "metadata": {"name": format!("{plural}.{group}")},
            "spec": {
                "group": group,
                "scope": scope,
                "names": {"kind": kind, "plural": plural, "categories": [category]},
                "versions": [{"name": "v1", "served": true, "storage": true, "schema": schema}],
            },
        }))?;
        eventually(kind, || {
            let served = api::get(&format!("/apis/{group}/v1")).unwrap_or_default();
            Ok(served["resources"]
                .as_array()
                .is_some_and(|all| all.iter().any(|resource| resource["kind"] == kind)))
        })?;
    }
    [false, true]
        .into_iter()
        .try_for_each(|new| api::apply(&config(new, "default", "production")))
}
