//! Runs a *table*: a TOML file that lists what changed between a provider's releases. Each change
//! is an *entry*, and `docs/reference/tables.md` documents the format.
//!
//! `parse` compiles TOML to a [`Table`], which `describe` turns into rules. `check` applies the
//! entries of a type to each block of that type: `timing` decides whether an entry is relevant to
//! the versions in use, `rewrite` edits the block, and `reading` edits the references to the block.
//!
//! Nothing here parses HCL. The host parses and edits every text, and finds the references.

mod check;
mod context;
mod describe;
mod draft;
mod entry;
mod forms;
mod host_rows;
mod ignored;
mod import_notes;
mod message;
#[cfg(feature = "toml")]
mod parse;
mod pending;
mod reading;
mod rewrite;
mod snippets;
mod table;
mod timing;
mod values;

#[cfg(feature = "toml")]
pub use parse::{Mistake, build};
pub use table::Table;

/// Exports the table that the crate's build script has compiled with `vocabulary::build`.
#[macro_export]
macro_rules! table_component {
    ($name:ident) => {
        pub struct $name;

        impl $name {
            const TABLE: $crate::vocabulary::Table = $crate::vocabulary::Table::compiled(
                include_bytes!(concat!(env!("OUT_DIR"), "/table.bin")),
            );
        }

        impl $crate::Component for $name {
            fn describe() -> $crate::Description {
                Self::TABLE.describe()
            }

            fn check(directory: &$crate::Directory, outcome: &mut $crate::Outcome) {
                Self::TABLE.check(directory, outcome);
            }
        }

        $crate::export!($name);
    };
}
