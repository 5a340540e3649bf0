//! The checked directory in the base revision.

use std::cell::OnceCell;

use regraft_sdk::{Directory, Inventory, Lookup};

use crate::refactoring::Target;

pub struct Base<'d> {
    now: &'d Directory,
    before: OnceCell<Option<Directory>>,
    inventory: OnceCell<Inventory>,
}

impl<'d> Base<'d> {
    pub fn of(now: &'d Directory) -> Self {
        Self {
            now,
            before: OnceCell::new(),
            inventory: OnceCell::new(),
        }
    }

    /// Nothing without a base, or if nothing has changed since.
    pub fn directory(&self) -> Option<&Directory> {
        self.before.get_or_init(|| self.now.changed_from()).as_ref()
    }

    pub fn inventory(&self) -> Option<&Inventory> {
        self.directory()
            .map(|base| self.inventory.get_or_init(|| base.inventory()))
    }

    /// What the base declares is taken to be in the state.
    pub fn declares(&self, target: &Target) -> bool {
        self.directory()
            .is_some_and(|base| matches!(base.lookup(&target.address()), Lookup::Declared(_)))
    }
}
