//! Provides [`ModuleTree`]: a directory together with the local modules that it calls.
//!
//! Rules use the tree to look up the block at an address, and to follow an address through `moved`
//! blocks. Modules and declarations are fetched from the host (the regraft program) on first use,
//! and then cached.

mod declarations;

use std::cell::{OnceCell, RefCell};
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use regraft_sdk::address::{
    AddressPattern, MoveChain, MoveIndex, Segment, follow_moves, join_names,
};
use regraft_sdk::{Directory, Inventory};

use super::refactoring::RefactoringBlocks;
use declarations::CachedLookup;
pub use declarations::{DeclaredBlock, KeyMismatch, Resolution};

/// The checked directory, which is the root of the tree, and the local modules that it calls.
pub struct ModuleTree<'d> {
    pub directory: &'d Directory,
    root: Rc<LoadedModule>,
    lookups: RefCell<HashMap<AddressPattern, CachedLookup>>,
    inventory: OnceCell<Inventory>,
}

/// One module of the tree, with its refactoring blocks indexed.
struct LoadedModule {
    /// The module's directory, or `None` for the root, which uses [`ModuleTree::directory`].
    directory: Option<Directory>,
    blocks: RefactoringBlocks,
    moves: Rc<MoveIndex>,
    /// Both ends of every `moved` block, without keys.
    moved_names: HashSet<String>,
    /// The address of every `removed` block, without keys.
    removed_names: HashSet<String>,
    /// A cache of the called modules, by call name. The value is `None` if the module is not local.
    called: RefCell<HashMap<String, Option<Rc<LoadedModule>>>>,
}

impl<'d> ModuleTree<'d> {
    pub fn new(directory: &'d Directory) -> Self {
        let root = LoadedModule::new(RefactoringBlocks::read(directory), None);
        Self {
            directory,
            root: Rc::new(root),
            lookups: RefCell::default(),
            inventory: OnceCell::new(),
        }
    }

    /// Returns the resources, calls and refactoring blocks of the whole tree.
    pub fn inventory(&self) -> &Inventory {
        self.inventory.get_or_init(|| self.directory.inventory())
    }

    /// Returns the refactoring blocks of the root directory alone.
    pub fn blocks(&self) -> &RefactoringBlocks {
        &self.root.blocks
    }

    /// Calls `read` with the directory that declares the last segment of an address. Returns
    /// `None` if that is not a local module.
    pub fn read_declaring_directory<T>(
        &self,
        address: &AddressPattern,
        read: impl FnOnce(&Directory) -> T,
    ) -> Option<T> {
        let modules = self.modules_along(address);
        // Segment `i` is declared in module `i`, where the root is module 0.
        let module = modules.get(address.len().checked_sub(1)?)?;
        Some(read(self.directory_of(module)))
    }

    /// Applies the `moved` blocks of all modules to `start`, and returns the resulting chains of
    /// moves. There can be several if different instances move to different places.
    pub fn follow_moves(&self, start: &AddressPattern) -> Vec<MoveChain> {
        follow_moves(start, |address| self.moves_along(address))
    }

    /// Returns whether a `removed` block targets `address` or an enclosing module call.
    pub fn is_removed(&self, address: &AddressPattern) -> bool {
        // Addresses in a `removed` block are relative to its module. For each module on the path,
        // try every prefix of the rest of the address.
        for (depth, module) in self.modules_along(address).iter().enumerate() {
            for end in depth + 1..=address.len() {
                let name = join_names(&address.segments[depth..end]);
                if module.removed_names.contains(&name) {
                    return true;
                }
            }
        }
        false
    }

    /// Returns whether the resource is the `from` or `to` of any `moved` block.
    ///
    /// Such a block disables the implicit move that the engine performs when `count` is added or
    /// removed.
    pub fn is_named_by_move(&self, address: &AddressPattern) -> bool {
        for (depth, module) in self.modules_along(address).iter().enumerate() {
            let name = join_names(&address.segments[depth..]);
            if module.moved_names.contains(&name) {
                return true;
            }
        }
        false
    }

    fn moves_along(&self, address: &AddressPattern) -> Vec<Rc<MoveIndex>> {
        self.modules_along(address)
            .into_iter()
            .map(|module| Rc::clone(&module.moves))
            .collect()
    }

    /// Returns the root module, followed by the module of each call in `address`. Stops at the
    /// first module that is not local.
    fn modules_along(&self, address: &AddressPattern) -> Vec<Rc<LoadedModule>> {
        let mut current = Rc::clone(&self.root);
        let mut modules = vec![Rc::clone(&current)];
        for name in address.calls().iter().map_while(Segment::call_name) {
            let Some(callee) = self.called_module(&current, name) else {
                break;
            };
            modules.push(Rc::clone(&callee));
            current = callee;
        }
        modules
    }

    fn called_module(&self, caller: &LoadedModule, name: &str) -> Option<Rc<LoadedModule>> {
        let mut called = caller.called.borrow_mut();
        called
            .entry(name.to_owned())
            .or_insert_with(|| LoadedModule::load_call(self.directory_of(caller), name))
            .clone()
    }

    fn directory_of<'m>(&'m self, module: &'m LoadedModule) -> &'m Directory {
        module.directory.as_ref().unwrap_or(self.directory)
    }
}

impl LoadedModule {
    fn new(blocks: RefactoringBlocks, directory: Option<Directory>) -> Self {
        let mut moved_names = HashSet::new();
        for moved in &blocks.moves {
            moved_names.insert(moved.from.keyless());
            moved_names.insert(moved.to.keyless());
        }

        let mut removed_names = HashSet::new();
        for removal in &blocks.removals {
            removed_names.insert(removal.from.keyless());
        }

        Self {
            directory,
            moves: Rc::new(MoveIndex::new(&blocks.moves)),
            blocks,
            moved_names,
            removed_names,
            called: RefCell::default(),
        }
    }

    /// Loads the module that the call `name` refers to. Returns `None` if it is not local.
    fn load_call(caller: &Directory, name: &str) -> Option<Rc<Self>> {
        let directory = caller.called(name)?;
        let blocks = RefactoringBlocks::read(&directory);
        Some(Rc::new(Self::new(blocks, Some(directory))))
    }
}
