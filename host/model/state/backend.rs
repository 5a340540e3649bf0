//! Detects whether a root's backend identifies exactly one state.
//!
//! A *partial* backend leaves part of the state's location to `init -backend-config`, which
//! suggests that the root has several states. `several_states` uses these checks. For example, this
//! backend is partial because it has no `key`:
//!
//! ```hcl
//! backend "s3" {
//!   bucket = "states"
//! }
//! ```

use crate::model::{Directory, Model};
use crate::syntax::Block;
use crate::workspace::{File, path};

/// The arguments that identify a state, across the different backend types.
const STATE_NAMES: [&str; 7] = [
    "key",
    "prefix",
    "path",
    "address",
    "secret_suffix",
    "schema_name",
    "conn_str",
];

/// The arguments that name the storage containing a `key` or a `prefix`.
const STORES: [&str; 2] = ["bucket", "storage_account_name"];

/// The argument that names the container within an Azure storage account.
const CONTAINER: &str = "container_name";

/// The usual endings of a file for `-backend-config`.
const BACKEND_FILE_ENDINGS: [&str; 5] = [".hcl", ".tfbackend", ".backend", ".conf", ".config"];

/// Returns the names of all backend arguments that contribute to the location of the state.
pub fn state_name_arguments() -> impl Iterator<Item = &'static str> {
    STATE_NAMES.into_iter().chain(STORES).chain([CONTAINER])
}

/// Returns whether a `backend` block omits or computes part of its state's location.
pub(super) fn is_partial(backend: &Block) -> bool {
    if state_name_arguments()
        .filter_map(|name| backend.body.value(name))
        .any(|value| !value.is_literal())
    {
        return true;
    }

    // The local backend has a default path.
    if backend.label(0) == "local" {
        return false;
    }

    // A `key` or a `prefix` locates a state only together with its bucket or storage account.
    let lacks_store = sets_any(backend, &["key", "prefix"]) && !sets_any(backend, &STORES);
    lacks_store || !sets_any(backend, &STATE_NAMES)
}

/// Returns whether the root has a file that looks like input for `-backend-config`.
pub(super) fn has_backend_file(model: &Model, root: &Directory) -> bool {
    for (path, file) in model.tree.files_below(root.path()) {
        if has_backend_file_ending(path)
            && belongs_to(model, path, root)
            && sets_state_location(file, root)
        {
            return true;
        }
    }
    false
}

fn sets_any(backend: &Block, names: &[&str]) -> bool {
    names.iter().any(|name| backend.body.value(name).is_some())
}

fn has_backend_file_ending(path: &str) -> bool {
    BACKEND_FILE_ENDINGS
        .iter()
        .any(|ending| path.ends_with(ending))
}

/// Returns whether `root` is the nearest directory of code above a file.
fn belongs_to(model: &Model, file: &str, root: &Directory) -> bool {
    match path::ancestors(file).find_map(|folder| model.get(folder)) {
        Some(owner) => owner.path() == root.path(),
        None => false,
    }
}

/// Returns whether a file contains only arguments, one of which sets part of a state's location.
fn sets_state_location(file: &File, root: &Directory) -> bool {
    let Some(body) = file.body() else {
        return false;
    };
    if !body.blocks.is_empty() {
        return false;
    }

    for setting in &body.attributes {
        let name = setting.name.as_str();
        let is_state_name = state_name_arguments().any(|argument| argument == name);
        if !is_state_name || setting.value.as_str().is_none() {
            continue;
        }

        // If the root has a backend, count only a file that overrides one of its arguments. A
        // backend that needs a file to complete it is already detected by `is_partial`.
        let backend = root.backend();
        if backend.is_none_or(|backend| backend.body.value(name).is_some()) {
            return true;
        }
    }
    false
}
