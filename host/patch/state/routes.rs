//! Dispatches a state migration to the *route* that implements it.
//!
//! A route is a way to get state to a new address: a `moved` block, `removed` and `import` blocks,
//! or a rewrite of the state file. The rule chooses the route, and the user can force a rewrite
//! with `--set terraform.route=state`.

use super::import_route::carry_by_import;
use super::moved_route::carry_by_move;
use super::state_route::{carry_by_rewrite, user_prefers_rewrite};
use super::transfer::{Transfer, call_paths_to, leave_uncovered};
use crate::patch::{EditSet, PatchDetails, Refusal};
use crate::report::Safety;
use crate::rules::Run;
use crate::rules::wit::results::Route;
use crate::syntax::{Expr, parse_expr};

/// Adds the blocks that migrate a resource's state to its new address.
pub(super) fn carry_state(
    run: &Run,
    transfer: &Transfer,
    route: &Route,
    edit_set: &mut EditSet,
    details: &mut PatchDetails,
) -> Result<(), Refusal> {
    match route {
        Route::Moved | Route::Import(_) if user_prefers_rewrite(run) => {
            carry_by_rewrite(run, transfer, edit_set)
        }
        Route::Moved => carry_by_move(run, transfer.owner, &transfer.from, &transfer.to, edit_set),
        Route::Import(id) => {
            let id = id.as_deref().map(parse_id).transpose()?;
            carry_by_import(run, transfer, id.as_ref(), edit_set, details)
        }
        Route::State => {
            require_unsafe(edit_set)?;
            carry_by_rewrite(run, transfer, edit_set)
        }
        // These routes write no state blocks, so tell the guard that the old address is left on
        // purpose.
        Route::Consumer | Route::Undeployed => {
            require_unsafe(edit_set)?;
            for path in call_paths_to(&run.view.model, transfer.owner)? {
                leave_uncovered(&path, &transfer.from, edit_set);
            }
            Ok(())
        }
    }
}

fn parse_id(id: &str) -> Result<Expr, Refusal> {
    parse_expr(id, 0)
        .ok_or_else(|| Refusal::rule_error(&format!("gave the id `{id}`, which is not HCL")))
}

/// Refuses the patch unless the rule marked it unsafe. Routes that leave the state migration to the
/// user require this.
fn require_unsafe(edit_set: &EditSet) -> Result<(), Refusal> {
    if edit_set.safety == Safety::Unsafe {
        return Ok(());
    }

    // The user reads this as "The rule took a route that carries no state, ...".
    Err(Refusal::rule_error(
        "took a route that carries no state, in a patch that is not `unsafe`",
    ))
}
