//! Expands the intents that change an address, so that no deployed object is lost or made anew.
//!
//! `retype` and `carry` describe a `Transfer` of state, which takes one of these routes:
//!
//! - `moved_route` writes a `moved` block.
//! - `import_route` writes a `removed` block, and an `import` in each root. A published module
//!   has no root, so `consumer_route` writes the imports down for its consumers.
//! - `state_route` leaves a stub until the user has rewritten the state.
//!
//! `split` only imports. All blocks go into the file that `migrations_file` writes, and `cleanup`
//! takes them out again once they are applied.

mod blocks;
mod carry;
mod cleanup;
mod consumer_route;
mod engine_features;
mod existing_blocks;
mod hoist;
mod import_block;
mod import_checks;
mod import_route;
mod import_switch;
mod intents;
mod literal_import;
pub mod marks;
mod migrations_file;
mod moved_route;
mod new_since_base;
mod pulled_state;
mod rename;
mod retype;
mod root_import;
mod routes;
mod split;
mod state_route;
mod test_files;
mod transfer;

pub use cleanup::remove_scaffolding;
pub use import_switch::SWITCH_VARIABLE;
pub use intents::StateIntents;

pub(crate) use cleanup::PENDING_MARK;

pub(super) use blocks::StateBlock;
pub(super) use carry::carry;
pub(super) use intents::StateIntent;
pub(super) use migrations_file::extend_migrations_file;
pub(super) use retype::retype;
pub(super) use split::split;
