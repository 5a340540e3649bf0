//! The shell script that takes each root through the state route.

use std::collections::HashSet;

use anyhow::{Result, bail, ensure};

use super::releases::units_behind;
use super::{LEFT_OUT, is_left_out};
use crate::model::{Copies, Directory, DirectoryKind, Engine, Model};
use crate::workspace::Workspace;

const OPENING: &str = r#"#!/bin/sh
# Rewrites the state of each root that has stubs, and stops at the first fault. Read it before you run it.
# Nothing else may plan or apply meanwhile, and no older code may run afterwards: it would destroy what was rewritten.
# TF and REGRAFT name other programs, by name or absolute path. Flags for the plan, such as -var-file, go in TF_CLI_ARGS_plan.
set -eu
umask 077

backups=$(mktemp -d "$(cd "${BACKUP_DIR:-$HOME}" && pwd)/regraft-state.XXXXXX")
echo "Backups are in $backups. They hold secrets, so delete them once you are done."

# migrate NUMBER PROGRAM FOLDER ROOT: the program runs in the folder, and the root holds the code.
migrate() (
  backup=$backups/$1-backup.tfstate
  rewritten=$backups/$1-rewritten.tfstate
  echo "== $3"
  cd "$top/$3"
  "$2" init -input=false >/dev/null
  "$2" state pull >"$backup"
  "${REGRAFT:-regraft}" state rewrite "$backup" --output "$rewritten" --root "$top/$4"
  if cmp -s "$backup" "$rewritten"; then
    way_back="An earlier run rewrote this state, so only that run's backup fits the old code."
    rm "$backup"
  else
    "$2" state push "$rewritten"
    way_back="Its state from before is $backup."
  fi
  status=0
  "$2" plan -input=false -detailed-exitcode || status=$?
  case $status in
    0) exit 0 ;;
    2) echo "The plan of $3 is not empty. Read it before you apply anything." >&2 ;;
    *) echo "The plan of $3 failed. Mend that, and run this script again." >&2 ;;
  esac
  echo "$way_back To go back to the old code, first run 'state push -force BACKUP' in every root that was rewritten." >&2
  exit 1
)
"#;

const TERRAGRUNT: &str = "\"${TERRAGRUNT:-terragrunt}\"";

pub struct Script {
    pub text: String,
    /// What it does not cover, and why.
    pub left_out: Vec<String>,
}

pub fn script(model: &Model, workspace: &Workspace) -> Result<Script> {
    let is_covered = |root: &Directory| {
        workspace.covers(root.path()) || root.units.iter().any(|it| workspace.covers(it))
    };
    let roots = model
        .directories
        .values()
        .filter(|root| root.kind == DirectoryKind::Root && is_covered(root));
    let mut steps = Steps::default();
    for root in roots.filter(|root| !super::stubs(model, root).is_empty()) {
        for (place, why) in model
            .closure(root)
            .iter()
            .flat_map(|directory| &directory.hidden_callers)
        {
            steps.leave_out(place, &format!("it may use the same code, but {why}"));
        }
        if model
            .closure(root)
            .iter()
            .any(|directory| is_left_out(model, directory))
        {
            steps.leave_out(root.display_name(), LEFT_OUT);
        } else if !root.units.is_empty() {
            steps.add_units(model, workspace, root);
        } else if root.runs_by_itself() {
            steps.add_root(model, root);
        }
    }
    let Steps {
        lines,
        left_out,
        states,
        ..
    } = steps;
    if states == 0 {
        ensure!(
            left_out.is_empty(),
            "No state can be rewritten yet.\n{}",
            left_out.join("\n")
        );
        bail!(
            "No root here has stubs. Run `regraft fix --unsafe --set terraform.route=state` first."
        );
    }
    let text = format!(
        "{OPENING}\ntop={}\n{}\n",
        quoted(&workspace.top.to_string_lossy()),
        lines.join("\n")
    );
    Ok(Script { text, left_out })
}

#[derive(Default)]
struct Steps {
    lines: Vec<String>,
    left_out: Vec<String>,
    states: usize,
    generated_stacks: HashSet<String>,
}

impl Steps {
    fn add_root(&mut self, model: &Model, root: &Directory) {
        let is_opentofu = Model::engines_in_use(&model.engine_bounds(root)) == [Engine::OpenTofu];
        if let Some(sign) = model.may_have_more_states(root) {
            self.lines.push(format!(
                "# This root may have several states ({sign}). Run the script for each, with TF_WORKSPACE or TF_CLI_ARGS_init set."
            ));
        }
        self.migrate(
            if is_opentofu {
                "\"${TF:-tofu}\""
            } else {
                "\"${TF:-terraform}\""
            },
            root.path(),
            root,
        );
    }

    fn add_units(&mut self, model: &Model, workspace: &Workspace, root: &Directory) {
        let behind = units_behind(model, &workspace.top, root);
        for unit in model
            .units_of(root)
            .filter(|unit| workspace.covers(root.path()) || workspace.covers(&unit.folder))
        {
            if let Some((_, release)) = behind.iter().find(|(other, _)| other.folder == unit.folder)
            {
                let why = format!(
                    "it {}, and old code would destroy what is rewritten. Raise its `ref` first, and fetch that",
                    release.describe()
                );
                self.leave_out(&unit.folder, &why);
            } else if model.tree.left_out.contains(&unit.file) {
                self.leave_out(&unit.folder, LEFT_OUT);
            } else if unit.sign_of_copies == Some(Copies::Template) || unit.has_unsure_source() {
                self.leave_out(
                    &unit.folder,
                    "which code it runs, or where, cannot be told. Rewrite its state by hand",
                );
            } else {
                if let Some(stack) = unit
                    .stack
                    .as_ref()
                    .filter(|stack| self.generated_stacks.insert((*stack).clone()))
                {
                    self.lines.push(format!(
                        "(cd \"$top\"/{} && {TERRAGRUNT} stack generate)",
                        quoted(stack)
                    ));
                }
                self.migrate(TERRAGRUNT, &unit.folder, root);
            }
        }
    }

    fn migrate(&mut self, program: &str, folder: &str, root: &Directory) {
        self.states += 1;
        self.lines.push(format!(
            "migrate {} {program} {} {}",
            self.states,
            quoted(folder),
            quoted(root.path())
        ));
    }

    fn leave_out(&mut self, place: &str, why: &str) {
        // A line break in a name would end the comment.
        let sentence = format!("Left out {place}: {why}.").replace(char::is_control, " ");
        if !self.left_out.contains(&sentence) {
            self.lines.push(format!("# {sentence}"));
            self.left_out.push(sentence);
        }
    }
}

fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}
