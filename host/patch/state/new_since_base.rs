//! Tells a resource that a branch has just added from one that may be in a state.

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
    let Some(base_root) = model.counterpart(path.top, base) else {
        return false;
    };
    let Some(base_path) = base.descend(&CallPath::starting_at(base_root), path.names()) else {
        return false;
    };
    base_path.end().module.get(&address.keyless()).is_some()
}

/// Returns whether the branch adds the resource at the end of `path`, so that no state has it.
///
/// That holds if the base lacks the address, no block leads to it, and no resource of its type
/// has left the root, which might be the same one renamed. The user must have named the base.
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

    let Some(base_root) = model.counterpart(path.top, base) else {
        return true;
    };
    if may_have_been_declared(base, base_root, path, resource) {
        return false;
    }

    let in_base = resources_of_type(base, base_root, &resource.kind);
    let in_head = resources_of_type(model, path.top, &resource.kind);
    in_base.is_subset(&in_head)
}

/// Returns whether a `moved` or `import` block along the path leads to the address.
fn is_target_of_a_block(path: &CallPath, address: &Address) -> bool {
    for (depth, directory) in path.directories().enumerate() {
        let seen_from_here = address.under_calls(path.names().skip(depth));
        let blocks = directory.module.refactoring();

        if blocks
            .moves
            .iter()
            .any(|moved| moved.to.covers(&seen_from_here))
            || blocks
                .imports
                .iter()
                .any(|import| import.to.covers(&seen_from_here))
        {
            return true;
        }
    }
    false
}

/// Returns whether the base declares the resource, or has code on the way that cannot be read.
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

/// Lists a root's resources of one type, and its unread calls, which may hold any.
fn resources_of_type(model: &Model, root: &Directory, resource_type: &str) -> HashSet<String> {
    let mut found = HashSet::new();

    for path in model.paths_from(root) {
        let calls = Vec::from_iter(path.names()).join(".");
        let directory = path.end();

        for resource in directory.module.declared("resource") {
            if resource.block.label(0) == resource_type {
                found.insert(format!("{calls}:{}", resource.address()));
            }
        }
        for name in directory.calls.keys() {
            if model.callee(directory, name).is_none() {
                found.insert(format!("{calls}:{name}"));
            }
        }
    }

    found
}
