//! Which directories a test file runs.

use super::sources::is_local;
use super::{Directory, Model, Role, Source};
use crate::syntax::{Block, Expr};

impl Model {
    pub(super) fn link_tests(&mut self) {
        let mut links: Vec<(String, Source)> = Vec::new();
        for directory in self.directories.values() {
            for test in directory.module.with_role(Role::Test) {
                let runs = test.blocks().filter(|item| item.block.kind == "run");
                let mut subjects: Vec<_> = runs
                    .filter_map(|run| self.subject(directory, run.block))
                    .chain([directory])
                    .map(Directory::path)
                    .collect();
                subjects.sort_unstable();
                subjects.dedup();
                links.extend(
                    subjects
                        .into_iter()
                        .map(|subject| (subject.to_owned(), test.clone())),
                );
            }
        }
        for (path, test) in links {
            if let Some(directory) = self.directories.get_mut(&path) {
                directory.tests.push(test);
            }
        }
    }

    /// The directory that a top-level block of one of `owner`'s tests speaks of.
    pub fn subject<'m>(&'m self, owner: &'m Directory, block: &Block) -> Option<&'m Directory> {
        let Some(module) = block.body.block("module") else {
            return Some(owner);
        };
        let source = module
            .body
            .value("source")
            .and_then(Expr::as_str)
            .filter(|source| is_local(source))?;
        self.get(&self.tree.resolve(owner.path(), source)?)
    }

    /// The directory whose `test` command reads this file.
    pub fn owner_of(&self, test: &Source) -> Option<&Directory> {
        let folders =
            crate::workspace::path::ancestors(&test.path).filter_map(|folder| self.get(folder));
        folders.into_iter().find(|directory| {
            directory
                .module
                .sources
                .iter()
                .any(|source| source.path == test.path)
        })
    }
}
