//! Turns the new texts of a patch into a diff, or into files on disk.

mod change;
mod diff;
mod disk;
mod files;
mod journal;

pub use change::FileChanges;
pub use journal::Journal;
