//! Provides the checked directory as it was in the *base* revision, before the change being
//! checked. The current code is called the *head*.
//!
//! Rules read the base to infer what the Terraform state contains, since a state file is usually
//! not available.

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

    /// Returns the directory in the base revision. Returns `None` if there is no base, or if the
    /// directory is unchanged.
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

    /// Returns whether the base declares `address`. Rules then assume that the state contains it.
    pub fn declares(&self, address: &AddressPattern) -> bool {
        let Some(directory) = self.directory() else {
            return false;
        };
        matches!(directory.lookup(&address.to_address()), Lookup::Declared(_))
    }
}
