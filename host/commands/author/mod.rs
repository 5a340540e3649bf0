//! What the author of a rule does: start one, build it and test it.

pub mod archive;
mod build;
mod fixture;
mod laws;
mod project;
mod scaffold;

pub use build::componentize;
pub use fixture::Fixture;
pub use project::{Built, Language, Project};
pub use scaffold::scaffold;
