//! Answers what a rule asks. `wit/rule.wit` says what each question means.
//!
//! [`directory`] and [`run`] implement the world's functions, and leave the work to the other files.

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
