//! The shell script that takes each root through the state route.

use anyhow::{Result, ensure};

use crate::model::{DirectoryKind, Engine, Model};
use crate::workspace::Workspace;

const OPENING: &str = r#"#!/bin/sh
# Rewrites the state of each root that has stubs, and stops at the first fault. Read it before you run it.
# Nothing else may plan or apply meanwhile, and no older code may run afterwards: it would destroy what was rewritten.
# TF and REGRAFT name other programs to use. Flags for the plan, such as -var-file, go in TF_CLI_ARGS_plan.
set -eu
umask 077

backups=$(mktemp -d "${BACKUP_DIR:-$HOME}/regraft-state.XXXXXX")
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
  cmp -s "$backup" "$rewritten" || "$2" state push "$rewritten"
  "$2" plan -input=false -detailed-exitcode || {
    echo "The plan of $3 is not empty. To go back, restore the old code and run there: $2 state push -force $backup" >&2
    exit 1
  }
)
"#;

pub fn script(model: &Model, workspace: &Workspace) -> Result<String> {
    let roots = model.directories.values().filter(|it| it.kind == DirectoryKind::Root && workspace.covers(it.path()));
    let mut lines = Vec::new();
    let mut number = 0;
    for root in roots.filter(|root| !super::stubs(model, root).is_empty()) {
        let engine = if model.engines_in_use(root, &model.engine_bounds(root)) == [Engine::OpenTofu] {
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
