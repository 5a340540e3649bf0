//! Refuses patches that write outside a git sparse checkout.
//!
//! `expand` runs this check on each edit set. A file written into an excluded folder would be the
//! only file there, and git would not add it.

use std::collections::BTreeSet;

use super::{EditSet, Refusal};
use crate::model::{MIGRATIONS_FILE, Role};
use crate::report::RefusalKind;
use crate::workspace::{Tree, path};

/// Refuses an edit set that changes or creates a file which the sparse checkout excludes.
pub(super) fn require_checked_out(tree: &Tree, edit_set: &EditSet) -> Result<(), Refusal> {
    if tree.left_out.is_empty() {
        return Ok(());
    }

    let files = changed_paths(edit_set);
    let mut folders = BTreeSet::new();
    for file in &files {
        if is_outside_checkout(tree, file) {
            folders.insert(path::parent(file));
        }
    }
    if folders.is_empty() {
        return Ok(());
    }

    Err(Refusal::new(
        RefusalKind::OutOfScope,
        format!(
            "It must also change what this sparse checkout leaves out, in {}.",
            Vec::from_iter(folders).join(", ")
        ),
        "Check that out with `git sparse-checkout add`.",
    ))
}

/// Lists the path of every file that an edit set changes or creates.
fn changed_paths(edit_set: &EditSet) -> Vec<String> {
    let mut files = Vec::new();

    for splice in &edit_set.splices {
        files.push(splice.place.path.clone());
    }
    for constraint in &edit_set.raised_constraints {
        files.push(constraint.place.path.clone());
    }
    for pin in &edit_set.raised_pins {
        files.push(pin.place.path.clone());
    }
    for file in &edit_set.new_files {
        files.push(file.path.clone());
    }
    for appendix in &edit_set.appendices {
        files.push(appendix.path.clone());
    }
    for generated in &edit_set.generated_blocks {
        files.push(path::child(&generated.directory, MIGRATIONS_FILE));
    }

    files
}

/// Returns whether the sparse checkout excludes a file. A new file counts as excluded if a code
/// file in the same folder is.
fn is_outside_checkout(tree: &Tree, file: &str) -> bool {
    if tree.get(file).is_some() {
        return tree.left_out.contains(file);
    }

    tree.files_directly_in(path::parent(file))
        .any(|(neighbour, _)| tree.left_out.contains(neighbour) && is_code(neighbour))
}

fn is_code(file: &str) -> bool {
    Role::from_path(file).is_some() || path::is_yaml(file) || file.ends_with(".hcl")
}
