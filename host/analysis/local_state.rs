//! Recognises a migration that is already applied, from a state file in the checkout.
//!
//! Someone with a local state may apply a change before the default branch has any of it. Compared
//! with that branch, the change would still seem to need a `moved` block.

use crate::model::{Address, Directory, Model, State};
use crate::rules::wit::results::{Edit, Finding, Fix};
use crate::workspace::path;

const DEFAULT_STATE_FILE: &str = "terraform.tfstate";

/// Returns whether the local state already reflects the move that a finding's patch would add.
///
/// That is the case if the state contains the new address and not the old one.
pub(super) fn is_already_applied(model: &Model, directory: &str, finding: &Finding) -> bool {
    let Fix::Patch(patch) = &finding.fix else {
        return false;
    };
    // Only a patch that consists of a single move (a "carry") can be verified this way.
    let [Edit::Carry(carry)] = &patch.edits[..] else {
        return false;
    };
    let Some(root) = model.get(directory) else {
        return false;
    };
    let Some(state) = read_sole_state(model, root) else {
        return false;
    };
    let (Some(from), Some(to)) = (Address::parse(&carry.from), Address::parse(&carry.to)) else {
        return false;
    };

    !state.contains(&from) && state.contains(&to)
}

/// Reads the root's `terraform.tfstate`. Returns `None` if the root may have any other state.
fn read_sole_state(model: &Model, root: &Directory) -> Option<State> {
    let file = model
        .local_states(root)
        .find(|file| path::name(&file.path) == DEFAULT_STATE_FILE)?;

    let is_run_by_terragrunt = !root.units.is_empty();
    if !has_default_backend(root) || is_run_by_terragrunt {
        return None;
    }
    if model.weak_sign_of_several_states(root).is_some() {
        return None;
    }

    let text = file.text().ok()?;
    State::parse(&file.path, text).ok()
}

/// Returns whether the root has no backend, or a local one with no settings.
fn has_default_backend(root: &Directory) -> bool {
    match root.backend() {
        // The label is the backend's type: `backend "local" {}`. A setting such as `path` could put
        // the state elsewhere.
        Some(backend) => backend.label(0) == "local" && backend.body.attributes.is_empty(),
        None => true,
    }
}
