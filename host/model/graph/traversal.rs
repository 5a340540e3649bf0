//! Walks the call graph up to the callers of a directory, and down to what it calls.

use std::collections::{BTreeSet, HashSet};

use super::CallTarget;
use crate::model::{Directory, DirectoryKind, Model};

impl Model {
    /// Returns the directory that the call `name` of `caller` leads to, if its code was read.
    pub fn callee(&self, caller: &Directory, name: &str) -> Option<&Directory> {
        match caller.calls.get(name)? {
            CallTarget::Local(path) => self.get(path),
            CallTarget::Unseen(_) => None,
        }
    }

    /// Returns `directory` and all that it calls at any depth, the nearest first.
    pub fn with_callees<'m>(&'m self, directory: &'m Directory) -> Vec<&'m Directory> {
        breadth_first(directory, |caller| direct_callees(self, caller))
    }

    /// Returns `directory` and all that call it at any depth, the nearest first.
    pub fn with_callers<'m>(&'m self, directory: &'m Directory) -> Vec<&'m Directory> {
        breadth_first(directory, |called| direct_callers(self, called))
    }

    /// Returns the roots that reach `directory`, sorted by path. A published module stands in for
    /// the roots of its consumers.
    pub fn entry_points<'m>(&'m self, directory: &'m Directory) -> Vec<&'m Directory> {
        let paths = directory
            .entry_points
            .get_or_init(|| find_entry_points(self, directory));
        look_up_all(self, paths)
    }
}

/// Returns the directory behind each local call of `caller`.
pub(super) fn direct_callees<'m>(model: &'m Model, caller: &Directory) -> Vec<&'m Directory> {
    let names = caller.calls.keys();
    names
        .filter_map(|name| model.callee(caller, name))
        .collect()
}

/// Returns the directory behind each call that leads to `called`.
pub(super) fn direct_callers<'m>(model: &'m Model, called: &Directory) -> Vec<&'m Directory> {
    let callers = called.callers.iter();
    callers
        .filter_map(|caller| model.get(&caller.path))
        .collect()
}

fn find_entry_points(model: &Model, directory: &Directory) -> Vec<String> {
    let mut paths = BTreeSet::new();

    for above in breadth_first(directory, |called| next_above(model, called)) {
        let is_entry_point = match above.kind {
            DirectoryKind::Child => false,
            // An example is not deployed, so it is an entry point only for its own code.
            DirectoryKind::Example => above.path() == directory.path(),
            DirectoryKind::Root | DirectoryKind::Published | DirectoryKind::Fragment => true,
        };
        if is_entry_point {
            paths.insert(above.path());
        }
    }
    paths.into_iter().map(str::to_owned).collect()
}

/// Returns where the search for entry points goes on from `directory`.
///
/// If its entry points are known already, the search jumps to them. Otherwise a long chain of
/// modules would be climbed once for each module in it.
fn next_above<'m>(model: &'m Model, directory: &Directory) -> Vec<&'m Directory> {
    match directory.entry_points.get() {
        Some(paths) => look_up_all(model, paths),
        None => direct_callers(model, directory),
    }
}

fn look_up_all<'m>(model: &'m Model, paths: &[String]) -> Vec<&'m Directory> {
    paths.iter().filter_map(|path| model.get(path)).collect()
}

/// Returns `start` and every directory that `neighbours` leads to from it, each once.
fn breadth_first<'m>(
    start: &'m Directory,
    neighbours: impl Fn(&'m Directory) -> Vec<&'m Directory>,
) -> Vec<&'m Directory> {
    let mut found = vec![start];
    let mut visited = HashSet::from([std::ptr::from_ref(start)]);

    let mut next = 0;
    while let Some(directory) = found.get(next).copied() {
        for neighbour in neighbours(directory) {
            if visited.insert(std::ptr::from_ref(neighbour)) {
                found.push(neighbour);
            }
        }
        next += 1;
    }
    found
}
