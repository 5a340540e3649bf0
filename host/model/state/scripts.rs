//! Finds the scripts and pipelines that choose a workspace or a backend for a root.

use std::sync::Arc;

use crate::model::{Directory, Model};
use crate::workspace::{File, Tree, path};

/// The endings of files that run commands. `file` stands for `Makefile`, `Jenkinsfile` and so on.
const SCRIPT_ENDINGS: [&str; 5] = [".sh", ".ps1", ".mk", "file", ".envrc"];

/// The words with which scripts and pipelines choose a state.
const CHOOSES_STATE: [&str; 5] = [
    "TF_WORKSPACE",
    "workspace select",
    "workspace new",
    "-backend-config",
    "workspace:",
];

/// The words with which they enter a directory that a variable names.
const ENTERS_ANY_DIRECTORY: [&str; 6] = [
    "cd $",
    "cd \"$",
    "-chdir=$",
    "-chdir=\"$",
    "working-directory: $",
    "working-directory: \"$",
];

/// Returns whether a script or a pipeline that may run the root chooses a state.
pub(super) fn is_run_with_chosen_state(model: &Model, root: &Directory) -> bool {
    let scripts = model
        .state_choosers
        .get_or_init(|| find_state_choosers(&model.tree));
    scripts.iter().any(|script| may_run(model, script, root))
}

fn find_state_choosers(tree: &Tree) -> Vec<Arc<File>> {
    let mut scripts = Vec::new();
    for (path, file) in tree.iter() {
        if runs_commands(path) && !file.foreign && chooses_state(file) {
            scripts.push(file.clone());
        }
    }
    scripts
}

fn runs_commands(file: &str) -> bool {
    let name = path::name(file);
    path::is_yaml(file) || SCRIPT_ENDINGS.iter().any(|ending| name.ends_with(ending))
}

fn chooses_state(script: &File) -> bool {
    // The default workspace is the one that a root uses anyway.
    let text = script.text().unwrap_or_default();
    let text = text.replace("workspace: default", "");
    CHOOSES_STATE.iter().any(|words| text.contains(words))
}

/// Returns whether a script lies in the root, names the root, or may enter any directory.
fn may_run(model: &Model, script: &File, root: &Directory) -> bool {
    let text = script.text().unwrap_or_default();
    if path::is_within(&script.path, root.path()) || text.contains(root.path()) {
        return true;
    }

    // A script in another directory of code serves only that directory.
    let folder = path::parent(&script.path);
    if folder != "." && model.get(folder).is_some() {
        return false;
    }

    let mut ways_to_enter = ENTERS_ANY_DIRECTORY.iter();
    ways_to_enter.any(|words| text.contains(words))
}
