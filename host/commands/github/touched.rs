//! Decides which patches `commit` mode may push to a pull request.
//!
//! A directory is *touched* if the pull request's own changes affect it. A push must not extend the
//! pull request to a root module that its author did not touch. Patches cannot be applied
//! partially, so a single untouched root blocks the whole patch.

use std::collections::{HashMap, HashSet};

use crate::model::Role;
use crate::report::{Patch, Report, RowKind, Safety};
use crate::workspace::path;

/// The directories that a pull request touches, before regraft pushes anything.
pub(super) struct TouchedDirectories<'a> {
    directories: HashSet<&'a str>,
    /// The kind of every directory in the scorecard, touched or not.
    kinds: HashMap<&'a str, RowKind>,
}

impl<'a> TouchedDirectories<'a> {
    /// Collects the directories that the report's scorecard marks as touched, and those that
    /// contain a recognized file from `changed_files`.
    ///
    /// `changed_files` comes from git, so it includes files whose only change is their mode.
    pub fn new(report: &'a Report, changed_files: &'a [String]) -> Self {
        let mut directories = HashSet::new();
        let mut kinds = HashMap::new();
        for row in &report.scorecard {
            kinds.insert(row.path.as_str(), row.kind);
            if row.touched {
                directories.insert(row.path.as_str());
            }
        }

        for file in changed_files {
            if Role::from_path(file).is_some() {
                directories.insert(path::parent(file));
            }
        }
        Self { directories, kinds }
    }

    /// Returns whether a patch is not unsafe, and is deployed only from touched directories.
    pub fn may_push(&self, patch: &Patch) -> bool {
        if patch.safety == Safety::Unsafe {
            return false;
        }

        let directories = self.deploying_directories(patch);
        !directories.is_empty() && directories.iter().all(|directory| self.contains(directory))
    }

    /// Returns whether a patch affects a touched root but is blocked by an untouched one.
    pub fn is_blocked_by_untouched_root(&self, patch: &Patch) -> bool {
        patch.safety != Safety::Unsafe
            && !self.may_push(patch)
            && patch.roots.iter().any(|root| self.contains(root))
    }

    /// Returns the directories from which the code that a patch changes is deployed.
    ///
    /// A module is deployed from the roots that call it. If no root calls it, the module's own
    /// directory is used.
    fn deploying_directories<'p>(&self, patch: &'p Patch) -> Vec<&'p str> {
        let mut directories: Vec<&str> = patch.roots.iter().map(String::as_str).collect();
        for file in &patch.files {
            let directory = path::parent(file);
            if let Some(&kind) = self.kinds.get(directory)
                && (kind != RowKind::Module || patch.roots.is_empty())
            {
                directories.push(directory);
            }
        }
        directories
    }

    fn contains(&self, directory: &str) -> bool {
        self.directories.contains(directory)
    }
}
