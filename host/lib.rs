//! The regraft host. `docs/architecture.md` has the map and the invariants. The binary is the public interface, not this library.

pub mod adopt;
pub mod analysis;
pub mod author;
pub mod cli;
pub mod github;
mod https;
pub mod lift;
pub mod model;
pub mod patch;
pub mod report;
pub mod rollout;
pub mod sandbox;
pub mod syntax;
pub mod workspace;
