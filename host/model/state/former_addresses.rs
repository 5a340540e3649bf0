//! Follows `moved` blocks backwards, to the addresses that an older state may still use.

use crate::model::address::strip_steps;
use crate::model::{Address, Directory, Model};

impl Model {
    /// Returns the addresses at which a state of `root` may still hold what the code now has at
    /// `address`, if it lags behind the `moved` blocks. The results have no instance keys.
    ///
    /// With a move from `module.old` to `module.new`, `module.new.a.b` gives `module.old.a.b`.
    pub fn former_addresses(&self, root: &Directory, address: &Address) -> Vec<Address> {
        let moves = find_moves(self, root);

        // The number of steps is limited, since a module that is moved into itself has no end.
        let mut found = vec![address.keyless()];
        for next in 0..=moves.len() {
            let Some(current) = found.get(next).cloned() else {
                break;
            };

            for moved in &moves {
                let Some(rest) = strip_steps(&current, &moved.to) else {
                    continue;
                };
                let former = format!("{}{rest}", moved.from);
                if !found.contains(&former) {
                    found.push(former);
                }
            }
        }

        let former = found.iter().skip(1);
        former.filter_map(|text| Address::parse(text)).collect()
    }
}

/// The two addresses of a `moved` block, as the root writes them and without instance keys.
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
                from: moved.from.under_calls(path.names()).keyless(),
                to: moved.to.under_calls(path.names()).keyless(),
            });
        }
    }
    moves
}
