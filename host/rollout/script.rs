//! The shell script that takes each root through the state route.

use anyhow::{Result, ensure};

use crate::model::{DirectoryKind, Engine, Model};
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

pub fn script(model: &Model, workspace: &Workspace) -> Result<String> {
    let roots = model.directories.values().filter(|it| it.kind == DirectoryKind::Root && workspace.covers(it.path()));
    let mut lines = Vec::new();
    let mut number = 0;
    for root in roots.filter(|root| !super::stubs(model, root).is_empty()) {
        let engine = if Model::engines_in_use(&model.engine_bounds(root)) == [Engine::OpenTofu] {
            "\"${TF:-tofu}\""
        } else {
            "\"${TF:-terraform}\""
        };
        let runs: Vec<(&str, &str)> = match &root.units[..] {
            [] => vec![(engine, root.path())],
            units => units.iter().map(|unit| ("\"${TERRAGRUNT:-terragrunt}\"", unit.as_str())).collect(),
        };
        if let Some(sign) = model.several_states(root).filter(|_| root.units.is_empty()) {
            lines.push(format!(
                "# This root seems to have several states ({sign}). Run the script for each, with TF_WORKSPACE set."
            ));
        }
        for (program, folder) in runs {
            number += 1;
            lines.push(format!("migrate {number} {program} {} {}", quoted(folder), quoted(root.path())));
        }
    }
    ensure!(number > 0, "No root here has stubs. Run `regraft fix --unsafe --set terraform.route=state` first.");
    Ok(format!("{OPENING}\ntop={}\n{}\n", quoted(&workspace.top.to_string_lossy()), lines.join("\n")))
}

fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}
