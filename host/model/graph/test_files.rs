//! Links each Terraform test file to the directories that it runs.
//!
//! A test runs its *owner*, the directory in which `terraform test` reads it. A `run` block can
//! select another directory instead:
//!
//! ```hcl
//! run "setup" {
//!   module {
//!     source = "./tests/setup"
//!   }
//! }
//! ```

use std::collections::{BTreeMap, BTreeSet};

use crate::model::{Directory, Model, ModuleFile, Role, source_text};
use crate::syntax::Block;
use crate::workspace::path;

impl Model {
    /// Returns the directory that a top-level block of a test file runs: `owner`, unless a nested
    /// `module` block names another. Returns `None` if that module is not local.
    pub fn tested_directory<'m>(
        &'m self,
        owner: &'m Directory,
        block: &Block,
    ) -> Option<&'m Directory> {
        let Some(module) = block.body.block("module") else {
            return Some(owner);
        };

        let source = module.body.value("source")?.as_str()?;
        if !source_text::is_local(source) {
            return None;
        }
        self.get(&self.tree.resolve(owner.path(), source)?)
    }

    /// Returns the directory whose `test` command reads this file.
    pub fn test_owner(&self, test: &ModuleFile) -> Option<&Directory> {
        path::ancestors(&test.path)
            .filter_map(|folder| self.get(folder))
            .find(|directory| directory.module.file(&test.path).is_some())
    }
}

/// Fills in `tests` for every directory.
pub(super) fn link_tests(model: &mut Model) {
    let mut tests_by_directory: BTreeMap<String, Vec<ModuleFile>> = BTreeMap::new();
    for owner in model.directories.values() {
        for test in owner.module.with_role(Role::Test) {
            for path in find_tested_directories(model, owner, test) {
                let tests = tests_by_directory.entry(path.to_owned()).or_default();
                tests.push(test.clone());
            }
        }
    }

    for (path, tests) in tests_by_directory {
        if let Some(directory) = model.directories.get_mut(&path) {
            directory.tests = tests;
        }
    }
}

/// Returns the paths of `owner` and of each directory that a `run` block of its test names.
fn find_tested_directories<'m>(
    model: &'m Model,
    owner: &'m Directory,
    test: &ModuleFile,
) -> BTreeSet<&'m str> {
    let mut paths = BTreeSet::from([owner.path()]);
    for item in test.blocks() {
        if item.block.kind == "run"
            && let Some(subject) = model.tested_directory(owner, item.block)
        {
            paths.insert(subject.path());
        }
    }
    paths
}
