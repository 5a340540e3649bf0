//! Compares and prints addresses, and follows them through `moved` blocks.

use std::fmt;

use crate::{Address, DeclaredResource, InstanceKey, Inventory, quote};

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

    /// Tells whether both lie directly in one module.
    pub fn same_module(&self, other: &Self) -> bool {
        self.module_names() == other.module_names()
    }

    /// Tells whether this is `other`, or a module call that holds it. Keys do not count.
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

    /// Returns where a `moved` block takes this address, if it applies. The result has no keys.
    pub fn moved(&self, from: &Self, to: &Self) -> Option<Self> {
        if !from.covers(self) {
            return None;
        }

        // A module takes along what it holds.
        let mut result = to.clone();
        if from.resource.is_none() {
            let inner_modules = &self.modules[from.modules.len()..];
            result.modules.extend_from_slice(inner_modules);
            result.resource = self.resource.clone();
        }
        Some(result.keyless())
    }

    fn module_names(&self) -> Vec<&str> {
        self.modules.iter().map(|step| step.name.as_str()).collect()
    }
}

impl fmt::Display for Address {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut steps = Vec::new();
        for module in &self.modules {
            let key = index_of(module.key.as_ref());
            steps.push(format!("module.{}{key}", module.name));
        }

        if let Some(resource) = &self.resource {
            let mode = if resource.data { "data." } else { "" };
            let key = index_of(resource.key.as_ref());
            steps.push(format!("{mode}{}.{}{key}", resource.type_, resource.name));
        }
        out.write_str(&steps.join("."))
    }
}

/// Writes a key as it follows a name: `[0]` or `["blue"]`.
fn index_of(key: Option<&InstanceKey>) -> String {
    match key {
        None => String::new(),
        Some(InstanceKey::Number(number)) => format!("[{number}]"),
        Some(InstanceKey::Text(text)) => format!("[{}]", quote(text)),
        Some(InstanceKey::Computed) => "[...]".to_owned(),
    }
}

impl Inventory {
    /// Lists where the `moved` blocks take an address in the end.
    ///
    /// Moves of single instances can give several places.
    pub fn destinations(&self, address: &Address) -> Vec<Address> {
        let mut reached = vec![address.keyless()];
        let mut ends = Vec::new();

        // The number of rounds is bounded, because a module that is moved into itself never ends.
        for index in 0..=self.moves.len() {
            let Some(current) = reached.get(index).cloned() else {
                break;
            };

            let targets = self.moves_from(&current);
            if targets.is_empty() || self.resource(&current).is_some() {
                ends.push(current);
            }
            for target in targets {
                if !reached.contains(&target) {
                    reached.push(target);
                }
            }
        }
        ends
    }

    pub fn resource(&self, address: &Address) -> Option<&DeclaredResource> {
        self.resources
            .iter()
            .find(|resource| resource.address.covers(address))
    }

    /// Tells whether the address lies in a module whose code could not be read.
    pub fn hides(&self, address: &Address) -> bool {
        self.calls
            .iter()
            .any(|call| !call.inspected && call.address.covers(address))
    }

    /// Lists the other places to which one `moved` block takes an address.
    fn moves_from(&self, address: &Address) -> Vec<Address> {
        let mut targets = Vec::new();
        for block in &self.moves {
            if let Some(target) = address.moved(&block.from, &block.to)
                && target != *address
            {
                targets.push(target);
            }
        }
        targets
    }
}

#[cfg(test)]
mod tests {
    use crate::{Address, ModuleStep, ResourceStep};

    fn address(modules: &[&str], name: Option<&str>) -> Address {
        Address {
            modules: modules
                .iter()
                .map(|name| ModuleStep {
                    name: (*name).into(),
                    key: None,
                })
                .collect(),
            resource: name.map(|name| ResourceStep {
                data: false,
                type_: "t".into(),
                name: name.into(),
                key: None,
            }),
        }
    }

    #[test]
    fn a_moved_module_takes_what_it_holds() {
        let (from, to) = (address(&["a"], None), address(&["b", "c"], None));
        let moved = address(&["a", "inner"], Some("x"))
            .moved(&from, &to)
            .unwrap();
        assert_eq!(moved.to_string(), "module.b.module.c.module.inner.t.x");
        assert!(address(&["ab"], Some("x")).moved(&from, &to).is_none());
    }
}
