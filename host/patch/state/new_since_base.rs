//! Determines whether a resource was added on the current branch, and so cannot be in any state
//! yet.
//!
//! The *base* is the git revision that the branch is compared with. A resource that is new since
//! the base needs no `removed` or `import` block.

use std::collections::HashSet;

use crate::model::{Address, CallPath, Directory, Model, ResourceStep};
use crate::rules::Run;

/// Returns whether the base declares `address` in the module at the end of `path`.
pub(super) fn was_declared(
    model: &Model,
    base: &Model,
    path: &CallPath,
    address: &Address,
) -> bool {
    let Some(base_root) = model.counterpart_in_base(path.top, base) else {
        return false;
    };
    let Some(base_path) = base.descend(&CallPath::starting_at(base_root), path.names()) else {
        return false;
    };
    base_path.end().module.get(&address.keyless()).is_some()
}

/// Returns whether the current branch adds the resource at `address` in the module at the end of
/// `path`.
///
/// This is true if the base does not declare the address, no `moved` or `import` block targets it,
/// and no resource of the same type has disappeared from the root, which could indicate a rename.
/// It is always false unless the user specified the base explicitly.
pub(super) fn is_new_on_branch(run: &Run, path: &CallPath, address: &Address) -> bool {
    let model = &*run.view.model;
    let Some(base) = run.view.base.as_deref() else {
        return false;
    };
    let Some(resource) = &address.resource else {
        return false;
    };
    if model.facts.base_is_implied || is_target_of_a_block(path, address) {
        return false;
    }

    // The whole root is new, and so is everything in it.
    let Some(base_root) = model.counterpart_in_base(path.top, base) else {
        return true;
    };
    if may_have_been_declared(base, base_root, path, resource) {
        return false;
    }

    let base_resources = resources_of_type(base, base_root, &resource.kind);
    let head_resources = resources_of_type(model, path.top, &resource.kind);
    base_resources.is_subset(&head_resources)
}

/// Returns whether a `moved` or `import` block in a module along `path` targets the address.
fn is_target_of_a_block(path: &CallPath, address: &Address) -> bool {
    for (depth, directory) in path.directories().enumerate() {
        // A block is relative to its own module, so keep only the calls below that module.
        let relative_address = address.prefixed_with_calls(path.names().skip(depth));
        let blocks = directory.module.refactoring();

        if blocks
            .moves
            .iter()
            .any(|moved| moved.to.covers(&relative_address))
            || blocks
                .imports
                .iter()
                .any(|import| import.to.covers(&relative_address))
        {
            return true;
        }
    }
    false
}

/// Returns whether the base declares the resource, or might, because code along `path` is
/// unreadable.
fn may_have_been_declared(
    base: &Model,
    base_root: &Directory,
    path: &CallPath,
    resource: &ResourceStep,
) -> bool {
    let mut directory = base_root;

    for name in path.names() {
        if directory.module.first_error().is_some() {
            return true;
        }
        let Some(called) = base.callee(directory, name) else {
            // Either the base lacks this call, or the code behind it cannot be read.
            return directory.calls.contains_key(name);
        };
        directory = called;
    }

    directory.module.first_error().is_some() || directory.module.get(&resource.local()).is_some()
}

/// Lists a root's resources of one type as `CALLS:ADDRESS`. Calls to unreadable modules are
/// included, since they may contain such resources.
fn resources_of_type(model: &Model, root: &Directory, resource_type: &str) -> HashSet<String> {
    let mut resources = HashSet::new();

    for path in model.paths_from(root) {
        let calls = Vec::from_iter(path.names()).join(".");
        let directory = path.end();

        for resource in directory.module.declared("resource") {
            if resource.resource_type() == resource_type {
                resources.insert(format!("{calls}:{}", resource.address()));
            }
        }
        for name in directory.calls.keys() {
            if model.callee(directory, name).is_none() {
                resources.insert(format!("{calls}:{name}"));
            }
        }
    }

    resources
}
