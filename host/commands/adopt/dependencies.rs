//! Fetches the provider configs and Secrets that the paired resources refer to.
//!
//! `Job::adopt` loads them up front, requesting each object once, so that the checks need no access
//! to the cluster. Only the keys of a Secret are kept, never its values.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde_json::Value;

use super::cluster::{Cluster, Fetched, ObjectRef};
use super::kinds::{Kind, Kinds};
use super::pair::Pair;
use super::resource::{Resource, non_empty, text};

/// The provider configs and Secrets that the checks need.
#[derive(Default)]
pub(super) struct Dependencies {
    /// The provider configs that could be read, by the uid of the resource that uses each.
    pub provider_configs: BTreeMap<String, Resource>,
    pub secrets: BTreeMap<ObjectRef, SecretContents>,
}

/// The result of looking up a Secret.
pub(super) enum SecretContents {
    /// The Secret exists, and the given keys have non-empty values.
    Keys(BTreeSet<String>),
    Missing,
    Forbidden,
}

/// A Secret that a resource reads from its own namespace.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct SecretUse<'a> {
    pub name: &'a str,
    /// The key that is read, or `None` if the resource reads the whole Secret.
    pub key: Option<&'a str>,
}

impl Dependencies {
    pub async fn read(cluster: &Cluster, kinds: &Kinds, pairs: &[Pair]) -> Result<Self> {
        Ok(Self {
            provider_configs: read_provider_configs(cluster, kinds, pairs).await?,
            secrets: read_secrets(cluster, pairs).await?,
        })
    }

    /// Returns the provider config of a managed resource, if it could be read.
    pub fn provider_config(&self, managed: &Resource) -> Option<&Resource> {
        self.provider_configs.get(managed.uid())
    }

    pub fn secret(&self, namespace: &str, name: &str) -> &SecretContents {
        let secret = ObjectRef::new(&Kind::secret(), namespace, name);
        self.secrets
            .get(&secret)
            .unwrap_or(&SecretContents::Missing)
    }
}

async fn read_provider_configs(
    cluster: &Cluster,
    kinds: &Kinds,
    pairs: &[Pair],
) -> Result<BTreeMap<String, Resource>> {
    let mut users_by_config: BTreeMap<ObjectRef, Vec<&Resource>> = BTreeMap::new();
    for pair in pairs {
        for managed in [&pair.old, &pair.new] {
            if let Some(config) = locate_provider_config(managed, kinds) {
                users_by_config.entry(config).or_default().push(managed);
            }
        }
    }

    let responses = cluster.get_all(users_by_config.keys()).await?;
    let mut configs = BTreeMap::new();
    for (users, fetched) in users_by_config.values().zip(responses) {
        if let Fetched::Found(config) = fetched {
            for user in users {
                configs.insert(user.uid().to_owned(), config.clone());
            }
        }
    }
    Ok(configs)
}

/// Returns a reference to a managed resource's provider config, or `None` if the cluster does not
/// serve that kind.
fn locate_provider_config(managed: &Resource, kinds: &Kinds) -> Option<ObjectRef> {
    let kind_name = match managed.json["spec"]["providerConfigRef"]["kind"].as_str() {
        Some(name) => name,
        // Crossplane 2 defaults a namespaced resource to a `ClusterProviderConfig`. The reference
        // of a cluster-scoped resource has no `kind` field.
        None if managed.kind.namespaced => "ClusterProviderConfig",
        None => "ProviderConfig",
    };
    let kind = kinds.find_provider_config(&managed.kind, kind_name)?;
    let name = provider_config_name(managed);
    Some(ObjectRef::new(kind, managed.namespace(), name))
}

pub(super) fn provider_config_name(managed: &Resource) -> &str {
    let name = managed.json["spec"]["providerConfigRef"]["name"].as_str();
    non_empty(name).unwrap_or("default")
}

async fn read_secrets(
    cluster: &Cluster,
    pairs: &[Pair],
) -> Result<BTreeMap<ObjectRef, SecretContents>> {
    let mut secret_objects = BTreeSet::new();
    for pair in pairs {
        for SecretUse { name, .. } in find_secret_uses(pair) {
            secret_objects.insert(ObjectRef::new(&Kind::secret(), pair.new.namespace(), name));
        }
    }

    let responses = cluster.get_all(&secret_objects).await?;
    let mut secrets = BTreeMap::new();
    for (object, fetched) in secret_objects.into_iter().zip(responses) {
        let contents = match fetched {
            Fetched::Found(secret) => SecretContents::Keys(keys_with_value(&secret)),
            Fetched::Missing => SecretContents::Missing,
            Fetched::Forbidden(_) => SecretContents::Forbidden,
        };
        secrets.insert(object, contents);
    }
    Ok(secrets)
}

fn keys_with_value(secret: &Resource) -> BTreeSet<String> {
    let mut keys = BTreeSet::new();
    if let Some(data) = secret.json["data"].as_object() {
        for (key, value) in data {
            if !text(value).is_empty() {
                keys.insert(key.clone());
            }
        }
    }
    keys
}

/// Finds the Secrets that the new resource of a pair needs.
pub(super) fn find_secret_uses(pair: &Pair) -> BTreeSet<SecretUse<'_>> {
    let mut fields_with_namespace = BTreeSet::new();
    for SecretRef { field, value } in find_secret_refs(&pair.old) {
        if value["namespace"].is_string() {
            fields_with_namespace.insert(field);
        }
    }

    let mut uses = BTreeSet::new();
    for SecretRef { field, value } in find_secret_refs(&pair.new) {
        // A field such as `fooSecretRef` can also refer to another managed resource. Treat it as a
        // Secret only if it has a key, or had a namespace in the old resource.
        let is_secret = value["key"].is_string() || fields_with_namespace.contains(field);
        if is_secret
            && value["optional"] != true
            && let Some(name) = non_empty(value["name"].as_str())
        {
            let key = non_empty(value["key"].as_str());
            uses.insert(SecretUse { name, key });
        }
    }
    uses
}

/// An argument whose field name suggests that it refers to a Secret. For example:
///
/// ```yaml
/// passwordSecretRef:
///   name: db
///   key: password
/// ```
struct SecretRef<'r> {
    field: &'r str,
    value: &'r Value,
}

/// Finds the possible Secret references in `spec.forProvider` and `spec.initProvider`.
fn find_secret_refs(resource: &Resource) -> Vec<SecretRef<'_>> {
    let mut references = Vec::new();
    collect_secret_refs("", resource.for_provider(), &mut references);
    collect_secret_refs("", &resource.json["spec"]["initProvider"], &mut references);
    references
}

/// Recursively collects the Secret references in `value`, which is the value of `field`.
fn collect_secret_refs<'r>(field: &'r str, value: &'r Value, references: &mut Vec<SecretRef<'r>>) {
    match value {
        Value::Object(_) if field.ends_with("SecretRef") || field == "secretKeyRef" => {
            references.push(SecretRef { field, value });
        }
        // Skip Kubernetes manifests and Helm values, whose references apply to another cluster.
        Value::Object(_) if matches!(field, "manifest" | "values") => {}
        Value::Object(fields) => {
            for (name, inner) in fields {
                collect_secret_refs(name, inner, references);
            }
        }
        Value::Array(items) => {
            for item in items {
                collect_secret_refs(field, item, references);
            }
        }
        _ => {}
    }
}
