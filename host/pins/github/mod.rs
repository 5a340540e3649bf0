//! Reads the pins (Terraform or OpenTofu version settings) in GitHub workflows, on behalf of
//! `collect`.
//!
//! The version of a setup step applies to the directories in which later steps of the same job run
//! the engine. Here 1.5.7 applies to `envs/prod`:
//!
//! ```yaml
//! - uses: hashicorp/setup-terraform@v3
//!   with: { terraform_version: 1.5.7 }
//! - run: terraform -chdir=envs/prod plan
//! ```

mod context;
mod matrix;

use std::collections::HashSet;

use super::installed::InstalledEngines;
use super::products::ci::{
    CHECKOUT_ACTION, SETUP_ACTIONS, SetupAction, TERRAGRUNT_ACTION, VERSION_MANAGER_VARIABLES,
};
use super::yaml::place_of;
use super::{Notation, Pin, PinScope, ScopedPin, place_of_slice, shell};
use crate::model::{Model, Place};
use crate::syntax::without_bom;
use crate::syntax::yaml::Cursor;
use crate::workspace::path;
use context::JobContext;

/// Adds the pins of a workflow to `found`.
///
/// The locations of pins that a step uses are added to `understood`, so that the plain-text search
/// does not count them again.
pub(super) fn read_pins(
    model: &Model,
    workflow: Cursor,
    found: &mut Vec<ScopedPin>,
    understood: &mut HashSet<Place>,
) {
    for job in workflow.values_at("jobs") {
        for matrix_row in matrix::expand(job.get("strategy.matrix")) {
            let reader = JobReader {
                model,
                context: JobContext {
                    workflow,
                    job,
                    matrix_row,
                },
                checkout: Some(".".to_owned()),
                installed: InstalledEngines::default(),
                found,
                understood,
            };
            reader.read();
        }
    }
}

/// Walks the steps of one job for one matrix row, tracking the installed engines.
struct JobReader<'a, 'd> {
    model: &'a Model,
    context: JobContext<'d>,
    /// The folder of the runner's workspace in which this repository is checked out, if known.
    checkout: Option<String>,
    /// The engines that are installed so far.
    installed: InstalledEngines,
    found: &'a mut Vec<ScopedPin>,
    understood: &'a mut HashSet<Place>,
}

