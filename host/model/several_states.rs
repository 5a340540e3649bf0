//! Tells whether a root's code serves more than one state.

use std::collections::HashSet;

use super::computed::is_loaded_unasked;
use super::{Copies, Directory, Model, Role, Source};
use crate::syntax::{Block, Expr};
use crate::workspace::{File, path};

/// The arguments with which backends name one state. With none of them, `init` is given the rest.
pub(super) const STATE_NAMES: [&str; 7] = [
    "key",
    "prefix",
    "path",
    "address",
    "secret_suffix",
    "schema_name",
    "conn_str",
];
/// A `key` or a `prefix` lies in one of these.
pub(super) const STORES: [&str; 2] = ["bucket", "storage_account_name"];
const BACKEND_ENDINGS: [&str; 5] = [".hcl", ".tfbackend", ".backend", ".conf", ".config"];
/// How they go to a directory that a variable names.
const ANY_DIRECTORY: [&str; 6] = [
    "cd $",
    "cd \"$",
    "-chdir=$",
    "-chdir=\"$",
    "working-directory: $",
    "working-directory: \"$",
];
/// How scripts and pipelines choose a state.
const CHOOSERS: [&str; 5] = [
    "TF_WORKSPACE",
    "workspace select",
    "workspace new",
    "-backend-config",
    "workspace:",
];

impl Model {
    /// Why a root seems to have more than one state.
    pub fn several_states(&self, root: &Directory) -> Option<&'static str> {
        let uses_workspace = |directory: &&Directory| {
            directory
                .module
                .references_to("terraform.workspace")
                .next()
                .is_some()
        };
        if root.is_component {
            Some("a stack deploys it")
        } else if root.units.len() > 1 {
            Some("several Terragrunt units deploy it")
        } else if let Some(workspaces) = root
            .backend()
            .and_then(|backend| backend.body.block("workspaces"))
        {
            let has_name = workspaces
                .body
                .value("name")
                .and_then(Expr::as_str)
                .is_some();
            (!has_name).then_some("its backend selects workspaces by tag or prefix")
        } else if self.tree.with_several_states.contains(root.path()) {
            Some("it has local workspaces or several backend files")
        } else if root
            .backend()
            .is_some_and(|backend| backend.body.value("workspace_key_prefix").is_some())
        {
            Some("its backend has a workspace prefix")
        } else if self.closure(root).iter().any(uses_workspace) {
            Some("it reads `terraform.workspace`")
        } else {
            (chosen_values(root).count() > 1).then_some("it has several tfvars files")
        }
    }

    /// Why one state cannot be taken for all of a root's. This takes weaker signs too.
    pub fn may_have_more_states(&self, root: &Directory) -> Option<&'static str> {
        if let Some(sign) = self.several_states(root) {
            return Some(sign);
        }
        if !root.hidden_callers.is_empty() || self.may_have_unknown_units(root) {
            return Some("code that regraft cannot follow may deploy it too");
        }
        if self.has_several_deployments(root) {
            return Some("a runner deploys it more than once");
        }
        if self.local_states(root).count() > 1 {
            return Some("several state files lie in it");
        }
        // Terragrunt gives a unit its backend and its values.
        if let Some(unit) = self.units_of(root).next() {
            return unit.sign_of_copies.map(|copies| match copies {
                Copies::Template => "its Terragrunt unit is a template for stacks",
                Copies::ByEnvironment => "the environment chooses its Terragrunt unit's state",
            });
        }
        if root
            .backend()
            .is_some_and(|backend| backend.body.block("workspaces").is_some())
        {
            // It names its one workspace.
            None
        } else if root.backend().is_some_and(is_partial) || self.has_backend_file(root) {
            Some("`init` is given a part of its backend")
        } else if chosen_values(root).next().is_some() || self.has_values_elsewhere(root) {
            Some("a tfvars file that a flag chooses sets its variables")
        } else if has_unset_variable(root) {
            Some("it has a required variable that no file of its own sets")
        } else {
            self.is_run_with_a_chosen_state(root)
                .then_some("a script or a pipeline chooses its workspace or backend")
        }
    }

    fn has_several_deployments(&self, root: &Directory) -> bool {
        let mut runners = HashSet::new();
        let mut own = self
            .deployments
            .iter()
            .filter(|deployment| deployment.directory == root.path());
        own.any(|deployment| deployment.is_repeated || !runners.insert(deployment.runner))
    }

    /// Whether a file of the root names a state, as one for `-backend-config` does.
    fn has_backend_file(&self, root: &Directory) -> bool {
        let is_own = |place: &str| {
            path::ancestors(place)
                .find_map(|folder| self.get(folder))
                .is_some_and(|owner| owner.path() == root.path())
        };
        // Any other backend that a file completes counts as partial already.
        let is_state_name = |name: &str| {
            let is_written = root
                .backend()
                .is_none_or(|backend| backend.body.value(name).is_some());
            is_written && (STATE_NAMES.contains(&name) || STORES.contains(&name))
        };
        let names_a_state = |file: &File| {
            let settings = file
                .body()
                .filter(|body| body.blocks.is_empty())
                .into_iter()
                .flat_map(|body| &body.attributes);
            settings
                .filter(|setting| setting.value.as_str().is_some())
                .any(|setting| is_state_name(&setting.name))
        };
        let mut files = self.tree.below(root.path());
        files.any(|(place, file)| {
            BACKEND_ENDINGS.iter().any(|ending| place.ends_with(ending))
                && is_own(place)
                && names_a_state(file)
        })
    }

    /// Whether a tfvars file outside the root sets one of its variables, and is not plainly another directory's.
    fn has_values_elsewhere(&self, root: &Directory) -> bool {
        let sets_ours = |values: &Source| {
            names_in(values).any(|name| root.module.get(&format!("var.{name}")).is_some())
        };
        let above = path::ancestors(root.path())
            .skip(1)
            .filter_map(|folder| self.get(folder));
        self.stray_values
            .iter()
            .chain(above.flat_map(chosen_values))
            .any(sets_ours)
    }

    /// Whether a file in the root, or one that may name the root, chooses a state.
    fn is_run_with_a_chosen_state(&self, root: &Directory) -> bool {
        let runs_commands = |file: &str| {
            let name = path::name(file);
            path::is_yaml(file)
                || [".sh", ".ps1", ".mk", "file", ".envrc"]
                    .iter()
                    .any(|ending| name.ends_with(ending))
        };
        let chooses = |file: &File| {
            let text = file
                .text()
                .unwrap_or_default()
                .replace("workspace: default", "");
            CHOOSERS.iter().any(|words| text.contains(words))
        };
        let choosers = self.state_choosers.get_or_init(|| {
            let scripts = self
                .tree
                .iter()
                .filter(|(path, file)| runs_commands(path) && !file.foreign);
            scripts
                .map(|(_, file)| file)
                .filter(|file| chooses(file))
                .cloned()
                .collect()
        });
        choosers.iter().any(|file| {
            let text = file.text().unwrap_or_default();
            // A script in another directory of code is that directory's.
            let is_anothers = self
                .get(path::parent(&file.path))
                .is_some_and(|owner| owner.path() != ".");
            let may_go_anywhere =
                !is_anothers && ANY_DIRECTORY.iter().any(|words| text.contains(words));
            path::is_within(&file.path, root.path())
                || text.contains(root.path())
                || may_go_anywhere
        })
    }
}

