//! The checked directory as it is in the base revision.

use std::cell::OnceCell;

use regraft_sdk::address::AddressPattern;
use regraft_sdk::{Directory, Inventory, Lookup};

/// The base revision of a directory, which is read on first use.
pub struct BaseRevision<'d> {
    head: &'d Directory,
    directory: OnceCell<Option<Directory>>,
    inventory: OnceCell<Inventory>,
}

impl<'d> BaseRevision<'d> {
    pub fn new(head: &'d Directory) -> Self {
        Self {
            head,
            directory: OnceCell::new(),
            inventory: OnceCell::new(),
        }
    }

    /// Returns the directory in the base. Returns `None` if there is no base, or if nothing has
    /// changed since.
    pub fn directory(&self) -> Option<&Directory> {
        self.directory
            .get_or_init(|| self.head.changed_from())
            .as_ref()
    }

    /// Returns the resources, calls and refactoring blocks of [`Self::directory`].
    pub fn inventory(&self) -> Option<&Inventory> {
        let directory = self.directory()?;
        Some(self.inventory.get_or_init(|| directory.inventory()))
    }

    /// Returns whether the base declares an address. The rules take that to mean that the state
    /// holds it.
    pub fn declares(&self, address: &AddressPattern) -> bool {
        let Some(directory) = self.directory() else {
            return false;
        };
        matches!(directory.lookup(&address.to_address()), Lookup::Declared(_))
    }
}
