//! Decides how far a rule is believed, and what it may see.
//!
//! The sandbox keeps a rule from the machine. This folder keeps a third party's rule from secrets,
//! from the terminal, and from calling a patch safe that the host cannot show to be.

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
pub(crate) use secret_files::may_hold_secrets;
pub(crate) use third_party_patch::{check_combined_edits, check_third_party_patch};

/// Who wrote a component, and whether the user vouches for them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Trust {
    /// Ships with regraft.
    BuiltIn,
    /// A third party's, with `trust = true`.
    Trusted,
    /// A third party's, which nobody vouches for.
    Untrusted,
}
