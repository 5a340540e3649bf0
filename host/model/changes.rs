//! What differs from another revision, and how far that reaches.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use rayon::prelude::*;

use super::{Directory, Model, Role};
use crate::workspace::path;

impl Model {
    /// This directory's counterpart in another revision: the one at its path, else the one that it was moved from.
    pub fn counterpart<'b>(&self, directory: &Directory, base: &'b Model) -> Option<&'b Directory> {
        base.get(directory.path()).or_else(|| {
            let names = |directory: &Directory| -> BTreeSet<String> {
                let blocks = directory
                    .module
                    .declared("resource")
                    .chain(directory.module.declared("module"));
                blocks
                    .filter_map(|item| Some(item.block.labels.last()?.text.clone()))
                    .collect()
            };
            let ours = names(directory);
            let gone = base
                .directories
                .values()
                .filter(|old| old.kind == directory.kind && self.get(old.path()).is_none());
            let overlap = |old: &'b Directory| {
                (
                    names(old).intersection(&ours).count(),
                    path::name(old.path()) == path::name(directory.path()),
                )
            };
            gone.map(|old| (overlap(old), old))
                .filter(|((shared, _), old)| shared * 2 >= names(old).len().max(1))
                .max_by_key(|(likeness, _)| *likeness)
                .map(|(_, old)| old)
        })
    }

    /// Whether a directory, or one that it calls, is not as the base has it.
    pub fn differs(&self, directory: &Directory, base: &Model) -> bool {
        self.closure(directory).iter().any(|ours| {
            base.get(ours.path()).is_none_or(|theirs| {
                !Arc::ptr_eq(&ours.module, &theirs.module)
                    || ours.calls != theirs.calls
                    || self.generates_other_settings(ours, base, theirs)
            })
        })
    }

    /// The folders about which some question has another answer in the base. Nothing if that may hold for any.
    pub fn disturbed<'m>(&'m self, base: &'m Model) -> Option<HashSet<&'m str>> {
        if self.pins().releases != base.pins().releases {
            return None;
        }
        let files: Vec<&str> = self.tree.differences(&base.tree).collect();
        // A Terragrunt unit may include any such file.
        let units_differ = files
            .iter()
            .any(|it| Role::of(it).is_none() && it.trim_end_matches(".json").ends_with(".hcl"));
        let is_same = |ours: &Directory| {
            base.get(ours.path()).is_some_and(|theirs| {
                ours.stands_as(theirs)
                    && (ours.units.is_empty() || !units_differ)
                    && self.pins().naming(ours.path()).len()
                        == base.pins().naming(ours.path()).len()
                    && self.engine_bounds(ours) == base.engine_bounds(theirs)
            })
        };
        let changed = self
            .directories
            .par_iter()
            .filter(|(_, it)| !is_same(it))
            .map(|(path, _)| path.as_str());
        let mut changed: Vec<&str> = changed.collect();
        changed.extend(
            base.directories
                .keys()
                .map(String::as_str)
                .filter(|path| self.get(path).is_none()),
        );
        let mut folders: HashSet<&str> = files.into_iter().map(path::parent).collect();
        for model in [self, base] {
            let above = changed
                .iter()
                .filter_map(|path| model.get(path))
                .flat_map(|it| model.above(it));
            let above: BTreeSet<&str> = above.map(Directory::path).collect();
            let below = above
                .into_iter()
                .filter_map(|path| model.get(path))
                .flat_map(|it| model.closure(it));
            folders.extend(below.map(Directory::path));
        }
        Some(folders)
    }
}

impl Directory {
    /// Whether it has the same files, and the same place among the others.
    fn stands_as(&self, other: &Self) -> bool {
        let tests = |it: &Self| {
            it.tests
                .iter()
                .map(|test| Arc::as_ptr(&test.file))
                .collect::<Vec<_>>()
        };
        Arc::ptr_eq(&self.module, &other.module)
            && (self.kind, self.doubtful, self.called_by_url)
                == (other.kind, other.doubtful, other.called_by_url)
            && (&self.calls, &self.callers, &self.units)
                == (&other.calls, &other.callers, &other.units)
            && self.hidden_callers == other.hidden_callers
            && tests(self) == tests(other)
    }
}
