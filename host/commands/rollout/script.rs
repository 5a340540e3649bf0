//! Implements `regraft state script`, which generates a shell script that backs up, rewrites,
//! pushes and plans each state that needs new resource types.
//!
//! The script covers the root modules that have *stubs* (see the parent module). It defines a
//! `migrate` function and calls it once for each root or Terragrunt unit:
//!
//! ```text
//! migrate 1 "${TF:-terraform}" 'prod' 'prod'
//! migrate 2 "${TERRAGRUNT:-terragrunt}" 'live/db' 'modules/db'
//! ```

use std::collections::HashSet;

use anyhow::{Result, bail, ensure};

use super::releases::find_units_behind;
use super::{NOT_CHECKED_OUT, find_stubs, is_partly_checked_out};
use crate::model::{Copies, Directory, DirectoryKind, Engine, Model, Unit};
use crate::workspace::{UnreadPath, Workspace};

/// The start of every script. It defines the shell function `migrate`, which the rest calls.
const OPENING: &str = include_str!("script_opening.sh.in");

// The programs to run, as shell expressions that an environment variable can override.
const TERRAFORM: &str = "\"${TF:-terraform}\"";
const OPENTOFU: &str = "\"${TF:-tofu}\"";
const TERRAGRUNT: &str = "\"${TERRAGRUNT:-terragrunt}\"";

/// A generated shell script.
pub(crate) struct Script {
    pub text: String,
    /// A sentence for each root or unit that the script does not cover, with the reason.
    pub left_out: Vec<String>,
}

/// Generates the script for the roots in scope that have stubs. Fails if no state can be rewritten.
pub(crate) fn generate(model: &Model, workspace: &Workspace) -> Result<Script> {
    let mut builder = ScriptBuilder::default();
    for root in model.directories.values() {
        if root.kind == DirectoryKind::Root
            && is_in_scope(root, workspace)
            && !find_stubs(model, root).is_empty()
        {
            builder.add_root(model, workspace, root);
        }
    }

    if builder.state_count == 0 {
        ensure!(
            builder.left_out.is_empty(),
            "No state can be rewritten yet.\n{}",
            builder.left_out.join("\n")
        );
        bail!(
            "No root here has stubs. Run `regraft fix --unsafe --set terraform.route=state` first."
        );
    }

    let repository = shell_quote(&workspace.top.to_string_lossy());
    let body = builder.lines.join("\n");
    Ok(Script {
        text: format!("{OPENING}\ntop={repository}\n{body}\n"),
        left_out: builder.left_out,
    })
}

/// Returns whether the user's paths cover a root, or any of its units.
fn is_in_scope(root: &Directory, workspace: &Workspace) -> bool {
    workspace.covers(root.path()) || root.units.iter().any(|unit| workspace.covers(unit))
}

/// Collects the lines of the script that follow [`OPENING`].
#[derive(Default)]
struct ScriptBuilder {
    lines: Vec<String>,
    left_out: Vec<String>,
    /// How many states the lines so far rewrite.
    state_count: usize,
    /// The Terragrunt stacks that the lines so far generate.
    generated_stacks: HashSet<String>,
}

impl ScriptBuilder {
    /// Adds the commands for a root, or for its Terragrunt units if it has any.
    fn add_root(&mut self, model: &Model, workspace: &Workspace, root: &Directory) {
        let directories = model.with_callees(root);
        for directory in &directories {
            for UnreadPath { path, cause } in &directory.hidden_callers {
                self.leave_out(path, &format!("it may use the same code, but {cause}"));
            }
        }

        if directories
            .iter()
            .any(|called| is_partly_checked_out(model, called))
        {
            self.leave_out(root.display_name(), NOT_CHECKED_OUT);
        } else if !root.units.is_empty() {
            self.add_units(model, workspace, root);
        } else if root.can_run_directly() {
            self.add_standalone_root(model, root);
        }
    }

    /// Adds a root that runs without Terragrunt.
    fn add_standalone_root(&mut self, model: &Model, root: &Directory) {
        let engines = Model::engines_in_use(&model.engine_bounds(root));
        // Use `tofu` only if OpenTofu is the sole engine. The user can override either with `TF`.
        let program = if engines == [Engine::OpenTofu] {
            OPENTOFU
        } else {
            TERRAFORM
        };

        if let Some(sign) = model.weak_sign_of_several_states(root) {
            self.lines.push(format!(
                "# This root may have several states ({sign}). \
                 Run the script for each, with TF_WORKSPACE or TF_CLI_ARGS_init set."
            ));
        }
        self.add_migration(program, root.path(), root);
    }

    /// Adds those of a root's units that are in scope, and are known to run the checkout's code.
    fn add_units(&mut self, model: &Model, workspace: &Workspace, root: &Directory) {
        let units_behind = find_units_behind(model, &workspace.top, root);

        for unit in model.units_of(root) {
            if !workspace.covers(root.path()) && !workspace.covers(&unit.folder) {
                continue;
            }

            let behind = units_behind
                .iter()
                .find(|behind| behind.unit.folder == unit.folder);
            if let Some(behind) = behind {
                // For example: "Left out live/db: it runs the code at `v1`, which lacks the
                // migration, and old code would destroy ...".
                let reason = format!(
                    "it {}, and old code would destroy what is rewritten. \
                     Raise its `ref` first, and fetch that",
                    behind.describe()
                );
                self.leave_out(&unit.folder, &reason);
            } else if model.tree.left_out.contains(&unit.file) {
                self.leave_out(&unit.folder, NOT_CHECKED_OUT);
            } else if unit.sign_of_copies == Some(Copies::Template) || unit.has_unsure_source() {
                let reason =
                    "which code it runs, or where, cannot be told. Rewrite its state by hand";
                self.leave_out(&unit.folder, reason);
            } else {
                self.add_unit(unit, root);
            }
        }
    }

    fn add_unit(&mut self, unit: &Unit, root: &Directory) {
        // The folder of a stack's unit exists only once the stack is generated.
        if let Some(stack) = &unit.stack
            && self.generated_stacks.insert(stack.clone())
        {
            self.lines.push(format!(
                "(cd \"$top\"/{} && {TERRAGRUNT} stack generate)",
                shell_quote(stack)
            ));
        }
        self.add_migration(TERRAGRUNT, &unit.folder, root);
    }

    /// Adds the line that rewrites one state, by running `program` in `folder`.
    fn add_migration(&mut self, program: &str, folder: &str, root: &Directory) {
        self.state_count += 1;
        self.lines.push(format!(
            "migrate {} {program} {} {}",
            self.state_count,
            shell_quote(folder),
            shell_quote(root.path())
        ));
    }

    /// Records that the script skips `name`, and adds a comment with the reason. Ignores
    /// duplicates.
    fn leave_out(&mut self, name: &str, reason: &str) {
        // Replace control characters, since a line break in a name would end the shell comment.
        let sentence = format!("Left out {name}: {reason}.").replace(char::is_control, " ");
        if !self.left_out.contains(&sentence) {
            self.lines.push(format!("# {sentence}"));
            self.left_out.push(sentence);
        }
    }
}

/// Quotes text as one POSIX shell word, so `it's` becomes `'it'\''s'`.
fn shell_quote(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}
