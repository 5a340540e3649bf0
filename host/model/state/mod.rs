//! What is known about the states of a root.
//!
//! regraft reads a state only if the user has pulled it and passed it in. Everything else here is
//! inferred from the files.

mod backend;
mod former_addresses;
mod import_id;
mod pulled;
mod scripts;
mod several_states;

pub(super) use backend::state_name_arguments;
pub use import_id::ImportId;
pub use pulled::{State, StateInstance};
