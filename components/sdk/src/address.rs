//! Comparing and printing addresses.

use std::fmt;

use crate::{Address, InstanceKey};

impl Address {
    /// The same address with no instance keys.
    pub fn keyless(&self) -> Self {
        let mut address = self.clone();
        address.modules.iter_mut().for_each(|step| step.key = None);
        address.resource.iter_mut().for_each(|step| step.key = None);
        address
    }

    pub fn with_type(&self, resource_type: &str) -> Self {
        let mut address = self.clone();
        address
            .resource
            .iter_mut()
            .for_each(|step| resource_type.clone_into(&mut step.type_));
        address
    }

    /// The resource's type, or nothing for a module call.
    pub fn resource_type(&self) -> &str {
        self.resource.as_ref().map_or("", |step| &step.type_)
    }

    pub fn resource_name(&self) -> &str {
        self.resource.as_ref().map_or("", |step| &step.name)
    }

    /// Whether both lie directly in one module.
    pub fn same_module(&self, other: &Self) -> bool {
        self.modules
            .iter()
            .map(|step| &step.name)
            .eq(other.modules.iter().map(|step| &step.name))
    }

    /// Whether this is `other`, or a module call that holds it. Keys do not count.
    pub fn covers(&self, other: &Self) -> bool {
        match (&self.resource, &other.resource) {
            (None, _) => {
                self.modules.len() <= other.modules.len()
                    && self
                        .modules
                        .iter()
                        .zip(&other.modules)
                        .all(|(ours, theirs)| ours.name == theirs.name)
            }
            (Some(ours), Some(theirs)) => {
                (ours.data, &ours.type_, &ours.name) == (theirs.data, &theirs.type_, &theirs.name)
                    && self.same_module(other)
            }
            (Some(_), None) => false,
        }
    }

    /// Where a `moved` block takes this address, if it applies. The result has no keys.
    pub fn moved(&self, from: &Self, to: &Self) -> Option<Self> {
        if !from.covers(self) {
            return None;
        }
        let mut result = to.clone();
        if from.resource.is_none() {
            result
                .modules
                .extend_from_slice(&self.modules[from.modules.len()..]);
            result.resource = self.resource.clone();
        }
        Some(result.keyless())
    }
}

impl fmt::Display for Address {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let key = |key: &Option<InstanceKey>| match key {
            None => String::new(),
            Some(InstanceKey::Number(number)) => format!("[{number}]"),
            Some(InstanceKey::Text(text)) => format!("[{text:?}]"),
            Some(InstanceKey::Computed) => "[...]".to_owned(),
        };
        let modules = self
            .modules
            .iter()
            .map(|step| format!("module.{}{}", step.name, key(&step.key)));
        let resource = self.resource.iter().map(|step| {
            format!(
                "{}{}.{}{}",
                if step.data { "data." } else { "" },
                step.type_,
                step.name,
                key(&step.key)
            )
        });
        out.write_str(&modules.chain(resource).collect::<Vec<_>>().join("."))
    }
}

impl crate::Inventory {
    /// Where the `moved` blocks take an address in the end. Moves of single instances can give several places.
    pub fn destinations(&self, address: &Address) -> Vec<Address> {
        let mut seen = vec![address.keyless()];
        let mut ends = Vec::new();
        let mut next = 0;
        // A module moved into itself would never end.
        while let Some(current) = seen.get(next).filter(|_| next <= self.moves.len()).cloned() {
            next += 1;
            let steps = self
                .moves
                .iter()
                .filter_map(|moved| current.moved(&moved.from, &moved.to));
            let steps: Vec<_> = steps.filter(|step| *step != current).collect();
            if steps.is_empty() || self.resource(&current).is_some() {
                ends.push(current);
            }
            for step in steps {
                if !seen.contains(&step) {
                    seen.push(step);
                }
            }
        }
        ends
    }

    pub fn resource(&self, address: &Address) -> Option<&crate::DeclaredResource> {
        self.resources
            .iter()
            .find(|resource| resource.address.covers(address))
    }

    /// Whether the address lies in a module whose code could not be read.
    pub fn hides(&self, address: &Address) -> bool {
        self.calls
            .iter()
            .any(|call| !call.inspected && call.address.covers(address))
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
