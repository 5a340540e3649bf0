//! Sorts directories into roots and modules.

use rayon::prelude::*;

use super::{Directory, DirectoryKind, Model, Role};
use crate::syntax::Block;
use crate::workspace::path;

const EXAMPLE_FOLDERS: [&str; 9] = [
    "example",
    "examples",
    "_example",
    "_examples",
    "sample",
    "samples",
    "test",
    "tests",
    "fixtures",
];
/// How many of the folders on the way to the top may be a part of the project, outside git.
const NEAREST_FOLDERS: usize = 3;

impl Model {
    pub(super) fn classify(&mut self) {
        let kinds: Vec<_> = self
            .directories
            .par_iter()
            .map(|(_, directory)| self.kind_of(directory))
            .collect();
        for (directory, (kind, role)) in self.directories.values_mut().zip(kinds) {
            (directory.kind, directory.role) = (kind, role.to_owned());
        }
        // An example is known by what it calls, so this needs the modules sorted first.
        let unnamed_roots = self.directories.par_iter().map(|(_, it)| it).filter(|it| {
            matches!(it.kind, DirectoryKind::Root | DirectoryKind::Published)
                && self.declared_root(it).is_none()
                && !self.facts.modules.is_match(it.path())
        });
        let has_sure_root = self
            .directories
            .values()
            .any(|directory| self.is_sure_root(directory));
        let second_looks: Vec<_> = unnamed_roots
            .map(|directory| {
                let path = directory.path().to_owned();
                (
                    path,
                    self.shows_published_module(directory),
                    self.may_be_called_from_outside(directory, has_sure_root),
                )
            })
            .collect();
        for (path, example, may_be_called) in second_looks {
            let Some(directory) = self.directories.get_mut(&path) else {
                continue;
            };
            if example {
                (directory.kind, directory.role) = (
                    DirectoryKind::Example,
                    "example of a published module, taken to be undeployed".to_owned(),
                );
            } else if directory.kind == DirectoryKind::Root && looks_like_module(directory) {
                directory.doubtful = true;
                directory.role = "root, since nothing calls it, though it has required variables and no provider block, lock file or tfvars".to_owned();
            } else if directory.kind == DirectoryKind::Root && may_be_called {
                directory.doubtful = true;
                directory.role =
                    "root, since nothing here calls it, though outside git its callers may lie above the paths given"
                        .to_owned();
            }
        }
    }