/// The tfvars files that the engine reads only when a flag names them.
fn chosen_values(root: &Directory) -> impl Iterator<Item = &Source> {
    root.module
        .with_role(Role::Values)
        .filter(|values| !is_loaded_unasked(values, root))
}

fn names_in(values: &Source) -> impl Iterator<Item = &str> {
    values.file.body().into_iter().flat_map(|body| {
        // The JSON form reads an object as a block.
        let blocks = body.blocks.iter().map(|block| block.kind.as_str());
        body.attributes
            .iter()
            .map(|attribute| attribute.name.as_str())
            .chain(blocks)
    })
}

fn is_partial(backend: &Block) -> bool {
    let sets = |names: &[&str]| names.iter().any(|name| backend.body.value(name).is_some());
    let is_computed = STATE_NAMES
        .iter()
        .chain(&STORES)
        .filter_map(|name| backend.body.value(name))
        .any(|value| !value.is_literal());
    let is_whole = backend.label(0) == "local"
        || (sets(&STATE_NAMES) && (sets(&STORES) || !sets(&["key", "prefix"])));
    is_computed || !is_whole
}

/// A secret is kept out of the files even where there is one state, so it is no sign.
fn has_unset_variable(root: &Directory) -> bool {
    let set: Vec<&str> = root
        .module
        .with_role(Role::Values)
        .flat_map(names_in)
        .collect();
    root.module.declared("variable").any(|variable| {
        let is_secret = variable.value("sensitive").and_then(Expr::as_bool) == Some(true);
        variable.value("default").is_none() && !is_secret && !set.contains(&variable.block.label(0))
    })
}
