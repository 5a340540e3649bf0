//! Follows `moved` blocks backwards, to the addresses that an older state may still use.
//!
//! A `moved` block takes effect only when it is applied, so a pulled state may list a resource
//! under any of its earlier addresses.

use crate::model::address::strip_steps;
use crate::model::{Address, Directory, Model};

impl Model {
    /// Returns the earlier addresses of `address` according to the `moved` blocks of `root` and its
    /// modules. The results have no instance keys.
    ///
    /// For example, after a move from `module.old` to `module.new`, the former address of
    /// `module.new.a.b` is `module.old.a.b`.
    pub fn former_addresses(&self, root: &Directory, address: &Address) -> Vec<Address> {
        let moves = find_moves(self, root);

        // Limit the iterations, because a module moved into itself would yield addresses forever.
        let mut addresses = vec![address.keyless()];
        for next in 0..=moves.len() {
            let Some(current) = addresses.get(next).cloned() else {
                break;
            };

            for moved in &moves {
                let Some(rest) = strip_steps(&current, &moved.to) else {
                    continue;
                };
                let former = format!("{}{rest}", moved.from);
                if !addresses.contains(&former) {
                    addresses.push(former);
                }
            }
        }

        // The first entry is `address` itself.
        addresses
            .iter()
            .skip(1)
            .filter_map(|text| Address::parse(text))
            .collect()
    }
}

/// The two addresses of a `moved` block, relative to the root and without instance keys.
struct KeylessMove {
    from: String,
    to: String,
}

/// Finds the `moved` blocks of a root and of every module that it calls.
fn find_moves(model: &Model, root: &Directory) -> Vec<KeylessMove> {
    let mut moves = Vec::new();
    for path in model.paths_from(root) {
        for moved in &path.end().module.refactoring().moves {
            moves.push(KeylessMove {
                from: moved.from.prefixed_with_calls(path.names()).keyless(),
                to: moved.to.prefixed_with_calls(path.names()).keyless(),
            });
        }
    }
    moves
}
