//! Detects whether one root module is deployed to more than one state.
//!
//! Workspaces, Terragrunt units and `-backend-config` all let the same code serve several states,
//! and an import id taken from one state is then wrong for the others. No file declares this
//! explicitly, so the functions here look for evidence, called *signs*. Each sign is returned as a
//! clause for use in a message, such as "it has several tfvars files".

use std::collections::HashSet;

use super::{backend, scripts};
use crate::model::{Copies, Directory, Model, ModuleFile, Role, TopLevelBlock, Unit, terragrunt};
use crate::syntax::{Block, Expr};
use crate::workspace::{File, path};

impl Model {
    /// Returns strong evidence that a root has more than one state, if there is any.
    pub fn strong_sign_of_several_states(&self, root: &Directory) -> Option<&'static str> {
        if root.units.len() > 1 && !root.is_stack_component {
            return Some("several Terragrunt units deploy it");
        }
        self.find_strong_sign_besides_units(root)
    }

    fn find_strong_sign_besides_units(&self, root: &Directory) -> Option<&'static str> {
        if root.is_stack_component {
            return Some("a stack deploys it");
        }

        if let Some(workspaces) = workspaces_block(root) {
            // `workspaces { name = "prod" }` selects exactly one state. `tags` and `prefix` select
            // many.
            return match workspaces.body.value("name").and_then(Expr::as_str) {
                Some(_) => None,
                None => Some("its backend selects workspaces by tag or prefix"),
            };
        }

        if self.tree.with_several_states.contains(root.path()) {
            return Some("it has local workspaces or several backend files");
        }
        if let Some(backend) = root.backend()
            && backend.body.value("workspace_key_prefix").is_some()
        {
            return Some("its backend has a workspace prefix");
        }
        if self.with_callees(root).into_iter().any(reads_workspace) {
            return Some("it reads `terraform.workspace`");
        }
        if tfvars_chosen_by_flag(root).count() > 1 {
            return Some("it has several tfvars files");
        }
        None
    }

    /// Returns any evidence that a root may have more than one state, including weaker signs than
    /// [`Model::strong_sign_of_several_states`] accepts.
    pub fn weak_sign_of_several_states(&self, root: &Directory) -> Option<&'static str> {
        if let Some(sign) = self.strong_sign_of_several_states(root) {
            return Some(sign);
        }
        self.find_weak_sign(root, self.units_of(root).next())
    }

    /// Like [`Model::weak_sign_of_several_states`], but for the single deployment that runs in `folder`.
    /// The root's other Terragrunt units are ignored, since each is a separate deployment.
    pub fn weak_sign_of_several_states_in_deployment(
        &self,
        root: &Directory,
        folder: &str,
    ) -> Option<&'static str> {
        if let Some(sign) = self.find_strong_sign_besides_units(root) {
            return Some(sign);
        }
        self.find_weak_sign(root, self.units_of(root).find(|unit| unit.folder == folder))
    }

    fn find_weak_sign(&self, root: &Directory, unit: Option<&Unit>) -> Option<&'static str> {
        if !root.hidden_callers.is_empty() || terragrunt::may_have_unknown_units(self, root) {
            return Some("code that regraft cannot follow may deploy it too");
        }
        if is_deployed_more_than_once(self, root) {
            return Some("a runner deploys it more than once");
        }
        if self.local_states(root).count() > 1 {
            return Some("several state files lie in it");
        }

        // Terragrunt supplies a unit's backend and variables, so the remaining checks do not apply.
        if let Some(unit) = unit {
            return Some(match unit.sign_of_copies? {
                Copies::Template => "its Terragrunt unit is a template for stacks",
                Copies::ByEnvironment => "the environment chooses its Terragrunt unit's state",
            });
        }

        // A `workspaces` block names a single workspace here. Any other form is a strong sign,
        // which the callers have already checked.
        if workspaces_block(root).is_some() {
            return None;
        }

        if root.backend().is_some_and(backend::is_partial) || backend::has_backend_file(self, root)
        {
            return Some("`init` is given a part of its backend");
        }
        if tfvars_chosen_by_flag(root).next().is_some() || has_tfvars_elsewhere(self, root) {
            return Some("a tfvars file that a flag chooses sets its variables");
        }
        if has_unset_variable(root) {
            return Some("it has a required variable that no file of its own sets");
        }
        if scripts::is_run_with_chosen_state(self, root) {
            return Some("a script or a pipeline chooses its workspace or backend");
        }
        None
    }

    /// Returns the `.tfstate` files in a directory that may contain resource instances.
    pub fn local_states<'m>(&'m self, directory: &'m Directory) -> impl Iterator<Item = &'m File> {
        self.tree
            .files_directly_in(directory.path())
            .filter(|(path, file)| path.ends_with(".tfstate") && may_contain_instances(file))
            .map(|(_, file)| file.as_ref())
    }
}

