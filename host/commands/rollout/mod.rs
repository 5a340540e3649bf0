//! Implements the commands that are run after `regraft fix`: `verify`, `state rewrite`,
//! `state script` and `cleanup`.
//!
//! A **stub** is a resource with `count = 0` that keeps an old type declared until the state is
//! rewritten. **Scaffolding** is everything that regraft generated for a migration: stubs, and
//! `moved`, `removed` and `import` blocks.

mod applied;
mod authorship;
pub(super) mod cleanup;
mod releases;
pub mod rewrite;
pub(super) mod script;
pub mod verify;

use crate::model::{Address, Directory, Model};

/// The reason to give for a directory or a unit that is in the repository, but not on disk.
const NOT_CHECKED_OUT: &str =
    "this sparse checkout leaves it out. Check it out with `git sparse-checkout add`";

/// A resource whose type is to be changed in the state.
struct Stub<'m> {
    /// The address from the root, with the old type.
    address: Address,
    new_type: &'m str,
}

/// Finds the stubs in a root and in every module that it calls.
fn find_stubs<'m>(model: &'m Model, root: &'m Directory) -> Vec<Stub<'m>> {
    let mut stubs = Vec::new();
    for path in model.paths_from(root) {
        for stub in &path.end().module.refactoring().stubs {
            if let Some(resource) = &stub.to.resource {
                stubs.push(Stub {
                    address: stub.from.prefixed_with_calls(path.names()),
                    new_type: &resource.kind,
                });
            }
        }
    }
    stubs
}

/// Returns whether any of the directory's code files is missing from a sparse checkout.
fn is_partly_checked_out(model: &Model, directory: &Directory) -> bool {
    directory
        .module
        .code()
        .any(|source| model.tree.left_out.contains(&source.path))
}