    fn declared_root(&self, directory: &Directory) -> Option<&'static str> {
        match () {
            _ if self.facts.roots.is_match(directory.path()) => Some("root, named in `roots`"),
            _ if self.facts.modules.is_match(directory.path()) => None,
            _ if directory.backend().is_some() => Some("root, with a backend"),
            _ if directory.is_component => Some("root, deployed as a stack's component"),
            _ => (!directory.units.is_empty()).then_some("root, deployed by Terragrunt"),
        }
    }

    fn kind_of(&self, directory: &Directory) -> (DirectoryKind, &'static str) {
        let here = directory.path();
        let foreign_tests = || {
            directory.tests.iter().filter(|test| {
                !directory
                    .module
                    .sources
                    .iter()
                    .any(|own| own.path == test.path)
            })
        };
        let really_called = directory
            .callers
            .iter()
            .filter_map(|(caller, _)| self.get(caller))
            .any(|caller| !self.is_example_of(caller, here));
        match self.declared_root(directory) {
            _ if directory.is_installed() && directory.callers.is_empty() => {
                (DirectoryKind::Fragment, "unused copy of a remote module")
            }
            _ if directory.is_installed() => {
                (DirectoryKind::Child, "installed copy of a remote module")
            }
            _ if !self.facts.roots.is_match(here) && self.is_fragment(directory) => (
                DirectoryKind::Fragment,
                "files that other directories link to",
            ),
            Some(role) => (DirectoryKind::Root, role),
            None if directory.called_by_url => (
                DirectoryKind::Published,
                "published module, called by this repository's own URL",
            ),
            // Its calls must be judged, and nothing above it would do that.
            None if directory.laid_over.is_some() && !directory.calls.is_empty() => (
                DirectoryKind::Root,
                "root, whose files Terragrunt lays over its source",
            ),
            None if really_called
                || directory.called_by_faulty_code
                || directory.laid_over.is_some() =>
            {
                (
                    DirectoryKind::Child,
                    "child module, called by other code here",
                )
            }
            None if self.facts.modules.is_match(here) => (
                DirectoryKind::Published,
                "published module, named in `modules`",
            ),
            None if foreign_tests().next().is_some()
                && directory.callers.is_empty()
                && in_example_folder(here) =>
            {
                (
                    DirectoryKind::Example,
                    "used only by tests, taken to be undeployed",
                )
            }
            None if !directory.callers.is_empty() || foreign_tests().next().is_some() => (
                DirectoryKind::Published,
                "published module, called only by examples or tests",
            ),
            None if self.lies_under_modules(directory) && !self.calls_as_example(directory) => (
                DirectoryKind::Published,
                "published module, uncalled under modules/",
            ),
            None => (DirectoryKind::Root, "root, since nothing calls it"),
        }
    }

    /// Only the way from the module to the caller counts, so a whole project may lie in a folder named `test`.
    fn is_example_of(&self, caller: &Directory, module: &str) -> bool {
        let way = path::between(module, caller.path());
        // `test` and its like also name environments, so they count only inside the module or beside it.
        let environment = way
            .split('/')
            .find(|part| *part != "..")
            .is_some_and(|first| !EXAMPLE_FOLDERS.contains(&first));
        let shows = way
            .split('/')
            .any(|part| part.contains("example") && EXAMPLE_FOLDERS.contains(&part));
        self.declared_root(caller).is_none() && in_example_folder(&way) && (shows || !environment)
    }

    fn calls_as_example(&self, directory: &Directory) -> bool {
        directory
            .calls
            .keys()
            .filter_map(|name| self.called(directory, name))
            .any(|called| self.is_example_of(directory, called.path()))
    }

    fn shows_published_module(&self, directory: &Directory) -> bool {
        let mut called = directory
            .calls
            .keys()
            .filter_map(|name| self.called(directory, name));
        called.any(|module| {
            module.kind == DirectoryKind::Published && self.is_example_of(directory, module.path())
        })
    }

    /// Every file is linked to from elsewhere, and together they use something that they do not declare.
    fn is_fragment(&self, directory: &Directory) -> bool {
        let module = &directory.module;
        let undeclared = |target: &str| {
            ["var.", "local.", "module."]
                .iter()
                .any(|it| target.starts_with(it))
                && module.get(target).is_none()
        };
        module.code().all(|source| {
            source.path == source.file.path && self.sharers.contains_key(&source.path)
        }) && module
            .references()
            .all
            .iter()
            .any(|reference| undeclared(&reference.target))
    }

    /// Whether it lies under a folder named `modules`. Without git, the top itself may.
    fn lies_under_modules(&self, directory: &Directory) -> bool {
        let above = self.tree.folders_above.as_deref().unwrap_or_default();
        let nearest = above[above.len().saturating_sub(NEAREST_FOLDERS)..].join("/");
        let whole = path::clean(&format!("{nearest}/{}", directory.path()));
        path::parent(&whole)
            .split('/')
            .any(|part| part == "modules")
    }

    /// Without git nothing marks the top of a project, so the callers of a directory may lie outside what was read.
    /// A sure root shows that the top is high enough for the directories beside it.
    fn may_be_called_from_outside(&self, directory: &Directory, has_sure_root: bool) -> bool {
        self.tree.folders_above.is_some()
            && !self.is_sure_root(directory)
            && (directory.path() == "." || !has_sure_root)
    }

    fn is_sure_root(&self, directory: &Directory) -> bool {
        self.declared_root(directory).is_some() || is_set_up_to_run(directory)
    }
}

impl Directory {
    /// False for a root that only a stack runs, or only Terragrunt as a part of another.
    pub fn runs_by_itself(&self) -> bool {
        !self.is_component && self.laid_over.is_none()
    }

    /// Its `backend` or `cloud` block.
    pub fn backend(&self) -> Option<&Block> {
        let mut settings = self.module.blocks("terraform").map(|item| &item.block.body);
        settings.find_map(|settings| {
            settings
                .block("backend")
                .or_else(|| settings.block("cloud"))
        })
    }
}

fn in_example_folder(path: &str) -> bool {
    path.split('/').any(|part| EXAMPLE_FOLDERS.contains(&part))
}

fn looks_like_module(directory: &Directory) -> bool {
    directory
        .module
        .declared("variable")
        .any(|variable| variable.value("default").is_none())
        && !is_set_up_to_run(directory)
}

fn is_set_up_to_run(directory: &Directory) -> bool {
    let module = &directory.module;
    module.blocks("provider").next().is_some()
        || module
            .sources
            .iter()
            .any(|source| matches!(source.role, Role::Lock | Role::Values))
}