fn may_contain_instances(state: &File) -> bool {
    match state.text() {
        // In a state, each resource has an `"instances"` key. An unreadable state may have some.
        Ok(text) => text.contains("\"instances\""),
        Err(_) => true,
    }
}

fn workspaces_block(root: &Directory) -> Option<&Block> {
    root.backend()?.body.block("workspaces")
}

fn reads_workspace(directory: &Directory) -> bool {
    directory
        .module
        .references_to("terraform.workspace")
        .next()
        .is_some()
}

/// Returns whether a single runner, such as Atlantis, deploys the root more than once. Two
/// different runners do not count, since they may describe the same state.
fn is_deployed_more_than_once(model: &Model, root: &Directory) -> bool {
    let mut runners = HashSet::new();
    for deployment in &model.deployments {
        if deployment.directory != root.path() {
            continue;
        }
        if deployment.is_repeated || !runners.insert(deployment.runner) {
            return true;
        }
    }
    false
}

/// Returns the tfvars files of a directory that are loaded only with `-var-file`.
fn tfvars_chosen_by_flag(directory: &Directory) -> impl Iterator<Item = &ModuleFile> {
    directory
        .module
        .with_role(Role::Values)
        .filter(|file| !file.is_loaded_automatically(directory.path()))
}

/// Returns whether a tfvars file outside the root sets one of its variables. Files that plainly
/// belong to another directory do not count.
fn has_tfvars_elsewhere(model: &Model, root: &Directory) -> bool {
    // `ancestors` starts with the root's own folder, which `skip(1)` leaves out.
    let folders_above = path::ancestors(root.path()).skip(1);
    let files_above = folders_above
        .filter_map(|folder| model.get(folder))
        .flat_map(tfvars_chosen_by_flag);

    for file in model.stray_values.iter().chain(files_above) {
        for name in assigned_names(file) {
            if root.module.get(&format!("var.{name}")).is_some() {
                return true;
            }
        }
    }
    false
}

/// Returns whether the root has a required variable that none of its tfvars files sets.
fn has_unset_variable(root: &Directory) -> bool {
    let assigned_variables: Vec<&str> = root
        .module
        .with_role(Role::Values)
        .flat_map(assigned_names)
        .collect();

    for variable in root.module.declared("variable") {
        // Skip optional and sensitive variables. Secrets are kept out of tfvars files even when
        // there is only one state.
        if variable.value("default").is_some() || is_sensitive(variable) {
            continue;
        }
        if !assigned_variables.contains(&variable.name()) {
            return true;
        }
    }
    false
}

fn is_sensitive(variable: TopLevelBlock) -> bool {
    variable.value("sensitive").and_then(Expr::as_bool) == Some(true)
}

/// Returns the names of the variables that a tfvars file sets.
fn assigned_names(tfvars: &ModuleFile) -> Vec<&str> {
    let Some(body) = tfvars.file.body() else {
        return Vec::new();
    };

    let mut names = Vec::new();
    for attribute in &body.attributes {
        names.push(attribute.name.as_str());
    }
    // In the JSON form, an object is read as a block.
    for block in &body.blocks {
        names.push(block.kind.as_str());
    }
    names
}
