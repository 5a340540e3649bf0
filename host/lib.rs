//! The regraft host. `docs/development/architecture.md` has the map and the invariants.
//!
//! The binary is the public interface. This library exists for the tests and the build tools.

pub mod analysis;
pub mod commands;
mod https;
mod impact;
pub mod lift;
pub mod model;
pub mod patch;
pub mod pins;
pub mod report;
pub mod rules;
pub mod syntax;
mod trust;
pub mod workspace;
