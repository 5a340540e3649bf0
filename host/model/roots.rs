//! Sorts directories into roots and modules.

use rayon::prelude::*;

use super::{Directory, DirectoryKind, Model, Role};
use crate::syntax::{Block, Expr};
use crate::workspace::path;

const EXAMPLE_FOLDERS: [&str; 9] =
    ["example", "examples", "_example", "_examples", "sample", "samples", "test", "tests", "fixtures"];

impl Model {
    pub(super) fn classify(&mut self) {
        let kinds: Vec<_> = self.directories.par_iter().map(|(_, directory)| self.kind_of(directory)).collect();
        for (directory, (kind, role)) in self.directories.values_mut().zip(kinds) {
            (directory.kind, directory.role) = (kind, role.to_owned());
        }
        // An example is known by what it calls, so this needs the modules sorted first.
        let unnamed_roots = self.directories.par_iter().map(|(_, it)| it).filter(|it| {
            matches!(it.kind, DirectoryKind::Root | DirectoryKind::Published)
                && self.declared_root(it).is_none()
                && !self.facts.modules.is_match(it.path())
        });
        let second_looks: Vec<_> = unnamed_roots
            .map(|directory| (directory.path().to_owned(), self.shows_published_module(directory)))
            .collect();
        for (path, example) in second_looks {
            let Some(directory) = self.directories.get_mut(&path) else { continue };
            if example {
                (directory.kind, directory.role) =
                    (DirectoryKind::Example, "example of a published module, taken to be undeployed".to_owned());
            } else if directory.kind == DirectoryKind::Root && looks_like_module(directory) {
                directory.doubtful = true;
                directory.role = "root, since nothing calls it, though it has required variables and no provider block, lock file or tfvars".to_owned();
            }
        }
    }

    fn declared_root(&self, directory: &Directory) -> Option<&'static str> {
        match () {
            _ if self.facts.roots.is_match(directory.path()) => Some("root, named in `roots`"),
            _ if self.facts.modules.is_match(directory.path()) => None,
            _ if backend(directory).is_some() => Some("root, with a backend"),
            _ => (!directory.units.is_empty()).then_some("root, deployed by Terragrunt"),
        }
    }

    fn kind_of(&self, directory: &Directory) -> (DirectoryKind, &'static str) {
        let here = directory.path();
        let foreign_tests =
            || directory.tests.iter().filter(|test| !directory.module.sources.iter().any(|own| own.path == test.path));
        let really_called = directory
            .callers
            .iter()
            .filter_map(|(caller, _)| self.get(caller))
            .any(|caller| !self.is_example_of(caller, here));
        match self.declared_root(directory) {
            _ if directory.is_installed() && directory.callers.is_empty() => {
                (DirectoryKind::Fragment, "unused copy of a remote module")
            }
            _ if directory.is_installed() => (DirectoryKind::Child, "installed copy of a remote module"),
            _ if !self.facts.roots.is_match(here) && self.is_fragment(directory) => {
                (DirectoryKind::Fragment, "files that other directories link to")
            }
            Some(role) => (DirectoryKind::Root, role),
            None if directory.called_by_url => {
                (DirectoryKind::Published, "published module, called by this repository's own URL")
            }
            None if really_called || !directory.hidden_callers.is_empty() => {
                (DirectoryKind::Child, "child module, called by other code here")
            }
            None if self.facts.modules.is_match(here) => {
                (DirectoryKind::Published, "published module, named in `modules`")
            }
            None if foreign_tests().next().is_some() && directory.callers.is_empty() && in_example_folder(here) => {
                (DirectoryKind::Example, "used only by tests, taken to be undeployed")
            }
            None if !directory.callers.is_empty() || foreign_tests().next().is_some() => {
                (DirectoryKind::Published, "published module, called only by examples or tests")
            }
            None if path::parent(here).split('/').any(|part| part == "modules")
                && !self.calls_as_example(directory) =>
            {
                (DirectoryKind::Published, "published module, uncalled under modules/")
            }
            None => (DirectoryKind::Root, "root, since nothing calls it"),
        }
    }

    /// Only the way from the module to the caller counts, so a whole project may lie in a folder named `test`.
    fn is_example_of(&self, caller: &Directory, module: &str) -> bool {
        let way = path::between(module, caller.path());
        // `test` and its like also name environments, so they count only inside the module or beside it.
        let environment =
            way.split('/').find(|part| *part != "..").is_some_and(|first| !EXAMPLE_FOLDERS.contains(&first));
        let shows = way.split('/').any(|part| part.contains("example") && EXAMPLE_FOLDERS.contains(&part));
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
        let mut called = directory.calls.keys().filter_map(|name| self.called(directory, name));
        called.any(|module| module.kind == DirectoryKind::Published && self.is_example_of(directory, module.path()))
    }

    /// Every file is linked to from elsewhere, and together they use something that they do not declare.
    fn is_fragment(&self, directory: &Directory) -> bool {
        let module = &directory.module;
        let undeclared = |target: &str| {
            ["var.", "local.", "module."].iter().any(|it| target.starts_with(it)) && module.get(target).is_none()
        };
        module.code().all(|source| source.path == source.file.path && self.sharers.contains_key(&source.path))
            && module.references().all.iter().any(|reference| undeclared(&reference.target))
    }

    /// Why a root seems to have more than one state.
    pub fn several_states(&self, root: &Directory) -> Option<&'static str> {
        let workspaces = backend(root).and_then(|backend| backend.body.block("workspaces"));
        let uses_workspace =
            |directory: &&Directory| directory.module.references_to("terraform.workspace").next().is_some();
        let chosen_by_flag = |name: &str| !name.contains(".auto.") && !name.starts_with("terraform.tfvars");
        let chosen_values = root
            .module
            .with_role(Role::Values)
            .filter(|it| path::parent(&it.path) != root.path() || chosen_by_flag(path::name(&it.path)));
        match workspaces {
            Some(block) if block.body.value("name").and_then(Expr::as_str).is_some() => None,
            Some(_) => Some("its backend selects workspaces by tag or prefix"),
            None if self.tree.with_several_states.contains(root.path()) => {
                Some("it has local workspaces or several backend files")
            }
            None if root.units.len() > 1 => Some("several Terragrunt units deploy it"),
            None if backend(root).is_some_and(|it| it.body.value("workspace_key_prefix").is_some()) => {
                Some("its backend has a workspace prefix")
            }
            None if self.closure(root).iter().any(uses_workspace) => Some("it reads `terraform.workspace`"),
            None => (chosen_values.count() > 1).then_some("it has several tfvars files"),
        }
    }
}

fn backend(directory: &Directory) -> Option<&Block> {
    directory
        .module
        .blocks("terraform")
        .find_map(|item| item.block.body.block("backend").or_else(|| item.block.body.block("cloud")))
}

fn in_example_folder(path: &str) -> bool {
    path.split('/').any(|part| EXAMPLE_FOLDERS.contains(&part))
}

fn looks_like_module(directory: &Directory) -> bool {
    let module = &directory.module;
    module.declared("variable").any(|variable| variable.value("default").is_none())
        && module.blocks("provider").next().is_none()
        && !module.sources.iter().any(|source| matches!(source.role, Role::Lock | Role::Values))
}
