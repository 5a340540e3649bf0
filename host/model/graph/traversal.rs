//! Traverses the call graph, up to a directory's callers and down to the modules that it calls.
//!
//! An *entry point* of a directory is a directory at or above it in the graph that is not a child
//! module, usually a root. Entry points are cached on each [`Directory`].

use std::collections::{BTreeSet, HashSet};

use super::CallTarget;
use crate::model::{Directory, DirectoryKind, Model};

impl Model {
    /// Returns the target of the `module` block `name` in `caller`, if its code is available.
    pub fn callee(&self, caller: &Directory, name: &str) -> Option<&Directory> {
        match caller.calls.get(name)? {
            CallTarget::Local(path) => self.get(path),
            CallTarget::Unseen(_) => None,
        }
    }

    /// Returns `directory` and every module that it calls transitively, nearest first.
    pub fn with_callees<'m>(&'m self, directory: &'m Directory) -> Vec<&'m Directory> {
        breadth_first(directory, |caller| direct_callees(self, caller))
    }

    /// Returns `directory` and all its transitive callers, nearest first.
    pub fn with_callers<'m>(&'m self, directory: &'m Directory) -> Vec<&'m Directory> {
        breadth_first(directory, |called| direct_callers(self, called))
    }

    /// Returns the roots that use `directory`, sorted by path. A published module counts as one,
    /// since the roots that call it are in other repositories.
    pub fn entry_points<'m>(&'m self, directory: &'m Directory) -> Vec<&'m Directory> {
        let paths = directory
            .entry_points
            .get_or_init(|| find_entry_points(self, directory));
        look_up_all(self, paths)
    }
}

/// Returns the target directory of each resolved `module` block in `caller`.
pub(super) fn direct_callees<'m>(model: &'m Model, caller: &Directory) -> Vec<&'m Directory> {
    caller
        .calls
        .keys()
        .filter_map(|name| model.callee(caller, name))
        .collect()
}

/// Returns the calling directory of each `module` block that targets `called`.
pub(super) fn direct_callers<'m>(model: &'m Model, called: &Directory) -> Vec<&'m Directory> {
    called
        .callers
        .iter()
        .filter_map(|caller| model.get(&caller.path))
        .collect()
}

fn find_entry_points(model: &Model, directory: &Directory) -> Vec<String> {
    let mut paths = BTreeSet::new();

    for ancestor in breadth_first(directory, |called| {
        callers_or_cached_entry_points(model, called)
    }) {
        let is_entry_point = match ancestor.kind {
            DirectoryKind::Child => false,
            // An example is not deployed, so it is an entry point only for its own code.
            DirectoryKind::Example => ancestor.path() == directory.path(),
            DirectoryKind::Root | DirectoryKind::Published | DirectoryKind::Fragment => true,
        };
        if is_entry_point {
            paths.insert(ancestor.path());
        }
    }
    paths.into_iter().map(str::to_owned).collect()
}

/// Returns the directories that the search for entry points visits after `directory`.
///
/// The search jumps straight to cached entry points. Otherwise a long chain of modules would be
/// traversed once for each module in it.
fn callers_or_cached_entry_points<'m>(
    model: &'m Model,
    directory: &Directory,
) -> Vec<&'m Directory> {
    match directory.entry_points.get() {
        Some(paths) => look_up_all(model, paths),
        None => direct_callers(model, directory),
    }
}

fn look_up_all<'m>(model: &'m Model, paths: &[String]) -> Vec<&'m Directory> {
    paths.iter().filter_map(|path| model.get(path)).collect()
}

/// Returns `start` and every directory reachable through `neighbours`, in breadth-first order.
fn breadth_first<'m>(
    start: &'m Directory,
    neighbours: impl Fn(&'m Directory) -> Vec<&'m Directory>,
) -> Vec<&'m Directory> {
    let mut directories = vec![start];
    // Each directory exists once in the model, so its address identifies it.
    let mut visited = HashSet::from([std::ptr::from_ref(start)]);

    let mut next = 0;
    while let Some(directory) = directories.get(next).copied() {
        for neighbour in neighbours(directory) {
            if visited.insert(std::ptr::from_ref(neighbour)) {
                directories.push(neighbour);
            }
        }
        next += 1;
    }
    directories
}
