//! One revision of a root, indexed by address.

use std::collections::{HashMap, HashSet};

use regraft_sdk::{Expansion, Inventory, Location, RemovedBlock};

use crate::arguments::Bodies;
use crate::refactoring::{Key, Target, Tree};

/// A resource or a module call.
pub struct Item {
    /// With every key that the expansions on its way give.
    pub target: Target,
    /// The same without keys.
    pub name: String,
    pub location: Location,
    pub id: Option<String>,
    pub digest: String,
    /// A call whose code was not read.
    pub is_opaque: bool,
}

pub struct Revision<'t> {
    pub tree: &'t Tree<'t>,
    pub bodies: Bodies<'t>,
    pub inventory: &'t Inventory,
    /// Callers come first.
    pub calls: Vec<Item>,
    pub resources: Vec<Item>,
    expansions: HashMap<String, Expansion>,
    opaque: HashSet<String>,
    removals: HashMap<String, Vec<&'t RemovedBlock>>,
    imported: HashSet<String>,
}

impl<'t> Revision<'t> {
    pub fn new(tree: &'t Tree<'t>, inventory: &'t Inventory) -> Self {
        let calls = inventory.calls.iter().map(|it| (it.address.to_string(), it.expansion));
        let resources = inventory.resources.iter().map(|it| (it.address.to_string(), it.expansion));
        let mut revision = Self {
            tree,
            bodies: Bodies::new(tree),
            inventory,
            calls: Vec::new(),
            resources: Vec::new(),
            expansions: calls.chain(resources).collect(),
            opaque: inventory.calls.iter().filter(|it| !it.inspected).map(|it| it.address.to_string()).collect(),
            removals: HashMap::new(),
            imported: inventory
                .imports
                .iter()
                .flat_map(|it| Target::of(&it.to).prefixes().collect::<Vec<_>>())
                .collect(),
        };
        for removal in &inventory.removals {
            revision.removals.entry(removal.from.keyless().to_string()).or_default().push(removal);
        }
        let item = |address, location: &Location, id: Option<&String>, digest: &String, is_opaque| {
            let target = revision.every_instance(&Target::of(address));
            Item {
                name: target.keyless(),
                target,
                location: location.clone(),
                id: id.cloned(),
                digest: digest.clone(),
                is_opaque,
            }
        };
        let calls =
            inventory.calls.iter().map(|it| item(&it.address, &it.location, None, &it.digest, !it.inspected)).collect();
        let resources =
            inventory.resources.iter().map(|it| item(&it.address, &it.location, it.id.as_ref(), &it.digest, false));
        (revision.resources, revision.calls) = (resources.collect(), calls);
        revision
    }

    /// The address with the keys that this revision's expansions give.
    pub fn every_instance(&self, target: &Target) -> Target {
        let mut every = target.clone();
        for (step, name) in every.0.iter_mut().zip(target.prefixes()) {
            step.key = self.expansions.get(&name).map_or(Key::Any, |expansion| Key::any_of(*expansion));
        }
        every
    }

    pub fn declares(&self, target: &Target) -> bool {
        self.expansions.contains_key(&target.keyless())
    }

    /// Whether the address lies in a module whose code could not be read.
    pub fn hides(&self, target: &Target) -> bool {
        target.parent().prefixes().any(|call| self.opaque.contains(&call))
    }

    /// Of several blocks, one that destroys counts.
    pub fn removal(&self, target: &Target) -> Option<&'t RemovedBlock> {
        let covering = target.prefixes().filter_map(|name| self.removals.get(&name)).flatten();
        covering.copied().min_by_key(|removed| removed.destroy == Some(false))
    }

    /// Whether an import leads to it, or into it.
    pub fn imports(&self, item: &Item) -> bool {
        self.imported.contains(&item.name)
    }
}
