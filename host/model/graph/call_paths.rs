//! Lists the *call paths* between directories: the chains of `module` blocks that connect them.
//!
//! A module that is called twice has two call paths, and its resources have one state address for
//! each, such as `module.a.aws_vpc.main` and `module.b.aws_vpc.main`. Migrations use call paths to
//! compute those addresses.

use crate::model::{Caller, Directory, DirectoryKind, Model, call_address};
use crate::workspace::Obstacle;

/// The maximum number of call paths listed for one directory. The number can double with each level
/// of modules.
pub(super) const MAX_CALL_PATHS: usize = 5000;

/// One chain of calls from a directory down to a module.
#[derive(Clone)]
pub struct CallPath<'m> {
    /// The directory at which the chain starts.
    pub top: &'m Directory,
    pub steps: Vec<FollowedCall<'m>>,
}

/// One step of a [`CallPath`]: the name of a `module` block, and the directory that it calls.
#[derive(Clone, Copy)]
pub struct FollowedCall<'m> {
    pub name: &'m str,
    pub called: &'m Directory,
}

impl<'m> CallPath<'m> {
    /// Creates the path with no calls, which starts and ends at `start`.
    pub fn starting_at(start: &'m Directory) -> Self {
        Self {
            top: start,
            steps: Vec::new(),
        }
    }

    /// Returns this path with one more call at its end.
    pub fn with_call(&self, name: &'m str, called: &'m Directory) -> Self {
        Self {
            top: self.top,
            steps: [&self.steps[..], &[FollowedCall { name, called }]].concat(),
        }
    }

    /// Returns the names of the calls, outermost first.
    pub fn names(&self) -> impl Iterator<Item = &'m str> {
        self.steps.iter().map(|step| step.name)
    }

    /// Returns the address prefix of the last module, such as `module.a.module.b.`.
    pub fn prefix(&self) -> String {
        self.names().map(|name| call_address(name) + ".").collect()
    }

    /// Returns the directories on the path, from first to last.
    pub fn directories(&self) -> impl Iterator<Item = &'m Directory> {
        let called = self.steps.iter().map(|step| step.called);
        std::iter::once(self.top).chain(called)
    }

    /// Returns the last directory on the path.
    pub fn end(&self) -> &'m Directory {
        match self.steps.last() {
            Some(step) => step.called,
            None => self.top,
        }
    }

    /// Returns this path with one more call at its start.
    fn called_from(&self, caller: &'m Directory, name: &'m str) -> Self {
        let called = self.top;
        Self {
            top: caller,
            steps: [&[FollowedCall { name, called }], &self.steps[..]].concat(),
        }
    }

    fn passes_through(&self, directory: &Directory) -> bool {
        self.directories()
            .any(|on_path| on_path.path() == directory.path())
    }
}

impl Model {
    /// Extends a path by the calls with these names. Returns `None` if one of them is not local.
    pub fn descend<'m, 'n>(
        &'m self,
        path: &CallPath<'m>,
        names: impl IntoIterator<Item = &'n str>,
    ) -> Option<CallPath<'m>> {
        let mut path = path.clone();
        for name in names {
            path = self.step_down(path, name)?;
        }
        Some(path)
    }

    /// Extends a path by one call, without copying it. Returns `None` if the call is not local.
    pub fn step_down<'m>(&'m self, mut path: CallPath<'m>, name: &str) -> Option<CallPath<'m>> {
        let caller = path.end();
        // Take the name from the map's key, which lives as long as the model.
        let (name, _) = caller.calls.get_key_value(name)?;
        let called = self.callee(caller, name)?;
        path.steps.push(FollowedCall { name, called });
        Some(path)
    }

    /// Follows the named calls from `start`, and returns the path to each directory reached,
    /// beginning with the empty path. Stops at the first call that is not local.
    pub fn paths_along<'m, 'n>(
        &'m self,
        start: &'m Directory,
        mut names: impl Iterator<Item = &'n str>,
    ) -> impl Iterator<Item = CallPath<'m>> {
        std::iter::successors(Some(CallPath::starting_at(start)), move |path| {
            self.descend(path, [names.next()?])
        })
    }

    /// Lists every path to `directory` that starts at a directory other than a child module.
    ///
    /// Returns an error if the calls form a cycle, or if there are too many paths.
    pub fn paths_to<'m>(&'m self, directory: &'m Directory) -> Result<Vec<CallPath<'m>>, Obstacle> {
        let mut paths = Vec::new();
        let mut pending = vec![CallPath::starting_at(directory)];
        let mut visits = 0;

        // Walk upwards: each step puts one caller in front of a path that ends at `directory`.
        while let Some(path) = pending.pop() {
            for Caller {
                path: caller_path,
                call,
            } in &path.top.callers
            {
                let Some(caller) = self.get(caller_path) else {
                    continue;
                };
                if path.passes_through(caller) {
                    return Err(Obstacle::new(
                        format!("the calls through {caller_path} form a cycle"),
                        "break it",
                    ));
                }
                pending.push(path.called_from(caller, call));
            }

            if path.top.kind != DirectoryKind::Child {
                paths.push(path);
            }

            visits += 1;
            if visits > MAX_CALL_PATHS {
                return Err(Obstacle::new(
                    format!(
                        "more than {MAX_CALL_PATHS} call paths lead to {}",
                        directory.path()
                    ),
                    "migrate it by hand",
                ));
            }
        }

        paths.sort_by_cached_key(|path| (path.top.path(), Vec::from_iter(path.names())));
        Ok(paths)
    }

    /// Lists every path that starts at `directory`, shortest first, including the empty path. Omits
    /// calls that close a cycle, and paths beyond [`MAX_CALL_PATHS`].
    pub fn paths_from<'m>(&'m self, directory: &'m Directory) -> Vec<CallPath<'m>> {
        let mut paths = vec![CallPath::starting_at(directory)];

        // `paths` doubles as the queue of a breadth-first search.
        let mut next = 0;
        while let Some(path) = paths.get(next).cloned() {
            for name in path.end().calls.keys() {
                if let Some(called) = self.callee(path.end(), name)
                    && !path.passes_through(called)
                    && paths.len() < MAX_CALL_PATHS
                {
                    paths.push(path.with_call(name, called));
                }
            }
            next += 1;
        }
        paths
    }
}
