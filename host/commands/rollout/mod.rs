//! The commands that follow a patch: judge its plan, rewrite a state, and clean up.

mod applied;
mod authorship;
pub mod cleanup;
mod releases;
pub mod rewrite;
pub mod script;
mod values;
pub mod verify;

use crate::model::{Address, Directory, Model};

const LEFT_OUT: &str =
    "this sparse checkout leaves it out. Check it out with `git sparse-checkout add`";

fn is_left_out(model: &Model, directory: &Directory) -> bool {
    directory
        .module
        .code()
        .any(|source| model.tree.left_out.contains(&source.path))
}

/// Each stub that a root reaches: its address from the root, and the type that it becomes.
fn stubs<'m>(model: &'m Model, root: &'m Directory) -> Vec<(Address, &'m str)> {
    let paths = model.paths_from(root);
    let in_module = paths.iter().flat_map(|path| {
        path.end()
            .module
            .refactoring()
            .stubs
            .iter()
            .map(move |stub| (path, stub))
    });
    in_module
        .filter_map(|(path, stub)| {
            Some((
                stub.from.under(path.names()),
                stub.to.resource.as_ref()?.kind.as_str(),
            ))
        })
        .collect()
}
