//! The `moved`, `removed` and `import` blocks of one directory.

use super::{Address, Item, Module, Place};
use crate::syntax::Expr;

pub struct Moved {
    pub from: Address,
    pub to: Address,
    pub place: Place,
}

pub struct Removed {
    pub from: Address,
    /// Absent if the block does not say.
    pub destroy: Option<bool>,
    pub place: Place,
}

pub struct Import {
    pub to: Address,
    pub for_each: bool,
    pub place: Place,
}

pub struct Refactoring {
    pub moves: Vec<Moved>,
    pub removals: Vec<Removed>,
    pub imports: Vec<Import>,
}

impl Refactoring {
    pub(super) fn of(module: &Module) -> Self {
        let address = |item: Item, name: &str| item.value(name).and_then(Address::of);
        let moved =
            |item: Item| Some(Moved { from: address(item, "from")?, to: address(item, "to")?, place: item.place() });
        let removed = |item: Item| {
            let destroy =
                item.block.body.block("lifecycle").and_then(|it| it.body.value("destroy")).and_then(Expr::as_bool);
            Some(Removed { from: address(item, "from")?, destroy, place: item.place() })
        };
        let import = |item: Item| {
            Some(Import { to: address(item, "to")?, for_each: item.value("for_each").is_some(), place: item.place() })
        };
        Self {
            moves: module.blocks("moved").filter_map(moved).collect(),
            removals: module.blocks("removed").filter_map(removed).collect(),
            imports: module.blocks("import").filter_map(import).collect(),
        }
    }
}
