//! Expands the intents that raise a version, and decides when an upgrade under `--to` may land.
//!
//! An upgrade lands whole. So a concern about one of its edit sets is a concern about all of
//! them, and it waits until nothing is left that the new version would break on.

mod changed_values;
mod concerns;
mod engine_pins;
mod hidden_constraints;
mod open_errors;
mod provider_constraints;

pub use changed_values::{CHANGED_VALUE, check_changed_values};

pub(super) use concerns::{mark_unproven_upgrades, withhold_empty_upgrades};
pub(super) use engine_pins::raise_engine;
pub(super) use hidden_constraints::check_hidden_constraints;
pub(super) use open_errors::hold_back_upgrades;
pub(super) use provider_constraints::require_provider;

use super::Refusal;
use crate::model::Version;

/// Parses the version that an intent asks for.
fn parse_wanted_version(text: &str) -> Result<Version, Refusal> {
    Version::parse(text)
        .ok_or_else(|| Refusal::rule_error(&format!("asks for the version `{text}`")))
}
