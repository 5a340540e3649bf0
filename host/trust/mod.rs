//! Decides how far a rule is believed, and what it may see.
//!
//! The sandbox keeps a rule from the machine. This folder keeps a third party's rule from secrets,
//! from the terminal, and from calling a patch safe that the host cannot show to be.

pub(crate) mod outcome;
mod query_limits;
mod sanitize;
mod secret_files;

pub(crate) use query_limits::QueryLimits;
pub(crate) use sanitize::{hides_text, sanitize};
pub(crate) use secret_files::may_hold_secrets;

/// Who wrote a component, and whether the user vouches for them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Trust {
    BuiltIn,
    /// A third party's, with `trust = true`.
    Trusted,
    Untrusted,
}
