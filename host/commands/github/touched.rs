//! Decides which patches `commit` mode may push to a pull request.
//!
//! A push must not make the pull request change a root that its author left alone. A patch is
//! applied whole, so one such root holds it back.

use std::collections::{HashMap, HashSet};

use crate::model::Role;
use crate::report::{Patch, Report, RowKind, Safety};
use crate::workspace::path;

/// The directories that a pull request touches, as its author left it.
pub(super) struct Touched<'a> {
    directories: HashSet<&'a str>,
    /// The kind of every directory in the scorecard, touched or not.
    kinds: HashMap<&'a str, RowKind>,
}

impl<'a> Touched<'a> {
    /// Takes what the scorecard shows as touched, and the directories of `changed_files`.
    ///
    /// Those are the files that git lists as changed, for which a new mode is enough.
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

        let deployers = self.deployers(patch);
        !deployers.is_empty() && deployers.iter().all(|directory| self.contains(directory))
    }

    /// Returns whether a patch is for a touched root, but is held back by an untouched one.
    pub fn holds_back(&self, patch: &Patch) -> bool {
        patch.safety != Safety::Unsafe
            && !self.may_push(patch)
            && patch.roots.iter().any(|root| self.contains(root))
    }

    /// Returns the directories from which a patch is deployed.
    ///
    /// A module is deployed by the roots that call it. If none does, it stands for itself.
    fn deployers<'p>(&self, patch: &'p Patch) -> Vec<&'p str> {
        let mut deployers: Vec<&str> = patch.roots.iter().map(String::as_str).collect();
        for file in &patch.files {
            let directory = path::parent(file);
            if let Some(&kind) = self.kinds.get(directory)
                && (kind != RowKind::Module || patch.roots.is_empty())
            {
                deployers.push(directory);
            }
        }
        deployers
    }

    fn contains(&self, directory: &str) -> bool {
        self.directories.contains(directory)
    }
}
