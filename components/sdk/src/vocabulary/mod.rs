//! Provider upgrades as tables. `docs/vocabulary.md` is the reference.
//!
//! With the `toml` feature, [`Table::parse`] reads a table at run time, and [`build`] compiles one in a build script.
//! [`table_component!`](crate::table_component) makes a whole component of a compiled table.

mod abroad;
mod check;
mod deployed;
mod describe;
mod draft;
mod emptiness;
mod encoding;
mod entry;
mod flow;
mod forms;
mod hcl;
mod imports;
mod message;
mod module;
mod origins;
mod overrides;
#[cfg(feature = "toml")]
mod parse;
mod pending;
mod prospect;
mod references;
mod rewrite;
mod table;
mod timing;
mod uses;
mod values;

#[cfg(feature = "toml")]
pub use parse::{Mistake, build};
pub use table::Table;

/// Exports the table that the crate's build script compiled with [`vocabulary::build`](crate::vocabulary::build).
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
