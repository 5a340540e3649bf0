//! Parses the `moved`, `removed` and `import` blocks of a module.
//!
//! [`Module::refactoring`] caches the result. The result also lists *stubs*: resources with
//! `count = 0` that regraft leaves at the old address when it changes a resource's type.

use super::{Module, ModuleFile, TopLevelBlock};
use crate::model::{Address, Place};
use crate::syntax::Expr;

/// The blocks of a module that change its state. Blocks with an invalid address are omitted.
pub struct Refactoring {
    pub moves: Vec<Moved>,
    pub removals: Vec<Removed>,
    pub imports: Vec<Import>,
    /// The type changes that are applied directly to the state, each as a move from the stub's
    /// address to the new address.
    pub stubs: Vec<Moved>,
}

/// A `moved` block, or a stub.
pub struct Moved {
    pub from: Address,
    pub to: Address,
    pub place: Place,
}

/// A `removed` block.
pub struct Removed {
    pub from: Address,
    /// The value of `lifecycle.destroy`, or `None` if it is not set to a literal boolean.
    pub destroy: Option<bool>,
    pub place: Place,
}

/// An `import` block.
pub struct Import {
    pub to: Address,
    /// Whether the block has a `for_each` argument.
    pub for_each: bool,
    /// The value of the `for_each` argument.
    pub collection: Option<Expr>,
    pub place: Place,
}

impl Refactoring {
    pub(super) fn read(module: &Module) -> Self {
        // Search the files directly for stubs, since the module's index excludes them.
        let blocks_with_stubs = module.code().flat_map(ModuleFile::blocks);

        Self {
            stubs: blocks_with_stubs.filter_map(read_stub).collect(),
            moves: module.blocks("moved").filter_map(read_moved).collect(),
            removals: module.blocks("removed").filter_map(read_removed).collect(),
            imports: module.blocks("import").filter_map(read_import).collect(),
        }
    }
}

fn read_moved(item: TopLevelBlock) -> Option<Moved> {
    Some(Moved {
        from: Address::from_expr(item.value("from")?)?,
        to: Address::from_expr(item.value("to")?)?,
        place: item.place(),
    })
}

fn read_removed(item: TopLevelBlock) -> Option<Removed> {
    let lifecycle = item.block.body.block("lifecycle");
    let destroy = lifecycle.and_then(|lifecycle| lifecycle.body.value("destroy"));

    Some(Removed {
        from: Address::from_expr(item.value("from")?)?,
        destroy: destroy.and_then(Expr::as_bool),
        place: item.place(),
    })
}

fn read_import(item: TopLevelBlock) -> Option<Import> {
    let collection = item.value("for_each");

    Some(Import {
        to: Address::from_expr(item.value("to")?)?,
        for_each: collection.is_some(),
        collection: collection.cloned(),
        place: item.place(),
    })
}

fn read_stub(item: TopLevelBlock) -> Option<Moved> {
    let new_type = item.stub_successor()?;
    let from = Address::parse(&item.address())?;

    Some(Moved {
        to: from.with_type(new_type),
        from,
        place: item.place(),
    })
}
