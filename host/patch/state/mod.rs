//! Expands the intents that change an address, so that no deployed object is lost or recreated.
//!
//! An *intent* is a goal that a rule states. `retype` and `carry` each describe a `Transfer` of
//! state from one address to another, which is implemented by one of these *routes*:
//!
//! - `moved_route` writes a `moved` block.
//! - `import_route` writes a `removed` block, and an `import` in each root. For a published module,
//!   whose roots are in other repositories, `consumer_route` documents the imports instead.
//! - `state_route` writes a stub resource that fails the plan until the user rewrites the state.
//!
//! `split` only adds imports. All blocks go into the file that `migrations_file` prints, and
//! `cleanup` removes them once they have been applied.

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
