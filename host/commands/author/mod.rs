//! What the author of a rule does: start one, build it and test it.

pub mod archive;
mod build;
mod fixture;
mod laws;
mod project;
mod scaffold;
mod snapshot;
mod trial;

pub use build::componentize;
pub(super) use fixture::Fixture;
pub(super) use project::{BuiltRule, Language, Project};
pub(super) use scaffold::scaffold;
