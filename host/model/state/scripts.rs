//! Finds the scripts and CI pipelines that select a workspace or a backend for a root.
//!
//! A command such as `terraform workspace select "$ENV"` suggests that the root has several states,
//! which `several_states` reports. Scripts are only searched for substrings, not parsed.

use std::sync::Arc;

use crate::model::{Directory, Model};
use crate::workspace::{File, Tree, path};

/// The name suffixes of script files. `file` matches `Makefile`, `Jenkinsfile` and so on.
const SCRIPT_ENDINGS: [&str; 5] = [".sh", ".ps1", ".mk", "file", ".envrc"];

/// Substrings that indicate that a script selects a state.
const STATE_SELECTION_PATTERNS: [&str; 5] = [
    "TF_WORKSPACE",
    "workspace select",
    "workspace new",
    "-backend-config",
    "workspace:",
];

/// Substrings that indicate that a script changes to a directory named by a variable.
const COMPUTED_DIRECTORY_PATTERNS: [&str; 6] = [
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
    // Ignore the default workspace, which a root uses anyway.
    let text = script.text().unwrap_or_default();
    let text = text.replace("workspace: default", "");
    STATE_SELECTION_PATTERNS
        .iter()
        .any(|pattern| text.contains(pattern))
}

/// Returns whether a script may run the root: it is inside the root, mentions the root's path, or
/// changes to a computed directory.
fn may_run(model: &Model, script: &File, root: &Directory) -> bool {
    let text = script.text().unwrap_or_default();
    if path::is_within(&script.path, root.path()) || text.contains(root.path()) {
        return true;
    }

    // Assume that a script in another Terraform directory runs only that directory.
    let folder = path::parent(&script.path);
    if folder != "." && model.get(folder).is_some() {
        return false;
    }

    COMPUTED_DIRECTORY_PATTERNS
        .iter()
        .any(|pattern| text.contains(pattern))
}
