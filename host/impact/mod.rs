//! Predicts what the first plan after a patch does, beyond what the patch is for.
//!
//! An import, or a provider's new major, may update a resource in place. That is harmless by
//! itself, but it can replace another resource, or fire an action. Each such risk that this folder
//! finds makes the patch unsafe.

mod actions;
mod deferred_data;
mod dependents;
mod first_plan;
mod imports;
mod value_flow;
mod whole_values;

pub(crate) use first_plan::predict_first_plans;
pub(crate) use imports::{ImportEffects, check_import};
