//! Compares and prints addresses, and follows them through `moved` blocks.
//!
//! The host's API uses [`Address`]. A rule that reasons about instances works on an
//! [`AddressPattern`], whose keys may be wildcards. Parsing either is left to the host.

mod destinations;
mod key;
mod moves;
mod pattern;

use std::fmt;

use crate::{Address, DeclaredResource, InstanceKey, Inventory, quote};
pub use destinations::Destinations;
pub use key::Key;
pub use moves::{Move, MoveChain, MoveIndex, follow_moves};
pub use pattern::{AddressPattern, Segment, join_names};

impl Address {
    /// Returns the same address with no instance keys.
    pub fn keyless(&self) -> Self {
        let mut address = self.clone();
        for module in &mut address.modules {
            module.key = None;
        }
        if let Some(resource) = &mut address.resource {
            resource.key = None;
        }
        address
    }

    pub fn with_type(&self, resource_type: &str) -> Self {
        let mut address = self.clone();
        if let Some(resource) = &mut address.resource {
            resource.type_ = resource_type.to_owned();
        }
        address
    }

    /// Returns the resource's type. It is empty for a module call.
    pub fn resource_type(&self) -> &str {
        match &self.resource {
            Some(resource) => &resource.type_,
            None => "",
        }
    }

    /// Returns the resource's name. It is empty for a module call.
    pub fn resource_name(&self) -> &str {
        match &self.resource {
            Some(resource) => &resource.name,
            None => "",
        }
    }

    /// Returns whether both addresses are directly in the same module.
    pub fn same_module(&self, other: &Self) -> bool {
        self.module_names() == other.module_names()
    }

    /// Returns whether this address is `other`, or a module call that contains it. Keys are
    /// ignored.
    pub fn covers(&self, other: &Self) -> bool {
        let Some(ours) = &self.resource else {
            return other.module_names().starts_with(&self.module_names());
        };
        let Some(theirs) = &other.resource else {
            return false;
        };

        ours.data == theirs.data
            && ours.type_ == theirs.type_
            && ours.name == theirs.name
            && self.same_module(other)
    }

    fn module_names(&self) -> Vec<&str> {
        self.modules.iter().map(|step| step.name.as_str()).collect()
    }
}

impl fmt::Display for Address {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut steps = Vec::new();
        for module in &self.modules {
            let key = format_key(module.key.as_ref());
            steps.push(format!("module.{}{key}", module.name));
        }

        if let Some(resource) = &self.resource {
            let mode = if resource.data { "data." } else { "" };
            let key = format_key(resource.key.as_ref());
            steps.push(format!("{mode}{}.{}{key}", resource.type_, resource.name));
        }
        out.write_str(&steps.join("."))
    }
}

/// Formats a key as an index suffix: `[0]` or `["blue"]`.
fn format_key(key: Option<&InstanceKey>) -> String {
    match key {
        None => String::new(),
        Some(InstanceKey::Number(number)) => format!("[{number}]"),
        Some(InstanceKey::Text(text)) => format!("[{}]", quote(text)),
        Some(InstanceKey::Computed) => "[...]".to_owned(),
    }
}

impl Inventory {
    /// Returns the final addresses of `address` after all `moved` blocks are applied. For many
    /// addresses, [`Destinations`] is faster.
    pub fn destinations(&self, address: &Address) -> Vec<Address> {
        Destinations::new(self).find(address)
    }

    pub fn resource(&self, address: &Address) -> Option<&DeclaredResource> {
        self.resources
            .iter()
            .find(|resource| resource.address.covers(address))
    }

    /// Returns whether the address is in a module whose code could not be read.
    pub fn hides(&self, address: &Address) -> bool {
        self.calls
            .iter()
            .any(|call| !call.inspected && call.address.covers(address))
    }
}
