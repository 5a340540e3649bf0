//! Versions and constraints, and the releases of the engine and the providers that a root may use.

mod engine_constraints;
mod engine_pins;
mod engines;
mod providers;
mod range;
mod version;

pub use engines::{Engine, EngineBound};
pub use providers::{Constraint, LockedVersion, ProviderVersions, UnreadablePin};
pub use range::Range;
pub use version::Version;
