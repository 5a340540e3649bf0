//! The `moved`, `removed` and `import` blocks of one directory.

use super::{Address, Directory, Item, Model, Module, Place};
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
    pub collection: Option<Expr>,
    pub place: Place,
}

pub struct Refactoring {
    pub moves: Vec<Moved>,
    pub removals: Vec<Removed>,
    pub imports: Vec<Import>,
    /// Retypes that take the state route.
    pub stubs: Vec<Moved>,
}

impl Refactoring {
    pub(super) fn of(module: &Module) -> Self {
        let address = |item: Item, name: &str| item.value(name).and_then(Address::of);
        let moved = |item: Item| {
            Some(Moved {
                from: address(item, "from")?,
                to: address(item, "to")?,
                place: item.place(),
            })
        };
        let removed = |item: Item| {
            let destroy = item
                .block
                .body
                .block("lifecycle")
                .and_then(|it| it.body.value("destroy"))
                .and_then(Expr::as_bool);
            Some(Removed {
                from: address(item, "from")?,
                destroy,
                place: item.place(),
            })
        };
        let import = |item: Item| {
            Some(Import {
                to: address(item, "to")?,
                for_each: item.value("for_each").is_some(),
                collection: item.value("for_each").cloned(),
                place: item.place(),
            })
        };
        let stub = |item: Item| {
            let (kind, from) = (item.becomes()?, Address::parse(&item.address())?);
            Some(Moved {
                to: from.with_type(kind),
                from,
                place: item.place(),
            })
        };
        Self {
            stubs: module
                .code()
                .flat_map(super::Source::blocks)
                .filter_map(stub)
                .collect(),
            moves: module.blocks("moved").filter_map(moved).collect(),
            removals: module.blocks("removed").filter_map(removed).collect(),
            imports: module.blocks("import").filter_map(import).collect(),
        }
    }
}

impl Model {
    /// Where a state that lags behind the `moved` blocks may still hold what the code now has at `address`. No result has keys.
    pub fn earlier_addresses(&self, root: &Directory, address: &Address) -> Vec<Address> {
        let paths = self.paths_from(root);
        let in_root = paths.iter().flat_map(|path| {
            path.end()
                .module
                .refactoring()
                .moves
                .iter()
                .map(|moved| [&moved.from, &moved.to].map(|end| end.under(path.names())))
        });
        let moves: Vec<[Address; 2]> = in_root.collect();
        let mut found = vec![address.keyless()];
        // A module moved into itself would never end.
        for next in 0..=moves.len() {
            let Some(current) = found.get(next).cloned() else {
                break;
            };
            for [from, to] in &moves {
                let rest = current
                    .strip_prefix(&to.keyless())
                    .filter(|rest| rest.is_empty() || rest.starts_with('.'))
                    .map(str::to_owned);
                found.extend(
                    rest.map(|rest| from.keyless() + &rest)
                        .filter(|earlier| !found.contains(earlier)),
                );
            }
        }
        found[1..]
            .iter()
            .filter_map(|text| Address::parse(text))
            .collect()
    }
}
