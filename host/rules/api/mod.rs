//! Implements the host functions that rules call from inside the sandbox.
//!
//! `wit/rule.wit` defines and documents the interface. [`directory`] and [`run`] implement its
//! generated traits, and delegate to the other modules.

mod arguments;
mod blocks;
mod convert;
mod digest;
mod directory;
mod encoded_files;
mod estate;
mod expressions;
mod files;
mod hcl;
mod inventory;
mod lookup;
mod module_release;
mod reads;
mod run;
mod schemas;
mod values;
mod versions;

pub(super) use schemas::described_schema;
