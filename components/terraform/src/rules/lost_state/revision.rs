//! One revision of a root, indexed by address.

use regraft_sdk::address::{AddressPattern, Key};
use regraft_sdk::{
    DeclaredCall, DeclaredResource, Expansion, Inventory, Location, RemovedBlock, Span,
};

use super::trie::AddressTrie;
use crate::support::block_index::BlockIndex;
use crate::support::tree::ModuleTree;

pub(super) struct Revision<'t> {
    pub tree: &'t ModuleTree<'t>,
    pub blocks: BlockIndex<'t>,
    pub inventory: &'t Inventory,
    /// The module calls. A call comes before those inside it.
    pub calls: Vec<ManagedBlock>,
    pub resources: Vec<ManagedBlock>,
    facts: AddressTrie<AddressFacts<'t>>,
    /// The destinations of the `import` blocks.
    imported: AddressTrie<()>,
}

/// A resource or a module call, on one call path.
pub(super) struct ManagedBlock {
    /// The address, with a wildcard key wherever there is a `count` or a `for_each`.
    pub address: AddressPattern,
    /// The address without keys.
    pub name: String,
    pub location: Location,
    /// The import id of a resource, if it is known.
    pub id: Option<String>,
    /// A text that is equal for blocks that are written alike, apart from the resources that they
    /// refer to.
    pub digest: String,
    /// Whether this is a call whose code could not be read.
    pub is_opaque: bool,
}

/// What the code says about one address.
#[derive(Default)]
struct AddressFacts<'t> {
    /// The expansion of the block there. It is `None` if there is no block.
    expansion: Option<Expansion>,
    is_opaque: bool,
    removals: Vec<&'t RemovedBlock>,
}

impl<'t> Revision<'t> {
    pub fn new(tree: &'t ModuleTree<'t>, inventory: &'t Inventory) -> Self {
        let mut facts = AddressTrie::<AddressFacts>::new();
        for removal in &inventory.removals {
            let from = AddressPattern::from_address(&removal.from);
            facts.entry(&from).removals.push(removal);
        }

        let mut calls = Vec::new();
        for declared in &inventory.calls {
            let call = ManagedBlock::from_call(declared);
            let call_facts = facts.entry(&call.address);
            call_facts.expansion = Some(declared.expansion);
            call_facts.is_opaque |= call.is_opaque;
            calls.push(call);
        }

        let mut resources = Vec::new();
        for declared in &inventory.resources {
            let resource = ManagedBlock::from_resource(declared);
            facts.entry(&resource.address).expansion = Some(declared.expansion);
            resources.push(resource);
        }

        for block in calls.iter_mut().chain(&mut resources) {
            set_wildcards(&facts, &mut block.address);
        }

        let mut imported = AddressTrie::new();
        for import in &inventory.imports {
            imported.entry(&AddressPattern::from_address(&import.to));
        }

        Self {
            tree,
            blocks: BlockIndex::new(tree),
            inventory,
            calls,
            resources,
            facts,
            imported,
        }
    }

    /// Returns the address with the wildcard keys that this revision's blocks give it.
    pub fn every_instance(&self, address: &AddressPattern) -> AddressPattern {
        let mut every = address.clone();
        set_wildcards(&self.facts, &mut every);
        every
    }

    /// Replaces each wildcard in an address with the first key of its block, if that is known.
    pub fn first_instance(&self, address: &AddressPattern) -> AddressPattern {
        let mut instance = address.clone();
        for index in 0..address.len() {
            if !address.key_at(index).is_exact()
                && let Some(block) = self.tree.declaration(&instance.through(index))
                && let Some([first, ..]) = block.keys.as_deref()
            {
                instance.segments[index].key = first.clone();
            }
        }
        instance
    }

    /// Returns whether a block declares the address, whatever its keys.
    pub fn declares(&self, address: &AddressPattern) -> bool {
        self.facts
            .get(address)
            .is_some_and(|facts| facts.expansion.is_some())
    }

    /// Returns whether the address is declared, or lies in a module whose code could not be read.
    pub fn may_declare(&self, address: &AddressPattern) -> bool {
        let mut calls = self.facts.along(address).take(address.calls().len());
        self.declares(address) || calls.any(|call| call.is_opaque)
    }

    /// Returns the `removed` block for an address, or for a call that holds it. Of several blocks,
    /// it prefers one that destroys the object.
    pub fn find_removal(&self, address: &AddressPattern) -> Option<&'t RemovedBlock> {
        let removals = self.facts.along(address).flat_map(|facts| &facts.removals);
        removals
            .copied()
            .min_by_key(|removal| removal.destroy == Some(false))
    }

    /// Returns whether an import leads to a resource, or into a call.
    pub fn imports(&self, block: &ManagedBlock) -> bool {
        self.imported.get(&block.address).is_some()
    }
}

impl ManagedBlock {
    /// Returns the start of the block's file. A finding about a block of the base points there,
    /// since the block's own lines mean nothing in the head.
    pub fn file_start(&self) -> Location {
        Location {
            path: self.location.path.clone(),
            span: Span { start: 0, end: 0 },
        }
    }

    fn from_call(call: &DeclaredCall) -> Self {
        let address = AddressPattern::from_address(&call.address);
        Self {
            name: address.keyless(),
            address,
            location: call.location.clone(),
            id: None,
            digest: call.digest.clone(),
            is_opaque: !call.inspected,
        }
    }

    fn from_resource(resource: &DeclaredResource) -> Self {
        let address = AddressPattern::from_address(&resource.address);
        Self {
            name: address.keyless(),
            address,
            location: resource.location.clone(),
            id: resource.id.clone(),
            digest: resource.digest.clone(),
            is_opaque: false,
        }
    }
}

/// Gives each segment the wildcard for its block's expansion. One without a block gets any key.
fn set_wildcards(facts: &AddressTrie<AddressFacts>, address: &mut AddressPattern) {
    let expansions: Vec<_> = facts.along(address).map(|facts| facts.expansion).collect();
    for (index, segment) in address.segments.iter_mut().enumerate() {
        segment.key = match expansions.get(index) {
            Some(Some(expansion)) => Key::wildcard(*expansion),
            _ => Key::Any,
        };
    }
}
