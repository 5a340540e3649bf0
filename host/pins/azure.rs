//! Reads the pins (Terraform version settings) in Azure Pipelines files, on behalf of `collect`.
//!
//! The version of an installer task applies to the directories in which later steps run Terraform:
//!
//! ```yaml
//! - task: TerraformInstaller@1
//!   inputs: { terraformVersion: 1.5.7 }
//! - script: terraform plan
//!   workingDirectory: envs/prod
//! ```

use super::installed::InstalledEngines;
use super::products::ci::AZURE;
use super::unread::contains_any;
use super::yaml::place_of;
use super::{Notation, Pin, ScopedPin, shell};
use crate::syntax::yaml::Cursor;
use crate::workspace::File;

/// The maximum nesting depth at which steps are searched for. Stages contain jobs, and a deployment
/// job nests its steps three keys deeper.
const MAX_DEPTH: usize = 10;
/// The maximum number of nodes to visit. YAML aliases can expand a small file into a large tree.
const MAX_VISITS: usize = 10_000;

/// Guesses whether a YAML file is an Azure pipeline.
///
/// A pipeline may have any name, so this checks for a typical path and then for the installer task.
pub(super) fn may_be_pipeline(path: &str, file: &File) -> bool {
    let is_at_top = !path.contains('/');
    if !is_at_top && !contains_any(&path.to_lowercase(), AZURE.path_parts) {
        return false;
    }

    let text = file.text().unwrap_or_default();
    text.contains(AZURE.installer_task)
}

/// Adds the pins of a pipeline to `found`.
pub(super) fn read_pins(pipeline: Cursor, found: &mut Vec<ScopedPin>) {
    let mut reader = PipelineReader {
        scopes: Vec::new(),
        visits: 0,
        found,
    };
    reader.visit(pipeline);
}

/// A visitor that searches a pipeline for lists of steps and collects their pins.
struct PipelineReader<'a, 'd> {
    /// The ancestors of the current node, innermost last. Each may define variables.
    scopes: Vec<Cursor<'d>>,
    visits: usize,
    found: &'a mut Vec<ScopedPin>,
}

impl<'d> PipelineReader<'_, 'd> {
    /// Reads each list of steps in or below a node.
    fn visit(&mut self, node: Cursor<'d>) {
        if self.scopes.len() > MAX_DEPTH || self.visits == MAX_VISITS {
            return;
        }
        self.visits += 1;
        self.scopes.push(node);

        if let Some(steps) = node.get("steps") {
            self.read_steps(steps);
        } else {
            for child in node.items().into_iter().chain(node.values()) {
                // Only scalars have text, so this descends into mappings and lists.
                if child.text().is_none() {
                    self.visit(child);
                }
            }
        }

        self.scopes.pop();
    }

    /// Links each installed version to the directories in which later steps run Terraform.
    fn read_steps(&mut self, steps: Cursor<'d>) {
        let mut installed = InstalledEngines::default();

        for step in steps.items() {
            // Test for the installer first: `TerraformInstaller@1` also contains `Terraform`, by
            // which `find_commands` recognises a task that runs the engine.
            if task_name(step).contains(AZURE.installer_task) {
                let pin = self.installer_pin(step);
                if step.get("condition").is_some() {
                    installed.add_conditional(pin);
                } else {
                    installed.replace(pin, self.found);
                }
                continue;
            }

            if AZURE.script_keys.iter().any(|key| step.get(key).is_some()) {
                installed.record_script_step();
            }
            for engine in installed.iter_mut() {
                for command in self.find_commands(step) {
                    engine.is_used = true;
                    if let Some(scope) = command.scope {
                        self.found.push(engine.pin.clone().with_scope(scope));
                    }
                }
            }
        }

        installed.finish(self.found);
    }

    /// Reads the version that an installer task installs. If it specifies none, any release is
    /// allowed.
    fn installer_pin(&self, step: Cursor<'d>) -> Pin {
        let engine = Some(AZURE.version.engine);
        let Some(version_input) = step.get(AZURE.version.key) else {
            return Pin::open(engine, place_of(step.get("task").unwrap_or(step)));
        };

        let version = self.follow_variable(version_input).unwrap_or(version_input);
        Pin::from_yaml(version, engine, Notation::Constraint)
    }

    /// Finds where a step runs an engine, as a task or in a script.
    fn find_commands(&self, step: Cursor<'d>) -> Vec<shell::EngineCommand> {
        let script = if task_name(step).contains(AZURE.engine_task) {
            let command = step.text_at("inputs.command").unwrap_or("init");
            format!("terraform {command}")
        } else {
            let script = AZURE.script_keys.iter().find_map(|key| step.text_at(key));
            self.expand(script.unwrap_or_default())
        };

        let folder = step
            .text_at("workingDirectory")
            .or_else(|| step.text_at("inputs.workingDirectory"))
            .unwrap_or(".");
        shell::find_engine_commands(&script, shell::resolve_from_top(&self.expand(folder)))
    }

    /// Replaces each `$(NAME)` with the variable's value, or with a placeholder if it is unknown.
    fn expand(&self, text: &str) -> String {
        let mut text = text.to_owned();
        for variable in AZURE.checkout_variables {
            // `shell` resolves `$CI_PROJECT_DIR` to the repository root.
            text = text.replace(variable, "$CI_PROJECT_DIR");
        }

        // Every piece but the first starts with a name: `a/$(ENV)/b` splits into `a/` and `ENV)/b`.
        let mut pieces = text.split("$(");
        let mut expanded = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let (name, after) = piece.split_once(')').unwrap_or(("", piece));
            let value = self.find_variable(name).and_then(Cursor::text);
            expanded.push_str(value.unwrap_or(shell::UNKNOWN_VALUE));
            expanded.push_str(after);
        }
        expanded
    }

    /// Finds the variable that a value names, if the value is one `$(NAME)`.
    fn follow_variable(&self, value: Cursor<'d>) -> Option<Cursor<'d>> {
        let name = value.text()?.strip_prefix("$(")?.strip_suffix(')')?;
        self.find_variable(name)
    }

    fn find_variable(&self, name: &str) -> Option<Cursor<'d>> {
        self.scopes
            .iter()
            .rev()
            .find_map(|scope| find_own_variable(*scope, name))
    }
}

/// Finds a variable under a node's `variables`, which is a mapping or a list of names and values.
fn find_own_variable<'d>(scope: Cursor<'d>, name: &str) -> Option<Cursor<'d>> {
    let variables = scope.get("variables")?;
    if let Some(value) = variables.get(name) {
        return Some(value);
    }

    let variable = variables
        .items()
        .into_iter()
        .find(|item| item.text_at("name") == Some(name))?;
    variable.get("value")
}

fn task_name(step: Cursor<'_>) -> &str {
    step.text_at("task").unwrap_or_default()
}
