//! The component that runs a *table*: a TOML list of the changes between a provider's releases.
//!
//! It has no rules of its own. The host loads it once for each folder of `providers/` and each
//! third-party TOML rule, and passes those files as its data. The logic is in the SDK's
//! `vocabulary` module.

use regraft_sdk::vocabulary::Table;
use regraft_sdk::{
    Component, Description, Directory, Outcome, compiled, data_files, keep_compiled, stop,
};

pub struct Tables;

regraft_sdk::export!(Tables);

impl Component for Tables {
    /// Compiles the table and has the host store the result, so that `check` need not parse TOML.
    fn describe() -> Description {
        let files = data_files();
        if files.is_empty() {
            stop("it only runs TOML rules. Name one of those");
        }

        let table =
            Table::parse_files(&files).unwrap_or_else(|mistakes| Table::stop_for(&mistakes));
        keep_compiled(table.bytes());
        table.describe()
    }

    fn check(directory: &Directory, outcome: &mut Outcome) {
        Table::from_bytes(compiled()).check(directory, outcome);
    }
}
