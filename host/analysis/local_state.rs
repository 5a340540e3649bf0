//! A local state shows that a migration is applied, before the default branch has any of it.

use crate::model::{Address, Directory, Model, State};
use crate::rules::wit::results::{Edit, Finding, Fix};
use crate::workspace::path;

/// Whether the finding's patch would carry objects to where the root's one state has them already.
pub fn is_carried_already(model: &Model, directory: &str, finding: &Finding) -> bool {
    let Fix::Patch(patch) = &finding.fix else {
        return false;
    };
    let [Edit::Carry(carry)] = &patch.edits[..] else {
        return false;
    };
    let Some(state) = model
        .get(directory)
        .and_then(|root| only_state(model, root))
    else {
        return false;
    };
    let holds = |address: &str| Address::parse(address).map(|address| state.holds(&address));
    holds(&carry.from) == Some(false) && holds(&carry.to) == Some(true)
}

fn only_state(model: &Model, root: &Directory) -> Option<State> {
    let file = model
        .local_states(root)
        .find(|file| path::name(&file.path) == "terraform.tfstate")?;
    let is_local = root
        .backend()
        .is_none_or(|backend| backend.label(0) == "local" && backend.body.attributes.is_empty());
    if !is_local || !root.units.is_empty() || model.may_have_more_states(root).is_some() {
        return None;
    }
    State::parse(&file.path, file.text().ok()?).ok()
}
