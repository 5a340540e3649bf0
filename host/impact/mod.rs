//! Predicts the side effects of the first plan after a patch.
//!
//! An import, or a new major version of a provider, may update a resource in place. That is
//! harmless in itself, but it can replace another resource or trigger an action. Each such risk
//! makes the patch unsafe, so that the user reviews it.

mod actions;
mod deferred_data;
mod dependents;
mod first_plan;
mod imports;
mod value_flow;
mod whole_values;

pub(crate) use first_plan::predict_first_plans;
pub(crate) use imports::{ImportEffects, refuse_or_mark_risky_import};