impl<'d> JobReader<'_, 'd> {
    fn read(mut self) {
        // A variable such as `TFENV_TERRAFORM_VERSION` in the `env` of the job or the workflow
        // selects a release without any setup step.
        for variable in VERSION_MANAGER_VARIABLES {
            if let Some(version) = self.context.find_variable(variable.key, None) {
                let engine = variable.engine;
                let pin = self
                    .context
                    .read_pin(version, None, engine, Notation::Tfenv);
                self.installed.add(pin);
            }
        }

        for step in self.context.job.items_at("steps") {
            self.read_step(step);
        }

        self.installed.finish(self.found);
    }

    fn read_step(&mut self, step: Cursor<'d>) {
        if let Some(uses) = step.text_at("uses") {
            // Drop the ref, as in `actions/checkout@v4`. GitHub ignores the case of repository
            // names.
            let action = uses.split('@').next().unwrap_or_default().to_lowercase();
            if action == CHECKOUT_ACTION.name {
                self.read_checkout(step);
            } else if action == TERRAGRUNT_ACTION.name {
                self.read_terragrunt_action(step);
            } else if let Some(setup) = SETUP_ACTIONS.iter().find(|setup| setup.name == action) {
                self.read_setup(step, setup);
            }
        }

        if let Some(script) = step.text_at("run") {
            self.installed.record_script_step();
            self.read_script(step, script);
        }
    }

    /// Records where an `actions/checkout` step puts this repository.
    fn read_checkout(&mut self, step: Cursor<'d>) {
        let folder = step.text_at(CHECKOUT_ACTION.directory).unwrap_or(".");

        if step.get(CHECKOUT_ACTION.repository).is_none() {
            self.checkout = shell::resolve_from_top(folder);
        } else if folder == "." {
            // Another repository takes the place of this one.
            self.checkout = None;
        }
    }

    fn read_setup(&mut self, step: Cursor<'d>, action: &SetupAction) {
        let Some(pin) = self.setup_pin(step, action) else {
            return;
        };

        if step.get("if").is_some() {
            self.installed.add_conditional(pin);
        } else {
            self.installed.replace(pin, self.found);
        }
    }

    /// Reads the version that a setup step installs. If it specifies none, any release is allowed.
    fn setup_pin(&self, step: Cursor<'d>, action: &SetupAction) -> Option<Pin> {
        let engine = action.version.engine;
        if let Some(pin) = self.version_file_pin(step, action) {
            return Some(pin);
        }

        let Some(version) = step.get(action.version.key) else {
            return Some(Pin::open(Some(engine), place_of(step.get("uses")?)));
        };
        let context = &self.context;
        Some(context.read_pin(version, Some(step), engine, Notation::Npm))
    }

    /// Reads the version from the file that a setup step names, if the repository has that file.
    fn version_file_pin(&self, step: Cursor<'d>, action: &SetupAction) -> Option<Pin> {
        let engine = action.version.engine;
        let path = self.resolve_path(step.text_at(action.version_file?)?, step)?;
        let file = self.model.tree.get(&path)?;

        let text = match file.text() {
            Ok(text) => text,
            Err(_) if file.is_unreadable_by_engine() => return None,
            Err(cause) => return Some(Pin::in_unread_file(Some(engine), &path, cause)),
        };

        let version = without_bom(text).trim();
        let place = place_of_slice(&path, text, version);
        Some(Pin::parse(Some(engine), Notation::Npm, version, place))
    }

    /// Links the versions of a Terragrunt action step to the directory in which that step runs.
    fn read_terragrunt_action(&mut self, step: Cursor<'d>) {
        let folder = step.text_at(TERRAGRUNT_ACTION.directory).unwrap_or(".");
        let arguments = step.text_at(TERRAGRUNT_ACTION.command).unwrap_or("plan");
        let script = format!("terragrunt {}", self.context.expand(arguments, step));
        let commands = shell::find_engine_commands(&script, self.resolve_path(folder, step));

        for input in TERRAGRUNT_ACTION.versions {
            let Some(version) = step.get(input.key) else {
                continue;
            };
            let context = &self.context;
            let pin = context.read_pin(version, Some(step), input.engine, Notation::Mise);
            self.understood.insert(pin.place.clone());

            for command in &commands {
                if let Some(scope) = self.scope_in_repository(command) {
                    self.found.push(pin.clone().with_scope(scope));
                }
            }
        }
    }

    /// Links the installed engines to the directories in which a `run` step starts them.
    fn read_script(&mut self, step: Cursor<'d>, script: &str) {
        let folder = self.resolve_path(self.context.working_directory(step), step);
        let script = self.context.expand(script, step);

        for command in shell::find_engine_commands(&script, folder) {
            let scope = self.scope_in_repository(&command);

            for engine in self.installed.iter_mut() {
                // A `terragrunt` command names no engine, so it may run any that is installed.
                if command.engine.is_some() && command.engine != engine.pin.engine {
                    continue;
                }

                engine.is_used = true;
                self.understood.insert(engine.pin.place.clone());
                if let Some(scope) = &scope {
                    self.found
                        .push(engine.pin.clone().with_scope(scope.clone()));
                }
            }
        }
    }

    /// Resolves a path that a step names to a path in the runner's workspace.
    fn resolve_path(&self, path_text: &str, step: Cursor<'d>) -> Option<String> {
        shell::resolve_from_top(&self.context.expand(path_text, step))
    }

    /// Translates where a command runs from the runner's workspace to the repository. Returns
    /// `None` if the command loads no configuration.
    fn scope_in_repository(&self, command: &shell::EngineCommand) -> Option<PinScope> {
        let scope = match command.scope.as_ref()? {
            PinScope::Directory(folder) => match self.folder_in_repository(folder) {
                // A folder that has no code in the repository must be created by the job.
                Some(folder) if has_code(self.model, &folder) => PinScope::Directory(folder),
                _ => PinScope::Unstated,
            },
            PinScope::Units(folder) => match self.folder_in_repository(folder) {
                Some(folder) => PinScope::Units(folder),
                None => PinScope::Unstated,
            },
            PinScope::Unstated => PinScope::Unstated,
        };
        Some(scope)
    }

    fn folder_in_repository(&self, folder: &str) -> Option<String> {
        let checkout = self.checkout.as_deref()?;
        if !path::is_within(folder, checkout) {
            return None;
        }
        Some(path::relative_between(checkout, folder))
    }
}

/// Returns whether a folder contains a module or a Terragrunt unit.
fn has_code(model: &Model, folder: &str) -> bool {
    let resolved_folder = model.tree.resolve(".", folder).unwrap_or_default();
    let unit_file = path::child(&resolved_folder, "terragrunt.hcl");
    model.get(&resolved_folder).is_some() || model.tree.get(&unit_file).is_some()
}
