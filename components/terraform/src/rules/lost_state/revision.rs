//! Indexes one revision of a root module by address.
//!
//! `lost-state` builds two [`Revision`]s: the *base* (the code before the change) and the *head*
//! (the code after it). Each includes the blocks of the modules that the root calls.

use regraft_sdk::address::{AddressPattern, Key};
use regraft_sdk::{
    DeclaredCall, DeclaredResource, Expansion, Inventory, Location, RemovedBlock, Span,
};

use super::trie::AddressTrie;
use crate::support::block_index::BlockIndex;
use crate::support::tree::ModuleTree;

/// The resources, module calls, removals and imports of one revision.
pub(super) struct Revision<'t> {
    pub tree: &'t ModuleTree<'t>,
    pub blocks: BlockIndex<'t>,
    pub inventory: &'t Inventory,
    /// The module calls. A call comes before those inside it.
    pub calls: Vec<ManagedBlock>,
    pub resources: Vec<ManagedBlock>,
    facts: AddressTrie<AddressFacts<'t>>,
    /// The destinations of the `import` blocks.
    import_targets: AddressTrie<()>,
}

/// A resource or a module call, at its full address. A block in a module that is called twice
/// appears twice.
pub(super) struct ManagedBlock {
    /// The address, with a wildcard key wherever there is a `count` or a `for_each`.
    pub address: AddressPattern,
    /// The address without keys.
    pub name: String,
    pub location: Location,
    /// The import id of a resource, if it is known.
    pub id: Option<String>,
    /// A digest of the block's source, ignoring which resources it refers to.
    pub digest: String,
    /// Whether this is a call whose code could not be read.
    pub is_opaque: bool,
}

/// The declaration and the `removed` blocks for one address.
#[derive(Default)]
struct AddressFacts<'t> {
    /// Whether the block uses `count`, `for_each` or neither. `None` if no block is declared here.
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

        let mut import_targets = AddressTrie::new();
        for import in &inventory.imports {
            // `entry` creates the node. Only its presence matters, so the value is `()`.
            import_targets.entry(&AddressPattern::from_address(&import.to));
        }

        Self {
            tree,
            blocks: BlockIndex::new(tree),
            inventory,
            calls,
            resources,
            facts,
            import_targets,
        }
    }

    /// Returns `address` with a wildcard key on each segment whose block has `count` or `for_each`
    /// in this revision.
    pub fn wildcard_address(&self, address: &AddressPattern) -> AddressPattern {
        let mut pattern = address.clone();
        set_wildcards(&self.facts, &mut pattern);
        pattern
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

    /// Returns whether `address` is declared, or is in a module whose code could not be read.
    pub fn may_declare(&self, address: &AddressPattern) -> bool {
        self.declares(address)
            || self
                .facts
                .values_along_path(address)
                // Look only at the enclosing calls, not at the last segment.
                .take(address.calls().len())
                .any(|call| call.is_opaque)
    }

    /// Returns the `removed` block for `address` or for an enclosing module call. If there are
    /// several, prefers one that does not set `destroy = false`.
    pub fn find_removal(&self, address: &AddressPattern) -> Option<&'t RemovedBlock> {
        self.facts
            .values_along_path(address)
            .flat_map(|facts| &facts.removals)
            .copied()
            // `false` sorts first, so a block that may destroy the object wins.
            .min_by_key(|removal| removal.destroy == Some(false))
    }

    /// Returns whether an import targets this resource, or anything inside this module call.
    pub fn is_import_target(&self, block: &ManagedBlock) -> bool {
        // The trie has a node for every module call on the way to an import's target.
        self.import_targets.get(&block.address).is_some()
    }
}

impl ManagedBlock {
    /// Returns the location of the start of the block's file.
    ///
    /// Findings about a block of the base point there, because its line numbers are not valid in
    /// the head.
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

/// Sets the key of each segment to the wildcard for its block's `count` or `for_each`. Undeclared
/// segments get [`Key::Any`].
fn set_wildcards(facts: &AddressTrie<AddressFacts>, address: &mut AddressPattern) {
    let expansions: Vec<_> = facts
        .values_along_path(address)
        .map(|facts| facts.expansion)
        .collect();
    for (index, segment) in address.segments.iter_mut().enumerate() {
        segment.key = match expansions.get(index) {
            Some(Some(expansion)) => Key::wildcard(*expansion),
            _ => Key::Any,
        };
    }
}
