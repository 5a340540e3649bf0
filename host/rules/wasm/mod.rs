//! Runs rule components in a Wasmtime sandbox.
//!
//! A component gets limited memory and time, and can only call the host functions in
//! `wit/rule.wit`. [`Runtime`] is the entry point.

mod compiler;
mod guest;
mod limits;
mod log;
mod program;
mod runtime;
mod wasi;
mod world;

pub(super) use guest::{Guest, OpenDirectory, Revision};
pub(super) use limits::{TRANSFER_LIMIT, stop};
pub(super) use program::{Program, Runnable};
pub use runtime::STACK_SIZE;
pub(super) use runtime::{Answer, Runtime};
pub use world::WIT;
