//! What the author of a rule does: start one, build it and test it.
//!
//! `tests/fixtures.rs` tests the built-in rules with the same harness, which starts at [`Fixture`].

pub mod archive;
mod build;
mod fixture;
mod flags;
mod laws;
mod project;
mod scaffold;
mod snapshot;
mod trial;

pub use build::componentize;
pub use fixture::{Fixture, FixtureResult};
pub use project::BuiltRule;
pub(super) use project::{Language, Project};
pub(super) use scaffold::scaffold;
pub use trial::Tested;
