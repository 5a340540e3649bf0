//! Parses the output of `terraform state pull`, which the user passes with `--state`.
//!
//! Migrations use a state to list a resource's instances and find their import ids. A state may
//! contain secrets, so [`State`] exposes only addresses and ids, and no other value can reach a
//! report.

use std::collections::HashMap;

use anyhow::{Result, anyhow, bail};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use super::ImportId;
use crate::model::Address;
use crate::syntax::print;
use crate::workspace::json;

const HOW_TO_PULL: &str = "get it with `terraform state pull`";

/// The managed resources of one state.
pub struct State {
    /// The file, as the user named it.
    pub name: String,
    /// The id that all versions of one state share.
    pub lineage: Option<String>,
    /// The current instances of each resource, by its keyless address.
    resources: HashMap<String, Vec<StateInstance>>,
    /// The string attributes of each instance, by address. Used to build import ids.
    string_attributes: HashMap<String, HashMap<String, String>>,
}

/// One instance of a resource in a state.
#[derive(Clone, Debug)]
pub struct StateInstance {
    pub address: Address,
    /// The value of the `id` attribute.
    pub id: Option<String>,
}

impl State {
    /// Parses the text of a state. `name` is the file that it came from.
    pub fn parse(name: &str, text: &str) -> Result<Self> {
        let raw: RawState = Self::read_as(text)?;

        let mut state = Self {
            name: name.to_owned(),
            lineage: raw.lineage,
            resources: HashMap::new(),
            string_attributes: HashMap::new(),
        };
        for resource in &raw.resources {
            if resource.mode != Mode::Managed {
                continue;
            }
            for instance in &resource.instances {
                state.add_instance(resource, instance)?;
            }
        }
        Ok(state)
    }

    /// Deserializes a state into `T`. Fails unless the text is a complete state in format version
    /// 4.
    pub fn read_as<'t, T: Deserialize<'t>>(text: &'t str) -> Result<T> {
        let header: Header = deserialize(text)?;
        header.check()?;
        deserialize(text)
    }

    /// Returns the current instances of a resource. Deposed objects are left out.
    pub fn instances(&self, resource: &Address) -> &[StateInstance] {
        match self.resources.get(&resource.keyless()) {
            Some(instances) => instances,
            None => &[],
        }
    }

    /// Returns the import id of an instance: `template` filled in with the instance's attributes,
    /// or the `id` attribute if there is no template or it cannot be filled in.
    pub fn import_id(
        &self,
        instance: &StateInstance,
        template: Option<&ImportId>,
    ) -> Option<String> {
        if let Some(template) = template
            && let Some(id) = template.fill_in(|name| self.string_attribute(instance, name))
        {
            return Some(id);
        }
        instance.id.clone()
    }

    /// Returns whether the state contains anything at or below `address`.
    pub fn contains(&self, address: &Address) -> bool {
        // The address is a module call, such as `module.app`, so any instance inside it counts.
        if address.resource.is_none() {
            return self.resources.values().flatten().any(|instance| {
                address.covers(&instance.address) && keys_match(address, instance)
            });
        }

        let Some(instances) = self.resources.get(&address.keyless()) else {
            return false;
        };
        // An empty list means that the resource has only deposed objects, which still count.
        instances.is_empty()
            || instances
                .iter()
                .any(|instance| keys_match(address, instance))
    }

    fn add_instance(&mut self, resource: &RawResource, raw: &RawInstance) -> Result<()> {
        let text = format_address(resource, raw);
        let Some(address) = Address::parse(&text) else {
            bail!("it has an unknown format (the address `{text}`); {HOW_TO_PULL}");
        };

        let instances = self.resources.entry(address.keyless()).or_default();
        // A deposed object is the old one that `create_before_destroy` has not yet destroyed. It
        // leaves the resource's entry in place, but is not an instance.
        if raw.deposed.is_some() {
            return Ok(());
        }

        let strings = raw.string_attributes();
        let id = strings.get("id").cloned();
        self.string_attributes.insert(address.to_string(), strings);
        instances.push(StateInstance { address, id });
        Ok(())
    }

    fn string_attribute(&self, instance: &StateInstance, name: &str) -> Option<&str> {
        let attributes = self.string_attributes.get(&instance.address.to_string())?;
        attributes.get(name).map(String::as_str)
    }
}

/// Returns whether an instance has the keys of `address`. A missing or computed key matches any.
fn keys_match(address: &Address, instance: &StateInstance) -> bool {
    for (expected_key, actual_key) in address.keys().zip(instance.address.keys()) {
        if let Some(key) = expected_key
            && key.is_literal()
            && expected_key != actual_key
        {
            return false;
        }
    }
    true
}

fn deserialize<'t, T: Deserialize<'t>>(text: &'t str) -> Result<T> {
    serde_json::from_str(text)
        .map_err(|error| anyhow!("{}; {HOW_TO_PULL}", json::describe_error(text, &error)))
}

fn format_address(resource: &RawResource, instance: &RawInstance) -> String {
    let module = match &resource.module {
        Some(module) => format!("{module}."),
        None => String::new(),
    };
    // `index_key` is a string for `for_each`, and a number for `count`.
    let key = match &instance.index_key {
        Some(Value::String(key)) => format!("[{}]", print::quote(key)),
        Some(index) => format!("[{index}]"),
        None => String::new(),
    };
    format!("{module}{}.{}{key}", resource.r#type, resource.name)
}

/// The fields that distinguish a state from similar JSON files, such as `show -json` output.
#[derive(Deserialize)]
struct Header {
    version: Option<Value>,
    encrypted_data: Option<IgnoredAny>,
    format_version: Option<IgnoredAny>,
    serial: Option<IgnoredAny>,
}

impl Header {
    /// Fails unless this is the header of a state of version 4 that is not encrypted.
    fn check(&self) -> Result<()> {
        // OpenTofu's state encryption wraps the state in an object with `encrypted_data`.
        if self.encrypted_data.is_some() {
            bail!("it is encrypted; `tofu state pull` gives it in clear");
        }
        if self.format_version.is_some() {
            bail!("it has an unknown format: this is the output of `show -json`; {HOW_TO_PULL}");
        }

        match self.version.as_ref().and_then(Value::as_u64) {
            Some(4) if self.serial.is_some() => Ok(()),
            Some(4) | None => {
                bail!("it has an unknown format, with no version or no serial; {HOW_TO_PULL}")
            }
            Some(version) => bail!(
                "it has the unknown format version {version}, and only version 4 is read; \
                 {HOW_TO_PULL}"
            ),
        }
    }
}

#[derive(Deserialize)]
struct RawState {
    lineage: Option<String>,
    #[serde(default)]
    resources: Vec<RawResource>,
}

#[derive(Deserialize)]
struct RawResource {
    module: Option<String>,
    mode: Mode,
    r#type: String,
    name: String,
    #[serde(default)]
    instances: Vec<RawInstance>,
}

/// The mode of a resource. An unknown mode is an error, because silently skipping the resource
/// would leave it without an import.
#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Mode {
    Managed,
    Data,
    Ephemeral,
}

#[derive(Deserialize)]
struct RawInstance {
    index_key: Option<Value>,
    deposed: Option<IgnoredAny>,
    attributes: Option<HashMap<String, Value>>,
}

impl RawInstance {
    fn string_attributes(&self) -> HashMap<String, String> {
        let mut strings = HashMap::new();
        let Some(attributes) = &self.attributes else {
            return strings;
        };

        for (name, value) in attributes {
            if let Value::String(text) = value {
                strings.insert(name.clone(), text.clone());
            }
        }
        strings
    }
}
