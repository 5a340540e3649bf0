//! The provider configs and Secrets that the pairs refer to, each read once.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde_json::Value;

use super::cluster::{Cluster, Place, Read};
use super::kinds::{Kind, Kinds};
use super::pair::Pair;
use super::resource::{Resource, text};

#[derive(Default)]
pub struct Surroundings {
    /// Those that could be read, by the uid of the resource that uses them.
    pub configs: BTreeMap<String, Resource>,
    /// By namespace and name.
    pub secrets: BTreeMap<(String, String), Lookup>,
}

pub enum Lookup {
    /// The keys that have a value. The values are not kept.
    Found(BTreeSet<String>),
    Missing,
    Forbidden,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct SecretUse<'a> {
    pub name: &'a str,
    pub key: Option<&'a str>,
}

impl Surroundings {
    pub async fn read(cluster: &Cluster, kinds: &Kinds, pairs: &[Pair]) -> Result<Self> {
        let mut surroundings = Self::default();
        let mut users: BTreeMap<Place, Vec<&str>> = BTreeMap::new();
        for resource in pairs.iter().flat_map(|pair| [&pair.old, &pair.new]) {
            let usual = if resource.kind.namespaced {
                "ClusterProviderConfig"
            } else {
                "ProviderConfig"
            };
            let kind = resource.json["spec"]["providerConfigRef"]["kind"]
                .as_str()
                .unwrap_or(usual);
            if let Some(kind) = kinds.provider_config(&resource.kind, kind) {
                let place = Place::new(kind, resource.namespace(), config_name(resource));
                users.entry(place).or_default().push(resource.uid());
            }
        }
        for (uids, read) in users.values().zip(cluster.get_all(users.keys()).await?) {
            if let Read::Found(config) = read {
                surroundings
                    .configs
                    .extend(uids.iter().map(|uid| ((*uid).to_owned(), config.clone())));
            }
        }

        let mut places = BTreeSet::new();
        for pair in pairs {
            places.extend(
                secret_uses(pair)
                    .iter()
                    .map(|it| Place::new(&Kind::secret(), pair.new.namespace(), it.name)),
            );
        }
        let reads = cluster.get_all(&places).await?;
        for (place, read) in places.into_iter().zip(reads) {
            let lookup = match read {
                Read::Found(secret) => {
                    let data = secret.json["data"].as_object().into_iter().flatten();
                    Lookup::Found(
                        data.filter(|(_, value)| !text(value).is_empty())
                            .map(|(key, _)| key.clone())
                            .collect(),
                    )
                }
                Read::Missing => Lookup::Missing,
                Read::Forbidden(_) => Lookup::Forbidden,
            };
            surroundings
                .secrets
                .insert((place.namespace, place.name), lookup);
        }
        Ok(surroundings)
    }

    pub fn config(&self, user: &Resource) -> Option<&Resource> {
        self.configs.get(user.uid())
    }

    pub fn secret(&self, namespace: &str, name: &str) -> &Lookup {
        self.secrets
            .get(&(namespace.to_owned(), name.to_owned()))
            .unwrap_or(&Lookup::Missing)
    }
}

pub fn config_name(resource: &Resource) -> &str {
    resource.json["spec"]["providerConfigRef"]["name"]
        .as_str()
        .filter(|it| !it.is_empty())
        .unwrap_or("default")
}

/// The Secrets that the new resource reads.
pub fn secret_uses(Pair { old, new, .. }: &Pair) -> BTreeSet<SecretUse<'_>> {
    // A reference to another managed resource can have such a field name too, but had neither a key nor a namespace.
    let had_namespace: BTreeSet<&str> = secret_fields(old)
        .into_iter()
        .filter(|(_, it)| it["namespace"].is_string())
        .map(|(field, _)| field)
        .collect();
    (secret_fields(new).into_iter())
        .filter(|(field, it)| {
            it["optional"] != true && (it["key"].is_string() || had_namespace.contains(field))
        })
        .map(|(_, it)| SecretUse {
            name: text(&it["name"]),
            key: it["key"].as_str().filter(|key| !key.is_empty()),
        })
        .filter(|it| !it.name.is_empty())
        .collect()
}

fn secret_fields(resource: &Resource) -> Vec<(&str, &Value)> {
    let mut pending = vec![
        ("", resource.for_provider()),
        ("", &resource.json["spec"]["initProvider"]),
    ];
    let mut found = Vec::new();
    while let Some((field, value)) = pending.pop() {
        match value {
            Value::Object(_) if field.ends_with("SecretRef") || field == "secretKeyRef" => {
                found.push((field, value))
            }
            // A manifest and a chart's values are for another cluster.
            Value::Object(_) if matches!(field, "manifest" | "values") => {}
            Value::Object(fields) => {
                pending.extend(fields.iter().map(|(name, value)| (name.as_str(), value)))
            }
            Value::Array(list) => pending.extend(list.iter().map(|value| (field, value))),
            _ => {}
        }
    }
    found
}
