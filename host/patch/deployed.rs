//! Tells a resource that a branch has just added from one that may be in a state.

use std::collections::HashSet;

use crate::model::{Address, CallPath, Directory, Model};

/// Whether the base declares a resource at this address.
pub fn had(model: &Model, base: &Model, path: &CallPath, address: &Address) -> bool {
    let before = model
        .counterpart(path.top, base)
        .and_then(|root| base.descend(&CallPath::at(root), path.names()));
    before.is_some_and(|before| before.end().module.get(&address.keyless()).is_some())
}

/// True if the base lacks the address, nothing leads to it, and no address of its type left the root.
pub fn is_new(model: &Model, base: &Model, path: &CallPath, address: &Address) -> bool {
    let Some(resource) = &address.resource else {
        return false;
    };
    let led_to = path.directories().enumerate().any(|(depth, directory)| {
        let (here, blocks) = (
            address.under(path.names().skip(depth)),
            directory.module.refactoring(),
        );
        blocks
            .moves
            .iter()
            .map(|moved| &moved.to)
            .chain(blocks.imports.iter().map(|import| &import.to))
            .any(|to| to.covers(&here))
    });
    let Some(root) = model.counterpart(path.top, base) else {
        return !led_to;
    };
    let mut before = root;
    for name in path.names().map(Some).chain([None]) {
        match name.map(|name| (before.calls.contains_key(name), base.called(before, name))) {
            _ if before.module.fault().is_some() => return false,
            Some((_, Some(called))) => before = called,
            // The base had this call, with code that cannot be read.
            Some((true, None)) => return false,
            Some((false, None)) => break,
            None if before.module.get(&resource.local()).is_some() => return false,
            None => {}
        }
    }
    !led_to
        && addresses(base, root, &resource.kind).is_subset(&addresses(
            model,
            path.top,
            &resource.kind,
        ))
}

/// A root's resources of one type, and its unread calls, which may hold any.
fn addresses(model: &Model, root: &Directory, kind: &str) -> HashSet<String> {
    let mut found = HashSet::new();
    for path in model.paths_from(root) {
        let (prefix, directory) = (path.names().collect::<Vec<_>>().join("."), path.end());
        let resources = directory
            .module
            .declared("resource")
            .filter(|item| item.block.label(0) == kind)
            .map(|item| item.address());
        let unread = directory
            .calls
            .keys()
            .filter(|name| model.called(directory, name).is_none())
            .cloned();
        found.extend(
            resources
                .chain(unread)
                .map(|name| format!("{prefix}:{name}")),
        );
    }
    found
}
