//! Tells whether a root's backend names one state, or leaves a part of the name to `init`.

use crate::model::{Directory, Model};
use crate::syntax::Block;
use crate::workspace::{File, path};

/// The arguments with which backends name one state.
const STATE_NAMES: [&str; 7] = [
    "key",
    "prefix",
    "path",
    "address",
    "secret_suffix",
    "schema_name",
    "conn_str",
];

/// The arguments that name the store in which a `key` or a `prefix` lies.
const STORES: [&str; 2] = ["bucket", "storage_account_name"];

/// The argument that names the part of an Azure storage account in which a `key` lies.
const CONTAINER: &str = "container_name";

/// The usual endings of a file for `-backend-config`.
const BACKEND_FILE_ENDINGS: [&str; 5] = [".hcl", ".tfbackend", ".backend", ".conf", ".config"];

/// Returns the arguments of a backend that have a part in the name of its state.
pub fn state_name_arguments() -> impl Iterator<Item = &'static str> {
    STATE_NAMES.into_iter().chain(STORES).chain([CONTAINER])
}

/// Returns whether a `backend` block leaves a part of its state's name out, or computes one.
pub(super) fn is_partial(backend: &Block) -> bool {
    let mut values = state_name_arguments().filter_map(|name| backend.body.value(name));
    if values.any(|value| !value.is_literal()) {
        return true;
    }

    // The local backend has a default path.
    if backend.label(0) == "local" {
        return false;
    }

    let lacks_store = sets_any(backend, &["key", "prefix"]) && !sets_any(backend, &STORES);
    lacks_store || !sets_any(backend, &STATE_NAMES)
}

/// Returns whether the root has a file that names a state, as one for `-backend-config` does.
pub(super) fn has_backend_file(model: &Model, root: &Directory) -> bool {
    for (path, file) in model.tree.below(root.path()) {
        if has_backend_file_ending(path) && belongs_to(model, path, root) && names_state(file, root)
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
    let mut endings = BACKEND_FILE_ENDINGS.iter();
    endings.any(|ending| path.ends_with(ending))
}

/// Returns whether `root` is the nearest directory of code above a file.
fn belongs_to(model: &Model, file: &str, root: &Directory) -> bool {
    match path::ancestors(file).find_map(|folder| model.get(folder)) {
        Some(owner) => owner.path() == root.path(),
        None => false,
    }
}

/// Returns whether a file holds only arguments, and one of them sets a part of a state's name.
fn names_state(file: &File, root: &Directory) -> bool {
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

        // With a backend, only a file that replaces one of its arguments counts. A backend that
        // a file completes counts as partial already.
        let backend = root.backend();
        if backend.is_none_or(|backend| backend.body.value(name).is_some()) {
            return true;
        }
    }
    false
}
