//! Restricts what third-party rules can read, print and change.
//!
//! The WebAssembly sandbox isolates a rule from the machine. This module adds the checks that a
//! sandbox cannot make: it hides secret files, sanitizes text before it is printed, and marks a
//! patch unsafe unless the host can verify it or the user trusts the rule.

mod comments;
pub(crate) mod description;
mod hidden_effects;
mod intents;
pub(crate) mod outcome;
mod query_limits;
mod resource_changes;
mod running_code;
mod sanitize;
mod secret_files;
mod semantic_diff;
mod third_party_patch;
mod tool_files;

pub(crate) use query_limits::{EditSize, QueryLimits};
pub(crate) use sanitize::sanitize;
pub(crate) use secret_files::may_contain_secrets;
pub(crate) use third_party_patch::{find_harmful_combination, refuse_or_mark_third_party_patch};

/// The level of trust in a component, based on its origin and the user's configuration.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Trust {
    /// Ships with regraft.
    BuiltIn,
    /// A third-party component that is configured with `trust = true`.
    Trusted,
    /// Any other third-party component.
    Untrusted,
}
