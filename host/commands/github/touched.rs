//! Which patches belong to a pull request.

use std::collections::{HashMap, HashSet};

use crate::model::Role;
use crate::report::{Patch, Report, RowKind, Safety};
use crate::workspace::path;

/// The directories of the pull request as its author left it.
pub struct Touched<'a> {
    kinds: HashMap<&'a str, RowKind>,
    touched: HashSet<&'a str>,
}

impl<'a> Touched<'a> {
    /// `files` are those that git lists as changed, which a new mode is enough for.
    pub fn of(report: &'a Report, files: impl Iterator<Item = &'a str>) -> Self {
        let rows = report
            .scorecard
            .iter()
            .filter(|row| row.touched)
            .map(|row| row.path.as_str());
        Self {
            kinds: report
                .scorecard
                .iter()
                .map(|row| (row.path.as_str(), row.kind))
                .collect(),
            touched: rows
                .chain(
                    files
                        .filter(|file| Role::of(file).is_some())
                        .map(path::parent),
                )
                .collect(),
        }
    }

    /// Whether `commit` mode may push it. A patch is whole, so one root that the pull request leaves alone holds it back.
    pub fn owns(&self, patch: &Patch) -> bool {
        // A module is deployed by the roots that call it. If none does, it answers for itself.
        let answers_for_itself = |folder: &&str| {
            self.kinds
                .get(folder)
                .is_some_and(|kind| *kind != RowKind::Module || patch.roots.is_empty())
        };
        let edited = patch
            .files
            .iter()
            .map(|file| path::parent(file))
            .filter(answers_for_itself);
        let places: Vec<&str> = patch
            .roots
            .iter()
            .map(String::as_str)
            .chain(edited)
            .collect();
        patch.safety != Safety::Unsafe
            && !places.is_empty()
            && places.iter().all(|place| self.touched.contains(place))
    }

    /// Whether it is for a touched root, and held back by another.
    pub fn shares(&self, patch: &Patch) -> bool {
        let is_touched = |root: &String| self.touched.contains(root.as_str());
        patch.safety != Safety::Unsafe && !self.owns(patch) && patch.roots.iter().any(is_touched)
    }
}
