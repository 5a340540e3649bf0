//! The call graph: which directory calls which, and which directories are roots.
//!
//! Some calls cannot be followed, such as those in a file that does not parse. A patch to a module
//! must reach all its callers, so such a place becomes a *hidden caller* of every directory that it
//! may call.

mod call_cycles;
mod call_paths;
mod calls;
mod classify;
mod computed_source;
mod hidden_callers;
mod outside_callers;
mod possible_callees;
mod terraform_stacks;
mod test_files;
mod traversal;

pub use call_paths::{CallPath, FollowedCall};
pub use calls::CallTarget;
pub(super) use hidden_callers::UnfollowedCalls;
pub(super) use possible_callees::{Callees, callees_of_expression, callees_of_text};
pub use terraform_stacks::LostComponent;

use super::{Model, terragrunt};
use crate::pins;

/// Links the directories of a new model to each other, and classifies them.
pub(super) fn link(model: &mut Model) {
    let mut unfollowed = UnfollowedCalls::default();

    terragrunt::link_units(model, &mut unfollowed);
    terraform_stacks::link_components(model, &mut unfollowed);
    calls::link_calls(model, &mut unfollowed);
    terragrunt::record_unfollowed_generated_calls(model, &mut unfollowed);
    test_files::link_tests(model);

    classify::classify_directories(model);

    // These steps need to know which directories are child modules.
    model.deployments = pins::find_deployments(model);
    outside_callers::find_outside_callers(model, &mut unfollowed);
    hidden_callers::assign_hidden_callers(model, unfollowed);
}
