//! Finds the instances that are missed when a resource is imported one literal key at a time.
//!
//! For example, if `aws_instance.web` has `count = 2` and the only import is to
//! `aws_instance.web[0]`, then `aws_instance.web[1]` is omitted. `lost-state` and `missing-import`
//! use this to check that a migration is complete.

use std::collections::HashMap;

use regraft_sdk::address::AddressPattern;

use super::refactoring::read_address;
use super::tree::ModuleTree;

/// The import targets of a root module, grouped by resource.
pub struct LiteralImports {
    /// How each resource is imported, by its address without keys.
    resources: HashMap<String, Coverage>,
}

/// The instances of one resource that its imports cover.
enum Coverage {
    /// All imports have literal keys, and target exactly these instances.
    Instances(Vec<AddressPattern>),
    /// An import has `for_each` or a computed key, so it may target any instance.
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
                // One computed import is enough, whether it is this block or an earlier one.
                _ => *coverage = Coverage::Computed,
            }
        }
        Self { resources }
    }

    /// Returns the declared instances of `resource` that have no import. The result is empty unless
    /// the resource has imports and all of them are literal.
    ///
    /// `resource` must have a wildcard key wherever there is a `count` or a `for_each`.
    pub fn find_omitted(
        &self,
        tree: &ModuleTree,
        resource: &AddressPattern,
    ) -> Vec<AddressPattern> {
        let Some(Coverage::Instances(imported_instances)) = self.resources.get(&resource.keyless())
        else {
            return Vec::new();
        };
        // Without a wildcard there is only one instance, and the resource has an import.
        if resource.is_exact() {
            return Vec::new();
        }

        let mut instances = tree.instances(resource);
        instances.retain(|instance| instance.is_exact() && !imported_instances.contains(instance));
        instances
    }
}
