//! A pulled state. It gives out only addresses and ids, so no other value can reach a report.

use std::collections::HashMap;

use anyhow::{Result, anyhow, bail};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use super::{Address, ImportId};
use crate::syntax::print;
use crate::workspace::json;

const PULL: &str = "get it with `terraform state pull`";

pub struct State {
    /// The file, as the user named it.
    pub name: String,
    /// The same for every version of one state.
    pub lineage: Option<String>,
    /// By keyless address.
    resources: HashMap<String, Vec<Instance>>,
    /// By the address of an instance: its attributes that are strings, of which an import's id may be made.
    texts: HashMap<String, HashMap<String, String>>,
}

#[derive(Clone, Debug)]
pub struct Instance {
    pub address: Address,
    pub id: Option<String>,
}

#[derive(Deserialize)]
struct Header {
    version: Option<Value>,
    encrypted_data: Option<IgnoredAny>,
    format_version: Option<IgnoredAny>,
    serial: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Content {
    lineage: Option<String>,
    #[serde(default)]
    resources: Vec<Resource>,
}

#[derive(Deserialize)]
struct Resource {
    module: Option<String>,
    mode: Mode,
    r#type: String,
    name: String,
    #[serde(default)]
    instances: Vec<Object>,
}

/// Any other word is refused, since a resource that is passed over would get no import.
#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Mode {
    Managed,
    Data,
    Ephemeral,
}

#[derive(Deserialize)]
struct Object {
    index_key: Option<Value>,
    deposed: Option<IgnoredAny>,
    attributes: Option<HashMap<String, Value>>,
}

impl State {
    pub fn parse(name: &str, text: &str) -> Result<Self> {
        let content: Content = Self::read_as(text)?;
        let mut resources: HashMap<String, Vec<Instance>> = HashMap::new();
        let mut texts = HashMap::new();
        for resource in content
            .resources
            .iter()
            .filter(|resource| resource.mode == Mode::Managed)
        {
            let module = resource
                .module
                .as_ref()
                .map(|module| format!("{module}."))
                .unwrap_or_default();
            for object in &resource.instances {
                let key = object.index_key.as_ref().map(|key| {
                    format!(
                        "[{}]",
                        key.as_str().map_or_else(|| key.to_string(), print::quote)
                    )
                });
                let text = format!(
                    "{module}{}.{}{}",
                    resource.r#type,
                    resource.name,
                    key.unwrap_or_default()
                );
                let address = Address::parse(&text).ok_or_else(|| {
                    anyhow!("it has an unknown format (the address `{text}`); {PULL}")
                })?;
                let instances = resources.entry(address.keyless()).or_default();
                if object.deposed.is_some() {
                    continue;
                }
                let attributes = object.attributes.iter().flatten();
                let strings: HashMap<String, String> = attributes
                    .filter_map(|(name, value)| Some((name.clone(), value.as_str()?.to_owned())))
                    .collect();
                instances.push(Instance {
                    address: address.clone(),
                    id: strings.get("id").cloned(),
                });
                texts.insert(address.to_string(), strings);
            }
        }
        Ok(Self {
            name: name.to_owned(),
            lineage: content.lineage,
            resources,
            texts,
        })
    }

    /// Any view of a state's text, once that is known to be a whole state of the one format that the engines write.
    pub fn read_as<'t, T: Deserialize<'t>>(text: &'t str) -> Result<T> {
        let fault = |error: serde_json::Error| anyhow!("{}; {PULL}", json::fault(text, &error));
        let header: Header = serde_json::from_str(text).map_err(fault)?;
        match header.version.as_ref().and_then(Value::as_u64) {
            _ if header.encrypted_data.is_some() => {
                bail!("it is encrypted; `tofu state pull` gives it in clear")
            }
            _ if header.format_version.is_some() => {
                bail!("it has an unknown format: this is the output of `show -json`; {PULL}")
            }
            Some(4) if header.serial.is_some() => serde_json::from_str(text).map_err(fault),
            Some(version) if version != 4 => {
                bail!(
                    "it has the unknown format version {version}, and only version 4 is read; {PULL}"
                )
            }
            _ => bail!("it has an unknown format, with no version or no serial; {PULL}"),
        }
    }

    /// The current instances of a resource.
    pub fn instances(&self, resource: &Address) -> &[Instance] {
        self.resources
            .get(&resource.keyless())
            .map_or(&[], Vec::as_slice)
    }

    /// The id to import an instance by: what the template makes of its attributes, or else its `id`.
    pub fn import_id(&self, instance: &Instance, template: Option<&ImportId>) -> Option<String> {
        let attribute = |name: &str| {
            Some(
                self.texts
                    .get(&instance.address.to_string())?
                    .get(name)?
                    .as_str(),
            )
        };
        template
            .and_then(|template| template.of(attribute))
            .or_else(|| instance.id.clone())
    }

    /// Whether it holds anything at an address, or below it. Only the keys that the address gives as literals count.
    pub fn holds(&self, address: &Address) -> bool {
        let keys_agree = |instance: &Instance| {
            address
                .keys()
                .zip(instance.address.keys())
                .all(|(ours, theirs)| {
                    ours.filter(|key| key.is_literal())
                        .is_none_or(|key| Some(key) == theirs)
                })
        };
        match address.resource {
            Some(_) => self
                .resources
                .get(&address.keyless())
                .is_some_and(|all| all.is_empty() || all.iter().any(keys_agree)),
            None => self
                .resources
                .values()
                .flatten()
                .any(|instance| address.covers(&instance.address) && keys_agree(instance)),
        }
    }
}
