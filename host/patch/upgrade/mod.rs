//! Expands the intents that raise a version, and decides whether a `--to` upgrade may be applied.
//!
//! An upgrade is applied as a whole. If one of its edit sets needs manual review, all of them do,
//! and the upgrade is withheld while any error remains that would break under the new version.

mod changed_values;
mod concerns;
mod engine_pins;
mod hidden_constraints;
mod open_errors;
mod provider_constraints;

pub use changed_values::{CHANGED_VALUE, mark_unsafe_for_changed_values};

pub(super) use concerns::{mark_unproven_upgrades, withhold_empty_upgrades};
pub(super) use engine_pins::raise_engine;
pub(super) use hidden_constraints::require_no_hidden_constraint_conflict;
pub(super) use open_errors::hold_back_upgrades;
pub(super) use provider_constraints::require_provider;

use super::Refusal;
use crate::model::Version;

/// Parses the version that an intent asks for.
fn parse_wanted_version(text: &str) -> Result<Version, Refusal> {
    Version::parse(text)
        // The user reads this as "The rule asks for the version `x`."
        .ok_or_else(|| Refusal::rule_error(&format!("asks for the version `{text}`")))
}
