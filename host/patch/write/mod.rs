//! Outputs a finished patch, either as a unified diff or by writing the files.
//!
//! [`FileChanges`] is the entry point for both. [`Journal`] lets a later run complete a write that
//! was interrupted.

mod change;
mod diff;
mod disk;
mod files;
mod journal;

pub use change::FileChanges;
pub use journal::Journal;
