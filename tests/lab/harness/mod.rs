//! The steps of a lab test. Each stands alone; `migration` strings the usual ones together.

mod case;
mod fixture;
pub mod json;
mod lab;
pub mod migration;
mod plan;
mod regraft;
mod root;
mod state;

pub use case::Case;
pub use fixture::Fixture;
pub use lab::{Engine, Lab, Output};
pub use plan::Plan;
pub use regraft::binary;
pub use root::Root;
pub use state::State;
