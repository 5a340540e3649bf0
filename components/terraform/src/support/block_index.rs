//! Looks up the full `resource`, `data` or `module` block at an address.
//!
//! [`ModuleTree`] only provides a block's location and keys. Rules use this index when they also
//! need its arguments or nested blocks.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use regraft_sdk::address::AddressPattern;
use regraft_sdk::{Block, Directory};

use super::arguments::Arguments;
use super::hcl::local_address;
use super::tree::ModuleTree;

/// The blocks of one module, by their address in it.
type ModuleBlocks = HashMap<String, Rc<Block>>;

/// A cache of the blocks in a module tree. Each module is loaded on first access.
pub struct BlockIndex<'t> {
    tree: &'t ModuleTree<'t>,
    /// The modules that were read, by their address without keys.
    modules: RefCell<HashMap<String, ModuleBlocks>>,
}

impl<'t> BlockIndex<'t> {
    pub fn new(tree: &'t ModuleTree<'t>) -> Self {
        Self {
            tree,
            modules: RefCell::default(),
        }
    }

    /// Returns the block at an address. Returns `None` if no local module declares it.
    pub fn get(&self, address: &AddressPattern) -> Option<Rc<Block>> {
        let mut modules = self.modules.borrow_mut();
        let blocks = modules
            .entry(address.keyless_parent())
            .or_insert_with(|| self.read_module(address));
        blocks.get(&address.segments.last()?.name).cloned()
    }

    /// Evaluates the arguments of one instance. The result is empty if no block declares it.
    pub fn arguments(&self, instance: &AddressPattern) -> Arguments {
        match self.get(instance) {
            Some(block) => Arguments::evaluate(self.tree.directory, &block, instance),
            None => Arguments::default(),
        }
    }

    fn read_module(&self, address: &AddressPattern) -> ModuleBlocks {
        self.tree
            .read_declaring_directory(address, read_blocks)
            .unwrap_or_default()
    }
}

fn read_blocks(directory: &Directory) -> ModuleBlocks {
    let mut blocks = HashMap::new();
    for block in directory.find(&["resource", "data", "module"], None) {
        blocks.insert(local_address(&block), Rc::new(block));
    }
    blocks
}
