//! The resources that a root imports one literal key at a time, which may leave an instance out.

use std::collections::HashMap;

use regraft_sdk::address::AddressPattern;

use super::refactoring::read_address;
use super::tree::ModuleTree;

pub struct LiteralImports {
    /// How each resource is imported, by its address without keys.
    resources: HashMap<String, Coverage>,
}

enum Coverage {
    /// The imports lead to just these instances.
    Instances(Vec<AddressPattern>),
    /// Some import has `for_each` or a computed key, so it may lead to any instance.
    Computed,
}

impl LiteralImports {
    pub fn read(tree: &ModuleTree) -> Self {
        let mut resources = HashMap::new();
        for block in tree.blocks().imports() {
            let Some(to) = read_address(block, "to") else {
                continue;
            };
            let is_literal = to.is_exact() && block.attribute("for_each").is_none();

            let coverage = resources
                .entry(to.keyless())
                .or_insert(Coverage::Instances(Vec::new()));
            match coverage {
                Coverage::Instances(instances) if is_literal => instances.push(to),
                _ => *coverage = Coverage::Computed,
            }
        }
        Self { resources }
    }

    /// Returns the declared instances of a resource that its literal imports leave out.
    /// `resource` has a wildcard key wherever there is a `count` or a `for_each`.
    pub fn find_omitted(
        &self,
        tree: &ModuleTree,
        resource: &AddressPattern,
    ) -> Vec<AddressPattern> {
        let Some(Coverage::Instances(imported)) = self.resources.get(&resource.keyless()) else {
            return Vec::new();
        };
        if resource.is_exact() {
            return Vec::new();
        }

        let mut instances = tree.instances(resource);
        instances.retain(|instance| instance.is_exact() && !imported.contains(instance));
        instances
    }
}
