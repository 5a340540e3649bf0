//! Implements the commands for rule authors: `regraft rule new`, `rule build` and `rule test`.
//!
//! `tests/fixtures.rs` tests the built-in rules with the same harness, whose entry point is
//! [`Fixture`].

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
pub use trial::RulesUnderTest;
