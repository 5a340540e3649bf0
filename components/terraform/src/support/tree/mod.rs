//! A directory together with the local modules that it calls.
//!
//! It tells what stands at an address, and where the `moved` blocks take one.
//! Modules and declarations are read from the host on first use, and then cached.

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

pub struct ModuleTree<'d> {
    pub directory: &'d Directory,
    root: Rc<LoadedModule>,
    lookups: RefCell<HashMap<AddressPattern, CachedLookup>>,
    inventory: OnceCell<Inventory>,
}

/// One module of the tree, with its refactoring blocks indexed.
struct LoadedModule {
    /// The module's directory. It is `None` for the root, whose directory the tree borrows.
    directory: Option<Directory>,
    blocks: RefactoringBlocks,
    moves: Rc<MoveIndex>,
    /// Both ends of every `moved` block, without keys.
    moved_names: HashSet<String>,
    /// The address of every `removed` block, without keys.
    removed_names: HashSet<String>,
    /// The module behind each call that was asked for. It is `None` unless the module is local.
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
        let module = modules.get(address.len().checked_sub(1)?)?;
        Some(read(self.directory_of(module)))
    }

    /// Returns where the `moved` blocks of all modules take an address.
    pub fn follow_moves(&self, start: &AddressPattern) -> Vec<MoveChain> {
        follow_moves(start, |address| self.moves_along(address))
    }

    /// Returns whether a `removed` block names the address, or a call that holds it.
    pub fn is_removed(&self, address: &AddressPattern) -> bool {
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

    /// Returns whether either end of a `moved` block names the resource. That turns off the move
    /// which the engine implies when a resource gains or loses `count`.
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
        let modules = self.modules_along(address).into_iter();
        modules.map(|module| Rc::clone(&module.moves)).collect()
    }

    /// Returns the root, and each module that the calls of an address lead through. The list ends
    /// early at a module that is not local.
    fn modules_along(&self, address: &AddressPattern) -> Vec<Rc<LoadedModule>> {
        let mut current = Rc::clone(&self.root);
        let mut modules = vec![Rc::clone(&current)];
        for name in address.calls().iter().map_while(Segment::call_name) {
            let Some(called) = self.called_module(&current, name) else {
                break;
            };
            modules.push(Rc::clone(&called));
            current = called;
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

    /// Loads the local module behind the call `name`.
    fn load_call(caller: &Directory, name: &str) -> Option<Rc<Self>> {
        let directory = caller.called(name)?;
        let blocks = RefactoringBlocks::read(&directory);
        Some(Rc::new(Self::new(blocks, Some(directory))))
    }
}
